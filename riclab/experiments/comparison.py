"""Arms against each other, over scenarios and paired seeds."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from e2proto.errors import InputError
from e2proto.outage import OUTAGE_KPIS
from e2sim.inputs.scenarios import load_scenario, named_files
from e2sim.inputs.xapp_paths import COMMAND, DESCRIPTOR_FILE
from e2sim.lab.emulator import Emulator
from ric.sdk.loading import split_entry
from riclab.catalogue import dapps
from riclab.deploy.choices import Choice, line_up, path_in
from riclab.deploy.packaging import users_code
from riclab.deploy.programs import Program
from riclab.deploy.settings import all_settings
from riclab.experiments.report import KPI_TITLES, Bad, Good, Report, Rows, arms_figure, causes_figure
from riclab.experiments.runs import Job, failures
from riclab.experiments.statistics import LEAST_PAIRS, Estimate, difference, mean, number
from riclab.testbed.bed import microseconds

# 1 where more is better, -1 where less is, and 0 where it depends.
DIRECTIONS = {
    "outage_pct": -1,
    **dict.fromkeys(OUTAGE_KPIS.values(), -1),
    "goodput_mean_mbps": 1,
    "goodput_p05_mbps": 1,
    "degradation_ms": -1,
    "qos_satisfaction_pct": 1,
    "fairness": 1,
    "handover_attempts": 0,
    "handover_success_pct": 1,
    "admission_failure_pct": -1,
    "ping_pongs": -1,
    "ping_pong_pct": -1,
    "rsrp_gain_db": 1,
    "interruption_pct": -1,
    "radio_link_failures": -1,
    "too_late_handovers": -1,
    "too_early_handovers": -1,
    "wrong_cell_handovers": -1,
    "handover_failures": -1,
    "prb_satisfaction_pct": 1,
    "load_balance": 1,
    "energy_j": -1,
    "energy_j_per_mbit": -1,
    "transport_latency_ms": -1,
    "controllers": 0,
    "controller_moves": -1,
    "tx_power_mean_w": -1,
    "pdr_pct": 1,
    "cpu_need_pct": 0,
    "cpu_over_pct": -1,
    "cpu_under_pct": -1,
    "cpu_violation_pct": -1,
}
_CPU_QUOTA_PCT = pl.col("cpu_need_pct") + pl.col("cpu_over_pct") - pl.col("cpu_under_pct")
# The KPIs that lead a comparison: the first two always, and each loop's if the arms differ in what that loop sets.
_SERVICE = {"outage_pct": ("outage", "%"), "goodput_mean_mbps": ("goodput", " Mbit/s")}
_KPIS_OF_LOOPS = [
    (pl.col("handover_attempts"), ["handover_attempts", "ping_pong_pct"]),
    (pl.col("controllers"), ["controllers", "transport_latency_ms"]),
    (pl.col("tx_power_mean_w"), ["tx_power_mean_w", "pdr_pct"]),
    (_CPU_QUOTA_PCT, ["cpu_over_pct", "cpu_violation_pct"]),
]
_LEAST_CHANGE = 0.01  # Any xApp shifts what the other loops set a little, by moving UEs between cells.
_PANELS_IN_A_ROW = 4
_CLOSED_QUOTES = re.compile(r"""(?:[^'"]|'[^']*'|"[^"]*")*""")
METHOD = (
    "Brackets are 95% intervals over the seeds, by Student's t. A difference is paired by seed, and gets a word only "
    f"if its interval excludes 0 with at least {LEAST_PAIRS} seeds. Where two arms do not differ, about one "
    "difference in twenty gets a word by chance."
)


def parse_arms(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """`XAPP[+XAPP...]` or `none`, by labels that differ even if the arms do not."""
    arms: dict[str, tuple[str, ...]] = {}
    for text in map(str.strip, texts):
        label = text
        number = 1
        while label in arms:
            number += 1
            label = f"{text} #{number}"
        arms[label] = () if text.lower() == "none" else _split_arm(text)
    return arms


def _split_arm(text: str) -> tuple[str, ...]:
    """The plus of 1e+3, of a folder called c++, or within a command's quotes joins nothing."""
    specs: list[str] = []
    for piece in re.split(r"(?<!\+)\+(?![\d+])", text):
        if specs and specs[-1].lstrip().startswith(COMMAND) and not _CLOSED_QUOTES.fullmatch(specs[-1]):
            specs[-1] += f"+{piece}"
        else:
            specs.append(piece)
    return tuple(specs)


def unused_descriptors(arms: Mapping[str, tuple[str, ...]]) -> list[str]:
    """A note for each xApp that is given as a file of code, in a folder whose descriptor would be deployed."""
    notes = []
    for spec in dict.fromkeys(spec for specs in arms.values() for spec in specs):
        code = Path(split_entry(path_in(spec))[0])
        descriptor = code.with_name(DESCRIPTOR_FILE) if code.suffix == ".py" else None
        if descriptor and descriptor.is_file():
            notes.append(f"{code} runs without the settings in {descriptor}. To use them, give that file as the arm.")
    return notes


def plan(
    scenarios: Sequence[str],
    arms: Mapping[str, tuple[str, ...]],
    seeds: Sequence[int],
    seconds: float | None,
    settings: Mapping[str, Any],
) -> tuple[list[Job], dict[str, Any]]:
    """The jobs, and the settings that repeat them. Every mistake that can be found without a run is found here."""
    if len(set(scenarios)) < len(scenarios):
        raise InputError("the same scenario is given twice")
    loaded = {name: load_scenario(name, settings) for name in scenarios}
    duration_us = None if seconds is None else microseconds(seconds)
    for scenario in loaded.values():
        emulator = Emulator(scenario, "check", seeds[0], dapps(scenario.dapps), lockstep=True)
        emulator.steps_for(duration_us)  # It refuses a run that outlasts a trace or routes.
    files = {file for scenario in loaded.values() for file in named_files(scenario).values()}
    configurations = {}
    for (name, scenario), (label, specs) in product(loaded.items(), arms.items()):
        choices = line_up(scenario.xapps, specs).values()
        fields = [all_settings(choice.xapp) for choice in choices]
        configurations[f"{name}: {label}"] = fields
        files |= {file for choice in choices for file in _files(choice)}
        files |= {value for config in fields for value in config.values() if isinstance(value, Path)}
    recipe = {
        "seeds": list(seeds),
        "seconds": seconds,
        "xapps": configurations,
        "scenarios": {name: scenario.model_dump(mode="json") for name, scenario in loaded.items()},
        "sha256": {
            str(file): hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(files) if file.is_file()
        },
    }
    jobs = [
        Job(scenario=name, arm=arm, xapps=arms[arm], seed=seed, seconds=seconds, settings=settings)
        for name, seed, arm in product(scenarios, seeds, arms)
    ]
    return jobs, recipe


def _files(choice: Choice) -> list[Path]:
    """Its descriptor and its code, as far as that can be told."""
    files = [choice.descriptor_file] if choice.descriptor_file else []
    if not isinstance(choice.xapp, Program):
        return files + users_code(type(choice.xapp))
    return files + choice.xapp.scripts()


def draw(results: pl.DataFrame, report: Report) -> None:
    """Each scenario's arms against its first."""
    by_scenario = results.partition_by("scenario", as_dict=True)
    scenarios = {name: runs for (name,), runs in by_scenario.items() if runs["error"].is_null().any()}
    for scenario, runs in scenarios.items():
        report.paragraph(_finding(scenario, runs))
    for failure in failures(results):
        report.verbatim(failure)
    for scenario, runs in scenarios.items():
        moved = [kpis for setting, kpis in _KPIS_OF_LOOPS if _differs_between_arms(runs, setting)]
        headline = [kpi for group in [list(_SERVICE), *moved] for kpi in group]
        headings, *rows = against_first(runs, headline, scenario)
        report.summary.append([headings, *rows])
        if others := _clear_differences(runs, (kpi for kpi in DIRECTIONS if kpi not in headline)):
            report.summary.append(against_first(runs, others, "other clear differences"))
        report.heading(scenario)
        report.table([["KPI", *headings[1:]], *([KPI_TITLES.get(kpi, kpi), *cells] for kpi, *cells in rows)])
        for start in range(0, len(headline), _PANELS_IN_A_ROW):
            figure = arms_figure(runs, headline[start : start + _PANELS_IN_A_ROW])
            report.figure(figure, height=120 + 40 * runs["arm"].n_unique())
        if (runs["outage_pct"] > 0).any():
            report.figure(causes_figure(runs), height=130 + 40 * runs["arm"].n_unique())
        with report.folded("All KPIs"):
            report.table(against_first(runs, list(DIRECTIONS), "KPI"))
    report.heading("Method")
    report.paragraph(METHOD)


def _finding(scenario: str, runs: pl.DataFrame) -> str:
    """What became of outage and goodput, in a sentence for each arm."""
    first, *others = runs["arm"].unique(maintain_order=True)
    if not others:
        figures = [f"{word} of {number(mean(runs, first, kpi).mean)}{unit}" for kpi, (word, unit) in _SERVICE.items()]
        return f"In {scenario}, {first} has a mean {' and a mean '.join(figures)}."
    sentences: list[str] = []
    for arm in others:
        changes = " and ".join(_change_in_words(runs, arm, first, kpi) for kpi in _SERVICE)
        place = "" if sentences else f" in {scenario}"
        sentences.append(f"Compared with {first}{place}, {arm} has {changes}.")
    if runs["seed"].n_unique() < LEAST_PAIRS:
        sentences.append(f"It takes at least {LEAST_PAIRS} seeds to call a difference clear.")
    return " ".join(sentences)


def _change_in_words(runs: pl.DataFrame, arm: str, first: str, kpi: str) -> str:
    word, unit = _SERVICE[kpi]
    change = difference(runs, arm, first, kpi)
    if change.count == 0:
        return f"no {word} to compare"
    ours = number(mean(runs, arm, kpi).mean)
    theirs = number(mean(runs, first, kpi).mean)
    verdict = {-1: "less", 0: "no clear difference in", 1: "more"}[change.sign]
    return f"{verdict} {word} ({ours}{unit} against {theirs}{unit})"


def _differs_between_arms(runs: pl.DataFrame, value: pl.Expr) -> bool:
    """On any one seed."""
    by_seed = runs.group_by("seed").agg(differs=value.max() - value.min() > _LEAST_CHANGE * value.max())
    return by_seed["differs"].any()


def _clear_differences(runs: pl.DataFrame, kpis: Iterable[str]) -> list[str]:
    first, *others = runs["arm"].unique(maintain_order=True)
    return [kpi for kpi in kpis if any(difference(runs, arm, first, kpi).sign for arm in others)]


def against_first(runs: pl.DataFrame, kpis: Sequence[str], corner: str) -> Rows:
    first, *others = runs["arm"].unique(maintain_order=True)
    rows = [[corner, "arm", "mean", f"difference from {first}"]]
    for kpi in kpis:
        rows.append([kpi, first, mean(runs, first, kpi).text(), ""])
        for arm in others:
            change = difference(runs, arm, first, kpi)
            rows.append(["", arm, mean(runs, arm, kpi).text(), _with_verdict(change, DIRECTIONS[kpi])])
    return rows


def _with_verdict(change: Estimate, direction: int) -> str:
    text = change.text(signed=True)
    if change.sign == 0:
        return text
    if direction == 0:
        return f"{text} more" if change.sign > 0 else f"{text} fewer"
    if change.sign == direction:
        return Good(f"{text} better")
    return Bad(f"{text} worse")


def means(runs: pl.DataFrame, arms: Iterable[str], kpis: Sequence[str], corner: str) -> Rows:
    """A row for each arm."""
    return [[corner, *kpis], *([arm, *(mean(runs, arm, kpi).text() for kpi in kpis)] for arm in arms)]
