"""`upright cartpole compare`: the classical and the learned controllers in one table."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

from upright.cartpole.classical import imitate
from upright.cartpole.deep import dqn, fight
from upright.cartpole.result import SCORES, Result, conclude, fresh_seed
from upright.envs.cartpole.attackers import alone
from upright.envs.cartpole.forces import Controller
from upright.errors import UprightError
from upright.evaluation.cartpole_comparison import Standing, as_fighter, assess
from upright.evaluation.cartpole_plots import draw_comparison
from upright.evaluation.cartpole_runs import COMPARE, Trained
from upright.training.cartpole.lqr import Design, strongest
from upright.training.run import MANIFEST, Run

RUN_LIMIT = 12
TRAINERS: dict[str, Callable[..., Result]] = {
    "imitation": imitate,
    "DQN": partial(dqn, impacts=1.4),
    "fighter": partial(fight, "contested", games=10),
}


def compare(
    *runs: str | Path,
    episodes: int = 20,
    seed: int = 0,
    out: str | Path | None = None,
    quiet: bool = False,
) -> Result:
    """Compare these runs with the article's LQR and the strongest one.

    Without runs, it first trains an imitator, a DQN and a fighter, inside its own folder.
    """
    if not 2 <= episodes <= 1000 or episodes % 2:
        raise UprightError(f"episodes must be an even number from 2 to 1,000, not {episodes}")
    if len(runs) > RUN_LIMIT:
        raise UprightError(f"more than the limit of {RUN_LIMIT} runs")
    fighters = {"LQR": alone(Design().network()), "strongest LQR": alone(strongest().network())}
    for path in runs:
        name = Path(path).resolve().name
        fighters[f"{name} ({len(fighters) - 1})" if name in fighters else name] = _fighter(path)
    settings = {"runs": [str(path) for path in runs], "episodes": episodes}
    with Run.claim(out, COMPARE, seed, settings) as run:
        for name, train in () if runs else TRAINERS.items():
            folder = run.path / name.lower()
            if not (folder / SCORES).exists():  # an interrupted comparison keeps what it trained
                options = {"quiet": quiet, "resume": (folder / MANIFEST).exists()}
                train(seed=seed, out=folder, **({} if train is imitate else options))
            fighters[name] = _fighter(folder)
        standings = {k: assess(v, episodes, fresh_seed(seed) + 2) for k, v in fighters.items()}
        scores = {"controllers": {name: asdict(one) for name, one in standings.items()}}
        plot = partial(draw_comparison, standings=standings)
        return conclude(run, scores, _table(standings), None, plot)


def _fighter(path: str | Path) -> Controller:
    return as_fighter(Trained.load(Run.open(path)))


def _table(standings: Mapping[str, Standing]) -> str:
    columns = [
        {
            "": name,
            "cost when calm": f"{one.cost:.2f}",
            **{f"survives {key}": f"{share:.0%}" for key, share in one.survival.items()},
            **{
                f"toppled, on the {place}": f"{force} N" if force else "never"
                for place, force in one.toppling_force.items()
            },
        }
        for name, one in standings.items()
    ]
    width = max(map(len, columns[0]))
    return "\n".join(
        row.ljust(width) + "".join(c[row].rjust(max(len(c[""]), 6) + 2) for c in columns)
        for row in columns[0]
    )
