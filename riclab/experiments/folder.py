"""An experiment's output folder: results.csv, settings.json, report.html and, from a gate, gate.md."""

import json
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl

import riclab
from ric.saving import save
from riclab.experiments.report import Report

FORMAT_VERSION = 1
FILES = ("results.csv", "settings.json", "report.html", "closed_loop.csv", "gate.md")
_LIBRARIES = ("numpy", "scipy", "protobuf", "polars")
_FORMULA_START = r"[=+\-@\t\r]"  # A spreadsheet runs text that starts with one of these as a formula.


class Folder:
    """An earlier experiment's files stay as they are until this one's first results are on the disk."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        """`settings` are whatever it takes to repeat the experiment. The versions are added to them."""
        self.path = path
        self._versions = current_versions()
        self._settings = json.dumps(
            {"version": FORMAT_VERSION, **settings, "versions": self._versions}, indent=2, default=str
        )
        self._has_results = False

    def write_results(self, results: pl.DataFrame, name: str = "results.csv") -> None:
        """Runs that all crashed are no results, and replace nothing."""
        if all_crashed(results):
            return
        as_text = pl.col(pl.String).str.replace(f"^{_FORMULA_START}", "'$0")
        files = {self.path / name: results.with_columns(as_text).write_csv().encode()}
        if self._has_results:
            save(files)
            return
        files[self.path / "settings.json"] = self._settings.encode()
        save(files)
        for earlier in {self.path / file for file in FILES} - files.keys():  # They must not pass for this one's.
            earlier.unlink(missing_ok=True)
        self._has_results = True

    def write_report(self, report: Report) -> None:
        report.heading("Versions")
        report.table([["name", "version"], *self._versions.items()])
        report.paragraph("settings.json has all that it takes to repeat this, and results.csv every figure.")
        report.write(self.path / "report.html")

    def write_gate(self, markdown: str) -> None:
        save({self.path / "gate.md": markdown.encode()})


def current_versions() -> dict[str, str]:
    return {
        "riclab": riclab.__version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        **{name: metadata.version(name) for name in _LIBRARIES},
    }


def without_formula_guard(text: pl.Expr) -> pl.Expr:
    """Text from results.csv as it was before it was written."""
    return text.str.replace(f"^'({_FORMULA_START})", "$1")


def all_crashed(results: pl.DataFrame) -> bool:
    return "error" in results.columns and results["error"].is_not_null().all()
