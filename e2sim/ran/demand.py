"""What each UE's applications ask for: sessions, a constant rate, bursts or a full buffer, through the day."""

import math

import numpy as np

from e2proto.arrays import Flags, Indexes, Values
from e2sim.ran.slices import Slices
from e2sim.ran.ues import Ues
from e2sim.randomness import stream
from e2sim.scenario.settings import Scenario

_HOURS_A_DAY = 24


class Demand:
    """It works on the table's columns for demand. `full_mbps` is more than any cell can carry."""

    def __init__(self, scenario: Scenario, slices: Slices, full_mbps: float, seed: int) -> None:
        self._settings = settings = scenario.traffic
        self._slices = slices
        self._full_mbps = full_mbps
        self._rng = stream(seed, "sessions")
        self._burst_rng = stream(seed, "bursts")
        self._step_s = scenario.step_ms / 1000
        period_s = scenario.steps(settings.period_ms) * self._step_s
        self._busy_share = settings.session_s / (settings.session_s + settings.idle_s)
        # An on/off process with exponential times forgets its state at this rate.
        self._renewal = -math.expm1(-period_s / settings.session_s - period_s / max(settings.idle_s, 1e-9))
        self._memory = math.exp(-period_s / settings.drift_s)
        self._usual_buffer_mbps = settings.downlink_mbps * settings.buffer_ms / scenario.step_ms
        self._burst_mbps = settings.burst_mbit / self._step_s  # What sends one in a step.
        self._daily_scale = self._scale_at(0)

        models = np.array([model or settings.model for model in slices.traffic])
        self._has_sessions: Flags = models == "sessions"  # Each of these is by slice.
        self.has_bursts: Flags = models == "bursts"
        self.has_full_buffer: Flags = models == "full_buffer"
        self.is_all_streams = not (self.has_bursts | self.has_full_buffer).any()

    def welcome(self, ues: Ues, arrived: Indexes) -> None:
        ues.in_session[arrived] = self._rng.random(len(arrived)) < self._busy_share
        ues.downlink_drift[arrived] = self._rng.standard_normal(len(arrived))
        ues.uplink_drift[arrived] = self._rng.standard_normal(len(arrived))
        self._set_demand(ues)

    def start_period(self, ues: Ues, time_us: int) -> None:
        is_renewed = self._rng.random(len(ues)) < self._renewal
        is_busy = self._rng.random(len(ues)) < self._busy_share
        ues.in_session = np.where(is_renewed, is_busy, ues.in_session)
        for drift in (ues.downlink_drift, ues.uplink_drift):
            drift *= self._memory
            drift += math.sqrt(1 - self._memory**2) * self._rng.standard_normal(len(ues))
        self._daily_scale = self._scale_at(time_us)
        self._set_demand(ues)

    def arrivals_mbps(self, ues: Ues) -> Values:
        """This step's new downlink data. Bursts come at random, so as to make the UE's demand on average."""
        if self.is_all_streams:
            return ues.downlink_demand_mbps
        is_bursty = self.has_bursts[ues.slice]
        bursts = self._burst_rng.poisson(np.where(is_bursty, ues.downlink_demand_mbps / self._burst_mbps, 0))
        return np.where(is_bursty, bursts * self._burst_mbps, ues.downlink_demand_mbps).astype(np.float32)

    def _scale_at(self, time_us: int) -> float:
        profile = self._settings.daily_profile
        if not profile:
            return 1
        hours = np.linspace(0, _HOURS_A_DAY, len(profile), endpoint=False)
        hour = self._settings.start_hour + time_us / 3.6e9
        return float(np.interp(hour, hours, profile, period=_HOURS_A_DAY))

    def _set_demand(self, ues: Ues) -> None:
        """The arrays are replaced and not changed, since the KPIs keep those of earlier steps."""
        settings = self._settings
        slices = self._slices
        scale = (slices.demand_scale * slices.surge * self._daily_scale)[ues.slice]
        ues.downlink_demand_mbps = self._factor(ues, ues.downlink_drift) * settings.downlink_mbps * scale
        ues.uplink_demand_mbps = self._factor(ues, ues.uplink_drift) * settings.uplink_mbps * scale
        buffer_scale = slices.demand_scale * np.maximum(slices.surge * self._daily_scale, 1)
        buffer_mbps = self._usual_buffer_mbps * buffer_scale
        if not self.is_all_streams:
            ues.downlink_demand_mbps[self.has_full_buffer[ues.slice]] = self._full_mbps
            buffer_mbps[self.has_bursts] += settings.buffer_bursts * self._burst_mbps
        ues.buffer_mbps = buffer_mbps[ues.slice]

    def _factor(self, ues: Ues, drift: Values) -> Values:
        """With sessions it is log-normal with a mean of 1, and 0 between them. For other traffic it is 1."""
        sigma = self._settings.drift
        factor = np.where(ues.in_session, np.exp(sigma * drift - sigma**2 / 2), 0).astype(np.float32)
        factor[~self._has_sessions[ues.slice]] = 1
        return factor
