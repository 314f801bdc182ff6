"""xApps as Docker containers."""

import io
import socket
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import docker
from docker.errors import DockerException, NotFound
from docker.models.containers import Container
from docker.types import LogConfig

from e2proto.errors import RunError
from e2proto.names import xapp_of
from ric.smo.runtimes import STOP_GRACE_S, Launch
from ric.smo.runtimes.data import DataFolders

_OWNER, _XAPP, _NAME = "riclab.owner", "riclab.xapp", "riclab.instance"
_COMPOSE = "com.docker.compose"
_HOME = "xapp"


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise RunError(f"Docker: {getattr(error, 'explanation', None) or error}") from None


def engine() -> docker.DockerClient:
    try:
        return docker.from_env()
    except DockerException as error:
        raise RunError(f"cannot reach Docker. Is it running, and may this user use it? ({error})") from None


def published(container: Container, port: int) -> str:
    """The address at which this host reaches a container's port."""
    if not (bindings := container.ports.get(f"{port}/tcp")):
        raise RunError(f"the container {container.name} does not publish its port {port}")
    return f"127.0.0.1:{bindings[0]['HostPort']}"


def archive(files: Mapping[str, bytes]) -> bytes:
    """A tar of files that anyone may read, as Docker takes them."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, content in sorted(files.items()):
            info = tarfile.TarInfo(path)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


class Containers:
    """The containers of one `owner`, on one network. Their labels are the only record, so a new SMO adopts them."""

    def __init__(
        self,
        client: docker.DockerClient,
        owner: str,
        network: str,
        image: str,
        bus: str,
        *,
        labels: Mapping[str, str] | None = None,
        environment: Mapping[str, str] | None = None,
        data: DataFolders | None = None,
    ) -> None:
        self._data = data
        self._client, self._owner, self._network, self._image, self._bus = client, owner, network, image, bus
        self._labels, self._environment = {**(labels or {}), _OWNER: owner}, dict(environment or {})

    @classmethod
    def beside_this_one(cls, bus: str) -> Self:
        """For an SMO under Compose. Its xApps pass as the service `xapp`, so that `down` removes them."""
        client = engine()
        with engine_errors():
            me = client.containers.get(socket.gethostname())
        project = me.labels[f"{_COMPOSE}.project"]
        labels = {"project": project, "service": "xapp", "oneoff": "False", "config-hash": "", "container-number": "1"}
        network = next(iter(me.attrs["NetworkSettings"]["Networks"]))
        return cls(
            client, project, network, me.attrs["Image"], bus, labels={f"{_COMPOSE}.{k}": v for k, v in labels.items()}
        )

    def start(self, launch: Launch) -> None:
        descriptor = launch.descriptor
        with engine_errors():
            if launch.name in self.list():
                container = self._client.containers.get(self._container_name(launch.name))
                if self._is_current(container.attrs, launch):
                    container.start()  # The same container, so that its log goes on.
                    return
                container.remove(force=True, v=True)
            if descriptor.image and not self._client.images.list(descriptor.image):
                self._client.images.pull(descriptor.image)
            container = self._client.containers.create(
                descriptor.image or self._image,
                name=self._container_name(launch.name),
                entrypoint=["python", "-P", "-m", "ric.sdk", descriptor.entry] if descriptor.entry else None,
                environment=self._environment | launch.environment(self._bus),
                working_dir=f"/{_HOME}" if descriptor.files else None,
                labels=self._labels | {_NAME: launch.name, _XAPP: xapp_of(launch.name)},
                network=self._network,
                user="10001:10001",
                cap_drop=["ALL"],
                pids_limit=1024,
                mem_limit=descriptor.limits.memory_mb and f"{descriptor.limits.memory_mb}m",
                nano_cpus=int((descriptor.limits.cpus or 0) * 1e9),
                security_opt=["no-new-privileges"],
                log_config=LogConfig(type="json-file", config={"max-size": "10m", "max-file": "2"}),
            )
            try:
                if descriptor.files:
                    container.put_archive("/", archive({f"{_HOME}/{p}": c for p, c in descriptor.contents().items()}))
                container.start()
            except DockerException:
                container.remove(force=True, v=True)
                raise

    def stop(self, name: str, *, forget: bool = False) -> None:
        with engine_errors():
            self._client.api.stop(self._container_name(name), timeout=STOP_GRACE_S)
            if forget:
                self._client.api.remove_container(self._container_name(name), force=True, v=True)

    def remove_data(self, xapp_name: str) -> None:
        if self._data:
            self._data.remove(xapp_name)

    def list(self) -> dict[str, int | None]:
        instances = {}
        with engine_errors():
            for found in self._client.api.containers(all=True, filters={"label": [f"{_OWNER}={self._owner}", _NAME]}):
                ended = found["State"] in ("created", "exited", "dead")
                exit_code = self._client.api.inspect_container(found["Id"])["State"]["ExitCode"] if ended else None
                instances[found["Labels"][_NAME]] = exit_code
        return instances

    def logs(self, name: str, lines: int) -> str:
        with engine_errors():
            try:
                return self._client.containers.get(self._container_name(name)).logs(tail=lines).decode(errors="replace")
            except NotFound:
                return ""

    def _is_current(self, container: Mapping[str, Any], launch: Launch) -> bool:
        settings = {f"{key}={value}" for key, value in launch.environment(self._bus).items()}
        same_image = launch.descriptor.image is not None or container["Image"] == self._image
        return same_image and settings <= set(container["Config"]["Env"])

    def _container_name(self, name: str) -> str:
        return f"{self._owner}-xapp-{name.replace('.', '-')}"
