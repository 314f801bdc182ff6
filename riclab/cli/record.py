"""`riclab record`."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from e2proto.errors import InputError
from riclab.cli.client import ric

Seconds = float | None


def record(
    out: Annotated[Path, typer.Option(help="The folder for the recording.")],
    network: Annotated[str | None, typer.Option(help="Needed if the RIC has several.")] = None,
    seconds: Annotated[Seconds, typer.Option(help="So many of the network's seconds, from now or --from-s.")] = None,
    last: Annotated[Seconds, typer.Option(help="So many of its seconds, up to now.")] = None,
    from_s: Annotated[Seconds, typer.Option(help="The start, by its clock. By default the oldest report.")] = None,
    to_s: Annotated[Seconds, typer.Option(help="The end, which may be still to come. By default now.")] = None,
    run: Annotated[int | None, typer.Option(help="An earlier run, from before the network started over.")] = None,
) -> None:
    """Save a stretch of a live network as a recording. By default that is all that history has."""
    from riclab import live_recording
    from riclab.recording.writer import check_unused

    _check(seconds=seconds, last=last, from_s=from_s, to_s=to_s)
    check_unused(out)
    client = ric()
    found = client.run(network, run)
    if seconds is not None:
        from_s = found.to_s if from_s is None else from_s
        to_s = from_s + seconds
    elif last is not None:
        from_s = found.to_s - last
    if to_s is None:
        to_s = found.to_s
    if from_s is not None and from_s >= to_s:
        raise InputError(f"the stretch would start at {from_s:g} s, which is not before its end at {to_s:g} s")
    if to_s > found.to_s and found.current:
        print(f"Recording {found.network} until {to_s:,.10g} s. Ctrl-C ends it early.", file=sys.stderr, flush=True)
    saved = live_recording.record(client, found, out, from_s=from_s, to_s=to_s)
    print(f"{out} has run {found.run} of {found.network}, from {saved.from_s:,.1f} s to {saved.to_s:,.1f} s.")
    if from_s is not None and saved.from_s > max(from_s, 0):
        print("It starts later than you asked, since history has no earlier reports.")
    if saved.cut_short:
        print(f"It ends earlier than you asked, since {saved.cut_short}.")
    if saved.gaps:
        print(f"Its events mark where rows are missing. Gaps: {saved.gaps}.")
    print(f"See it with `riclab report {out}`, and replay it with `riclab run {out} --xapp XAPP`.")


def _check(*, seconds: Seconds, last: Seconds, from_s: Seconds, to_s: Seconds) -> None:
    options = {"--seconds": seconds, "--last": last, "--from-s": from_s, "--to-s": to_s}
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if not math.isfinite(value) or (value <= 0 and name in ("--seconds", "--last")):
            raise InputError(f"{name} is {value:g}, but should be a finite number above 0")
    if ("--last" in given and len(given) > 1) or given.keys() >= {"--seconds", "--to-s"}:
        raise InputError(f"{' and '.join(given)} do not go together")
