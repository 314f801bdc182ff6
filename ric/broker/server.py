"""The broker's shell: gRPC for agents and ZeroMQ for xApps, on one event loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Hashable
from typing import Any

import grpc
import zmq

from e2proto import MAX_MESSAGE_BYTES, rpc
from e2proto.addresses import Endpoint, bind_bus
from e2proto.encryption import Certificate
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.core import Broker, Rules

_CLOCK_CHECK_S = 0.25
_MAX_UNREAD = 100_000  # Messages that an agent has not read, before it counts as dead.

_ADDRESS_FRAME = zmq.NOBLOCK | zmq.SNDMORE
_Stream = asyncio.Queue[e2.RicMessage | None]


def serve(
    *,
    e2_at: Endpoint,
    bus_at: Endpoint,
    certificate: Certificate | None,
    curve_key: str | None,
    agent_token: str,
    bus_key: str,
    lab_token: str | None,
    rules: Rules,
    ready: Callable[..., None],
) -> None:
    """Runs until the process is interrupted. Calls `ready(e2=port, bus=port)` once both listen."""
    # Watching ZeroMQ's descriptor needs a selector loop, which is not the default on Windows.
    with (
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
        zmq.Context() as context,
        context.socket(zmq.ROUTER) as router,
    ):
        shell = _Shell(router, agent_token, bus_key, lab_token, rules)
        bus_port = bind_bus(router, bus_at, curve_key)
        runner.run(shell.run(e2_at, certificate, lambda e2_port: ready(e2=e2_port, bus=bus_port)))


class _Shell:
    def __init__(
        self, router: zmq.Socket[bytes], agent_token: str, bus_key: str, lab_token: str | None, rules: Rules
    ) -> None:
        set_up_router(router)
        self._router = router
        self._may_be_readable = asyncio.Event()
        self._broker = Broker(agent_token, bus_key, self._to_agent, self._to_peer, rules, lab_token=lab_token)

    async def run(self, e2_at: Endpoint, certificate: Certificate | None, ready: Callable[[int], None]) -> None:
        # No deserialiser: the core reads the bytes, so that it can say what is wrong with them.
        connect: Any = grpc.stream_stream_rpc_method_handler(self._connect, None, e2.RicMessage.SerializeToString)
        service = grpc.method_handlers_generic_handler("e2proto.v1.E2Service", {"Connect": connect})
        server = grpc.aio.server(handlers=[service], options=rpc.SERVER_OPTIONS)
        e2_port = rpc.listen(server, e2_at, "E2", certificate)
        await server.start()
        ready(e2_port)
        try:
            await asyncio.gather(self._read_bus(), self._check_clocks())
        finally:
            await server.stop(None)
            # The streams' own tasks end a moment later. If they were cancelled instead, gRPC would print a traceback.
            if streams := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(streams, timeout=_CLOCK_CHECK_S)

    async def _connect(self, _: AsyncIterator[bytes], context: Any) -> None:
        stream: _Stream = asyncio.Queue()

        async def read() -> None:
            try:
                while (data := await context.read()) is not grpc.aio.EOF:
                    self._broker.from_agent(stream, data, time.monotonic())
                    if stream.qsize() > _MAX_UNREAD:
                        break
            finally:
                self._broker.agent_left(stream, time.monotonic())
                stream.put_nowait(None)

        reader = asyncio.create_task(read())
        try:
            while (message := await stream.get()) is not None:
                await context.write(message)
        finally:
            reader.cancel()

    async def _read_bus(self) -> None:
        """Not through zmq.asyncio, whose future for each message adds to every loop's latency."""
        asyncio.get_running_loop().add_reader(self._router.fileno(), self._may_be_readable.set)
        while True:
            self._may_be_readable.clear()
            try:
                peer, *frames = self._router.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                await self._may_be_readable.wait()
            else:
                self._broker.from_peer(peer, b"".join(frames), time.monotonic())
                await asyncio.sleep(0)  # A flood must not starve E2.

    async def _check_clocks(self) -> None:
        while True:
            await asyncio.sleep(_CLOCK_CHECK_S)
            self._broker.check_clocks(time.monotonic())

    def _to_agent(self, stream: Hashable, message: e2.RicMessage | None) -> None:
        assert isinstance(stream, asyncio.Queue)
        stream.put_nowait(message)

    def _to_peer(self, peer: bytes, message: bus.BrokerMessage) -> bool:
        self._may_be_readable.set()  # Sending may swallow the descriptor's signal of a message that has come.
        return send_to_peer(self._router, peer, message)


def set_up_router(router: zmq.Socket[bytes]) -> None:
    router.linger = 0
    router.router_mandatory = 1
    router.router_handover = 1
    router.maxmsgsize = 2 * MAX_MESSAGE_BYTES  # ZeroMQ hangs up in silence; under this, the core names the cause.


def send_to_peer(router: zmq.Socket[bytes], peer: bytes, message: bus.BrokerMessage) -> bool:
    """False if the peer is gone or reads nothing. Either way its session ends, by its lease or its next Hello."""
    try:
        router.send(peer, _ADDRESS_FRAME)
        router.send(message.SerializeToString(), zmq.NOBLOCK)
    except zmq.ZMQError:
        return False
    return True
