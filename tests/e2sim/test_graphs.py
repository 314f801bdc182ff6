"""Transport graphs as public collections publish them."""

import gzip
import json

import networkx as nx
import pytest

from e2sim.inputs.graphs import read_topology
from e2sim.scenario.settings import TransportSettings
from riclab import InputError

DEGREE_KM = 111.195  # Of a great circle.
ZOO = """Creator "a tool"
graph [
  node [ id 4 label "Zürich" Longitude 30.0 Latitude 60.0 ]
  node [ id 2 label "None" Longitude 30.0 Latitude 62.0 ]
  node [ id 3 label "None" Longitude 31.0 Latitude 60.0 ]
  edge [ source 4 target 2 LinkLabel "10 Gbit/s" ]
  edge [ source 4 target 2 ]
  edge [ source 4 target 3 ]
  edge [ source 2 target 3 dist 5e-1 ]
]"""
GRAPH = nx.Graph([("a", "b"), ("a", "c"), ("b", "c", {"dist": 0.5})])
nx.set_node_attributes(GRAPH, {"a": 30.0, "b": 30.0, "c": 31.0}, "Longitude")
nx.set_node_attributes(GRAPH, {"a": 60.0, "b": 62.0, "c": 60.0}, "Latitude")
GRAPHML = "\n".join(nx.generate_graphml(GRAPH))


def lengths_km(tmp_path, content):
    (tmp_path / "graph").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_topology(tmp_path / "graph", TransportSettings(ms_per_km=1, hop_ms=0)).links_ms


@pytest.mark.parametrize(
    "content",
    [ZOO, gzip.compress(ZOO.encode()), GRAPHML, json.dumps(nx.node_link_data(GRAPH, edges="links"))],
    ids=["gml", "gzipped", "graphml", "json"],
)
def test_a_link_with_no_length_takes_the_great_circles(tmp_path, content):
    km = lengths_km(tmp_path, content)
    assert [km[0, 1], km[0, 2], km[2, 1]] == pytest.approx([2 * DEGREE_KM, DEGREE_KM / 2, 0.5], rel=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ZOO.replace("Longitude 31.0 Latitude 60.0", ""), r"node 3 \(None\) has no valid longitude"),
        (ZOO.replace("62.0", "620.0"), "node 2 .* has no valid longitude"),
        (ZOO[:-9], "nor GML"),
        (ZOO.replace("target 3 ]", "target 9 ]"), "undefined target 9"),
        (GRAPHML.replace('source="b"', 'source="B"'), "leads to B, which is not among its nodes"),
        (GRAPHML.replace('<node id="c"', '<node id="b"'), "two nodes have the same id"),
    ],
    ids=range(6),
)
def test_a_bad_graph_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        lengths_km(tmp_path, text)


@pytest.mark.parametrize("latencies_ms", [(2, 9), (9, 2)])
def test_of_parallel_links_the_faster_counts(tmp_path, latencies_ms):
    links = " ".join(f"edge [ source 0 target 1 latency {each} ]" for each in latencies_ms)
    (tmp_path / "twice.gml").write_text(f"graph [ node [ id 0 ] node [ id 1 ] {links} ]")
    assert read_topology(tmp_path / "twice.gml", TransportSettings()).links_ms[0, 1] == 2
