"""Describes an xApp object so that another process, or a container, can build it again."""

import ast
import base64
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from e2proto.errors import InputError, explain
from e2proto.files import read_bytes
from ric.sdk import XApp
from ric.sdk.xapp import configuration, default_name
from ric.smo.descriptor import MAX_FILES_MB, Descriptor

PACKAGES = ("e2proto", "e2sim", "ric", "riclab_xapps", "riclab")


def descriptor_of(xapp: XApp, *, with_files: bool) -> Descriptor:
    """With files, the descriptor also holds the user's code and the files that its Path fields name."""
    cls = type(xapp)
    config = configuration(xapp)
    if "." in cls.__qualname__:
        raise _cannot(cls, "its class is defined inside a function or a class. Move it to the top level of its file")
    file, module, root = _locate(cls)
    files: dict[str, bytes] = {}
    if with_files:
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in users_code(cls)}
        for key in cls.settings_model.model_fields:
            if isinstance(value := getattr(xapp, key), Path) and value.is_file():
                config[key] = f"data/{key}/{value.name}"
                files[config[key]] = read_bytes(value, MAX_FILES_MB)
    source = module or (file.name if with_files else file)
    return descriptor(entry=f"{source}:{cls.__name__}", files=files, config=_as_json(cls, config))


def descriptor(files: dict[str, bytes], **fields: Any) -> Descriptor:
    try:
        return Descriptor(files={path: base64.b64encode(data).decode() for path, data in files.items()}, **fields)
    except ValidationError as error:
        raise InputError(explain(error, Descriptor, "key")) from None


def _locate(cls: type[XApp]) -> tuple[Path, str | None, Path]:
    """The class's file, its module's name if it is part of a package, and the folder that its imports start from."""
    module = sys.modules.get(cls.__module__)
    file = Path(getattr(module, "__file__", None) or "").resolve()
    if not file.is_file():
        raise _cannot(cls, "its class is in no file, as in a notebook. Move it to a .py file")
    parts = cls.__module__.split(".")
    if file.stem == "__init__":
        parts.append("__init__")
    root = file.parents[min(len(parts), len(file.parents)) - 1]
    importable = any(Path(folder).resolve() == root for folder in sys.path) or _is_ours(file)
    if len(parts) > 1 and importable:
        return file, cls.__module__, root
    return file, None, file.parent


def _is_ours(file: Path) -> bool:
    return any(file.is_relative_to(folder.resolve()) for folder in _package_folders())


def _package_folders() -> list[Path]:
    return [Path(str(resources.files(package))) for package in PACKAGES]


def users_code(cls: type[XApp]) -> list[Path]:
    """The files that an xApp's class needs, and that riclab does not bring."""
    file, _, root = _locate(cls)
    return [] if _is_ours(file) else [root / path for path in code_files(file, root)]


def package_files() -> dict[str, bytes]:
    """All of this installation of riclab."""
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for root in _package_folders()
        for path in sorted(root.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def fingerprint() -> str:
    """The same wherever the same riclab is installed, whichever line ends its checkout had."""
    needed = sorted(
        item for item in package_files().items() if item[0].endswith((".py", ".yaml", ".safetensors", ".map"))
    )
    return hashlib.sha256(b"".join(data.replace(b"\r\n", b"\n") for _, data in needed)).hexdigest()


def code_files(file: Path, root: Path) -> dict[str, bytes]:
    """The file with its package, and whatever they import from beside them."""
    installed = root == Path(sysconfig.get_path("purelib")).resolve()
    found: set[Path] = set()
    waiting = [file] if file.parent == root else _module_files(root, file.relative_to(root).parts[0])
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            for name in () if installed else set(_imports(path)) - set(PACKAGES):
                waiting += _module_files(root, name)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in found}


def _module_files(root: Path, name: str) -> list[Path]:
    return [*root.glob(f"{name}.py"), *root.glob(f"{name}/**/*.py")]


def _imports(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:
        return  # If the xApp needs this file, importing it will say what is wrong.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _as_json(cls: type[XApp], config: dict[str, Any]) -> dict[str, Any]:
    plain = {}
    for key, value in config.items():
        try:
            plain[key] = to_jsonable_python(value)
        except PydanticSerializationError:
            raise _cannot(cls, f"its field {key} holds a {type(value).__name__}, which JSON cannot carry") from None
    try:
        inspect.signature(cls).bind(**plain)
    except TypeError as error:
        raise _cannot(cls, f"its __init__ does not take just its fields ({error})") from None
    return plain


def _cannot(cls: type[XApp], reason: str) -> InputError:
    return InputError(f"xApp {default_name(cls)} cannot run outside this process: {reason}.")
