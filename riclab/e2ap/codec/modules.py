"""The service models' types, which asn1tools compiles from the modules in `asn/`."""

from functools import cache
from importlib.resources import files
from typing import Any

import asn1tools

from riclab.e2ap.codec.errors import decoding


@cache
def compiled() -> Any:
    folder = files(__package__) / "asn"
    sources = [(folder / f"{name}.asn").read_text(encoding="utf-8") for name in ("common", "kpm", "rc")]
    return asn1tools.compile_string("\n".join(sources), "per")


def encode(type_name: str, value: Any) -> bytes:
    return bytes(compiled().encode(type_name, value, check_types=False))


def decode(type_name: str, data: bytes) -> Any:
    """A CHOICE is a pair of its alternative and its value, or of two Nones for an extension that is not known."""
    with decoding(type_name):
        return compiled().decode(type_name, data)
