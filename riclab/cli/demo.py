"""`riclab demo`."""

import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from e2proto import BUS_PORT, E2_PORT, SMO_PORT
from riclab.cli import options

if TYPE_CHECKING:
    from riclab.deploy.login import Login
    from riclab.deploy.services import Services

_LONGEST_START_S = 60
_POLL_S = 0.1


def demo(
    scenario: options.Scenario = "tour",
    port: Annotated[int, options.port("the SMO")] = SMO_PORT,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this much simulated time.")] = None,
    xapp: options.XApps = None,
    seed: options.Seed = 1,
    set_: options.Sets = None,
    e2_port: Annotated[int | None, options.port(f"agents: {E2_PORT}, or any with another --port")] = None,
    bus_port: Annotated[int | None, options.port(f"xApps: {BUS_PORT}, or any with another --port")] = None,
) -> None:
    """Run a whole RIC in real time, with its dashboard. Ctrl-C stops it."""
    from riclab.deploy.secrets import read_secret
    from riclab.deploy.services import Services

    # Whoever moves the SMO's port most likely runs a second RIC, whose other ports must move too.
    if e2_port is None:
        e2_port = E2_PORT if port == SMO_PORT else 0
    if bus_port is None:
        bus_port = BUS_PORT if port == SMO_PORT else 0
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        services = Services(stack)
        services.start("broker", "--e2-port", e2_port, "--bus-port", bus_port)

        from e2sim.inputs.scenarios import is_recording
        from riclab.testbed.networks import plan_network  # Beside the broker's start.

        plan = plan_network(scenario, options.parse_settings(set_), seed)
        file, *seeded = plan.serve_arguments(services.folder)
        broker = services.address("broker")
        name = options.network_name(scenario)
        services.start("emulator", file, *seeded, "--name", name, "--ric", broker["e2"], "--lab-port", 0)

        if is_recording(scenario):  # A short one would be over before the xApps have started.
            _pause(services)
        if seconds is not None and (is_recording(scenario) or plan.scenario.channel.trace or plan.scenario.ues.routes):
            seconds = min(seconds, plan.open(name, lockstep=True).end_us / 1e6)  # Its clock stops there.

        from riclab.cli.watch import watch
        from riclab.deploy.login import Login

        peers = ["--bus", broker["bus"], "--lab", services.address("emulator")["lab"]]
        chosen = [f"--xapp={spec}" for spec in xapp or ()]
        services.start("smo", "--port", port, "--state", services.folder / "smo", "--scenario", file, *peers, *chosen)
        login = Login(
            url=f"http://{services.address('smo')['smo']}",
            token=read_secret(services.secrets, "api"),
            bus=str(broker["bus"]),
        )
        stack.enter_context(login.saved_for_now())
        print(f"Open    {login.link}")
        print(f"Agents  {broker['e2']}, with the token in {services.secrets / 'agent' / 'token'}")
        print(
            f"xApps   {broker['bus']}; try `riclab xapp list` in another terminal. Ctrl-C stops it all.\n", flush=True
        )
        if is_recording(scenario):
            _resume_for_xapps(login)
        watch(login, services, seconds)


def _pause(services: "Services") -> None:
    from e2proto.encryption import Peer
    from e2proto.rpc import connect_lab
    from e2proto.v1.lab_pb2 import SetSpeedRequest
    from riclab.deploy.secrets import read_secret

    with connect_lab(Peer(services.address("emulator")["lab"]), read_secret(services.secrets, "lab")) as lab:
        lab.set_speed(SetSpeedRequest(speed=0))


def _resume_for_xapps(login: "Login") -> None:
    """Once each has started or failed."""
    deadline_s = time.monotonic() + _LONGEST_START_S
    while time.monotonic() < deadline_s:
        xapps = login.call("GET", "/api/xapps").json()
        if not any(xapp["state"] in ("pending", "starting") for xapp in xapps):
            break
        time.sleep(_POLL_S)
    login.call("PUT", "/api/lab/speed", json={"speed": 1})
