import pytest

from ric.sdk import ControllerSite, CpuQuota, PrbQuota, TxPower
from riclab import Testbed
from tests.support import traced

TWO_CELLS = {0: {1: {11: -80, 22: -90}, 2: {11: -90, 22: -80}}}


def test_a_failed_cell_uses_no_cpu_and_leaves_its_share_of_the_pool(tmp_path):
    with traced(tmp_path, TWO_CELLS, settings={"cpu.pool": 0.5, "traffic.model": "sessions"}) as bed:
        bed.event("cell_fails", cell=11)
        kpis = bed.step().kpis
        failed = bed.cells.at(11)
        assert (failed.cpu_usage_pct, failed.cpu_throttled_pct, failed.uplink_prbs_used) == (0, 0, 0)
        assert bed.cells.cpu_quota_pct.tolist() == [0, 100]
        assert kpis["cpu_need_pct"] == pytest.approx(bed.cells.cpu_usage_pct[1] / 2)
        bed.event("cell_returns", cell=11)
        bed.step()
        assert bed.cells.cpu_quota_pct.tolist() == [50, 50]
        assert bed.cells.cpu_usage_pct[0] > 40


@pytest.mark.parametrize(
    "control",
    [CpuQuota([11, 22], 70), PrbQuota([11, 22], 1, max_pct=70), TxPower([1, 2], 0.1), ControllerSite([11, 22], 22)],
    ids=lambda control: control.name,
)
def test_a_failed_cell_takes_no_control(tmp_path, control):
    with traced(tmp_path, TWO_CELLS) as bed:
        bed.event("cell_fails", cell=11)
        bed.send(control)
        assert bed.step().controls == {"sent": 2, "applied": 1, "pending": 0, "failed": {"cell_unavailable": 1}}


def test_the_demos_loops_go_on_through_a_failure_and_starve_no_cell_that_returns():
    with Testbed("demo") as bed:
        bed.run(seconds=2)
        bed.event("cell_fails", cell=129)
        assert bed.run(seconds=3).controls["applied"] > 0
        bed.event("cell_returns", cell=129)
        throttled_pct = []
        for _ in range(10):
            bed.step(ms=200)
            throttled_pct.append(float(bed.cells.at(129).cpu_throttled_pct))
    assert max(throttled_pct) < 5
