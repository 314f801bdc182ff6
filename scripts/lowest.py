"""Prints constraints that hold each dependency of riclab and of its extras to the lowest version that it allows."""

import re
import tomllib
from itertools import chain
from pathlib import Path

# Not `kubernetes`, whose client needs a newer pydantic than riclab does.
USERS_EXTRAS = ("train", "cluster", "raytrace", "e2ap")
project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in chain(project["dependencies"], *map(project["optional-dependencies"].get, USERS_EXTRAS)):
    if floor := re.match(r"([\w-]+)>=([\d.]+)", requirement):
        print("==".join(floor.groups()))
