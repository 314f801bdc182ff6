"""Arguments that several commands share."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from e2proto.errors import InputError, unknown
from e2proto.names import hyphenate

if TYPE_CHECKING:
    from riclab.experiments.runs import Runner

XAPP_FORMS = "A bundled xApp, path.py:Class, module:Class, a descriptor or its folder, image:NAME or command:LINE"

HoldMs = Annotated[
    float,
    typer.Option(min=0, max=3_600_000, help="How long a control holds its target against other xApps. 0 for no time."),
]
Scenario = Annotated[str, typer.Argument(help="A YAML file, or a bundled name such as demo or campus-base.")]
XApps = Annotated[
    list[str] | None,
    typer.Option(
        "--xapp",
        metavar="NAME[,KEY=VALUE...]",
        help=f"{XAPP_FORMS}. It replaces the scenario's of that name. Repeat for more.",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same run.")]
Seconds = Annotated[float | None, typer.Option(help="Simulated time. By default the scenario's duration.")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Changes a setting that `riclab describe` lists. Repeat for more."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Dask = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler, such as tcp://HOST:8786."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace earlier results.")]


def check_output(*files: Path, force: bool) -> None:
    """Before the work starts: its files can be written, and replace nothing unasked."""
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} exists: choose another --out")
        if file.exists() and not force:
            raise InputError(f"{file} exists: choose another --out, or add --force")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=file.parent).close()
        except OSError as error:
            raise InputError(f"cannot write in {file.parent}: {error.strerror}") from None


@contextmanager
def runner(dask: str | None) -> Iterator["Runner"]:
    from riclab.cli.output import progress
    from riclab.experiments.runs import Runner
    from riclab.experiments.workers import open_workers

    with open_workers(dask) as workers:
        yield Runner(workers, progress)


def chosen(kind: str, name: str, valid: Collection[str]) -> str:
    if name.lower() not in valid:
        raise InputError(unknown(kind, name, valid))
    return name.lower()


def port(purpose: str) -> Any:
    return typer.Option(min=0, max=65535, metavar="N", help=f"The port for {purpose}. 0 picks a free one.")


def group(purpose: str) -> typer.Typer:
    # Plain text throughout: Rich's boxes would wrap names and links.
    return typer.Typer(
        help=purpose,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    from e2sim.inputs.scenarios import FILE_SETTINGS
    from e2sim.inputs.yaml_text import parse_yaml

    settings = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as ues.count=50, not '{pair}'")
        is_path = key.lower() in FILE_SETTINGS and text not in ("", "null")
        settings[key] = text if is_path else parse_yaml(text, f"--set {key}")
    return settings


def network_name(scenario: str) -> str:
    return hyphenate(Path(scenario).stem)
