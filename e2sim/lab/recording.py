"""What a recording takes from the emulator: the truth of each step, and reports of everything."""

from collections import defaultdict

import numpy as np

from e2proto import subscriptions, tables
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import lab_pb2 as lab
from e2sim.agent.face import Agent, Reading
from e2sim.agent.protobuf import encode_report
from e2sim.agent.reporting import Reporter, everything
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

    def note_step(self, reading: Reading) -> e2.Report | None:
        """Returns the step's report, if it has one."""
        now_us = reading.time_us
        if not subscriptions.is_due(REPORT_PERIOD_US, now_us - self._step_us, now_us):
            self._reporter.accumulate(reading)
            return None
        self._reports.append(encode_report(now_us, self._reporter.report(reading)))
        return self._reports[-1]

    def take(self, response: lab.RunResponse) -> None:
        response.reports.extend(self._reports)
        self._reports.clear()


class RecordingBuffer:
    """Keeps the steps until a response takes them."""

    def __init__(self, network: Network, agent: Agent) -> None:
        self._network = network
        self._agent = agent
        self._reports = ReportBuffer(everything(agent.declare(), on_request=False), network.step_us)
        self._steps: defaultdict[str, list[Columns]] = defaultdict(list)

    def note_step(self) -> None:
        network = self._network
        self._reports.note_step(self._agent.read())
        self._add("ue_steps", len(network.ues), _ues(network))
        self._add("cell_steps", len(network.cells), _cells(network))
        self._add("totals", 1, _totals(network))

    def take(self, response: lab.RunResponse) -> None:
        self._reports.take(response)
        for table, steps in self._steps.items():
            columns = {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}
            tables.encode(columns, response.truth[table])
        self._steps.clear()

    def _add(self, table: str, rows: int, columns: Columns) -> None:
        self._steps[table].append({"time_ms": np.full(rows, self._network.time_us / 1000), **columns})


def _ues(network: Network) -> Columns:
    step = network.latest
    return {
        "id": network.ues.id,
        "serving_cell": network.serving_ids(),
        "x_m": step.signals.position.real.astype(np.float32),
        "y_m": step.signals.position.imag.astype(np.float32),
        "goodput_mbps": step.delivery.goodput_mbps,
        "demand_mbps": step.delivery.wanted_mbps,
        "prbs": step.allocation.prbs,
        "demand_prbs": step.allocation.requested_prbs,
        "has_link": step.links.has_data,
        "tx_power_w": step.links.serving.power_w,
        "pdr": network.delivery_ratio(),
        "outage_cause": network.outage_causes(),
    }


def _cells(network: Network) -> Columns:
    placement = network.transport.placement
    return {
        "id": network.cells.id,
        "cpu_need": network.base_stations.state.need,
        "cpu_quota": network.base_stations.state.quota,
        "power_draw_w": network.availability.power_draw.at(network.latest.allocation.activity).astype(float),
        "site": network.cells.node_ids[placement.host],
        "site_latency_ms": placement.latency_ms,
    }


def _totals(network: Network) -> Columns:
    totals = network.mobility.totals
    row = {
        "handovers_started": totals.attempts,
        "handovers_ended": totals.ended.total(),
        "handovers_completed": totals.ended[Cause.APPLIED],
        "admissions_refused": totals.ended[Cause.ADMISSION_REFUSED],
        "ping_pongs": totals.mishaps[Mishap.PING_PONG],
        "link_failures": totals.link_failures,
        "too_late_handovers": totals.mishaps[Mishap.TOO_LATE],
        "too_early_handovers": totals.mishaps[Mishap.TOO_EARLY],
        "wrong_cell_handovers": totals.mishaps[Mishap.WRONG_CELL],
        "controller_moves": network.transport.moves,
        "rsrp_gain_db": totals.rsrp_gain_db,
    }
    return {name: np.array([value]) for name, value in row.items()}
