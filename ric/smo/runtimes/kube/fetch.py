"""Runs in an xApp's pod, and fetches its files from the SMO: a ConfigMap would hold only 1 MiB of them.

`unpack FOLDER` writes them all. `restore FOLDER` puts them back in a data folder, over another version's copies.
"""

import base64
import os
import sys
import time
from pathlib import Path

import httpx

from e2proto.addresses import Endpoint, Trust
from e2proto.encryption import tls_context
from e2proto.errors import RunError
from ric.process import run_main
from ric.smo.runtimes.data import DataFolders
from ric.smo.runtimes.driver import TOKEN_VARIABLE

UNPACK = "unpack"
RESTORE = "restore"

_URL = "RICLAB_FILES_URL"
_AUTHORITY = "RICLAB_FILES_CA"
_CERTIFIED_NAME = "RICLAB_FILES_CA_NAME"
_PATIENCE_S = 60  # An SMO starts its xApps before it listens, and may be replaced at any time.
_RETRY_S = 0.5


def environment(smo: Endpoint, instance: str) -> dict[str, str]:
    """What it needs beside the instance's token."""
    if smo.trust is None:
        return {_URL: f"http://{smo}/files/{instance}"}
    return {_URL: f"https://{smo}/files/{instance}", _AUTHORITY: smo.trust.key, _CERTIFIED_NAME: smo.trust.name}


def main(action: str, folder: Path) -> None:
    files = {path: base64.b64decode(text) for path, text in _download().items()}
    if action == RESTORE:
        DataFolders(folder.parent).restore(folder.name, files)
        return
    for path, content in files.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def _download() -> dict[str, str]:
    url = os.environ[_URL]
    trust = Trust(os.environ.get(_AUTHORITY, ""), os.environ.get(_CERTIFIED_NAME, ""))
    naming = {"sni_hostname": trust.name} if trust.name else {}
    headers = {"Authorization": f"Bearer {os.environ[TOKEN_VARIABLE]}"}
    deadline_s = time.monotonic() + _PATIENCE_S
    with httpx.Client(verify=tls_context(trust), trust_env=False, timeout=10) as client:
        while True:
            try:
                response = client.get(url, headers=headers, extensions=naming)
                break
            except httpx.TransportError as error:
                if time.monotonic() > deadline_s:
                    raise RunError(f"cannot fetch its files from {url}: {error}") from None
            time.sleep(_RETRY_S)
    if response.is_error:
        raise RunError(f"cannot fetch its files from {url}: {response.text}")
    files: dict[str, str] = response.json()
    return files


if __name__ == "__main__":
    run_main(lambda: main(sys.argv[1], Path(sys.argv[2])))
