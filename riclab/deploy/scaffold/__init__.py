"""`riclab xapp new`: a folder with a working xApp in it."""

import keyword
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from e2proto.errors import InputError
from e2proto.names import checked_name, hyphenate

_FILES = {"xapp.py": "$module.py", "test.py": "test_$module.py", "xapp.yaml": "xapp.yaml", "Dockerfile": "Dockerfile"}


def create(folder: Path) -> list[Path]:
    name = checked_name(hyphenate(folder.name))
    module = name.replace("-", "_")
    if not module.isidentifier() or name == "unnamed":
        raise InputError(f"'{folder.name}' is no name for an xApp: start it with a letter from a to z")
    if (
        keyword.iskeyword(module)
        or module in sys.stdlib_module_names
        or ((found := find_spec(module)) and found.origin)
    ):
        module += "_xapp"  # Or its test would import something else.
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists: choose another name")
    cls = name.title().replace("-", "")
    words = {
        "name": name,
        "module": module,
        "Class": f"{cls}XApp" if keyword.iskeyword(cls) or cls == "Handover" else cls,
    }
    files = {folder / Template(target).substitute(words): source for source, target in _FILES.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, source in files.items():
            template = Path(__file__).with_name(f"{source}.template").read_text(encoding="utf-8")
            path.write_text(Template(template).substitute(words), encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    return list(files)
