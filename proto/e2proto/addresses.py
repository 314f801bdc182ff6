"""Where services listen, and the one place where a ZeroMQ or an HTTP socket is opened. gRPC's is `rpc.py`."""

import ipaddress
import socket
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from e2proto.errors import InputError

if TYPE_CHECKING:
    import zmq

_LAST_PORT = 65_535

# In a cluster, an attempt that was routed to a pod just as that ended stays routed there. A new one finds the next.
CONNECT_TIMEOUT_MS = 2000


@dataclass(frozen=True)
class Trust:
    """What a client checks an encrypted service against. None of it is secret."""

    key: str
    """Certificates in PEM, or none for the system's. On the bus, the broker's public key in Z85."""
    name: str = ""
    """What the service's certificate must be for, if not for the host that is dialled."""


@dataclass(frozen=True)
class Endpoint:
    """One end of a link. As text it is `host:port`, with an IPv6 literal in brackets."""

    host: str
    port: int  # To listen on, 0 is any free one.
    trust: Trust | None = None  # To dial it encrypted.

    @classmethod
    def parse(cls, address: str, purpose: str) -> Self:
        host, _, port = address.rpartition(":")
        if not host or any(sign in host for sign in "/ ") or not port.isdecimal() or int(port) > _LAST_PORT:
            raise _malformed(address, purpose)
        return cls(host.strip("[]"), int(port))

    @property
    def bare_host(self) -> str:
        return self.host.strip("[]")

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    @property
    def is_loopback(self) -> bool:
        """False for a name that is not known."""
        try:
            found = socket.getaddrinfo(self.bare_host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return False
        return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found)

    def trusting(self, trust: Trust | None) -> Self:
        return replace(self, trust=trust)

    def __str__(self) -> str:
        return f"[{self.bare_host}]:{self.port}" if self.is_ipv6 else f"{self.host}:{self.port}"


def connect_bus(dealer: "zmq.Socket[bytes]", endpoint: Endpoint) -> None:
    """ZeroMQ takes IPv6 only if told to, and would then prefer it for a name such as localhost."""
    import zmq

    dealer.ipv6 = endpoint.is_ipv6
    dealer.connect_timeout = CONNECT_TIMEOUT_MS
    if endpoint.trust:
        dealer.curve_serverkey = endpoint.trust.key.encode()
        dealer.curve_publickey, dealer.curve_secretkey = zmq.curve_keypair()  # Its token says who it is.
    try:
        dealer.connect(f"tcp://{endpoint}")
    except zmq.ZMQError:
        raise _malformed(str(endpoint), "bus") from None


def bind_bus(router: "zmq.Socket[bytes]", endpoint: Endpoint, secret_key: str | None) -> int:
    """Returns the port. With no key, it speaks plain text."""
    import zmq

    if secret_key:
        router.curve_secretkey = secret_key.encode()
        router.curve_server = True
    try:
        numeric = _resolve(endpoint)
        router.ipv6 = numeric.is_ipv6
        router.bind(f"tcp://{numeric}")
    except (zmq.ZMQError, OSError):
        raise busy_port(endpoint, "xApps") from None
    return int(router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])


def listening_socket(endpoint: Endpoint, purpose: str) -> socket.socket:
    """For HTTP. As with gRPC and ZeroMQ, the host `::` takes IPv4 too."""
    try:
        numeric = _resolve(endpoint)
        family = socket.AF_INET6 if numeric.is_ipv6 else socket.AF_INET
        return socket.create_server((numeric.host, numeric.port), family=family, dualstack_ipv6=numeric.host == "::")
    except OSError:
        raise busy_port(endpoint, purpose) from None


def busy_port(endpoint: Endpoint, purpose: str) -> InputError:
    """The error for an address that cannot be bound."""
    return InputError(
        f"cannot listen for {purpose} on {endpoint}: the port is in use or not allowed, "
        "or the address is not this host's. Choose another port, or 0 for any free one."
    )


def _malformed(address: str, purpose: str) -> InputError:
    return InputError(f"the {purpose} address '{address}' is not of the form host:port")


def _resolve(endpoint: Endpoint) -> Endpoint:
    """A name that has both kinds of address stands for its IPv4 one, as it does in `connect_bus`."""
    found = socket.getaddrinfo(endpoint.bare_host, None, type=socket.SOCK_STREAM)
    *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return Endpoint(str(address[0]), endpoint.port)
