"""What a recording takes from the emulator: the truth of each step, and reports of everything."""

from collections.abc import Sequence

import numpy as np

from e2proto import NO_CELL, subscriptions, tables
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.agent.face import Agent, Reading
from e2sim.agent.protobuf import encode_report
from e2sim.agent.reporting import Reporter, everything
from e2sim.infra.energy import PowerDraw
from e2sim.lab.kpis import Counters
from e2sim.radio.cells import Cells
from e2sim.ran.block import Block, Snapshot, snapshot
from e2sim.ran.mishaps import Mishap
from e2sim.ran.network import Network
from e2sim.ran.outcomes import Cause

REPORT_PERIOD_US = 100_000

Columns = dict[str, Array]


class ReportBuffer:
    """Keeps a report of each 100 ms until a response takes them."""

    def __init__(self, reporter: Reporter, step_us: int) -> None:
        self._reporter = reporter
        self._step_us = step_us
        self._reports: list[e2.Report] = []

    def note_step(self, reading: Reading) -> None:
        now_us = reading.time_us
        if subscriptions.is_due(REPORT_PERIOD_US, now_us - self._step_us, now_us):
            self._reports.append(encode_report(now_us, self._reporter.report(reading)))
        else:
            self._reporter.accumulate(reading)

    def take(self, response: lab.RunResponse) -> None:
        response.reports.extend(self._reports)
        self._reports.clear()


class RecordingBuffer:
    """Keeps the steps until a response takes them."""

    def __init__(self, network: Network, agent: Agent) -> None:
        self._network = network
        self._agent = agent
        self._reports = ReportBuffer(everything(agent.declare(), on_request=False), network.step_us)
        self._steps: list[tuple[Snapshot, Counters]] = []

    def note_step(self) -> None:
        self._reports.note_step(self._agent.read())
        self._steps.append((snapshot(self._network.latest), Counters.of(self._network)))

    def take(self, response: lab.RunResponse) -> None:
        if not self._steps:
            return
        steps, counters = zip(*self._steps, strict=True)
        block = Block(steps, len(self._network.cells))
        time_ms = np.array(block.numbers) * self._network.step_us / 1000
        truth = {
            "ue_steps": {"time_ms": time_ms[block.step], **_ues(block, self._network)},
            "cell_steps": {"time_ms": time_ms.repeat(block.cell_count), **_cells(block, self._network.cells)},
            "totals": {"time_ms": time_ms, **_totals(counters)},
        }
        for name, columns in truth.items():
            tables.encode(columns, response.truth[name])
        self._reports.take(response)
        self._steps = []


def _ues(block: Block, network: Network) -> Columns:
    return {
        "id": block.id,
        "serving_cell": np.where(block.attached, network.cells.id[block.cell], NO_CELL),
        "x_m": block.position.real.astype(np.float32),
        "y_m": block.position.imag.astype(np.float32),
        "goodput_mbps": block.goodput_mbps,
        "demand_mbps": block.wanted_mbps,
        "prbs": block.prbs,
        "demand_prbs": block.requested_prbs,
        "has_link": block.has_data,
        "tx_power_w": block.power_w,
        "pdr": network.quality.delivery_ratio(block),
        "outage_cause": network.causes.by_row(block),
    }


def _cells(block: Block, cells: Cells) -> Columns:
    return {
        "id": np.tile(cells.id, block.step_count),
        "cpu_need": block.cpu_need,
        "cpu_quota": block.cpu_quota,
        "power_draw_w": PowerDraw(block.idle_w, block.load_w).at(block.activity).astype(float),
        "site": cells.node_ids[block.host],
        "site_latency_ms": block.host_latency_ms,
    }


def _totals(counters: Sequence[Counters]) -> Columns:
    rows = [_totals_row(each) for each in counters]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _totals_row(counters: Counters) -> dict[str, float]:
    totals = counters.mobility
    return {
        "handovers_started": totals.attempts,
        "handovers_ended": sum(totals.ended.values()),
        "handovers_completed": totals.ended[Cause.APPLIED],
        "admissions_refused": totals.ended[Cause.ADMISSION_REFUSED],
        "ping_pongs": totals.mishaps[Mishap.PING_PONG],
        "link_failures": totals.link_failures,
        "too_late_handovers": totals.mishaps[Mishap.TOO_LATE],
        "too_early_handovers": totals.mishaps[Mishap.TOO_EARLY],
        "wrong_cell_handovers": totals.mishaps[Mishap.WRONG_CELL],
        "controller_moves": counters.controller_moves,
        "rsrp_gain_db": totals.rsrp_gain_db,
    }
