"""pyproject.toml declares every library that is imported, and relies on none that only comes with another."""

import ast
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = [ROOT / folder for folder in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
TOOLS = [ROOT / folder for folder in ("benchmarks", "examples", "scripts", "tests")]

# The libraries whose modules have other names. With this, the test needs none of them to be installed.
LIBRARY_OF_MODULE = {
    "google": "protobuf",
    "grpc": "grpcio",
    "pycrate_asn1dir": "pycrate",
    "pycrate_asn1rt": "pycrate",
    "pycrate_core": "pycrate",
    "sionna": "sionna-rt",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}


def imports(folder):
    """The top-level name of each module that a file in the folder imports, with that file."""
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], file) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                yield node.module.partition(".")[0], file


def undeclared(folder, extras):
    requirements = PYPROJECT["project"]["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    ours = {path.name for path in PACKAGES + TOOLS}
    found = {}
    for module, file in imports(folder):
        is_beside_a_script = folder in TOOLS and file.with_name(f"{module}.py").exists()
        if module in sys.stdlib_module_names or module in ours or is_beside_a_script:
            continue
        if canonicalize_name(LIBRARY_OF_MODULE.get(module, module)) not in declared:
            found[module] = file.relative_to(ROOT).as_posix()
    return found


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_what_users_install_covers_the_packages(package):
    found = undeclared(package, ["train", "cluster", "raytrace", "e2ap", "kubernetes"])
    # Only pytest loads its plugin, and it brings these two.
    for module in ("pytest", "pluggy"):
        if found.get(module) == "riclab/pytest_plugin.py":
            del found[module]
    assert found == {}


@pytest.mark.parametrize("folder", TOOLS, ids=lambda folder: folder.name)
def test_the_extras_cover_the_rest(folder):
    assert undeclared(folder, EXTRAS) == {}


def test_a_library_of_an_extra_is_noticed_without_that_extra():
    assert "torch" in undeclared(ROOT / "xapps" / "riclab_xapps", extras=[])
