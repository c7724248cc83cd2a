"""Whether a controller is fit to flash."""

import hashlib
import math
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from upright.errors import UprightError
from upright.evaluation.entrants import NO_COMPILER, Entrant, from_policy
from upright.evaluation.scores import SCORES, Estimate, burdens, limits, score
from upright.evaluation.trials import ROUTE, SLAMS, Trials
from upright.models.robot import Robot
from upright.settings import Settings
from upright.training.run import Run
from upright.training.stored import load_policy

EVALUATION = "evaluation.json"


class Verdict(Settings):
    passed: bool
    summary: str
    failures: tuple[str, ...]
    measured_on: str  # a digest of the controller, the robot and the trials

    def __str__(self) -> str:
        head = f"{'PASS' if self.passed else 'FAIL'}: {self.summary}"
        return "\n  ".join([head, *self.failures])


def judge(trials: Trials, entrant: Entrant, scores: dict[str, Estimate]) -> Verdict:
    shown = {name: SCORES[name].amount(estimate.value) for name, estimate in scores.items()}
    fallen = round(scores["falls"].value * trials.robots)
    summary = f"{fallen or 'none'} of {trials.robots} simulated {trials.robot.name} robots fell"
    failed = [name for name, burden in burdens(trials, scores).items() if burden > 1]
    if math.isfinite(scores["speed_error"].value):
        summary += (
            f"; it holds speed to {shown['speed_error']} and turns to {shown['yaw_error']}, "
            f"and takes a shove of {shown['shove']}"
        )
    else:
        failed = ["falls"]  # the medians say nothing more
    if entrant.route == NO_COMPILER:
        summary += " (in NumPy: there is no C compiler)"
    failures = (
        f"{SCORES[name].title}: {shown[name]}, and must be at "
        f"{'least' if SCORES[name].more_is_better else 'most'} "
        f"{SCORES[name].amount(limits(trials)[name])}"
        for name in failed
    )
    return Verdict(
        passed=not failed,
        summary=f"{summary}.",
        failures=tuple(failures),
        measured_on=_digest(trials, entrant),
    )


def verdict_for(run: str | Path | None = None, robot: Robot | None = None) -> Verdict:
    """The verdict on a run's controller, or the bundled one, on its own robot or another.

    It is measured now, unless `upright eval` has stored one for exactly this case.
    """
    policy = load_policy(run)
    trials, entrant = Trials(robot or policy.robot), from_policy("", policy)
    stored = _stored(Run.open(run), _digest(trials, entrant)) if run is not None else None
    return stored or judge(trials, entrant, score(trials, entrant.build(trials.robot)))


def _stored(run: Run, digest: str) -> Verdict | None:
    with suppress(UprightError, LookupError, TypeError):  # missing or damaged: measure again
        for controller in run.read_json(EVALUATION)["controllers"]:
            if controller["verdict"]["measured_on"] == digest:
                return Verdict.parse(controller["verdict"], run.path / EVALUATION)
    return None


def _digest(trials: Trials, entrant: Entrant) -> str:
    case = (entrant.header, entrant.route, trials.robot.model_dump(exclude={"board"}))
    method = (trials.robots, trials.seed, trials.everyday, ROUTE, SLAMS, limits(trials))
    return hashlib.sha256(repr((case, method, version("upright"))).encode()).hexdigest()
