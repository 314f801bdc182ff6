"""`riclab serve gateway`."""

import ipaddress
from contextlib import suppress
from typing import Annotated

import typer

from e2proto import E2_PORT
from e2proto.addresses import Endpoint
from e2proto.errors import InputError
from riclab.cli import options
from riclab.cli.serve.links import LinkSecurity, Plaintext, Secrets, print_ready
from riclab.deploy.secrets import read_secret

_E2AP_PORT = 36421  # Of SCTP, so it can share its number with the broker's.


def gateway(
    secrets: Secrets,
    ric: Annotated[str, typer.Option(help="The broker's E2 address.")] = f"127.0.0.1:{E2_PORT}",
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs --allow.")] = "127.0.0.1",
    port: Annotated[int, options.port("E2 nodes, on SCTP")] = _E2AP_PORT,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS[/BITS]", help="Take nodes only from here. Repeat for more."),
    ] = None,
    name: Annotated[str, typer.Option(help="The name of the network that the nodes form.")] = "gateway",
    cell: Annotated[
        list[str] | None,
        typer.Option(metavar="GNB_ID=NCI", help="A cell of a gNB whose setup names none. Repeat for more."),
    ] = None,
    slice_: Annotated[
        list[str] | None,
        typer.Option(
            "--slice", metavar="SST[:SD]", help="Ask OAI for the UEs of this slice, not of 1. Repeat for more."
        ),
    ] = None,
    plaintext: Plaintext = False,
) -> None:
    """Join real E2 nodes to the broker."""
    at = Endpoint(host, port)
    allowed = [_subnet(text) for each in allow or () for text in each.split(",")]
    if not allowed and not at.is_loopback:
        raise InputError(
            f"SCTP has no credential, so anyone who reaches {host} could pose as a gNB: "
            "add --allow with your nodes' addresses, such as --allow 10.0.0.5 or --allow 10.0.0.0/24"
        )
    cells: dict[int, list[int]] = {}
    for gnb, nci in map(_cell, cell or ()):
        cells.setdefault(gnb, []).append(nci)
    slices = list(dict.fromkeys(map(_slice, slice_ or ["1"])))
    require_e2ap()
    from riclab.e2ap.gateway.core import Gateway
    from riclab.e2ap.gateway.serving import serve

    with suppress(KeyboardInterrupt):
        serve(
            Gateway(name, slices=slices, cells=cells),
            at=at,
            allowed=allowed,
            ric=LinkSecurity(secrets, plaintext).e2(ric),
            token=read_secret(secrets, "agent"),
            ready=print_ready,
        )


def require_e2ap() -> None:
    from ric.extras import require_extra
    from riclab.e2ap.sctp import require_sctp

    require_extra("e2ap", "E2AP", "asn1tools", "pycrate_asn1dir")
    require_sctp()


def _subnet(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        return ipaddress.ip_network(text.strip(), strict=False)
    except ValueError:
        raise InputError(f"--allow takes an IP address, such as 10.0.0.5 or 10.0.0.0/24, not '{text}'") from None


def _cell(text: str) -> tuple[int, int]:
    gnb, _, nci = text.partition("=")
    if not _fits(gnb, 32) or not _fits(nci, 36):
        raise InputError(f"--cell takes a gNB's id and a cell's of 36 bits, such as 411=0x66c000, not '{text}'")
    return int(gnb, 0), int(nci, 0)


def _slice(text: str) -> int:
    sst, colon, sd = text.partition(":")
    if not _fits(sst, 8) or (colon and not _fits(sd, 24)):
        raise InputError(f"--slice takes an SST, and perhaps an SD, such as 1 or 1:0x00007b, not '{text}'")
    return int(sst, 0) + 256 * int(sd or "0", 0)


def _fits(number: str, bits: int) -> bool:
    try:
        return 0 <= int(number, 0) < 2**bits
    except ValueError:
        return False
