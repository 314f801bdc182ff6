"""How a vBS is to train in one round."""

from typing import NamedTuple


class Hyperparameters(NamedTuple):
    rate_share: float = 1  # Of the learning rate.
    deepcog_alpha: float = 0  # 0 for the logical loss.
    deepcog_epsilon: float = 0

    @property
    def are_valid(self) -> bool:
        aim = self.deepcog_alpha * self.deepcog_epsilon
        return 0 <= self.rate_share <= 1 and (self.deepcog_alpha == 0 or 0 < aim < 1)


FLMR = Hyperparameters()
DEEPCOG = Hyperparameters(deepcog_alpha=2, deepcog_epsilon=0.1)  # Its authors' defaults.
BY_POLICY = {"flmr": FLMR, "deepcog": DEEPCOG}
