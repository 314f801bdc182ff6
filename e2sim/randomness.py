"""One stream for each source of randomness, so that drawing from one never shifts another."""

import numpy as np

from e2proto.arrays import Flags


def stream(seed: int, source: str) -> np.random.Generator:
    """The random numbers of one source in the run with this seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(source.encode())))


def pick_share(rng: np.random.Generator, count: int, share: float) -> Flags:
    """Picks just that share of `count`, at random."""
    return rng.permutation(count) < round(share * count)
