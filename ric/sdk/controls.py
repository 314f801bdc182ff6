"""Controls, and their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from e2proto import schedulers, tables
from e2proto.arrays import Indexes
from e2proto.tables import Array
from e2proto.v1 import e2_pb2 as e2

Reason = str | Sequence[str]


class Control:
    """Rows of one kind of change. A column is an array, or one value for every row. So is the `reason`."""

    def __init__(self, name: str, /, *, reason: Reason = "", **columns: ArrayLike) -> None:
        arrays = {key: np.array(values) for key, values in columns.items()}
        lengths = {len(array) for array in arrays.values() if array.ndim > 0}
        most_dimensions = 2 if type(self) is Control else 1  # The typed controls have no column of vectors.
        if len(lengths) > 1 or any(array.ndim > most_dimensions for array in arrays.values()):
            found = ", ".join(f"{key} has shape {array.shape}" for key, array in arrays.items())
            raise ValueError(f"the columns of {name} must be single values or of one length, but {found}")
        if not arrays:
            raise ValueError(f"{name} needs at least one column")
        for key, array in arrays.items():
            if array.dtype.kind not in "biuf":
                raise TypeError(f"{name}'s {key} must hold numbers, not {columns[key]!r:.60}")
        self._rows: int = lengths.pop() if lengths else 1
        self.name = name
        self.columns = {key: array if array.ndim else array.repeat(self._rows) for key, array in arrays.items()}
        self.reasons = [reason] if isinstance(reason, str) else [str(text) for text in reason]
        if len(self.reasons) not in (1, self._rows):
            raise ValueError(f"{name} has {self._rows} rows and {len(self.reasons)} reasons")

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        columns = ", ".join(f"{key}={values}" for key, values in self.columns.items())
        return f"{self.name}({columns})"

    def encode(self, control: e2.Control | None = None) -> e2.Control:
        """Fills an empty message, or a new one."""
        control = e2.Control() if control is None else control
        control.name = self.name
        if any(self.reasons):
            control.reasons.extend(self.reasons)
        tables.encode(self.columns, control.table)
        return control


class Handover(Control):
    """Moves UEs to other cells. The outcome comes when the procedure ends."""

    def __init__(self, ue: ArrayLike, target_cell: ArrayLike, reason: Reason = "") -> None:
        super().__init__("Handover", ue=ue, target_cell=target_cell, reason=reason)


class TxPower(Control):
    """Sets the power of UEs' data PRBs, from 0 to their cells' `max_power_w`."""

    def __init__(self, ue: ArrayLike, power_w: ArrayLike, reason: Reason = "") -> None:
        super().__init__("TxPower", ue=ue, power_w=power_w, reason=reason)


class ControllerSite(Control):
    """Puts cells' controllers on the nodes `site`."""

    def __init__(self, cell: ArrayLike, site: ArrayLike, reason: Reason = "") -> None:
        super().__init__("ControllerSite", cell=cell, site=site, reason=reason)


class CpuQuota(Control):
    """Sets the CPU quotas of cells' virtual base stations, from 0 to 100% of a full one."""

    def __init__(self, cell: ArrayLike, quota_pct: ArrayLike, reason: Reason = "") -> None:
        super().__init__("CpuQuota", cell=cell, quota_pct=quota_pct, reason=reason)


class PrbQuota(Control):
    """Sets slices' least and greatest shares of cells' PRBs. To move a minimum between slices, send both at once."""

    def __init__(
        self, cell: ArrayLike, slice: ArrayLike, min_pct: ArrayLike = 0, max_pct: ArrayLike = 100, reason: Reason = ""
    ) -> None:
        super().__init__("PrbQuota", cell=cell, slice=slice, min_pct=min_pct, max_pct=max_pct, reason=reason)


class UePrbCap(Control):
    """Sets the greatest share of their cells' PRBs that UEs get. 100 lifts the cap."""

    def __init__(self, ue: ArrayLike, max_pct: ArrayLike, reason: Reason = "") -> None:
        super().__init__("UePrbCap", ue=ue, max_pct=max_pct, reason=reason)


class CellSleep(Control):
    """Puts cells to sleep, or wakes them. Hand their UEs over first: those left behind lose their link."""

    def __init__(self, cell: ArrayLike, asleep: ArrayLike = True, reason: Reason = "") -> None:
        super().__init__("CellSleep", cell=cell, asleep=asleep, reason=reason)


class CellOffset(Control):
    """Sets what cells add to their neighbours' RSRPs when they decide on handovers. Positive favours the neighbour."""

    def __init__(self, cell: ArrayLike, neighbour: ArrayLike, offset_db: ArrayLike, reason: Reason = "") -> None:
        super().__init__("CellOffset", cell=cell, neighbour=neighbour, offset_db=offset_db, reason=reason)


class HandoverParameters(Control):
    """Sets the hysteresis and the time-to-trigger of the handovers that cells start by themselves."""

    def __init__(self, cell: ArrayLike, hysteresis_db: ArrayLike, ttt_ms: ArrayLike, reason: Reason = "") -> None:
        super().__init__("HandoverParameters", cell=cell, hysteresis_db=hysteresis_db, ttt_ms=ttt_ms, reason=reason)


class Tilt(Control):
    """Points sectors' beams so many degrees under the horizon."""

    def __init__(self, cell: ArrayLike, tilt_deg: ArrayLike, reason: Reason = "") -> None:
        super().__init__("Tilt", cell=cell, tilt_deg=tilt_deg, reason=reason)


class CellPower(Control):
    """Sets cells' transmit powers, up to their `highest_power_dbm`. Unlike TxPower, it changes what UEs measure."""

    def __init__(self, cell: ArrayLike, power_dbm: ArrayLike, reason: Reason = "") -> None:
        super().__init__("CellPower", cell=cell, power_dbm=power_dbm, reason=reason)


class Scheduler(Control):
    """Chooses how slices' UEs share their PRBs in cells: by `equal_prbs`, `equal_rates` or `best_channel`.

    A policy goes by that name, or by its number here, which reports give.
    """

    EQUAL_PRBS = schedulers.EQUAL_PRBS
    EQUAL_RATES = schedulers.EQUAL_RATES
    BEST_CHANNEL = schedulers.BEST_CHANNEL

    def __init__(self, cell: ArrayLike, slice: ArrayLike, policy: ArrayLike, reason: Reason = "") -> None:
        policies = np.asarray(policy)
        if policies.dtype.kind == "U":
            numbers = [schedulers.number_of(name) for name in policies.ravel().tolist()]
            policies = np.reshape(numbers, policies.shape)
        super().__init__("Scheduler", cell=cell, slice=slice, policy=policies, reason=reason)


@dataclass(frozen=True)
class Outcome:
    """Rows of one control that ended together, for one cause."""

    control: Control
    rows: Indexes
    """Their places in the control."""
    cause: str
    """`applied`, `acknowledged`, or why not: `unknown_ue`, `admission_refused` and so on."""
    detail: str

    @property
    def applied(self) -> bool:
        """The network has changed."""
        return self.cause == "applied"

    @property
    def accepted(self) -> bool:
        """It was applied, or acknowledged by a real node, which does not say whether anything changed."""
        return self.cause in ("applied", "acknowledged")

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Array:
        """What those rows held in a column of the control."""
        return np.asarray(self.control.columns[column][self.rows])
