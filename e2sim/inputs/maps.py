"""Gain maps on disk, as safetensors."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import TypeAdapter, ValidationError

from e2proto.arrays import Values
from e2proto.errors import InputError, check_format, unknown
from e2proto.files import read_unpacked
from e2sim.inputs import cell_plans
from e2sim.inputs.bundled import MAPS
from e2sim.inputs.geography import Anchor
from e2sim.radio.cells import Cells
from e2sim.radio.gainmap import GainMap
from e2sim.scenario.cells import ListedCell
from e2sim.scenario.limits import MAX_MAP_FILE_MB, check_size
from e2sim.scenario.settings import Scenario

FORMAT_VERSION = 2
UE_HEIGHT_M = 1.5  # At which maps are traced.

_CELLS = TypeAdapter(list[ListedCell])


class TracedMap(NamedTuple):
    """Its gains have the pattern of one element of a sector's antenna, and not the beam, which follows the tilt."""

    area: GainMap
    cells: list[ListedCell]
    """In the order of their ids."""
    heights_m: Values
    """Apart from `cells`, since a roof may be higher than the models allow. NaN in format 1, which kept none."""


def write_map(traced: TracedMap, path: Path, recipe: dict[str, Any]) -> None:
    """`recipe` says how it was made."""
    area = traced.area
    tensors = {
        "riclab_map_version": np.array([FORMAT_VERSION]),
        "gain_centi_db": np.rint(area.gain_db * 100).astype(np.int16),
        "outdoors": area.outdoors,
        "resolution_m": np.array([area.resolution_m], float),
        "cell_ids": area.cell_ids.astype(np.int64),
        "cell_positions_m": area.cell_positions.astype(complex).view(float),
        "cell_heights_m": traced.heights_m.astype(float),
        # Not in the metadata, whose keys safetensors writes in any order.
        "cells_json": np.frombuffer(_CELLS.dump_json(traced.cells, exclude_defaults=True), np.uint8),
        "building_corners_m": np.concatenate([np.empty(0, complex), *area.buildings]).view(float),
        "building_sizes": np.array([len(outline) for outline in area.buildings], np.int64),
    }
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    path.write_bytes(safetensors.numpy.save(contiguous, {"recipe": json.dumps(recipe)}))


def read_map(path: Path) -> GainMap:
    return read_traced_map(path).area


def read_traced_map(path: Path) -> TracedMap:
    try:
        tensors = safetensors.numpy.load(read_unpacked(path, MAX_MAP_FILE_MB))
        version = int(tensors["riclab_map_version"][0])
        if version != 1:
            check_format(path, version, FORMAT_VERSION)
        corners = tensors["building_corners_m"].view(complex)
        area = GainMap(
            cell_ids=tensors["cell_ids"],
            cell_positions=tensors["cell_positions_m"].view(complex),
            resolution_m=float(tensors["resolution_m"][0]),
            gain_db=tensors["gain_centi_db"] / np.float32(100),
            outdoors=tensors["outdoors"].astype(bool),
            buildings=tuple(np.split(corners, tensors["building_sizes"].cumsum())[:-1]),
        )
        if _is_whole(area):
            if version == 1:
                return _from_version_1(area, read_recipe(path))
            cells = _CELLS.validate_json(tensors["cells_json"].tobytes())
            heights_m = tensors["cell_heights_m"]
            if [cell.id for cell in cells] == area.cell_ids.tolist() and len(heights_m) == len(cells):
                return TracedMap(area, cells, heights_m)
    except (safetensors.SafetensorError, ValidationError, KeyError, IndexError):
        pass
    raise InputError(f"{path} is not a gain map, or is damaged: make one with `riclab map`")


def _from_version_1(area: GainMap, recipe: dict[str, Any]) -> TracedMap:
    """Omnidirectional cells at one frequency, each with a node of its own."""
    frequency_ghz = recipe.get("frequency_ghz")
    cells = [
        ListedCell(id=cell_id, x_m=position.real, y_m=position.imag, frequency_ghz=frequency_ghz, node=str(cell_id))
        for cell_id, position in zip(area.cell_ids.tolist(), area.cell_positions.tolist(), strict=True)
    ]
    return TracedMap(area, cells, np.full(len(cells), np.nan))


def _is_whole(area: GainMap) -> bool:
    return (
        area.gain_db.shape == (*area.outdoors.shape, len(area.cell_ids))
        and min(area.outdoors.shape) > 1
        and bool(area.outdoors.any())
        and area.resolution_m > 0
        and 0 < len(area.cell_positions) == len(area.cell_ids)
    )


def read_recipe(path: Path) -> dict[str, Any]:
    """How a map was made. safetensors gives no metadata from bytes, so this reads the file's header."""
    data = read_unpacked(path, MAX_MAP_FILE_MB)
    header_size = int.from_bytes(data[:8], "little")
    try:
        return dict(json.loads(json.loads(data[8 : 8 + header_size])["__metadata__"]["recipe"]))
    except (KeyError, TypeError, ValueError):
        return {}


def anchor_recipe(anchor: Anchor) -> dict[str, Any]:
    """The part of a recipe that says where on the Earth the map is."""
    place, position = anchor
    return {"anchor": {"lon": place.real, "lat": place.imag, "x_m": position.real, "y_m": position.imag}}


def read_anchor(path: Path) -> Anchor | None:
    match read_recipe(path).get("anchor"):
        case {"lon": float(lon), "lat": float(lat), "x_m": float(x_m), "y_m": float(y_m)}:
            return Anchor(complex(lon, lat), complex(x_m, y_m))
    return None


def map_path(name: Path) -> Path:
    """The file for a scenario's `channel.map`."""
    if not name.is_absolute() and str(name) not in MAPS:
        raise InputError(unknown("map", str(name), MAPS))
    return MAPS.get(str(name), name)


def scenario_map(scenario: Scenario, name: Path) -> tuple[Cells, GainMap]:
    """The named map, cut down to its first `cells.count` cells. The scenario gives what the map leaves out."""
    area, listed, heights_m = read_traced_map(map_path(name))
    count = scenario.cells.count or len(area.cell_ids)
    if count > len(area.cell_ids):
        raise InputError(
            f"cells.count is {count}, but the map {name} has {len(area.cell_ids)} cells. "
            "Set cells.count=null for all of them, or channel.map=null for generated cells."
        )
    check_size(f"the network on {name}", 0, count)
    first = np.ascontiguousarray(area.gain_db[..., :count])
    area = replace(area, cell_ids=area.cell_ids[:count], cell_positions=area.cell_positions[:count], gain_db=first)
    listed = [_with_known_carrier(scenario, cell) for cell in listed[:count]]
    labels = [f"the map {name}, cell {cell.id}" for cell in listed]
    planned = cell_plans.as_listed(scenario, listed, labels, area.cell_positions)
    cells = [replace(cell, height_m=float(heights_m[row])) for row, cell in enumerate(planned)]
    return Cells(cells, elements=scenario.cells.elements), area


def _with_known_carrier(scenario: Scenario, cell: ListedCell) -> ListedCell:
    """A map serves many scenarios. Where one has other names for the carriers, the frequency decides."""
    names = [carrier.name.lower() for carrier in scenario.carriers]
    if cell.carrier is None or cell.carrier.lower() in names:
        return cell
    return cell.model_copy(update={"carrier": None})
