"""`riclab tune`."""

import pkgutil
from typing import Annotated

import typer

from ric.extras import require_extra
from riclab.cli import options

SEARCHES = {
    "a3": "riclab.studies.handover.tuning:a3",
    "heuristic": "riclab.studies.handover.tuning:heuristic",
    "heuristic-wide": "riclab.studies.handover.tuning:heuristic_wide",
    "lookahead": "riclab.studies.handover.tuning:lookahead",
    "target-sinr": "riclab.studies.placement.tuning:target_sinr",
}
_GRIDS = ("a3", "target-sinr")


def tune(
    search: Annotated[
        str, typer.Argument(help="By a grid: a3, target-sinr. By NSGA-II: heuristic, heuristic-wide, lookahead.")
    ],
    population: Annotated[int, typer.Option(min=4, help="Candidates in each generation of NSGA-II.")] = 12,
    generations: Annotated[int, typer.Option(min=1, max=100_000, help="Of NSGA-II.")] = 6,
    seeds: Annotated[int, typer.Option(min=1, max=200, help="Tuning seeds for each candidate and scenario.")] = 2,
    seconds: options.Seconds = None,
    seed: Annotated[int, typer.Option(min=0, max=10**9, help="Of NSGA-II.")] = 1,
    dask: options.Dask = None,
) -> None:
    """Search the fields of a controller that has no weights. The defaults give what the studies use."""
    from riclab.cli.output import show, table
    from riclab.studies.search import Budget

    search = options.chosen("search", search, SEARCHES)
    if search not in _GRIDS:
        require_extra("train", "this search", "pymoo")
    run_search = pkgutil.resolve_name(SEARCHES[search])
    with options.runner(dask) as runner:
        budget = Budget(
            population=population, generations=generations, seeds=seeds, seconds=seconds, seed=seed, runner=runner
        )
        found = run_search(budget)
    show(table(found.columns, found.rows()))
    print(f"\nThe choice: --xapp {found['arm'][0]}")
