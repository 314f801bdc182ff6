"""Users' transport graphs: node-link JSON, GraphML or GML."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

import networkx as nx
import numpy as np

from e2proto.arrays import Positions, Values
from e2proto.errors import InputError, listing
from e2proto.files import read_text
from e2sim.inputs.geography import are_on_earth, great_circle_m
from e2sim.scenario.limits import MAX_GRAPH_MB, check_size
from e2sim.scenario.settings import TransportSettings

_LATENCY_KEYS = ("latency_ms", "latency", "delay_ms", "delay")
_DISTANCE_KEYS = ("distance_km", "distance", "dist", "length_km", "length", "km")
_LON_LAT_KEYS = (("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("long", "lat"))
_MOST = 1e6
_GML_GRAPH = re.compile(r"^\s*graph\s*\[", re.MULTILINE)


@dataclass(frozen=True)
class Topology:
    """Nodes are in the file's order."""

    links_ms: Values  # (nodes, nodes), and infinite where there is no link.
    places: Positions | None  # In any unit, if the file places every node.


def read_topology(path: Path, settings: TransportSettings) -> Topology:
    graph = _parse(path)
    check_size(path, 0, len(graph))
    if not graph:
        raise InputError(f"{path} has no nodes")
    index = {node: number for number, node in enumerate(graph)}
    links_ms = np.full((len(graph), len(graph)), np.inf)
    nodes = {node: _lower(attributes) for node, attributes in graph.nodes(data=True)}
    for a, b, attributes in graph.edges(data=True):
        link = f"{path}: the link from {a} to {b}"
        stated = _lower(attributes)
        if stated.keys().isdisjoint([*_LATENCY_KEYS, *_DISTANCE_KEYS]):
            stated["distance_km"] = _great_circle_km(link, {a: nodes[a], b: nodes[b]})
        latency_ms = min(_latency_ms(link, stated, settings), links_ms[index[a], index[b]])
        links_ms[index[a], index[b]] = latency_ms
        links_ms[index[b], index[a]] = latency_ms
    _, *islands = sorted(nx.connected_components(graph.to_undirected()), key=len, reverse=True)
    if islands:
        cut_off = (node for node in graph if any(node in island for island in islands))
        raise InputError(f"{path} is not connected: no path leads from the other nodes to {listing(cut_off, 10)}")
    places = np.array([_place(attributes) for attributes in nodes.values()])
    return Topology(links_ms, places if np.isfinite(places).all() else None)


def _parse(path: Path) -> "nx.Graph[Any]":
    text = read_text(path, MAX_GRAPH_MB).lstrip()
    try:
        if text.startswith("<"):
            return _parse_graphml(path, text)
        if _GML_GRAPH.search(text):
            return _parse_gml(path, text)
        return _parse_node_link(path, text)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ParseError, nx.NetworkXError) as error:
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise InputError(f"{path} is not node-link JSON or GraphML, nor GML ({cause})") from None


def _parse_graphml(path: Path, text: str) -> "nx.Graph[Any]":
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    check_size(path, 0, len(re.findall(r"<node\s", text)))
    graph: nx.Graph[Any] = nx.parse_graphml(text)
    # networkx would merge two nodes of one id, and make a node for a link's mistyped end.
    _check_nodes(path, graph, [node.get("id", "") for node in fromstring(text).iterfind(".//{*}node")])
    for _, _, attributes in graph.edges(data=True):
        attributes.update(graph.graph.get("edge_default", {}) | attributes)
    return graph


def _parse_gml(path: Path, text: str) -> "nx.Graph[Any]":
    check_size(path, 0, len(re.findall(r"\bnode\s*\[", text)))
    # The Topology Zoo has parallel links without saying so, and repeats labels.
    text = _GML_GRAPH.sub("graph [ multigraph 1 ", text, count=1)
    # networkx would read 1e-05 as the number 1 and a key called e.
    text = re.sub(r"(?<=\s)([-+]?\d+)([eE][-+]?\d+)\b", r"\1.0\2", text)
    graph: nx.Graph[Any] = nx.parse_gml(text, label="id")
    return graph


def _parse_node_link(path: Path, text: str) -> "nx.Graph[Any]":
    data = json.loads(text)
    check_size(path, 0, len(data["nodes"]))
    key = "links" if "links" in data else "edges"
    # As text, so that the ids 7 and "7" name one node; as a multigraph, so that no parallel link hides a faster.
    nodes = [node | {"id": str(node.get("id", number))} for number, node in enumerate(data["nodes"])]
    links = [link | {end: str(link[end]) for end in ("source", "target")} for link in data.get(key, ())]
    graph: nx.Graph[Any] = nx.node_link_graph({"nodes": nodes, "edges": links}, edges="edges")
    _check_nodes(path, graph, [node["id"] for node in nodes])
    return graph


def _check_nodes(path: Path, graph: "nx.Graph[Any]", declared: list[str]) -> None:
    ids = set(declared)
    if len(ids) < len(declared):
        raise InputError(f"{path}: two nodes have the same id")
    if strangers := [node for node in graph if node not in ids]:
        raise InputError(f"{path}: a link leads to {listing(strangers, 5)}, which is not among its nodes")


def _lower(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in attributes.items() if value not in (None, "")}


def _latency_ms(link: str, attributes: Mapping[str, Any], settings: TransportSettings) -> float:
    key = next(key for key in (*_LATENCY_KEYS, *_DISTANCE_KEYS) if key in attributes)
    if not 0 <= (value := _number(attributes[key])) <= _MOST:
        raise InputError(
            f"{link} has the {key} {attributes[key]!r:.40}, which should be a number from 0, and not negative"
        )
    return value if key in _LATENCY_KEYS else value * settings.ms_per_km + settings.hop_ms


def _great_circle_km(link: str, ends: Mapping[Any, Mapping[str, Any]]) -> float:
    places = []
    for node, attributes in ends.items():
        place = _pair(attributes, _LON_LAT_KEYS)
        if place is None or not are_on_earth(np.array([place])):
            label = f" ({attributes['label']})" if "label" in attributes else ""
            raise InputError(
                f"{link} has neither a latency nor a distance, and node {node}{label} has no valid longitude and "
                "latitude: give the link latency_ms or distance_km, or the node its place"
            )
        places.append(place)
    return float(great_circle_m(places[0], places[-1])) / 1000


def _pair(attributes: Mapping[str, Any], keys: Iterable[tuple[str, str]]) -> complex | None:
    for x, y in keys:
        if x in attributes:
            return complex(_number(attributes[x]), _number(attributes.get(y)))
    return None


def _place(attributes: Mapping[str, Any]) -> complex:
    place = _pair(attributes, [("x", "y"), *_LON_LAT_KEYS])
    if place is not None:
        return place
    pair = attributes.get("pos")
    return complex(*map(_number, pair)) if isinstance(pair, list) and len(pair) == 2 else complex(math.nan)


def _number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
