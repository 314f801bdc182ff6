"""An xApp's shell: ZeroMQ around its runtime."""

import contextlib
import logging
import os
import secrets
import sys
import threading
import time
import traceback
from typing import NoReturn

import zmq
from threadpoolctl import threadpool_limits

from e2proto import MAX_MESSAGE_BYTES
from e2proto.addresses import Endpoint, connect_bus
from e2proto.deployed import BUS_KEY_VARIABLE
from e2proto.encryption import check_curve
from e2proto.errors import InputError, RunError
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.context import ObjectContext
from ric.sdk.runner import XAppRunner

log = logging.getLogger("ric.sdk")

_IDLE_MS = 500
_GOODBYE_MS = 500
_KILLED = 137  # The exit code of a killed process, for which the SMO does not blame the xApp's settings.
_WHO_ENCRYPTS = f"An xApp encrypts if {BUS_KEY_VARIABLE} is set, as an SMO without --plaintext does for it."


def serve(runtime: XAppRunner, broker: Endpoint) -> None:
    """Runs the xApp against the broker, through its restarts, until this thread is interrupted.

    Handlers run on the calling thread, so a debugger works as usual.
    """
    goodbye = bus.Goodbye()
    with zmq.Context() as context, _dealer(context, broker) as socket, threadpool_limits(1):
        heart = _Heart(runtime, context, broker)
        heart.start()
        runtime.tell_starting = lambda starting: heart.tell_starting(socket, starting=starting)
        try:
            _answer_ticks(runtime, socket, heart, broker)
        except (InputError, RunError) as error:
            cause = e2.CAUSE_UNKNOWN_MEASUREMENT if isinstance(error, InputError) else e2.CAUSE_XAPP_FAILED
            goodbye = bus.Goodbye(error=e2.Error(cause=cause, detail=str(error)))
            raise
        finally:
            heart.stop()
            try:
                runtime.stop()
            finally:
                goodbye.store.MergeFrom(runtime.news_of_store() or bus.Store())
                socket.linger = _GOODBYE_MS
                _send(socket, bus.PeerMessage(goodbye=goodbye).SerializeToString())


def _answer_ticks(runtime: XAppRunner, socket: zmq.Socket[bytes], heart: "_Heart", broker: Endpoint) -> None:
    heard_at_s = time.monotonic()
    socket.poll(_IDLE_MS, zmq.POLLOUT)
    answer: bus.PeerMessage | None = runtime.hello
    while True:
        if answer is not None:
            if len(data := answer.SerializeToString()) > MAX_MESSAGE_BYTES:
                raise RunError(f"xApp '{runtime.name}' sent over the limit of {MAX_MESSAGE_BYTES:,} bytes in one tick")
            _send(socket, data)
        if (received := _receive(socket)) is not None:
            message = bus.BrokerMessage.FromString(received)
            if message.error.cause == e2.CAUSE_CRASH:
                _crash(runtime.name)
            session = runtime.welcome.session
            heart.busy = True
            answer = runtime.receive(message)
            heart.busy = False
            heard_at_s = time.monotonic()
            if runtime.welcome.session not in (session, b""):
                log.info("xApp %s is connected to the RIC", runtime.name)
            if message.tick.HasField("joined"):
                log.info("xApp %s serves the network %s", runtime.name, message.tick.network)
        else:
            answer = runtime.hello
            if not runtime.welcome.session:
                check_curve(broker, "broker", _WHO_ENCRYPTS)
            elif time.monotonic() - heard_at_s > runtime.welcome.lease_ms / 1000:
                log.warning("xApp %s has lost the RIC, and waits for it", runtime.name)
                runtime.lose_session()


def _crash(name: str) -> NoReturn:
    log.warning("xApp %s crashes now, as the event xapp_crashes asks", name)
    os._exit(_KILLED)


class _Heart(threading.Thread):
    """Keeps the lease while a handler is slow or stands at a breakpoint, and says where it is."""

    def __init__(self, runtime: XAppRunner, context: zmq.Context[zmq.Socket[bytes]], broker: Endpoint) -> None:
        super().__init__(daemon=True)
        self.busy = False
        self._starting = False
        self._runtime = runtime
        self._zmq = context
        self._broker = broker
        self._watched = threading.get_ident()
        self._done = threading.Event()

    def run(self) -> None:
        with _dealer(self._zmq, self._broker) as socket:
            while not self._done.wait(_IDLE_MS / 1000):
                if self.busy:
                    frames = traceback.extract_stack(sys._current_frames()[self._watched])
                    handler = max((i for i, f in enumerate(frames) if f.filename == _CALLERS_FILE), default=-1) + 1
                    self._beat(socket, stack="".join(traceback.format_list(frames[handler:])).rstrip())

    def tell_starting(self, socket: zmq.Socket[bytes], *, starting: bool) -> None:
        """From the handlers' thread, on its socket: a start may hold the interpreter, and so keep this one silent."""
        self._starting = starting
        self._beat(socket, stack="")

    def _beat(self, socket: zmq.Socket[bytes], stack: str) -> None:
        keep_alive = bus.KeepAlive(session=self._runtime.welcome.session, stack=stack, starting=self._starting)
        _send(socket, bus.PeerMessage(keep_alive=keep_alive).SerializeToString())

    def stop(self) -> None:
        self._done.set()
        self.join()


_CALLERS_FILE = ObjectContext.call.__code__.co_filename


def _dealer(context: zmq.Context[zmq.Socket[bytes]], broker: Endpoint) -> zmq.Socket[bytes]:
    socket = context.socket(zmq.DEALER)
    socket.routing_id = secrets.token_hex(16).encode()
    socket.rcvtimeo = _IDLE_MS
    socket.sndhwm = 0  # The starts of many objects must not crowd out the tick's answer.
    socket.linger = 0
    socket.immediate = 1  # Nothing queues up for a broker that is down.
    socket.heartbeat_ivl = 2000
    socket.heartbeat_timeout = 10_000  # Finds a cut link, which TCP alone takes minutes to.
    try:
        connect_bus(socket, broker)
    except InputError:
        socket.close()
        raise
    return socket


def _receive(socket: zmq.Socket[bytes]) -> bytes | None:
    try:
        return socket.recv()
    except zmq.Again:
        return None


def _send(socket: zmq.Socket[bytes], data: bytes) -> None:
    # With no broker, the message is lost as if the broker had died just after; the next Hello mends both alike.
    with contextlib.suppress(zmq.Again):
        socket.send(data, zmq.NOBLOCK)
