"""The controller of DERRIC: it chooses the transmit power for each UE of its site's nodes."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from ric.sdk import Message, Outcome, PerId, TxPower, UeReport, Values, on
from riclab_xapps.placement import power_policy
from riclab_xapps.placement.agent import PpoAgent
from riclab_xapps.placement.rollout import NONE, Rollout
from riclab_xapps.weights import Weights

if TYPE_CHECKING:
    from riclab_xapps.placement.ppo import Ppo

TOPIC = "power.mean-share"
_DEADBAND = 10 ** (0.25 / 10) - 1  # A change of under 0.25 dB is not sent, unless it is to full power.
_ROLLOUT = 2048


class Power(PpoAgent):
    """Trades each UE's packet delivery against the power that it takes."""

    per = "site"

    policy: Literal["ppo", "target-sinr", "fixed", "max"] = "ppo"
    """Learned (`ppo`); towards one SINR (`target-sinr`); a share of the highest power (`fixed`); or all (`max`)."""
    power_price: float = Field(default=0.25, ge=0.1, le=2.5)
    """For `ppo`: the reward is the packet delivery ratio, less this times the share of the highest power."""
    target_sinr_db: float = Field(default=9, ge=-20, le=60)  # From `riclab tune target-sinr`.
    """For `target-sinr`: the SINR that each UE should have."""
    fixed_share: float = Field(default=0.1, gt=0, le=1)
    """For `fixed`: each UE's share of the highest power."""
    period_ms: float = Field(default=100, gt=0)
    """How often it sets the powers."""

    model = "power"
    sizes = power_policy.SIZES

    def load(self) -> Weights | None:
        return self.read() if self.policy == "ppo" else None

    def new_learner(self) -> "Ppo":
        from riclab_xapps.placement.ppo import ControllerNetworks, Ppo

        return Ppo(ControllerNetworks(self.rng), self.start_weights)

    @on.start
    def start_chains(self) -> None:
        self._decision = PerId(NONE)

    @on.outcome
    def drop_untried_decisions(self, outcome: Outcome) -> None:
        """In shadow the rewards do not follow from its actions, and learning from them would spoil what it saves."""
        if outcome.cause == "shadow":
            self.rollout = Rollout()
            self.start_chains()

    @on.message(TOPIC)
    def hear(self, message: Message) -> None:
        super().hear(message)

    @on.ues(
        period_ms="period_ms",
        measurements=power_policy.UE_MEASUREMENTS,
        cell_measurements=power_policy.CELL_MEASUREMENTS,
    )
    def adjust(self, ues: UeReport) -> None:
        if not len(ues):
            return
        max_w = ues.cells.at(ues.serving_cell).max_power_w
        present_share = ues.tx_power_w / max_w
        share, reason = self._choose(ues, present_share)
        deadband = np.where(share < 1, _DEADBAND * present_share, 0)
        changed = np.abs(share - present_share) > deadband
        self.send(TxPower(ue=ues.id[changed], power_w=(share * max_w)[changed], reason=reason))
        if self.policy == "ppo":
            self.tell(TOPIC, float(share.mean()))

    def _choose(self, ues: UeReport, present_share: Values) -> tuple[Values, str]:
        """Each UE's share of the highest power, and the reason."""
        if self.policy == "ppo":
            return self._act(ues, present_share), f"ppo, with a price of {self.power_price:g} on power"
        if self.policy == "target-sinr":
            # Foschini and Miljanic: scale each power by the target over the SINR that it gave.
            lowest = 10 ** (power_policy.LOWEST_DB / 10)
            shortfall_db = self.target_sinr_db - ues.sinr_db.astype(float)
            wanted = np.maximum(present_share, lowest) * 10 ** (shortfall_db / 10)
            return wanted.clip(lowest, 1), f"towards an SINR of {self.target_sinr_db:g} dB"
        share = 1 if self.policy == "max" else self.fixed_share
        return np.full(len(ues), share), f"{share:.0%} of the highest power"

    def _act(self, ues: UeReport, present_share: Values) -> Values:
        peers = self.peers_summaries()
        peers_share = float(np.mean(peers) if peers else np.mean(present_share))
        harms = power_policy.harm(ues)
        observations = power_policy.observe(ues, harms, peers_share, self.power_price)
        actions = self.actor(observations)[:, 0]
        if self.learn:
            actions += power_policy.EXPLORATION * self.rng.standard_normal(len(ues))
            # The paper's reward is the site's mean. Each UE is credited with its own effect on that.
            rewards = ues.pdr_pct / 100 - (self.power_price + harms) * present_share
            rewards -= power_policy.baseline(ues, present_share, self.power_price)
            self._remember(ues, observations, actions, power_policy.REWARD_SCALE * rewards)
        return power_policy.power_share(actions)

    def _remember(self, ues: UeReport, observations: Values, actions: Values, rewards: Values) -> None:
        """Adds each UE's decision to the rollout. The rewards are for the decisions before these."""
        last = self._decision.align(ues.id)
        decisions = self.rollout.add(observations, actions)
        known = last != NONE
        self.rollout.reward(last[known], rewards[known], following=decisions[known])
        if self.learn_after(_ROLLOUT):
            last[:] = NONE
        else:
            last[:] = decisions
