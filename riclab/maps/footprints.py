"""Reads buildings from GeoJSON, OpenStreetMap XML or an Overpass JSON export."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely
from shapely.geometry import shape

from e2proto.errors import InputError
from e2proto.files import read_text

MAX_FILE_MB = 256
LEVEL_M = 3.0
_TALLEST_M = 1000
_FOOT_M = 0.3048
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"

Tags = Mapping[str, Any]


@dataclass(frozen=True)
class Building:
    outline: shapely.Polygon
    height_m: float | None  # None where the file does not say.


def read_buildings(path: Path) -> list[Building]:
    """In longitude and latitude."""
    text = read_text(path, MAX_FILE_MB).lstrip()
    try:
        document = _osm_as_overpass(text) if text.startswith("<") else json.loads(text)
        areas = list(_overpass(document["elements"]) if "elements" in document else _geojson(document))
    except (json.JSONDecodeError, ElementTree.ParseError, RecursionError) as error:
        raise InputError(f"{path} is neither valid JSON nor valid XML: {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path} is not GeoJSON, OSM XML or Overpass JSON ({type(error).__name__}: {error})") from None
    if "error" in (remark := str(document.get("remark")).strip()):
        raise InputError(f"{path} is only a part of what Overpass was asked for. It says: {remark[:200]}")
    if not (np.abs(shapely.get_coordinates([area for area, _ in areas])) <= [180, 90]).all():
        raise InputError(f"{path} is not in longitude and latitude: convert it to WGS 84 (EPSG:4326)")
    # Where a file has such tags, its other areas are parks and the like. A file of bare outlines has only buildings.
    tagged = any("building" in tags or "landuse" in tags or "leisure" in tags for _, tags in areas)
    buildings = [
        Building(part, height_m(tags))
        for area, tags in areas
        if _is_building(tags) or not tagged
        for part in shapely.get_parts(shapely.make_valid(shapely.force_2d(area), method="structure"))
        if isinstance(part, shapely.Polygon) and part.area > 0
    ]
    if not buildings:
        raise InputError(
            f"{path} has no buildings: it needs polygons, or closed ways with a 'building' tag and their nodes"
        )
    return buildings


def height_m(tags: Tags) -> float | None:
    """From `height` (12, 12.5 m, 12,5, 40 ft, 7'4"), or else from the levels. Of several values, the highest."""
    for key in ("height", "height_m", "building:height", "est_height"):
        lengths_m = [_length_m(text) for text in _values(tags.get(key))]
        if plausible_m := [length_m for length_m in lengths_m if 0 < length_m <= _TALLEST_M]:
            return max(plausible_m)
    levels = _most_levels(tags.get("building:levels"))
    if not 0 < levels * LEVEL_M <= _TALLEST_M:
        return None
    return (levels + _most_levels(tags.get("roof:levels"))) * LEVEL_M


def _most_levels(value: object) -> float:
    return max((float(text) for text in _values(value) if re.fullmatch(_NUMBER, text)), default=0)


def _values(value: object) -> list[str]:
    text = str(value).lower().replace(",", ".").replace("\N{PRIME}", "'").replace("\N{DOUBLE PRIME}", '"')
    return [part.strip(" ~") for part in re.split(r";|(?<=\d)\s*-", text)]


def _length_m(text: str) -> float:
    if metres := re.fullmatch(rf"{_NUMBER}\s*(m\.?|met(er|re)s?)?", text):
        return float(metres[1])
    if feet := re.fullmatch(rf"{_NUMBER}\s*(?:'|ft\.?|feet|foot)\s*(?:{_NUMBER}\s*(?:\"|''|in)?)?", text):
        return (float(feet[1]) + float(feet[2] or 0) / 12) * _FOOT_M
    return 0


def _is_building(tags: Tags) -> bool:
    kind = tags.get("building") or tags.get("building:part")
    return str(kind).lower() not in ("none", "no", "false") and tags.get("location") != "underground"


def _geojson(document: Mapping[str, Any]) -> Iterator[tuple[shapely.Geometry, Tags]]:
    for feature in document.get("features", [document]):
        geometry = feature.get("geometry", feature)
        if geometry and not str(geometry["type"]).endswith(("Point", "LineString")):
            properties = feature.get("properties") or {}
            nested = properties["tags"] if isinstance(properties.get("tags"), dict) else {}
            tags = {str(key).lower(): value for key, value in (properties | nested).items() if value is not None}
            yield shape(dict(geometry)), tags


def _overpass(elements: list[Mapping[str, Any]]) -> Iterator[tuple[shapely.Geometry, Tags]]:
    """Ways have their points inline (`out geom`), or by the ids of nodes."""
    nodes = {element["id"]: element for element in elements if element["type"] == "node"}
    ways = {element["id"]: element for element in elements if element["type"] == "way"}

    def area(members: list[Mapping[str, Any]]) -> shapely.Geometry:
        lines = []
        for way in members:
            points = way.get("geometry") or [nodes.get(node) for node in way.get("nodes", ())]
            if len(points) > 1 and all(points):  # An extract lacks the nodes beyond its border.
                lines.append(shapely.LineString([(float(point["lon"]), float(point["lat"])) for point in points]))
        return shapely.build_area(shapely.union_all(lines))

    for element in elements:
        tags = element.get("tags", {})
        if not _is_building(tags):
            continue
        rings = [
            member if member.get("geometry") else ways.get(member["ref"], {})
            for member in element.get("members", ())
            if member["type"] == "way" and member.get("role") in ("outer", "inner", "")
        ]
        yield area([element, *rings]), tags


def _osm_as_overpass(text: str) -> dict[str, Any]:
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")

    def convert(element: ElementTree.Element) -> dict[str, Any]:
        points = element.findall("nd")
        return {
            "type": element.tag,
            **element.attrib,
            "tags": {tag.get("k"): tag.get("v") for tag in element.findall("tag")},
            "nodes": [point.get("ref") for point in points],
            "geometry": [point.attrib for point in points if "lat" in point.attrib],
            "members": [convert(member) for member in element.findall("member")],
        }

    root = ElementTree.fromstring(text)
    # The editor JOSM keeps what was deleted in the file that it saves.
    kept = [element for element in root if element.get("action") != "delete" and element.get("visible") != "false"]
    return {"elements": [convert(element) for element in kept], "remark": root.findtext("remark")}
