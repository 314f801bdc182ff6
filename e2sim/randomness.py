"""One stream for each source of randomness, so that drawing from one never shifts another."""

import numpy as np

from e2proto.arrays import Counts, Flags, Values


def stream(seed: int, source: str) -> np.random.Generator:
    """The random numbers of one source in the run with this seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(source.encode())))


def pick_share(rng: np.random.Generator, count: int, share: float) -> Flags:
    """Picks just that share of `count`, at random."""
    return rng.permutation(count) < round(share * count)


def evenly_spread(numbers: Counts | int) -> Values:
    """A fraction for each whole number. Those of any run of numbers cover 0 to 1 more evenly than random ones."""
    golden_ratio = (1 + 5**0.5) / 2
    return np.asarray(numbers % 2**20 * golden_ratio % 1)
