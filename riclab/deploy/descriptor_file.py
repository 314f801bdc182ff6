"""xapp.yaml: a descriptor as people write it."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from e2proto.errors import InputError, check_format, explain
from e2proto.files import read_text
from e2sim.inputs.xapp_paths import DESCRIPTOR_ENDINGS, DESCRIPTOR_FILE
from e2sim.inputs.yaml_text import parse_yaml
from ric.smo.descriptor import Limits

FORMAT_VERSION = 1


class DescriptorFile(BaseModel):
    """`xapp` is as for --xapp, with paths that start at the file's folder."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    format: int
    name: str | None = None
    version: str | None = None
    xapp: str | None = None
    image: str | None = None
    config: dict[str, Any] | None = None
    priority: int | None = None
    controls: list[str] | None = None
    limits: Limits | None = None


def find_descriptor(name: str) -> Path | None:
    """The file, if the name is that of a descriptor or of its folder."""
    path = Path(name).expanduser()
    if (path / DESCRIPTOR_FILE).is_file():
        return path / DESCRIPTOR_FILE
    return path if name.lower().endswith(DESCRIPTOR_ENDINGS) else None


def read_descriptor(path: Path) -> DescriptorFile:
    tree = parse_yaml(read_text(path, 1), path, as_text=["version"])
    if not isinstance(tree, dict):
        raise InputError(f"{path} is not a descriptor: it should hold keys, starting with 'format: {FORMAT_VERSION}'")
    try:
        written = DescriptorFile.model_validate({str(key).strip().lower(): value for key, value in tree.items()})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error, DescriptorFile, 'key')}") from None
    check_format(path, written.format, FORMAT_VERSION)
    return written
