"""`riclab serve emulator`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from e2proto import E2_PORT, LAB_PORT
from e2proto.addresses import Endpoint
from e2proto.errors import InputError
from riclab.cli import options
from riclab.cli.serve.gateway import require_e2ap
from riclab.cli.serve.links import Host, LinkSecurity, Plaintext, print_ready
from riclab.deploy import keys
from riclab.deploy.secrets import read_secret

if TYPE_CHECKING:
    from e2sim.lab.clockwork import Clockwork


def emulator(
    scenario: options.Scenario,
    secrets: Annotated[
        Path | None,
        typer.Option(help="The folder that `riclab serve secrets` filled. With --e2ap, only the Lab needs it."),
    ] = None,
    ric: Annotated[str | None, typer.Option(help=f"The broker's E2 address. By default 127.0.0.1:{E2_PORT}.")] = None,
    e2ap: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Be standard E2 nodes, for any RIC at this SCTP address.")
    ] = None,
    peer: Annotated[
        str | None, typer.Option(metavar="flexric", help="With --e2ap: avoid what crashes that RIC.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The network's name. By default the scenario's.")] = None,
    seed: options.Seed = 1,
    set_: options.Sets = None,
    host: Host = "127.0.0.1",
    lab_port: Annotated[int, options.port("the Lab")] = LAB_PORT,
    lockstep: Annotated[bool, typer.Option("--lockstep", help="Step only when the Lab is told to.")] = False,
    plaintext: Plaintext = False,
) -> None:
    """Emulate a network or replay a recording."""
    from riclab.testbed.networks import plan_network

    if e2ap is None and secrets is None:
        raise InputError("the emulator needs --secrets to join riclab's broker, or --e2ap to join another RIC")
    if e2ap is None and peer:
        raise InputError("--peer is for a RIC that is given by --e2ap")
    if e2ap is not None and (ric or lockstep):
        raise InputError("--e2ap runs in real time and without riclab's broker, so it takes no --ric or --lockstep")
    plan = plan_network(scenario, options.parse_settings(set_), seed)
    network = plan.open(name or options.network_name(scenario), lockstep=lockstep)
    lab_at = Endpoint(host, lab_port)
    with suppress(KeyboardInterrupt):
        if e2ap is not None:
            _serve_nodes(network, e2ap, peer, lab_at, LinkSecurity(secrets, plaintext) if secrets else None)
        elif secrets:
            _serve_broker(network, ric or f"127.0.0.1:{E2_PORT}", lab_at, LinkSecurity(secrets, plaintext))


def _serve_broker(network: "Clockwork", ric: str, lab_at: Endpoint, links: LinkSecurity) -> None:
    from e2sim.server import serve

    serve(
        network,
        agent_token=read_secret(links.secrets, "agent"),
        ric=links.e2(ric),
        lab_at=lab_at,
        lab_token=read_secret(links.secrets, "lab"),
        certificate=links.certificate(keys.LAB, lab_at),
        ready=print_ready,
    )


def _serve_nodes(
    network: "Clockwork", address: str, peer: str | None, lab_at: Endpoint, links: LinkSecurity | None
) -> None:
    ric = Endpoint.parse(address, "E2AP")
    peer = options.chosen("peer", peer, ["flexric"]) if peer else None
    require_e2ap()
    from riclab.e2ap.nodes.peers import FLEXRIC, STANDARD
    from riclab.e2ap.nodes.serving import LabOptions, serve

    lab = None
    if links:
        lab = LabOptions(lab_at, read_secret(links.secrets, "lab"), links.certificate(keys.LAB, lab_at))
    serve(network, ric=ric, peer=FLEXRIC if peer else STANDARD, lab=lab, ready=print_ready)
