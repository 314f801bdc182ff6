"""Real peers' traffic, with what a correct decoder reads from it. It is kept outside the repository."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

from tests.support import ROOT

FOLDER = Path(os.environ.get("RICLAB_E2AP_CAPTURES") or ROOT.parent / "shared" / "data" / "e2ap")
NAMES = [
    "ocudu-gnb",
    "ocudu-agent-harness",
    "flexric-agents",
    "flexric-v3-agent",
    "flexric-ric",
    "flexric-ric-and-ocudu",
    "ocudu-test-vectors",
]


@cache
def lines(name):
    if not FOLDER.is_dir():
        pytest.skip(
            f"needs the captures of real E2 peers: {FOLDER} is missing, and RICLAB_E2AP_CAPTURES names no other"
        )
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


def captured(name, message):
    """The bytes of each such message."""
    return [bytes.fromhex(line["hex"]) for line in lines(name) if line.get("message") == message]
