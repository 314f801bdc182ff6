"""Everything that the network lets an xApp change. A new control is one more entry here."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from e2proto.arrays import Indexes
from e2proto.schedulers import SCHEDULERS
from e2sim.agent.face import ControlType, Entity, Parameter
from e2sim.agent.rows import Rows
from e2sim.ran.network import Network
from e2sim.ran.outcomes import Cause
from e2sim.scenario.cells import HIGHEST_TILT_DEG, LOWEST_POWER_DBM, LOWEST_TILT_DEG
from e2sim.scenario.settings import MAX_HYSTERESIS_DB, MAX_OFFSET_DB, MAX_TTT_MS

UE = Parameter("ue", entity=Entity.UE)
CELL = Parameter("cell", entity=Entity.CELL)
SLICE = Parameter("slice", entity=Entity.SLICE)
_POLICIES = ", ".join(f"{number} for {name}" for number, name in enumerate(SCHEDULERS))


@dataclass(frozen=True)
class ControlHandler(ControlType):
    apply: Callable[[Network, Rows], None] = field(kw_only=True)
    """Gets the rows that have reached their node, with indexes in place of ids. It must give each an outcome."""


def in_working_cells(network: Network, rows: Rows, cells: Indexes) -> Rows:
    return rows.refuse(network.availability.failed[cells], Cause.CELL_UNAVAILABLE, "the cell has failed")


def _attached(network: Network, rows: Rows) -> Rows:
    return rows.refuse(~network.ues.attached[rows["ue"]], Cause.NOT_CONNECTED, "the UE has no serving cell")


def _hand_over(network: Network, rows: Rows) -> None:
    ues = network.ues
    rows = _attached(network, rows)
    rows = rows.refuse(ues.in_handover[rows["ue"]], Cause.IN_HANDOVER, "another handover is under way")
    is_there = ues.cell[rows["ue"]] == rows["target_cell"]
    rows = rows.refuse(is_there, Cause.ALREADY_SERVING, "the target already serves the UE")
    network.start_handover(rows["ue"], rows["target_cell"], rows.tickets)
    if network.handover_rules.are_used:
        network.handover_rules.protect(ues, rows["ue"], network.next_step)


def _set_power(network: Network, rows: Rows) -> None:
    ues = network.ues
    rows = _attached(network, rows)
    rows = in_working_cells(network, rows, ues.cell[rows["ue"]])
    rows = rows.within("power_w", network.link_adaptation.max_power_w[ues.cell[rows["ue"]]], "the cell's max_power_w")
    ues.set_power(rows["ue"], rows["power_w"])
    rows.applied()


def _set_controller_site(network: Network, rows: Rows) -> None:
    rows = in_working_cells(network, rows, rows["cell"])
    node = network.cells.node
    network.transport.move_controllers(node[rows["cell"]], node[rows["site"]])
    rows.applied()


def _set_cpu_quota(network: Network, rows: Rows) -> None:
    rows = in_working_cells(network, rows, rows["cell"])
    rows = rows.within("quota_pct", 100)
    network.base_stations.set_quota(rows["cell"], rows["quota_pct"].clip(max=100) / 100)
    rows.applied()


def _set_prb_quota(network: Network, rows: Rows) -> None:
    slices = network.slices
    rows = in_working_cells(network, rows, rows["cell"])
    rows = rows.within("max_pct", 100)
    rows = rows.within("min_pct", rows["max_pct"], "max_pct")
    min_pct = slices.min_pct.copy()
    min_pct[slices.row(rows["cell"], rows["slice"])] = rows["min_pct"]
    cell_min_pct = min_pct.reshape(-1, len(slices)).sum(axis=1)
    is_too_much = cell_min_pct[rows["cell"]] > 100 + 1e-4
    rows = rows.refuse(is_too_much, Cause.OUT_OF_RANGE, "the cell's minimums would add up to over 100")
    slices.set_quotas(slices.row(rows["cell"], rows["slice"]), rows["min_pct"], rows["max_pct"])
    rows.applied()


def _set_ue_prb_cap(network: Network, rows: Rows) -> None:
    rows = _attached(network, rows)
    rows = in_working_cells(network, rows, network.ues.cell[rows["ue"]])
    rows = rows.within("max_pct", 100)
    network.ues.set_prb_cap(rows["ue"], rows["max_pct"])
    rows.applied()


def _set_sleep(network: Network, rows: Rows) -> None:
    availability = network.availability
    rows = rows.refuse(~np.isin(rows["asleep"], (0, 1)), Cause.OUT_OF_RANGE, "asleep must be true or false")
    is_busy = (availability.failed | availability.waking)[rows["cell"]]
    rows = rows.refuse(is_busy, Cause.CELL_UNAVAILABLE, "the cell has failed, or is waking up")
    sleeps = rows["asleep"] == 1
    wakes = ~sleeps & availability.asleep[rows["cell"]]
    availability.wake(rows["cell"][wakes], rows.tickets[wakes], network.next_step)
    availability.sleep(rows["cell"][sleeps])
    rows.where(~wakes).applied()


def _in_cells_that_hand_over(network: Network, rows: Rows) -> Rows:
    is_idle = np.full(len(rows), not network.handover_rules.are_used)
    rows = rows.refuse(is_idle, Cause.OUT_OF_RANGE, "these cells start no handovers: set handover.by=network")
    return in_working_cells(network, rows, rows["cell"])


def _set_cell_offset(network: Network, rows: Rows) -> None:
    rows = _in_cells_that_hand_over(network, rows)
    rows = rows.refuse(rows["cell"] == rows["neighbour"], Cause.OUT_OF_RANGE, "a cell is not its own neighbour")
    rows = rows.within("offset_db", MAX_OFFSET_DB, least=-MAX_OFFSET_DB)
    network.handover_rules.offset_db[rows["cell"], rows["neighbour"]] = rows["offset_db"]
    rows.applied()


def _set_handover_parameters(network: Network, rows: Rows) -> None:
    rows = _in_cells_that_hand_over(network, rows)
    rows = rows.within("hysteresis_db", MAX_HYSTERESIS_DB)
    rows = rows.within("ttt_ms", MAX_TTT_MS)
    network.handover_rules.hysteresis_db[rows["cell"]] = rows["hysteresis_db"]
    network.handover_rules.ttt_ms[rows["cell"]] = rows["ttt_ms"]
    rows.applied()


def _set_tilt(network: Network, rows: Rows) -> None:
    rows = in_working_cells(network, rows, rows["cell"])
    is_omnidirectional = ~network.cells.is_sector[rows["cell"]]
    rows = rows.refuse(is_omnidirectional, Cause.OUT_OF_RANGE, "the antenna is omnidirectional, and has no tilt")
    rows = rows.within("tilt_deg", HIGHEST_TILT_DEG, least=LOWEST_TILT_DEG)
    network.cells.set_tilt(rows["cell"], rows["tilt_deg"])
    rows.applied()


def _set_cell_power(network: Network, rows: Rows) -> None:
    rows = in_working_cells(network, rows, rows["cell"])
    highest_dbm = network.highest_power_dbm[rows["cell"]]
    rows = rows.within("power_dbm", highest_dbm, "the cell's highest_power_dbm", least=LOWEST_POWER_DBM)
    network.set_cell_power(rows["cell"], rows["power_dbm"])
    rows.applied()


def _set_scheduler(network: Network, rows: Rows) -> None:
    rows = in_working_cells(network, rows, rows["cell"])
    is_unknown = ~np.isin(rows["policy"], range(len(SCHEDULERS)))
    rows = rows.refuse(is_unknown, Cause.OUT_OF_RANGE, f"policy must be {_POLICIES}")
    network.slices.set_schedulers(network.slices.row(rows["cell"], rows["slice"]), rows["policy"])
    rows.applied()


CONTROLS = {
    "Handover": ControlHandler(
        "Moves a UE to another cell. The outcome comes when the procedure ends.",
        [UE, Parameter("target_cell", entity=Entity.CELL)],
        apply=_hand_over,
    ),
    "TxPower": ControlHandler(
        "Sets the power of a UE's data PRBs, from 0 to its cell's max_power_w. It lasts through handovers.",
        [UE, Parameter("power_w", unit="W")],
        apply=_set_power,
    ),
    "ControllerSite": ControlHandler(
        "Puts a node's controller on the node `site`. Every later control to it takes that round trip.",
        [CELL, Parameter("site", entity=Entity.CELL)],
        apply=_set_controller_site,
    ),
    "CpuQuota": ControlHandler(
        "Sets a vBS's CPU quota, from 0 to 100% of a full one.",
        [CELL, Parameter("quota_pct", unit="%")],
        apply=_set_cpu_quota,
    ),
    "PrbQuota": ControlHandler(
        "Sets a slice's least and greatest share of a cell's PRBs. A cell's minimums add up to 100 at most.",
        [CELL, SLICE, Parameter("min_pct", unit="%"), Parameter("max_pct", unit="%")],
        key_count=2,
        apply=_set_prb_quota,
    ),
    "UePrbCap": ControlHandler(
        "Sets the greatest share of its cell's PRBs that a UE gets. It lasts through handovers, and 100 lifts it.",
        [UE, Parameter("max_pct", unit="%")],
        apply=_set_ue_prb_cap,
    ),
    "CellSleep": ControlHandler(
        "Puts a cell to sleep, with any UEs still in it; or wakes it, with the outcome once it is back on the air.",
        [CELL, Parameter("asleep")],
        apply=_set_sleep,
    ),
    "CellOffset": ControlHandler(
        f"Sets what a cell adds to a neighbour's RSRP in its events A3 and A5, within {MAX_OFFSET_DB} dB either way.",
        [CELL, Parameter("neighbour", entity=Entity.CELL), Parameter("offset_db", unit="dB")],
        key_count=2,
        apply=_set_cell_offset,
    ),
    "HandoverParameters": ControlHandler(
        f"Sets a cell's hysteresis, up to {MAX_HYSTERESIS_DB} dB, and its time-to-trigger, up to {MAX_TTT_MS} ms.",
        [CELL, Parameter("hysteresis_db", unit="dB"), Parameter("ttt_ms", unit="ms")],
        apply=_set_handover_parameters,
    ),
    "Tilt": ControlHandler(
        f"Sets a sector's electrical tilt, from {LOWEST_TILT_DEG} to {HIGHEST_TILT_DEG} degrees under the horizon.",
        [CELL, Parameter("tilt_deg", unit="deg")],
        apply=_set_tilt,
    ),
    "CellPower": ControlHandler(
        f"Sets a cell's power, reference signals included, from {LOWEST_POWER_DBM} dBm to its highest_power_dbm.",
        [CELL, Parameter("power_dbm", unit="dBm")],
        apply=_set_cell_power,
    ),
    "Scheduler": ControlHandler(
        f"Chooses how a slice's UEs share its PRBs in a cell: {_POLICIES}.",
        [CELL, SLICE, Parameter("policy")],
        key_count=2,
        apply=_set_scheduler,
    ),
}
