import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from e2sim.infra import cpu
from e2sim.infra.geometry import gabriel_graph, k_medoids
from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario
from e2sim.radio import cells, nr, pathloss
from e2sim.radio.gainmap import GainMap
from e2sim.radio.ladder import Ladder
from e2sim.radio.measuring import filter_weight
from e2sim.radio.urban import CorrelatedField, is_under_quantile
from e2sim.ran.scheduler import share_fairly
from scripts.fit_cpu_curve import fit
from tests.support import read_csv

LINK = nr.LinkTable([cells.Grid(prbs=273, slot_ms=0.5)], sinr_margin_db=2, bler=0.1)


def test_transport_blocks_match_the_reference(reference):
    rows = read_csv(reference / "tbs_38214.csv")
    ours = [
        nr.transport_block_size(
            int(r["mcs"]),
            int(r["n_prb"]),
            table=int(r["mcs_table"]),
            symbols=int(r["n_symb"]),
            dmrs_res=int(r["n_dmrs"]),
        )
        for r in rows
    ]
    assert len(rows) > 500
    assert ours == [int(row["tbs"]) for row in rows]


def test_goodput_has_the_papers_two_values():
    assert (nr.transport_block_size(0, 8), nr.transport_block_size(1, 12)) == (240, 480)
    assert (LINK.goodput_mbps[1, 8], LINK.goodput_mbps[2, 12]) == pytest.approx((0.432, 0.864))


def test_a_tie_in_the_block_size_rounds_up():
    # 96 elements * 32 PRBs * 434/1024 * 4 = 5208 bits, and (5208 - 24) / 128 = 40.5, which round() takes to 40.
    assert nr.transport_block_size(12, 32, symbols=9) == 41 * 128


@pytest.mark.parametrize("arguments", [{"mcs": 29}, {"mcs": -1}, {"prbs": -1}, {"table": 3}, {"symbols": 15}])
def test_an_impossible_block_is_refused(arguments):
    with pytest.raises(ValueError, match=r"MCS table|no allocation"):
        nr.transport_block_size(**{"mcs": 0, "prbs": 1} | arguments)


def test_thresholds_match_the_reference(reference):
    rows = [row for row in read_csv(reference / "sinr_thresholds_awgn_ldpc.csv") if row["mcs_table"] == "1"]
    assert list(nr.SINR_THRESHOLDS_DB) == [float(row["sinr_db_bler10"]) for row in rows]


def test_an_mcs_needs_its_threshold_plus_the_margin():
    assert LINK.level(10 ** (np.array([-4.05, -4.03, 21.73, 21.75]) / 10)).tolist() == [0, 1, 28, 29]


@given(st.integers(1, 29), st.floats(0, 500, width=32))
def test_a_ue_asks_for_the_fewest_prbs_that_carry_its_backlog(level, mbps):
    (prbs,) = LINK.prbs_for(np.array([level]), np.array([mbps], np.float32))
    enough = min(mbps, LINK.goodput_mbps[level, -1]) - 1e-9
    assert LINK.goodput_mbps[level, prbs] >= np.float32(enough)
    assert (LINK.goodput_mbps[level, :prbs] < mbps).all()


def test_path_loss_matches_the_reference(reference):
    rows = read_csv(reference / "pathloss_38901.csv")
    ours = [
        pathloss.path_loss_db(
            row["scenario"].lower(),
            row["los"] == "1",
            *(float(row[k]) for k in ("d2d_m", "fc_ghz", "h_bs_m", "h_ut_m")),
        )
        for row in rows
    ]
    assert len(rows) > 300
    assert ours == pytest.approx([float(row["pathloss_db"]) for row in rows], abs=1e-3)


def test_path_loss_spot_values():
    assert pathloss.path_loss_db("uma", True, 50, 3.5, 25, 1.5) == pytest.approx(77.2122, abs=1e-3)
    assert pathloss.path_loss_db("uma", False, 100, 3.5, 25, 1.5) == pytest.approx(103.038, abs=1e-2)
    assert pathloss.los_probability("uma", np.array([10, 63])) == pytest.approx([1, 18 / 63 + 45 / 63 / np.e])


def test_noise_and_filter_weight():
    cells = open_environment(load_scenario("campus-base"), seed=1).cells
    assert 10 * np.log10(cells.noise_mw[0]) == pytest.approx(-120.2, abs=0.05)
    assert (filter_weight(4, 200), filter_weight(4, 20), filter_weight(0, 20)) == pytest.approx(
        (0.5, 0.067, 1), abs=1e-3
    )


def test_shadowing_has_unit_variance_and_its_correlation_distance():
    field = CorrelatedField((600, 600), pixels=5).draw(np.random.default_rng(1))
    assert field.var() == pytest.approx(1, abs=0.08)
    assert (field[5:] * field[:-5]).mean() / field.var() == pytest.approx(1 / np.e, abs=0.04)


def test_gains_are_interpolated_between_the_points_of_the_map():
    gains = np.array([[[0], [10]], [[100], [110]]], np.float32)
    area = GainMap(np.array([1]), np.array([0j]), 4, gains, np.ones((2, 2), bool))
    assert area.gains_db(np.array([0, 1, 1j, 4 + 4j]))[:, 0].tolist() == [0, 2.5, 25, 110]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30)), max_size=60), st.integers(0, 1000))
def test_prbs_are_conserved_and_shared_max_min_fairly(ues, turn):
    cell, requested = np.array(ues, int).reshape(-1, 2).T
    granted = share_fairly(requested, cell, np.full(3, 30), turn)
    assert ((granted >= 0) & (granted <= requested)).all()
    for here in (cell == c for c in range(3)):
        assert granted[here].sum() == min(requested[here].sum(), 30)
        assert all(short >= granted[here].max() - 1 for short in granted[here & (granted < requested)])


def test_more_ues_than_prbs_take_turns():
    turns = [share_fairly(np.full(10, 8), np.zeros(10, int), np.array([4]), turn) for turn in range(10)]
    assert np.sum(turns, axis=0).tolist() == [4] * 10


def test_the_transport_graph_links_neighbours_and_splits_into_domains():
    line = np.array([0, 1, 2, 10, 11, 12.0])
    distance = np.abs(line[:, None] - line)
    assert np.argwhere(np.triu(gabriel_graph(distance))).tolist() == [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]]
    assert [part.tolist() for part in k_medoids(distance, 2)] == [[1, 4], [0, 0, 0, 1, 1, 1]]


def test_the_cpu_curve_is_the_fit_to_the_measurements(reference):
    coefficients, error = fit(reference / "vbs_cpu.csv")
    assert coefficients == pytest.approx(cpu.CURVE, abs=1e-5)
    assert error < 0.017


def test_line_of_sight_follows_the_normal_distribution_also_in_near_ties():
    rng = np.random.default_rng(1)
    normal = rng.standard_normal(20_000, np.float32) * 1.5
    probability = ndtr(normal.astype(float)) + rng.normal(0, 10 ** rng.uniform(-7, -1, len(normal)))
    assert (is_under_quantile(normal, probability) == (ndtr(normal) < probability)).all()


@pytest.mark.parametrize("counts_equal", [False, True])
@pytest.mark.parametrize("types", [(np.float32, np.float32), (np.float32, np.float64), (np.float64, np.float64)])
@pytest.mark.parametrize("least_gap", [0.0144, 1e-5, 0])
def test_a_ladder_counts_as_a_binary_search_does(least_gap, types, counts_equal):
    rung_type, key_type = types
    rng = np.random.default_rng(1)
    rungs = rng.choice([0, least_gap, 0.1, 3], 300 if least_gap else 1).cumsum().astype(rung_type)
    on_rungs = rungs.astype(key_type)
    near = [on_rungs, np.nextafter(on_rungs, np.inf), np.nextafter(on_rungs, 0), [0, 1e12]]
    keys = np.concatenate([*near, rng.uniform(0, 1.1 * rungs[-1], 1000)]).astype(key_type)
    expected = rungs.searchsorted(keys, "right" if counts_equal else "left")
    assert (Ladder(rungs, counts_equal=counts_equal).count_under(keys) == expected).all()
