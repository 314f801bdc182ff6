"""gRPC as every riclab service and client sets it up."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, cast

import grpc
from google.protobuf.message import Message

from e2proto import MAX_MESSAGE_BYTES
from e2proto.addresses import CONNECT_TIMEOUT_MS, Endpoint, busy_port
from e2proto.encryption import Certificate, Peer, check_tls
from e2proto.errors import InputError, RunError
from e2proto.lab import SERVICE, Lab, python_name
from e2proto.v1.lab_pb2_grpc import LabServiceStub

_SHARED = [
    # Twice the limit, so that a message just past it reaches the code that can name the cause.
    ("grpc.max_receive_message_length", 2 * MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 10000),
    ("grpc.http2.ping_timeout_ms", 10000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]
SERVER_OPTIONS = [
    *_SHARED,
    ("grpc.so_reuseport", 0),  # Otherwise a second server binds a busy port with no error.
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
]
_CLIENT_OPTIONS = [
    *_SHARED,
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_metadata_size", 2**17),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 2 * CONNECT_TIMEOUT_MS),  # In fact the time for an attempt, with its handshake.
    ("grpc.dns_min_time_between_resolutions_ms", 500),  # A restarted container may have a new address.
]


def connect(endpoint: Endpoint) -> grpc.Channel:
    """A channel that finds a restarted server within a second."""
    trust = endpoint.trust
    if trust is None:
        return grpc.insecure_channel(str(endpoint), options=_CLIENT_OPTIONS)
    naming = [("grpc.ssl_target_name_override", trust.name)] if trust.name else []
    credentials = grpc.ssl_channel_credentials(trust.key.encode())
    return grpc.secure_channel(str(endpoint), credentials, options=[*_CLIENT_OPTIONS, *naming])


def listen(server: Any, endpoint: Endpoint, purpose: str, certificate: Certificate | None) -> int:
    """Binds a threaded or asyncio server, and returns its port. With no certificate, it speaks plain text."""
    try:
        if certificate is None:
            return int(server.add_insecure_port(str(endpoint)))
        pair = (certificate.key.read_bytes(), certificate.chain.read_bytes())
        return int(server.add_secure_port(str(endpoint), grpc.ssl_server_credentials([pair])))
    except RuntimeError:
        raise busy_port(endpoint, purpose) from None


def fit_detail(detail: str) -> str:
    """The head and the tail of a long message: gRPC limits the size of a call's status."""
    return detail if len(detail) <= 5000 else f"{detail[:1000]}\n...\n{detail[-4000:]}"


class UnreachableError(RunError):
    """The emulator gave no answer at all."""


@contextmanager
def connect_lab(
    emulator: Peer,
    token: str,
    timeout_s: float | None = None,
    diagnose: Callable[[InputError | RunError], None] = lambda _: None,
) -> Iterator[Lab]:
    """A Lab in another process. `diagnose` sees each error first, and may raise one that says more."""

    @cache
    def stub(endpoint: Endpoint) -> LabServiceStub:
        return LabServiceStub(channels.enter_context(connect(endpoint)))

    def call(name: str, request: Message) -> Message:
        endpoint = emulator.endpoint
        method: Callable[..., Message] = getattr(stub(endpoint), name)
        try:
            return method(request, metadata=[("authorization", f"Bearer {token}")], timeout=timeout_s)
        except grpc.RpcError as failure:
            error = _our_error(failure, endpoint)
            is_unavailable = failure.code() == grpc.StatusCode.UNAVAILABLE
        if is_unavailable:
            try:
                emulator.look_again(check_tls, "emulator")
            except InputError as refusal:
                error = UnreachableError(str(refusal))
            if emulator.endpoint != endpoint:
                return call(name, request)
        diagnose(error)
        raise error

    with ExitStack() as channels:
        methods = {python_name(method): partial(call, method.name) for method in SERVICE.methods}
        yield cast(Lab, SimpleNamespace(**methods))


def _our_error(failure: grpc.RpcError, endpoint: Endpoint) -> InputError | RunError:
    if failure.code() == grpc.StatusCode.INVALID_ARGUMENT:
        return InputError(failure.details())
    if failure.code() == grpc.StatusCode.ABORTED:
        return RunError(failure.details())
    return UnreachableError(f"the emulator at {endpoint} does not answer: {failure.code().value[1]}")
