"""The placements that learn nothing."""

import numpy as np

from ric.sdk import Flags
from riclab_xapps.placement.problem import PlacementProblem


def best_single_site(problem: PlacementProblem) -> Flags:
    """The paper's single controller, where the UEs' mean latency is lowest."""
    return problem.only((problem.ue_share @ problem.latency_ms).argmin())


def greedy(problem: PlacementProblem) -> Flags:
    """Opens the best site while that pays, then swaps or closes sites while that does. It keeps a better present."""

    def with_best(sites: Flags) -> Flags:
        return sites | problem.only(problem.costs_with_one_more(sites).argmin())

    sites = with_best(np.zeros(len(problem), bool))
    while problem.cost(more := with_best(sites)) < problem.cost(sites):
        sites = more
    while True:
        without_one = [sites & ~problem.only(site) for site in np.flatnonzero(sites)]
        closings = [fewer for fewer in without_one if fewer.any()]
        swaps = [with_best(fewer) for fewer in without_one]
        best = min([*closings, with_best(sites), *swaps], key=problem.cost)
        if problem.cost(best) >= problem.cost(sites):
            break
        sites = best
    if problem.in_use.any() and problem.cost(problem.in_use) <= problem.cost(sites):
        return problem.in_use
    return sites


def optimal(problem: PlacementProblem) -> Flags:
    """By HiGHS. The variables say which sites are open, and then how much of each node with UEs each site serves."""
    from scipy import optimize, sparse

    served = problem.ue_share > 0
    sites = len(problem)
    nodes = int(np.count_nonzero(served))
    if not nodes:
        return problem.only(problem.charge_ms.argmin())
    each_node = sparse.kron(sparse.eye_array(nodes), np.ones((1, sites)))
    each_site = sparse.kron(np.ones((nodes, 1)), sparse.eye_array(sites))
    wholly_served = optimize.LinearConstraint(sparse.hstack([sparse.csr_array((nodes, sites)), each_node]), 1, 1)
    only_if_open = optimize.LinearConstraint(sparse.hstack([-each_site, sparse.eye_array(nodes * sites)]), ub=0)
    costs_ms = np.concatenate([problem.charge_ms, (problem.ue_share[:, None] * problem.path_ms)[served].ravel()])
    is_whole = np.concatenate([np.ones(sites, int), np.zeros(nodes * sites, int)])
    solution = optimize.milp(
        costs_ms / (problem.scale_ms or 1),
        integrality=is_whole,
        bounds=optimize.Bounds(0, 1),
        constraints=[wholly_served, only_if_open],
        options={"mip_rel_gap": 0},
    )
    if solution.x is None:
        raise RuntimeError(f"HiGHS found no placement: {solution.message}")
    return np.asarray(solution.x[:sites] > 0.5)
