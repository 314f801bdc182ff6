import json
import socket
import subprocess
import sys

import pytest

from tests.support import ROOT, STRONGEST, riclab, run

KPIS = """goodput_mean_mbps goodput_p05_mbps outage_pct handover_attempts handover_success_pct ping_pongs
radio_link_failures energy_j transport_latency_ms controllers tx_power_mean_w pdr_pct cpu_over_pct cpu_under_pct
cpu_violation_pct"""


def write_xapp(folder, body):
    head = "from ric.sdk import XApp, on\n\nclass Mine(XApp):\n    @on.timer(period_ms=20)\n    def act(self):\n"
    (folder / "mine.py").write_text(f"{head}        {body}\n")
    return f"{folder / 'mine.py'}:Mine"


def test_json_is_the_testbeds_result_and_nothing_else(tmp_path):
    xapp = write_xapp(tmp_path, "print('chatter')")
    done = riclab("run", "demo", "--xapp", xapp, "--seconds", 1, "--seed", 3, "--set", "ues.count=9", "--json")
    printed, result = json.loads(done.stdout), run("demo", seconds=1, seed=3, ues__count=9)
    assert list(printed) == ["digest", "sim_seconds", "wall_seconds", "kpis", "controls", "xapps"]
    assert (printed["digest"], printed["kpis"], printed["controls"]) == (result.digest, result.kpis, result.controls)
    assert set(KPIS.split()) <= set(printed["kpis"])
    assert "chatter" in done.stderr


@pytest.mark.slow
def test_run_and_describe_print_whole_names_into_a_pipe():
    assert "with no xApp" in riclab("run", "demo", "--set", "xapps=[]", "--seconds", 0.1).stdout
    described = " ".join(riclab("describe", "hex", "--set", "ues.count=7").stdout.split())
    for expected in ("ues.count 7 ", "goodput_mbps DRB.UEThpDl kbit/s period mean", "Handover ue, target_cell"):
        assert expected in described


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run campus-bsae", "Did you mean 'campus-base'"),
        ("run missing.yaml", "cannot read missing.yaml: No such file"),
        ("run demo --xapp placment", "Did you mean 'placement'"),
        ("run demo --xapp a3,ttt=1", "Did you mean 'ttt_ms'"),
        ("run demo --xapp a3,ttt_ms=-1", "ttt_ms is -1"),
        ("run demo --xapp a3,640", "NAME,key=value"),
        ("run demo --xapp power,policy=maxx", "Did you mean 'max'"),
        ("run demo --xapp missing.py:X", "cannot read missing.py"),
        ("run demo --xapp missing.module:X", "no module 'missing.module'"),
        ("run demo --xapp examples/strongest.py:Strongst", "Did you mean 'Strongest'"),
        ("run demo --set ues.cout=1", "Did you mean 'ues.count'"),
        ("run demo --set ues.count", "KEY=VALUE"),
        ("run demo --set cells.count=0", "cells.count is 0"),
        ("run demo --set channel.trace=missing.csv --mode processes", "missing.csv: No such file"),
        ("run demo --seconds nan", "length of the run"),
        ("run demo --seed -1", "the seed is -1"),
        ("run demo --mode process", "Did you mean 'processes'"),
        ("demo --port 0 --xapp a4", "unknown xApp 'a4'"),
        ("xapp list", "riclab demo"),
    ],
)
def test_a_mistake_gets_a_short_message_and_exit_code_2(arguments, message):
    done = riclab(*arguments.split(), code=2, cwd=ROOT)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--port", "--e2-port", "--bus-port"])
def test_a_busy_port_is_named(option):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        done = riclab("demo", "--port", 0, option, port, code=2)
    assert f"127.0.0.1:{port}: the port is in use" in done.stderr
    assert done.stderr.count("\n") == 1


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_a_users_xapp_that_raises_shows_its_own_traceback_once(tmp_path, mode):
    stderr = riclab("run", "campus-base", "--xapp", write_xapp(tmp_path, "{}['x']"), "--mode", mode, code=1).stderr
    assert f'File "{tmp_path / "mine.py"}", line 6, in act' in stderr
    assert (stderr.count("File"), stderr.splitlines()[-1]) == (1, "KeyError: 'x'")


@pytest.mark.slow
def test_a_script_with_no_main_guard_is_told_so_and_does_not_multiply(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        STRONGEST.read_text() + "import riclab\nriclab.Testbed('hex', [Strongest()], mode='processes').step()"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert 'if __name__ == "__main__"' in done.stderr.splitlines()[-1]
