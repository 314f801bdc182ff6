"""Speaks E2 for a recording. What was recorded on the wire goes out as it was, and the rest comes from the tables."""

from collections.abc import Iterable, Mapping

from e2proto import subscriptions
from e2proto.v1 import e2_pb2 as e2
from e2sim.agent.protobuf import ProtobufAdapter, empty_step
from e2sim.agent.reporting import Reporter
from riclab.recording import Recording
from riclab.replay.agent import SampleAgent, SampleReporter
from riclab.replay.digest import ReplayDigest
from riclab.replay.outcomes import RecordedOutcomes
from riclab.replay.outline import Outline
from riclab.replay.reports import RecordedReports


class ReplayAdapter(ProtobufAdapter):
    def __init__(
        self, agent: SampleAgent, recording: Recording, outline: Outline, *, name: str, seed: int, lockstep: bool
    ) -> None:
        super().__init__(agent, name=name, seed=seed, lockstep=lockstep)
        self.digest = ReplayDigest()
        self._samples = agent
        self._outline = outline
        self._reports = RecordedReports(recording, self.network)
        self._outcomes = RecordedOutcomes(recording, outline.end_us)
        self._recorded_subscriptions: dict[int, bytes] = {}  # Their keys, by id.

    def forget_connection(self) -> None:
        self._recorded_subscriptions.clear()
        self._outcomes.forget()
        super().forget_connection()

    def receive(self, message: e2.RicMessage) -> e2.AgentMessage | None:
        match message.WhichOneof("kind"):
            case "subscription_request":
                if response := self._answer(message.subscription_request):
                    return e2.AgentMessage(subscription_response=response)
            case "subscription_delete":
                self._recorded_subscriptions.pop(message.subscription_delete.id, None)
            case "control_request":
                self.digest.add_control(message.control_request)
                if self._outcomes.submit(message.control_request):
                    return None
        return super().receive(message)

    def news(self) -> e2.AgentMessage | None:
        message = super().news() or empty_step(self._samples.read().time_us)
        step = message.step
        if step.time_us < self._outline.start_us:
            del step.indications[:]
        for indication in step.indications:
            indication.report = e2.Report.FromString(indication.report).SerializeToString(deterministic=True)
        recorded = self._reports.take(step.time_us)
        for subscription_id, key in self._recorded_subscriptions.items():
            for encoded in recorded.reports.get(key, ()):
                step.indications.add(subscription=subscription_id, report=encoded)
        if recorded.cells is not None:
            step.cells.CopyFrom(recorded.cells)
            del self.network.cells[:]
            self.network.cells.extend(recorded.cells.cells)
        step.outcomes.extend(self._outcomes.take(step.time_us))
        self.digest.add_step(step)
        return message if len(step.ListFields()) > bool(step.time_us) else None

    def _reporter(self, wanted: Mapping[str, Iterable[str]]) -> Reporter:
        return SampleReporter(self._outline.declaration, wanted)

    def _answer(self, request: e2.SubscriptionRequest) -> e2.SubscriptionResponse | None:
        """None for a subscription that is served, or refused, as in any other network."""
        if subscriptions.refusal(request.subscription, self.network):
            return None
        key = self._reports.key(request.subscription)
        if key in self._reports:
            self._recorded_subscriptions[request.id] = key
            return e2.SubscriptionResponse(id=request.id)
        for selection in subscriptions.spelt_out(request.subscription, self.network).selections:
            for name in selection.measurements:
                if not self._outline.has(selection.table, name):
                    detail = (
                        f"the recording's table {selection.table} lacks '{name}'. "
                        "Only a subscription that equals one of the recorded run, in its period too, can have it."
                    )
                    error = e2.Error(cause=e2.CAUSE_UNKNOWN_MEASUREMENT, detail=detail)
                    return e2.SubscriptionResponse(id=request.id, error=error)
        return None
