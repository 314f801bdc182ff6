"""Reads routes from ns-2's movement commands, which BonnMotion and SUMO's traceExporter write, and ns-3 reads."""

import io
import math
import re
from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from e2proto.arrays import Positions, Values
from e2proto.errors import InputError
from e2sim.inputs.routes.waypoints import Waypoints, spans_under_one
from e2sim.scenario.limits import check_size

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_COMMAND = re.compile(
    rf"""(?:\$ns_?\s+at\s+(?P<time>{_NUMBER})\s+"?\s*)?
    \\?\$node_\((?P<node>\d{{1,15}})\)\s+
    (?:set\s+(?P<axis>[xyz])_\s+(?P<value>{_NUMBER})
      |setdest\s+(?P<x>{_NUMBER})\s+(?P<y>{_NUMBER})\s+(?P<speed>{_NUMBER}))
    \s*"?\s*;?""",
    re.VERBOSE | re.IGNORECASE,
)
_AT_THE_START = -1.0  # The time of a command that is not scheduled.
_JUMP_S = 1e-6


def is_ns2(data: bytes) -> bool:
    return bool(re.search(rb"(?i)\$node_\(\d+\)\s+set", data[:100_000]))


def read_ns2(path: Path, data: bytes) -> Waypoints:
    """Each node is a UE with the node's number, and is there from time 0 until the last of them has stopped."""
    commands = _commands(path, data)
    tracks = {node: _track(path, node, np.frombuffer(values).reshape(-1, 4)) for node, values in commands.items()}
    if not tracks:
        raise InputError(f"{path} has no movement commands")
    end_s = max(times_s[-1] for times_s, _ in tracks.values())
    time_s = np.concatenate([np.append(times_s, end_s) for times_s, _ in tracks.values()])
    points = np.concatenate([np.append(track, track[-1]) for _, track in tracks.values()])
    if end_s > 0 and (points != points[0]).any() and spans_under_one(points):
        raise InputError(f"{path} stays within one metre, so it seems to be in degrees: ns-2's movements are in metres")
    ue = np.repeat(list(tracks), [len(times_s) + 1 for times_s, _ in tracks.values()])
    return Waypoints(time_s, ue, points, "metres")


def _commands(path: Path, data: bytes) -> dict[int, "array[float]"]:
    """By node: a time, x, y and a speed for each command. A `set` has NaN for its speed and for its other axis."""
    commands: dict[int, array[float]] = defaultdict(lambda: array("d"))
    # Commands are ASCII, so whatever else there is can only be in comments.
    for number, whole_line in enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace"), start=1):
        line = whole_line.partition("#")[0].strip()
        if not line or "$god_" in line:  # ns-2's own generator also lists the hops between nodes.
            continue
        command = _COMMAND.fullmatch(line)
        if not command or float(command["time"] or 0) < 0 or float(command["speed"] or 0) < 0:
            raise InputError(
                f"{path}, line {number}: '{line[:80]}' is no ns-2 movement, such as "
                '$node_(0) set X_ 10.0 or $ns_ at 0.0 "$node_(0) setdest 40.0 60.0 2.0"'
            )
        time_s = float(command["time"] or _AT_THE_START)
        values = commands[int(command["node"])]
        if command["speed"]:
            values.extend([max(time_s, 0), float(command["x"]), float(command["y"]), float(command["speed"])])
        elif command["axis"] in "xX":
            values.extend([time_s, float(command["value"]), math.nan, math.nan])
        elif command["axis"] in "yY":
            values.extend([time_s, math.nan, float(command["value"]), math.nan])
    check_size(path, len(commands), 1)
    return commands


def _track(path: Path, node: int, commands: Values) -> tuple[Values, Positions]:
    """One node's times and positions, from its commands as (commands, 4). Each command ends the move before it."""
    if np.isinf(commands).any():
        raise InputError(f"{path}: node {node} has a number that is too large")
    times_s = [0.0]
    points = [complex(math.nan, math.nan)]

    def reach(time_s: float, point: complex) -> None:
        time_s = round(time_s, 6)  # As the emulator counts. Of several points at one time, the last holds.
        if time_s <= times_s[-1]:
            points[-1] = point
        else:
            times_s.append(time_s)
            points.append(point)

    def move_until(time_s: float) -> None:
        if arrival_s > time_s > times_s[-1]:
            share = (time_s - times_s[-1]) / (arrival_s - times_s[-1])
            reach(time_s, points[-1] + share * (goal - points[-1]))
        elif arrival_s <= time_s:
            reach(arrival_s, goal)
            reach(time_s, goal)

    goal = points[0]
    arrival_s = 0.0
    for time_s, x, y, speed_mps in commands[commands[:, 0].argsort(kind="stable")].tolist():
        if math.isnan(speed_mps):
            move_until(time_s - _JUMP_S)
            goal = complex(points[-1].real if math.isnan(x) else x, points[-1].imag if math.isnan(y) else y)
            reach(time_s, goal)
            arrival_s = times_s[-1]
        else:
            move_until(time_s)
            goal = complex(x, y) if speed_mps else points[-1]
            arrival_s = time_s + abs(goal - points[-1]) / speed_mps if speed_mps else time_s
    if not np.isfinite(points[0]):
        raise InputError(f"{path}: node {node} has no place to start from: it needs set X_ and set Y_")
    reach(arrival_s, goal)
    return np.array(times_s), np.array(points)
