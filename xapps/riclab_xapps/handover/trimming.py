"""The second lever of `lookahead`: less power for a UE with SINR to spare, where other cells' UEs gain more by it.

This is interference pricing. Each cell has a price, which is what its power takes from the UEs of the others. Each UE
gets the power at which its own value, less that price, is greatest.
"""

from collections.abc import MutableMapping
from typing import Any

import numpy as np

from ric.sdk import NO_CELL, Flags, Outcome, PerId, TxPower, UeReport, Values
from riclab_xapps.handover.link import (
    DB_PER_NEPER,
    TOP_RATE_SINR_DB,
    Forecast,
    expected_goodput_mbps,
    needed_sinr_db,
    service_chance,
    sum_by_cell,
    usual_prbs,
)

_TRIMS_DB = np.arange(0, 20.1, 0.5)  # To choose from. Past 20 dB, 1% of the interference is left to remove.
_SHARES = 10 ** (-_TRIMS_DB / 10)
_LEAST_CHANGE_DB = 1  # About one MCS. A smaller change is not sent, unless it is to full power.
_LEAST_GAIN = 1e-3  # A trim that the network gains less by is not made.
_MARGIN_DB = 3  # A trim leaves this much over the SINR that the UE needs.
_PRICE_MEMORY_MS = 300  # All cells answer each other at once, and would overshoot on the latest prices alone.


def trim_db(ues: UeReport) -> Values:
    """How far each UE's power is under its cell's highest. A UE with no cell takes the highest of any."""
    highest_w = ues.cells.max_power_w.max(initial=0)
    max_power_w = np.nan_to_num(ues.cells.at(ues.serving_cell).max_power_w, nan=highest_w)
    trims_db: Values = 10 * np.log10(max_power_w / np.maximum(ues.tx_power_w, 1e-9))
    return np.nan_to_num(trims_db).clip(0)


def radiated_share(ues: UeReport, trims_db: Values) -> Values:
    """(cells,): the share of its highest power that each radiates, which is its load if no UE is trimmed."""
    in_cell = ues.serving_cell == ues.cells.id[:, None]
    radiated_prbs = np.nan_to_num(ues.prbs) * 10 ** (-trims_db / 10)
    return np.asarray(np.where(in_cell, radiated_prbs, 0).sum(axis=1) / ues.cells.prbs_available)


class Trimmer:
    """It goes by the powers that are reported, not by those it sent, so a control that fails is simply sent again."""

    def __init__(self) -> None:
        self._price = PerId(0.0)
        self._time_ms = -np.inf

    def control(
        self, ues: UeReport, forecast: Forecast, *, settled: Flags, softness_db: float, goodput_weight: float
    ) -> TxPower:
        """Only a `settled` UE is trimmed: a power setting follows a UE to its next cell, where it may need more."""
        attached = ues.serving_cell != NO_CELL
        is_session = ~np.isnan(ues.demand_mbps)
        granted_prbs = np.nan_to_num(ues.prbs)
        prbs = np.where(is_session, usual_prbs(ues), granted_prbs.clip(1))
        needed_db = needed_sinr_db(prbs)

        def value(sinr_db: Values) -> Values:
            """Of SINRs in the shape (UEs, any), in units of one UE's escape from outage."""
            chance = service_chance(sinr_db - needed_db[:, None], softness_db)
            return chance + goodput_weight * expected_goodput_mbps(sinr_db, prbs[:, None])

        present_db = trim_db(ues)
        full_sinr_db = forecast.sinr_db[:, 0]
        around = value((full_sinr_db - present_db)[:, None] + np.array([-1, 1]))
        wants_data = attached & (ues.demand_mbps != 0)
        value_per_db = np.where(wants_data, (around[:, 1] - around[:, 0]) / 2, 0)
        price = self._update_price(ues, forecast, value_per_db)[forecast.cell[:, 0]]

        # A session would make up for a slower MCS with more PRBs, which its cell may not have.
        floor_db = np.where(is_session, TOP_RATE_SINR_DB, needed_db) + _MARGIN_DB
        spare_db = np.minimum(full_sinr_db, ues.sinr_db + present_db) - floor_db
        is_allowed = settled[:, None] & (spare_db[:, None] >= _TRIMS_DB)
        own_value = value(full_sinr_db[:, None] - _TRIMS_DB)
        full_power_harm = price * granted_prbs / ues.cells.prbs_available[forecast.cell[:, 0]]
        gain = own_value - own_value[:, :1] + full_power_harm[:, None] * (1 - _SHARES)
        choice = np.where(is_allowed & (gain > _LEAST_GAIN), gain, 0).argmax(axis=1)  # With no gain, the first: 0 dB.

        wanted_db = _TRIMS_DB[choice]
        is_far = np.abs(wanted_db - present_db) >= _LEAST_CHANGE_DB
        needs_full_power = (choice == 0) & (present_db > 0)
        rows = np.flatnonzero(attached & (is_far | needs_full_power))
        power_w = ues.cells.max_power_w[forecast.cell[rows, 0]] * _SHARES[choice[rows]]
        reasons = [_reason(wanted_db[row], full_sinr_db[row], gain[row, choice[row]]) for row in rows]
        return TxPower(ue=ues.id[rows], power_w=power_w, reason=reasons)

    def _update_price(self, ues: UeReport, forecast: Forecast, value_per_db: Values) -> Values:
        """(cells,): what the others' UEs would lose, at the present slope, if it radiated all its power more."""
        harm = DB_PER_NEPER * value_per_db[:, None] * forecast.interference_share
        latest = sum_by_cell(ues.cells, forecast.cell, harm)
        price = self._price.align(ues.cells.id)
        price += -np.expm1((self._time_ms - ues.time_ms) / _PRICE_MEMORY_MS) * (latest - price)
        self._time_ms = ues.time_ms
        return price


def _reason(wanted_db: float, full_sinr_db: float, gain: float) -> str:
    if wanted_db == 0:
        return f"full power, for a predicted SINR of {full_sinr_db:.1f} dB"
    return f"{wanted_db:.1f} dB off a predicted SINR of {full_sinr_db:.1f} dB, gain {gain:.3f}"


class _FullPower(TxPower):
    """Its outcomes are told by their type from those of trims that were still on their way."""


class Restorer:
    """Gives every UE its full power back once trimming has ended. The store carries that duty through a restart."""

    def __init__(self, store: MutableMapping[str, Any], network: str) -> None:
        self._store = store
        self._key = f"trimmed/{network}"
        self._ids = np.empty(0, np.int64)
        self._is_restored = PerId(False)
        self._trim_db = PerId(0.0)

    @property
    def is_due(self) -> bool:
        return self._key in self._store

    def note(self, ues: UeReport, trims_db: Values) -> None:
        """Call it whenever trims may be sent."""
        if not self.is_due:
            self._store[self._key] = True
        self._is_restored.align(ues.id)[:] = False
        self._trim_db.align(ues.id)[:] = trims_db

    def remaining_db(self, ues: UeReport) -> Values:
        """Each UE's trim as it was last seen, for a report that has no powers."""
        return self._trim_db.align(ues.id)

    def control(self, ues: UeReport) -> TxPower:
        """Even a UE that is reported at full power gets a row, because a trim may be on its way to it."""
        self._ids = ues.id
        is_owed = ~self._is_restored.align(ues.id)
        self._trim_db.align(ues.id)[:] = np.where(is_owed, trim_db(ues), 0)
        owed = ues[is_owed & (ues.serving_cell != NO_CELL)]
        power_w = ues.cells.at(owed.serving_cell).max_power_w
        return _FullPower(ue=owed.id, power_w=power_w, reason="full power, because power=false")

    def ended(self, outcome: Outcome) -> None:
        # After a conflict the UE's power is another xApp's affair, and without the permission it never was ours.
        if isinstance(outcome.control, _FullPower) and outcome.cause in ("applied", "conflict", "not_permitted"):
            self._is_restored.put(outcome["ue"], True)
            self._trim_db.put(outcome["ue"], 0)
            if self._is_restored.align(self._ids).all():
                self._store.pop(self._key, None)
