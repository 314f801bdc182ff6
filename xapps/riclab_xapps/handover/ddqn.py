"""DDQN-Multi of Deylamy and Afraz, "When Simple Is Enough" (arXiv 2610.32257), section II-E, inferring in NumPy."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ric.sdk import Indexes, UeReport, Values, on
from riclab_xapps.handover.frames import ACTIONS, CELL_MEASUREMENTS, FEATURES, FRAMES, STAY, UE_MEASUREMENTS, Frames
from riclab_xapps.handover.steering import SteeringWithHistory
from riclab_xapps.weights import Mlp, read_weights

SIZES = (FRAMES * FEATURES, 128, 64, ACTIONS)
SHIPPED = Path(__file__).with_name("ddqn.safetensors")


class Ddqn(SteeringWithHistory):
    """A Q-network chooses between staying and the three strongest neighbours."""

    weights: Path | None = None
    """A file from `riclab train ddqn`. By default the shipped weights."""
    period_ms: float = Field(default=20, gt=0)
    """How often it gets a report and decides."""

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self.network = self.load()

    def load(self) -> Mlp:
        return Mlp(read_weights(self.weights or SHIPPED, "ddqn", Mlp.shapes("q", SIZES)), "q")

    @on.start
    def start_frames(self) -> None:
        self._frames = Frames(self)

    @on.ues(period_ms="period_ms", measurements=UE_MEASUREMENTS, cell_measurements=CELL_MEASUREMENTS)
    def steer(self, ues: UeReport) -> None:
        states, masks = self._frames.update(ues)
        values = np.where(masks, self.network(states), -np.inf)
        actions = self.choose(ues, states, values)
        rows = np.flatnonzero(actions != STAY)
        reasons = [f"Q {values[row, actions[row]]:.2f} against {values[row, STAY]:.2f} for staying" for row in rows]
        self.hand_over(ues, rows, actions[rows] - 1, reasons)

    def choose(self, ues: UeReport, states: Values, values: Values) -> Indexes:
        """Each UE's action, from the Q-values (UEs, actions), which are -inf for an action that is not open."""
        return np.asarray(values.argmax(axis=1))
