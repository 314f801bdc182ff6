"""What happens to `city` in each case, and how it is measured. They were fixed before any xApp was tuned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from e2sim.inputs.scenarios import load_scenario
from riclab.experiments.runs import Job, Row, run_job
from riclab.studies.city.neighbourhood import Neighbourhood
from riclab.testbed.bed import Testbed

SCENARIO = "city"
ALONE = "none"
_EVENT_AT_S = 10
_DAYS_IN_A_DAY = 60  # So an hour passes in a minute.


@dataclass(frozen=True)
class CityCase:
    name: str
    xapp: str
    aim: str
    """The column of the results that the xApp is there to improve."""
    seconds: int
    settings: Mapping[str, Any]
    warm_up_s: int = 0
    around_cell: int | None = None
    """The UEs near this cell's mast are also measured by themselves."""

    def jobs(self, seeds: Sequence[int], seconds: int | None = None) -> list[Job]:
        return [
            Job(
                scenario=SCENARIO,
                arm=arm,
                xapps=xapps,
                seed=seed,
                seconds=seconds or self.seconds,
                settings=self.settings,
                labels={"case": self.name},
                warm_up_s=self.warm_up_s,
            )
            for seed in seeds
            for arm, xapps in ((ALONE, ()), (self.xapp, (self.xapp,)))
        ]


def _hot_spot() -> CityCase:
    crowd = {"at_s": _EVENT_AT_S, "event": "crowd_arrives", "cell": 901, "count": 80, "radius_m": 100}
    return CityCase(
        name="hot spot",
        xapp="load-balancer",
        aim="goodput_p05_around_mbps",
        seconds=60,
        settings={"step_ms": 200, "events": [crowd]},
        warm_up_s=_EVENT_AT_S,
        around_cell=901,
    )


def _slow_handovers() -> CityCase:
    settings = {"step_ms": 40, "handover.hysteresis_db": 6, "handover.ttt_ms": 1024}
    return CityCase(
        name="slow handovers", xapp="mobility-robustness", aim="handover_failures", seconds=60, settings=settings
    )


def _failed_site() -> CityCase:
    cells = [111, 112, 113, 121, 122, 123]
    events = [{"at_s": _EVENT_AT_S, "event": "cell_fails", "cell": cell} for cell in cells]
    return CityCase(
        name="failed site",
        xapp="coverage",
        aim="outage_around_pct",
        seconds=60,
        settings={"step_ms": 200, "events": events},
        warm_up_s=_EVENT_AT_S,
        around_cell=cells[0],
    )


def _day() -> CityCase:
    traffic = load_scenario(SCENARIO, {}).traffic
    settings = {
        "step_ms": 1000,
        "traffic.daily_profile": list(traffic.daily_profile) * _DAYS_IN_A_DAY,
        "traffic.start_hour": traffic.start_hour / _DAYS_IN_A_DAY,
    }
    return CityCase(
        name="day", xapp="carrier-saver", aim="energy_j", seconds=86_400 // _DAYS_IN_A_DAY, settings=settings
    )


CASES = {case.name: case for case in (_hot_spot(), _slow_handovers(), _failed_site(), _day())}


def run_case(job: Job) -> Row:
    """The KPIs, and for a case with a place, those of the UEs there."""
    cell = CASES[job.labels["case"]].around_cell
    if cell is None:
        return run_job(job)
    probe = Neighbourhood(from_ms=1000 * job.warm_up_s, step_ms=job.settings["step_ms"])
    with Testbed(job.scenario, [*job.xapps, probe], seed=job.seed, settings=job.settings) as bed:
        probe.watch(bed, cell)
        bed.run(job.warm_up_s)
        result = bed.run(job.seconds)
    around = probe.kpis(bed.scenario.traffic.outage_mbps)
    return {
        **result.kpis,
        **around,
        "controls_failed": sum(result.controls["failed"].values()),
        "digest": result.digest,
    }
