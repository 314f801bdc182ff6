"""A deployed xApp works in its data folder, so that what it writes lasts, and still finds the files it came with."""

import os
import shutil
from pathlib import Path
from typing import Any

from pydantic import create_model, field_validator

from e2proto.deployed import DEPLOYED_MTIME_S
from ric.sdk.xapp import XApp


def work_in(data_dir: Path, files: Path) -> None:
    """Copies there what it may read by a relative path, but never over a file that an xApp has written."""
    for file in files.rglob("*"):
        if not file.is_file() or file.suffix in (".py", ".pyc"):
            continue
        copy = data_dir / file.relative_to(files)
        if copy.exists() and copy.stat().st_mtime != DEPLOYED_MTIME_S:
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        partial = copy.with_name(f".{copy.name}.partial")  # Another version may be reading it.
        shutil.copyfile(file, partial)
        os.utime(partial, (DEPLOYED_MTIME_S, DEPLOYED_MTIME_S))
        partial.replace(copy)
    os.chdir(data_dir)


def point_paths_at(files: Path, cls: type[XApp]) -> None:
    """Two versions share the data folder during a trial, so a Path field names this version's own file.

    It is done in the model of the fields, which also sees each later change of the settings.
    """

    def own_file(value: Any) -> Any:
        if isinstance(value, Path) and (files / value).is_file():
            return files / value
        return value

    model = cls.settings_model
    validators: dict[str, Any] = {"_own_file": field_validator("*")(own_file)}
    cls.settings_model = create_model(model.__name__, __base__=model, __doc__=model.__doc__, __validators__=validators)
