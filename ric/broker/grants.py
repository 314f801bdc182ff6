"""What an instance that the SMO started may do."""

from collections.abc import Iterable

from e2proto.credentials import matches, sign
from e2proto.v1 import bus_pb2 as bus
from ric.broker.sessions import Session


def grant_for(
    session: Session, sessions: Iterable[Session], directives: bus.Directives | None, bus_key: str
) -> bus.Grant | None:
    """Before the SMO has spoken, that is the grant that it shows from an earlier broker, if it has one."""
    name = session.hello.name
    if directives is None:
        shown = session.hello.grant
        is_valid = shown.name == name and matches(shown.signature, sign(bus_key, shown).signature)
        return shown if is_valid else None
    # An instance that the SMO no longer lists is about to be stopped, and must not act meanwhile.
    retired = bus.Grant(name=name, shadow=True, controls=["*"], keeps_store=session.grant.keeps_store)
    grant = bus.Grant()
    grant.CopyFrom(next((listed for listed in directives.grants if listed.name == name), retired))
    # The old version keeps the store to its end, so that what it writes as it stops reaches the new one.
    versions = [other for other in sessions if other.is_managed and other.name == session.name]
    if any(other is not session and other.grant.keeps_store for other in versions):
        grant.keeps_store = False
    return sign(bus_key, grant)
