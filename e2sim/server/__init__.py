"""The emulator's shell: it dials the RIC on E2, serves the Lab, and in real time keeps the pace."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
from threadpoolctl import threadpool_limits

from e2proto import rpc
from e2proto.addresses import Endpoint
from e2proto.encryption import Certificate, Peer
from e2proto.errors import RunError
from e2sim.lab.clockwork import Clockwork
from e2sim.server.connection import REDIAL_S, Connection
from e2sim.server.lab_service import lab_service
from e2sim.server.real_time import RealTime

_POLL_S = 0.25  # A wait with no end cannot be interrupted on every platform.


def serve(
    emulator: Clockwork,
    *,
    ric: Peer,
    agent_token: str,
    lab_at: Endpoint,
    lab_token: str,
    certificate: Certificate | None,
    ready: Callable[..., None],
) -> None:
    """Runs until the process is interrupted. Calls `ready(lab=port)` once the Lab listens."""
    emulator.adapter.lab_token = lab_token
    lock = threading.Lock()  # Whoever uses the emulator holds it.
    with threadpool_limits(1):

        def dial() -> Connection:
            with lock:
                return Connection(ric, emulator.adapter.setup(agent_token))

        handlers = [lab_service(emulator, lab_token, lock)]
        server = grpc.server(ThreadPoolExecutor(4), handlers, options=rpc.SERVER_OPTIONS)
        port = rpc.listen(server, lab_at, "the Lab", certificate)
        server.start()
        try:
            if emulator.adapter.network.lockstep:
                with closing(_set_up(dial)) as connection:
                    emulator.link = connection
                    ready(lab=port)
                    while server.wait_for_termination(_POLL_S):
                        pass
            else:
                ready(lab=port)
                RealTime(emulator, lock, dial).run()
        finally:
            server.stop(None)


def _set_up(dial: Callable[[], Connection]) -> Connection:
    """Waits for a RIC that is not there yet."""
    connection = dial()
    while (answer := connection.receive()) is None:
        connection.close()
        time.sleep(REDIAL_S)
        connection = dial()
    if not answer.HasField("setup_response"):
        connection.close()
        raise RunError(f"the RIC refused the network: {answer.error.detail}")
    return connection
