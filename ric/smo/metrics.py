"""The RIC's figures in Prometheus's format."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ric.smo.core import Smo
from ric.smo.views import XAppView

_OF_EACH_XAPP: list[
    tuple[type[GaugeMetricFamily | CounterMetricFamily], str, str, Callable[[XAppView], float | None]]
] = [
    (GaugeMetricFamily, "report_age_seconds", "Since its last report.", lambda v: v.report_age_s),
    (CounterMetricFamily, "reports", "Reports delivered.", lambda v: v.reports),
    (CounterMetricFamily, "drops", "Reports and messages lost by being slow.", lambda v: v.dropped),
    (CounterMetricFamily, "gaps", "Times that a network stopped reporting.", lambda v: v.gaps),
    (CounterMetricFamily, "conflicts", "Rows that lost a conflict.", lambda v: v.controls.failed.get("conflict", 0)),
    (CounterMetricFamily, "restarts", "Of its present version.", lambda v: v.restarts),
]


def exposition(smo: Smo) -> bytes:
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Figures(smo))
    return generate_latest(registry)


class _Figures(Collector):
    def __init__(self, smo: Smo) -> None:
        self._smo = smo

    def collect(self) -> Iterator[Metric]:
        views = self._smo.xapps().values()
        status = self._smo.status
        yield GaugeMetricFamily(
            "ric_broker_up", "Whether the broker answers.", int(self._smo.liaison.snapshot is not None)
        )
        for family, name, meaning, value in _OF_EACH_XAPP:
            metric = family(f"ric_xapp_{name}", meaning, labels=["xapp"])
            for view in views:
                if (amount := value(view)) is not None:
                    metric.add_metric([view.name], amount)
            yield metric
        outcomes = CounterMetricFamily(
            "ric_xapp_outcomes", "Rows of controls that have ended.", labels=["xapp", "cause"]
        )
        handler = HistogramMetricFamily("ric_xapp_handler_seconds", "From a tick to its answer.", labels=["xapp"])
        loop = HistogramMetricFamily(
            "ric_xapp_loop_seconds", "From a report to its controls, at the broker.", labels=["xapp"]
        )
        for xapp in status.xapps:
            for cause, count in sorted(xapp.outcomes.items()):
                outcomes.add_metric([xapp.name, cause], count)
            for histogram, counted in ((handler, xapp.handler_s), (loop, xapp.loop_s)):
                buckets = zip([*map(str, counted.bounds), "+Inf"], accumulate(counted.counts), strict=True)
                histogram.add_metric([xapp.name], list(buckets), counted.sum)
        yield from (outcomes, handler, loop)
