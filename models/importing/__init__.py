"""Reducing someone's MJCF, URDF or xacro model to a robot description."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco

from upright.errors import UprightError
from upright.models.dynamics import Dynamics
from upright.models.editing import keep_a_copy, rounded_tables, write_robot_file
from upright.models.feasibility import obstacles
from upright.models.importing.assembly import Assembly
from upright.models.importing.reduction import reduce
from upright.models.importing.source import Source
from upright.models.importing.stance import find_stance
from upright.models.importing.wheels import find_wheels
from upright.models.measurements import STEEL
from upright.models.robot import Robot

# Beyond these a robot is larger than a Segway, or lighter than its outline in plastic foam.
LARGEST_RADIUS, LARGEST_HEIGHT, FOAM = 0.26, 2.0, 12.0
USUAL_RADIUS = 0.04


@dataclass(frozen=True)
class Imported:
    robot: Robot
    source: Path
    notes: tuple[str, ...]  # what was assumed, changed or left out

    def save(self, path: Path) -> Path | None:
        """Write the robot file. If that replaces another, return where a copy of it was kept."""
        if path.resolve() == self.source.resolve():
            raise UprightError(
                f"{path} is the model itself; choose another name for the robot file"
            )
        copy = keep_a_copy(path)
        write_robot_file(path, self.robot, " ".join([f"From {self.source.name}.", *self.notes]))
        return copy

    def summary(self) -> dict[str, Any]:
        """The main numbers, in SI units, ready for JSON."""
        dynamics = Dynamics(self.robot)
        return {
            "name": self.robot.name,
            "mass": round(dynamics.mass, 6),
            "wheel_radius": self.robot.wheels.radius,
            "track": self.robot.wheels.track,
            "com_height": self.robot.body.com_height,
            "balance_pitch": round(dynamics.balance_pitch, 6) + 0.0,
            "guesses": list(self.robot.guesses),
            "notes": list(self.notes),
        }


def import_model(
    path: str | Path,
    *,
    flip: bool = False,
    scale: float = 1.0,
    mass: float | None = None,
    arguments: Mapping[str, str] | None = None,
) -> Imported:
    """The robot in a model file, or an `UprightError` that says why there is none.

    `flip` swaps front and back, `scale` multiplies lengths, `mass` sets the whole mass in kg, and
    `arguments` are xacro's.
    """
    for option, value in (("scale", scale), ("mass", mass)):
        if value is not None and not 1e-6 <= value <= 1e6:
            raise UprightError(f"--{option} must be between 0.000001 and 1,000,000")
    source = Source(Path(path))
    try:
        with _quietly():
            assembly = Assembly(source, arguments or {})
            stance = find_stance(assembly, find_wheels(assembly), flip=flip)
            tables = rounded_tables(reduce(assembly, stance, scale, mass), digits=5)
    except RecursionError:
        raise UprightError(f"{path}: nested too deeply") from None
    except (UprightError, ValueError) as error:  # MuJoCo raises the latter
        cause = " ".join(str(error).removeprefix(f"{path}: ").split())
        cause = re.sub(r",? line \d+$", "", cause)  # of the XML that we made, not of the file
        raise UprightError(f"{path}: {cause}") from None
    source.notes += _doubts_about_size(tables)
    name = "".join(filter(str.isprintable, assembly.spec.modelname)).strip()[:64]
    if name in ("", "MuJoCo Model"):
        name = "".join(filter(str.isprintable, source.path.name.split(".")[0]))[:64] or "robot"
    try:
        robot = Robot.parse({"name": name, **tables}, path)
    except UprightError as error:
        doubts = (
            f"{path}: beyond what a robot file holds. {d}" for d in _doubts_about_size(tables)
        )
        raise UprightError(next(doubts, str(error))) from None
    source.notes += [f"It cannot balance: {reason}." for reason in obstacles(robot)]
    return Imported(robot, source.path, tuple(source.notes))


@contextmanager
def _quietly() -> Iterator[None]:
    """MuJoCo would print advice for the model's author, and leave a log file in the folder."""
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        mujoco.set_mju_user_warning(previous)


def _doubts_about_size(tables: Mapping[str, Any]) -> list[str]:
    body, radius = tables["body"], tables["wheels"]["radius"]
    height, density = body["size"][2], body["mass"] / math.prod(body["size"])
    powers = round(math.log10(radius / USUAL_RADIUS))
    if radius > LARGEST_RADIUS or height > LARGEST_HEIGHT or (density < FOAM and powers > 0):
        factor = 10 ** max(powers, 1)
        return [
            f"It may be drawn {factor} times life size: its wheels are {2 * radius:.3g} m across, "
            f"and its {body['mass']:.5g} kg body is {height:.3g} m tall. If so, import it with "
            f"--scale {1 / factor:g} and its real --mass."
        ]
    if not FOAM < density < STEEL:
        unlikely = "lighter than foam" if density <= FOAM else "heavier than solid steel"
        return [f"Its {body['mass']:.5g} kg body is {unlikely}; give the robot's --mass in kg."]
    return []
