"""The one error that bytes from a peer can cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class CodecError(ValueError):
    """Bytes that are not what they should be, or that use a part of the standard that riclab lacks."""


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """On bad bytes the libraries raise almost anything, from IndexError to RecursionError."""
    try:
        yield
    except CodecError:
        raise
    except Exception as error:
        raise CodecError(f"cannot read {what}: {error!r:.200}") from None
