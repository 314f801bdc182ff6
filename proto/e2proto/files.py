"""Reads users' files, within a limit of size."""

import gzip
import io
import zlib
from contextlib import suppress
from pathlib import Path

from e2proto.errors import InputError

_GZIP_START = b"\x1f\x8b\x08"


def read_bytes(path: Path, most_mb: int) -> bytes:
    """A user's file, or an InputError that says why not."""
    most_bytes = most_mb * 2**20
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= most_bytes:
                data = file.read(most_bytes + 1)  # A pipe has no size until it is read.
                if len(data) <= most_bytes:
                    return data
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    raise _too_large(path, most_mb)


def check_file_size(path: Path, most_mb: int) -> None:
    """Whatever else is wrong with it is for its reader to say."""
    with suppress(OSError):
        if path.stat().st_size > most_mb * 2**20:
            raise _too_large(path, most_mb)


def _too_large(path: Path, most_mb: int) -> InputError:
    return InputError(f"{path} is over the limit of {most_mb} MB for such a file")


def read_unpacked(path: Path, most_mb: int) -> bytes:
    """A user's file, unpacked if it is gzipped, whatever its name. The limit holds for what comes out too."""
    data = read_bytes(path, most_mb)
    if not data.startswith(_GZIP_START):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most_mb * 2**20 + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is gzipped, but is cut short or damaged: {error}") from None
    if len(data) > most_mb * 2**20:
        raise InputError(f"{path} unpacks to more than the limit of {most_mb} MB for such a file")
    return data


def read_text(path: Path, most_mb: int) -> str:
    """A user's text file, gzipped or not."""
    return as_text(path, read_unpacked(path, most_mb))


def as_text(path: Path, data: bytes) -> str:
    """What was read from `path`, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
