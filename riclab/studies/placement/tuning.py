"""Tunes the power policy that has no weights, on the tuning seeds."""

from itertools import product

import polars as pl

from riclab.experiments.runs import Job, whole
from riclab.studies import seeds
from riclab.studies.placement.setting import HANDOVER, SECONDS, WARM_UP_S, reward, sized
from riclab.studies.search import Budget

_TARGETS_DB = (4, 6, 8, 9, 10, 11, 12, 14)
_SIZES = (10, 30, 50, 100)


def target_sinr(budget: Budget) -> pl.DataFrame:
    """Each target over the study's range of sizes, the one with the highest reward first."""
    arms = [f"power,policy=target-sinr,target_sinr_db={db}" for db in _TARGETS_DB]
    jobs = []
    for index, nodes in enumerate(_SIZES):
        own_seeds = seeds.TUNING[index * budget.seeds : (index + 1) * budget.seeds]
        jobs += [
            Job(
                scenario="derric",
                arm=arm,
                xapps=(HANDOVER, arm),
                seed=seed,
                seconds=budget.seconds or SECONDS,
                settings=sized(nodes),
                warm_up_s=WARM_UP_S,
            )
            for seed, arm in product(own_seeds, arms)
        ]
    means = whole(budget.runner.run("Grid", jobs)).group_by("arm").agg(pl.mean("pdr_pct", "tx_power_mean_w"))
    return means.with_columns(reward=reward(means.to_dict())).sort("reward", "arm", descending=True)
