"""`python -m riclab.deploy.forwarder HOME`: the tunnel's process. It takes each connection to whichever pod is ready.

It speaks TLS to the SMO and checks its certificate, so a browser needs none on loopback. The bus passes unread.
"""

import asyncio
import json
import logging
import ssl
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from pathlib import Path

from e2proto import BUS_PORT, SMO_PORT
from e2proto.addresses import Endpoint, Trust, listening_socket
from e2proto.encryption import tls_context
from e2proto.errors import InputError, RunError
from ric.process import run_main
from ric.smo.runtimes.kube.api import TIMEOUT_S
from ric.smo.runtimes.kube.status import name_of
from riclab.deploy.cluster import HelmRelease, NotReadyError
from riclab.deploy.services import LOOPBACK
from riclab.deploy.tunnel import Tunnel, TunnelProcess

log = logging.getLogger(__name__)

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Dial = Callable[[], Awaitable[Stream]]
Refuse = Callable[[Stream, str], Awaitable[None]]  # Takes a client, and why it cannot be served.

IDLE_S = 3600
_PATIENCE_S = 25  # For a pod that is being replaced. A command waits a little longer.
_POLL_S = 0.5
_CHUNK_BYTES = 2**16


class Forwarder:
    def __init__(self, release: HelmRelease) -> None:
        self._release = release
        self._trust: tuple[str, Trust | None] = ("", None)  # With the SMO's pod that it is for.
        self._connections = 0
        self._last_used_s = time.monotonic()
        self._last_failure = ""

    async def serve(self, tunnel: Tunnel, listening: AbstractContextManager[object]) -> None:
        """Returns once it has been idle for long. It is inside `listening` for as long as it has its ports."""
        api = await self._listen(tunnel.api_port, self._dial_smo, _answer_with_problem)
        bus = await self._listen(tunnel.bus_port, self._dial_broker, _hang_up_slowly)
        with listening, closing(api), closing(bus):
            while self._connections or time.monotonic() - self._last_used_s < IDLE_S:
                await asyncio.sleep(IDLE_S / 60)

    async def _listen(self, port: int, dial: Dial, refuse: Refuse) -> asyncio.Server:
        listener = listening_socket(Endpoint(LOOPBACK, port), "the tunnel")
        return await asyncio.start_server(partial(self._forward, dial, refuse), sock=listener)

    async def _forward(
        self, dial: Dial, refuse: Refuse, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._connections += 1
        try:
            with closing(writer), suppress(OSError):
                try:
                    theirs = await _with_patience(dial)
                except (RunError, InputError) as error:
                    self._note(str(error))
                    await refuse((reader, writer), str(error))
                else:
                    await _join((reader, writer), theirs)
        finally:
            self._connections -= 1
            self._last_used_s = time.monotonic()

    async def _dial_smo(self) -> Stream:
        pod = await asyncio.to_thread(self._release.ready_pod, "smo")
        if self._trust[0] != name_of(pod):  # An upgrade may have changed its keys.
            self._trust = (name_of(pod), await asyncio.to_thread(self._release.trust, pod))
        _, trust = self._trust
        connection = await asyncio.to_thread(self._release.dial, pod, SMO_PORT)
        if trust is None:
            return await asyncio.open_connection(sock=connection)
        return await asyncio.open_connection(sock=connection, ssl=tls_context(trust), server_hostname=trust.name)

    async def _dial_broker(self) -> Stream:
        pod = await asyncio.to_thread(self._release.ready_pod, "broker")
        return await asyncio.open_connection(sock=await asyncio.to_thread(self._release.dial, pod, BUS_PORT))

    def _note(self, failure: str) -> None:
        if failure != self._last_failure:
            log.warning("%s", failure)
        self._last_failure = failure


async def _with_patience(dial: Dial) -> Stream:
    deadline_s = time.monotonic() + _PATIENCE_S
    while True:
        try:
            return await asyncio.wait_for(dial(), 2 * TIMEOUT_S)
        except TimeoutError:
            raise RunError("Kubernetes' API server does not forward the connection") from None
        except ssl.SSLCertVerificationError as error:
            raise RunError(f"the SMO's certificate is refused: {error.verify_message}") from None
        except (NotReadyError, OSError) as error:  # A pod that has just ended may still count as ready.
            if time.monotonic() > deadline_s:
                raise RunError(str(error) or "the pod has closed the connection") from None
        await asyncio.sleep(_POLL_S)


async def _join(ours: Stream, theirs: Stream) -> None:
    """Until either side hangs up."""
    directions = [asyncio.create_task(_copy(ours[0], theirs[1])), asyncio.create_task(_copy(theirs[0], ours[1]))]
    with closing(theirs[1]):
        await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        for direction in directions:
            direction.cancel()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()


async def _answer_with_problem(client: Stream, detail: str) -> None:
    """As the SMO refuses, so that commands and the dashboard show the cause."""
    reader, writer = client
    body = json.dumps({"title": "Bad Gateway", "status": 502, "detail": detail})
    head = ["HTTP/1.1 502 Bad Gateway", "Content-Type: application/problem+json", "Connection: close"]
    writer.write("\r\n".join([*head, f"Content-Length: {len(body)}", "", body]).encode())
    writer.write_eof()
    async with asyncio.timeout(TIMEOUT_S):  # Closing on an unread request would discard the answer.
        while await reader.read(_CHUNK_BYTES):
            pass


async def _hang_up_slowly(client: Stream, detail: str) -> None:
    """The bus has no way to say why. ZeroMQ dials again at once, and each time the API server is asked."""
    await asyncio.sleep(1)


def main(home: Path) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    process = TunnelProcess(home)
    if tunnel := process.wanted():
        asyncio.run(Forwarder(HelmRelease(tunnel.target)).serve(tunnel, listening=process.lock))


if __name__ == "__main__":
    run_main(lambda: main(Path(sys.argv[1])))
