"""Makes a gain map from TR 38.901's urban models, with line of sight and shadowing that are consistent in space."""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Positions, Values
from e2proto.errors import InputError
from e2sim.radio import pathloss
from e2sim.radio.antennas import element_gain_db
from e2sim.radio.cells import Cell, ways_from
from e2sim.radio.gainmap import GainMap, megabytes_to_make
from e2sim.randomness import stream
from e2sim.scenario.limits import MAX_MAP_MB
from e2sim.scenario.settings import ChannelSettings, Model

# Page's curve, (1 + tanh(a x + b x^3)) / 2, which stays within that error of the normal distribution function.
_ROUGH_A = 0.7978846
_ROUGH_B = 0.0356774
_ROUGH_ERROR = 2e-4


class Mast(NamedTuple):
    """Cells that share their line of sight and shadowing."""

    position: complex
    model: Model
    cells: dict[int, Cell]
    """By index."""


@lru_cache(maxsize=1)  # The arms of a comparison run one after another on the same seed.
def urban_map(
    channel: ChannelSettings,
    cells: tuple[Cell, ...],
    corner: complex,
    *,
    wrap: tuple[complex, ...],
    ue_height_m: float,
    seed: int,
) -> GainMap:
    """A map from the origin to `corner`. It has the pattern of a sector's elements, and not yet its beam."""
    shape = tuple(math.ceil(side_m / channel.resolution_m) + 1 for side_m in (corner.imag, corner.real))
    megabytes = megabytes_to_make(shape, len(cells))
    if megabytes > MAX_MAP_MB:
        raise InputError(
            f"the gain map of {corner.real:,.0f} by {corner.imag:,.0f} m would take {megabytes:,.0f} MB, "
            f"over the limit of {MAX_MAP_MB} MB: raise channel.resolution_m, or lower cells.count or cells.spacing_m"
        )
    rng = stream(seed, "shadowing")
    all_masts = masts(cells, channel.model)
    sight_field = CorrelatedField(shape, pathloss.LOS_CORRELATION_M / channel.resolution_m)
    shadow_fields = {
        model: CorrelatedField(shape, pathloss.SHADOWING[model].correlation_m / channel.resolution_m)
        for model in {mast.model for mast in all_masts}
    }
    points = np.asarray(np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None], complex) * channel.resolution_m
    gain_db = np.empty((*shape, len(cells)), np.float32)
    for position, model, members in all_masts:
        ways = ways_from(position, points, wrap)
        distance_m = np.abs(ways)
        shadow = shadow_fields[model].draw(rng) * channel.shadowing_scale
        has_sight = is_under_quantile(sight_field.draw(rng), pathloss.los_probability(model, distance_m))
        for index, cell in members.items():
            link = pathloss.RadioPath(distance_m, cell.carrier.frequency_ghz, cell.height_m, ue_height_m)
            gain_db[..., index] = pathloss.gain_db(model, link, has_sight, shadow)
            if cell.azimuth_deg is not None:
                gain_db[..., index] += element_gain_db(ways, cell.height_m - ue_height_m, cell.azimuth_deg)
    return GainMap(
        cell_ids=np.array([cell.id for cell in cells]),
        cell_positions=np.array([cell.position for cell in cells]),
        resolution_m=channel.resolution_m,
        gain_db=gain_db,
        outdoors=_is_in_network(points, {mast.position for mast in all_masts}, wrap),
    )


def is_under_quantile(normal: Values, probability: Values) -> Flags:
    """Whether the standard normal distribution function of each value is under that probability.

    SciPy has that function, but takes a tenth of a second to load. A close curve decides all but the near ties.
    """
    rough = (1 + np.tanh(normal * (_ROUGH_A + _ROUGH_B * normal * normal))) / 2
    is_under: Flags = rough < probability
    is_close = np.abs(rough - probability) < _ROUGH_ERROR
    exact = [math.erfc(-value / math.sqrt(2)) / 2 for value in normal[is_close].tolist()]
    is_under[is_close] = np.array(exact, normal.dtype) < probability[is_close]
    return is_under


def masts(cells: Sequence[Cell], macro_model: Model) -> list[Mast]:
    found: dict[tuple[Hashable, Model], Mast] = {}
    for index, cell in enumerate(cells):
        model = macro_model if cell.energy_class == "macro" else "umi"
        found.setdefault((cell.site, model), Mast(cell.position, model, {})).cells[index] = cell
    return list(found.values())


def _is_in_network(points: Positions, sites: set[complex], wrap: Sequence[complex]) -> Flags:
    """Where the network repeats, the points that are nearer to one of its sites than to any copy."""
    if not wrap:
        return np.ones(points.shape, bool)
    to_site_m = np.full(points.shape, np.inf)
    to_any_m = to_site_m
    for site in sites:
        to_site_m = np.minimum(to_site_m, np.abs(points - site))
        to_any_m = np.minimum(to_any_m, np.abs(ways_from(site, points, wrap)))
    return to_site_m <= to_any_m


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
