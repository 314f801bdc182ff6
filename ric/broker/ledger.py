"""A network's controls, from the xApp's answer to each row's one outcome."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from e2proto import tables
from e2proto.credentials import OPERATOR
from e2proto.errors import cause_name, unknown
from e2proto.tables import Array
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.accounts import Account
from ric.broker.conflicts import Holder, Holds, TargetClaim
from ric.broker.pacing import Pacing
from ric.broker.sessions import MAX_OPEN_ROWS, Session

_MAY_HAVE_APPLIED = (e2.CAUSE_APPLIED, e2.CAUSE_ACKNOWLEDGED, e2.CAUSE_UNKNOWN)


@dataclass
class Sent:
    control: e2.Control
    time_us: int
    account: Account
    session: Session | None = None  # None for an operator's.
    sequence: int = 0
    left: set[int] | None = None  # The rows without an outcome, once some have one.
    forwarded: list[int] | None = None  # The rows that the agent got, if not all.
    claim: TargetClaim | None = None


class Ledger:
    def __init__(
        self,
        declared: e2.Network,
        pacing: Pacing,
        *,
        hold_us: int,
        audit: Callable[[bus.AuditRecord], None],
        forward: Callable[[e2.RicMessage], None],
        tell: Callable[[Session, e2.Outcome], None],
    ) -> None:
        self._declared = declared
        self._pacing = pacing
        self._hold_us = hold_us
        self._audit = audit
        self._forward = forward
        self._tell = tell
        self._keys = {control.name: (control.key, *control.subkeys) for control in declared.controls}
        self._holds: defaultdict[str, Holds] = defaultdict(Holds)
        self._ids = itertools.count(1)
        self._open: dict[int, Sent] = {}

    def submit(self, sent: Sent, *, shadow: bool = False) -> None:
        control = sent.control
        session = sent.session
        rows = control.table.rows
        if not rows:
            return
        checked = self._checked(control, session)
        if shadow and isinstance(checked, dict):
            checked = e2.Error(cause=e2.CAUSE_SHADOW, detail="recorded, and not applied")
        sent.account.sent += rows
        if session:
            session.open_rows += rows
            session.open_controls += 1
        if not isinstance(checked, dict):
            self._end(sent, [], checked.cause, checked.detail)
            return
        if session and self._hold_us:
            control = self._without_conflicts(sent, session, checked)
        if control.table.rows:
            message = e2.RicMessage()
            request = message.control_request
            request.id = next(self._ids)
            request.time_us = sent.time_us
            request.control.CopyFrom(control)
            self._open[request.id] = sent
            self._forward(message)

    def settle(self, outcome: e2.Outcome) -> None:
        """Whatever the agent says, no row gets a second outcome."""
        if (sent := self._open.get(outcome.control)) is None:
            return
        rows = list(outcome.rows)
        if rows and sent.forwarded:
            rows = [sent.forwarded[row] if row < len(sent.forwarded) else -1 for row in rows]
        self._end(sent, rows, outcome.cause, outcome.detail)
        if not sent.left:
            del self._open[outcome.control]

    def pending_rows(self) -> Iterator[tuple[Account, int]]:
        for sent in self._open.values():
            yield sent.account, sent.control.table.rows if sent.left is None else len(sent.left)

    def abandon(self) -> None:
        for control in list(self._open):
            self.settle(e2.Outcome(control=control, cause=e2.CAUSE_UNKNOWN, detail="the network was lost"))

    def _checked(self, control: e2.Control, session: Session | None) -> dict[str, Array] | e2.Error:
        """The control's columns, or why it may not go on."""
        keys = self._keys.get(control.name)
        if keys is None:
            return e2.Error(cause=e2.CAUSE_UNKNOWN_CONTROL, detail=unknown("control", control.name, self._keys))
        if session and (error := session.objection(control) or self._pacing.charge(session, control)):
            return error
        try:
            columns = tables.decode(control.table)
        except tables.TableError as fault:
            return e2.Error(cause=e2.CAUSE_MALFORMED, detail=str(fault))
        for key in keys:
            values = columns.get(key)
            if values is None or values.ndim != 1 or len(values) > MAX_OPEN_ROWS:
                return e2.Error(cause=e2.CAUSE_MALFORMED, detail=f"{control.name} needs one '{key}' for each row")
        return columns

    def _without_conflicts(self, sent: Sent, session: Session, columns: dict[str, Array]) -> e2.Control:
        control = sent.control
        now_us = self._declared.time_us
        keys = self._keys[control.name]
        sender = Holder(session.holder, session.grant.priority)
        sent.claim = TargetClaim(sender, now_us + self._hold_us, [columns[key] for key in keys])
        lost = self._holds[control.name].contest(sent.claim, now_us)
        if not lost:
            return control
        kept = np.ones(control.table.rows, bool)
        for holder, rows in lost.items():
            kept[rows] = False
            detail = f"xApp '{holder.name}', of priority {holder.priority}, holds that {keys[-1]}'s {control.name}"
            self._end(sent, rows, e2.CAUSE_CONFLICT, detail)
        sent.forwarded = np.flatnonzero(kept).tolist()
        reasons = itertools.compress(control.reasons, kept) if len(control.reasons) > 1 else control.reasons
        table = tables.encode({name: values[kept] for name, values in columns.items()})
        return e2.Control(name=control.name, table=table, reasons=reasons)

    def _end(self, sent: Sent, rows: list[int], cause: e2.Cause.ValueType, detail: str) -> None:
        """As on the wire, no rows stands for all that are left."""
        count = sent.control.table.rows
        if rows or sent.left is not None:
            if sent.left is None:
                sent.left = set(range(count))
            rows = sorted(sent.left.intersection(rows) if rows else sent.left)
            sent.left.difference_update(rows)
            count = len(rows)
            if not count:
                return
        if sent.claim:
            ended = sent.claim.applied if cause in _MAY_HAVE_APPLIED else sent.claim.refused
            ended[rows or slice(None)] = True
        sent.account.outcomes[cause_name(cause)] += count
        outcome = e2.Outcome(control=sent.sequence, rows=rows, cause=cause, detail=detail)
        if session := sent.session:
            session.open_rows -= count
            if not sent.left:
                session.open_controls -= 1
            self._tell(session, outcome)
        if cause != e2.CAUSE_OVERLOAD or self._pacing.limits.audits_overload:
            record = bus.AuditRecord(
                sender=session.hello.name if session else OPERATOR,
                network=self._declared.name,
                sent_us=sent.time_us,
                ended_us=self._declared.time_us,
                control=sent.control,
                outcome=outcome,
            )
            self._audit(record)
