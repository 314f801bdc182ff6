"""A real cluster, which the tests use only if RICLAB_KUBE_LOAD is set.

It names the command that copies images from Docker into kubectl's current cluster, such as `kind load docker-image`.
"""

import os
import secrets
import shlex
import shutil
from types import SimpleNamespace

import pytest

from tests.cluster.releases import Release, tool
from tests.support import ROOT

_USERS_IMAGE = """\
FROM {base}
USER {user}
ENV VERSION={version}
CMD ["sh", "-c", "echo version $VERSION as $(id -u); exec python -m ric.sdk riclab_xapps.handover.a3:A3"]
"""


@pytest.fixture(scope="session")
def helm():
    if not shutil.which("helm"):
        pytest.skip("needs helm")


@pytest.fixture(scope="session")
def load_command(helm):
    if not os.environ.get("RICLAB_KUBE_LOAD"):
        pytest.skip("needs a cluster for tests: set RICLAB_KUBE_LOAD, as docs/kubernetes.md says")
    pytest.importorskip("kubernetes", reason="needs the extra [kubernetes]")
    return shlex.split(os.environ["RICLAB_KUBE_LOAD"])


@pytest.fixture(scope="session")
def images(load_command):
    """riclab's in the tags `first` and `next`, and two versions of a user's."""
    ours = f"riclab-test-{secrets.token_hex(3)}"
    users = [f"{ours}-mine:1", f"{ours}-mine:2"]
    tool("docker", "build", "--tag", f"{ours}:first", ROOT)
    tool("docker", "tag", f"{ours}:first", f"{ours}:next")
    for version, (tag, user) in enumerate(zip(users, ["root", "nobody"], strict=True), start=1):
        dockerfile = _USERS_IMAGE.format(base=f"{ours}:first", user=user, version=version)
        tool("docker", "build", "--tag", tag, "-", input=dockerfile)
    tags = [f"{ours}:first", f"{ours}:next", *users]
    tool(*load_command, *tags)
    yield SimpleNamespace(values={"repository": ours, "tag": "first"}, users=users)
    tool("docker", "image", "rm", "--no-prune", *tags)


@pytest.fixture(scope="session")
def namespace(load_command):
    name = f"riclab-test-{secrets.token_hex(3)}"
    tool("kubectl", "create", "namespace", name)
    tool("kubectl", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
    yield name
    tool("kubectl", "delete", "namespace", name, "--wait=false")


@pytest.fixture(scope="session")
def installed(images, namespace, tmp_path_factory):
    """With no values but the image. The tests share it, and each leaves it working."""
    release = Release("ric", namespace, tmp_path_factory.mktemp("home"))
    release.helm("install", values={"image": images.values})
    try:
        release.log_in()
        yield release
    finally:
        release.riclab("logout")


@pytest.fixture
def ric(installed, monkeypatch):
    monkeypatch.setenv("RICLAB_HOME", str(installed.home))
    return installed
