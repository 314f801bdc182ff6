"""Finds an xApp's class from `path.py:Class` or `module:Class`."""

import importlib
import importlib.util
import sys
import zlib
from pathlib import Path
from types import ModuleType

from e2proto.errors import InputError, RunError, listing, unknown
from ric.sdk.tracebacks import users_traceback
from ric.sdk.xapp import XApp

_PREFIX = "xapp_file_"
_folders: list[Path] = []  # Those that were put on the path for xApps, the latest first.


def split_entry(entry: str) -> tuple[str, str]:
    """The file or module, and the class's name. A file that holds one xApp needs none."""
    source, colon, name = entry.rpartition(":")
    if not colon or entry.endswith(".py"):  # A colon may also follow a drive's letter.
        return entry, ""
    return source, name


def load_class(entry: str, folder: Path = Path()) -> type[XApp]:
    """A relative path starts at `folder`, and a module may lie in it."""
    source, name = split_entry(entry)
    module = _load_module(source, folder)
    classes = {key: cls for key, cls in vars(module).items() if isinstance(cls, type) and issubclass(cls, XApp)}
    own = [key for key, cls in classes.items() if cls.__module__ == module.__name__]
    if name in classes:
        return classes[name]
    if name in vars(module):
        raise InputError(f"{entry} is not an xApp: it must extend ric.sdk.XApp")
    if name:
        raise InputError(f"{source}: {unknown('xApp class', name, own)}")
    if len(own) != 1:
        raise InputError(f"say which class of {source} to run, as {source}:Class. Its xApps: {listing(own)}.")
    return classes[own[0]]


def _load_module(source: str, folder: Path) -> ModuleType:
    path = folder / Path(source).expanduser()
    is_file = source.endswith(".py")
    if is_file and not path.is_file():
        raise InputError(f"cannot read {source}: No such file")
    if not is_file and not all(part.isidentifier() for part in source.split(".")):
        raise InputError(f"'{source}' is neither a .py file nor the name of a module")
    # As with `python file.py` and `python -m module`, the code may import what lies beside it.
    _import_from(path.resolve().parent if is_file else folder.resolve())
    try:
        return _run_file(path.resolve()) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            raise InputError(f"there is no module '{source}'") from None
        kind = InputError if isinstance(error, SyntaxError) else RunError
        raise kind(f"cannot load {source}:\n{users_traceback(error)}") from error


def _import_from(folder: Path) -> None:
    """Two versions of an xApp, in two folders, must each get the modules beside it, though their names are the same."""
    others = [other for other in _folders if other != folder]
    if others:
        _forget_namesakes(folder, others)
    if str(folder) not in sys.path or folder in _folders:
        _folders[:] = [folder, *others]
        rest = [entry for entry in sys.path if Path(entry) not in _folders]
        sys.path[:] = rest + [str(added) for added in _folders]


def _forget_namesakes(folder: Path, others: list[Path]) -> None:
    """Unloads the modules and packages that came from the other folders, if this folder has its own of that name."""
    for name in {_top_level(loaded) for loaded in sys.modules}:
        origin = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        home = origin.parent.parent if origin.stem == "__init__" else origin.parent
        if home in others and not name.startswith(_PREFIX) and (folder / origin.relative_to(home)).is_file():
            for loaded in list(sys.modules):
                if _top_level(loaded) == name:
                    del sys.modules[loaded]


def _top_level(module: str) -> str:
    return module.partition(".")[0]


def _run_file(path: Path) -> ModuleType:
    # A name of its own, so that a user's random.py replaces nothing, and nor does a file of that name elsewhere.
    spec = importlib.util.spec_from_file_location(f"{_PREFIX}{zlib.crc32(bytes(path)):x}", path)
    assert spec
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    # Not through the loader, whose cached bytecode can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
