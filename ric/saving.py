"""Writes files so that a full disk or an interruption leaves none of them cut short."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from e2proto.errors import RunError


def save(files: Mapping[Path, bytes]) -> None:
    """Replaces no file until all have been written, each under a hidden name beside its own."""
    unfinished = {path: path.with_name(f".{path.name}.part") for path in files}
    try:
        for path, content in files.items():
            with _naming(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished[path].write_bytes(content)
        for path in files:
            with _naming(path):
                unfinished[path].replace(path)
    finally:
        for leftover in unfinished.values():
            with suppress(OSError):
                leftover.unlink()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None
