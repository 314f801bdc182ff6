import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2sim.ran.scheduler import share_by_policies, share_fairly
from ric.sdk import Scheduler, XApp, on
from riclab import InputError
from tests.support import traced

NEAR_TO_FAR = {0: {1: {11: -80}, 2: {11: -105}, 3: {11: -115}}}


class Keeper(XApp):
    @on.start
    def begin(self):
        self.reports = []

    @on.ues(period_ms=1000)
    def keep(self, ues):
        self.reports.append(ues)

    @on.slices(period_ms=1000)
    def keep_slices(self, slices):
        self.slices = slices


def last_second(tmp_path, settings, *controls):
    with traced(tmp_path, NEAR_TO_FAR, [keeper := Keeper()], settings) as bed:
        for control in controls:
            bed.send(control)
        bed.run(seconds=3)
    return keeper.reports[-1], keeper.slices


def test_each_scheduler_does_what_its_name_says(tmp_path):
    full = {"traffic.model": "full_buffer"}
    equal_prbs, _ = last_second(tmp_path, full)
    equal_rates, slices = last_second(tmp_path, full, Scheduler(11, 1, "Equal rates"))
    best_channel, _ = last_second(tmp_path, full | {"slices": [{"sst": 1, "scheduler": "best-channel"}]})
    assert equal_prbs.prbs_used.tolist() == [91, 91, 91]
    assert equal_rates.prbs.sum() == pytest.approx(273)
    assert equal_rates.goodput_mbps == pytest.approx([equal_rates.goodput_mbps.mean()] * 3, rel=0.03)
    assert best_channel.prbs.tolist() == [273, 0, 0]
    assert slices.scheduler.tolist() == [Scheduler.EQUAL_RATES]
    assert equal_rates.goodput_mbps.sum() < equal_prbs.goodput_mbps.sum() < best_channel.goodput_mbps.sum()
    assert equal_prbs.dropped_mbit.sum() == 0


def test_an_unknown_scheduler_says_which_one_proportional_fair_is():
    with pytest.raises(InputError, match="proportional fair are equal_prbs"):
        Scheduler(11, 1, "proportional_fair")


UE = st.tuples(st.integers(0, 2), st.integers(0, 40), st.sampled_from([0, 0.05, 0.3, 1.3]))


@given(st.lists(UE, max_size=12), st.tuples(*[st.integers(0, 2)] * 3), st.integers(0, 60), st.integers(0, 10**7))
def test_no_policy_gives_more_than_is_asked_or_wastes_a_prb(ues, policies, size, turn):
    pool, requested = (np.array([ue[column] for ue in ues], int) for column in (0, 1))
    mbps_per_prb = np.array([ue[2] for ue in ues])
    requested[mbps_per_prb == 0] = 0
    equal = share_fairly(requested, pool, np.full(3, size), turn)
    policy = np.array(policies)[pool]
    prbs = share_by_policies(
        equal, requested, pool=pool, policy=policy, sinr=mbps_per_prb, mbps_per_prb=mbps_per_prb, turn=turn
    )
    assert ((prbs >= 0) & (prbs <= requested)).all()
    assert np.bincount(pool, prbs, 3).tolist() == np.bincount(pool, equal, 3).tolist()
    for hungry in np.flatnonzero((prbs < requested) & (policy == Scheduler.EQUAL_RATES)):
        others_mbps = ((prbs - 1) * mbps_per_prb)[pool == pool[hungry]]
        assert others_mbps.max() <= (prbs[hungry] + 1) * mbps_per_prb[hungry] + 1e-6


def test_each_slice_has_its_own_kind_of_traffic(tmp_path):
    slices = [{"sst": sst, "traffic": kind} for sst, kind in enumerate(["constant", "bursts", "Full buffer"], 1)]
    settings = {"traffic.model": "sessions", "traffic.downlink_mbps": 2, "traffic.burst_mbit": 0.5, "slices": slices}
    samples = {0: {ue: {11: -80} for ue in range(30)}}
    with traced(tmp_path, samples, [keeper := Keeper()], settings) as bed:
        assert bed.run(seconds=10).kpis["outage_pct"] == 0
        kind = bed.ues.slice
    mbps = np.array([report.goodput_mbps for report in keeper.reports[1:]])
    assert mbps[:, kind == 1] == pytest.approx(2)
    assert mbps[:, kind == 2].mean() == pytest.approx(2, rel=0.15)
    assert mbps[:, kind == 2].std() == pytest.approx(1, rel=0.25)  # Four bursts a second, by Poisson's law.
    assert keeper.reports[-1].cells.load_pct == pytest.approx([100])


def test_fixed_prbs_leave_no_room_for_a_slices_own_traffic(tmp_path):
    with pytest.raises(InputError, match=r"need another traffic\.model"):
        last_second(tmp_path, {"slices": [{"sst": 1, "traffic": "bursts"}]})


def test_demand_follows_the_day_round_midnight(tmp_path):
    settings = {"traffic.model": "constant", "traffic.daily_profile": [1, 0, 0, 3], "traffic.start_hour": 21}
    with traced(tmp_path, NEAR_TO_FAR, settings=settings | {"step_ms": 1000}, seconds=1000) as bed:
        assert bed.ues.demand_mbps == pytest.approx([3 * 2] * 3)
        bed.run(seconds=541)
        assert bed.ues.demand_mbps == pytest.approx([3 * 1.95] * 3)


def test_ues_slices_and_cells_agree_on_buffers_drops_and_blocks(tmp_path):
    ues, slices = last_second(tmp_path, {"traffic.model": "constant", "traffic.downlink_mbps": 100})
    assert ues.mcs_dl[0] == 28
    assert ues.transport_blocks.tolist() == [2000] * 3
    assert ues.dropped_pct[0] == 0
    assert ues.dropped_pct[2] == pytest.approx(100 - ues.goodput_mbps[2], abs=0.01)
    assert ues.buffer_mbit[[0, 2]] == pytest.approx([0, 50])
    assert slices.mcs_dl[0] == pytest.approx(np.average(ues.mcs_dl, weights=ues["RRU.PrbUsedDl"]), abs=0.01)
    for group in (slices, ues.cells):
        assert group.transport_blocks[0] == 6000
        assert group.buffer_mbit[0] == pytest.approx(ues.buffer_mbit.sum())
        assert group.dropped_pct[0] == pytest.approx(ues.dropped_pct.mean())
