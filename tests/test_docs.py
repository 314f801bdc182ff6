"""The manual says what the product does."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
import typer
from typer.testing import CliRunner

from riclab.cli import make_app
from scripts import write_reference
from tests.support import ROOT, STRONGEST, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = {"gymnasium": "train", "pettingzoo": "train"}  # Of the modules that a page may import.


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def test_the_reference_is_current():
    assert write_reference.PAGE.read_text(encoding="utf-8") == write_reference.page(), "run `make docs`"


def test_the_readme_shows_the_tested_example():
    assert blocks(PAGES[0], "python") == [STRONGEST.read_text(), STRONGEST.with_name("test_strongest.py").read_text()]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES[1:] if blocks(page, "python")], ids=lambda page: page.name)
def test_a_pages_python_runs(page, tmp_path):
    for module in re.findall(r"(?m)^(?:from|import) (\w+)", "\n".join(blocks(page, "python"))):
        if module in EXTRAS and find_spec(module) is None:
            pytest.skip(f"needs {module}, from the extra [{EXTRAS[module]}]")
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_scenario_in_the_docs_runs(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs" / "scenarios.md", "yaml")[0])
    assert run(tmp_path / "mine.yaml").controls["applied"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def commands(command, *names):
    yield names, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, *names, name)


COMMANDS = dict(commands(typer.main.get_command(make_app())))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_and_option_exists(page):
    for line in re.findall(r"(?m)(?:^|`)riclab ([a-z][^`#\n]*)", "\n".join(spans(page))):
        words, names = line.replace("\\|", "|").split(), ()
        while words and hasattr(COMMANDS[names], "commands"):
            choices = [(*names, word) for word in words.pop(0).split("|")]
            assert set(choices) <= COMMANDS.keys(), line
            names = choices[0]
        known = {name for parameter in COMMANDS[names].params for name in parameter.opts}
        assert set(re.findall(r"--[a-z][a-z0-9-]*", line)) <= known, line


def spans(page):
    return blocks(page, "sh") + re.findall(r"`[^`\n]+`", page.read_text(encoding="utf-8"))


def test_help_explains_every_option_and_cuts_no_summary_short():
    for names, command in COMMANDS.items():
        assert [option.name for option in command.params if not option.help] == [], names
        if hasattr(command, "commands"):
            assert "...\n" not in CliRunner().invoke(make_app(), [*names, "-h"]).output.partition("Commands:")[2]
