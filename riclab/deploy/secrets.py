"""A RIC's secrets. Each has a folder of its own, so that a container mounts only those that it needs."""

import os
import secrets
from pathlib import Path
from typing import Literal, get_args

from e2proto.errors import InputError
from e2proto.files import read_text

# The SMO's bearer token, the key behind xApps' credentials, the agents' token, and the Lab's.
Kind = Literal["api", "bus", "agent", "lab"]


def create_secrets(folder: Path) -> None:
    """Makes the tokens that do not exist yet, for this user's eyes only."""
    for kind in get_args(Kind):
        path = folder / kind / "token"
        if is_missing(path):
            write_secret(path, secrets.token_urlsafe(24).encode())


def is_missing(path: Path) -> bool:
    return not os.path.isfile(path) or not path.stat().st_size  # noqa: PTH113 (Path.is_file raises if it may not look)


def write_secret(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_secret(folder: Path, kind: Kind) -> str:
    path = folder / kind / "token"
    if not path.exists() or not (secret := read_text(path, 1).strip()):
        raise InputError(f"{path} is missing or empty: make it with `riclab serve secrets --secrets {folder}`")
    return secret
