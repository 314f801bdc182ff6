"""The scenarios and the maps that come with riclab, by name."""

from pathlib import Path

_FOLDER = Path(__file__).parents[1] / "bundled"

SCENARIOS = {path.stem: path for path in sorted(_FOLDER.glob("scenarios/*.yaml"))}
MAPS = {path.stem: path for path in _FOLDER.glob("maps/*.map")}
