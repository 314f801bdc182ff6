"""A broker and xApps in containers, on a Docker network of their own. Only loopback ports lead in."""

import os
import secrets
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import docker
from docker.errors import NotFound
from docker.models.containers import Container

from e2proto import BUS_PORT, E2_PORT
from e2proto.addresses import Endpoint
from e2proto.errors import RunError
from ric.broker.core import Rules
from ric.smo.runtimes.containers import Containers
from ric.smo.runtimes.engine import archive, engine, engine_errors, published
from riclab.deploy.image import base_image
from riclab.deploy.secrets import Kind, read_secret
from riclab.deploy.services import LOOPBACK, Services
from riclab.testbed.remote import QUIET, Ric, broker_options

_BROKER_COMMAND = "python -m riclab serve broker --host 0.0.0.0 --plaintext --secrets /secrets"
_BROKERS_SECRETS: tuple[Kind, ...] = ("agent", "bus", "lab")
_POLL_S = 0.05
# These choose numerical kernels, which round differently, so the digest needs them to be the same on both sides.
_KERNEL_CHOICES = ("OPENBLAS_", "NPY_", "MKL_", "ATEN_")


def container_ric(services: Services, rules: Rules, stack: ExitStack) -> Ric:
    client = engine()
    owner = f"riclab-testbed-{secrets.token_hex(4)}"
    stack.callback(client.close)
    _require_local(client)
    with engine_errors():
        image = base_image(client)
        stack.callback(client.networks.create(owner).remove)
        broker = client.containers.create(
            image,
            " ".join([_BROKER_COMMAND, *broker_options(rules)]),
            name=f"{owner}-broker",
            network=owner,
            ports={f"{port}/tcp": (LOOPBACK, 0) for port in (E2_PORT, BUS_PORT)},
            cap_drop=["ALL"],
        )
        stack.callback(_remove, broker)
        needed = {kind: read_secret(services.secrets, kind) for kind in _BROKERS_SECRETS}
        broker.put_archive("/", archive({f"secrets/{kind}/token": text.encode() for kind, text in needed.items()}))
        broker.start()
        # Docker accepts on a published port before anything listens behind it, so wait for the broker's own word.
        while not broker.logs(stderr=False):
            _check_broker(broker)
            time.sleep(_POLL_S)
        _check_broker(broker)
    kernels = {name: value for name, value in os.environ.items() if name.startswith(_KERNEL_CHOICES)}
    xapps = Containers(
        client,
        owner=owner,
        network=owner,
        image=image,
        bus=Endpoint(f"{owner}-broker", BUS_PORT),
        environment=kernels | QUIET,
    )
    return Ric(
        e2=published(broker, E2_PORT),
        bus=published(broker, BUS_PORT),
        driver=xapps,
        check_broker=lambda: _check_broker(broker),
    )


def _check_broker(broker: Container) -> None:
    with engine_errors():
        try:
            broker.reload()
        except NotFound:
            raise RunError("the broker's container was removed") from None
        if broker.status in ("exited", "dead"):
            log = broker.logs(stdout=False, tail=50).decode(errors="replace")
            raise RunError(f"the broker ended with exit code {broker.attrs['State']['ExitCode']}\n{log}".strip())


def _remove(broker: Container) -> None:
    with suppress(NotFound):
        broker.remove(force=True)


def _require_local(client: docker.DockerClient) -> None:
    # The client names a socket or a pipe localhost or localnpipe, and any engine behind SSH ssh.
    if urlsplit(client.api.base_url).hostname not in ("localhost", "localnpipe", LOOPBACK, "::1"):
        raise RunError(
            "the mode docker needs an engine on this machine, since it reaches the broker on a loopback port. "
            "Choose one with `docker context use`, or unset DOCKER_HOST."
        )
