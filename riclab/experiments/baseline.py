"""A stored comparison, read back as the baseline of a new one that differs from it only in the xApps' code."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from e2proto.errors import InputError, check_format, explain, listing
from e2proto.files import read_text
from e2sim.inputs.scenarios import FILE_SETTINGS, describe_settings
from e2sim.inputs.sheets import LINE, Sheet
from e2sim.inputs.xapp_paths import COMMAND
from e2sim.scenario.limits import MAX_SHEET_MB
from e2sim.scenario.settings import DEFAULT_SECONDS, Scenario
from riclab.experiments.folder import FORMAT_VERSION, without_formula_guard

_MAX_SETTINGS_MB = 64
_RUN_COLUMNS = ("scenario", "arm", "seed")
_REMEDY = "Repeat its command, or make a new baseline with this one."


@dataclass(frozen=True)
class Baseline:
    folder: Path
    runs: pl.DataFrame  # A row for each run of the new comparison, under the new one's names.
    versions: Mapping[str, str]


class _Recipe(BaseModel):
    """What settings.json says of a comparison."""

    seeds: list[int] = Field(min_length=1)
    seconds: float | None
    scenarios: dict[str, dict[str, Any]] = Field(min_length=1)
    xapps: dict[str, Any]  # By "SCENARIO: ARM".
    sha256: dict[str, str]
    command: str = ""
    versions: dict[str, str] = {}

    @property
    def arms(self) -> list[str]:
        prefix = f"{next(iter(self.scenarios))}: "
        return [key.removeprefix(prefix) for key in self.xapps if key.startswith(prefix)]


def load_baseline(folder: Path, recipe: Mapping[str, Any], kpis: Sequence[str]) -> Baseline:
    """The stored runs for the comparison that `recipe` plans, or an InputError that says how the two differ."""
    theirs = _read_recipe(folder / "settings.json")
    ours = _Recipe.model_validate(recipe)
    scenarios = _counterparts(list(ours.scenarios), list(theirs.scenarios), _file_name)
    arms = _counterparts(ours.arms, theirs.arms, _without_folders)
    differences = []
    if not len(scenarios) == len(ours.scenarios) == len(theirs.scenarios):
        differences.append(f"scenarios: {listing(theirs.scenarios)} there, {listing(ours.scenarios)} here")
    if not len(arms) == len(ours.arms) == len(theirs.arms):
        differences.append(f"arms: {' | '.join(theirs.arms)} there, {' | '.join(ours.arms)} here")
    if set(ours.seeds) != set(theirs.seeds):
        differences.append(f"seeds: {_span(theirs.seeds)} there, {_span(ours.seeds)} here")
    for name, their_name in scenarios.items():
        try:
            stored = _settings(theirs, their_name)
        except ValidationError as error:
            reason = explain(error, Scenario, "setting")
            raise InputError(f"this riclab cannot read the scenario in {folder / 'settings.json'}: {reason}") from None
        differences += [f"{name}: {difference}" for difference in _differences(stored, _settings(ours, name))]
    if differences:
        lines = [f"the baseline {folder} is of another experiment:", *(f"  {line}" for line in differences), _REMEDY]
        if theirs.command:
            lines.append(f"It was made by: {theirs.command}")
        raise InputError("\n".join(lines))
    runs = _read_runs(folder / "results.csv", scenarios, arms, ours.seeds, kpis)
    return Baseline(folder, runs, theirs.versions)


def _read_recipe(path: Path) -> _Recipe:
    try:
        stored = json.loads(read_text(path, _MAX_SETTINGS_MB))
        if isinstance(stored, dict) and "version" in stored:
            check_format(path, stored["version"], FORMAT_VERSION)
        return _Recipe.model_validate(stored)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    except ValidationError:
        raise InputError(f"{path} is not from `riclab compare`: give --baseline the --out of that command") from None


def _counterparts(ours: Sequence[str], theirs: Sequence[str], short: Callable[[str], str]) -> dict[str, str]:
    """Their name for each of ours that has one: the same name, or else the only one with the same short form."""
    found = {name: name for name in ours if name in theirs}
    for name in ours:
        candidates = [other for other in theirs if short(other) == short(name) and other not in found.values()]
        if name not in found and len(candidates) == 1:
            found[name] = candidates[0]
    return found


def _file_name(scenario: str) -> str:
    return PureWindowsPath(scenario).name.lower()  # It splits at the separator of either system.


def _without_folders(xapps: str) -> str:
    """`mine.py:Mine,weights=w.bin` for `/old/mine.py:Mine,weights=/old/w.bin`."""
    if xapps.startswith(f"{COMMAND}cd "):  # As a scenario's command starts, once it is loaded.
        return COMMAND + xapps.partition(" && ")[2]
    return re.sub(r"(^|(?<=[+=]))([A-Za-z]:)?[^+=:]*[/\\]", "", xapps)


def _span(seeds: Sequence[int]) -> str:
    return f"{min(seeds)} to {max(seeds)}"


def _settings(recipe: _Recipe, name: str) -> dict[str, Any]:
    """All that decides a scenario's runs, wherever its files lie. A setting that is not stored has its default."""
    stored = recipe.scenarios[name]
    scenario = Scenario.model_validate(stored)
    settings = {key: value for key, value, _ in describe_settings(scenario)}
    del settings["description"]
    del settings["demo_xapps"]
    settings["xapps"] = [_without_folders(spec) for spec in scenario.xapps]
    for key in FILE_SETTINGS:
        section, field = key.split(".")
        file = stored.get(section, {}).get(field)  # `cells.list` may hold the cells themselves.
        if isinstance(file, str) and (digest := recipe.sha256.get(file)):
            settings[key] = f"a file whose SHA-256 starts with {digest[:16]}"
    seconds = settings.pop("duration_s")
    if recipe.seconds is not None:
        seconds = recipe.seconds
    elif seconds is None and not (scenario.channel.trace or scenario.ues.routes):
        seconds = DEFAULT_SECONDS
    return {"seconds": seconds, **settings}


def _differences(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> Iterator[str]:
    for key, value in ours.items():
        if theirs[key] != value:
            yield f"{key} is {_as_written(theirs[key])} there, {_as_written(value)} here"


def _as_written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _read_runs(
    path: Path, scenarios: Mapping[str, str], arms: Mapping[str, str], seeds: Sequence[int], kpis: Sequence[str]
) -> pl.DataFrame:
    """`scenarios` and `arms` give the stored name for each of ours."""
    stored = _read_rows(path, kpis)
    runs = []
    for scenario, arm, seed in product(scenarios, arms, seeds):
        row = stored.get((scenarios[scenario], arms[arm], seed))
        run = f"run of {arms[arm]} in {scenarios[scenario]} with seed {seed}"
        if row is None:
            raise InputError(f"{path} lacks the {run}. Was it interrupted? Make the baseline again.")
        if row["error"]:
            raise InputError(f"{path}, line {row[LINE]}: the {run} crashed. Make the baseline again, with no crash.")
        runs.append({"scenario": scenario, "arm": arm, "seed": seed, **{kpi: row[kpi] for kpi in kpis}})
    return pl.DataFrame(runs, schema_overrides=dict.fromkeys(kpis, pl.Float64))


def _read_rows(path: Path, kpis: Sequence[str]) -> dict[tuple[str, str, Decimal | int], dict[str, Any]]:
    """By scenario, arm and seed. The file may have been through a spreadsheet."""
    sheet = Sheet(path, read_text(path, MAX_SHEET_MB), [[*_RUN_COLUMNS, *kpis, "error"]])
    table = pl.concat(sheet.blocks(kpis, texts=[*_RUN_COLUMNS, "error"]))
    table = table.with_columns(without_formula_guard(pl.col("scenario", "arm")))
    rows: dict[tuple[str, str, Decimal | int], dict[str, Any]] = {}
    for row in table.filter(pl.col("seed").is_not_null()).iter_rows(named=True):
        try:
            seed = Decimal(row["seed"].replace(",", "."))  # A float would round a large seed.
        except InvalidOperation:
            raise InputError(f"{path}, line {row[LINE]}: seed is '{row['seed'][:40]}', which is not a number") from None
        run = (row["scenario"], row["arm"], seed)
        if run in rows:
            raise InputError(f"{path}: lines {rows[run][LINE]} and {row[LINE]} are of the same scenario, arm and seed")
        rows[run] = row
    return rows
