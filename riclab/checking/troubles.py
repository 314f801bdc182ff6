"""The cases of a check: the usual trouble, and random sequences of faults."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from e2sim.inputs.scenarios import load_scenario
from riclab.checking.cases import Case, Trouble

AFTER_S = 2  # A case runs on for this long after its span, or for half the span if that is more.
_CROWD = 10
_MOST_TROUBLES = 6


class Troubles:
    """All events fall within `span_s` from the start. `nodes` has each cell's node, and `names` are the xApp's."""

    def __init__(self, calm: Case, span_s: float, nodes: Mapping[int, int], names: Sequence[str]) -> None:
        self._calm = replace(calm, seconds=span_s + max(AFTER_S, span_s / 2))
        self._span_s = span_s
        self._cells = list(nodes)
        self._nodes = sorted(set(nodes.values()))
        self._names = names
        self._scenario = load_scenario(calm.scenario, calm.settings)
        self._takes_crowds = not self._scenario.channel.trace
        self._takes_surges = self._scenario.traffic.model != "prbs"

    def usual(self) -> Iterator[tuple[str, Case]]:
        quarter_s = self._span_s / 4
        cell = self._cells[len(self._cells) // 2]
        yield "no trouble", replace(self._calm, repeat=True)
        yield "no UEs", self._on_network({"ues.count": 0})
        yield "one cell", self._on_network(self._one_cell())
        crowds = [
            _crowd(quarter_s, 2 * quarter_s, self._cells[0]),
            _crowd(2 * quarter_s, 3 * quarter_s, cell, count=_CROWD),  # As many UEs as before, but others.
            _crowd(3.5 * quarter_s, 4 * quarter_s, cell, count=1),
        ]
        yield "UEs that come and go", self._with(crowds)
        no_traffic = [_surge(quarter_s / 2, 2 * quarter_s, factor=0)] if self._takes_surges else []
        # Long enough for every link to fail, and for a report to show it.
        blackout = [_failed_cell(2 * quarter_s, 4 * quarter_s, each) for each in self._cells]
        yield "NaNs", self._with(no_traffic + blackout)
        # On a slow link, whatever it sends in a quarter of the span is still on its way when the fault comes.
        slow_link = _bad_link(quarter_s / 2, 4 * quarter_s, delay_ms=round(1000 * quarter_s))
        gone = [_lost_node(2.5 * quarter_s, 3.5 * quarter_s, node) for node in self._nodes]
        yield "refused controls", replace(self._with([slow_link, *gone]), repeat=True)
        yield "lost outcomes", self._with([slow_link, (_event(3 * quarter_s, "ric_restarts", down_ms=200),)])
        yield "a failed cell", self._with([_failed_cell(quarter_s, 3 * quarter_s, cell)])

    def sequence(self, number: int) -> Case:
        """It depends on the seed and its number, and not on how many there are."""
        rng = random.Random(f"{self._calm.seed}/{number}")
        kinds = ["link", "node", "restart", "crash", "stall", "failure", "degradation"]
        if self._takes_crowds:
            kinds.append("crowd")
        if self._takes_surges:
            kinds.append("surge")
        # The first takes turns, so that a few sequences have every kind.
        chosen = [kinds[(number - 1) % len(kinds)], *rng.choices(kinds, k=rng.randint(2, _MOST_TROUBLES - 1))]
        return self._with([self._draw(kind, rng) for kind in chosen])

    def _draw(self, kind: str, rng: random.Random) -> Trouble:
        start_s = round(rng.uniform(0, 0.6) * self._span_s, 1)
        length_ms = 100 * round(rng.uniform(0.05, 0.4) * self._span_s * 10)
        end_s = start_s + length_ms / 1000
        cell = rng.choice(self._cells)
        match kind:
            case "link":
                delay_ms = rng.choice((0, 100, 500))
                return _bad_link(start_s, end_s, delay_ms=delay_ms, jitter_ms=100, loss=rng.choice((0, 0.3, 1)))
            case "node":
                return _lost_node(start_s, end_s, cell)
            case "restart":
                return (_event(start_s, "ric_restarts", down_ms=length_ms),)
            case "crash":
                return (_event(start_s, "xapp_crashes", xapp=rng.choice(self._names), down_ms=length_ms),)
            case "stall":
                return (_event(start_s, "xapp_stalls", xapp=rng.choice(self._names), for_ms=length_ms),)
            case "failure":
                return _failed_cell(start_s, end_s, cell)
            case "degradation":
                degrades = _event(start_s, "cell_degrades", cell=cell, factor=rng.choice((0, 0.2)))
                return (degrades, _event(end_s, "cell_returns", cell=cell))
            case "crowd":
                return _crowd(start_s, end_s, cell, count=rng.choice((1, _CROWD, 5 * _CROWD)))
            case _:
                return _surge(start_s, end_s, factor=rng.choice((0, 10)))

    def _one_cell(self) -> dict[str, Any]:
        scenario = self._scenario
        settings: dict[str, Any] = {"events": []} if scenario.events else {}  # They may name other cells.
        if isinstance(scenario.cells.list, list | tuple):
            return settings | {"cells.list": [scenario.cells.list[0].model_dump(mode="json", exclude_defaults=True)]}
        if scenario.cells.wrap_around:
            settings["cells.wrap_around"] = False
        return settings | {"cells.count": 1}

    def _with(self, troubles: Sequence[Trouble]) -> Case:
        return replace(self._calm, troubles=tuple(troubles))

    def _on_network(self, settings: Mapping[str, Any]) -> Case:
        return replace(self._calm, settings={**self._calm.settings, **settings})


def _event(at_s: float, event: str, **keys: Any) -> dict[str, Any]:
    return {"at_s": round(at_s, 2), "event": event, **keys}


def _crowd(start_s: float, end_s: float, cell: int, count: int = _CROWD) -> Trouble:
    return (_event(start_s, "crowd_arrives", cell=cell, count=count), _event(end_s, "crowd_leaves"))


def _surge(start_s: float, end_s: float, factor: float) -> Trouble:
    return (_event(start_s, "traffic_surges", factor=factor), _event(end_s, "traffic_surges", factor=1))


def _failed_cell(start_s: float, end_s: float, cell: int) -> Trouble:
    return (_event(start_s, "cell_fails", cell=cell), _event(end_s, "cell_returns", cell=cell))


def _lost_node(start_s: float, end_s: float, cell: int) -> Trouble:
    return (_event(start_s, "node_disconnects", cell=cell), _event(end_s, "node_reconnects", cell=cell))


def _bad_link(start_s: float, end_s: float, **keys: float) -> Trouble:
    return (_event(start_s, "e2_degrades", **keys), _event(end_s, "e2_degrades", delay_ms=0))
