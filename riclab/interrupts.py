"""Lets work that must not be lost finish, although Ctrl-C strikes in the middle of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interrupted_once() -> Iterator[None]:
    """Inside polars one Ctrl-C is raised twice: by polars, and then by Python, at the next call of any function.

    This is that call. Otherwise it would be the caller's clean-up, which would then never run.
    """
    yield


def finish(work: Callable[[], None]) -> None:
    """Ctrl-C starts the work again, and is raised once it is done. So the work must be short, and safe to repeat."""
    try:
        with interrupted_once():
            work()
    except KeyboardInterrupt:
        finish(work)
        raise
