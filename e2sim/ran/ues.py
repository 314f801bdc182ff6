"""The table of the UEs that are present. It holds all that the network remembers of each from step to step."""

from typing import Any, NamedTuple

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Counts, Flags, Ids, Indexes, Values
from e2proto.outage import COVERAGE
from e2sim.ran.outcomes import NO_TICKET, Tickets
from e2sim.turnover import Turnover, find_sorted

NEVER = -1  # In place of a step.

CONNECTED, PREPARING, EXECUTING, COMPLETING, DETACHED = PHASES = range(5)
# Sets of phases, as flags to look a phase up in.
_ATTACHED = np.isin(PHASES, [CONNECTED, PREPARING, EXECUTING, COMPLETING])
_WITH_DATA = np.isin(PHASES, [CONNECTED, PREPARING, COMPLETING])
_IN_HANDOVER = np.isin(PHASES, [PREPARING, EXECUTING, COMPLETING])


class _Column(NamedTuple):
    dtype: type
    at_arrival: float


def _column(dtype: type, at_arrival: float = 0) -> Any:
    """Declares a column of `Ues`. Each table puts an array in its place."""
    return _Column(dtype, at_arrival)


class Ues:
    """One row for each UE, in the order of their ids. Times are in steps. A new column needs only its line here."""

    id: Ids = _column(np.int64)
    slice: Indexes = _column(np.intp)
    latency_sensitive: Flags = _column(bool)

    # Mobility.
    cell: Indexes = _column(np.intp)
    """The one that serves it or, for a detached UE, the last that did. Change it with `move`."""
    phase: Counts = _column(np.int64, DETACHED)
    """Change it with `set_phase`."""
    phase_ends_at: Counts = _column(np.int64, NEVER)
    t310_steps: Counts = _column(np.int64)
    """For which T310 has run."""
    handover_source: Indexes = _column(np.intp)
    handover_target: Indexes = _column(np.intp)
    handover_gain_db: Values = _column(np.float64)
    handover_ticket: Tickets = _column(np.int64, NO_TICKET)
    came_from: Indexes = _column(np.intp, -1)
    """The source of its last completed handover, unless the link has failed since."""
    came_at: Counts = _column(np.int64)
    commanded_from: Indexes = _column(np.intp)
    commanded_to: Indexes = _column(np.intp)
    commanded_at: Counts = _column(np.int64, NEVER)
    """Its last handover command, for judging a failure of its link."""
    has_failure_to_judge: Flags = _column(bool)
    stop_cause: Counts = _column(np.int64, COVERAGE)
    """The cause of outage for which its data last stopped. Change it with `set_stop_cause`."""
    protected_until: Counts = _column(np.int64)
    """The network leaves it where an xApp has sent it."""
    reserved_prbs: Counts = _column(np.int64)
    """What admission keeps for it."""

    # Traffic. An amount of data is kept as the rate that would send it in one step.
    in_session: Flags = _column(bool)
    downlink_drift: Values = _column(np.float64)
    uplink_drift: Values = _column(np.float64)
    downlink_demand_mbps: Values = _column(np.float32)
    uplink_demand_mbps: Values = _column(np.float32)
    uplink_carried_share: Values = _column(np.float64, 1)
    """Of its uplink demand, what the air can carry in this period."""
    buffer_mbps: Values = _column(np.float32)
    queue_mbps: Values = _column(np.float32)
    waited_steps: Values = _column(np.float32)
    """The age of the oldest data in its queue."""

    # Controls.
    power_setting_w: Values = _column(np.float64, np.inf)
    """Its cell may allow less. Change it with `set_power`."""
    prb_cap_pct: Values = _column(np.float64, 100)
    """The most that it gets of its cell's PRBs. Change it with `set_prb_cap`."""
    last_control_at: Counts = _column(np.int64)
    """When the last control that was sent to it arrives."""

    def __init__(self) -> None:
        for name, column in _COLUMNS.items():
            setattr(self, name, np.empty(0, column.dtype))
        self.revision = 0
        """Rises whenever the rows, a cell or a power setting change, so that what follows from them can be kept."""
        self.have_prb_caps = False
        self._update_flags()

    def __len__(self) -> int:
        return len(self.id)

    @property
    def in_handover(self) -> Flags:
        return _IN_HANDOVER[self.phase]

    def cells_in_use(self, ids: Ids) -> Indexes:
        """(ids, 2): each one's cell and the target of its handover. NO_CELL for none, and if it has not arrived."""
        rows, is_present = find_sorted(self.id, ids)
        rows = rows[is_present]
        cells = np.full((len(ids), 2), NO_CELL)
        cells[is_present, 0] = self.cell[rows]
        cells[is_present, 1] = np.where(_IN_HANDOVER[self.phase[rows]], self.handover_target[rows], NO_CELL)
        return cells

    def move(self, ues: Indexes, cells: Indexes) -> None:
        self.cell[ues] = cells
        self.revision += 1

    def set_phase(self, ues: Indexes, phase: int) -> None:
        self.phase[ues] = phase
        self._update_flags()

    def set_stop_cause(self, ues: Indexes, cause: Counts | int) -> None:
        """The column is replaced and not changed, since the KPIs keep those of earlier steps."""
        self.stop_cause = self.stop_cause.copy()
        self.stop_cause[ues] = cause

    def set_power(self, ues: Indexes, power_w: Values) -> None:
        self.power_setting_w[ues] = power_w
        self.revision += 1

    def set_prb_cap(self, ues: Indexes, cap_pct: Values) -> None:
        self.prb_cap_pct[ues] = cap_pct
        self.have_prb_caps = bool((self.prb_cap_pct < 100).any())

    def become(self, ids: Ids, turnover: Turnover) -> None:
        """Drops the rows of the UEs that have left, and adds those of the UEs that arrive."""
        for name, column in _COLUMNS.items():
            setattr(self, name, turnover.carry(getattr(self, name), column.at_arrival))
        self.id = ids
        self.revision += 1
        self._update_flags()

    def _update_flags(self) -> None:
        self.attached: Flags = _ATTACHED[self.phase]
        """Whether it has a serving cell."""
        self.has_data: Flags = _WITH_DATA[self.phase]
        """Whether data can flow."""


_COLUMNS = {name: column for name, column in vars(Ues).items() if isinstance(column, _Column)}
