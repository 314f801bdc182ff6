"""CRITIC weights and TOPSIS scores.

A matrix is (alternatives, criteria). `benefit` and the weights have one value for each criterion; a cost is no benefit.
"""

import numpy as np

from e2proto.arrays import Flags, Values


def critic_weights(matrix: Values, benefit: Flags) -> Values:
    """A criterion weighs by its contrast, and by its disagreement with the others. One with no contrast weighs 0."""
    useful = _has_contrast(matrix)
    if np.count_nonzero(useful) < 2:
        return equal_weights(matrix)
    scaled = _scaled(matrix[:, useful], benefit[useful])
    contrast = scaled.std(axis=0, ddof=1)
    disagreement = (1 - np.corrcoef(scaled, rowvar=False)).sum(axis=0)
    information = contrast * disagreement
    if information.sum() < 1e-9:  # They all agree.
        return equal_weights(matrix)
    weights = np.zeros(len(useful))
    weights[useful] = information / information.sum()
    return weights


def equal_weights(matrix: Values) -> Values:
    useful = _has_contrast(matrix)
    weights = np.zeros(len(useful))
    if useful.any():
        weights[useful] = 1 / np.count_nonzero(useful)
    return weights


def topsis(matrix: Values, benefit: Flags, weights: Values) -> Values:
    """From 0 at the worst of every criterion to 1 at the best. Alternatives that nothing tells apart all get 0.5."""
    useful = _has_contrast(matrix)
    if not useful.any():
        return np.full(len(matrix), 0.5)
    weighted = _scaled(matrix[:, useful], benefit[useful]) * weights[useful]
    to_best = np.linalg.norm(weighted - weighted.max(axis=0), axis=1)
    to_worst = np.linalg.norm(weighted - weighted.min(axis=0), axis=1)
    return np.asarray(to_worst / (to_best + to_worst))


def _scaled(matrix: Values, benefit: Flags) -> Values:
    """Each criterion from 0 for its worst alternative to 1 for its best."""
    oriented = np.where(benefit, matrix, -matrix)
    return np.asarray((oriented - oriented.min(axis=0)) / np.ptp(oriented, axis=0))


def _has_contrast(matrix: Values) -> Flags:
    """False for a constant column, and for one that some alternative does not define."""
    return np.asarray(np.ptp(matrix, axis=0) > 1e-12 * np.abs(matrix).max(axis=0))
