"""All that a network is built on, whether it was generated or read from users' files."""

from dataclasses import dataclass

from e2proto.arrays import Values
from e2sim.radio.cells import Cells
from e2sim.radio.channel import Source
from e2sim.radio.gainmap import GainMap


@dataclass(frozen=True)
class Environment:
    cells: Cells
    source: Source
    """The scenario's own UEs, and what they receive."""
    most_ues: int
    """Of those, at one time."""
    area: GainMap | None = None
    """A trace has none."""
    end_us: int | None = None
    """When a trace or the routes run out."""
    links_ms: Values | None = None
    """(nodes, nodes): the user's transport graph, which is infinite where there is no link."""
