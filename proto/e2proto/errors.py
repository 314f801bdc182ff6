"""The two ways in which a run ends badly, and the wording of users' mistakes."""

import gzip
import io
import reprlib
import zlib
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from e2proto.v1.e2_pb2 import CAUSE_UNKNOWN_MEASUREMENT, Cause, Error

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError


class InputError(ValueError):
    """A mistake in a call or in its files. The message names the cause, and needs no traceback."""


class RunError(RuntimeError):
    """A run failed: an xApp raised or hung, or a service was lost."""


def exception_for(error: Error) -> InputError | RunError:
    """What an error from a peer means to the user who started the run."""
    return (InputError if error.cause == CAUSE_UNKNOWN_MEASUREMENT else RunError)(error.detail)


@lru_cache
def cause_name(cause: Cause.ValueType) -> str:
    """`unknown_ue` for CAUSE_UNKNOWN_UE. A cause from a later contract goes by its number."""
    known = Cause.DESCRIPTOR.values_by_number.get(cause)
    return known.name.removeprefix("CAUSE_").lower() if known else f"cause_{cause}"


def listing(names: Iterable[object], most: int = 40) -> str:
    """Names with commas between them, cut short if there are many."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest if words else "none"


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Says that `name` is not valid, with the nearest name that is, and all the others."""
    by_case = {option.lower(): option for option in valid}
    name = name[:200]
    nearest = get_close_matches(name.lower(), by_case, n=1) or [key for key in by_case if key.startswith(name.lower())]
    hint = f" Did you mean '{by_case[nearest[0]]}'?" if nearest else ""
    return f"unknown {kind} '{name}'.{hint} Valid: {listing(by_case.values())}."


def explain(error: "ValidationError", model: type["BaseModel"], kind: str) -> str:
    """Pydantic's findings in users' terms, one line each. `kind` is what they call a field of `model`."""
    lines = []
    for finding in error.errors():
        path = ".".join(map(str, finding["loc"]))
        reason = finding["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if finding["type"] == "extra_forbidden":
            section = path.rpartition(".")[0]
            names = _section(model, finding["loc"][:-1]).model_fields
            lines.append(unknown(kind, path, [f"{section}.{name}" if section else name for name in names]))
        elif finding["type"] == "missing":
            lines.append(f"the {kind} '{path}' is missing")
        elif finding["type"] == "literal_error":
            options = finding["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            value = finding["input"]
            lines.append(unknown(path, value if isinstance(value, str) else reprlib.repr(value), options))
        elif finding["type"] == "model_type":
            lines.append(f"{path} is a section, with the keys {listing(_section(model, finding['loc']).model_fields)}")
        elif finding["type"] == "less_than_equal":
            lines.append(f"{path} is {reprlib.repr(finding['input'])}, but the limit is {finding['ctx']['le']:,.15g}")
        elif finding["type"] == "value_error":
            lines.append(f"{path}: {reason}" if path else reason)
        else:
            lines.append(f"{path} is {reprlib.repr(finding['input'])}, but {reason[0].lower()}{reason[1:]}")
    return "\n".join(lines[:10])


def _section(model: type["BaseModel"], path: tuple[int | str, ...]) -> type["BaseModel"]:
    for name in path:
        if name in model.model_fields:
            annotation = model.model_fields[str(name)].annotation
            model = next((kind for kind in (annotation, *get_args(annotation)) if hasattr(kind, "model_fields")), model)  # type: ignore[assignment]
    return model


def check_format(source: object, version: object, known: int) -> None:
    if str(version) != str(known):
        raise InputError(f"{source} has format version {version}, and this riclab reads version {known}")


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Says how to install an optional part of riclab, if one of its modules is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs {listing(missing)}, from riclab's extra [{extra}]. "
            f"In riclab's folder, run: pip install '.[{extra}]'"
        )


def read_bytes(path: Path, most_mb: int) -> bytes:
    """A user's file, or an InputError that says why not."""
    try:
        with path.open("rb") as file:  # A pipe has no size until it is read.
            if (
                path.stat().st_size <= most_mb * 2**20
                and len(data := file.read(most_mb * 2**20 + 1)) <= most_mb * 2**20
            ):
                return data
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    raise InputError(f"{path} is over the limit of {most_mb} MB for such a file")


def read_unpacked(path: Path, most_mb: int) -> bytes:
    """A user's file, unpacked if it is gzipped, whatever its name. The limit holds for what comes out too."""
    data = read_bytes(path, most_mb)
    if not data.startswith(b"\x1f\x8b\x08"):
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
