"""From what `riclab xapp deploy` is given to what the SMO is asked for."""

from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_jsonable_python

from e2proto.errors import InputError, check_format, explain
from e2proto.files import read_text
from e2proto.names import checked_name, hyphenate
from e2sim.inputs.yaml_text import parse_yaml
from ric.sdk.loading import split_entry
from ric.sdk.plan import Plan
from ric.sdk.runner import config_schema
from ric.sdk.xapp import default_name
from ric.smo.descriptor import Descriptor, Limits
from ric.smo.settings import SHARDING_FIELDS, with_settings
from riclab.catalogue import build, shards, split_fields, split_spec
from riclab.deploy.packaging import code_files, descriptor, descriptor_of

FORMAT_VERSION = 1
FILE_NAME = "xapp.yaml"
_ENDINGS = (".yaml", ".yml", ".yaml.gz", ".yml.gz")


class DescriptorFile(BaseModel):
    """A descriptor as people write it: `xapp` is as for --xapp, with paths that start at the file's folder."""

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


@dataclass(frozen=True)
class Deployable:
    name: str
    descriptor: Descriptor
    shards: int = 1
    config_schema: str = ""  # Unknown for code that only an image can load.


def deployment(xapp: str | None, image: str | None, name: str | None) -> Deployable:
    if xapp is None or not (xapp.lower().endswith(_ENDINGS) or (Path(xapp) / FILE_NAME).is_file()):
        return _described(xapp, image, name, {})
    path = Path(xapp) / FILE_NAME if Path(xapp).is_dir() else Path(xapp)
    written = _read(path)
    stated = written.model_dump(include={"version", "priority", "controls", "limits"}, exclude_none=True)
    with chdir(path.parent):
        found = _described(written.xapp, image or written.image, name or written.name, written.config or {})
    given = found.descriptor.model_dump(exclude_unset=True) | {"files": found.descriptor.contents()}
    return replace(found, descriptor=descriptor(**given | stated))


def _read(path: Path) -> DescriptorFile:
    tree = parse_yaml(read_text(path, 1), path, as_text=["version"])
    if not isinstance(tree, dict):
        raise InputError(f"{path} is not a descriptor: it should hold keys, starting with 'format: {FORMAT_VERSION}'")
    try:
        written = DescriptorFile.model_validate({str(key).strip().lower(): value for key, value in tree.items()})
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error, DescriptorFile, 'key')}") from None
    check_format(path, written.format, FORMAT_VERSION)
    return written


def _described(xapp: str | None, image: str | None, name: str | None, config: dict[str, Any]) -> Deployable:
    if image is not None:
        return _in_image(xapp, image, name, config)
    if xapp is None:
        raise InputError("say what to deploy: an xApp such as path.py:Class, or an image")
    built = build(xapp, config)
    name = checked_name(name or default_name(type(built)))
    parts = shards(name, built)
    for part_name, part in parts.items():
        Plan(part, part_name)  # Its mistakes read best from here.
    described = descriptor_of(built, with_files=True)
    # A field that is named with its default value is named all the same, and so overrides what was set live.
    named = {*config, *split_spec(xapp)[1]} & built.settings_model.model_fields.keys()
    at_default = named - described.config.keys() - SHARDING_FIELDS
    described = with_settings(described, to_jsonable_python({key: getattr(built, key) for key in sorted(at_default)}))
    return Deployable(
        name=name if len(parts) > 1 else next(iter(parts)),
        descriptor=described,
        shards=len(parts),
        config_schema=config_schema(type(built)),
    )


def _in_image(xapp: str | None, image: str, name: str | None, config: dict[str, Any]) -> Deployable:
    """The code may need what only the image has, so nothing of it is imported here."""
    image, fields = split_fields(image)
    entry = None
    files = {}
    stem = image.rpartition("/")[2].partition(":")[0].partition("@")[0]
    if xapp is not None:
        entry, own_fields = split_spec(xapp)
        source, class_name = split_entry(entry)
        stem = class_name or Path(source).stem
        fields |= own_fields
        if source.endswith(".py") and (file := Path(source).resolve()).is_file():
            entry = entry.replace(source, file.name, 1)
            files = code_files(file, file.parent)
    config = to_jsonable_python(config | {key: parse_yaml(text, key) for key, text in fields.items()})
    described = descriptor(entry=entry, image=image, files=files, config=config)
    return Deployable(name=checked_name(name or hyphenate(stem)), descriptor=described)
