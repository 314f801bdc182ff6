"""From what `riclab xapp deploy` is given to what the SMO is asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic_core import to_jsonable_python

from e2proto.errors import InputError
from e2sim.inputs.xapp_paths import COMMAND, IMAGE
from ric.sdk.plan import Plan
from ric.sdk.runner import config_schema
from ric.smo.descriptor import Descriptor
from ric.smo.settings import SHARDING_FIELDS, with_settings
from riclab.deploy.choices import Choice, choose, from_descriptor, from_text, line_up, path_in
from riclab.deploy.descriptor_file import find_descriptor
from riclab.deploy.programs import Program


@dataclass(frozen=True)
class Deployable:
    name: str
    descriptor: Descriptor
    shards: int = 1
    config_schema: str = ""  # Unknown for an image or a command.


def deployment(xapp: str | None, image: str | None, name: str | None) -> Deployable:
    choice = _choice(xapp, image)
    choice = replace(choice, name=name or choice.name)
    parts = choice.parts()
    name = choice.name if len(parts) > 1 else next(iter(parts))
    described = choice.descriptor(with_files=True)
    built = choice.xapp
    if isinstance(built, Program):
        return Deployable(name, described, shards=len(parts))
    for part in parts.values():
        assert not isinstance(part.xapp, Program)
        Plan(part.xapp, part.name)  # Its mistakes read best from here.
    # A field that is named with its default value is named all the same, and so overrides what was set live.
    named = choice.named_fields & built.settings_model.model_fields.keys()
    at_default = named - described.config.keys() - SHARDING_FIELDS
    described = with_settings(described, to_jsonable_python({key: getattr(built, key) for key in sorted(at_default)}))
    return Deployable(name, described, shards=len(parts), config_schema=config_schema(type(built)))


def first_descriptors(
    background: Sequence[str], chosen: Iterable[str], *, in_containers: bool, demo_xapps: Iterable[str] = ()
) -> dict[str, Descriptor]:
    """What a new SMO starts with, by name. Of `demo_xapps` it takes those whose name no other has."""
    taken = {choose(xapp).name for xapp in background}
    added = [xapp for xapp in demo_xapps if choose(xapp).name not in taken]
    descriptors = {}
    for name, choice in line_up([*background, *added], chosen).items():
        described = choice.descriptor(with_files=True)
        if described.command and in_containers:
            raise InputError(f"this RIC runs each xApp in a container, so {choice.xapp!r} cannot run: build an image")
        if described.image and not in_containers:
            raise InputError(f"this RIC runs xApps as local processes, and {choice.xapp!r} needs one under Compose")
        if choice.xapp.priority:  # A class's default is in no descriptor.
            described = with_settings(described, {"priority": choice.xapp.priority})
        descriptors[name] = described
    return descriptors


def _choice(xapp: str | None, image: str | None) -> Choice:
    """Here a folder counts before a bundled xApp of its name."""
    if xapp is not None and not xapp.startswith((COMMAND, IMAGE)) and find_descriptor(path_in(xapp)):
        return from_descriptor(xapp, image)
    if xapp is None or image is not None:
        return from_text(xapp, image)
    return choose(xapp)
