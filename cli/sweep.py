from pathlib import Path


def main(
    robots: tuple[str, ...] = (),
    curriculum: str | None = None,
    seeds: int | None = None,
    first_seed: int | None = None,
    search: Path | None = None,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
    resume: bool = False,
) -> None:
    """Train many seeds, robots or settings, rank the runs by evaluation, and name the best.

    Args:
        robots: Built-in robots or robot files; bala2 unless given.
        curriculum: A built-in curriculum or a curriculum file.
        seeds: How many seeds each gets; 4 unless given, or 1 in a search.
        first_seed: The seeds count up from this one; 0 unless given.
        search: A TOML file of settings for Optuna to vary.
        trials: How many sets of values the search tries; 20 unless given.
        workers: Trainings at a time; one for each core, or each thread of the cluster.
        scheduler: A Dask scheduler's address, such as tcp://127.0.0.1:8786.
        out: A new or empty folder; without it, a new one under runs/.
        resume: Continue the sweep in --out, or the last one in runs/, with its own settings.
    """
    from rich.console import Console

    from upright.errors import GateError
    from upright.sweep import sweep

    ranking = sweep(
        robots,
        curriculum,
        seeds=seeds,
        first_seed=first_seed,
        search=search,
        trials=trials,
        workers=workers,
        scheduler=scheduler,
        out=out,
        resume=resume,
    )
    ranking.print(Console())
    if ranking.best is None:
        raise GateError("no run passed")
