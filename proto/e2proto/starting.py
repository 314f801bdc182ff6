"""How long the broker and the SMO wait for an xApp to get going."""

from e2proto.v1 import bus_pb2 as bus

MAX_START_S = 600  # Loading a model is slow, and is no hang.


def longest_period_us(hello: bus.Hello) -> int:
    """Within this much of a network's time, each of the xApp's periodic reports comes and each of its timers fires."""
    report_periods_us = [wanted.period_us for wanted in hello.subscriptions if not wanted.HasField("event")]
    return max([*report_periods_us, *hello.timers_us], default=0)
