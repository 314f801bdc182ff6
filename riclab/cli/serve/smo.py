"""`riclab serve`: one service in the foreground. Each prints its ports as a line of JSON once it listens."""

import json
import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from e2proto import BUS_PORT, E2_PORT, HOLD_MS, LAB_PORT, SMO_PORT
from e2proto.addresses import Endpoint
from e2proto.errors import InputError
from riclab.cli import options
from riclab.deploy.secrets import create_secrets, read_secret

app = options.group("Run one service, as `riclab demo` and Compose do.")

Secrets = Annotated[Path, typer.Option(help="The folder that `riclab serve secrets` filled.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]


@app.callback()
def _log() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")


def _ready(**ports: int) -> None:
    print(json.dumps(ports), flush=True)


@app.command("secrets")
def make_secrets(
    secrets: Annotated[Path, typer.Option(help="The folder to keep them in.")],
    link_port: Annotated[int, typer.Option(help="Print the link to an SMO on this port of this host.")] = 0,
) -> None:
    """Make the secrets that do not exist yet."""
    create_secrets(secrets)
    if link_port:
        print(f"Open http://127.0.0.1:{link_port}/#token={read_secret(secrets, 'api')}")


@app.command()
def broker(
    secrets: Secrets,
    host: Host = "127.0.0.1",
    e2_port: Annotated[int, options.port("agents")] = E2_PORT,
    bus_port: Annotated[int, options.port("xApps")] = BUS_PORT,
    hang_s: Annotated[float, typer.Option(help="In lockstep, the longest that a tick may take.")] = 30,
    hold_ms: options.HoldMs = HOLD_MS,
) -> None:
    """Join networks to xApps."""
    from ric.broker.core import Rules
    from ric.broker.server import serve

    with suppress(KeyboardInterrupt):
        serve(
            e2_at=Endpoint(host, e2_port),
            bus_at=Endpoint(host, bus_port),
            agent_token=read_secret(secrets, "agent"),
            bus_key=read_secret(secrets, "bus"),
            lab_token=read_secret(secrets, "lab") if (secrets / "lab").exists() else None,  # Only faults need it.
            rules=Rules(hold_ms=hold_ms, hang_s=hang_s),
            ready=_ready,
        )


@app.command()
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
) -> None:
    """Emulate a network or replay a recording."""
    from e2sim.server import serve
    from riclab.testbed.networks import plan_network

    plan = plan_network(scenario, options.parse_settings(set_), seed)
    network = plan.open(name or options.network_name(scenario), lockstep=lockstep)
    with suppress(KeyboardInterrupt):
        serve(
            network,
            ric=Endpoint.parse(ric, "E2"),
            agent_token=read_secret(secrets, "agent"),
            lab_at=Endpoint(host, lab_port),
            lab_token=read_secret(secrets, "lab"),
            ready=_ready,
        )


@app.command()
def smo(
    secrets: Secrets,
    state: Annotated[Path, typer.Option(help="The folder for the desired state and the xApps' logs and data.")],
    host: Host = "127.0.0.1",
    port: Annotated[int, options.port("the API")] = SMO_PORT,
    bus: Annotated[str, typer.Option(help="The broker's bus address.")] = f"127.0.0.1:{BUS_PORT}",
    lab: Annotated[str | None, typer.Option(help="An emulator's Lab address.")] = None,
    compose: Annotated[bool, typer.Option("--compose", help="Run xApps as containers beside this one.")] = False,
    scenario: Annotated[str | None, typer.Option(help="On the first start, deploy this scenario's xApps.")] = None,
    xapp: Annotated[list[str] | None, typer.Option(envvar="RICLAB_FIRST_XAPPS", help="And these.")] = None,
) -> None:
    """Keep xApps running, and serve the API."""
    from e2proto.rpc import connect_lab
    from e2sim.scenario.events import check_xapps
    from ric.smo.core import Smo
    from ric.smo.desired import DesiredState
    from ric.smo.liaison import TIMEOUT_S
    from ric.smo.runtimes.processes import Processes
    from ric.smo.runtimes.runtime import Runtime
    from ric.smo.server import serve
    from riclab.catalogue import BUNDLED
    from riclab.deploy.deployments import first_descriptors
    from riclab.testbed.networks import Emulated, plan_network

    broker_at = Endpoint.parse(bus, "bus")
    lab_at = Endpoint.parse(lab, "Lab") if lab else None
    plan = plan_network(scenario, None, seed=1) if scenario else None
    first = first_descriptors(plan.xapps if plan else (), xapp or (), in_containers=compose)
    if isinstance(plan, Emulated):
        check_xapps(plan.scenario.events, first)
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {state}: {error.strerror}") from None
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        desired = DesiredState(state / "smo.sqlite", first)
        stack.callback(desired.close)
        if compose:
            from ric.smo.runtimes.containers import Containers
            from ric.smo.runtimes.data import DATA_FOLDER

            runtime = Runtime(Containers.beside_this_one(broker_at, state / "xapps" / DATA_FOLDER))
            chores = []
        else:
            processes = Processes(state / "xapps", broker_at)
            runtime = Runtime(processes)
            chores = [processes.enforce_limits]
            stack.callback(processes.stop_all)
            stack.callback(runtime.wait)  # First, or a process that is just being started would be left behind.
        emulator = None
        if lab_at:
            emulator = stack.enter_context(connect_lab(lab_at, read_secret(secrets, "lab"), TIMEOUT_S))
        parts = Smo(desired, runtime, broker=broker_at, bus_key=read_secret(secrets, "bus"), lab=emulator)
        token = read_secret(secrets, "api")
        serve(parts, Endpoint(host, port), token=token, bundled=BUNDLED, chores=chores, ready=_ready)
