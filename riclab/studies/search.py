"""What `riclab tune` gives a search: a budget, and NSGA-II."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from e2proto.arrays import Values
from riclab.experiments.runs import Row, Runner

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Budget:
    population: int
    generations: int
    seeds: int
    seconds: float | None
    seed: int
    runner: Runner


def nsga2(
    xapp: str,
    bounds: Bounds,
    guesses: Values,
    objectives: Sequence[str],
    measure: Callable[[str, list[str]], pl.DataFrame],
    budget: Budget,
) -> pl.DataFrame:
    """The last front. It starts from the guesses (guesses, fields) and from random points.

    `measure(task, arms)` gives a row for each `arm`, with the objectives to minimise and a `breach` to keep at 0.
    """
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem

    def arm(values: Values) -> str:
        return ",".join([xapp, *(f"{name}={value:.3g}" for name, value in zip(bounds, values, strict=True))])

    low, high = np.array(list(bounds.values()), float).T
    random_points = np.random.default_rng(budget.seed).uniform(low, high, (budget.population, len(bounds)))
    first_population = np.vstack([guesses, random_points])[: budget.population]
    search = NSGA2(pop_size=budget.population, sampling=first_population)
    problem = Problem(n_var=len(bounds), n_obj=len(objectives), n_ieq_constr=1, xl=low, xu=high)
    search.setup(problem, seed=budget.seed, termination=("n_gen", budget.generations))
    seen: dict[str, Row] = {}
    for generation in range(1, budget.generations + 1):
        population = search.ask()
        arms = [arm(values) for values in population.get("X")]
        measured = measure(f"Generation {generation}", list(dict.fromkeys(arms)))
        seen |= {row["arm"]: row for row in measured.to_dicts()}
        scores = np.array([[seen[name][objective] for objective in objectives] for name in arms], float)
        breaches = np.array([[seen[name]["breach"]] for name in arms], float)
        population.set(F=scores, G=breaches, H=np.empty((len(arms), 0)))
        search.tell(infills=population)
    front = dict.fromkeys(arm(values) for values in search.opt.get("X"))
    return pl.DataFrame([seen[name] for name in front])
