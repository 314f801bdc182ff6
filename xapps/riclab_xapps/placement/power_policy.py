"""The controller's policy: one small network gives each UE's power, with the whole site pooled into its features."""

import numpy as np

from ric.sdk import UeReport, Values

SIZES = (12, 32, 32, 1)
EXPLORATION = 0.2  # The deviation of an action, in its units of 10 dB.
LOWEST_DB = -40
REWARD_SCALE = 2
_USUAL_SHARE = 0.15
_MOST_HARM = 10

UE_MEASUREMENTS = [
    "sinr_db",
    "rsrp_dbm",
    "neighbour_rsrp_dbm",
    "neighbour_cell",
    "tx_power_w",
    "speed_mps",
    "pdr_pct",
    "demand_prbs",
]
CELL_MEASUREMENTS = ["max_power_w", "site_latency_ms", "prbs_available"]


def harm(ues: UeReport) -> Values:
    """The PDR that each UE's interference would take from the site's other UEs at full power, to first order."""
    cells = ues.cells
    serving = cells.at(ues.serving_cell)
    pdr = _or_zero(ues.pdr_pct / 100)
    # If PDR = exp(-k / SINR), it falls by -PDR ln PDR for each time that the noise and interference are added again.
    sensitivity = -pdr * np.log(np.maximum(pdr, 1e-9))
    signal_dbm = ues.rsrp_dbm + 10 * np.log10(np.maximum(ues.tx_power_w / serving.max_power_w, 1e-9))
    disturbance_dbm = signal_dbm - ues.sinr_db
    added_disturbance = 10 ** ((ues.neighbour_rsrp_dbm - disturbance_dbm[:, None]) / 10)  # (UEs, neighbours)
    losses = _or_zero(sensitivity[:, None] * added_disturbance)
    is_cell = ues.neighbour_cell[..., None] == cells.id  # (UEs, neighbours, cells)
    loss_by_cell = np.where(is_cell, losses[..., None], 0).sum(axis=(0, 1))
    serving_loss = np.where(ues.serving_cell[:, None] == cells.id, loss_by_cell, 0).sum(axis=1)
    return np.asarray(np.minimum(serving_loss * ues.demand_prbs / serving.prbs_available, _MOST_HARM))


def observe(ues: UeReport, harms: Values, peers_power_share: float, power_price: float) -> Values:
    """(UEs, 12): the paper's state (latency, SNR, the peers' mean power), and what tells interference from noise."""
    cells = ues.cells.at(ues.serving_cell)
    share = np.maximum(ues.tx_power_w / cells.max_power_w, 10 ** (LOWEST_DB / 10))
    lead_db = np.fmin(ues.rsrp_dbm[:, None] - ues.neighbour_rsrp_dbm[:, :2], 40)
    features = (
        (ues.sinr_db - 10 * np.log10(share) - 20) / 10,
        (ues.rsrp_dbm + 90) / 10,
        lead_db[:, 0] / 10 - 1,
        lead_db[:, 1] / 10 - 1,
        ues.speed_mps / 10,
        cells.site_latency_ms / 50,
        np.log10(share.mean()) + 1,
        np.log10(max(peers_power_share, 1e-4)) + 1,
        np.log10(len(ues)) - 1.5,
        np.log10(len(ues) / len(ues.cells)) - 0.7,
        np.log(power_price / 0.5),
        np.log1p(harms / power_price),
    )
    matrix = np.empty((len(features), len(share)))
    for row, feature in enumerate(features):
        matrix[row] = feature
    return np.asarray(_or_zero(matrix.T).clip(-4, 4), np.float32)


def _or_zero(values: Values) -> Values:
    """In place of NaN. np.nan_to_num takes five times as long."""
    return np.where(np.isnan(values), 0, values)


def baseline(ues: UeReport, present_share: Values, price: float) -> Values:
    """Roughly each UE's reward at a usual power. No action changes it, so taking it off only takes off noise."""
    full_power_sinr = 10 ** (ues.sinr_db.astype(float) / 10) / np.maximum(present_share, 1e-9)
    return np.asarray(0.93 * np.exp(-1 / (_USUAL_SHARE * full_power_sinr)) - price * _USUAL_SHARE)


def power_share(actions: Values) -> Values:
    """Of the highest power. An action is in units of 10 dB, and 0 is a tenth."""
    return np.asarray(10 ** (actions.astype(float) - 1).clip(LOWEST_DB / 10, 0))
