"""The emulator's shell: it dials the RIC on E2, serves the Lab, and in real time keeps the pace."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import grpc
from threadpoolctl import threadpool_limits

from e2proto import rpc
from e2proto.addresses import Endpoint
from e2proto.encryption import Certificate, Peer
from e2proto.errors import RunError
from e2sim.lab.clockwork import Clockwork
from e2sim.server.broker_link import BrokerLink
from e2sim.server.connection import REDIAL_S, Connection
from e2sim.server.lab_service import lab_service
from e2sim.server.real_time import BrokerSide, run_in_real_time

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

    def dial() -> Connection:
        with lock:
            return Connection(ric, emulator.adapter.setup(agent_token))

    with threadpool_limits(1), serving_lab(emulator, lock, lab_at, lab_token, certificate) as port:
        if emulator.adapter.network.lockstep:
            with closing(_set_up(dial)) as connection:
                emulator.link = connection
                ready(lab=port)
                while True:
                    time.sleep(_POLL_S)
        ready(lab=port)
        with closing(BrokerLink(dial)) as link:
            run_in_real_time(emulator, lock, BrokerSide(emulator, lock, link))


@contextmanager
def serving_lab(
    emulator: Clockwork, lock: threading.Lock, at: Endpoint, token: str, certificate: Certificate | None
) -> Iterator[int]:
    """Gives its port."""
    server = grpc.server(ThreadPoolExecutor(4), [lab_service(emulator, token, lock)], options=rpc.SERVER_OPTIONS)
    port = rpc.listen(server, at, "the Lab", certificate)
    server.start()
    try:
        yield port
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
