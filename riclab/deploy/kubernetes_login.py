"""`riclab login --kubernetes`."""

import socket
import sys
import time

from e2proto.errors import RunError
from riclab.deploy.cluster import HelmRelease, NotReadyError, find_release
from riclab.deploy.login import Login, riclab_home, writing
from riclab.deploy.services import LOOPBACK
from riclab.deploy.tunnel import Target, Tunnel, TunnelProcess

_PATIENCE_S = 180  # It may follow `helm install` at once, and the image is still to be pulled.
_POLL_S = 0.5


def log_in(context: str | None, namespace: str | None, release: str | None) -> Login:
    """Saves the login, and leaves its tunnel open."""
    target = find_release(context, namespace, release)
    token = _token_once_ready(HelmRelease(target))
    with writing(riclab_home() / "tunnel.json"):
        tunnel = _open_tunnel(target)
    login = Login(f"http://{LOOPBACK}:{tunnel.api_port}", token, bus=f"{LOOPBACK}:{tunnel.bus_port}", tunnelled=True)
    login.save()
    login.call("GET", "/api/about")
    return login


def _token_once_ready(release: HelmRelease) -> str:
    deadline_s = time.monotonic() + _PATIENCE_S
    said = set()
    while True:
        try:
            return release.token(release.ready_pod("smo"))
        except NotReadyError as error:
            if time.monotonic() > deadline_s:
                raise RunError(f"gave up after {_PATIENCE_S} s: {error}") from None
            if str(error) not in said:
                print(f"riclab: waiting, since {error}", file=sys.stderr)
            said.add(str(error))
        time.sleep(_POLL_S)


def _open_tunnel(target: Target) -> Tunnel:
    """One that leads there already stays, so that an open dashboard goes on."""
    process = TunnelProcess(riclab_home())
    tunnel = process.wanted()
    if tunnel and tunnel.target == target and process.is_running():
        return tunnel
    with socket.create_server((LOOPBACK, 0)) as api, socket.create_server((LOOPBACK, 0)) as bus:
        tunnel = Tunnel(target, api_port=api.getsockname()[1], bus_port=bus.getsockname()[1])
    process.replace(tunnel)
    return tunnel
