"""The default demo's scenario, and the xApps that only a demo adds."""

import pytest

from e2proto.outage import OUTAGE_KPIS
from e2sim.inputs.scenarios import load_scenario
from riclab import Testbed
from riclab.deploy.deployments import first_descriptors


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "minutes"), [(1, 2), (21, 1), (22, 1)])
def test_every_loop_changes_something_in_every_minute(seed, minutes):
    with Testbed("tour", seed=seed, settings={"step_ms": 20 if seed == 1 else 40}) as bed:
        bed.run(4)  # The first placement would count as moves, whatever happens later.
        for _ in range(minutes):
            quotas_pct = bed.cells.cpu_quota_pct
            kept_w = dict(zip(bed.ues.id.tolist(), bed.ues.tx_power_w.tolist(), strict=True))
            result = bed.run(60)
            kpis = result.kpis
            assert all(result.xapps[name]["applied"] for name in ("a3", "placement", "power", "cpu-forecast"))
            assert kpis["handover_attempts"] * kpis["handover_success_pct"] / 100 >= 50
            assert kpis["controller_moves"] >= 5
            assert (bed.ues.tx_power_w != [kept_w[ue] for ue in bed.ues.id.tolist()]).mean() > 0.5
            assert (bed.cells.cpu_quota_pct != quotas_pct).mean() > 0.5
            assert 1 < kpis["outage_pct"] < 10
            assert sum(kpis[kpi] > 0.05 for kpi in OUTAGE_KPIS.values()) >= 4


def test_only_a_live_ric_adds_the_demos_xapps_and_another_of_the_name_comes_first():
    def started(*chosen, **settings):
        vran = load_scenario("vran", settings)
        first = first_descriptors(vran.xapps, chosen, in_containers=False, demo_xapps=vran.demo_xapps)
        return {name: descriptor.config for name, descriptor in first.items()}

    assert started() == {"a3": {}, "cpu-forecast": {}}
    assert started("cpu-forecast,policy=peak") == {"a3": {}, "cpu-forecast": {"policy": "peak"}}
    assert started(xapps=["cpu-forecast,policy=peak"]) == {"cpu-forecast": {"policy": "peak"}}
    assert list(Testbed("vran").xapps) == ["a3"]
