"""`riclab import`."""

from pathlib import Path
from typing import Annotated

import typer

FORMATS = ("gnettrack", "oran-sc", "coloran", "ns-o-ran")


def import_log(
    files: Annotated[list[Path], typer.Argument(help="The log's files. They may be gzipped.")],
    log_format: Annotated[
        str, typer.Option("--format", metavar="|".join([*FORMATS, "MAP.yaml"]), help="Which columns hold what.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the recording.")],
) -> None:
    """Make a recording from a field log. Its folder then works in the place of a scenario."""
    from riclab.importing import importer
    from riclab.importing.reading import counted

    made = importer.import_log(files, log_format, out)
    sizes = f"{counted(made.ues, 'UE')} and {counted(made.cells, 'cell')} over {made.seconds:,.10g} s"
    print(f"Read {counted(made.rows, 'row')}: {sizes}.")
    print(*made.notes, sep="\n")
    print(f"Wrote {out}. `riclab describe {out}` lists its measurements, and the numbers of its ids.")
