"""`riclab train`."""

import pkgutil
from pathlib import Path
from typing import Annotated

import typer

from ric.extras import require_extra
from riclab.cli import options

app = options.group("Train a bundled xApp on the emulator. The defaults give what is shipped.")

Out = Annotated[Path, typer.Option(help="The weights to write. After an interruption, the same command resumes.")]
Seed = Annotated[int, typer.Option(min=0, max=10**9, help="Of the learner.")]
Rounds = Annotated[int, typer.Option(min=1, max=100_000, help="Of learning.")]
Seconds = Annotated[float, typer.Option(min=1, max=10_000, help="Simulated time of each episode.")]


@app.command()
def ddqn(out: Out, episodes: Rounds = 8, seconds: Seconds = 60, seed: Seed = 1, force: options.Force = False) -> None:
    """Double Q-learning for handover. Use the result as ddqn,weights=FILE."""
    _train("handover.ddqn_training:DdqnTrainer", rounds=episodes, seed=seed, out=out, force=force, seconds=seconds)


@app.command()
def placement(
    out: Out,
    policy: Annotated[
        str, typer.Option(metavar="derric|sodc", help="For each domain, or for one of all nodes.")
    ] = "derric",
    rounds: Rounds = 100,
    layouts: Annotated[int, typer.Option(min=1, max=10_000, help="Networks of 10 to 100 nodes to learn on.")] = 60,
    seed: Seed = 1,
    force: options.Force = False,
) -> None:
    """PPO for the orchestrators. Use the result as placement,weights=FILE."""
    policy = options.chosen("learned policy", policy, ("derric", "sodc"))
    _train(
        "placement.training:PlacementTrainer",
        rounds=rounds,
        seed=seed,
        out=out,
        force=force,
        policy=policy,
        layouts=layouts,
    )


@app.command()
def power(out: Out, rounds: Rounds = 120, seed: Seed = 1, force: options.Force = False) -> None:
    """PPO for the controllers. Use the result as power,weights=FILE."""
    _train("placement.training:PowerTrainer", rounds=rounds, seed=seed, out=out, force=force)


@app.command()
def cpu(
    out: Out,
    policy: Annotated[str, typer.Option(metavar="flmr|deepcog", help="Whose loss.")] = "flmr",
    rounds: Rounds = 50,
    stations: Annotated[int, typer.Option(min=1, max=500, help="The vBSs that federate.")] = 50,
    samples: Annotated[int, typer.Option(min=10, max=5000, help="Of each.")] = 500,
    seed: Seed = 1,
    force: options.Force = False,
) -> None:
    """Federated learning of a vBS's next need. The result is for the field weights=FILE."""
    policy = options.chosen("learned policy", policy, ("flmr", "deepcog"))
    _train(
        "cpu.training:CpuTrainer",
        rounds=rounds,
        seed=seed,
        out=out,
        force=force,
        policy=policy,
        stations=stations,
        samples=samples,
    )


def _train(trainer: str, *, rounds: int, seed: int, out: Path, force: bool, **own: object) -> None:
    """`own` are the options that only this trainer takes."""
    require_extra("train", "training", "torch")
    from riclab.cli.output import progress
    from riclab.studies.training import checkpoint_path, train

    if force:
        checkpoint_path(out).unlink(missing_ok=True)
    options.check_output(out, force=force or checkpoint_path(out).exists())
    with progress("Training", rounds) as advance:

        def report(done: int, news: str) -> None:
            if news:
                print(news, flush=True)
            advance(done)

        trainer_class = pkgutil.resolve_name(f"riclab.studies.{trainer}")
        written = " ".join(f"--{name} {value}" for name, value in own.items())
        train(trainer_class(seed=seed, **own), rounds, seed, out, report, options=written)
    print(f"Wrote {out}")
