"""The paths in the text that names an xApp. In a scenario, they start at the scenario's folder."""

import os
import re
import shlex
from pathlib import Path

from e2proto.errors import InputError

COMMAND = "command:"
IMAGE = "image:"
DESCRIPTOR_FILE = "xapp.yaml"
DESCRIPTOR_ENDINGS = (".yaml", ".yml", ".yaml.gz", ".yml.gz")
BEFORE_FIELD = r",(?=\s*[\w-]+\s*=)"  # A comma belongs to a path or a value unless `key=` follows it.


def anchored_xapp(xapp: str, folder: Path) -> str:
    """Text that names the same xApp from any working directory."""
    xapp = xapp.strip()
    if xapp.startswith(COMMAND):
        own_folder, words = split_command(xapp)
        return f"{COMMAND}cd {shlex.quote(str((folder / own_folder).absolute()))} && {shlex.join(words)}"
    if xapp.startswith(IMAGE):
        return xapp
    name, *fields = re.split(BEFORE_FIELD, xapp)
    file, is_class_named, class_name = name.partition(".py:")
    path = (folder / Path(file.strip()).expanduser()).absolute()
    is_descriptor = name.strip().lower().endswith(DESCRIPTOR_ENDINGS) or (path / DESCRIPTOR_FILE).is_file()
    if is_class_named or is_descriptor or (path.suffix == ".py" and path.is_file()):
        return ",".join([f"{path}{is_class_named}{class_name}", *fields])
    return xapp


def split_command(xapp: str) -> tuple[Path, list[str]]:
    """The folder and the words of `command:[cd FOLDER &&] PROGRAM ARGUMENTS`, quoted as for a shell."""
    lexer = shlex.shlex(xapp.strip().removeprefix(COMMAND), posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if os.name == "nt":
        lexer.escape = ""  # There, a backslash is part of a path.
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"cannot read the xApp '{xapp}': {str(error).lower()}") from None
    folder = Path()
    match words:
        case ["cd", own_folder, "&&", *rest]:
            folder = Path(own_folder)
            words = rest
    if not words:
        raise InputError(f"the xApp '{xapp}' names no program: write it as in 'command:node xapp.js'")
    return folder, words
