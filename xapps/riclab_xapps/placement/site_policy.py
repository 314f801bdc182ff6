"""The orchestrator's policy: it opens sites one at a time, until it chooses to stop.

One small network scores every option, with the whole domain pooled into each one's features. So one set of weights
serves any number of nodes.
"""

from typing import NamedTuple

import numpy as np

from ric.sdk import Flags, Values
from riclab_xapps.placement.problem import CONTROLLER_CHARGE, PlacementProblem
from riclab_xapps.placement.rollout import NONE, Rollout
from riclab_xapps.weights import Mlp

SIZES = (17, 32, 32, 1)
STOP = 0  # The first option. Each node follows.
# An option's features: whether it is open, whether it is STOP, those of its node, and those of the whole domain.
IS_OPTION = 0
_IS_STOP = 1
_OF_NODE = slice(2, 11)
_AGAINST_BEST = 3  # One of those of its node.
_OF_DOMAIN = slice(11, 17)
SHARPNESS = 10  # Times the network's scores, so that the paper's small learning rate can reach a firm choice.
REWARD_SCALE = 0.25


class Exploration(NamedTuple):
    """Where sampled decisions go, and what draws them."""

    rollout: Rollout
    rng: np.random.Generator


def choose_sites(
    problem: PlacementProblem, peers_controllers: float, actor: Mlp, exploration: Exploration | None = None
) -> Flags:
    """The best-scored options or, to learn from, a sample of them. A step's reward is the cost that it saves."""
    sites = np.zeros(len(problem), bool)
    last_decision = None
    while True:
        options, saving = _options(problem, sites, peers_controllers)
        scores = np.where(options[:, IS_OPTION] > 0, SHARPNESS * actor(options)[:, 0], -np.inf)
        if exploration is None:
            action = int(scores.argmax())
        else:
            rollout, rng = exploration
            action = int((scores + rng.gumbel(size=len(scores))).argmax())  # A draw from the scores' softmax.
            decision = rollout.add(options[None], np.array([action]))
            rollout.reward(decision, REWARD_SCALE * saving[action], following=NONE)
            if last_decision is not None:
                rollout.following[last_decision] = decision
            last_decision = decision
        if action == STOP:
            return sites
        sites = sites | problem.only(action - 1)


def _options(problem: PlacementProblem, sites: Flags, peers_controllers: float) -> tuple[Values, Values]:
    """The features (options, 17), and the cost that each option saves in charges for a controller."""
    scale_ms = problem.scale_ms or 1e-9
    is_first = not sites.any()
    costs_ms = problem.costs_with_one_more(sites)
    # With no site open there is no cost to save on yet, so the first is measured against the best first.
    present_cost_ms = costs_ms.min() if is_first else problem.cost(sites)
    saving = (present_cost_ms - costs_ms) / (CONTROLLER_CHARGE * scale_ms)
    best_saving = saving[~sites].max(initial=-1)

    nearest_ms = problem.path_ms[:, sites].min(axis=1, initial=2 * problem.path_ms.max())
    present_path_ms = np.zeros(len(problem)) if is_first else nearest_ms
    # (nodes, candidates): the share of UEs that would move to a candidate.
    won = np.where(problem.path_ms < nearest_ms[:, None], problem.ue_share[:, None], 0)
    won_share = won.sum(axis=0)
    won_latency_ms = (won * problem.latency_ms).sum(axis=0) / (won_share + 1e-9)
    share_nearby = problem.ue_share @ np.exp(-problem.latency_ms / (0.15 * scale_ms))
    of_node = [
        np.arcsinh(saving),
        np.arcsinh(saving - best_saving),
        present_path_ms / scale_ms,
        problem.orchestrator_ms / scale_ms,
        10 * problem.ue_share,
        10 * share_nearby,
        5 * won_share,
        won_latency_ms / scale_ms,
        np.where(problem.in_use, 2.0, 0.0),
    ]
    of_domain = [
        np.arcsinh(best_saving),
        np.count_nonzero(sites) / 5,
        is_first,
        problem.ue_share @ present_path_ms / scale_ms,
        problem.ue_share.sum(),
        peers_controllers / 10,
    ]

    options = np.zeros((1 + len(problem), SIZES[0]), np.float32)
    options[STOP, IS_OPTION] = not is_first
    options[STOP, _IS_STOP] = 1
    options[STOP, _AGAINST_BEST] = np.arcsinh(-best_saving)  # Stopping saves nothing.
    options[1:, IS_OPTION] = ~sites
    options[1:, _OF_NODE] = np.transpose(of_node)
    options[:, _OF_DOMAIN] = of_domain
    return options.clip(-10, 10), np.append(0, saving)
