"""The two ways in which a run ends badly, and the wording of users' mistakes."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING, Any, get_args

from e2proto.v1.e2_pb2 import CAUSE_UNKNOWN_MEASUREMENT, Cause, Error

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError
    from pydantic_core import ErrorDetails


class InputError(ValueError):
    """A mistake in a call or in its files. The message names the cause, and needs no traceback."""


class RunError(RuntimeError):
    """A run failed: an xApp raised or hung, or a service was lost."""


def exception_for(error: Error) -> InputError | RunError:
    """What an error from a peer means to the user who started the run."""
    if error.cause == CAUSE_UNKNOWN_MEASUREMENT:
        return InputError(error.detail)
    return RunError(error.detail)


@lru_cache
def cause_name(cause: Cause.ValueType) -> str:
    """`unknown_ue` for CAUSE_UNKNOWN_UE. A cause from a later contract goes by its number."""
    known = Cause.DESCRIPTOR.values_by_number.get(cause)
    return known.name.removeprefix("CAUSE_").lower() if known else f"cause_{cause}"


def listing(names: Iterable[object], most: int = 40) -> str:
    """Names with commas between them, cut short if there are many."""
    words = [str(name) for name in names]
    if not words:
        return "none"
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Says that `name` is not valid, with the nearest name that is, and all the others."""
    by_case = {option.lower(): option for option in valid}
    name = name[:200]
    nearest = get_close_matches(name.lower(), by_case, n=1)
    if not nearest:
        nearest = [key for key in by_case if key.startswith(name.lower())]
    hint = f" Did you mean '{by_case[nearest[0]]}'?" if nearest else ""
    return f"unknown {kind} '{name}'.{hint} Valid: {listing(by_case.values())}."


def explain(error: "ValidationError", model: object, kind: str) -> str:
    """Pydantic's findings in users' terms, one line each.

    `model` is the class that was validated, or a tagged union of classes. `kind` is what users call a field of it.
    """
    return "\n".join(_explain_one(finding, model, kind) for finding in error.errors()[:10])


def _explain_one(finding: "ErrorDetails", model: object, kind: str) -> str:
    names, section = _follow(model, finding["loc"])
    path = ".".join(names)
    value = finding["input"]
    reason = finding["msg"].removeprefix("Value error, ").removeprefix("Input ")
    match finding["type"]:
        case "extra_forbidden":
            return unknown(kind, path, [".".join([*names[:-1], name]) for name in section.model_fields])
        case "missing":
            return f"the {kind} '{path}' is missing"
        case "literal_error":
            options = finding["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return unknown(path, value if isinstance(value, str) else reprlib.repr(value), options)
        case "model_type":
            return f"{path} is a section, with the keys {listing(section.model_fields)}"
        case "less_than_equal":
            return f"{path} is {reprlib.repr(value)}, but the limit is {finding['ctx']['le']:,.15g}"
        case "value_error":
            return f"{path}: {reason}" if path else reason
    return f"{path} is {reprlib.repr(value)}, but {reason[0].lower()}{reason[1:]}"


def _follow(model: object, location: tuple[int | str, ...]) -> tuple[list[str], type["BaseModel"]]:
    """A finding's path as the user wrote it, without the tags of unions, and the last section on it."""
    names = []
    sections = _sections(model)
    for name in location:
        tagged = [section for section in sections if _has_tag(section, name)]
        if len(sections) > 1 and tagged:
            sections = tagged
            continue
        names.append(str(name))
        if field := sections[0].model_fields.get(str(name)):
            sections = _sections(field.annotation) or sections
    return names, sections[0]


def _sections(annotation: Any) -> list[type["BaseModel"]]:
    if hasattr(annotation, "model_fields") and not get_args(annotation):
        return [annotation]
    return [section for argument in get_args(annotation) for section in _sections(argument)]


def _has_tag(section: type["BaseModel"], tag: int | str) -> bool:
    return any(get_args(field.annotation) == (tag,) for field in section.model_fields.values())


def check_format(source: object, version: object, known: int) -> None:
    if str(version) != str(known):
        raise InputError(f"{source} has format version {version}, and this riclab reads version {known}")
