"""`riclab xapp attach --reload`."""

import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from e2proto.errors import InputError
from e2sim.inputs.xapp_paths import COMMAND, IMAGE
from ric.process import OWNER
from ric.sdk.loading import split_entry
from ric.smo.runtimes.children import Child, stop_children
from ric.smo.runtimes.driver import STOP_GRACE_S
from riclab.catalogue import split_spec
from riclab.deploy.choices import path_in
from riclab.deploy.descriptor_file import find_descriptor, read_descriptor
from riclab.deploy.packaging import code_files

_POLL_S = 0.3


def attach_and_reload(xapp: str, options: Sequence[str]) -> None:
    """Runs it in a new process after each save of its file, or of one that it imports from beside it."""
    file = _file_of(xapp)
    command = [sys.executable, "-B", "-P", "-u", "-m", "riclab", "xapp", "attach", xapp, *options]
    environment = os.environ | {OWNER: str(os.getpid())}
    with tempfile.TemporaryDirectory(prefix="riclab-") as folder:
        while True:
            code = _code(file)
            child = Child.start(command, lifeline=Path(folder) / "lifeline", environment=environment)
            try:
                _wait_for_change(file, code, child)
            finally:
                stop_children([child], STOP_GRACE_S)
            print(f"riclab: {file.name} changed; starting it again", file=sys.stderr)


def _file_of(xapp: str) -> Path:
    """Nothing is imported, since the code may have a mistake that the next save puts right."""
    folder = Path()
    if not xapp.startswith(COMMAND) and (descriptor := find_descriptor(path_in(xapp))):
        folder = descriptor.parent
        xapp = read_descriptor(descriptor).xapp or IMAGE
    if xapp.startswith((COMMAND, IMAGE)):
        raise InputError("--reload needs an xApp in a file, as path.py:Class, and no command or image")
    file = (folder / split_entry(split_spec(xapp)[0])[0]).resolve()
    if file.suffix != ".py" or not file.is_file():
        raise InputError(f"--reload needs an xApp in a file, as path.py:Class, and there is no {file.name}")
    return file


def _wait_for_change(file: Path, code: dict[str, bytes] | None, child: Child) -> None:
    told = False
    while _code(file) in (code, None):
        if child.exit_code is not None and not told:
            told = True
            print(f"riclab: waiting for a change to {file.name}", file=sys.stderr)
        time.sleep(_POLL_S)


def _code(file: Path) -> dict[str, bytes] | None:
    try:
        return code_files(file, file.parent)
    except OSError:  # Some editors save by replacing the file.
        return None
