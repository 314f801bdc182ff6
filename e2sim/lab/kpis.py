"""The true KPIs of a run. docs/testing.md defines each."""

import math
from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Values
from e2proto.kpis import Kpis
from e2proto.outage import OUTAGE_CAUSES, OUTAGE_KPIS
from e2proto.tables import Array
from e2sim.infra.energy import PowerDraw
from e2sim.ran.block import Block
from e2sim.ran.mishaps import Mishap
from e2sim.ran.mobility import Totals
from e2sim.ran.network import Network
from e2sim.ran.outcomes import Cause
from e2sim.sums import sum_by
from e2sim.turnover import Turnover, same_ids

_SATISFIED_OUTAGE = 0.05


class Counters(NamedTuple):
    """What the network counts by itself, from time 0 to one moment."""

    mobility: Totals
    controller_moves: int

    @classmethod
    def of(cls, network: Network) -> Self:
        return cls(network.mobility.totals.copy(), network.transport.moves)


class Scores:
    """What each step of a block adds to the KPIs."""

    def __init__(self, block: Block, network: Network) -> None:
        self.block = block
        self.outages = network.causes.find(block)
        outage = np.zeros(len(block.cell), self.outages.share.dtype)
        outage[self.outages.row] = self.outages.share
        self.outage: Flags | Values = block.by_step(outage)
        """(steps, UEs): for how much of the step."""
        self.goodput_mbps: Values = block.by_step(block.goodput_mbps)
        self.goodput_kbps: Counts = block.by_step(block.goodput_kbps)
        self.is_active: Flags = block.by_step((block.wanted_mbps != 0) | (block.goodput_mbps > 0))
        by_name = self._outage_sums() | self._service_sums(network) | self._resource_sums()
        self.names = list(by_name)
        self.sums: Values = np.array(list(by_name.values()), float)
        """(names, steps)"""

    def _outage_sums(self) -> dict[str, Array]:
        steps = self.block.step_count
        outages = self.outages
        places = (outages.cause - 1) * steps + self.block.step[outages.row]
        by_cause = sum_by(places, outages.share, len(OUTAGE_CAUSES) * steps).reshape(-1, steps)
        return dict(zip(OUTAGE_CAUSES, by_cause, strict=True))

    def _service_sums(self, network: Network) -> dict[str, Array]:
        block = self.block

        def of_ues(values: Array) -> Array:
            return np.asarray(np.add.reduce(block.by_step(values), axis=1, dtype=float))

        return {
            "ue_steps": block.ue_counts,
            "has_data": of_ues(block.has_data if block.flowing_share is None else block.has_data * block.flowing_share),
            "goodput_mbps": of_ues(block.goodput_mbps),
            "requested_prbs": of_ues(block.requested_prbs),
            "delivery_ratio": of_ues(network.quality.delivery_ratio(block)),
            "power_w": of_ues(block.power_w * block.attached),
        }

    def _resource_sums(self) -> dict[str, Array]:
        block = self.block
        spare_cpu = block.cpu_quota - block.cpu_need
        users = block.by_cell(block.attached)
        of_cells = {
            "draw_w": PowerDraw(block.idle_w, block.load_w).at(block.activity),
            "cpu_need": block.cpu_need,
            "cpu_over": np.maximum(spare_cpu, 0),
            "cpu_under": np.maximum(-spare_cpu, 0),
            "cpu_violations": spare_cpu < 0,
            "attached": users,
            "latency_ms": users * block.host_latency_ms,
            "prbs": block.used_prbs,
            "squared_prbs": block.used_prbs**2,
        }
        matrix = np.array(list(of_cells.values()), float).reshape(len(of_cells), -1, block.cell_count)
        sums: dict[str, Array] = dict(zip(of_cells, matrix.sum(axis=2), strict=True))
        sums["loaded_steps"] = sums["prbs"] > 0
        sums["load_balance"] = sums["prbs"] ** 2 / np.maximum(sums["squared_prbs"], 1) / block.cell_count
        sums["steps"] = np.ones(block.step_count)
        sums["controllers"] = np.array(block.controllers)
        return sums


class Tally:
    """Adds up the steps of one span, so that its memory does not grow with their number."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._names: list[str] = []
        self._sums: Values | None = None
        self._each_ue = _EachUe()
        self._goodputs = _Goodputs()

    def add(self, scores: Scores, steps: slice) -> None:
        sums = scores.sums[:, steps].sum(axis=1)
        self._names = scores.names
        self._sums = sums if self._sums is None else self._sums + sums
        self._each_ue.add(scores, steps)
        self._goodputs.add(scores.goodput_kbps[steps][scores.is_active[steps]])

    def kpis(self, before: Counters, after: Counters) -> Kpis:
        """Call it once, at the span's end."""
        sums: defaultdict[str, float] = defaultdict(float)
        if self._sums is not None:
            sums.update(zip(self._names, self._sums.tolist(), strict=True))
        mobility = _mobility_kpis(sums, after.mobility - before.mobility)
        moves = after.controller_moves - before.controller_moves
        return self._service_kpis(sums) | mobility | self._resource_kpis(sums, moves)

    def _service_kpis(self, sums: dict[str, float]) -> Kpis:
        each_ue = self._each_ue
        each_ue.retire_all()
        outage = sum(sums[cause] for cause in OUTAGE_CAUSES)
        return {
            "goodput_mean_mbps": _ratio(sums["goodput_mbps"], self._goodputs.count),
            "goodput_p05_mbps": self._goodputs.p05_kbps() / 1000 if self._goodputs.count else None,
            "outage_pct": _ratio(100 * outage, sums["ue_steps"]),
            **{name: _ratio(100 * sums[cause], sums["ue_steps"]) for cause, name in OUTAGE_KPIS.items()},
            "degradation_ms": _ratio(self._network.step_us / 1000 * outage, each_ue.outages),
            "qos_satisfaction_pct": _ratio(100 * each_ue.satisfied, each_ue.count),
            "fairness": _ratio(each_ue.mean_mbps_sum**2, each_ue.count * each_ue.mean_mbps_squares),
        }

    def _resource_kpis(self, sums: dict[str, float], controller_moves: int) -> Kpis:
        cell_steps = sums["steps"] * len(self._network.cells)
        return {
            "prb_satisfaction_pct": _ratio(100 * sums["prbs"], sums["requested_prbs"]),
            "load_balance": _ratio(sums["load_balance"], sums["loaded_steps"]),
            "energy_j": sums["draw_w"] * self._network.step_us / 1e6,
            "energy_j_per_mbit": _ratio(sums["draw_w"], sums["goodput_mbps"]),
            "transport_latency_ms": _ratio(sums["latency_ms"], sums["attached"]),
            "controllers": _ratio(sums["controllers"], sums["steps"]),
            "controller_moves": controller_moves,
            "tx_power_mean_w": _ratio(sums["power_w"], sums["attached"]),
            "pdr_pct": _ratio(100 * sums["delivery_ratio"], sums["ue_steps"]),
            "cpu_need_pct": _ratio(100 * sums["cpu_need"], cell_steps),
            "cpu_over_pct": _ratio(100 * sums["cpu_over"], cell_steps),
            "cpu_under_pct": _ratio(100 * sums["cpu_under"], cell_steps),
            "cpu_violation_pct": _ratio(100 * sums["cpu_violations"], cell_steps),
        }


def _mobility_kpis(sums: dict[str, float], totals: Totals) -> Kpis:
    mishaps = totals.mishaps
    ended = sum(totals.ended.values())
    completed = totals.ended[Cause.APPLIED]
    return {
        "handover_attempts": totals.attempts,
        "handover_success_pct": _ratio(100 * completed, ended),
        "admission_failure_pct": _ratio(100 * totals.ended[Cause.ADMISSION_REFUSED], ended),
        "ping_pongs": mishaps[Mishap.PING_PONG],
        "ping_pong_pct": _ratio(100 * mishaps[Mishap.PING_PONG], ended),
        "rsrp_gain_db": _ratio(totals.rsrp_gain_db, completed),
        "interruption_pct": _ratio(100 * (sums["ue_steps"] - sums["has_data"]), sums["ue_steps"]),
        "radio_link_failures": totals.link_failures,
        "too_late_handovers": mishaps[Mishap.TOO_LATE],
        "too_early_handovers": mishaps[Mishap.TOO_EARLY],
        "wrong_cell_handovers": mishaps[Mishap.WRONG_CELL],
        "handover_failures": sum(mishaps.values()) - mishaps[Mishap.PING_PONG],
    }


class _Goodputs:
    """Those of UE-steps, in kbit/s. A few are kept as they are, and more as a count of each value."""

    _FEW = 2**14

    def __init__(self) -> None:
        self.count = 0
        self._waiting: list[Counts] = []
        self._counts: Counts = np.zeros(0, np.int64)

    def add(self, kbps: Counts) -> None:
        self.count += len(kbps)
        self._waiting.append(kbps)
        if self.count > self._FEW:
            values = np.concatenate(self._waiting)
            self._waiting = []
            missing = int(values.max(initial=0)) + 1 - len(self._counts)
            if missing > 0:
                self._counts = np.pad(self._counts, (0, missing))
            np.add.at(self._counts, values, 1)

    def p05_kbps(self) -> int:
        place = math.ceil(self.count / 20)
        if self._waiting:
            return int(np.sort(np.concatenate(self._waiting))[place - 1])
        return int(self._counts.cumsum().searchsorted(place))


class _EachUe:
    """What the KPIs need of each UE's own run. A UE that leaves is folded into a few totals."""

    def __init__(self) -> None:
        self._ids: Ids | None = None
        self._was_in_outage: Flags
        self.outages = 0
        """How many unbroken ones have begun."""
        self.count = 0
        self.satisfied = 0
        self.mean_mbps_sum = 0.0
        self.mean_mbps_squares = 0.0

    def add(self, scores: Scores, steps: slice) -> None:
        block = scores.block
        self._follow(block.ue_ids)
        outage = scores.outage[steps]
        in_outage = outage.astype(bool, copy=False)
        self._steps += len(outage) if block.present is None else block.present[steps].sum(axis=0)
        self._outage_steps += np.add.reduce(outage, dtype=float)
        self._goodput_sum_mbps += np.add.reduce(scores.goodput_mbps[steps], dtype=float)
        self.outages += int(np.count_nonzero(in_outage[0] > self._was_in_outage))
        self.outages += int(np.count_nonzero(in_outage[1:] > in_outage[:-1]))
        self._was_in_outage = in_outage[-1]

    def retire_all(self) -> None:
        if self._ids is not None:
            self._retire(self._steps.nonzero()[0])

    def _follow(self, ids: Ids) -> None:
        if self._ids is None:
            self._steps: Counts = np.zeros(len(ids), np.int64)
            self._outage_steps: Values = np.zeros(len(ids))
            self._goodput_sum_mbps: Values = np.zeros(len(ids))
            self._was_in_outage = np.zeros(len(ids), bool)
        elif not same_ids(self._ids, ids):
            turnover = Turnover(self._ids, ids)
            left = turnover.left
            self._retire(left[self._steps[left] > 0])
            self._steps = turnover.carry(self._steps, 0)
            self._outage_steps = turnover.carry(self._outage_steps, 0)
            self._goodput_sum_mbps = turnover.carry(self._goodput_sum_mbps, 0)
            self._was_in_outage = turnover.carry(self._was_in_outage, False)
        self._ids = ids

    def _retire(self, ues: Indexes) -> None:
        steps = self._steps[ues]
        mean_mbps = self._goodput_sum_mbps[ues] / steps
        self.count += len(ues)
        self.satisfied += int(np.count_nonzero(self._outage_steps[ues] <= _SATISFIED_OUTAGE * steps))
        self.mean_mbps_sum += float(mean_mbps.sum())
        self.mean_mbps_squares += float(mean_mbps @ mean_mbps)


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole and not math.isnan(part) else None
