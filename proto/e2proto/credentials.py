"""Who may speak: the credentials of xApps and operators, which derive from the bus key."""

import hmac

from e2proto.v1.bus_pb2 import Grant

OPERATOR = "operator"


def peer_token(bus_key: str, name: str) -> str:
    """The credential of the xApp `name`, or of OPERATOR."""
    return hmac.new(bus_key.encode(), name.encode(), "sha256").hexdigest()


def fault_token(lab_token: str) -> str:
    """The credential of a Fault. It shows that the sender has the Lab's token, and does not give that away."""
    return peer_token(lab_token, "fault")


def sign(bus_key: str, grant: Grant) -> Grant:
    """A copy with the signature that only a holder of the key can make."""
    signed = Grant.FromString(grant.SerializeToString())
    signed.ClearField("signature")
    signed.signature = hmac.new(bus_key.encode(), b"grant " + signed.SerializeToString(), "sha256").hexdigest()
    return signed


def matches(given: str, expected: str) -> bool:
    """Compares two credentials in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
