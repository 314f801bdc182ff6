"""Two measures of what a UE gets, which the KPIs, the reports and the dashboard share."""

import numpy as np

from e2proto.arrays import Flags, Indexes, Positions, Values
from e2sim.radio.environment import Environment
from e2sim.scenario.settings import Scenario


class Quality:
    """Its functions take one row for each UE, or for each UE in each of several steps."""

    def __init__(self, scenario: Scenario, environment: Environment) -> None:
        self._outage_mbps = scenario.traffic.outage_mbps
        self._alpha = scenario.power.pdr_alpha
        self._threshold = 10 ** (scenario.power.pdr_threshold_db / 10)
        self._cell_position = environment.cells.position
        area = environment.area
        self._side_m = max(area.corner.real, area.corner.imag) if area else np.nan

    def needed_mbps(self, wanted_mbps: Values) -> Values:
        """The least goodput that is no outage."""
        return np.fmin(wanted_mbps, self._outage_mbps)

    def delivery_ratio(
        self, *, position: Positions, cell: Indexes, controller: Indexes, attached: Flags, sinr: Values
    ) -> Values:
        """DERRIC's exp(-alpha * d * N_c), times the chance that Rayleigh fading leaves the SINR above a threshold.

        UEs with the same number in `controller` share one.
        """
        distance = np.abs(position - self._cell_position[cell]) / self._side_m
        load = np.bincount(controller, attached)[controller]
        fading = self._threshold / np.maximum(sinr, 1e-20)
        return np.asarray(np.exp(-self._alpha * distance * load - fading))
