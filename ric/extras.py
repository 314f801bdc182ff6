"""riclab's optional parts."""

from importlib.util import find_spec

from e2proto.errors import InputError, listing


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Says how to install an optional part of riclab, if one of its modules is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs {listing(missing)}, from riclab's extra [{extra}]. "
            f"In riclab's folder, run: pip install '.[{extra}]'"
        )
