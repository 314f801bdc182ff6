"""Installs the chart with `helm`, and looks at the result with `kubectl`, as a user would."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support import ROOT, eventually, riclab, xapps

CHART = ROOT / "deploy" / "helm" / "riclab"
PATIENCE_S = 180
_POLL_S = 0.5


def tool(*words, code=0, **options):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stderr if code else done.stdout


def soon(condition):
    """Unlike `eventually`, it leaves the cluster some CPU: each look goes through the API server."""

    def look():
        return condition() or time.sleep(_POLL_S)

    return eventually(look, PATIENCE_S)


def applied(name):
    return xapps()[name]["controls"]["applied"]


def acts(name):
    """Waits for one more of its controls to be applied."""
    before = applied(name)
    return soon(lambda: applied(name) > before)


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str
    home: Path  # Its user's RICLAB_HOME.

    def helm(self, verb, *arguments, values=None):
        chart = [CHART, "--values", "-"] if values is not None else []
        words = ["helm", verb, self.name, *chart, "--namespace", self.namespace, *arguments]
        return tool(*words, input=json.dumps(values))

    def upgrade(self, **values):
        self.helm("upgrade", "--reuse-values", "--wait", values=values)

    def kubectl(self, *arguments, **options):
        return tool("kubectl", "--namespace", self.namespace, *arguments, **options)

    def riclab(self, *arguments, **options):
        return riclab(*arguments, env=os.environ | {"RICLAB_HOME": str(self.home)}, **options)

    def log_in(self):
        return self.riclab("login", "--kubernetes", "--namespace", self.namespace, "--release", self.name).stdout

    def selector(self, component=None, xapp=None):
        labels = {"app.kubernetes.io/instance": self.name, "app.kubernetes.io/component": component}
        labels["riclab/xapp"] = xapp
        return "--selector=" + ",".join(f"{key}={value}" for key, value in labels.items() if value)

    def get(self, kind, component=None, xapp=None):
        return json.loads(self.kubectl("get", kind, self.selector(component, xapp), "--output=json"))["items"]

    def uids(self, component):
        return {pod["metadata"]["uid"] for pod in self.get("pods", component)}

    def inside(self, xapp, *command):
        """Runs a command in an xApp's pod, once it has only one."""
        (pod,) = soon(lambda: len(pods := self.get("pods", "xapp", xapp)) == 1 and pods)
        return self.kubectl("exec", pod["metadata"]["name"], "--container=xapp", "--", *command)
