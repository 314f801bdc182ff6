"""The SMO's shell: the web server, and the loops beside it."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from e2proto.addresses import Endpoint, listening_socket
from e2proto.encryption import Certificate
from e2proto.errors import RunError
from ric.smo.core import Smo

log = logging.getLogger(__name__)

_PERIOD_S = 0.2


def serve(
    smo: Smo,
    endpoint: Endpoint,
    *,
    token: str,
    certificate: Certificate | None,
    bundled: Mapping[str, str],
    event_schemas: Mapping[str, Mapping[str, object]] = {},
    chores: Sequence[Callable[[], None]],
    ready: Callable[..., None],
) -> None:
    """Runs until the process is interrupted, and repeats each of `chores`. Calls `ready(smo=port)` once it listens."""
    listener = listening_socket(endpoint, "the SMO")
    stopping = threading.Event()

    def repeat(work: Callable[[], None]) -> None:
        work()
        while not stopping.wait(_PERIOD_S):
            work()

    def reconcile() -> None:
        try:
            smo.reconciler.reconcile(time.monotonic(), smo.liaison.snapshot)
        except RunError as error:
            log.warning("%s", error)

    # The web server is slow to load, and meanwhile the xApps can start and act.
    smo.liaison.sync()
    reconcile()

    import uvicorn

    from ric.smo.api import create_app
    from ric.smo.notifier import Notifier

    logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log consumers' addresses, which may hold secrets.
    app = create_app(smo, token, bundled, event_schemas)
    config = uvicorn.Config(
        app,
        log_level="warning",
        timeout_graceful_shutdown=1,
        ssl_certfile=str(certificate.chain) if certificate else None,
        ssl_keyfile=str(certificate.key) if certificate else None,
    )
    server = uvicorn.Server(config)

    # Each of these can wait long for a peer, and must not hold up the others.
    threads = [threading.Thread(target=server.run, args=[[listener]])]
    loops = [smo.liaison.sync, smo.keep_history, Notifier(smo).notify, *chores]
    threads += [threading.Thread(target=repeat, args=[work]) for work in loops]
    try:
        for thread in threads:
            thread.start()
        ready(smo=listener.getsockname()[1])
        while all(thread.is_alive() for thread in threads):
            reconcile()
            time.sleep(_PERIOD_S)
        raise RunError("a part of the SMO has failed")
    finally:
        server.should_exit = True
        stopping.set()
        for thread in threads:
            thread.join()
        smo.save_history()
