"""What the SMO needs to know to run an xApp."""

import base64
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from e2proto.docstrings import describe_fields

MAX_FILES_MB = 32
MAX_CONFIG_BYTES = 100_000  # It travels in an environment variable.


def _relative(path: str) -> str:
    if any(part in ("", ".", "..") for part in path.split("/")) or any(sign in path for sign in "\\:\0"):
        raise ValueError(f"'{path}' must be a relative path with forward slashes, inside the xApp's folder")
    return path


def _base64(text: str) -> str:
    base64.b64decode(text, validate=True)
    return text


Text = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=1000)]


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=describe_fields)

    memory_mb: int | None = Field(None, ge=32, le=2**20)
    """Past this, it is killed and started again."""
    cpus: float | None = Field(None, ge=0.01, le=1024)
    """For a container only."""
    tick_s: float = Field(10, ge=0.1, le=86_400)
    """An xApp that takes longer over one tick counts as hung."""


class Command(BaseModel):
    """A program on the SMO's own machine. Only an SMO that runs xApps as local processes can start it."""

    model_config = ConfigDict(extra="forbid", frozen=True, json_schema_extra=describe_fields)

    words: list[Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=10_000)]] = Field(min_length=1, max_length=1000)
    """The program and its arguments. No shell reads them."""
    folder: Text
    """Its working directory."""


class Descriptor(BaseModel):
    """An xApp's code, and what it may do. It needs an entry, an image or a command, and gets no mount or privilege."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=describe_fields)

    entry: Text | None = None
    """`module:Class`, or `file.py:Class` for one of `files`. Without it, the image's own command runs."""
    image: Text | None = None
    """A container image. By default riclab's own."""
    command: Command | None = None
    """In place of an entry and an image."""
    files: dict[Annotated[Text, AfterValidator(_relative)], Annotated[str, AfterValidator(_base64)]] = {}
    """Files for the xApp's working directory, by relative path, in base64."""
    config: dict[str, JsonValue] = {}
    """Values for the xApp's fields."""
    version: Text | None = None
    """For people."""
    priority: int = Field(0, ge=-(2**31), lt=2**31)
    """The higher wins a conflict."""
    controls: list[Text] = Field(["*"], max_length=100)
    """Those that it may send. `*` stands for all."""
    limits: Limits = Limits()

    @model_validator(mode="before")
    @classmethod
    def _one_priority(cls, data: Any) -> Any:
        """Every xApp has the field `priority`, but under the SMO the descriptor's is the one that counts."""
        if isinstance(data, dict) and isinstance(config := data.get("config"), dict) and "priority" in config:
            return data | {
                "priority": config["priority"],
                "config": {k: v for k, v in config.items() if k != "priority"},
            }
        return data

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if not (self.entry or self.image or self.command):
            raise ValueError("a descriptor needs an entry or an image, or else a command")
        if self.command and (self.entry or self.image):
            raise ValueError("a descriptor with a command has no entry and no image")
        if sum(map(len, self.files.values())) * 3 / 4 > MAX_FILES_MB * 2**20:
            raise ValueError(f"the files are over the limit of {MAX_FILES_MB} MB: build an image instead")
        if len(self.model_dump_json(include={"config"}).encode()) > MAX_CONFIG_BYTES:
            raise ValueError(f"the configuration is over the limit of {MAX_CONFIG_BYTES:,} bytes")
        return self

    def contents(self) -> dict[str, bytes]:
        return {path: base64.b64decode(text) for path, text in self.files.items()}


class DeployRequest(Descriptor):
    """A descriptor, and what its sender knows of the xApp."""

    config_schema: str = Field("", max_length=2**20)
    """The JSON Schema of its fields, as text. With it, the SMO drops a live setting that this version lacks."""

    def descriptor(self) -> Descriptor:
        return Descriptor(**{key: getattr(self, key) for key in self.model_fields_set - {"config_schema"}})
