"""The nodes that are connected: their units, their cells, and what they offer together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from e2proto import NO_CELL
from e2proto.arrays import Ids
from e2sim.agent.controls import CONTROLS
from e2sim.agent.face import Declaration, GlobalCellId, MeasurementType
from e2sim.scenario.limits import MAX_SLICES
from riclab.e2ap.gateway.offers import Vendor, ordinary
from riclab.e2ap.gateway.planning import Place
from riclab.e2ap.gateway.setups import GnbId
from riclab.e2ap.gateway.streams import Sample, Wish
from riclab.e2ap.gateway.unit import UE_IDS, Unit

THROUGHPUTS = ("DRB.UEThpDl", "DRB.UEThpUl")
USERS = "RRC.ConnMean"


class _Cell(NamedTuple):
    gnb: GnbId
    node: int
    """The id of its gNB's first cell."""
    slices: tuple[int, ...]
    is_known: bool
    """Otherwise it stands for a gNB that names no cell, so that its measurements have a row."""


class Nodes:
    def __init__(self, listed_cells: Mapping[int, Sequence[int]]) -> None:
        """`listed_cells` has those of nodes that name none, by gNB id."""
        self.units: list[Unit] = []
        self.cells: dict[int, _Cell] = {}
        self._listed_cells = listed_cells
        self._places: dict[Unit, Place] = {}
        self._ue_spaces: dict[GnbId | None, int] = {}

    def add(self, unit: Unit) -> None:
        # The emulator's nodes share their ids, so that a UE keeps its own through a handover.
        space = None if unit.offer.is_emulated else unit.id.gnb
        unit.first_ue = self._ue_spaces.setdefault(space, len(self._ue_spaces)) * UE_IDS
        self.units.append(unit)
        self.find_cells()

    def remove(self, unit: Unit) -> None:
        self.units.remove(unit)
        self.find_cells()

    def find_cells(self) -> None:
        by_gnb: defaultdict[GnbId, list[Unit]] = defaultdict(list)
        for unit in self.units:
            by_gnb[unit.id.gnb].append(unit)
        self.cells = {}
        self._places = {}
        for gnb, units in by_gnb.items():
            known = {cell.nci: cell.slices[:MAX_SLICES] for unit in units for cell in unit.cells}
            known = known or dict.fromkeys(self._listed_cells.get(gnb.number, ()), ())
            wanted = known or {gnb.first_nci: ()}
            own = {nci: slices for nci, slices in sorted(wanted.items()) if nci not in self.cells}
            if len(own) < len(wanted):
                units[0].complain("a cell is left out", "another gNB has one with the same identity")
            self.cells |= {nci: _Cell(gnb, min(own), slices, bool(known)) for nci, slices in own.items()}
            for unit in units:
                its_own = {cell.nci: own[cell.nci] for cell in unit.cells if cell.nci in own}
                # OCUDU takes a cell's id in a subscription, and ignores it.
                self._places[unit] = Place(its_own or own, bool(its_own) and unit.offer.vendor is not Vendor.OCUDU)

    def place(self, unit: Unit) -> Place:
        return self._places[unit]

    def known_cells(self) -> list[GlobalCellId]:
        return [GlobalCellId(cell.gnb.plmn, nci) for nci, cell in sorted(self.cells.items()) if cell.is_known]

    def declare(self) -> Declaration:
        measurements: dict[str, dict[str, MeasurementType]] = {}
        for table, always in (("ues", "serving_cell"), ("cells", "node"), ("slices", "cell")):
            offered: dict[str, MeasurementType] = {}
            for unit in self.units:
                for name, each in unit.offer.measurements[table].items():
                    if name not in offered or offered[name].on_request:  # It is ordinary if it is so at any node.
                        offered[name] = each.type
            if offered or table == "cells":
                own = {name: ordinary(table, name) for name in (always, "age_ms")}
                measurements[table] = dict(sorted((offered | own).items()))
        controls = {
            name: CONTROLS[name] for name in CONTROLS if any(name in unit.offer.controls for unit in self.units)
        }
        return Declaration(self.known_cells(), measurements, controls)

    def rows(self, table: str) -> dict[str, Ids]:
        """Of cells or slices: the columns that need no report."""
        cells = sorted(self.cells.items())
        if table == "cells":
            names = ["id", "node"]
            rows = [(nci, cell.node) for nci, cell in cells]
            return dict(zip(names, np.array(rows, np.int64).reshape(-1, 2).T, strict=True))
        slices = [(nci * MAX_SLICES + row, nci, each) for nci, cell in cells for row, each in enumerate(cell.slices)]
        return dict(zip(["id", "cell", "slice"], np.array(slices, np.int64).reshape(-1, 3).T, strict=True))

    def complete(self, unit: Unit, wish: Wish, sample: Sample) -> None:
        """Adds to a real node's sample what riclab has, and KPM does not say."""
        if unit.offer.vendor is Vendor.RICLAB:
            return
        if wish.table == "ues":
            cells = self._places[unit].cells
            serving = next(iter(cells)) if len(cells) == 1 else NO_CELL
            sample.columns["serving_cell"] = np.full(len(sample.ids), float(serving))
            return
        for name in sample.columns.keys() & THROUGHPUTS:  # A node gives its UEs' sum, and riclab their mean.
            sample.columns[name] = sample.columns[name] / (self._users(unit, wish, sample) or np.nan)

    def _users(self, unit: Unit, wish: Wish, sample: Sample) -> float:
        if USERS in sample.columns:
            return float(sample.columns[USERS][0])
        if wish.names_cell:
            return np.nan
        if count := unit.ue_count(sample.at_us):
            return count
        siblings = [other for other in self.units if other.id.gnb == unit.id.gnb]
        if sum(other.id.du is not None for other in siblings) > 1:  # The CU counts those of all its DUs.
            return np.nan
        samples = [each for other in siblings for each in other.samples("cells", sample.at_us)]
        return next((float(each.columns[USERS][0]) for each in samples if USERS in each.columns), np.nan)
