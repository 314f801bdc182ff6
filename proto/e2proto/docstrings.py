"""The strings that stand under a class's attributes. Python does not keep them, so they are read from the source."""

import ast
import inspect
from functools import lru_cache
from itertools import pairwise
from typing import Any


def field_docstrings(cls: type) -> dict[str, str]:
    """Its own and its ancestors'. pydantic's `use_attribute_docstrings` would read them at every start."""
    owners = [owner for owner in cls.__mro__ if not owner.__module__.startswith("pydantic")]
    return {name: text for owner in reversed(owners) for name, text in attribute_docstrings(owner).items()}


def describe_fields(schema: dict[str, Any], cls: type) -> None:
    """For a pydantic model's `json_schema_extra`."""
    for name, text in field_docstrings(cls).items():
        if name in schema.get("properties", {}):
            schema["properties"][name].setdefault("description", text)


@lru_cache(maxsize=64)  # Finding a class's source parses its whole module.
def attribute_docstrings(cls: type) -> dict[str, str]:
    """Those in its own body, each as one line. A class with no source, as one typed at a prompt, has none."""
    try:
        source = inspect.getsource(cls)
        # Unlike dedenting, this also works for an inner class that has a string with unindented lines.
        module = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    except (OSError, TypeError, SyntaxError):
        return {}
    body = next((node.body for node in ast.walk(module) if isinstance(node, ast.ClassDef)), [])
    found = {}
    for pair in pairwise(body):
        match pair:
            case (
                ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = " ".join(text.split())
    return found
