"""Finds a running RIC, and talks to its SMO."""

import json
import os
import secrets
import ssl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import httpx
from filelock import FileLock

from e2proto import BUS_PORT, SMO_PORT
from e2proto.addresses import Endpoint, Trust
from e2proto.encryption import HandshakeError, MismatchError, check_tls, tls_context
from e2proto.errors import InputError, RunError, listing
from e2proto.files import read_text
from riclab.deploy.keys import trust_in
from riclab.deploy.tunnel import TunnelProcess

FORMAT_VERSION = 1
_HOW = (
    "Start one with `riclab demo`, or with `docker compose up` and then `riclab login`. "
    "For one on Kubernetes, run `riclab login --kubernetes`."
)
_WHICH_URL = (
    "If the SMO encrypts, RICLAB_URL starts with https://, and RICLAB_CA names its api/ca.crt. If not, http://."
)


@dataclass(frozen=True)
class Login:
    url: str
    token: str
    bus: str
    trust: Trust | None = None
    """For https. With none, the certificate must come from an authority that this system knows."""
    tunnelled: bool = False
    """Whether its addresses are those of the tunnel to Kubernetes."""

    @property
    def link(self) -> str:
        return f"{self.url}/#token={self.token}"

    @classmethod
    def current(cls) -> Self:
        """From RICLAB_TOKEN and the variables beside it, or else the latest of the running demos and `riclab login`."""
        if token := os.environ.get("RICLAB_TOKEN"):
            url = os.environ.get("RICLAB_URL", f"http://127.0.0.1:{SMO_PORT}").partition("#")[0].rstrip("/")
            try:
                host = urlsplit(url).hostname or ""
            except ValueError as error:
                raise InputError(f"RICLAB_URL is not an address such as http://[::1]:8080: {error}") from None
            authority = os.environ.get("RICLAB_CA")
            trust = trust_in(read_text(Path(authority).expanduser(), 1), authority) if authority else None
            return cls(url, token, os.environ.get("RICLAB_BUS", str(Endpoint(host, BUS_PORT))), trust)
        if os.environ.get("RICLAB_URL"):
            raise InputError("RICLAB_URL is set, so RICLAB_TOKEN must be too")
        saved = [file for file in (riclab_home() / "login.json", *_running_demos()) if file.exists()]
        if not saved:
            raise InputError(f"no RIC is known. {_HOW}")
        latest = max(saved, key=lambda file: file.stat().st_mtime_ns)
        try:
            fields = json.loads(read_text(latest, 1))
            trust = Trust(**fields["trust"]) if fields.get("trust") else None
            return cls(fields["url"], fields["token"], fields["bus"], trust, fields.get("tunnelled", False))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{latest} is damaged. {_HOW}") from None

    def save(self) -> None:
        self._write(riclab_home() / "login.json")
        if not self.tunnelled:
            TunnelProcess(riclab_home()).stop()

    @contextmanager
    def saved_for_now(self) -> Iterator[None]:
        """In a file of its own, which counts only while this process holds its lock. It replaces no other login."""
        file = riclab_home() / f"demo-{secrets.token_hex(8)}.json"
        with writing(file):
            lock = FileLock(file.with_suffix(".lock"))
            lock.acquire()
        try:
            self._write(file)
            yield
        finally:
            lock.release()
            _forget_demo(file)

    def _write(self, file: Path) -> None:
        with writing(file), tempfile.TemporaryDirectory(dir=file.parent) as folder:
            whole = Path(folder) / file.name  # A full disk must not cost the login that was there.
            whole.touch(mode=0o600)
            whole.write_text(json.dumps({"version": FORMAT_VERSION, **asdict(self)}), encoding="utf-8")
            now_ns = time.time_ns()  # The file system's own clock is too coarse to say which login is the latest.
            os.utime(whole, ns=(now_ns, now_ns))
            whole.replace(file)

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        if self.tunnelled:
            TunnelProcess(riclab_home()).keep_open(self.url)
        headers = {"Authorization": f"Bearer {self.token}"}
        naming = {"sni_hostname": self.trust.name} if self.trust and self.trust.name else {}
        try:
            # No proxy: the token is for the SMO alone.
            with httpx.Client(verify=self._verification, trust_env=False, timeout=30) as client:
                response = client.request(method, f"{self.url}{path}", headers=headers, extensions=naming, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self._explain(error)
            raise RunError(f"no SMO answers at {self.url}. {_HOW}") from None
        if response.status_code == httpx.codes.UNAUTHORIZED:
            how = "Run `riclab login --kubernetes`" if self.tunnelled else "Under Compose, run `riclab login`"
            raise InputError(f"the SMO at {self.url} refused the token. {how} again.")
        if response.is_error:
            is_ours = response.headers.get("content-type") == "application/problem+json"
            detail = response.json()["detail"] if is_ours else f"{self.url} answered {response.status_code}"
            raise (InputError if response.is_client_error else RunError)(detail)
        return response

    @cached_property
    def _verification(self) -> ssl.SSLContext | bool:
        url = httpx.URL(self.url)
        if url.scheme == "https":
            return tls_context(self.trust or Trust(""))
        if not _endpoint(url).is_loopback:
            # With no token, which must not cross the network in the clear only to be refused.
            httpx.get(url.join("/health"), verify=False, trust_env=False, timeout=30)
        return False  # Plain HTTP has no certificates to spend time loading.

    def _explain(self, error: Exception) -> None:
        """Raises the cause, if that is encryption."""
        if not isinstance(error, httpx.NetworkError | httpx.RemoteProtocolError):
            return
        url = httpx.URL(self.url)
        trust = None
        if url.scheme == "https":
            trust = self.trust or Trust("")
        try:
            check_tls(_endpoint(url).trusting(trust), "SMO", _WHICH_URL)
        except MismatchError:
            raise
        except HandshakeError as refusal:
            raise HandshakeError(f"{refusal} Set RICLAB_CA to that file.") from None


def _endpoint(url: httpx.URL) -> Endpoint:
    return Endpoint(url.host, url.port or (443 if url.scheme == "https" else 80))


def from_compose(project: str | None) -> Login:
    """Asks Docker for the token and the published ports of a RIC that Compose started."""
    from ric.smo.runtimes.engine import engine, engine_errors, published

    with engine_errors():
        running = engine().containers.list(filters={"label": "riclab.service"}, ignore_removed=True)
        services = {(c.labels.get("com.docker.compose.project"), c.labels["riclab.service"]): c for c in running}
        smos = {name: container for (name, service), container in services.items() if service == "smo"}
        here = [n for n, c in smos.items() if c.labels.get("com.docker.compose.project.working_dir") == str(Path.cwd())]
        candidates = [project] if project else here or list(smos)
        if not smos:
            raise InputError("no RIC runs under Compose: start one with `docker compose up`")
        if len(candidates) != 1 or candidates[0] not in smos:
            raise InputError(f"choose a Compose project with --project. These run a RIC: {listing(smos)}")
        smo = smos[candidates[0]]
        broker = services.get((candidates[0], "broker"))
        if broker is None:
            raise RunError(f"the broker of the Compose project {candidates[0]} is not running")
        token = smo.exec_run(["cat", "/secrets/api/token"]).output
    assert isinstance(token, bytes)
    return Login(
        url=f"http://{published(smo, SMO_PORT)}", token=token.decode().strip(), bus=str(published(broker, BUS_PORT))
    )


def log_out() -> None:
    TunnelProcess(riclab_home()).stop()
    (riclab_home() / "login.json").unlink(missing_ok=True)


def riclab_home() -> Path:
    """The user's folder for logins, and for the data of attached xApps."""
    return Path(os.environ.get("RICLAB_HOME") or Path.home() / ".riclab").absolute()


def _running_demos() -> Iterator[Path]:
    """Their logins. That of a demo that was killed is removed."""
    for file in riclab_home().glob("demo-*.json"):
        try:
            with FileLock(file.with_suffix(".lock"), blocking=False):
                pass
        except OSError:  # It is held. Or this user may only read here, and cannot tell.
            yield file
        else:
            _forget_demo(file)


def _forget_demo(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()


@contextmanager
def writing(file: Path) -> Iterator[None]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}. Set RICLAB_HOME to a folder of yours.") from None
