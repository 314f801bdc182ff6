"""One object of an xApp, and what it is given."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from e2proto.errors import RunError
from e2proto.tables import Array
from ric.sdk.controls import Control
from ric.sdk.policies import Policy
from ric.sdk.store import to_json
from ric.sdk.tracebacks import users_traceback
from ric.sdk.xapp import ServedNetwork, XApp, bind

if TYPE_CHECKING:
    from ric.sdk.dispatcher import Dispatcher


@dataclass
class Entry:
    """A control in the ledger."""

    sender: "ObjectContext"
    control: Control
    open: Array


class ObjectContext:
    """One object of the xApp, and the Context that it is given."""

    def __init__(self, network: "Dispatcher", xapp: XApp, group: int | None) -> None:
        self._network, self.xapp, self.group = network, xapp, group
        self.label = "" if group is None else str(group)
        key = f"{network.runtime.plan.family}/{self.label}".encode()
        self.rng = np.random.default_rng(np.random.SeedSequence(network.declaration.seed, spawn_key=tuple(key)))
        self.store = network.runtime.store
        self.data_dir = network.runtime.data_dir
        declared = network.declaration
        self.served_network = ServedNetwork(name=declared.name, epoch=declared.epoch, lockstep=declared.lockstep)
        self.policies: dict[tuple[str, str], Policy] = {}
        self._reasons: list[str] = []
        self._stopping = False
        bind(xapp, self)

    @property
    def now_ms(self) -> float:
        return self._network.time_us / 1000

    def send(self, control: Control) -> None:
        if not isinstance(control, Control):
            raise TypeError(f"send() takes a control, such as Handover(...), not {type(control).__name__}")
        if self._stopping:
            raise RuntimeError("an xApp that has stopped cannot send controls")
        if len(control):
            sequence = next(self._network.runtime.sequences)
            control.encode(self._network.done.controls.add(sequence=sequence).control)
            self._network.ledger[sequence] = Entry(self, control, np.ones(len(control), bool))

    def publish(self, topic: str, data: Any) -> None:
        self._network.done.publications.add(topic=topic, json=to_json(data), part=self.label)

    def changed_policies(self) -> list[tuple[str, str]]:
        """Those whose reason is not what it was at the last call. It is right only if none came or went since."""
        before = self._reasons
        self._reasons = [policy.reason for policy in self.policies.values()]
        if self._reasons == before:
            return []
        return [key for key, new, old in zip(self.policies, self._reasons, before, strict=False) if new != old]

    def call(self, method: str, *arguments: object) -> None:
        try:
            if isinstance(returned := getattr(self.xapp, method)(*arguments), Control):
                raise TypeError(
                    f"{method}() returned a control, which sends nothing: use self.send({returned.name}(...))"
                )
        except (Exception, SystemExit) as error:
            where = f"xApp '{self._network.runtime.name}' raised at {self.now_ms:g} ms"
            raise RunError(f"{where}:\n{users_traceback(error)}") from error

    def stop(self) -> None:
        self._stopping = True
        for method in self._network.runtime.plan.events["stop"]:
            self.call(method)
