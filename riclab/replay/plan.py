"""A recording in the place of a scenario."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from e2proto.errors import InputError, listing
from e2sim.scenario.settings import Scenario
from riclab.recording import Recording
from riclab.replay.network import Replay, recorded_faults
from riclab.replay.outline import read_outline
from riclab.replay.policies import RecordedPolicies
from riclab.replay.stand_ins import write_stand_ins


class Replayed:
    """A `NetworkPlan`. The xApps draw the random numbers of the recorded run, so `seed` counts only for a field log."""

    def __init__(self, folder: Path, settings: Mapping[str, Any] | None, seed: int) -> None:
        self.recording = Recording(folder)
        if settings:
            raise InputError(f"{folder} is a recording, which has no settings to change, such as {listing(settings)}")
        self.outline = read_outline(self.recording)
        self.seed = seed if self.outline.seed is None else self.outline.seed
        if not 0 <= self.seed < 2**64:
            raise InputError(f"the seed is {self.seed}, but should be from 0 to 2**64 - 1")

    @property
    def scenario(self) -> Scenario:
        raise InputError(f"{self.recording.folder} is a recording, which has no settings")

    @property
    def step_ms(self) -> float:
        return self.outline.step_us / 1000

    @cached_property
    def xapps(self) -> Sequence[str]:
        """What the recorded xApps did is in the reports already. Only their messages need a sender."""
        self._stand_ins = TemporaryDirectory(prefix="riclab-")  # It goes when this plan does.
        return write_stand_ins(self.recording, self.step_ms, Path(self._stand_ins.name))

    def open(self, name: str, *, lockstep: bool) -> Replay:
        return Replay(self.recording, self.outline, name, self.seed, lockstep=lockstep)

    def serve_arguments(self, folder: Path) -> list[object]:
        return [self.recording.folder.absolute(), "--seed", self.seed]

    def recorded_policies(self) -> RecordedPolicies:
        return RecordedPolicies(self.recording, self.outline)

    def manifest(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "description": f"A replay of {self.recording.folder}.",
            "step_ms": self.step_ms,
            "events": [fault.model_dump(mode="json") for fault in recorded_faults(self.recording)],
        }
