"""Algorithms on matrices of distances, each of shape (nodes, nodes)."""

import numpy as np

from e2proto.arrays import Flags, Indexes, Values


def gabriel_graph(distance: Values) -> Flags:
    """Links two nodes unless a third lies inside the circle between them. It is always connected."""
    squared = distance**2
    is_linked = np.array([(row[:, None] + squared).min(axis=0) >= row * (1 - 1e-9) for row in squared])
    np.fill_diagonal(is_linked, False)
    return is_linked


def shortest_paths(links: Values) -> Values:
    """`links` is infinite where there is none. The result is SciPy's, to the last bit."""
    if np.count_nonzero(np.isfinite(links)) < links.size / 4:
        from scipy.sparse import csgraph

        return np.asarray(csgraph.shortest_path(csgraph.csgraph_from_dense(links, null_value=np.inf), "D"))
    # Small graphs are dense, and SciPy takes longer to load than all the rest of a short run. This is Floyd-Warshall.
    distance = links.copy()
    np.fill_diagonal(distance, 0)
    for via in range(len(distance)):
        np.minimum(distance, distance[:, via, None] + distance[via], out=distance)
    return distance


def k_medoids(distance: Values, k: int) -> tuple[Indexes, Indexes]:
    """The k centres, in order, and the number of each node's centre: PAM's greedy start, then Voronoi rounds."""
    centres = _greedy_centres(distance, k)
    tried = set()
    while True:
        cluster = distance[:, centres].argmin(axis=1)
        cluster[centres] = np.arange(k)  # Even over a link of length 0, a centre stays in its own cluster.
        if tuple(centres) in tried:
            return centres, cluster
        tried.add(tuple(centres))
        clusters = [np.flatnonzero(cluster == number) for number in range(k)]
        centres = np.sort([nodes[distance[np.ix_(nodes, nodes)].sum(axis=0).argmin()] for nodes in clusters])


def _greedy_centres(distance: Values, k: int) -> Indexes:
    centres: list[int] = []
    to_nearest = np.full(len(distance), np.inf)
    for _ in range(k):
        cost = np.minimum(to_nearest[:, None], distance).sum(axis=0)
        cost[centres] = np.inf
        centres.append(int(cost.argmin()))
        to_nearest = np.minimum(to_nearest, distance[:, centres[-1]])
    return np.sort(centres)
