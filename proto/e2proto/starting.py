"""How long the broker and the SMO wait for an xApp to get going."""

from e2proto.v1 import bus_pb2 as bus

MAX_START_S = 600  # Loading a model is slow, and is no hang.


def longest_period_us(hello: bus.Hello) -> int:
    """Within this much of a network's time, each of the xApp's reports comes and each of its timers fires."""
    report_periods_us = [subscription.period_us for subscription in hello.subscriptions]
    return max([*report_periods_us, *hello.timers_us], default=0)
