"""Reads routes from the XML of SUMO's floating car data (FCD)."""

import io
import re
from array import array
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from e2proto.errors import InputError
from e2sim.inputs.geography import are_on_earth
from e2sim.inputs.routes.waypoints import Waypoints, unit_of
from e2sim.radio import layout
from e2sim.scenario.limits import check_size

_GEO_OPTION = re.compile(rb"""<fcd-output\.geo\s+value=["']true["']""", re.IGNORECASE)


def read_fcd(path: Path, data: bytes) -> Waypoints:
    """Vehicles and persons get their ids in the order in which they appear."""
    if b"<!ENTITY" in data:
        raise InputError(f"{path} declares XML entities, which SUMO's output does not")
    values = array("d")
    numbers: dict[tuple[str, str], int] = {}
    try:
        for _, step in ElementTree.iterparse(io.BytesIO(data)):
            if step.tag != "timestep":
                continue
            step_s = _seconds(step.attrib["time"])
            for mover in step:
                stated = mover.attrib
                number = numbers.setdefault((mover.tag, stated["id"]), len(numbers))
                values.extend([step_s, number, float(stated["x"]), float(stated["y"]), float(stated.get("speed", 0))])
            step.clear()
            check_size(path, len(numbers), 1)
    except InputError:
        raise
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is cut short, or is not XML: {error}") from None
    except (LookupError, ValueError) as error:
        raise InputError(f"{path} is not SUMO's FCD output: each vehicle needs id, x and y ({error})") from None
    rows = np.frombuffer(values).reshape(-1, 5)
    if not np.isfinite(rows).all():
        raise InputError(f"{path} has a time, a position or a speed that is not a finite number")
    time_s, mover_number, x, y, speed_mps = rows.T
    ue = layout.ue_ids(len(numbers))[mover_number.astype(int)]
    points = x + 1j * y
    # SUMO heeds its option only if the network has a projection, so speeds are the better witness.
    if len(points) and not speed_mps.any() and _GEO_OPTION.search(data) and are_on_earth(points):
        return Waypoints(time_s, ue, points, "degrees")
    remedy = "Have SUMO write speed among its --fcd-output.attributes."
    unit = unit_of(path, time_s, ue, points, speed_mps, remedy)
    return Waypoints(time_s, ue, points, unit)


def _seconds(text: str) -> float:
    """12.5, or 00:00:12.50 from --human-readable-time."""
    parts = reversed(text.split(":"))
    return sum(float(part) * unit_s for part, unit_s in zip(parts, (1, 60, 3600, 86_400), strict=False))
