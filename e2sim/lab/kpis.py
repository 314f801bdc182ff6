"""The true KPIs of a run. docs/testing.md defines each."""

import copy
from collections import defaultdict

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Values
from e2proto.kpis import Kpis
from e2proto.outage import OUTAGE_CAUSES, OUTAGE_KPIS
from e2sim.infra.energy import PowerDraw
from e2sim.lab.digest import Digest
from e2sim.lab.snapshot import Block, Snapshot, snapshot
from e2sim.ran.mishaps import Mishap
from e2sim.ran.network import Network
from e2sim.ran.outage import Outages
from e2sim.ran.outcomes import Cause
from e2sim.turnover import Turnover, same_ids

BLOCK_ROWS = 2**14  # Of UEs or cells over all its steps. Results do not depend on it.
_MOST_BLOCK_STEPS = 500
_SATISFIED_OUTAGE = 0.05


class Scorekeeper:
    """Notes each step and scores them a block at a time, so that its memory does not grow with the run."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._digest = Digest(network)
        self._steps: list[Snapshot] = []
        self._rows = 0
        # How many UE-steps had each goodput. It is long, so it is kept, and only its used part is cleared.
        self._kbps_counts = np.zeros(int(network.link_adaptation.table.goodput_mbps.max() * 1000) + 2, np.int64)
        self._top_kbps = 0
        self._start_over()

    def note_step(self) -> None:
        step = snapshot(self._network)
        self._steps.append(step)
        self._rows += max(len(step.ue_ids), len(step.cells.host))
        if self._rows >= BLOCK_ROWS or len(self._steps) == _MOST_BLOCK_STEPS:
            self._score_block()

    def digest(self) -> str:
        """Of every step since time 0."""
        self._score_block()
        return self._digest.text()

    def take(self) -> Kpis:
        """The KPIs of the steps since the last call. One that they do not define is None."""
        self._score_block()
        kpis = self._service_kpis() | self._mobility_kpis() | self._resource_kpis()
        self._start_over()
        return kpis

    def _start_over(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._outage_by_cause: Values = np.zeros(len(OUTAGE_CAUSES))  # In UE-steps.
        self._each_ue = _EachUe(self._network.ues.id)
        self._kbps_counts[: self._top_kbps + 1] = 0
        self._top_kbps = 0
        totals = self._network.mobility.totals
        self._totals_before = copy.copy(totals)
        self._totals_before.ended = totals.ended.copy()
        self._totals_before.mishaps = totals.mishaps.copy()
        self._moves_before = self._network.transport.moves

    def _score_block(self) -> None:
        if not self._steps:
            return
        block = Block(self._steps)
        self._steps = []
        self._rows = 0
        goodput_kbps = np.rint(block.ues.goodput_mbps * 1000).astype(np.int64)
        self._digest.add(block, goodput_kbps)
        used_prbs = block.by_cell(block.ues.prbs)
        self._score_outage(block, used_prbs)
        self._score_service(block, goodput_kbps)
        self._score_resources(block, used_prbs)

    def _score_outage(self, block: Block, used_prbs: Values) -> None:
        ues = block.ues
        needed_mbps = self._network.quality.needed_mbps(ues.wanted_mbps)
        outage: Flags | Values  # For each row, how much of its step.
        if block.flowing_share is None:
            outage = is_too_slow = ues.goodput_mbps < needed_mbps
        else:
            is_too_slow = ues.goodput_mbps / block.flowing_share < needed_mbps
            outage = np.where(is_too_slow, 1, np.where(ues.wanted_mbps != 0, 1 - block.flowing_share, 0))
        self._each_ue.add(block, outage)
        rows = np.flatnonzero(outage)
        if not len(rows):
            return
        outages = Outages(
            row=rows,
            step=block.step[rows],
            cell=ues.cell[rows],
            is_stopped=~(ues.has_data[rows] & is_too_slow[rows]),
            mode=np.concatenate([step.links.mode for step in block.steps])[rows],
            requested_prbs=ues.requested_prbs[rows],
            prbs=ues.prbs[rows],
            needed_mbps=needed_mbps[rows],
        )
        causes = self._network.causes.find(block.steps, outages, used_prbs)
        self._outage_by_cause += np.bincount(causes, outage[rows], len(OUTAGE_CAUSES) + 1)[1:]

    def _score_service(self, block: Block, goodput_kbps: Counts) -> None:
        ues = block.ues
        sums = self._sums
        quality = self._network.quality
        is_active = (ues.wanted_mbps != 0) | (ues.goodput_mbps > 0)
        if block.flowing_share is None:
            sums["has_data"] += int(np.count_nonzero(ues.has_data))
        else:
            sums["has_data"] += float(block.flowing_share[ues.has_data].sum())
        np.add.at(self._kbps_counts, goodput_kbps[is_active], 1)
        self._top_kbps = max(self._top_kbps, int(goodput_kbps.max(initial=0)))
        delivery_ratio = quality.delivery_ratio(
            position=ues.position, cell=ues.cell, controller=block.controller, attached=ues.attached, sinr=ues.sinr
        )
        sums["ue_steps"] += len(ues.cell)
        sums["goodput_mbps"] += float(ues.goodput_mbps.sum(dtype=float))
        sums["requested_prbs"] += int(ues.requested_prbs.sum())
        sums["delivery_ratio"] += float(delivery_ratio.sum())
        sums["power_w"] += float(ues.power_w[ues.attached].sum())

    def _score_resources(self, block: Block, used_prbs: Values) -> None:
        cells = block.cells
        sums = self._sums
        sums["steps"] += len(block.steps)
        sums["controllers"] += block.controllers
        sums["draw_w"] += float(PowerDraw(cells.idle_w, cells.load_w).at(cells.activity).sum(dtype=float))

        spare_cpu = cells.cpu_quota - cells.cpu_need
        sums["cpu_need"] += float(cells.cpu_need.sum())
        sums["cpu_over"] += float(np.maximum(spare_cpu, 0).sum())
        sums["cpu_under"] += float(np.maximum(-spare_cpu, 0).sum())
        sums["cpu_violations"] += int(np.count_nonzero(spare_cpu < 0))

        users = block.by_cell(block.ues.attached)
        sums["attached"] += float(users.sum())
        sums["latency_ms"] += float((users * cells.host_latency_ms).sum())

        loaded = used_prbs[used_prbs.any(axis=1)]  # (steps with any load, cells)
        sums["prbs"] += float(loaded.sum())
        sums["load_balance"] += float((loaded.sum(axis=1) ** 2 / (loaded**2).sum(axis=1)).sum()) / loaded.shape[1]
        sums["loaded_steps"] += len(loaded)

    def _service_kpis(self) -> Kpis:
        sums = self._sums
        each_ue = self._each_ue
        each_ue.retire_all()
        at_most = self._kbps_counts[: self._top_kbps + 1].cumsum()
        active_steps = int(at_most[-1])
        outage = float(self._outage_by_cause.sum())
        by_cause = zip(OUTAGE_KPIS.values(), self._outage_by_cause.tolist(), strict=True)
        return {
            "goodput_mean_mbps": _ratio(sums["goodput_mbps"], active_steps),
            "goodput_p05_mbps": int(at_most.searchsorted(active_steps / 20)) / 1000 if active_steps else None,
            "outage_pct": _ratio(100 * outage, sums["ue_steps"]),
            **{name: _ratio(100 * part, sums["ue_steps"]) for name, part in by_cause},
            "degradation_ms": _ratio(self._network.step_us / 1000 * outage, each_ue.outages),
            "qos_satisfaction_pct": _ratio(100 * each_ue.satisfied, each_ue.count),
            "fairness": _ratio(each_ue.mean_mbps_sum**2, each_ue.count * each_ue.mean_mbps_squares),
        }

    def _mobility_kpis(self) -> Kpis:
        sums = self._sums
        totals = self._network.mobility.totals - self._totals_before
        mishaps = totals.mishaps
        ended = totals.ended.total()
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
            "handover_failures": mishaps.total() - mishaps[Mishap.PING_PONG],
        }

    def _resource_kpis(self) -> Kpis:
        sums = self._sums
        cell_steps = sums["steps"] * len(self._network.cells)
        return {
            "prb_satisfaction_pct": _ratio(100 * sums["prbs"], sums["requested_prbs"]),
            "load_balance": _ratio(sums["load_balance"], sums["loaded_steps"]),
            "energy_j": sums["draw_w"] * self._network.step_us / 1e6,
            "energy_j_per_mbit": _ratio(sums["draw_w"], sums["goodput_mbps"]),
            "transport_latency_ms": _ratio(sums["latency_ms"], sums["attached"]),
            "controllers": _ratio(sums["controllers"], sums["steps"]),
            "controller_moves": self._network.transport.moves - self._moves_before,
            "tx_power_mean_w": _ratio(sums["power_w"], sums["attached"]),
            "pdr_pct": _ratio(100 * sums["delivery_ratio"], sums["ue_steps"]),
            "cpu_need_pct": _ratio(100 * sums["cpu_need"], cell_steps),
            "cpu_over_pct": _ratio(100 * sums["cpu_over"], cell_steps),
            "cpu_under_pct": _ratio(100 * sums["cpu_under"], cell_steps),
            "cpu_violation_pct": _ratio(100 * sums["cpu_violations"], cell_steps),
        }


class _EachUe:
    """What the KPIs need of each UE's own run. A UE that leaves is folded into a few totals."""

    def __init__(self, ids: Ids) -> None:
        self._ids = ids
        self._steps: Counts = np.zeros(len(ids), np.int64)
        self._outage_steps: Values = np.zeros(len(ids))
        self._goodput_sum_mbps: Values = np.zeros(len(ids))
        self._was_in_outage: Flags = np.zeros(len(ids), bool)
        self.outages = 0
        """How many unbroken ones have begun."""
        self.count = 0
        self.satisfied = 0
        self.mean_mbps_sum = 0.0
        self.mean_mbps_squares = 0.0

    def add(self, block: Block, outage: Flags | Values) -> None:
        ids = block.ue_ids
        if not same_ids(self._ids, ids):
            turnover = Turnover(self._ids, ids)
            self._retire(turnover.left)
            self._steps = turnover.carry(self._steps, 0)
            self._outage_steps = turnover.carry(self._outage_steps, 0)
            self._goodput_sum_mbps = turnover.carry(self._goodput_sum_mbps, 0)
            self._was_in_outage = turnover.carry(self._was_in_outage, False)
            self._ids = ids
        outage = block.by_step(outage)
        in_outage = outage.astype(bool, copy=False)
        self._steps += block.present.sum(axis=0)
        self._outage_steps += outage.sum(axis=0)
        self._goodput_sum_mbps += block.by_step(block.ues.goodput_mbps).sum(axis=0, dtype=float)
        step_before = np.concatenate([self._was_in_outage[None], in_outage[:-1]])
        self.outages += int(np.count_nonzero(in_outage & ~step_before))
        self._was_in_outage = in_outage[-1]

    def retire_all(self) -> None:
        self._retire(np.arange(len(self._ids)))

    def _retire(self, ues: Indexes) -> None:
        ues = ues[self._steps[ues] > 0]
        steps = self._steps[ues]
        mean_mbps = self._goodput_sum_mbps[ues] / steps
        self.count += len(ues)
        self.satisfied += int(np.count_nonzero(self._outage_steps[ues] <= _SATISFIED_OUTAGE * steps))
        self.mean_mbps_sum += float(mean_mbps.sum())
        self.mean_mbps_squares += float(mean_mbps @ mean_mbps)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole and not np.isnan(part) else None
