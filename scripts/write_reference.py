"""Writes docs/reference.md from the code: `make docs`."""

from pathlib import Path

from e2sim.scenario.settings import Scenario
from riclab import reference

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


def page():
    sections = {
        "Bundled scenarios": reference.scenarios(),
        "Settings, with their defaults": reference.settings(Scenario(version=1)),
        "Measurements of UEs": reference.measurements("ues"),
        "Measurements of cells": reference.measurements("cells"),
        "Measurements of slices": reference.measurements("slices"),
        "Controls": reference.controls(),
        "Bundled xApps": reference.xapps(),
        "Limits": reference.limits(),
    }
    text = "# Reference\n\n`make docs` writes this page from the code. `riclab describe SCENARIO` shows one scenario.\n"
    for heading, (names, *rows) in sections.items():
        lines = ("| " + " | ".join(row) + " |\n" for row in [names, ["---"] * len(names), *rows])
        text += f"\n## {heading}\n\n{''.join(lines)}"
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
