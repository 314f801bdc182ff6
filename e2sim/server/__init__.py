"""The emulator's shell: it dials the RIC on E2, serves the Lab, and in real time keeps the pace."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
from threadpoolctl import threadpool_limits

from e2proto import rpc
from e2proto.addresses import Endpoint
from e2proto.errors import RunError
from e2sim.lab.clockwork import Clockwork
from e2sim.server.connection import Connection
from e2sim.server.lab_service import lab_service
from e2sim.server.real_time import RealTime

_POLL_S = 0.25  # A wait with no end cannot be interrupted on every platform.


def serve(
    emulator: Clockwork,
    *,
    ric: Endpoint,
    agent_token: str,
    lab_at: Endpoint,
    lab_token: str,
    ready: Callable[..., None],
) -> None:
    """Runs until the process is interrupted. Calls `ready(lab=port)` once the Lab listens."""
    emulator.adapter.lab_token = lab_token
    lock = threading.Lock()  # Whoever uses the emulator holds it.
    with rpc.connect(ric) as channel, threadpool_limits(1):

        def dial() -> Connection:
            with lock:
                return Connection(channel, emulator.adapter.setup(agent_token))

        handlers = [lab_service(emulator, lab_token, lock)]
        server = grpc.server(ThreadPoolExecutor(4), handlers, options=rpc.SERVER_OPTIONS)
        port = rpc.listen(server, lab_at, "the Lab")
        server.start()
        try:
            if emulator.adapter.network.lockstep:
                with closing(dial()) as connection:
                    _await_setup(connection)
                    emulator.link = connection
                    ready(lab=port)
                    while server.wait_for_termination(_POLL_S):
                        pass
            else:
                ready(lab=port)
                RealTime(emulator, lock, dial).run()
        finally:
            server.stop(None)


def _await_setup(connection: Connection) -> None:
    answer = connection.receive()
    if answer is None:
        raise RunError("the RIC refused the network: it hung up")
    if not answer.HasField("setup_response"):
        raise RunError(f"the RIC refused the network: {answer.error.detail}")
