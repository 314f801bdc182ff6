"""SCTP associations on one thread, with Linux's own sockets. Nothing here blocks but `Sockets.poll`."""

import errno
import logging
import selectors
import socket
import struct
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from e2proto.addresses import Endpoint, busy_port
from e2proto.errors import InputError

log = logging.getLogger(__name__)

MAX_PDU_BYTES = 2**20
_MAX_UNSENT_BYTES = 16 * 2**20  # Beyond this the peer counts as lost.
_MAX_ASSOCIATIONS = 2000
_READS_IN_A_ROW = 64  # Then the other associations have their turn.
_E2AP_PPID = 70

# From linux/sctp.h. Python names only the protocol, and not on every platform.
_SCTP = 132
_RTOINFO = 0
_NODELAY = 3
_PEER_ADDR_PARAMS = 9
_DEFAULT_SEND_PARAM = 10
_HEARTBEAT_ENABLE = 1


def require_sctp() -> None:
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, _SCTP).close()
    except OSError as error:
        raise InputError(
            f"E2AP needs SCTP, and this kernel has none ({error.strerror}). On Linux, run `sudo modprobe sctp`; for a "
            "container, run that on its host. On macOS and Windows, use a Linux virtual machine."
        ) from None


def resolve(endpoint: Endpoint) -> Endpoint:
    """A name that has both kinds of address stands for its IPv4 one."""
    try:
        found = socket.getaddrinfo(endpoint.bare_host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f"cannot find the host '{endpoint.host}'") from None
    *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return Endpoint(str(address[0]), endpoint.port)


def _open(endpoint: Endpoint) -> socket.socket:
    opened = socket.socket(socket.AF_INET6 if endpoint.is_ipv6 else socket.AF_INET, socket.SOCK_STREAM, _SCTP)
    opened.setblocking(False)
    opened.setsockopt(_SCTP, _NODELAY, 1)
    opened.setsockopt(_SCTP, _DEFAULT_SEND_PARAM, bytes(8) + _E2AP_PPID.to_bytes(4) + bytes(20))
    # By default a peer that has vanished is noticed after minutes. These bring that to about 20 s.
    opened.setsockopt(_SCTP, _RTOINFO, struct.pack("=iIII", 0, 1000, 1000, 300))
    heartbeat = struct.pack("=i128xIHIIIxx", 0, 2000, 0, 0, 0, _HEARTBEAT_ENABLE)
    opened.setsockopt(_SCTP, _PEER_ADDR_PARAMS, heartbeat)
    return opened


class Listener(Protocol):
    """Whoever uses an association."""

    def received(self, association: "Association", pdu: bytes) -> None: ...

    def closed(self, association: "Association", reason: str) -> None:
        """Once for each, whichever side ended it, and never from within `send` or `close`."""


class Association:
    def __init__(self, opened: socket.socket, peer: Endpoint, selector: selectors.BaseSelector) -> None:
        self.peer = peer
        self.socket = opened
        self.end_reason: str | None = None
        self.is_connecting = False
        self._selector = selector
        self._arriving = bytearray()
        self._unsent: deque[bytes] = deque()
        self._unsent_bytes = 0

    def send(self, pdu: bytes) -> None:
        if self.end_reason is not None:
            return
        self._unsent.append(pdu)
        self._unsent_bytes += len(pdu)
        if self._unsent_bytes > _MAX_UNSENT_BYTES:
            self.close("the peer does not read")
        elif len(self._unsent) == 1 and not self.is_connecting:
            self.flush()

    def close(self, reason: str) -> None:
        if self.end_reason is None:
            self.end_reason = reason

    def flush(self) -> None:
        try:
            if self.is_connecting and (code := self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                raise OSError(code, errno.errorcode[code])
            self.is_connecting = False
            while self._unsent:
                self.socket.send(self._unsent[0], socket.MSG_NOSIGNAL)  # SCTP takes a message whole, or not at all.
                self._unsent_bytes -= len(self._unsent.popleft())
        except BlockingIOError:
            pass
        except OSError as error:
            self.close(str(error))
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._unsent else 0)
        self._selector.modify(self.socket, events, self)

    def read(self) -> list[bytes]:
        pdus: list[bytes] = []
        try:
            for _ in range(_READS_IN_A_ROW):
                piece, _, flags, _ = self.socket.recvmsg(65_536)
                self._arriving += piece
                if not piece:
                    raise ConnectionError("the peer ended it")
                if len(self._arriving) > MAX_PDU_BYTES:
                    raise ConnectionError(f"a PDU is over the limit of {MAX_PDU_BYTES:,} bytes")
                if flags & socket.MSG_EOR:
                    pdus.append(bytes(self._arriving))
                    self._arriving.clear()
        except BlockingIOError:
            pass
        except OSError as error:
            self.close(str(error))
        return pdus


class Sockets:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._selector = selectors.DefaultSelector()
        self._associations: list[Association] = []
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._selector.register(self._alarm, selectors.EVENT_READ, lambda: self._alarm.recv(4096))

    def listen(self, endpoint: Endpoint, admits: Callable[[str], bool]) -> int:
        """Returns the port. `admits` is asked about each peer's address."""
        numeric = resolve(endpoint)
        try:
            listening = _open(numeric)
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listening.bind((numeric.host, numeric.port))
            listening.listen(1024)
        except OSError:
            raise busy_port(endpoint, "E2 nodes") from None
        self._selector.register(listening, selectors.EVENT_READ, lambda: self._accept(listening, admits))
        return int(listening.getsockname()[1])

    def dial(self, numeric: Endpoint) -> Association:
        """It can be sent to at once. If it fails, it is closed like any other."""
        association = self._add(_open(numeric), numeric, selectors.EVENT_READ | selectors.EVENT_WRITE)
        association.is_connecting = True
        code = association.socket.connect_ex((numeric.host, numeric.port))
        if code not in (0, errno.EINPROGRESS):
            association.close(errno.errorcode[code])
        return association

    def wake(self) -> None:
        """Ends the wait of `poll`, from any thread."""
        with suppress(OSError):  # It is ringing already, or all is closed.
            self._bell.send(b"\0")

    def poll(self, wait_s: float) -> None:
        for key, events in self._selector.select(wait_s):
            if isinstance(key.data, Association):
                self._serve(key.data, events)
            else:
                key.data()
        for association in [each for each in self._associations if each.end_reason is not None]:
            self._associations.remove(association)
            self._selector.unregister(association.socket)
            association.socket.close()
            self._listener.closed(association, str(association.end_reason))

    def close(self) -> None:
        for key in list(self._selector.get_map().values()):
            assert isinstance(key.fileobj, socket.socket)
            key.fileobj.close()
        self._bell.close()
        self._selector.close()

    def _serve(self, association: Association, events: int) -> None:
        if events & selectors.EVENT_WRITE and association.end_reason is None:
            association.flush()
        if events & selectors.EVENT_READ and association.end_reason is None:
            try:
                for pdu in association.read():
                    self._listener.received(association, pdu)
            except Exception:  # Whatever a peer's bytes set off, it costs that association and no other.
                log.exception("a PDU from %s could not be handled", association.peer)
                association.close("a PDU could not be handled")

    def _accept(self, listening: socket.socket, admits: Callable[[str], bool]) -> None:
        try:
            accepted, (host, port, *_) = listening.accept()
        except OSError:  # It has gone again, or no file can be opened.
            return
        if len(self._associations) < _MAX_ASSOCIATIONS and admits(host):
            accepted.setblocking(False)
            self._add(accepted, Endpoint(host, port), selectors.EVENT_READ)
        else:
            accepted.close()

    def _add(self, opened: socket.socket, peer: Endpoint, events: int) -> Association:
        association = Association(opened, peer, self._selector)
        self._selector.register(opened, events, association)
        self._associations.append(association)
        return association
