"""What the chart tells the SMO about its release, and about the xApps' pods."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from e2proto.errors import InputError, explain
from e2proto.files import read_text


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class PodSettings(_Section):
    """A change to any of these replaces every xApp's pod."""

    image: str  # riclab's own.
    pull_policy: str
    pull_secrets: list[str]
    service_account: str
    resources: dict[str, dict[str, str | float]]  # A descriptor's limits count over these.
    node_selector: dict[str, str]
    tolerations: list[dict[str, Any]]


class ClaimSettings(_Section):
    size: str
    storage_class: str  # Empty for the cluster's default.
    owner: str  # The claim of the SMO's state, with which the xApps' claims are deleted.


class ReleaseSettings(_Section):
    namespace: str
    release: str
    prefix: str  # Of the name of each of its objects.
    smo: str  # The address from which a pod fetches its files.
    token_secret: str  # It holds each instance's token, and owns the pods, so that they go with the release.
    pods: PodSettings
    claims: ClaimSettings

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(read_text(file, 1))
        except ValidationError as error:
            raise InputError(f"{file}: {explain(error, cls, 'key')} Do the chart and the image differ?") from None
