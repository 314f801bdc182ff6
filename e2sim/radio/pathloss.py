"""Urban propagation by TR 38.901, with an effective environment height of 1 m."""

from typing import NamedTuple

import numpy as np

from e2proto.arrays import Flags, Values
from e2sim.scenario.settings import Model

_LIGHT_M_PER_S = 3e8
_NEAREST_M = 10  # The model holds from here.


class Shadowing(NamedTuple):
    los_db: float
    nlos_db: float
    correlation_m: float


# Tables 7.4.1-1 and 7.5-6. One field serves both states, with the correlation distance of NLOS.
SHADOWING: dict[Model, Shadowing] = {"uma": Shadowing(4, 6, 50), "umi": Shadowing(4, 7.82, 13)}
LOS_CORRELATION_M = 50  # Table 7.6.3.1-2.


class RadioPath(NamedTuple):
    distance_m: Values
    """Along the ground."""
    ghz: float
    cell_height_m: float
    ue_height_m: Values | float


def gain_db(model: Model, link: RadioPath, has_sight: Flags, shadow: Values) -> Values:
    """`shadow` is in standard deviations."""
    shadowing = SHADOWING[model]
    los_gain_db = shadow * shadowing.los_db - path_loss_db(model, True, *link)
    nlos_gain_db = shadow * shadowing.nlos_db - path_loss_db(model, False, *link)
    return np.where(has_sight, los_gain_db, nlos_gain_db)


def path_loss_db(
    model: Model, los: bool, distance_m: Values, ghz: float, cell_m: float, ue_m: Values | float
) -> Values:
    """Table 7.4.1-1, without shadowing. `distance_m` is along the ground; `cell_m` and `ue_m` are heights."""
    distance_m = np.maximum(distance_m, _NEAREST_M)
    log_d = np.log10(np.hypot(distance_m, cell_m - ue_m))
    log_f = np.log10(ghz)
    breakpoint_m = 4 * (cell_m - 1) * (ue_m - 1) * ghz * 1e9 / _LIGHT_M_PER_S
    log_break = np.log10(breakpoint_m**2 + (cell_m - ue_m) ** 2)
    if model == "uma":
        near = 28 + 22 * log_d
        far = 28 + 40 * log_d - 9 * log_break
        blocked = 13.54 + 39.08 * log_d + 20 * log_f - 0.6 * (ue_m - 1.5)
    else:
        near = 32.4 + 21 * log_d
        far = 32.4 + 40 * log_d - 9.5 * log_break
        blocked = 22.4 + 35.3 * log_d + 21.3 * log_f - 0.3 * (ue_m - 1.5)
    clear = np.where(distance_m <= breakpoint_m, near, far) + 20 * log_f
    return np.asarray(clear if los else np.maximum(clear, blocked))


def los_probability(model: Model, distance_m: Values, ue_height_m: Values | float = 1.5) -> Values:
    """Table 7.4.2-1. `distance_m` is the part of the way that is outdoors."""
    certain = 18 / np.maximum(distance_m, 18)
    if model == "umi":
        return np.asarray(certain + np.exp(-distance_m / 36) * (1 - certain))
    at_street = certain + np.exp(-distance_m / 63) * (1 - certain)
    above = (np.maximum(ue_height_m - 13, 0) / 10) ** 1.5
    return np.asarray(at_street * (1 + above * 1.25 * (distance_m / 100) ** 3 * np.exp(-distance_m / 150)))
