"""What an operator, which is the SMO or a test, may ask of the broker, and what the broker tells it."""

from e2proto.credentials import OPERATOR, matches, peer_token
from e2proto.errors import unknown
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker.accounts import RowCounts
from ric.broker.journal import TAP_BYTES, Journal
from ric.broker.ledger import Sent
from ric.broker.networks import ConnectedNetwork
from ric.broker.refusals import RefusedError
from ric.broker.roster import Roster


def operate(roster: Roster, request: bus.OperatorRequest, now_s: float) -> bus.Status:
    if not matches(request.token, peer_token(roster.bus_key, OPERATOR)):
        raise RefusedError(e2.CAUSE_UNAUTHENTICATED, "the operator's credential is wrong")
    if request.only_counts:
        return bus.Status(xapps=[bus.XAppStatus(**counts._asdict()) for counts in row_counts(roster)])
    if request.HasField("directives"):
        _direct(roster, request.directives)
    for session in roster.sessions_of(request.may_leave):
        session.may_leave = True
    if request.forget in roster.accounts:
        _forget(roster, request.forget)
    if request.HasField("configure"):
        _configure(roster, request.configure)
    if request.HasField("permit"):
        _permit(roster, request.permit)
    for session in roster.sessions_of(request.has_ended):
        roster.end(session, None)
    for control in request.controls:
        _send(roster, request.network, control)
    status = encode_status(roster, now_s)
    if request.watch:
        status.report = _network_named(roster, request.network).watch(now_s)
    if request.HasField("audit_after"):
        status.audit.extend(roster.audit.after(request.audit_after))
    if request.HasField("ticks_after"):
        roster.tap = roster.tap or Journal(bus.TickRecord, TAP_BYTES)
        roster.tap.forget_up_to(request.ticks_after)
        status.ticks.extend(roster.tap.after(request.ticks_after))
    if request.HasField("history"):
        _add_history(roster, request.history, status, now_s)
    return status


def row_counts(roster: Roster) -> list[RowCounts]:
    """In the order of the names."""
    pending = dict.fromkeys(roster.accounts.values(), 0)
    for network in (roster.networks | roster.cut_off).values():
        for account, rows in network.ledger.pending_rows():
            pending[account] += rows
    accounts = sorted(roster.accounts.items())
    return [RowCounts(name, account.sent, pending[account], dict(account.outcomes)) for name, account in accounts]


def encode_status(roster: Roster, now_s: float) -> bus.Status:
    networks = (roster.networks | roster.cut_off).values()
    accounts = roster.accounts
    directives = roster.directives or bus.Directives()
    xapps = {each.name: accounts[each.name].encode(each.name, each.pending, now_s) for each in row_counts(roster)}
    for session in roster.sessions.values():
        xapps[session.name].sessions.append(session.encode(now_s))
    saved = {name: store.version for name, store in directives.stores.items()}
    unsaved = {name: account.store for name, account in accounts.items() if account.store.version > saved.get(name, 0)}
    return bus.Status(
        networks=[network.declared for network in networks],
        xapps=xapps.values(),
        epoch=roster.epoch,
        revision=directives.revision,
        stores=unsaved,
        restarted_by_fault=roster.restarted_by_fault,
    )


def _add_history(roster: Roster, request: bus.HistoryRequest, status: bus.Status, now_s: float) -> None:
    chronicle = roster.chronicle
    is_first = not chronicle.is_wanted
    chronicle.want(now_s)
    for network in roster.networks.values():
        if is_first:
            chronicle.note(network.declared, bus.HistoryRecord(joined=network.declared))
        network.watch(now_s)
    if not request.HasField("after"):
        return
    if request.epoch != roster.epoch:
        request = bus.HistoryRequest()
    chronicle.forget_up_to(request.saved)
    page, status.has_more_history = chronicle.after(request.after)
    for data in page:
        status.history.add().MergeFromString(data)


def _forget(roster: Roster, name: str) -> None:
    roster.accounts[name].store = bus.Store()
    for network in (roster.networks | roster.cut_off).values():
        network.absences.forget(name)


def _permit(roster: Roster, permit: bus.Permit) -> None:
    roster.accounts[permit.name].permit = permit
    for session in roster.sessions_of(permit.name):
        session.follow_permit()


def _configure(roster: Roster, wanted: bus.Grant) -> None:
    for session in roster.sessions_of(wanted.name):
        if not session.is_managed:
            session.grant.config = wanted.config
            roster.to_peer(session.peer, bus.BrokerMessage(grant=session.grant))


def _send(roster: Roster, network_name: str, control: e2.Control) -> None:
    account = roster.accounts[OPERATOR]
    if any(network.declared.name == network_name for network in roster.cut_off.values()):
        account.count_unsent(control.table.rows, "unknown")
    else:
        network = _network_named(roster, network_name)
        network.ledger.submit(Sent(control, network.declared.time_us, account))


def _network_named(roster: Roster, name: str) -> ConnectedNetwork:
    networks = {network.declared.name: network for network in roster.networks.values()}
    if name not in networks:
        raise RefusedError(e2.CAUSE_MALFORMED, unknown("network", name, networks))
    return networks[name]


def _direct(roster: Roster, directives: bus.Directives) -> None:
    policies_before = roster.policies()
    roster.directives = directives
    for name, store in directives.stores.items():
        if store.version > roster.accounts[name].store.version:
            roster.accounts[name].store = store
    if policies_before is None or policies_before != directives.policies:
        for network in roster.networks.values():
            for session in network.mailboxes:
                network.announce(session, directives.policies)
    for session in roster.sessions.values():
        roster.admit(session)
