"""From whatever a user names as an xApp to that xApp, its name, and what its descriptor says of it."""

import re
from collections.abc import Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from e2proto.credentials import OPERATOR
from e2proto.errors import InputError
from e2proto.names import checked_name
from e2sim.inputs.xapp_paths import BEFORE_FIELD, COMMAND, DESCRIPTOR_FILE, IMAGE
from ric.sdk import XApp
from ric.sdk.xapp import configuration, default_name
from ric.smo.descriptor import Descriptor
from riclab.catalogue import BUNDLED, build, construct, field_values, find_class, split_fields, split_spec, takes
from riclab.deploy.descriptor_file import DescriptorFile, find_descriptor, read_descriptor
from riclab.deploy.packaging import descriptor, descriptor_of
from riclab.deploy.programs import Program, from_command, from_image, parsed_fields

AnyXApp = XApp | Program
XAppLike = str | Path | XApp | type[XApp] | Program


@dataclass(frozen=True)
class Choice:
    name: str
    xapp: AnyXApp
    terms: Mapping[str, Any] = field(default_factory=dict)
    """The version, controls and limits that its descriptor states."""
    named_fields: frozenset[str] = frozenset()
    """Those that were given, even with their default values."""
    descriptor_file: Path | None = None

    @property
    def controls(self) -> list[str]:
        if isinstance(self.xapp, Program):
            return self.xapp.descriptor.controls
        return list(self.terms.get("controls", ["*"]))

    def descriptor(self, *, with_files: bool) -> Descriptor:
        if isinstance(self.xapp, Program):
            return self.xapp.descriptor
        return _with_terms(descriptor_of(self.xapp, with_files=with_files), self.terms)

    def parts(self) -> dict[str, "Choice"]:
        """Itself under its name or, with `shards=N`, N xApps called NAME-0 and so on."""
        xapp = self.xapp
        if xapp.shard is not None:
            shards = {f"{self.name}-{xapp.shard}": xapp}
        elif xapp.shards == 1:
            shards = {self.name: xapp}
        else:
            shards = {f"{self.name}-{number}": _shard(xapp, number) for number in range(xapp.shards)}
        return {checked_name(name): replace(self, name=name, xapp=shard) for name, shard in shards.items()}


def choose(xapp: XAppLike) -> Choice:
    """A bundled xApp's name means that xApp, even beside a folder that is so called."""
    if isinstance(xapp, Program):
        return _of_program(xapp)
    if not isinstance(xapp, str | Path):
        built = build(xapp)
        return Choice(default_name(type(built)), built)
    text = str(xapp.absolute()) if isinstance(xapp, Path) else xapp.strip()
    if not text.startswith((COMMAND, IMAGE)) and path_in(text).lower() not in BUNDLED:
        if find_descriptor(path_in(text)):
            return from_descriptor(text)
        if path_in(text) and Path(path_in(text)).is_dir():
            raise InputError(f"the folder {path_in(text)} holds no {DESCRIPTOR_FILE}: name an xApp's file in it")
    return from_text(text, image=None)


def path_in(xapp: str) -> str:
    """What comes before its fields."""
    return re.split(BEFORE_FIELD, xapp.strip().rstrip(","))[0].strip()


def from_text(xapp: str | None, image: str | None) -> Choice:
    """What is no descriptor reads as one that holds nothing else."""
    return _described(DescriptorFile(format=1, xapp=xapp, image=image), Path(), {})


def from_descriptor(xapp: str, image: str | None = None) -> Choice:
    """`PATH[,key=value...]`, in `image` if one is given."""
    path = find_descriptor(path_in(xapp))
    assert path is not None
    _, texts = split_fields(xapp.strip().replace(path_in(xapp), "descriptor", 1))  # The path may hold a comma.
    written = read_descriptor(path)
    if image is not None:
        written.image = image
    try:
        found = _described(written, path.parent, texts)
        name = checked_name(written.name or found.name)
        terms = written.model_dump(include={"version", "controls", "limits"}, exclude_none=True)
        descriptor(entry="any:XApp", files={}, **terms)  # A Testbed refuses the terms that the SMO would.
        if isinstance(found.xapp, Program):
            found = replace(found, xapp=Program(_with_terms(found.xapp.descriptor, terms)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return replace(found, name=name, terms=terms, descriptor_file=path.absolute())


def line_up(background: Iterable[str], chosen: Iterable[XAppLike]) -> dict[str, Choice]:
    """A run's xApps by name. A chosen one replaces the scenario's of the same name."""
    ours = [choose(xapp) for xapp in chosen]
    if len({id(choice.xapp) for choice in ours}) < len(ours):
        raise InputError("the same xApp object is given twice: make one for each")
    replaced = {choice.name for choice in ours}
    kept = [choice for choice in map(choose, background) if choice.name not in replaced]
    named: dict[str, Choice] = {}
    for choice in kept + ours:
        unique = choice
        number = 1
        while unique.name == OPERATOR or named.keys() & unique.parts():
            number += 1
            unique = replace(choice, name=f"{choice.name}-{number}")
        named |= unique.parts()
    return named


def _described(written: DescriptorFile, folder: Path, texts: Mapping[str, str]) -> Choice:
    """Paths in `written` start at the folder, and those in `texts`, which count last, at the working directory."""
    xapp = (written.xapp or "").strip()
    config = written.config or {}
    stated = {} if written.priority is None else {"priority": written.priority}
    if not xapp and written.image is None:
        raise InputError("say what to run: an xApp such as path.py:Class, or an image")
    if written.image is not None and xapp.startswith((COMMAND, IMAGE)):
        raise InputError(f"an image runs its own command or a Python xApp, and not '{xapp}': leave one of the two out")
    here = Path.cwd()
    with chdir(folder):
        if xapp.startswith(COMMAND):
            program = from_command(xapp, config)
        elif xapp.startswith(IMAGE):
            program = from_image(xapp.removeprefix(IMAGE), None, config)
        elif written.image is not None:
            program = from_image(written.image, xapp or None, config)
        else:
            entry, own_texts = split_spec(xapp)
            cls = find_class(entry)
            fields = {**config, **field_values(cls, own_texts), **stated}
            last = field_values(cls, texts)
            named = frozenset({*fields, *last})
            if Path.cwd() != here:
                fields |= _files(cls, _defaults(cls) | fields, Path.cwd())
                last |= _files(cls, last, here)
            return Choice(default_name(cls), construct(cls, entry, fields | last), named_fields=named)
    return _of_program(program.with_settings(stated | parsed_fields(texts)))


def _of_program(program: Program) -> Choice:
    return Choice(program.default_name, program)


def _defaults(cls: type[XApp]) -> dict[str, Any]:
    fields = cls.settings_model.model_fields
    return {key: info.get_default(call_default_factory=True, validated_data={}) for key, info in fields.items()}


def _files(cls: type[XApp], fields: Mapping[str, Any], folder: Path) -> dict[str, Path]:
    """The full path of each file in the folder that a Path field names."""
    files = {}
    for key, value in fields.items():
        is_path = isinstance(value, Path) or (isinstance(value, str) and takes(cls, key, Path))
        if is_path and (folder / value).is_file():
            files[key] = folder / value
    return files


def _shard(xapp: AnyXApp, number: int) -> AnyXApp:
    if isinstance(xapp, Program):
        return xapp.with_settings({"shard": number})
    return type(xapp)(**configuration(xapp), shard=number)


def _with_terms(bare: Descriptor, terms: Mapping[str, Any]) -> Descriptor:
    given = {key: getattr(bare, key) for key in bare.model_fields_set}
    return descriptor(**{**given, **terms, "files": bare.contents()})
