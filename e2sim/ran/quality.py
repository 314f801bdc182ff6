"""DERRIC's packet delivery ratio, which the KPIs, the reports and recordings share."""

import numpy as np

from e2proto.arrays import Values
from e2sim.radio.environment import Environment
from e2sim.ran.block import Block
from e2sim.scenario.settings import Scenario


class Quality:
    def __init__(self, scenario: Scenario, environment: Environment) -> None:
        self._alpha = scenario.power.pdr_alpha
        self._threshold = 10 ** (scenario.power.pdr_threshold_db / 10)
        self._cell_position = environment.cells.position
        area = environment.area
        self._side_m = max(area.corner.real, area.corner.imag) if area else np.nan

    def delivery_ratio(self, block: Block) -> Values:
        """For each row of UEs: exp(-alpha * d * N_c), times the chance that Rayleigh fading leaves its SINR enough."""
        distance = np.abs(block.position - self._cell_position[block.cell]) / self._side_m
        controller = block.step * block.cell_count + block.host[block.cell_row]  # Each step has its own numbers.
        load = np.bincount(controller, block.attached)[controller]
        fading = self._threshold / np.maximum(block.sinr, 1e-20)
        return np.asarray(np.exp(-self._alpha * distance * load - fading))
