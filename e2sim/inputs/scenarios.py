"""Finds a scenario, reads its YAML, and lays the caller's settings over it."""

import re
from collections.abc import Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from e2proto.docstrings import field_docstrings
from e2proto.errors import InputError, check_format, explain, unknown
from e2proto.files import check_file_size, read_text
from e2sim.inputs.bundled import MAPS, SCENARIOS
from e2sim.inputs.overrides import refuse_overridden
from e2sim.inputs.xapp_paths import anchored_xapp
from e2sim.inputs.yaml_text import parse_yaml
from e2sim.scenario.limits import MAX_GRAPH_MB, MAX_MAP_FILE_MB, MAX_SHEET_MB
from e2sim.scenario.section import Section
from e2sim.scenario.settings import FORMAT_VERSION, Scenario

# Each with the limit of its file.
FILE_SETTINGS = {
    "channel.trace": MAX_SHEET_MB,
    "channel.map": MAX_MAP_FILE_MB,
    "transport.graph": MAX_GRAPH_MB,
    "ues.routes": MAX_SHEET_MB,
    "cells.list": MAX_SHEET_MB,
}
MAX_FILE_MB = 1

Settings = dict[str, Any]  # By dotted name.


def load_scenario(scenario: str | Path, settings: Mapping[str, Any] | None = None) -> Scenario:
    """A bundled scenario by name or a user's by path, with `settings` such as {"ues.count": 1} laid over it."""
    path = find_scenario(scenario, Path())
    given = _anchored(dict(_flatten(settings or {})), Path())
    merged = _laid_over(_read(path, ()), given)
    tree: dict[str, Any] = {}
    for name, value in merged.items():
        section, dot, key = name.partition(".")
        if not dot:
            tree[name] = value
        elif isinstance(tree.setdefault(section, {}), dict):
            tree[section][key] = value
        else:
            raise InputError(f"{scenario}: unknown setting '{name}': {section} is set to a single value")
    try:
        loaded = Scenario.model_validate(tree)
    except ValidationError as error:
        raise InputError(f"{scenario}: {explain(error, Scenario, 'setting')}") from None
    for name, file in named_files(loaded).items():
        check_file_size(file, FILE_SETTINGS[name])
    refuse_overridden(loaded, given)
    return loaded


def write_scenario(scenario: Scenario, folder: Path) -> Path:
    """A file that loads as this very scenario, for another process."""
    path = folder / "scenario.yaml"
    path.write_text(scenario.model_dump_json(), encoding="utf-8")
    return path


def find_scenario(scenario: str | Path, folder: Path) -> Path:
    """The file that a name stands for. A relative path starts at `folder`."""
    if bundled := SCENARIOS.get(str(scenario).lower()):
        return bundled
    if re.search(r"\.py($|[:,])", str(scenario)):
        raise InputError(f"{scenario} is an xApp, where a scenario belongs: try campus-base --xapp {scenario}")
    path = folder / Path(scenario).expanduser()
    if path.is_dir():
        raise InputError(
            f"{scenario} is a folder, where a scenario's file belongs. A recording cannot react, so nothing can be "
            f"compared or learnt on it: replay one with `riclab run {scenario} --xapp XAPP`."
        )
    if not path.suffix and len(Path(scenario).parts) <= 1 and not path.is_file():
        raise InputError(unknown("scenario", str(scenario), SCENARIOS))
    return path


def is_recording(scenario: str | Path) -> bool:
    """A bundled scenario keeps its name, even beside a folder of that name: write that one as ./demo, or as a Path."""
    path = Path(scenario).expanduser()
    if str(scenario).lower() in SCENARIOS:
        return isinstance(scenario, Path) and path.is_dir()
    return path.is_dir()


def named_files(scenario: Scenario) -> dict[str, Path]:
    """The user's files that a scenario reads, by setting. A bundled map is a name, and no absolute path."""
    files = {name: attrgetter(name)(scenario) for name in FILE_SETTINGS}
    return {name: file for name, file in files.items() if isinstance(file, Path) and file.is_absolute()}


def describe_settings(section: Section, prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    """The dotted name, the value and the meaning of each setting."""
    values = section.model_dump(mode="json")
    for name in values.keys() & {"slices", "events", "carriers"}:
        values[name] = [item.model_dump(exclude_defaults=True) for item in getattr(section, name)]
    if isinstance(values.get("list"), list):
        values["list"] = f"{len(values['list'])} cells"
    meanings = field_docstrings(type(section))
    for name in type(section).model_fields:
        if isinstance(inner := getattr(section, name), Section):
            yield from describe_settings(inner, f"{prefix}{name}.")
        else:
            yield prefix + name, values[name], meanings.get(name, "")


def _read(path: Path, children: tuple[Path, ...]) -> Settings:
    if path.resolve() in children:
        raise InputError(f"{path} is its own base")
    tree = parse_yaml(read_text(path, MAX_FILE_MB), path, as_text=["description"])
    if not isinstance(tree, dict):
        raise InputError(f"{path} is not a scenario: it should hold settings, starting with 'version: 1'")
    settings: Settings = {}
    for name, value in _flatten(tree):
        if name in settings:
            raise InputError(f"{path}: '{name}' is set twice")
        settings[name] = value
    version = settings.get("version")
    if version is None:
        raise InputError(f"{path} has no format version: add the line 'version: {FORMAT_VERSION}'")
    check_format(path, version, FORMAT_VERSION)
    settings["version"] = FORMAT_VERSION
    base = settings.pop("base", None)
    inherited = {} if base is None else _read(find_scenario(str(base), path.parent), (*children, path.resolve()))
    return _laid_over(inherited, _anchored(settings, path.parent))


def _laid_over(base: Settings, settings: Settings) -> Settings:
    if settings.get("channel.map") and not base.get("channel.map"):
        # That count is of a grid's sites, and would cut the map down.
        base = {name: value for name, value in base.items() if name != "cells.count"}
    return base | settings


def _flatten(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        name = prefix + str(key).strip().lower()
        field = Scenario.model_fields.get(name)
        if isinstance(value, Mapping) and (value or field):
            yield from _flatten(value, f"{name}.")
        elif value is not None or not (field and field.default_factory):  # A heading with nothing under it is fine.
            yield name, value


def _anchored(settings: Settings, folder: Path) -> Settings:
    """Makes the files that settings name independent of the working directory."""
    for name in FILE_SETTINGS:
        if isinstance(file := settings.get(name), str | Path):
            path = (folder / Path(file).expanduser()).resolve()
            is_bundled_map = name == "channel.map" and str(file).isalpha() and (str(file) in MAPS or not path.exists())
            settings[name] = file if is_bundled_map else path
    for name in ("xapps", "demo_xapps"):
        xapps = settings.get(name, ())
        if isinstance(xapps, str | None):
            xapps = [xapps] if xapps else []
        if isinstance(xapps, list):
            settings[name] = [anchored_xapp(xapp, folder) if isinstance(xapp, str) else xapp for xapp in xapps]
    return settings
