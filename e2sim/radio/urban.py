"""Makes a gain map from TR 38.901's urban models, with line of sight and shadowing that are consistent in space."""

import math
from functools import lru_cache

import numpy as np

from e2proto.arrays import Values
from e2proto.errors import InputError
from e2sim.radio import layout, pathloss
from e2sim.radio.gainmap import MAX_MAP_MB, GainMap, megabytes_to_make
from e2sim.randomness import stream
from e2sim.scenario.settings import ChannelSettings


@lru_cache(maxsize=1)  # The arms of a comparison run one after another on the same seed.
def urban_map(
    channel: ChannelSettings,
    positions: tuple[complex, ...],
    corner: complex,
    *,
    frequency_ghz: float,
    cell_height_m: float,
    ue_height_m: float,
    seed: int,
) -> GainMap:
    """A map from the origin to `corner`, of cells at those positions."""
    shape = tuple(math.ceil(side_m / channel.resolution_m) + 1 for side_m in (corner.imag, corner.real))
    megabytes = megabytes_to_make(shape, len(positions))
    if megabytes > MAX_MAP_MB:
        raise InputError(
            f"the gain map would take {megabytes:,.0f} MB, over the limit of {MAX_MAP_MB} MB: "
            "raise channel.resolution_m, or lower cells.count or cells.spacing_m"
        )
    from scipy.special import ndtr  # Slow to load, and a run on a traced map does not need it.

    rng = stream(seed, "shadowing")
    shadowing = pathloss.SHADOWING[channel.model]
    sight_field = CorrelatedField(shape, pathloss.LOS_CORRELATION_M / channel.resolution_m)
    shadow_field = CorrelatedField(shape, shadowing.correlation_m / channel.resolution_m)
    points = (np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]) * channel.resolution_m
    gain_db = np.empty((*shape, len(positions)), np.float32)
    for cell, position in enumerate(positions):
        distance_m = np.abs(points - position)
        link = (distance_m, frequency_ghz, cell_height_m, ue_height_m)
        shadow = shadow_field.draw(rng) * channel.shadowing_scale
        has_sight = ndtr(sight_field.draw(rng)) < pathloss.los_probability(channel.model, distance_m)
        los_gain_db = shadow * shadowing.los_db - pathloss.path_loss_db(channel.model, True, *link)
        nlos_gain_db = shadow * shadowing.nlos_db - pathloss.path_loss_db(channel.model, False, *link)
        gain_db[..., cell] = np.where(has_sight, los_gain_db, nlos_gain_db)
    return GainMap(
        cell_ids=layout.cell_ids(len(positions)),
        cell_positions=np.array(positions),
        resolution_m=channel.resolution_m,
        gain_db=gain_db,
        outdoors=np.ones(shape, bool),
    )


class CorrelatedField:
    """Standard normal fields whose correlation is exp(-distance / `pixels`), by circulant embedding."""

    def __init__(self, shape: tuple[int, ...], pixels: float) -> None:
        self._shape = shape
        # The transform wraps around, so leave room for opposite borders to be independent.
        self._padded = [32 * math.ceil((side + 4 * pixels) / 32) for side in shape]
        y, x = (np.fft.fftfreq(side, 1 / side) for side in self._padded)
        spectrum = np.fft.rfft2(np.exp(-np.hypot(y[:, None], x) / pixels)).real
        self._filter = np.sqrt(spectrum.clip(0)).astype(np.float32)

    def draw(self, rng: np.random.Generator) -> Values:
        """(rows, columns)"""
        noise = rng.standard_normal(self._padded, np.float32)
        field = np.fft.irfft2(np.fft.rfft2(noise) * self._filter)
        return field[: self._shape[0], : self._shape[1]]
