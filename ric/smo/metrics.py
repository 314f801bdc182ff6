"""The RIC's figures and the networks' measurements, in Prometheus's format."""

import math
import re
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
    registry.register(_Networks(smo))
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


class _Networks(Collector):
    """Only what is true now: a network that has left or stopped reporting has no series, and nor has a NaN."""

    def __init__(self, smo: Smo) -> None:
        self._smo = smo

    def collect(self) -> Iterator[Metric]:
        history = self._smo.history
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
        clock = GaugeMetricFamily("ric_network_time_seconds", "By its own clock.", labels=["network"])
        for network, run in history.store.current().items():
            if not run.is_connected:
                continue
            clock.add_metric([network], run.progress.time_us / 1e6)
            kpms = history.kpms(run)
            for kpi, value in kpms.kpis.items():
                name = f"ric_network_{kpi}"
                meaning = "A true KPI of the last simulated second."
                if value is not None:
                    family = families.setdefault(name, GaugeMetricFamily(name, meaning, labels=["network"]))
                    family.add_metric([network], value)
            named = {_metric_name(each.table, each.name): each for each in kpms.series(run.progress.time_us)}
            for name, series in named.items():
                kind = CounterMetricFamily if series.is_total else GaugeMetricFamily
                family = families.setdefault(name, kind(name, series.description, labels=["network", *series.labels]))
                rows = zip(*(map(str, ids.tolist()) for ids in series.labels.values()), strict=True)
                for labels, amount in dict(zip(rows, series.values.tolist(), strict=True)).items():
                    if not math.isnan(amount):
                        family.add_metric([network, *labels], amount)
        yield clock
        yield from families.values()


def _metric_name(table: str, column: str) -> str:
    """`ric_cell_load_pct`. A network's own names may hold dots, or anything else."""
    return f"ric_{table.removesuffix('s')}_{re.sub('[^A-Za-z0-9]+', '_', column).removesuffix('_total')}"
