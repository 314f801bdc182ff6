"""Hosts and ports, in IPv4 and IPv6. In `host:port`, an IPv6 literal stands in brackets."""

import socket
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import zmq


def join_address(host: str, port: int | str) -> str:
    """`[::1]:80` for `::1` and 80."""
    bare = host.strip("[]")
    return f"[{bare}]:{port}" if ":" in bare else f"{bare}:{port}"


def connect_bus(dealer: "zmq.Socket[bytes]", address: str) -> None:
    """ZeroMQ takes IPv6 only if told to, and would then prefer it for a name such as localhost."""
    dealer.ipv6 = address.startswith("[")
    dealer.connect(f"tcp://{address}")


def bind_bus(router: "zmq.Socket[bytes]", host: str, port: int) -> None:
    """Port 0 is any free one."""
    family, number = _resolve(host)
    router.ipv6 = family == socket.AF_INET6
    router.bind(f"tcp://{join_address(number, port or '*')}")


def listening_socket(host: str, port: int) -> socket.socket:
    """As with gRPC and ZeroMQ, the host `::` takes IPv4 too."""
    family, number = _resolve(host)
    return socket.create_server((number, port), family=family, dualstack_ipv6=number == "::")


def _resolve(host: str) -> tuple[socket.AddressFamily, str]:
    """A name that has both kinds of address stands for its IPv4 one, as it does in `connect_bus`."""
    found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, str(address[0])
