"""Sets a recording's A1 policies again, at their times."""

import json
from collections import deque
from collections.abc import Callable

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import lab_pb2 as lab
from riclab.recording import Recording
from riclab.recording.events import POLICY_DELETED, POLICY_PUT, RecordedEvent, read_events
from riclab.replay.outline import Outline

Run = Callable[[lab.RunRequest], lab.RunResponse]


class RecordedPolicies:
    """They reach the broker from an operator and not from the network, so a run must stop for each change."""

    def __init__(self, recording: Recording, outline: Outline) -> None:
        self.in_force: dict[tuple[str, str], bus.Policy] = {}
        """By type and id."""
        self._outline = outline
        events = read_events(recording.table("events"))
        self._changes = deque(event for event in events if event.name in (POLICY_PUT, POLICY_DELETED))
        self._now_us = 0

    def run(self, request: lab.RunRequest, run: Run, send: Callable[[], None]) -> lab.RunResponse:
        """Calls `run` for each piece of the request, and `send` whenever `in_force` has changed."""
        has_duration = request.HasField("duration_us")
        end_us = self._now_us + request.duration_us if has_duration else self._outline.end_us
        is_possible = self._now_us <= end_us <= self._outline.end_us  # If not, the network will refuse it whole.
        while is_possible and self._changes and (due_us := self._due_us(self._changes[0])) < end_us:
            if due_us >= self._now_us:
                self._now_us = run(lab.RunRequest(duration_us=due_us - self._now_us, to_be_continued=True)).time_us
                request.duration_us = end_us - self._now_us
            self._apply(self._changes.popleft())
            send()
        response = run(request)
        self._now_us = response.time_us
        return response

    def _due_us(self, change: RecordedEvent) -> int:
        """An xApp hears of a change in the next step."""
        return round(change.time_ms * 1000) - self._outline.step_us

    def _apply(self, change: RecordedEvent) -> None:
        policy = bus.Policy(type=change.values["type"], id=change.values["id"])
        if change.name == POLICY_PUT:
            policy.json = json.dumps(change.values["body"], sort_keys=True)
            self.in_force[policy.type, policy.id] = policy
        else:
            self.in_force.pop((policy.type, policy.id), None)
