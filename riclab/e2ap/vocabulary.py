"""What riclab's own nodes and its gateway agree on, beyond the standards."""

from e2sim.agent.controls import CONTROLS
from e2sim.agent.observation import NEIGHBOURS
from riclab.e2ap.codec import rc

# The descriptions of the KPM function, by which the gateway knows them.
OWN_NODE = "KPM Monitor of riclab"
OWN_NODE_FOR_FLEXRIC = "KPM Monitor of riclab, for FlexRIC"

OWN_ACTIONS: dict[str, rc.ActionId] = {"Handover": rc.HANDOVER, "PrbQuota": rc.QUOTA} | {
    name: (rc.OWN_STYLE, number) for number, name in enumerate(CONTROLS, 1) if name not in ("Handover", "PrbQuota")
}
"""The action of RC for each control. In riclab's own style, the parameters are the columns, counted from 1."""


def own_name(table: str, measurement: str) -> str:
    """KPM's name for a measurement exactly as riclab defines it."""
    return ("riclab.slice." if table == "slices" else "riclab.") + rc.printable(measurement)


def bins(measurement: str) -> int:
    """A vector has a bin for each element, and a number has none."""
    return NEIGHBOURS if measurement.startswith("neighbour_") else 0
