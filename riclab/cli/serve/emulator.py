"""`riclab serve emulator`."""

from contextlib import suppress
from typing import Annotated

import typer

from e2proto import E2_PORT, LAB_PORT
from e2proto.addresses import Endpoint
from riclab.cli import options
from riclab.cli.serve.links import Host, Links, Plaintext, Secrets, print_ready
from riclab.deploy import keys
from riclab.deploy.secrets import read_secret


def emulator(
    scenario: options.Scenario,
    secrets: Secrets,
    ric: Annotated[str, typer.Option(help="The broker's E2 address.")] = f"127.0.0.1:{E2_PORT}",
    name: Annotated[str | None, typer.Option(help="The network's name. By default the scenario's.")] = None,
    seed: options.Seed = 1,
    set_: options.Sets = None,
    host: Host = "127.0.0.1",
    lab_port: Annotated[int, options.port("the Lab")] = LAB_PORT,
    lockstep: Annotated[bool, typer.Option("--lockstep", help="Step only when the Lab is told to.")] = False,
    plaintext: Plaintext = False,
) -> None:
    """Emulate a network or replay a recording."""
    from e2sim.server import serve
    from riclab.testbed.networks import plan_network

    plan = plan_network(scenario, options.parse_settings(set_), seed)
    network = plan.open(name or options.network_name(scenario), lockstep=lockstep)
    links = Links(secrets, plaintext)
    lab_at = Endpoint(host, lab_port)
    with suppress(KeyboardInterrupt):
        serve(
            network,
            agent_token=read_secret(secrets, "agent"),
            ric=links.e2(ric),
            lab_at=lab_at,
            lab_token=read_secret(secrets, "lab"),
            certificate=links.certificate(keys.LAB, lab_at),
            ready=print_ready,
        )
