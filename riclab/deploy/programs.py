"""xApps that are no objects: an image, or a command."""

import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from e2proto.errors import InputError
from e2proto.names import hyphenate
from e2sim.inputs.xapp_paths import COMMAND, IMAGE, split_command
from e2sim.inputs.yaml_text import parse_yaml
from ric.sdk import XApp
from ric.sdk.loading import split_entry
from ric.smo.descriptor import Command, Descriptor
from ric.smo.settings import with_settings
from riclab.catalogue import split_fields, split_spec
from riclab.deploy.packaging import code_files, descriptor

_SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".jl", ".go", ".sh", ".jar", ".dll")


@dataclass(frozen=True, repr=False)
class Program:
    """What `bed.xapps` holds for an image or a command. Its code is never loaded here."""

    descriptor: Descriptor

    def __post_init__(self) -> None:
        XApp(**{key: value for key, value in self.config.items() if key in ("shards", "shard")})  # It checks them.

    def __repr__(self) -> str:
        if command := self.descriptor.command:
            return COMMAND + shlex.join(command.words)
        return f"{IMAGE}{self.descriptor.image}"

    @property
    def config(self) -> dict[str, Any]:
        return dict(self.descriptor.config)

    @property
    def priority(self) -> int | None:
        """None if it was given none, so that the one in its Hello counts."""
        return self.descriptor.priority if "priority" in self.descriptor.model_fields_set else None

    @property
    def shards(self) -> int:
        return int(self.config.get("shards", 1))

    @property
    def shard(self) -> int | None:
        return self.config.get("shard")

    @property
    def default_name(self) -> str:
        """That of its script or else its program; or of its class or else its image."""
        if self.descriptor.command:
            return hyphenate(self.scripts()[0].stem)
        if self.descriptor.entry:
            source, class_name = split_entry(self.descriptor.entry)
            return hyphenate(class_name or Path(source).stem)
        repository = str(self.descriptor.image).partition("@")[0].rpartition("/")[2]
        return hyphenate(repository.partition(":")[0])

    def scripts(self) -> list[Path]:
        """The files of code that its command line names, or else its program. An image has none here."""
        command = self.descriptor.command
        if command is None:
            return []
        named = [word for word in command.words if word.lower().endswith(_SCRIPT_ENDINGS)]
        return [Path(command.folder, word) for word in named or command.words[:1]]

    def with_settings(self, settings: Mapping[str, Any]) -> "Program":
        return Program(with_settings(self.descriptor, to_jsonable_python(settings)))


def from_command(xapp: str, config: Mapping[str, Any]) -> Program:
    folder, words = split_command(xapp)
    folder = folder.expanduser().absolute()
    if not folder.is_dir():
        raise InputError(f"cannot run '{xapp}': there is no folder {folder}")
    program = words[0]
    is_path = bool(os.path.dirname(program))  # noqa: PTH120 - A Path would drop a leading "./".
    found = shutil.which(folder / program if is_path else program)
    if found is None:
        raise InputError(f"cannot run '{xapp}': {_why_not_found(program, folder, is_path=is_path)}")
    command = Command(words=[str(Path(found).absolute()), *words[1:]], folder=str(folder))
    return Program(descriptor(command=command, files={}, config=to_jsonable_python(config)))


def _why_not_found(program: str, folder: Path, *, is_path: bool) -> str:
    if "=" in program:
        return f"no shell runs it, so set a variable as in 'command:env {program} PROGRAM'"
    if is_path:
        return f"{folder / program} is {'not executable' if (folder / program).is_file() else 'no file'}"
    hint = f". For the file in {folder}, write ./{program}, or put its interpreter first"
    return f"there is no program '{program}' on the PATH{hint if (folder / program).is_file() else ''}"


def from_image(image: str, xapp: str | None, config: Mapping[str, Any]) -> Program:
    """The image's own command, or a Python xApp in it. That may need what only the image has, so it is not imported."""
    name, texts = split_fields(image)
    if not name or any(sign.isspace() for sign in name):
        raise InputError(f"'{name}' is not the name of an image: write it as in image:NAME:TAG,key=value")
    entry = None
    files = {}
    if xapp is not None:
        entry, own_texts = split_spec(xapp)
        texts |= own_texts
        source, _ = split_entry(entry)
        if source.endswith(".py") and (file := Path(source).resolve()).is_file():
            entry = entry.replace(source, file.name, 1)
            files = code_files(file, file.parent)
    fields = to_jsonable_python({**config, **parsed_fields(texts)})
    return Program(descriptor(entry=entry, image=name, files=files, config=fields))


def parsed_fields(texts: Mapping[str, str]) -> dict[str, Any]:
    """With no class to give their types, they are read as YAML."""
    return {key: parse_yaml(text, key) for key, text in texts.items()}
