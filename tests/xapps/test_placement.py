import json
import subprocess
import sys
from itertools import product

import networkx as nx
import numpy as np
import pytest

from ric.sdk import ControllerSite, XApp, on
from riclab import InputError, Testbed
from riclab.studies.placement.setting import HANDOVER, reward, sized
from riclab_xapps.placement import solvers
from riclab_xapps.placement.orchestrator import Placement
from riclab_xapps.placement.power import Power
from riclab_xapps.placement.problem import PlacementProblem
from riclab_xapps.placement.rollout import NONE, Rollout
from tests.support import run, traced

LINE = {"nodes": [{"id": name} for name in "abc"], "links": [{"source": "a", "target": "b", "latency_ms": 7}]}
LAST = {"source": "b", "target": "c"}


def settled(xapps, seconds=0.1, **settings):
    with Testbed("derric", xapps, settings={"xapps": []} | settings) as bed:
        bed.run(seconds=0.8)
        return bed.run(seconds).kpis, bed.cells


def first_problem(nodes, seed):
    with Testbed("derric", seed=seed, settings=sized(nodes) | {"xapps": [], "transport.orchestrators": 1}) as bed:
        return PlacementProblem.of(bed.cells)


def test_the_cost_has_its_four_terms():
    latency_ms = np.array([[0, 10, 30], [10, 0, 20], [30, 20, 0.0]])
    problem = PlacementProblem(
        latency_ms, np.array([0.5, 0.2, 0.3]), latency_ms[1], np.array([True, False, False]), 100
    )
    paths = 0.5 * (0 + 0.2 * 10) + 0.2 * (10 + 0.2 * 10) + 0.3 * (0 + 0.2 * 20)
    assert problem.cost(np.array([True, False, True])) == pytest.approx(paths + 2 * 2.5 + 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_optimal_is_the_best_of_all_placements_and_greedy_is_near(seed):
    problem = first_problem(11, seed)
    best = min(problem.cost(np.array(sites)) for sites in product([False, True], repeat=11) if any(sites))
    assert problem.cost(solvers.optimal(problem)) == pytest.approx(best)
    assert problem.cost(solvers.greedy(problem)) <= 1.02 * best


def test_sosc_uses_the_best_single_site():
    kpis, cells = settled(["placement,policy=sosc"], **{"ues.speed_mps": 0, "link_failure.t310_ms": 1e5})
    assert kpis["controllers"] == 1
    assert kpis["transport_latency_ms"] == pytest.approx(cells.best_single_latency_ms[0])


@pytest.mark.parametrize("policy", ["derric", "sodc", "greedy", "optimal"])
def test_each_policy_halves_the_latency_and_only_sodc_crosses_domains(policy):
    kpis, cells = settled([f"placement,policy={policy}"])
    assert kpis["transport_latency_ms"] < cells.best_single_latency_ms[0] / 2
    assert (cells.at(cells.site).domain == cells.domain).all() == (policy != "sodc")


def test_derrics_cost_is_within_5_percent_of_the_optimum():
    _, cells = settled(["placement"], **{"ues.speed_mps": 0, "link_failure.t310_ms": 1e5})
    problems = [PlacementProblem.of(cells[cells.domain == domain]) for domain in (0, 1)]
    assert sum(p.cost(p.in_use) for p in problems) < 1.05 * sum(p.cost(solvers.optimal(p)) for p in problems)


@pytest.mark.slow
def test_one_process_for_each_domain_gives_the_result_of_a_single_one():
    with Testbed("derric", ["placement,shards=2"], settings=sized(20), mode="processes") as bed:
        assert [name for name in bed.xapps if name.startswith("placement")] == ["placement-0", "placement-1"]
        split = bed.run(seconds=3)
    assert split.digest == run("derric", seconds=3, cells__count=20, ues__count=100).digest


def test_an_orchestrator_hears_its_peers_counts_and_nothing_else():
    class Eavesdropper(XApp):
        @on.message("placement.controllers")
        def hear(self, message):
            self.heard = getattr(self, "heard", {}) | {message.data["group"]: message.data}

    _, cells = settled([first := Placement(), ear := Eavesdropper()])
    counts = [len(set(cells.site[cells.domain == domain])) for domain in (0, 1)]
    assert ear.heard == {domain: {"group": domain, "summary": counts[domain]} for domain in (0, 1)}
    assert first.peers_summaries() == [counts[1]]


@pytest.mark.slow
def test_a_distant_controller_worsens_handover_for_fast_ues_and_placement_repairs_it():
    class Distant(XApp):
        @on.cells(period_ms=10_000, measurements=["latency_ms"])
        def exile(self, cells):
            self.send(ControllerSite(cells.id, cells.id[cells.latency_ms.sum(axis=1).argmax()]))

    def outage(xapps, stretch):
        settings = {"transport.stretch": stretch, "ues.count": 60}
        with Testbed("campus-high-mobility", ["a3,ttt_ms=100,hysteresis_db=1", *xapps], settings=settings) as bed:
            bed.run(seconds=3)
            return bed.run(seconds=12).kpis["outage_pct"]

    near, distant, repaired = (
        outage([], 1),
        outage([Distant()], 1.5e5),
        outage([Distant(priority=1), "placement"], 1.5e5),
    )
    assert distant > 1.3 * near
    assert repaired - near < (distant - near) / 3


def test_target_sinr_meets_its_target_where_it_can(tmp_path):
    powers = {0: {1: {11: -90, 22: -100}, 2: {22: -95, 11: -110}, 3: {11: -115}}}
    with traced(tmp_path, powers, ["power,policy=target-sinr,target_sinr_db=12"]) as bed:
        bed.run(seconds=1)
        assert bed.ues.sinr_db[:2] == pytest.approx([12, 12], abs=0.3)
        assert (bed.ues.tx_power_w == bed.cells.max_power_w[0]).tolist() == [False, False, True]


def test_ppo_earns_more_than_any_other_policy_and_spends_less_at_a_higher_price():
    def kpis(power):
        return settled([HANDOVER, "placement", f"power,{power}"], 1, **sized(30))[0]

    ppo, dear, *others = map(kpis, ["policy=ppo", "power_price=2", "policy=max", "policy=fixed", "policy=target-sinr"])
    assert [other["tx_power_mean_w"] for other in others[:2]] == pytest.approx([1, 0.1])
    assert reward(ppo) > max(map(reward, others))
    assert dear["tx_power_mean_w"] < ppo["tx_power_mean_w"] < 0.25


def test_advantages_follow_each_chain_of_decisions():
    rollout = Rollout()
    first, second, third = (rollout.add(np.zeros((n, 1)), np.zeros(n)) for n in (2, 2, 1))
    rollout.reward(first, np.array([1.0, 2]), second[::-1])
    rollout.reward(second, np.array([3.0, 4]), np.array([NONE, third[0]]))
    advantages = rollout.advantages(np.array([10, 20, 30, 40, 50.0]), gamma=0.9, gae_lambda=0.5)
    ends, goes_on = 3 - 30, 4 + 0.9 * 50 - 40
    expected = [1 + 0.9 * 40 - 10 + 0.45 * goes_on, 2 + 0.9 * 30 - 20 + 0.45 * ends, ends, goes_on, np.nan]
    assert advantages == pytest.approx(expected, nan_ok=True)


@pytest.mark.slow
def test_agents_go_on_learning_while_they_run_and_the_run_repeats(torch):
    def learning(*more):
        agents = [Placement(learn=True, period_ms=100, **dict(more)), Power(learn=True, period_ms=20)]
        return agents, run("derric", agents, 1.5, cells__count=8, ues__count=200).digest

    agents, digest = learning()
    assert learning(("shards", 2))[1] == digest
    assert (agents[0].learner.weights["actor.0.weight"] != agents[0].start_weights["actor.0.weight"]).any()
    with Testbed("derric", [power := Power(learn=True, period_ms=20)], settings={"xapps": []}) as bed:
        bed.run(seconds=0.3)
    assert (power.learner.weights["actor.0.weight"] != power.start_weights["actor.0.weight"]).any()


@pytest.mark.slow
@pytest.mark.parametrize("xapp", ["placement", "power", "cpu-forecast"])
def test_without_torch_the_shipped_weights_serve_and_learning_is_a_clear_error(xapp):
    def without_torch(spec):
        hidden = "import sys; sys.modules['torch'] = None; from riclab.cli import main; main()"
        command = [sys.executable, "-c", hidden, "run", "campus-base", "--seconds", "0.5", "--xapp", spec]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert without_torch(xapp).returncode == 0
    refused = without_torch(f"{xapp},learn=true")
    assert (refused.returncode, "[train]" in refused.stderr) == (2, True)


def on_graph(tmp_path, graph, **settings):
    (tmp_path / "graph").write_text(graph if isinstance(graph, str) else json.dumps(graph), encoding="utf-8")
    return settled(["a3", "placement", "power"], **{"transport.graph": tmp_path / "graph", "ues.count": 20} | settings)


def test_links_take_their_latency_or_their_length_in_either_format(tmp_path):
    graph = LINE | {"links": [*LINE["links"], LAST | {"Dist": "200"}, LAST | {"latency_ms": 9}]}
    expected = [[0, 7, 9], [7, 0, 2], [9, 2, 0]]  # 200 km at 5 microseconds, and derric's hop of 1 ms.
    assert on_graph(tmp_path, graph)[1].latency_ms.tolist() == expected
    as_graphml = "\n".join(nx.generate_graphml(nx.node_link_graph(graph, edges="links")))
    assert on_graph(tmp_path, "\ufeff" + as_graphml)[1].latency_ms.tolist() == expected


@pytest.mark.parametrize(
    "graph",
    [
        {"nodes": [{"id": 1}], "edges": []},
        {"nodes": [{"id": 1}, {"id": 2}], "edges": [{"source": "1", "target": 2, "dist": 0}]},
    ],
    ids=["one node", "length 0"],
)
def test_tiny_graphs_with_more_orchestrators_than_nodes_work(tmp_path, graph):
    kpis, cells = on_graph(tmp_path, graph, **{"transport.orchestrators": 5, "transport.hop_ms": 0})
    assert (kpis["transport_latency_ms"], cells.domain.tolist()) == (0, list(range(len(graph["nodes"]))))


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ([], "is not connected: no path leads from the other nodes to c"),
        ([LAST | {"latency_ms": -1}], "from b to c has the latency_ms -1"),
        ([LAST | {"dist": "far"}], "has the dist 'far'"),
        ([LAST], "from b to c has neither a latency nor a distance"),
        ([LAST | {"target": "d", "dist": 1}], "leads to d, which is not among its nodes"),
        ([{"source": "b"}], "not node-link JSON or GraphML"),
    ],
)
def test_a_bad_graph_gets_a_clear_message(tmp_path, links, message):
    with pytest.raises(InputError, match=message):
        on_graph(tmp_path, LINE | {"links": LINE["links"] + links})


def test_it_runs_on_a_real_backbone(reference):
    kpis, cells = settled(
        ["placement"], **{"transport.graph": reference / "topohub_SwitchL3.json", "transport.hop_ms": 0}
    )
    assert (len(cells), cells.latency_ms.max()) == (30, pytest.approx(397.55 * 0.005, rel=1e-3))
    assert kpis["transport_latency_ms"] < cells.best_single_latency_ms[0] / 2
