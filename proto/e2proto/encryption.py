"""Encrypted links: a service's certificate, and what a client does when it and the service disagree.

Neither gRPC nor ZeroMQ says why a handshake failed. So a client that gets no answer has a look for itself.
"""

import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from e2proto.addresses import Endpoint, Trust, connect_bus
from e2proto.errors import InputError

if TYPE_CHECKING:
    import ssl

_LOOK_S = 1
_CURVE_KEY_BYTES = 32
_PLAIN = "plain text"
# ZMTP 3's greeting starts with a signature and a version. The whole of it has the mechanism at these bytes.
_GREETING_START = b"\xff" + bytes(8) + b"\x7f\x03"
_MECHANISM = slice(12, 32)
_BOTH_OR_NEITHER = "Start both with --plaintext, or neither."


@dataclass(frozen=True)
class Certificate:
    """A service's own, as files in PEM."""

    chain: Path
    key: Path


class HandshakeError(InputError):
    """A service is there, but this client cannot talk to it."""


class MismatchError(HandshakeError):
    """One side encrypts, and the other does not."""


Check = Callable[[Endpoint, str, str], None]  # `check_tls` or `check_curve`.


class Peer:
    """A service that another one dials. `endpoint` is how to dial it now."""

    def __init__(self, endpoint: Endpoint, read_trust: Callable[[], Trust] | None = None) -> None:
        """With `read_trust`, it is dialled in the way that it turns out to speak. That is safe only on loopback."""
        self.endpoint = endpoint
        self._read_trust = read_trust

    @property
    def public_key(self) -> str:
        """Empty in plain text."""
        trust = self.endpoint.trust
        return trust.key if trust else ""

    def look_again(self, check: Check, service: str) -> None:
        """For when it gives no answer. Raises HandshakeError, if that is why."""
        endpoint = self.endpoint
        try:
            check(endpoint, service, _BOTH_OR_NEITHER)
        except MismatchError:
            if self._read_trust is None:
                raise
            self.endpoint = endpoint.trusting(None if endpoint.trust else self._read_trust())


def checked_curve_key(text: str, source: object) -> str:
    """The key, without the space around it. An error does not show it."""
    from zmq.utils import z85

    key = text.strip()
    with suppress(KeyError, ValueError, struct.error):
        if len(z85.decode(key)) == _CURVE_KEY_BYTES:
            return key
    raise InputError(f"{source} is no CURVE key: that is 40 characters of Z85")


def tls_context(trust: Trust) -> "ssl.SSLContext":
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if trust.key:
        context.load_verify_locations(cadata=trust.key)
    else:
        context.load_default_certs()
    return context


def check_tls(endpoint: Endpoint, service: str, advice: str) -> None:
    """Returns if TLS is not what is wrong, as when nobody listens. `advice` says how to mend a mismatch."""
    import ssl

    trust = endpoint.trust
    # With nothing to trust, a handshake gets as far as the certificate.
    context = tls_context(trust) if trust else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2", "http/1.1"])
    name = trust.name if trust and trust.name else endpoint.bare_host
    try:
        with _dial(endpoint) as connection:
            context.wrap_socket(connection, server_hostname=name).close()
    except ssl.SSLCertVerificationError as error:
        if trust is None:
            raise _mismatch(endpoint, service, advice, theirs="TLS", ours=_PLAIN) from None
        raise HandshakeError(
            f"the certificate of the {service} at {endpoint} is refused: {error.verify_message.rstrip('.')}. "
            "This side needs the ca.crt that goes with it."
        ) from None
    except ssl.SSLError as error:
        is_not_tls = error.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # As OpenSSL 3.0 and 3.2 say it.
        if trust and is_not_tls:
            raise _mismatch(endpoint, service, advice, theirs=_PLAIN, ours="TLS") from None
    except (OSError, UnicodeError):
        pass


def check_curve(endpoint: Endpoint, service: str, advice: str) -> None:
    """The same for the bus."""
    mechanism = _mechanism(endpoint)
    if endpoint.trust is None:
        if mechanism == b"CURVE":
            raise _mismatch(endpoint, service, advice, theirs="CURVE encryption", ours=_PLAIN)
    elif mechanism == b"NULL":
        raise _mismatch(endpoint, service, advice, theirs=_PLAIN, ours="CURVE encryption")
    elif mechanism == b"CURVE" and _hangs_up_on_our_key(endpoint) and _mechanism(endpoint):  # It has not just ended.
        raise HandshakeError(f"the {service} at {endpoint} has another CURVE key than the one that this side expects")


def _mechanism(endpoint: Endpoint) -> bytes:
    """Empty if no ZeroMQ socket answers."""
    try:
        with _dial(endpoint) as connection, connection.makefile("rb") as answer:
            connection.sendall(_GREETING_START)
            return answer.read(_MECHANISM.stop)[_MECHANISM].rstrip(b"\0")
    except (OSError, UnicodeError):
        return b""


def _hangs_up_on_our_key(endpoint: Endpoint) -> bool:
    import zmq
    from zmq.utils.monitor import recv_monitor_message

    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    try:
        dealer = context.socket(zmq.DEALER)
        monitor = dealer.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
        connect_bus(dealer, endpoint)
        has_ended = bool(monitor.poll(_LOOK_S * 1000))
        is_refused = has_ended and recv_monitor_message(monitor)["event"] == zmq.EVENT_DISCONNECTED
        dealer.disable_monitor()
        return is_refused
    finally:
        context.destroy(linger=0)


def _dial(endpoint: Endpoint) -> socket.socket:
    return socket.create_connection((endpoint.bare_host, endpoint.port), _LOOK_S)


def _mismatch(endpoint: Endpoint, service: str, advice: str, *, theirs: str, ours: str) -> MismatchError:
    return MismatchError(f"the {service} at {endpoint} expects {theirs}, but this side speaks {ours}. {advice}")
