"""How far a large network, whose UEs follow only their strongest cells, is from the exact model."""

import numpy as np

from benchmarks.rig import Row
from e2sim.inputs.environment import open_environment
from e2sim.inputs.scenarios import load_scenario
from e2sim.radio.reception import Pairs, Reception
from e2sim.ran.network import Network
from riclab import Testbed

CANDIDATES = 16
ALL = 1000
SEEDS = range(1, 6)
SECONDS = 4
KPIS = ("outage_pct", "goodput_mean_mbps", "goodput_p05_mbps", "handover_attempts")
# Each with its scenario, its settings and its xApps.
NETWORKS = {
    "100 cells": ("hex", {"cells.count": 100, "ues.count": 2500}, ["a3"]),
    "57 sectors": ("3gpp-uma", {}, ["a3"]),
    "114 sectors on two bands": ("city", {"cells.list": None, "cells.count": 19, "cells.sectors": 3}, []),
}


def after_a_second(scenario, settings, candidates):
    loaded = load_scenario(scenario, settings | {"channel.candidates": candidates})
    network = Network(loaded, open_environment(loaded, 1), 1)
    for _ in range(50):
        network.start_step()
        network.finish_step()
    return network


def sinr_db(network, cells, activity):
    signals = network.latest.signals
    pairs = Pairs(network.cells, signals.candidates, np.arange(len(cells)), cells)
    return 10 * np.log10(Reception(signals.candidates, signals.received_mw, activity).sinr(pairs))


def sinr_row(name, scenario, settings):
    """Both models get the same serving cells and the same load."""
    exact = after_a_second(scenario, settings, ALL)
    large = after_a_second(scenario, settings, CANDIDATES)
    east_m = exact.cells.position.real
    lopsided = np.where(east_m > np.median(east_m), 1, 0.1).astype(np.float32)
    errors_db = []
    for activity in (exact.latest.allocation.activity, lopsided):
        gaps_db = sinr_db(large, large.ues.cell, activity) - sinr_db(exact, large.ues.cell, activity)
        errors_db.append(np.percentile(np.abs(gaps_db), 99))
    own_db, lopsided_db = errors_db
    result = f"{own_db:.2f} dB, and {lopsided_db:.2f} dB with one half full and the other nearly idle"
    return Row(f"{name}: the SINR's error at p99", result)


def kpis(scenario, settings, xapps, candidates):
    """(seeds, KPIs)"""
    by_seed = []
    for seed in SEEDS:
        with Testbed(scenario, xapps, seed, settings | {"channel.candidates": candidates}) as bed:
            result = bed.run(SECONDS)
        by_seed.append([result.kpis[name] for name in KPIS])
    return np.array(by_seed)


def rows():
    for name, (scenario, settings, xapps) in NETWORKS.items():
        yield sinr_row(name, scenario, settings)
        exact = kpis(scenario, settings, xapps, ALL)
        large = kpis(scenario, settings, xapps, CANDIDATES)
        for kpi, exact_values, values in zip(KPIS, exact.T, large.T, strict=True):
            spread = exact_values.std(ddof=1)
            gap = abs(values.mean() - exact_values.mean())
            result = f"{values.mean():.4g} against {exact_values.mean():.4g}, whose seeds deviate by {spread:.2g}"
            yield Row(f"{name}: {kpi}", result, "within that", gap <= spread)
