"""UEs that stay in buildings, behind the walls of TR 38.901 clause 7.4.3.1."""

import numpy as np

from e2proto.arrays import Counts, Flags, Ids, Indexes, Positions, Values
from e2sim.radio import pathloss
from e2sim.radio.antennas import element_gain_db
from e2sim.radio.beams import Beams
from e2sim.radio.cells import Cells, ways_from
from e2sim.radio.channel import Movement
from e2sim.radio.gainmap import GainMap, Pixels
from e2sim.radio.urban import masts
from e2sim.randomness import pick_share
from e2sim.scenario.settings import Scenario

_FLOOR_M = 3
_GROUND_FLOOR_M = 1.5
_DEEPEST_M = 25
_LOSS_DB_PER_M = 0.5
_LOW_LOSS_DEVIATION_DB = 4.4
_HIGH_LOSS_DEVIATION_DB = 6.5


def wall_loss_db(ghz: Values, is_high_loss: Flags) -> Values:
    """Tables 7.4.3-1 and 7.4.3-2: concrete with 30% of plain glass, or with 70% of glass that reflects heat."""
    concrete = 10 ** (-(5 + 4 * ghz) / 10)
    low = 0.3 * 10 ** (-(2 + 0.2 * ghz) / 10) + 0.7 * concrete
    high = 0.7 * 10 ** (-(23 + 0.3 * ghz) / 10) + 0.3 * concrete
    return np.asarray(5 - 10 * np.log10(np.where(is_high_loss, high, low)))


class IndoorSource:
    """They do not move, so each has one gain to each cell, which only a tilt changes."""

    def __init__(self, ue_ids: Ids, scenario: Scenario, cells: Cells, area: GainMap, rng: np.random.Generator) -> None:
        """`area` is without the sectors' beams."""
        count = len(ue_ids)
        self.ue_ids = ue_ids
        self._cells = cells
        depth_m = rng.uniform(0, _DEEPEST_M, (2, count)).min(axis=0)
        is_high_loss = pick_share(rng, count, scenario.ues.high_loss_share)
        deviation_db = np.where(is_high_loss, _HIGH_LOSS_DEVIATION_DB, _LOW_LOSS_DEVIATION_DB)
        inside_db = _LOSS_DB_PER_M * depth_m + deviation_db * rng.standard_normal(count)
        loss_db = wall_loss_db(cells.frequency_ghz, is_high_loss[:, None]) + inside_db[:, None]

        if scenario.channel.map:  # It was traced at street level only.
            self._position: Positions = rng.choice(area.wall_points(), count)
            height_m = np.full(count, _GROUND_FLOOR_M)
            outside_db = area.gains_db(self._position)
        else:
            self._position = rng.choice(area.outdoor_points(), count)
            lowest, highest = scenario.ues.floors
            floors = rng.integers(lowest, highest + 1, count)
            height_m = _GROUND_FLOOR_M + _FLOOR_M * rng.integers(floors)
            outside_db = self._gain_to_wall_db(scenario, height_m, depth_m, rng)
        self._beams = Beams(cells, self._position, height_m, (outside_db - loss_db).astype(np.float32))

    def count(self, times_us: Counts) -> Counts:
        return np.full(len(times_us), len(self.ue_ids))

    def move(self, times_us: Counts) -> Movement:
        position = np.tile(self._position, len(times_us))
        return Movement(ue_ids=[self.ue_ids] * len(times_us), position=position, speed_mps=np.zeros(len(position)))

    def rsrp_dbm(self, times_us: Counts, movement: Movement) -> Values:
        self._beams.follow()
        return np.tile(self._beams.gain_db + self._cells.element_dbm, (len(times_us), 1))

    def pixels(self, movement: Movement) -> Pixels:
        """Each has one of its own."""
        corner = np.zeros(len(self.ue_ids), np.float32)
        return Pixels(np.arange(len(self.ue_ids)), corner, corner)

    def corners_dbm(self, pixels: Indexes) -> Values:
        self._beams.follow()
        return np.tile(self._beams.gain_db[pixels] + self._cells.element_dbm, (4, 1, 1))

    def _gain_to_wall_db(
        self, scenario: Scenario, height_m: Values, depth_m: Values, rng: np.random.Generator
    ) -> Values:
        """(UEs, cells). Each UE has its own line of sight and shadowing to each mast."""
        cells = self._cells
        count = len(self.ue_ids)
        gain_db = np.empty((count, len(cells)))
        for position, model, members in masts(cells.each, scenario.channel.model):
            ways = ways_from(position, self._position, cells.wrap)
            distance_m = np.abs(ways)
            has_sight = rng.random(count) < pathloss.los_probability(model, distance_m - depth_m, height_m)
            shadow = rng.standard_normal(count) * scenario.channel.shadowing_scale
            for index, cell in members.items():
                link = pathloss.RadioPath(distance_m, cell.carrier.frequency_ghz, cell.height_m, height_m)
                gain_db[:, index] = pathloss.gain_db(model, link, has_sight, shadow)
                if cell.azimuth_deg is not None:
                    gain_db[:, index] += element_gain_db(ways, cell.height_m - height_m, cell.azimuth_deg)
        return gain_db
