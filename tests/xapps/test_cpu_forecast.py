import re

import numpy as np
import pytest

from e2proto.dapps import pack_replies, unpack_replies
from ric.sdk import XApp, on
from riclab import InputError, Testbed, catalogue
from riclab_xapps.cpu_forecast import federation, margin
from riclab_xapps.cpu_forecast.federation import Aggregator, answer
from riclab_xapps.cpu_forecast.forecaster import CpuForecast, shipped
from riclab_xapps.cpu_forecast.hyperparameters import FLMR
from riclab_xapps.cpu_forecast.margin import Margin, conformal_quantile
from riclab_xapps.cpu_forecast.model import PARAMETERS, Model, next_period_samples
from riclab_xapps.weights import read_weights
from tests.support import Reasons, run

SMALL = {"cells__count": 3, "ues__count": 30, "channel__resolution_m": 20}


@pytest.fixture
def model():
    return Model.of(read_weights(shipped("flmr"), "flmr", {}))


def some_samples(model, count, seed=0):
    return np.abs(np.random.default_rng(seed).normal(model.mean, model.deviation, (count, 5)))


@pytest.mark.parametrize("policy", ["flmr", "deepcog", "reactive"])
def test_each_policy_gives_up_most_of_the_spare_cpu_and_seldom_starves(policy):
    peak, ours = (run("vran", [f"cpu-forecast,policy={name}"], 10).kpis for name in ("peak", policy))
    assert ours["cpu_over_pct"] < peak["cpu_over_pct"] / 3
    assert peak["cpu_violation_pct"] <= ours["cpu_violation_pct"] < 3


def test_a_sample_pairs_a_periods_inputs_with_the_next_periods_whole_need():
    history = {
        "mcs_dl": [5, np.nan, 7],
        "mcs_ul": [1, 2, 3],
        "demand_dl_mbps": [0.1, 0, 0],
        "demand_ul_mbps": [0.4, 0, 0],
    }
    history |= {"VR.VCpuUsageMean": [50, 60, 70], "cpu_throttled_pct": [0, 0, 15]}
    samples = next_period_samples({name: np.array(values) for name, values in history.items()})
    assert samples == pytest.approx(np.array([[5, 1, 10, 20, 0.6], [0, 2, 0, 0, 0.85]]))


def test_a_reason_gives_the_forecast_the_margin_and_contributions_that_add_up(model):
    inputs = some_samples(model, 9)[:, :4]
    inputs[:, 1] = model.mean[1]
    usual, contributions = model.explain(inputs)
    assert usual + contributions.sum(axis=1) == pytest.approx(model.forecast(inputs), abs=1e-6)
    assert contributions[:, 1] == pytest.approx(0, abs=1e-6)

    sent = Reasons(xapp := CpuForecast())
    with Testbed("vran", [xapp]) as bed:
        bed.step()
        forecast, extra, *parts = map(float, re.findall(r"([-+\d.]+)%", sent[0][1]))
        assert (forecast + extra, sum(parts)) == pytest.approx((bed.cells.cpu_quota_pct[0], forecast), abs=0.25)
    assert (len(parts), sent[0][1].endswith("for demand up")) == (5, True)


def test_the_conformal_quantile_allows_for_a_small_sample():
    assert [conformal_quantile(np.arange(1.0, 20), chance) for chance in (0.1, 0.12, 0.01)] == [18, 18, 19]


def test_overload_does_not_widen_the_margin():
    tracked = Margin(np.random.default_rng(0).normal(size=2000), 0.01)
    before = tracked.spreads
    tracked.learn(np.ones(5), np.full(5, 1.2))
    assert tracked.spreads == before
    tracked.learn(np.array([0.5]), np.array([0.6]))
    assert tracked.spreads > before


def test_after_a_step_in_traffic_violations_return_to_their_target(monkeypatch):
    def violations_after_the_step():
        with Testbed("vran", ["cpu-forecast", "a3,period_ms=200"], settings={"step_ms": 100}) as bed:
            bed.run(seconds=10)
            sessions = bed.wiring.lab.network._traffic._demand
            sessions._settings = sessions._settings.model_copy(update={"downlink_mbps": 3, "drift": 1})
            sessions._memory = 0.5  # Demand also jumps about as it never did in training.
            bed.run(seconds=20)
            return bed.run(seconds=80).kpis["cpu_violation_pct"]

    assert violations_after_the_step() == pytest.approx(1, abs=0.4)
    monkeypatch.setattr(margin, "_STEP", 0)
    assert violations_after_the_step() > 2


def test_replies_of_any_length_cross_in_one_matrix():
    replies = [np.array([1.0, np.nan]), np.empty(0), np.arange(5.0)]
    for back, sent in zip(unpack_replies(pack_replies(replies)), replies, strict=True):
        np.testing.assert_array_equal(back, sent)


def test_the_scaling_comes_from_sums_alone(model):
    clients = [some_samples(model, count, seed=count) for count in (10, 0, 30)]
    aggregator = Aggregator(None, np.random.default_rng(0))
    for client, reply in enumerate(answer(aggregator.open_round(FLMR), clients)):
        assert len(reply) == 12
        aggregator.take(client, reply)
    assert aggregator.close_round() == 2
    assert aggregator.model.mean == pytest.approx(np.concatenate(clients).mean(axis=0))
    assert aggregator.model.deviation == pytest.approx(np.concatenate(clients).std(axis=0))


def test_a_round_is_the_mean_by_counts_of_the_sound_replies(model):
    aggregator = Aggregator(model, np.random.default_rng(0))
    now, old = aggregator.open_round(FLMR)[0], model.parameters
    replies = {
        "small": [now, 100, old + 0.4],
        "large": [now, 300, old - 0.4],
        "late": [now - 1, 100, old + 1],
        "no samples": [now, 0],
        "negative count": [now, -50, old + 1],
        "nan": [now, 100, old * np.nan],
        "short": [now, 100, old[1:]],
        "wild": [now, 100, old * 1e30],
        "silent": [[]],
    }
    for sender, parts in replies.items():
        aggregator.take(sender, np.hstack(parts))
    assert aggregator.close_round() == 2
    assert aggregator.model.parameters == pytest.approx(old - 0.2)
    aggregator.open_round(FLMR)
    assert (aggregator.close_round(), aggregator.model.parameters) == (0, pytest.approx(old - 0.2))


def test_the_loss_agrees_with_ltntorch_and_has_a_gradient_at_zero_error(torch):
    ltn = pytest.importorskip("ltn", reason="needs the extra [oracles]")
    from riclab_xapps.cpu_forecast.losses import eq, forall

    forecast, truth = torch.tensor([0.5, 0.9, 0.1], requires_grad=True), torch.tensor([0.7, 0.9, 1.1])
    assert eq(forecast, truth).tolist() == pytest.approx([1 / 1.1, 1, 1 / 1.5])
    theirs = ltn.fuzzy_ops.AggregPMeanError(p=2, stable=False)(eq(forecast, truth), dim=0)
    assert forall(eq(forecast, truth)).item() == pytest.approx(theirs.item())
    forall(eq(forecast, forecast.detach())).backward()
    assert forecast.grad.tolist() == [0, 0, 0]


def test_deepcogs_loss_has_its_three_pieces(torch):
    from riclab_xapps.cpu_forecast.losses import deepcog

    assert deepcog(torch.tensor([-1, 0, 0.1, 0.2, 0.6]), 2, 0.1).tolist() == pytest.approx([2.1, 2, 1, 0, 1], abs=1e-6)


def test_numpy_infers_as_torch_does_and_the_axioms_notice_a_falling_forecast(torch, model):
    from riclab_xapps.cpu_forecast.learner import satisfaction

    samples = some_samples(model, 200)
    samples[:, 4] = model.forecast(samples[:, :4])
    assert satisfaction(model, samples) == pytest.approx([1, 1, 1], abs=1e-3)
    assert satisfaction(model, samples)[0] == pytest.approx(1, abs=1e-6)
    mirrored = model.parameters.copy()
    mirrored[3:64:4] *= -1  # The first layer's weights of the uplink demand.
    _, down, up = satisfaction(Model(model.mean, model.deviation, mirrored), samples)
    assert up < 0.995 < down


def test_a_vbs_learns_the_same_alone_as_beside_others(torch, model):
    request, clients = (
        Aggregator(model, np.random.default_rng(0)).open_round(FLMR),
        [some_samples(model, n) for n in (20, 50)],
    )
    together, (alone,) = answer(request, clients), answer(request, clients[:1])
    assert together[0] == pytest.approx(alone, abs=1e-4)
    assert np.abs(alone[2:] - model.parameters).max() > 0.01
    assert answer(request[:-1], clients)[0].tolist() == [request[0], 0]


class Rounds(XApp):
    @on.start
    def begin(self):
        self.seen = []

    @on.message("cpu-forecast.rounds")
    def note(self, message):
        self.seen.append((self.now_ms, message.data["used"]))


class Wiretap(federation.LocalLearner):
    """The real dApp, which notes all that crosses E2. With `faulty`, the first vBS sends NaN and the second nothing."""

    def __init__(self, faulty=False):
        self.faulty, self.calls = faulty, []

    def __call__(self, request, samples):
        reply = super().__call__(request, samples)
        self.calls.append((request, next_period_samples(samples), reply))
        return (
            [reply * np.r_[1, 1, [np.nan] * PARAMETERS], reply[:0], reply][(len(self.calls) - 1) % 3]
            if self.faulty
            else reply
        )


def federated(monkeypatch, dapp, seconds):
    monkeypatch.setattr(catalogue.pkgutil, "resolve_name", lambda _: lambda: dapp)
    run("vran", [xapp := CpuForecast(learn=True, round_ms=2000), rounds := Rounds()], seconds, **SMALL)
    return xapp.federation.model, rounds.seen


def test_only_weights_and_counts_cross_e2_and_a_live_round_is_their_weighted_mean(torch, monkeypatch, model):
    learnt, rounds = federated(monkeypatch, tap := Wiretap(), 3)
    assert rounds == [(2420, 3)]
    for request, samples, reply in tap.calls:
        assert request[4:].tolist() == [*model.mean, *model.deviation, *model.parameters]
        assert (reply[:2].tolist(), len(reply)) == ([request[0], len(samples)], 2 + PARAMETERS)
        assert np.abs(reply[2:] - model.parameters).max() < 0.2
        assert not np.isin(samples[samples != 0], reply[2:]).any()
    replies = np.array([reply for *_, reply in tap.calls])
    assert learnt.parameters == pytest.approx(replies[:, 1] @ replies[:, 2:] / replies[:, 1].sum())


def test_faulty_vbss_neither_stall_a_round_nor_spoil_the_model(torch, monkeypatch):
    learnt, rounds = federated(monkeypatch, tap := Wiretap(faulty=True), 6.1)
    assert rounds == [(4020, 1), (6020, 1)]
    assert learnt.parameters == pytest.approx(tap.calls[5][2][2:])


@pytest.mark.slow
def test_learning_in_lockstep_repeats_across_processes(torch):
    here, there = (
        run("vran", ["cpu-forecast,learn=true,round_ms=1000"], 3, mode=m, **SMALL) for m in ("inproc", "processes")
    )
    assert here.digest == there.digest != run("vran", ["cpu-forecast"], 3, **SMALL).digest


def test_learning_needs_a_network_that_hosts_the_dapp(torch):
    with pytest.raises(InputError, match=r"DApp\.flmr"):
        run("hex", ["cpu-forecast,learn=true"])
    with pytest.raises(InputError, match="Did you mean 'flmr'"):
        run("hex", dapps=["flrm"])
