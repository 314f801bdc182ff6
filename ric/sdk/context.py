"""One object of an xApp: what it is given, and how its handlers are called."""

from typing import Any

import numpy as np

from e2proto.errors import RunError
from e2proto.v1 import e2_pb2 as e2
from ric.sdk.controls import Control
from ric.sdk.instance import PolicyKey, XAppInstance
from ric.sdk.outbox import Outbox
from ric.sdk.policies import Policy
from ric.sdk.store import to_json
from ric.sdk.tracebacks import users_traceback
from ric.sdk.xapp import ServedNetwork, bind


class ObjectContext:
    """A new object of the xApp, which serves one network or one group of it, and the Context that it is given."""

    def __init__(self, instance: XAppInstance, network: e2.Network, outbox: Outbox, group: int | None) -> None:
        self._instance = instance
        self._outbox = outbox
        self.xapp = instance.new_object()
        self.group = group
        self.label = "" if group is None else str(group)  # Tells its own messages from those of the other objects.
        stream = f"{instance.plan.family}/{self.label}".encode()
        self.rng = np.random.default_rng(np.random.SeedSequence(network.seed, spawn_key=tuple(stream)))
        self.store = instance.store
        self.data_dir = instance.data_dir
        self.served_network = ServedNetwork(name=network.name, epoch=network.epoch, lockstep=network.lockstep)
        self.policies: dict[PolicyKey, Policy] = {}
        self._reasons: list[str] = []
        self._stopping = False
        bind(self.xapp, self)

    @property
    def now_ms(self) -> float:
        return self._outbox.time_us / 1000

    def send(self, control: Control) -> None:
        if not isinstance(control, Control):
            raise TypeError(f"send() takes a control, such as Handover(...), not {type(control).__name__}")
        if self._stopping:
            raise RuntimeError("an xApp that has stopped cannot send controls")
        if len(control) > 0:
            self._outbox.add(next(self._instance.sequences), control, self.xapp, self.group)

    def publish(self, topic: str, data: Any) -> None:
        self._outbox.done.publications.add(topic=topic, json=to_json(data), part=self.label)

    def changed_policies(self) -> list[PolicyKey]:
        """Those whose reason is not what it was at the last call. It is right only if none came or went since."""
        before = self._reasons
        self._reasons = [policy.reason for policy in self.policies.values()]
        if self._reasons == before:
            return []
        return [key for key, new, old in zip(self.policies, self._reasons, before, strict=False) if new != old]

    def call(self, method: str, *arguments: object) -> None:
        """Whatever the handler raises becomes the cause of a RunError."""
        try:
            returned = getattr(self.xapp, method)(*arguments)
            if isinstance(returned, Control):
                raise TypeError(
                    f"{method}() returned a control, which sends nothing: use self.send({returned.name}(...))"
                )
        except (Exception, SystemExit) as error:
            where = f"xApp '{self._instance.name}' raised at {self.now_ms:g} ms"
            raise RunError(f"{where}:\n{users_traceback(error)}") from error

    def start(self) -> None:
        for method in self._instance.plan.events["start"]:
            self.call(method)

    def stop(self) -> None:
        self._stopping = True
        for method in self._instance.plan.events["stop"]:
            self.call(method)
