"""All that a network is built on, whether it was generated or read from users' files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from e2proto.arrays import Ids, Values
from e2sim.radio.cells import Cells
from e2sim.radio.channel import MappedCells, SignalSource
from e2sim.radio.gainmap import GainMap


@dataclass(frozen=True)
class Environment:
    cells: Cells
    sources: Sequence[SignalSource]
    """The scenario's own UEs, and what they receive. Each has higher ids than those before it."""
    most_ues: int
    """Of those, at one time."""
    coverage: MappedCells | None = None
    """A trace has none."""
    end_us: int | None = None
    """When a trace or the routes run out."""
    links_ms: Values | None = None
    """(nodes, nodes): the user's transport graph, which is infinite where there is no link."""
    indoor_ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def area(self) -> GainMap | None:
        return self.coverage.area if self.coverage else None
