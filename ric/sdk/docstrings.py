"""The strings that stand under a class's attributes. Python does not keep them, so they are read from the source."""

import ast
import inspect
from functools import lru_cache
from itertools import pairwise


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
