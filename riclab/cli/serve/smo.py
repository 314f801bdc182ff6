"""`riclab serve smo`."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from e2proto import BUS_PORT, SMO_PORT
from e2proto.addresses import Endpoint
from e2proto.errors import InputError
from ric.extras import require_extra
from riclab.cli import options
from riclab.cli.serve.links import Host, LinkSecurity, Plaintext, Secrets, print_ready
from riclab.deploy import keys
from riclab.deploy.secrets import read_secret


def smo(
    secrets: Secrets,
    state: Annotated[Path, typer.Option(help="The folder for the desired state and the xApps' logs and data.")],
    host: Host = "127.0.0.1",
    port: Annotated[int, options.port("the API")] = SMO_PORT,
    bus: Annotated[str, typer.Option(help="The broker's bus address.")] = f"127.0.0.1:{BUS_PORT}",
    lab: Annotated[list[str] | None, typer.Option(help="An emulator's Lab address. Repeat it for several.")] = None,
    compose: Annotated[bool, typer.Option("--compose", help="Run xApps as containers beside this one.")] = False,
    kubernetes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run xApps as pods, with the settings that the chart writes.")
    ] = None,
    scenario: Annotated[str | None, typer.Option(help="On the first start, deploy this scenario's xApps.")] = None,
    xapp: Annotated[list[str] | None, typer.Option(envvar="RICLAB_FIRST_XAPPS", help="And these.")] = None,
    history_mb: Annotated[
        int, typer.Option(min=16, envvar="RICLAB_HISTORY_MB", help="The most that history takes of the disk.")
    ] = 512,
    plaintext: Plaintext = False,
) -> None:
    """Keep xApps running, and serve the API."""
    from e2proto.rpc import connect_lab
    from e2sim.scenario.events import check_xapps, event_schemas
    from ric.smo.core import Smo
    from ric.smo.desired import DesiredState
    from ric.smo.liaison import TIMEOUT_S
    from ric.smo.runtimes.processes import Processes
    from ric.smo.runtimes.runtime import Runtime
    from ric.smo.server import serve
    from riclab.catalogue import BUNDLED
    from riclab.deploy.deployments import first_descriptors
    from riclab.testbed.networks import Emulated, plan_network

    links = LinkSecurity(secrets, plaintext)
    own = Endpoint(host, port)
    token = read_secret(secrets, "api")
    certificate = links.certificate(keys.API, own)
    broker = links.bus(bus)
    labs_at = [links.lab(address) for address in dict.fromkeys(lab or ())]
    plan = plan_network(scenario, None, seed=1) if scenario else None
    demo_xapps = plan.scenario.demo_xapps if isinstance(plan, Emulated) else ()
    in_containers = compose or kubernetes is not None
    first = first_descriptors(
        plan.xapps if plan else (), xapp or (), in_containers=in_containers, demo_xapps=demo_xapps
    )
    if isinstance(plan, Emulated):
        check_xapps(plan.scenario.events, first)
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {state}: {error.strerror}") from None
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        desired = DesiredState(state / "smo.sqlite", first)
        stack.callback(desired.close)
        after_xapps = stack.enter_context(ExitStack())
        chores: list[Callable[[], None]]
        if kubernetes:
            require_extra("kubernetes", "--kubernetes", "kubernetes")
            from ric.smo.runtimes.kube.pods import Pods

            pods = Pods.beside_this_one(
                kubernetes,
                state / "xapps",
                bus=broker.endpoint,
                bus_key=read_secret(secrets, "bus"),
                api_trust=keys.read_trust(secrets, keys.API) if certificate else None,
            )
            runtime = Runtime(pods)
            chores = [pods.replace_outdated]
        elif compose:
            from ric.smo.runtimes.containers import Containers
            from ric.smo.runtimes.data import DATA_FOLDER

            runtime = Runtime(Containers.beside_this_one(broker.endpoint, state / "xapps" / DATA_FOLDER))
            chores = []
        else:
            processes = Processes(state / "xapps", broker.endpoint)
            runtime = Runtime(processes)
            chores = [processes.enforce_limits]
            stack.callback(processes.stop_all)
            stack.callback(runtime.wait)  # First, or a process that is just being started would be left behind.
        labs = [stack.enter_context(connect_lab(peer, read_secret(secrets, "lab"), TIMEOUT_S)) for peer in labs_at]
        bus_key = read_secret(secrets, "bus")
        parts = Smo(desired, runtime, broker=broker, bus_key=bus_key, labs=labs, history_mb=history_mb)
        after_xapps.callback(parts.liaison.sync)  # It saves what they have stored as they stopped.
        serve(
            parts,
            own,
            token=token,
            certificate=certificate,
            bundled=BUNDLED,
            event_schemas=event_schemas(),
            chores=chores,
            ready=print_ready,
        )
