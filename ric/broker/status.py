"""What the broker tells an operator of all that it sees."""

from collections.abc import Collection, Iterable, Mapping

from e2proto.v1 import bus_pb2 as bus
from ric.broker.accounts import Account
from ric.broker.networks import ConnectedNetwork
from ric.broker.sessions import Session


def encode_status(
    *,
    epoch: int,
    networks: Collection[ConnectedNetwork],
    sessions: Iterable[Session],
    accounts: Mapping[str, Account],
    directives: bus.Directives,
    now_s: float,
) -> bus.Status:
    pending = dict.fromkeys(accounts.values(), 0)
    for network in networks:
        for account, rows in network.ledger.pending_rows():
            pending[account] += rows
    xapps = {name: account.encode(name, pending[account], now_s) for name, account in sorted(accounts.items())}
    for session in sessions:
        xapps[session.name].sessions.append(session.encode(now_s))
    saved = {name: store.version for name, store in directives.stores.items()}
    unsaved = {name: account.store for name, account in accounts.items() if account.store.version > saved.get(name, 0)}
    return bus.Status(
        networks=[network.declared for network in networks],
        xapps=xapps.values(),
        epoch=epoch,
        revision=directives.revision,
        stores=unsaved,
    )
