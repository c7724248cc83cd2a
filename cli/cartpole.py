"""`upright cartpole`"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from upright.cartpole import Result


def lqr(
    q: tuple[float, float, float, float] = (1, 0, 1, 0),
    r: float = 1,
    period: float | None = None,
    seed: int = 0,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Design an LQR from the MuJoCo model, and archive reference data.

    Args:
        q: Weights on the position, speed, angle and spin.
        r: The weight on the force.
        period: Design in discrete time, for a step of so many seconds.
        seed: Of the trial's starts and of the reference data.
        out: A new or empty folder; without it, a new one under runs/.
        json: Print the result as JSON.
    """
    from upright import cartpole

    _show(cartpole.lqr(q, r, period, seed=seed, out=out), json)


def imitate(
    reference: Path | None = None, /, seed: int = 0, out: Path | None = None, json: bool = False
) -> None:
    """Fit a small network to an LQR's data, and judge it in closed loop.

    Args:
        reference: A run of upright cartpole lqr; without it, the article's design.
        seed: The same seed gives the same network.
        out: A new or empty folder; without it, a new one under runs/.
        json: Print the result as JSON.
    """
    from upright import cartpole

    _show(cartpole.imitate(reference, seed=seed, out=out), json)


def td(steps: int = 100_000, seed: int = 0, out: Path | None = None, json: bool = False) -> None:
    """Learn to balance by temporal differences, with failure as the only signal.

    Args:
        steps: How long a run must last to count as balanced.
        seed: The same seed gives the same controller.
        out: A new or empty folder; without it, a new one under runs/.
        json: Print the result as JSON.
    """
    from upright import cartpole

    _show(cartpole.td(steps=steps, seed=seed, out=out), json)


def dqn(
    env: str | None = None,
    symmetry: Literal["none", "network", "augment"] | None = None,
    mirror: Literal["full", "pole"] | None = None,
    impacts: float | None = None,
    curriculum: str | None = None,
    seed: int | None = None,
    out: Path | None = None,
    resume: bool = False,
    json: bool = False,
) -> None:
    """Train a DQN to balance, with or without symmetry.

    Args:
        env: CartPole-v1 for Gymnasium's task; without it, the MuJoCo cart-pole.
        symmetry: Average the network with its mirror image (the default), or mirror the data.
        mirror: Negate the full state (the default), or only the pole's, as the article does.
        impacts: Random blows a second, of up to 10 N.
        curriculum: A curriculum file, in place of --env.
        seed: The same seed gives the same network; 0 unless given.
        out: A new or empty folder; without it, a new one under runs/.
        resume: Continue the run in --out, or the last such one in runs/, with its own settings.
        json: Print the result as JSON.
    """
    from upright import cartpole

    result = cartpole.dqn(
        env,
        symmetry=symmetry,
        mirror=mirror,
        impacts=impacts,
        curriculum=curriculum,
        seed=seed,
        out=out,
        resume=resume,
    )
    _show(result, json)


def fight(
    preset: Literal["article", "contested"] | None = None,
    games: int | None = None,
    curriculum: str | None = None,
    seed: int | None = None,
    out: Path | None = None,
    resume: bool = False,
    json: bool = False,
) -> None:
    """Train a fighter: LQR reference, balance, impacts, then self-play.

    Args:
        preset: Attacks land on the cart (article, the default) or 0.20 m up the pole (contested).
        games: To play afterwards against its clone, and again against the LQR; 300 unless given.
        curriculum: A curriculum file, in place of --preset.
        seed: The same seed gives the same fighter; 0 unless given.
        out: A new or empty folder; without it, a new one under runs/.
        resume: Continue the run in --out, or the last such one in runs/, with its own settings.
        json: Print the result as JSON.
    """
    from upright import cartpole

    result = cartpole.fight(
        preset, games=games, curriculum=curriculum, seed=seed, out=out, resume=resume
    )
    _show(result, json)


def compare(
    runs: tuple[Path, ...] = (),
    /,
    episodes: int = 20,
    seed: int = 0,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Compare controllers under impacts, a wrong model and scripted attackers.

    Args:
        runs: To set beside the LQRs. Without any, an imitator, a DQN and a fighter are trained.
        episodes: For each cell of the table.
        seed: Of the trials, and of any training.
        out: A new or empty folder; without it, a new one under runs/.
        json: Print the result as JSON.
    """
    from upright import cartpole

    _show(cartpole.compare(*runs, episodes=episodes, seed=seed, out=out), json)


def _show(result: "Result", json: bool) -> None:
    print(result.to_json() if json else result)


COMMANDS = {command.__name__: command for command in (lqr, imitate, td, dqn, fight, compare)}
