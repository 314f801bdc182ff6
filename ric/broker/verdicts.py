"""What one xApp has said of its policies in one network, and of which it has yet to make up its mind."""

from collections.abc import Iterable, Iterator

from e2proto.v1 import bus_pb2 as bus

_NO_WORD = "OTHER_REASON"  # A policy counts as this until the xApp says otherwise.


class Verdicts:
    """An xApp may judge a policy only when its next report comes, or its next timer fires. It is given that long."""

    def __init__(self) -> None:
        self._policies: dict[tuple[str, str], str] = {}  # Their bodies, by type and id.
        self._reasons: dict[tuple[str, str], str] = {}
        self._due_us: dict[tuple[str, str], int] = {}  # Of those without a verdict.

    @property
    def has_policies(self) -> bool:
        return bool(self._policies)

    def expect(self, policies: Iterable[bus.Policy], due_us: int) -> None:
        """Takes all that the xApp is given. What it said of an earlier body no longer counts."""
        before = self._policies
        self._policies = {(policy.type, policy.id): policy.json for policy in policies}
        standing = {key for key, body in self._policies.items() if before.get(key) == body}
        self._reasons = {key: reason for key, reason in self._reasons.items() if key in standing}
        self._due_us = {key: due for key, due in self._due_us.items() if key in standing}
        self._due_us |= dict.fromkeys(self._policies.keys() - standing, due_us)

    def take(self, enforcements: Iterable[bus.Enforcement], time_us: int) -> None:
        """Takes the answer to the tick of that time."""
        for said in enforcements:
            if (key := (said.type, said.id)) in self._policies:
                self._reasons[key] = said.reason[:40]
        for key, due_us in list(self._due_us.items()):
            has_spoken = self._reasons.get(key, _NO_WORD) != _NO_WORD
            # A tick of just that time may have left before the policy came, unless its answer names the policy.
            has_had_its_turn = time_us > due_us or (time_us == due_us and key in self._reasons)
            if has_spoken or has_had_its_turn:
                del self._due_us[key]

    def encode(self) -> Iterator[bus.Enforcement]:
        for key in self._policies:
            policy_type, policy_id = key
            reason = self._reasons.get(key, _NO_WORD)
            yield bus.Enforcement(type=policy_type, id=policy_id, reason=reason, undecided=key in self._due_us)
