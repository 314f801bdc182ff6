"""The broker's side of a network: each step's way into the xApps' mailboxes, and their answers' way back."""

from collections.abc import Callable, Sequence

from e2proto import subscriptions
from e2proto.starting import longest_period_us
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.absences import Absences
from ric.broker.chronicle import Chronicle
from ric.broker.feeds import Feeds, Subscriber
from ric.broker.journal import Journal
from ric.broker.ledger import Ledger, Sent
from ric.broker.mailboxes import Mailbox
from ric.broker.pacing import Answer, Lockstep, Pacing, RealTime
from ric.broker.sessions import Session
from ric.broker.watch import Watch


class ConnectedNetwork:
    def __init__(
        self,
        declared: e2.Network,
        send: Callable[[e2.RicMessage], None],
        audit: Journal[bus.AuditRecord],
        chronicle: Chronicle,
        *,
        policies: Callable[[], Sequence[bus.Policy] | None],
        hold_us: int,
        hang_s: float,
    ) -> None:
        self.declared = declared
        """Its Setup's, with the present time."""
        self.send = send
        self.pacing: Pacing = RealTime(self._act)
        if declared.lockstep:
            self.pacing = Lockstep(self._act, send, self._quiet_until_us, hang_s)
        self.ledger = Ledger(declared, self.pacing, hold_us=hold_us, audit=self._note, forward=send, tell=self._tell)
        self.mailboxes: dict[Session, Mailbox] = {}
        self.absences = Absences()
        self._down: list[Session] = []  # They join when their time is up.
        self._policies = policies
        self._audit = audit
        self._chronicle = chronicle
        self._feeds = Feeds(declared, send)
        self._watch: Watch | None = None
        self._publications: list[tuple[bus.Publication, Session | None]] = []  # With its only reader, if it has one.

    def join(self, session: Session) -> None:
        if self.absences.is_down(session.name, self.declared.time_us):
            self._down.append(session)
            return
        mailbox = Mailbox(self.declared, session.account, self.pacing.limits)
        self.mailboxes[session] = mailbox
        session.mailboxes.append(mailbox)
        mailbox.start_step(shadow=session.grant.shadow)
        self._subscribe(_readers(session, only_with_policies=False))
        if (policies := self._policies()) is not None:
            self.announce(session, policies)
        mailbox.release_between_steps()

    def announce(self, session: Session, policies: Sequence[bus.Policy]) -> None:
        """Gives an xApp the present policies of its types."""
        if types := {kind.id for kind in session.hello.policy_types}:
            mailbox = self.mailboxes[session]
            wanted = [policy for policy in policies if policy.type in types]
            mailbox.notices.policies.CopyFrom(bus.Policies(policies=wanted))
            if wanted and not mailbox.verdicts.has_policies:
                self._subscribe(_readers(session, only_with_policies=True))
            elif not wanted:
                self._feeds.remove_readers(_readers(session, only_with_policies=True))
            mailbox.verdicts.expect(wanted, due_us=self.declared.time_us + longest_period_us(session.hello))
            mailbox.release_between_steps()

    def part(self, session: Session) -> None:
        if session in self._down:
            self._down.remove(session)
        self.mailboxes.pop(session, None)
        self._feeds.remove_readers([Subscriber(session, index) for index in range(len(session.hello.subscriptions))])

    def watch(self, now_s: float) -> bytes:
        """The latest report of every ordinary measurement."""
        if not self.pacing.limits.can_be_watched:
            return b""
        if self._watch is None:
            self._watch = Watch(self.declared, self._feeds, self._chronicle)
        self._watch.asked_at_s = now_s
        return self._watch.latest

    def close(self) -> None:
        """The network is gone."""
        for answer in self.pacing.waiting_answers():
            answer.session.count_as_unknown(answer.done)
        self.ledger.abandon()
        self._chronicle.note(self.declared, bus.HistoryRecord(left=True))
        for session, mailbox in self.mailboxes.items():
            if mailbox.notices.HasField("joined"):  # The xApp never heard of it.
                session.mailboxes.remove(mailbox)
            mailbox.notices.left = True
            mailbox.released = True

    def subscription_answered(self, response: e2.SubscriptionResponse) -> None:
        if response.HasField("error"):
            if self._watch:
                self._watch.take_refusal(response)
            for reader in self._feeds.take_refused(response.id):
                self._refuse(reader, response.error)

    def step(self, step: e2.Step, now_s: float) -> None:
        before_us = self.declared.time_us
        self.declared.time_us = step.time_us
        for session, mailbox in self.mailboxes.items():
            mailbox.start_step(shadow=session.grant.shadow)
            mailbox.is_stalled = self.absences.is_stalled(session.name, before_us)
        if step.HasField("cells"):
            self._cells_changed(step.cells)
        # Such fields are mostly empty, and `or ()` then skips one in a third of the time that iterating it takes.
        for outcome in step.outcomes or ():
            self.ledger.settle(outcome)
        self._feeds.distribute(step, self.mailboxes, now_s)
        if self._watch and not self._watch.take_step(step, now_s):
            self._watch = None
        ticked = []
        for session, mailbox in self.mailboxes.items():
            for publication, only_reader in self._publications:
                if publication.topic in session.hello.topics and only_reader in (None, session):
                    mailbox.add_publication(publication)
            for timer, period_us in enumerate(session.timers_us):
                if subscriptions.is_due(period_us, before_us, step.time_us):
                    mailbox.add_timer(timer)
            mailbox.release()
            if mailbox.released:
                ticked.append(session)
        self._publications.clear()
        if self._down:
            self._join_recovered()
        self.pacing.step_taken(ticked)

    def _subscribe(self, readers: list[Subscriber]) -> None:
        for reader in readers:
            wanted = reader.session.hello.subscriptions[reader.subscription]
            if error := subscriptions.refusal(wanted, self.declared):
                self._refuse(reader, error)
            else:
                self._feeds.add_reader(wanted, reader)

    def _quiet_until_us(self) -> int:
        """Once every xApp has answered a step: the first time at which an empty step could change anything."""
        now_us = self.declared.time_us
        if self._down or self._publications:
            return now_us
        until_us = self._feeds.first_gap_us()
        for session, mailbox in self.mailboxes.items():
            if not mailbox.is_idle:
                return now_us
            for period_us in session.timers_us:
                until_us = min(until_us, (now_us // period_us + 1) * period_us)
        return until_us

    def _cells_changed(self, connected: e2.ConnectedCells) -> None:
        del self.declared.cells[:]
        self.declared.cells.extend(connected.cells)
        self._chronicle.note(self.declared, bus.HistoryRecord(cells=connected))
        for mailbox in self.mailboxes.values():
            mailbox.notices.cells.CopyFrom(connected)

    def _join_recovered(self) -> None:
        waiting = self._down
        self._down = []
        for session in waiting:
            self.join(session)

    def _act(self, answer: Answer) -> None:
        """Passes on an xApp's answer. From shadow, no message reaches another xApp that could act on it."""
        session = answer.session
        tick = answer.tick
        self._chronicle.note_answer(self.declared, answer)
        for numbered in answer.done.controls or ():
            sent = Sent(numbered.control, tick.time_us, session.account, session=session, sequence=numbered.sequence)
            self.ledger.submit(sent, shadow=tick.shadow)
        for publication in answer.done.publications or ():
            publication.sender = session.name
            self._publications.append((publication, session if tick.shadow else None))

    def _note(self, record: bus.AuditRecord) -> None:
        self._audit.add(record)
        self._chronicle.note_control(self.declared, record)

    def _tell(self, session: Session, outcome: e2.Outcome) -> None:
        if mailbox := self.mailboxes.get(session):
            mailbox.notices.outcomes.append(outcome)

    def _refuse(self, reader: Subscriber, error: e2.Error) -> None:
        session = reader.session
        mailbox = self.mailboxes[session]
        mailbox.refusal = f"{self.declared.name}: {error.detail}"
        session.account.last_error = mailbox.refusal
        mailbox.notices.refusals.add(subscription=reader.subscription, error=error)


def _readers(session: Session, *, only_with_policies: bool) -> list[Subscriber]:
    wanted = enumerate(session.hello.subscriptions)
    return [Subscriber(session, index) for index, each in wanted if each.only_with_policies == only_with_policies]
