"""Shortest paths on a transport graph."""

import numpy as np
import pytest
from scipy.sparse import csgraph

from e2sim.infra.geometry import shortest_paths


@pytest.mark.parametrize("seed", range(30))
def test_shortest_paths_equal_scipys_on_dense_and_sparse_graphs(seed):
    rng = np.random.default_rng(seed)
    nodes = rng.integers(1, 30)
    is_linked = np.triu(rng.random((nodes, nodes)) < rng.uniform(0.05, 0.9), 1)
    links = np.where(is_linked, rng.uniform(0, 10, (nodes, nodes)), np.inf)
    links = np.minimum(links, links.T)
    expected = csgraph.shortest_path(csgraph.csgraph_from_dense(links, null_value=np.inf))
    assert np.array_equal(shortest_paths(links), expected)
