"""`--dask`, on a real scheduler with two worker processes."""

import shutil
import socket
from contextlib import contextmanager

import polars as pl
import psutil
import pytest

from riclab import InputError, RunError
from riclab.experiments.workers import open_workers
from tests.support import ROOT, STRONGEST, background, eventually, riclab

distributed = pytest.importorskip("distributed", reason="needs the extra [cluster]")
pytestmark = pytest.mark.xdist_group("dask")

WAITING = """
import os, time
from pathlib import Path
from helper import Strongest
from ric.sdk import on

class Waiting(Strongest):
    gate: str
    margins: Path = Path("mine/margin.txt")

    @on.start
    def wait(self):
        (Path(self.gate) / f"worker-{os.getppid()}").touch()
        while not (Path(self.gate) / "open").exists():
            time.sleep(0.02)
        self.margin_db = float(self.margins.read_text())
        if self.margin_db < 0:
            os._exit(1)
"""


@contextmanager
def local_cluster(folder, workers):
    http = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        host="127.0.0.1", n_workers=workers, threads_per_worker=1, local_directory=str(folder), **http
    ) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("workers"), 2) as cluster:
        yield cluster.scheduler_address


def experiment(folder, margin_db=1):
    """A command whose scenario, routes, xApp, helper and data are all in `mine`."""
    (mine := folder / "mine").mkdir()
    (folder / "gate").mkdir(exist_ok=True)
    shutil.copy(STRONGEST, mine / "helper.py")
    shutil.copy(ROOT / "tests" / "data" / "grid.fcd.xml", mine)
    (mine / "waiting.py").write_text(WAITING)
    (mine / "margin.txt").write_text(str(margin_db))
    (mine / "town.yaml").write_text("version: 1\nues: {routes: grid.fcd.xml}\nxapps: ['power,policy=fixed']")
    arm = f"mine/waiting.py:Waiting,gate={folder / 'gate'}"
    return ["compare", "mine/town.yaml", "--arm", arm, "--arm", "a3", "--seeds", 3, "--seconds", 4]


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_without_the_disk_and_with_a_worker_killed(dask, tmp_path):
    command = experiment(tmp_path)
    with background(*command, "--dask", dask, "--out", "there", cwd=tmp_path) as compare:
        marker, _ = eventually(lambda: len(found := list((tmp_path / "gate").iterdir())) == 2 and found, seconds=180)
        (tmp_path / "mine").rename(tmp_path / "hidden")
        psutil.Process(int(marker.name.removeprefix("worker-"))).kill()
        (tmp_path / "gate" / "open").touch()
        output = compare.stdout.read()
    assert compare.returncode == 0, output
    (tmp_path / "hidden").rename(tmp_path / "mine")
    riclab(*command, "--out", "here", cwd=tmp_path)
    there, here = (pl.read_csv(tmp_path / out / "results.csv") for out in ("there", "here"))
    assert there.equals(here)
    assert here["digest"].n_unique() > 3


@pytest.mark.slow
def test_an_xapp_that_kills_its_process_costs_no_worker_and_no_other_result(dask, tmp_path):
    command = experiment(tmp_path, margin_db=-1)
    (tmp_path / "gate" / "open").touch()
    with distributed.Client(dask, set_as_default=False) as client:
        client.wait_for_workers(2)
        before = set(client.nthreads())
        assert "its process died" in riclab(*command, "--dask", dask, "--out", "out", code=1, cwd=tmp_path).stderr
        assert set(client.nthreads()) == before
        left = client.run(lambda dask_worker: [name for name in dask_worker.plugins if "riclab" in name])
    assert not any(left.values())
    assert pl.read_csv(tmp_path / "out" / "results.csv")["digest"].is_null().to_list() == [True, False] * 3


@pytest.mark.slow
def test_a_search_and_a_study_run_there_too(dask, torch, tmp_path):
    search = ["tune", "heuristic", "--population", 4, "--generations", 2, "--seeds", 1, "--seconds", 1]
    assert riclab(*search, "--dask", dask).stdout == riclab(*search).stdout
    assert "flmr" in riclab("reproduce", "cpu", "--quick", "--dask", dask, "--out", tmp_path).stdout


@pytest.mark.slow
def test_workers_with_another_riclab_are_refused(dask, monkeypatch):
    monkeypatch.setattr("riclab.experiments.cluster.fingerprint", lambda: "edited")
    with open_workers(dask) as workers, pytest.raises(InputError, match="has another riclab"):
        list(workers.map(abs, [-1]))


@pytest.mark.slow
def test_a_cluster_that_goes_away_is_an_error_and_no_hang(tmp_path):
    with local_cluster(tmp_path, 1) as cluster, open_workers(cluster.scheduler_address) as workers:
        results = workers.map(eval, ["1", "__import__('threading').Event().wait()"])
        assert next(results) == (0, 1)
        cluster.close()
        with pytest.raises(RunError, match="the Dask cluster failed"):
            next(results)


@pytest.mark.slow
def test_a_wrong_address_is_named_and_loses_no_earlier_results(tmp_path, monkeypatch):
    monkeypatch.setattr("riclab.experiments.cluster._WAIT_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with (
            pytest.raises(InputError, match="no Dask scheduler answers at"),
            open_workers(f"127.0.0.1:{ours.getsockname()[1]}"),
        ):
            pass
    (tmp_path / "results.csv").write_text("earlier")
    done = riclab("compare", "hex", "--arm", "a3", "--dask", "nonsense://", "--out", tmp_path, "--force", code=2)
    assert "nonsense://" in done.stderr
    assert (tmp_path / "results.csv").read_text() == "earlier"
