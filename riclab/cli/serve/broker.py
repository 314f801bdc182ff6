"""`riclab serve broker`."""

from contextlib import suppress
from typing import Annotated

import typer

from e2proto import BUS_PORT, E2_PORT, HOLD_MS
from e2proto.addresses import Endpoint
from riclab.cli import options
from riclab.cli.serve.links import Host, LinkSecurity, Plaintext, Secrets, print_ready
from riclab.deploy import keys
from riclab.deploy.secrets import read_secret


def broker(
    secrets: Secrets,
    host: Host = "127.0.0.1",
    e2_port: Annotated[int, options.port("agents")] = E2_PORT,
    bus_port: Annotated[int, options.port("xApps")] = BUS_PORT,
    hang_s: Annotated[float, typer.Option(help="In lockstep, the longest that a tick may take.")] = 30,
    hold_ms: options.HoldMs = HOLD_MS,
    plaintext: Plaintext = False,
) -> None:
    """Join networks to xApps."""
    from ric.broker.core import Rules
    from ric.broker.server import serve

    links = LinkSecurity(secrets, plaintext)
    e2_at = Endpoint(host, e2_port)
    bus_at = Endpoint(host, bus_port)
    with suppress(KeyboardInterrupt):
        serve(
            e2_at=e2_at,
            bus_at=bus_at,
            agent_token=read_secret(secrets, "agent"),
            bus_key=read_secret(secrets, "bus"),
            lab_token=read_secret(secrets, "lab") if (secrets / "lab").exists() else None,  # Only faults need it.
            certificate=links.certificate(keys.E2, e2_at),
            curve_key=links.curve_key(bus_at),
            rules=Rules(hold_ms=hold_ms, hang_s=hang_s),
            ready=print_ready,
        )
