"""How large a network and a run may be."""

from e2proto.errors import InputError

MAX_UES = 100_000  # At one time.
MAX_CELLS = 1_000
MAX_LINKS = 20_000_000  # UEs times cells.
MAX_SECONDS = 1e7
MAX_SLICES = 64
MAX_CARRIERS = 8
MAX_MAP_MB = 512  # In memory.
MAX_MAP_FILE_MB = MAX_MAP_MB // 2  # Its gains take half the room there.
MAX_GRAPH_MB = 64
MAX_SHEET_MB = 256  # A CSV, or routes.
MAX_UE_ID = 2**53 - 1  # The largest that a float holds exactly.
MAX_CELL_ID = 2**36 - 1  # An NR cell identity has 36 bits.


def check_size(source: object, ues: int, cells: int) -> None:
    for count, what, most in (
        (ues, "UEs", MAX_UES),
        (cells, "cells", MAX_CELLS),
        (ues * cells, "UEs times cells", MAX_LINKS),
    ):
        if count > most:
            raise InputError(f"{source} has {count:,} {what}, over the limit of {most:,}")


def check_length(source: object, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(
            f"{source} lasts {seconds:,.0f} s, over the limit of {MAX_SECONDS:,.0f} s. Are its times in seconds?"
        )
