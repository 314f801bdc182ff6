"""What the broker refuses at its door."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from e2proto import MAX_MESSAGE_BYTES, MAX_STORE_BYTES, PROTOCOL_VERSION
from e2proto.errors import InputError
from e2proto.names import checked_name
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2

MAX_HANDLERS = 256  # Subscriptions, timers, topics and types of policy of one xApp together.
MAX_HELLO_BYTES = 2**20

_Message = TypeVar("_Message", bound=Message)


class RefusedError(Exception):
    def __init__(self, cause: e2.Cause.ValueType, detail: str) -> None:
        self.error = e2.Error(cause=cause, detail=detail)


def parse(kind: type[_Message], data: bytes) -> _Message:
    if len(data) > MAX_MESSAGE_BYTES:
        raise RefusedError(e2.CAUSE_TOO_LARGE, f"{len(data):,} bytes are over the limit of {MAX_MESSAGE_BYTES:,}")
    try:
        message = kind.FromString(data)
    except DecodeError:
        raise RefusedError(e2.CAUSE_MALFORMED, f"these bytes are no {kind.__name__}") from None
    if message.WhichOneof("kind") is None:
        raise RefusedError(e2.CAUSE_MALFORMED, f"this {kind.__name__} is of no kind that the RIC knows")
    return message


def check_caller(kind: str, name: str, version: int, *, trusted: bool) -> None:
    if version != PROTOCOL_VERSION:
        detail = f"the {kind} speaks version {version} of the contract, and the RIC version {PROTOCOL_VERSION}"
        raise RefusedError(e2.CAUSE_VERSION_MISMATCH, detail)
    if not trusted:
        raise RefusedError(e2.CAUSE_UNAUTHENTICATED, f"the {kind}'s credential is wrong")
    try:
        checked_name(name)
    except InputError as error:
        raise RefusedError(e2.CAUSE_MALFORMED, str(error)) from None


def check_hello(hello: bus.Hello) -> None:
    if sum(map(len, (hello.subscriptions, hello.timers_us, hello.topics, hello.policy_types))) > MAX_HANDLERS:
        raise RefusedError(e2.CAUSE_TOO_LARGE, f"the limit is {MAX_HANDLERS} subscriptions, timers, topics and types")
    if hello.ByteSize() > MAX_HELLO_BYTES:
        raise RefusedError(e2.CAUSE_TOO_LARGE, f"a Hello may be {MAX_HELLO_BYTES:,} bytes at most")
    if any(period_us <= 0 for period_us in hello.timers_us):
        raise RefusedError(e2.CAUSE_MALFORMED, "a timer needs a period above 0")


def check_step(step: e2.Step, declared: e2.Network) -> None:
    if step.time_us < declared.time_us:
        raise RefusedError(e2.CAUSE_MALFORMED, f"time went back from {declared.time_us} to {step.time_us} us")


def check_done(done: bus.Done, last_sequence: int, most_controls: int) -> None:
    controls = done.controls
    if 0 < most_controls < len(controls):
        raise RefusedError(e2.CAUSE_TOO_LARGE, f"a Done may hold {most_controls:,} controls at most")
    if len(done.store.json) > MAX_STORE_BYTES or done.overloaded_rows >= 2**32:
        raise RefusedError(e2.CAUSE_TOO_LARGE, f"a store may hold {MAX_STORE_BYTES:,} bytes, and counts must be real")
    for numbered in controls or ():
        if numbered.sequence <= last_sequence:
            raise RefusedError(e2.CAUSE_MALFORMED, f"sequence number {numbered.sequence} does not rise")
        last_sequence = numbered.sequence
