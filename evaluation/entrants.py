"""From what the user names (runs, headers, tutorial actors) to controllers for one robot."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from upright.envs.bot.controller import Controller
from upright.envs.bot.policy import Policy
from upright.errors import UprightError
from upright.export.header import policy_header
from upright.export.native import CompiledController, find_compiler
from upright.files import MEGABYTE, read_text
from upright.models.robot import BUILT_IN, PERIOD, Robot, load_robot
from upright.training.bot_lqr import design_lqr
from upright.training.run import Run
from upright.training.stored import POLICY, load_policy

ENTRANT_LIMIT = 8
HEADER_LIMIT = 16 * MEGABYTE
BUNDLED, BASELINE = "bundled", "LQR"
NO_COMPILER = "NumPy, as there is no C compiler: the exported header itself was not tried"


@dataclass(frozen=True)
class Entrant:
    name: str
    route: str  # how it is run, in words
    build: Callable[[Robot], Controller]
    header: str | None = None
    robot_id: str | None = None  # the fingerprint of the robot that it was made for
    robot: Robot | None = None  # that robot, if it comes with the controller
    run: Run | None = None
    policy: Policy | None = None
    baseline: bool = False


def from_policy(name: str, policy: Policy, run: Run | None = None) -> Entrant:
    """The header is rebuilt from the weights, so no C from a run folder is ever compiled."""
    header, compiled = policy_header(policy), find_compiler() is not None
    return Entrant(
        name,
        "its header, rebuilt from the weights and compiled" if compiled else NO_COMPILER,
        lambda _: CompiledController(header) if compiled else policy,
        header,
        policy.robot.fingerprint,
        policy.robot,
        run,
        policy,
    )


def open_entrant(source: str | Path) -> Entrant:
    path = Path(source)
    if source == BUNDLED and not path.exists():
        return from_policy(BUNDLED, load_policy())
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix == ".onnx":  # only this needs the onnx package, which is slow to import
        from upright.evaluation.tutorial import TutorialController, read_actor

        actor, route = read_actor(path), "NumPy, behind the tutorial's filter and with no trim"
        return Entrant(path.name, route, lambda robot: TutorialController(actor, robot))
    if suffix == ".h":
        return _from_header(path)
    if path.is_file():
        raise UprightError(f"{path}: not a run folder, a policy.h or an actor.onnx")
    policy, path = load_policy(path), path.resolve()  # runs/latest may come to mean another
    return from_policy(path.name, policy, Run.open(path))


def line_up(
    sources: Sequence[str | Path], robot: str | Path | Robot | None
) -> tuple[list[Entrant], Robot]:
    """The named controllers and the robot's LQR, each under a name of its own."""
    if len(sources) > ENTRANT_LIMIT:
        raise UprightError(f"more than the limit of {ENTRANT_LIMIT} controllers in one report")
    entrants = [open_entrant(source) for source in sources]
    names = [entrant.name for entrant in entrants]
    paths = [str(source) for source in sources]
    for place, (name, path) in enumerate(zip(names, paths, strict=True)):
        if [*names, BASELINE].count(name) > 1:
            unique = [*paths, BASELINE].count(path) == 1
            entrants[place] = replace(
                entrants[place], name=path if unique else f"{path} ({place + 1})"
            )
    robot = _common_robot(entrants) if robot is None else load_robot(robot)
    lqr = design_lqr(robot)
    entrants = [
        replace(e, baseline=e.policy is not None and _same(e.policy, lqr)) for e in entrants
    ]
    if not any(entrant.baseline for entrant in entrants):
        entrants.append(replace(from_policy(BASELINE, lqr), baseline=True))
    return entrants, robot


def _from_header(path: Path) -> Entrant:
    header = read_text(path, HEADER_LIMIT)
    if "upright_step" not in header:
        raise UprightError(f"{path}: not a balance bot's controller (it has no upright_step)")
    period = re.search(r"#\s*define\s+UPRIGHT_PERIOD_US\s+(\d{1,9})", header)
    if period and int(period[1]) != round(PERIOD * 1e6):
        raise UprightError(f"{path}: steps every {period[1]} µs, not {PERIOD * 1e6:.0f}")
    made_for = re.search(r'#\s*define\s+UPRIGHT_ROBOT_ID\s+"(\w+)"', header)
    robot_id = made_for[1] if made_for else None
    known = [load_robot(file) for file in sorted(BUILT_IN.glob("*.toml"))]
    if path.with_name(POLICY).exists():
        known.insert(0, Policy.load(path.with_name(POLICY)).robot)
    robot = next((robot for robot in known if robot.fingerprint == robot_id), None)
    route = "this header, compiled"
    return Entrant(path.name, route, lambda _: CompiledController(header), header, robot_id, robot)


def _common_robot(entrants: Sequence[Entrant]) -> Robot:
    owners = {entrant.robot_id: entrant.name for entrant in entrants if entrant.robot_id}
    if len(owners) > 1:
        names = " and ".join(owners.values())
        raise UprightError(f"{names} were made for different robots; choose one with --robot")
    robot = next((entrant.robot for entrant in entrants if entrant.robot), None)
    if owners and robot is None:
        raise UprightError(f"{owners.popitem()[1]}: name the robot that it is for with --robot")
    return robot or load_robot()


def _same(one: Policy, other: Policy) -> bool:
    return (one.constants, one.network.to_json()) == (other.constants, other.network.to_json())
