"""The xApp that sets each virtual base station's CPU quota for the next period."""

import logging
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from e2proto.dapps import e2_name, unpack_replies
from ric.extras import require_extra
from ric.sdk import CellReport, Control, CpuQuota, InputError, PerId, Values, XApp, on
from riclab_xapps.checkpoints import Checkpoint
from riclab_xapps.cpu_forecast.federation import DAPP, Aggregator
from riclab_xapps.cpu_forecast.hyperparameters import BY_POLICY
from riclab_xapps.cpu_forecast.margin import Margin
from riclab_xapps.cpu_forecast.model import COLUMNS, INPUTS, MEASUREMENTS, PARAMETERS, Model, observed
from riclab_xapps.weights import Weights, read_weights

log = logging.getLogger(__name__)

SCORES = 2000  # Quantiles of the calibration scores, in a file of weights.
TOPIC = "cpu-forecast.rounds"
_LIVE_RATE_SHARE = 0.1  # The model is trained already, and a node has few samples at first.
_SHAPES = {"mean": (COLUMNS,), "deviation": (COLUMNS,), "parameters": (PARAMETERS,), "scores": (SCORES,)}


def shipped(policy: str) -> Path:
    return Path(__file__).with_name(f"{policy}.safetensors")


class CpuForecast(XApp):
    """Gives each vBS its forecast need, plus a margin that holds a target for violations."""

    policy: Literal["flmr", "deepcog", "reactive", "peak"] = "flmr"
    """A federated forecast, with the loss of `flmr` or `deepcog`; the last need (`reactive`); or all (`peak`)."""
    violation_target_pct: float = Field(default=1, ge=0.05, le=50)
    """For a forecast: the share of periods in which a base station may need more CPU than its quota."""
    headroom_pct: float = Field(default=7, ge=0, le=100)
    """For `reactive`: the share of a full quota that is added to the last need."""
    learn: bool = False
    """Go on learning while it runs, by federating with a dApp in each base station."""
    round_ms: float = Field(default=5000, gt=0)
    """With `learn`: the length of a round. A base station that takes longer is left out of it."""
    weights: Path | None = None
    """A file from `riclab train cpu`. By default the shipped weights."""
    period_ms: float = Field(default=200, gt=0)
    """How often it sets the quotas."""

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        if self.policy in BY_POLICY:
            self._weights = read_weights(self.weights or shipped(self.policy), self.policy, _SHAPES)
        elif self.learn or self.weights:
            raise InputError("learn and weights apply to the policies flmr and deepcog only")
        if self.learn:
            require_extra("train", "learn=true", "torch")

    @on.start
    def begin(self) -> None:
        self.rounds = 0
        self._quota = PerId(np.nan)
        self._asked: set[int] = set()
        self._round_ends_ms = self.now_ms + self.round_ms
        self.checkpoint: Checkpoint | None = None
        if self.policy in BY_POLICY:
            self.federation = Aggregator(Model.of(self._weights), self.rng)
            self.margin = Margin(self._weights["scores"], self.violation_target_pct / 100)
        if self.learn:
            self.checkpoint = Checkpoint(
                self, model=self.policy, policy=self.policy, start=self._weights, state=self._learnt_state
            )
            if saved := self.checkpoint.read():
                self._resume(saved)

    @on.stop
    def save(self) -> None:
        if self.checkpoint:
            self.checkpoint.save()

    def _learnt_state(self) -> Weights:
        """There is no optimiser to save: each vBS starts each round with a new one."""
        assert self.federation.model
        return self.federation.model.weights() | {
            "scores": self._weights["scores"],
            "rounds": np.array([self.rounds]),
            "margin_spreads": np.array([self.margin.spreads]),
            "violation_target_pct": np.array([self.violation_target_pct], float),
        }

    def _resume(self, saved: Weights) -> None:
        self.federation.model = Model.of(saved)
        self.rounds = saved["rounds"].item()
        self.federation.round += self.rounds
        if saved["violation_target_pct"].item() == self.violation_target_pct:  # A margin fits only its own target.
            self.margin.spreads = saved["margin_spreads"].item()

    @on.cells(period_ms="period_ms", measurements=MEASUREMENTS)
    def provision(self, cells: CellReport) -> None:
        inputs, need = observed(cells)
        last_quota = self._quota.align(cells.id)
        quota: Values
        if self.policy == "peak":
            quota = np.ones(len(cells))
            reasons = ["a full quota"]
        elif self.policy == "reactive":
            quota = need + self.headroom_pct / 100
            reasons = [f"last need {last:.1%} + headroom {self.headroom_pct:g}%" for last in need]
        else:
            self.margin.learn(last_quota, need)
            quota, reasons = self._forecast(inputs)
        quota = np.fmin(quota.clip(0), 1)  # An unknown need gets a full quota.
        last_quota[:] = quota
        self.send(CpuQuota(cell=cells.id, quota_pct=100 * quota, reason=reasons))

    def _forecast(self, inputs: Values) -> tuple[Values, list[str]]:
        """Each vBS's quota and its reason, from `inputs` (vBSs, 4)."""
        model = self.federation.model
        assert model
        forecast = model.forecast(inputs)
        margin = self.margin.spreads * model.spread(inputs)
        usual, contributions = model.explain(inputs)
        reasons = []
        for need, extra, parts in zip(forecast.tolist(), margin.tolist(), contributions.tolist(), strict=True):
            by_input = ", ".join(f"{part:+.1%} for {name}" for name, part in zip(INPUTS, parts, strict=True))
            reasons.append(
                f"forecast {need:.1%}, margin {extra:+.1%}; the forecast is {usual:.1%} for usual inputs, {by_input}"
            )
        return forecast + margin, reasons

    @property
    def federation_period_ms(self) -> float | None:
        return self.round_ms / 5 if self.learn else None

    @on.cells(period_ms="federation_period_ms", measurements=[e2_name(DAPP)])
    def federate(self, cells: CellReport) -> None:
        """A round ends when every vBS that was asked, and is still there, has replied; or else when its time is up."""
        assert self.checkpoint
        present = cells.id.tolist()
        for cell, reply in zip(present, unpack_replies(cells[e2_name(DAPP)]), strict=True):
            self.federation.take(cell, reply)
        is_due = self.now_ms >= self._round_ends_ms
        all_replied = self._asked.intersection(present) <= self.federation.replies.keys()
        if self._asked and (is_due or all_replied):
            self._close_round(self.checkpoint)
        if is_due:
            self._open_round(cells)
        self.checkpoint.save_if_due()

    def _open_round(self, cells: CellReport) -> None:
        request = self.federation.open_round(BY_POLICY[self.policy]._replace(rate_share=_LIVE_RATE_SHARE))
        self._asked = set(cells.id.tolist())
        self._round_ends_ms = self.now_ms + self.round_ms
        reason = f"federation round {self.rounds + 1}"
        self.send(Control(e2_name(DAPP), cell=cells.id, request=np.tile(request, (len(cells), 1)), reason=reason))

    def _close_round(self, checkpoint: Checkpoint) -> None:
        self.rounds += 1
        used = self.federation.close_round()
        if used:
            checkpoint.note_learning()
        self.publish(TOPIC, {"round": self.rounds, "asked": len(self._asked), "used": used})
        log.info("federation round %d: the mean of %d of %d vBSs", self.rounds, used, len(self._asked))
        self._asked = set()
