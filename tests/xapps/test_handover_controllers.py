import numpy as np
import pytest

from e2sim.radio.cells import Grid
from e2sim.radio.nr import LinkTable
from ric.sdk import XApp, on
from riclab import InputError, Testbed
from riclab_xapps.handover import link
from riclab_xapps.handover.ddqn import SHIPPED, SIZES, Ddqn
from riclab_xapps.handover.heuristic import Heuristic
from riclab_xapps.handover.room import Moves, choose
from riclab_xapps.weights import Mlp, initial_weights, read_weights, write_weights
from tests.support import Reasons, run, traced

CONTROLLERS = ["a3,prb_filter=true", "heuristic", "ddqn", "lookahead"]
EMBB = {"traffic.latency_sensitive_share": 0}
NEIGHBOUR_RISES = {0: {1: {11: -100, 22: -130}}, 0.1: {1: {11: -118, 22: -90}}}


@pytest.mark.parametrize("controller", CONTROLLERS)
def test_each_controller_cuts_the_outage_of_fast_ues(controller):
    idle, steered = (run("campus-high-mobility", xapps, seconds=6).kpis for xapps in ([], [controller]))
    assert steered["outage_pct"] < idle["outage_pct"]


@pytest.mark.parametrize("controller", CONTROLLERS)
def test_none_asks_for_a_cell_that_has_no_room(tmp_path, controller):
    with traced(tmp_path, NEIGHBOUR_RISES, [controller], {"traffic.admission_margin": 1}) as bed:
        assert bed.run(seconds=0.9).controls["sent"] == 0


@pytest.mark.parametrize("controller", CONTROLLERS)
@pytest.mark.parametrize("settings", [{"ues__count": 0}, {"cells__count": 1}, {"cells__count": 12, "ues__count": 30}])
def test_each_runs_with_no_ues_one_cell_and_many(controller, settings):
    assert not {"unknown_ue", "unknown_cell"} & set(run("hex", [controller], 1, **settings).controls["failed"])


def test_context_adds_a_tenth_to_a_weight_and_renormalises():
    even = Heuristic(rsrp_weight=1, sinr_weight=1, rsrq_weight=1, load_weight=1, prb_weight=1)
    slow_embb, fast_sensitive = even.weights(np.array([False, True]), np.array([False, True])).T
    assert slow_embb == pytest.approx(np.array([2, 2, 2, 2, 3]) / 11)
    assert fast_sensitive == pytest.approx(np.array([2, 4, 2, 2, 2]) / 12)


def test_the_heuristic_waits_480_ms_and_says_which_terms_decided(tmp_path):
    only_rsrp = Heuristic(rsrp_weight=1, sinr_weight=0, rsrq_weight=0, load_weight=0, prb_weight=0)
    sent = Reasons(only_rsrp)
    with traced(tmp_path, NEIGHBOUR_RISES, [only_rsrp], EMBB) as bed:
        bed.run(seconds=1)
    # 28 dB of the 50 that RSRP spans, and 8 more free PRBs of 273, with the weights 10/11 and 1/11.
    assert sent == [(580, "score +0.512: RSRP +0.509, SINR +0.000, RSRQ +0.000, load +0.000, free PRBs +0.003")]


def test_the_heuristic_needs_a_radio_gain_however_loaded_its_cell(tmp_path):
    crowd = {ue: {11: -80, 22: -130} for ue in range(2, 25)}
    only_load = "heuristic,rsrp_weight=0,sinr_weight=0,rsrq_weight=0,load_weight=1,prb_weight=1"
    for neighbour_dbm, attempts in ((-119.9, 0), (-118, 1)):
        samples = {0: crowd | {1: {11: -119, 22: -130}}, 0.1: crowd | {1: {11: -119.5, 22: neighbour_dbm}}}
        with traced(tmp_path, samples, [only_load], EMBB) as bed:
            assert bed.run(seconds=0.7).kpis["handover_attempts"] == attempts


@pytest.mark.parametrize(("speed_mps", "first_ms"), [(4.9, 480), (5, 200)])
def test_a_fast_ue_has_the_short_time_to_trigger(speed_mps, first_ms):
    sent = Reasons(eager := Heuristic(radio_gain_db=-100, score_margin=0, load_weight=100))
    run("campus-base", [eager], seconds=0.6, ues__speed_mps=speed_mps)
    assert sent[0][0] == first_ms


def test_the_controllers_idea_of_goodput_is_near_the_networks():
    sinr_db, table = np.arange(-3, 25, 0.25), LinkTable([Grid(273, 0.5)], 2, 0.1)
    true = table.goodput_mbps[table.level(10 ** (sinr_db / 10)), 8]
    assert link.expected_goodput_mbps(sinr_db, 8) == pytest.approx(true, rel=0.35)  # The truth is a staircase.
    for prbs in (8, 12):
        enough = sinr_db[table.goodput_mbps[table.level(10 ** (sinr_db / 10)), prbs] >= 1][0]
        assert enough - 1.25 < link.needed_sinr_db(prbs) <= enough  # On the way up the step that reaches it.


def test_slopes_follow_cells_through_a_change_of_rank(tmp_path):
    class Watch(XApp):
        @on.start
        def begin(self):
            self.slopes = link.Slopes(memory_ms=1)

        @on.ues(period_ms=100)
        def note(self, ues):
            self.last = self.slopes.update(ues)[0, :4].tolist()

    samples = {0: {1: {1: -70, 2: -80, 3: -82}}, 0.1: {1: {1: -70, 2: -81, 3: -79, 4: -99}}}
    with traced(tmp_path, samples, [watch := Watch()]) as bed:
        bed.step(ms=100)
    assert watch.last == pytest.approx([0, 30, -10, 0])


def test_lookahead_leaves_a_falling_cell_before_it_is_the_weaker(tmp_path):
    falling = {t / 10: {1: {11: -100 - 3 * t, 22: -112}} for t in range(9)}
    with traced(tmp_path, falling, ["lookahead,move_cost=0.1"], EMBB) as bed:
        bed.run_until(lambda: bed.ues.in_handover[0], seconds=1)
        assert bed.now_ms <= 420


def chosen(moves, room):
    ue, source, target, gain = np.array(moves).T
    return choose(
        Moves(*(c.astype(int) for c in (ue, source, target)), np.full(len(ue), 10), gain),
        np.array(room, float),
        np.zeros(len(room)),
        10,
    )


def test_the_best_moves_get_the_room():
    assert chosen([(1, 0, 1, 0.2), (2, 0, 1, 0.9), (3, 0, 1, -0.1)], room=[0, 15]) == [(1, None)]


@pytest.mark.parametrize(("loss", "made"), [(0.3, [(2, 0)]), (0.5, [])])
def test_a_chain_of_ues_makes_room_only_if_that_pays(loss, made):
    assert chosen([(1, 0, 1, 0.9), (2, 1, 2, -loss), (3, 2, 3, -loss)], room=[0, 0, 0, 10]) == made


def test_the_ddqn_has_the_papers_size_and_a_state_of_four_frames():
    weights = read_weights(SHIPPED, "ddqn", Mlp.shapes("q", SIZES))
    assert sum(values.size for name, values in weights.items() if name.endswith("weight")) == 41_216

    class Watch(Ddqn):
        def choose(self, ues, states, values):
            self.states = [*getattr(self, "states", []), states.copy()]
            assert np.isfinite(states).all()
            assert not np.isfinite(values[ues.in_handover, 1:]).any()
            return super().choose(ues, states, values)

    run("campus-high-mobility", [watch := Watch()], seconds=1)
    assert (watch.states[-1][:, 64:] == watch.states[-2][:, :192]).all()


def test_weights_of_ones_own_are_loaded_and_bad_ones_named(tmp_path):
    stay = initial_weights("q", SIZES, np.random.default_rng(0)) | {"q.4.bias": np.array([99, 0, 0, 0], np.float32)}
    write_weights(file := tmp_path / "w", "ddqn", stay, "")
    assert run("campus-high-mobility", [f"ddqn,weights={file}"]).controls["sent"] == 0
    for model, weights, message in [
        ("other", stay, "does not hold weights of ddqn"),
        ("ddqn", stay | {"q.4.bias": np.zeros(5)}, r"q\.4\.bias should be"),
        ("ddqn", stay | {"q.4.bias": np.full(4, np.nan)}, "finite"),
    ]:
        write_weights(file, model, weights, "")
        with pytest.raises(InputError, match=message):
            Testbed("campus-base", [f"ddqn,weights={file}"])
    file.write_bytes(b"pickle")
    with pytest.raises(InputError, match="not a safetensors file"):
        Ddqn(weights=file)
