"""`upright eval`: controllers side by side, with the LQR among them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from upright.envs.task import threads_for
from upright.errors import UprightError
from upright.evaluation.entrants import BUNDLED, Entrant, line_up
from upright.evaluation.margins import MARGINS, Margin, find_margins
from upright.evaluation.recordings import (
    SUPPLIES,
    Recording,
    battery_speeds,
    record_routine,
    record_shove,
)
from upright.evaluation.scores import SCORES, Estimate, Measure, limits, score
from upright.evaluation.trials import ROBOTS, Trials
from upright.evaluation.verdict import Verdict, judge
from upright.models.mjcf import FINE_SUBSTEPS
from upright.models.robot import Robot
from upright.network import Floats

FORMAT = 1
CLEAR_LEAD = 0.1  # of the larger figure; smaller gaps come and go with the seed


@dataclass(frozen=True)
class Assessment:
    """All that was measured of one controller, in SI units."""

    entrant: Entrant
    verdict: Verdict
    scores: dict[str, Estimate]
    margins: dict[str, Margin]
    battery: Floats
    routine: Recording
    recovery: Recording

    @property
    def name(self) -> str:
        return self.entrant.name


@dataclass(frozen=True)
class Evaluation:
    trials: Trials
    controllers: tuple[Assessment, ...]

    @property
    def baseline(self) -> Assessment:
        return next(one for one in self.controllers if one.entrant.baseline)

    def notes(self) -> Iterator[str]:
        """What a reader must not miss, as sentences."""
        robot = self.trials.robot
        for one in self.controllers:
            if one.entrant.robot_id not in (None, robot.fingerprint):
                yield f"{one.name} was made for another robot than this {robot.name}."
            if not one.entrant.baseline:
                losses, wins = leads(self.baseline, one), leads(one, self.baseline)
                yield f"The LQR beats {one.name} on {', '.join(losses) or 'nothing'}."
                yield f"{one.name} beats the LQR on {', '.join(wins) or 'nothing'}."
        if robot.guesses:
            yield f"Guessed, not measured, so varied more widely: {', '.join(robot.guesses)}."

    def to_json(self) -> str:
        """SI units and shares. Null stands for a robot that fell."""
        trials = self.trials
        controllers = [
            {
                "name": one.name,
                "run_as": one.entrant.route,
                "baseline": one.entrant.baseline,
                "verdict": one.verdict.model_dump(),
                "scores": {name: value._asdict() for name, value in one.scores.items()},
                "margins": {name: value._asdict() for name, value in one.margins.items()},
                "battery": {"supply": SUPPLIES.round(2).tolist(), "speed": one.battery.tolist()},
            }
            for one in self.controllers
        ]
        case = {"robot": trials.robot.name, "robots": trials.robots, "seed": trials.seed}
        whole = {"limits": limits(trials), "controllers": controllers, "notes": list(self.notes())}
        return to_json(
            {"upright_evaluation": FORMAT, **case, **whole}, indent=1, inf_nan_mode="null"
        ).decode()


def evaluate(
    *sources: str | Path,
    robot: str | Path | Robot | None = None,
    robots: int = ROBOTS,
    seed: int = 0,
) -> Evaluation:
    """Measure run folders, `policy.h` files and tutorial actors, or else the bundled controller.

    `robot` is the controllers' own unless given. Nothing is written; see `report.write_report`.
    """
    entrants, robot = line_up(sources or [BUNDLED], robot)
    trials = Trials(robot, robots, seed)
    # MuJoCo releases the GIL, so one controller's physics hides another's Python.
    with ThreadPoolExecutor(threads_for(robots * FINE_SUBSTEPS)) as pool:
        try:
            return Evaluation(trials, tuple(pool.map(partial(_assess, trials), entrants)))
        except BaseException:
            trials.abandoned.set()
            raise


def leads(one: Assessment, other: Assessment) -> list[str]:
    """The titles of the scores and margins in which `one` is clearly the better.

    A score must also lie outside the other's interval.
    """
    titles = []
    for name, measure in SCORES.items():
        ours, (theirs, low, high) = one.scores[name].value, other.scores[name]
        if _beats(measure, ours, theirs) and not low <= ours <= high:
            titles.append(measure.title)
    for name, measure in MARGINS.items():
        if _beats(measure, one.margins[name].value, other.margins[name].value):
            titles.append(measure.title)
    return titles


def _beats(measure: Measure, ours: float | None, theirs: float | None) -> bool:
    if ours is None or theirs is None:
        return ours is not None
    smaller, larger = (theirs, ours) if measure.more_is_better else (ours, theirs)
    return smaller < (1 - CLEAR_LEAD) * larger


def _assess(trials: Trials, entrant: Entrant) -> Assessment:
    try:
        controller = entrant.build(trials.robot)
        scores = score(trials, controller)
        return Assessment(
            entrant,
            judge(trials, entrant, scores),
            scores,
            find_margins(trials, controller),
            battery_speeds(trials, controller),
            record_routine(trials, controller),
            record_shove(trials, controller),
        )
    except UprightError as error:
        raise UprightError(f"{entrant.name}: {error}") from None
