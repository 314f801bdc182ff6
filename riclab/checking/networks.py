"""Finds a network on which an xApp has something to do."""

from dataclasses import replace

from e2proto.errors import InputError
from e2sim.inputs.scenarios import is_recording
from ric.sdk import CellReport
from riclab.checking.cases import Case
from riclab.checking.judge import Judge
from riclab.checking.trial import Behaviour

_SHORTEST_SPAN_S = 4
_LONGEST_SPAN_S = 20
_PERIODS = 4
# The campus has every dApp, and a transport graph. With no other xApp, all the work is left to this one.
_CAMPUS = {"xapps": [], "slices": [{"sst": 1, "ue_share": 0.7}, {"sst": 2, "ue_share": 0.3}]}
# These say nothing on the campus, whose cells are alike, have no sectors and start no handovers.
_OF_A_CITY = ("hysteresis_db", "ttt_ms", "offset_db", "tilt_deg", "azimuth_deg", "frequency_ghz", "energy_class")


def choose_network(judge: Judge, xapp: str, scenario: str | None, seed: int) -> tuple[Case, Behaviour]:
    """A case with no trouble, and what was seen in it. It lasts a few of the xApp's periods."""
    if scenario is not None:
        if is_recording(scenario):
            raise InputError(f"{scenario} is a recording, which cannot react to faults: give a scenario")
        return _survey(judge, Case(xapp, scenario, {}, seed, _SHORTEST_SPAN_S))
    campus, on_campus = _survey(judge, Case(xapp, "demo", _CAMPUS, seed, _SHORTEST_SPAN_S))
    needs_city = bool(on_campus.lacks) or _asks_about_a_city(on_campus)
    if not needs_city and (on_campus.active_s or on_campus.failure):
        return campus, on_campus
    city, in_city = _survey(judge, replace(campus, scenario="city", settings={"dapps": ["flmr"]}))
    if needs_city or in_city.active_s or in_city.failure:
        return city, in_city
    return campus, on_campus


def _survey(judge: Judge, case: Case) -> tuple[Case, Behaviour]:
    seen = judge.observe(case)
    span_s = min(_PERIODS * max(seen.periods_s, default=0), _LONGEST_SPAN_S)
    if seen.failure or span_s <= case.seconds:
        return case, seen
    longer = replace(case, seconds=span_s)
    return longer, judge.observe(longer)


def _asks_about_a_city(seen: Behaviour) -> bool:
    selections = [each for hello in seen.hellos for wanted in hello.subscriptions for each in wanted.selections]
    asked = {name for selection in selections if selection.table == "cells" for name in selection.measurements}
    return not asked.isdisjoint(map(CellReport.measurement, _OF_A_CITY))
