"""Which subscriptions a node gets.

All of riclab's subscriptions share them, and no measurement is in two: OAI keeps one counter for each, and a second
subscription would take half of what it counts.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from riclab.e2ap.gateway.offers import Offer, Vendor
from riclab.e2ap.gateway.streams import Wish

Demand = Mapping[str, Mapping[str, int]]  # By table and measurement: the shortest period that anyone wants, in ms.

# OCUDU's scheduler always has these. Any other that is missing shifts a record of style 2, or silences it.
_OF_THE_SCHEDULER = ("RRU.PrbTotDl", "RRU.PrbTotUl", "RRU.PrbUsedDl", "RRU.PrbUsedUl")
# Its DU gives these for its own `du_report_period`, however often it is asked. At any other period they do not add up.
_OF_OCUDUS_PERIOD = ("DRB.RlcSduTransmittedVolumeDL", "DRB.RlcSduTransmittedVolumeUL")
_OCUDU_PERIOD_MS = 200


class Place(NamedTuple):
    """Where an association's measurements belong."""

    cells: Mapping[int, tuple[int, ...]]
    """Each with its slices."""
    can_name_cells: bool


def wishes(offer: Offer, demand: Demand, place: Place, slices: Sequence[int], guessed_ues: range) -> Iterator[Wish]:
    for table in ("cells", "slices"):
        for wanted in _groups(offer, demand, table):
            cells = list(place.cells.items())
            for cell, its_slices in cells if place.can_name_cells else cells[:1]:
                if table == "cells" or its_slices:
                    yield Wish(
                        table,
                        names=tuple(wanted),
                        period_ms=min(wanted.values()),
                        cell=cell,
                        names_cell=place.can_name_cells and len(place.cells) > 1,
                        slices=its_slices if table == "slices" else (),
                    )
    if "ues" in demand and offer.measurements["ues"]:
        yield from _of_ues(offer, demand, slices, guessed_ues)


def _wanted(offer: Offer, demand: Demand, table: str) -> dict[str, int]:
    return {
        name: _OCUDU_PERIOD_MS if _has_fixed_period(offer, table, name) else demand[table][name]
        for name in offer.measurements[table]
        if name in demand.get(table, ())
    }


def _has_fixed_period(offer: Offer, table: str, name: str) -> bool:
    return offer.vendor is Vendor.OCUDU and offer.measurements[table][name].kpms[0] in _OF_OCUDUS_PERIOD


def _groups(offer: Offer, demand: Demand, table: str) -> list[dict[str, int]]:
    """The measurements of cells or slices that can share a subscription, with their periods."""
    groups: dict[bool, dict[str, int]] = {}
    for name, period_ms in _wanted(offer, demand, table).items():
        groups.setdefault(_has_fixed_period(offer, table, name), {})[name] = period_ms
    return list(groups.values())


def _of_ues(offer: Offer, demand: Demand, slices: Sequence[int], guessed_ues: range) -> Iterator[Wish]:
    wanted = _wanted(offer, demand, "ues")
    shortest_ms = min(demand["ues"].values())
    if not wanted or min(wanted.values()) > shortest_ms:  # Some measurement must say so often which UEs there are.
        offered = offer.measurements["ues"]
        wanted["RRU.PrbTotDl" if "RRU.PrbTotDl" in offered else next(iter(offered))] = shortest_ms

    if offer.vendor is Vendor.RICLAB:
        for period_ms in set(wanted.values()):
            yield Wish("ues", tuple(name for name in wanted if wanted[name] == period_ms), period_ms)
    elif offer.vendor is Vendor.OCUDU:
        # It drops a PDU of over 9,100 bytes. With one measurement in each, 170 UEs fit. It ignores the slice.
        for name, period_ms in wanted.items():
            yield Wish("ues", (name,), period_ms, slices=(slices[0],))
        names = tuple(name for name in _OF_THE_SCHEDULER if name in offer.measurements["ues"])
        for ue in guessed_ues if names and offer.reports_one_ue else ():
            yield Wish("ues", names, shortest_ms, one_ue=ue)
    elif offer.is_emulated:
        yield Wish("ues", tuple(wanted), shortest_ms)
    else:
        for each in slices:
            yield Wish("ues", tuple(wanted), shortest_ms, slices=(each,))
