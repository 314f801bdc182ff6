"""The networks that a Testbed can run. A wiring is handed one, and need not know its kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from e2sim.inputs.scenarios import is_recording, load_scenario, write_scenario
from e2sim.lab.clockwork import Clockwork
from e2sim.lab.emulator import Emulator
from e2sim.scenario.settings import Scenario
from riclab.catalogue import dapps

if TYPE_CHECKING:
    from riclab.replay.policies import RecordedPolicies

NETWORK = "testbed"  # Its name on E2.


class NetworkPlan(Protocol):
    @property
    def scenario(self) -> Scenario:
        """Its settings. A network that is not emulated has none, and raises InputError."""

    @property
    def step_ms(self) -> float:
        """How far `Testbed.step` goes."""

    @property
    def xapps(self) -> Sequence[str]:
        """Those that run in the background, unless the user gives one of the same name."""

    def open(self, name: str, *, lockstep: bool) -> Clockwork:
        """Builds it in this process, with that name on E2."""

    def serve_arguments(self, folder: Path) -> list[object]:
        """What `riclab serve emulator` needs to build it in another. Any files for that go into the folder."""

    def manifest(self) -> dict[str, Any]:
        """What a recording notes of it."""

    def recorded_policies(self) -> "RecordedPolicies | None":
        """Those that a Testbed must set by itself as it runs."""


@dataclass(frozen=True)
class Emulated:
    scenario: Scenario
    seed: int
    scenario_name: str = ""

    @property
    def step_ms(self) -> float:
        return self.scenario.step_ms

    @property
    def xapps(self) -> Sequence[str]:
        return self.scenario.xapps

    def open(self, name: str, *, lockstep: bool) -> Emulator:
        return Emulator(self.scenario, name, self.seed, dapps(self.scenario.dapps), lockstep=lockstep)

    def serve_arguments(self, folder: Path) -> list[object]:
        return [write_scenario(self.scenario, folder), "--seed", self.seed]

    def manifest(self) -> dict[str, Any]:
        scenario = self.scenario.model_dump(mode="json")
        return {"seed": self.seed, "scenario_name": self.scenario_name, "scenario": scenario}

    def recorded_policies(self) -> None:
        return None


def plan_network(scenario: str | Path, settings: Mapping[str, Any] | None, seed: int) -> NetworkPlan:
    """The network that a user names: a scenario, or a recording's folder."""
    if is_recording(scenario):
        from riclab.replay.plan import Replayed  # Only a recording needs polars.

        return Replayed(Path(scenario).expanduser(), settings, seed)
    return Emulated(load_scenario(scenario, settings), seed, Path(scenario).name)
