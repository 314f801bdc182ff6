"""What the SMO's desired state is made of."""

import json
import secrets
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from ric.smo.descriptor import Descriptor


def _json(text: str) -> str:
    json.loads(text)
    return text


def new_revision() -> str:
    return secrets.token_hex(4)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Release(Record):
    descriptor: Descriptor  # With its present settings.
    # New with each deployment, even of the same descriptor: its image may have been rebuilt.
    revision: str = Field(default_factory=new_revision)
    changed_live: frozenset[str] = frozenset()  # Fields, and "priority".
    config_schema: str = ""  # As the xApp or its deployer last gave it.
    policy_types: tuple[str, ...] = ()  # Those that it took when it last ran.

    @property
    def title(self) -> str:
        """How a sentence names it."""
        version = self.descriptor.version
        return f"version {version} (revision {self.revision})" if version else f"revision {self.revision}"


class Fallback(Record):
    """The fields as they were before a change that has yet to prove itself."""

    config: dict[str, JsonValue]
    changed_live: frozenset[str]
    was_served: bool  # Whether every network took its subscriptions.


class Deployment(Record):
    current: Release
    running: bool = True
    shadow: bool = False
    upgrade_error: str = ""  # Why the last new version was turned down.
    fallbacks: tuple[Fallback, ...] = ()  # The oldest first.
    config_error: str = ""  # Why the last change of its fields was rolled back.


class Trial(Record):
    """A new version that runs in shadow. Its shards take over together, or none does."""

    releases: dict[str, Release]  # By name.
    shadow: bool  # Whether it stays in shadow afterwards.


class Removal(Record):
    """The xApp is removed, and its data folder is still to be deleted."""


class StoredPolicy(Record):
    body: Annotated[str, AfterValidator(_json)]
    notify: str | None = None


class Schema(Record):
    text: str


class XAppData(Record):
    version: int
    text: str


class Sharding(NamedTuple):
    """`("placement", 2)` for placement-0 and placement-1, and `("placement", None)` for the whole xApp."""

    family: str
    shards: JsonValue

    @classmethod
    def of(cls, name: str, descriptor: Descriptor) -> Self:
        shard = descriptor.config.get("shard")
        if shard is not None and name.endswith(f"-{shard}"):
            return cls(name.removesuffix(f"-{shard}"), descriptor.config.get("shards", 1))
        return cls(name, None)

    def overlaps(self, other: Self) -> bool:
        """Whether the two split one xApp in different ways, so that both would act on the same cells."""
        return self.family == other.family and self.shards != other.shards


def instance(name: str, release: Release) -> str:
    return f"{name}.{release.revision}"
