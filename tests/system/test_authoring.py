"""From nothing to an xApp: the scaffold, the pytest plugin, types, reloading, and the contract without the SDK."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from riclab.deploy.login import Login
from tests.support import ROOT, STRONGEST, background, eventually, riclab, xapps


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, check=False)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "mode"), [("My_Steering", "inproc"), ("handover", "processes"), ("json", "inproc")])
def test_the_scaffolds_test_passes_with_warnings_as_errors(tmp_path, name, mode):
    riclab("xapp", "new", name, cwd=tmp_path)
    assert "1 passed" in python("-m", "pytest", "-W", "error", name, "--riclab-mode", mode, cwd=tmp_path).stdout
    assert "exists" in riclab("xapp", "new", name, cwd=tmp_path, code=2).stderr


@pytest.mark.slow
def test_a_failure_prints_the_seed_the_last_controls_and_the_recording(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "def test_it(testbed):\n    assert not testbed('demo', seed=42).run(seconds=1)"
    )
    output = python("-m", "pytest", f"--basetemp={tmp_path / 'tmp'}", cwd=tmp_path).stdout
    assert "seed 42, with a3" in output
    assert re.search(r'\d+ ms  power  TxPower \{"ue": \d+, "power_w": [\d.e-]+\}  applied', output)
    riclab(*re.search(r"the recording: riclab (report) (.*)", output).groups())


@pytest.mark.slow
def test_mypy_catches_a_misspelt_column_field_or_setting(tmp_path):
    pytest.importorskip("mypy", reason="needs the extra [lint]")
    (tmp_path / "good.py").write_text(STRONGEST.read_text() + "Strongest(margin_db=2, priority=1)\n")
    (tmp_path / "column.py").write_text(STRONGEST.read_text().replace("better.id", "better.ident"))
    (tmp_path / "field.py").write_text(STRONGEST.read_text().replace("target_cell=", "target="))
    (tmp_path / "setting.py").write_text(STRONGEST.read_text() + "Strongest(margin=2)\n")
    output = python("-m", "mypy", "--strict", ".", cwd=tmp_path).stdout
    assert sorted(re.findall(r'^(\w+).py:\d+: error: (?:.*?(?:attribute|argument) "(\w+)")?', output, re.M)) == [
        ("column", "ident"),
        ("field", "target"),
        ("setting", "margin"),
    ]


@pytest.fixture
def demo():
    with background("demo", "demo", "--port", 0, "--set", "xapps=[]") as process:
        process.stdout.readline()
        yield re.search(r"Agents +(\S+), with the token in (.*)", process.stdout.readline()).groups()


@pytest.mark.slow
def test_reload_follows_each_save_and_survives_a_syntax_error(demo, tmp_path):
    (tmp_path / "helper.py").write_text("print('version 1')")
    (tmp_path / "mine.py").write_text("import helper\n" + STRONGEST.read_text())
    log = tmp_path / "log"
    with log.open("w") as output, background("xapp", "attach", tmp_path / "mine.py", "--reload", stdout=output):
        eventually(lambda: "serves the network" in log.read_text())
        (tmp_path / "helper.py").write_text("def (")
        eventually(lambda: "waiting for a change" in log.read_text().partition("SyntaxError")[2])
        (tmp_path / "helper.py").write_text("print('version 2')")
        eventually(lambda: "serves the network" in log.read_text().partition("version 2")[2])
        eventually(lambda: xapps().get("strongest", {}).get("state") == "attached")
    eventually(lambda: xapps() == {})


@pytest.mark.slow
def test_an_xapp_in_javascript_controls_the_emulator_and_an_agent_in_plain_grpc(demo):
    script = ROOT / "examples" / "javascript" / "xapp.js"
    if not (shutil.which("node") and script.with_name("node_modules").is_dir()):
        pytest.skip("needs Node.js, and `npm install` in examples/javascript")
    (address, token_file), smo = demo, Login.current()
    token = smo.call("POST", "/api/credentials/js").json()["token"]
    environment = os.environ | {"RICLAB_BUS": smo.bus, "RICLAB_XAPP_NAME": "js", "RICLAB_XAPP_TOKEN": token}
    agent = [sys.executable, ROOT / "examples" / "plain_agent.py", address, (ROOT / token_file).read_text()]

    def applied(network):
        entries = smo.call("GET", "/api/audit", params={"xapp": "js"}).json()
        return {
            e["values"]["cell"]: e["values"]["quota_pct"]
            for e in entries
            if (e["network"], e["outcome"]) == (network, "applied")
        }

    with ExitStack() as stack:
        for command in (["node", script], agent):
            stack.callback(stack.enter_context(subprocess.Popen(command, env=environment)).kill)
        assert eventually(lambda: applied("plain")) == {1: 50, 2: 80}
        assert len(eventually(lambda: applied("demo"))) == 6
