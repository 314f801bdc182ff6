"""A1 policies, as xApps see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Reason = Literal["SCOPE_NOT_APPLICABLE", "STATEMENT_NOT_APPLICABLE", "OTHER_REASON"]


@dataclass(frozen=True)
class PolicyType:
    """The SMO accepts a policy of this type if it fits the JSON Schema."""

    id: str
    schema: Mapping[str, Any]


@dataclass
class Policy:
    """Keep it, to report again when things change. Until an xApp reports, a policy counts as not enforced."""

    type: str
    id: str
    body: dict[str, Any] | None
    """None once it has been deleted."""
    plmns: Mapping[int, str]
    """The network's cells by id, each with its PLMN, such as "00101"."""
    reason: Reason | Literal[""] = "OTHER_REASON"
    """Why it is not enforced, or empty if it is."""

    def enforced(self) -> None:
        self.reason = ""

    def not_enforced(self, reason: Reason = "OTHER_REASON") -> None:
        self.reason = reason
