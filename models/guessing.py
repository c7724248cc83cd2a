"""A first robot description from whatever its owner has measured, with guesses for the rest."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from upright.errors import UprightError
from upright.models.board import SUGGESTED_PINS
from upright.models.dynamics import GRAVITY, RPM
from upright.models.editing import rounded_tables, update_robot_file, write_robot_file
from upright.models.measurements import Measurements
from upright.models.robot import BUILT_IN, Robot
from upright.settings import locate

UNMEASURED = ("motor.lag", "motor.delay", "motor.dead_band", "motor.friction")  # on no datasheet
GEAR_RATIO, PULSES = 30, 11  # the commonest gear motor, and its encoder's pulses a motor turn
TICKS_PER_TURN = 4 * PULSES * GEAR_RATIO
TYPICAL_PULL = 1.5  # of both wheels at stall, over the robot's weight
TYPICAL_PACE = 1.5  # top speed over the root of g times the height of the centre of mass
TYPICAL_DENSITY = 450.0  # kg/m³
PROPORTIONS = (0.63, 1.18, 1.35)  # of a body's depth, width and height; their product is 1


def describe(
    name: str, measured: Measurements, board: str = "tb6612", pins: Mapping[str, int] | None = None
) -> Robot:
    """The robot with these numbers. The others are typical of its size, and listed as guesses."""
    measured.refuse_wrong_units()
    guesses: list[str] = []

    def given(value: Any, guess: Any, key: str) -> Any:
        if value is None:
            guesses.append(key)
        return guess if value is None else value

    usual_mass = TYPICAL_DENSITY * math.prod(measured.size) if measured.size else 1.0
    mass = given(measured.mass, usual_mass, "body.mass")
    side = (mass / TYPICAL_DENSITY) ** (1 / 3)
    size = given(measured.size, [side * share for share in PROPORTIONS], "body.size")
    com_height = given(measured.com_height, 0.38 * size[2], "body.com_height")
    radius = given(measured.wheel_diameter, 0.55 * side, "wheels.radius") / 2
    width = given(measured.wheel_width, 0.7 * radius, "wheels.width")
    track = given(measured.track, size[1] + 1.4 * width, "wheels.track")
    wheel_mass = given(measured.wheel_mass, 0.04 * mass, "wheels.mass")
    if 2 * wheel_mass >= mass:
        raise UprightError(f"two wheels of {wheel_mass:g} kg outweigh the whole {mass:g} kg robot")
    usual = typical_motor(mass, radius, com_height) | {"gear_ratio": GEAR_RATIO}
    motor = {key: given(getattr(measured, key), usual[key], f"motor.{key}") for key in usual}
    usual_ticks = 4 * PULSES * motor["gear_ratio"]
    ticks = given(measured.ticks_per_turn, usual_ticks, "encoder.ticks_per_turn")
    imu_height = given(measured.imu_height, com_height, "imu.position")
    tables = {
        "body": {"mass": mass - 2 * wheel_mass, "size": size, "com_height": com_height},
        "wheels": {"radius": radius, "width": width, "track": track, "mass": wheel_mass},
        "motor": motor,
        "imu": {"position": (0, 0, imu_height)},
    }
    usual_pins = next((p for kind, p in SUGGESTED_PINS.items() if kind in board.lower()), {})
    wiring = usual_pins | {key.lower(): pin for key, pin in (pins or {}).items()}
    described = {
        "name": name,
        "guesses": [*guesses, *UNMEASURED],
        **rounded_tables(tables),
        "encoder": {"ticks_per_turn": ticks},
        "board": {"kind": board, "pins": wiring} if wiring else {"kind": board},
    }
    return Robot.parse(described, name)


def new_robot_file(
    path: Path,
    measured: Measurements,
    *,
    name: str | None = None,
    board: str | None = None,
    pins: Mapping[str, int] | None = None,
    like: str | None = None,
) -> Robot:
    """Write a robot file that does not exist yet: from measurements, or as a copy of another."""
    if path.exists():
        raise UprightError(f"{path} exists already; edit it, or choose another name")
    if like is None:
        robot = describe(name or path.stem, measured, board or "tb6612", pins)
        write_robot_file(path, robot, "Correct any number that you know better.")
        return robot
    if measured != Measurements() or board or pins:
        raise UprightError("--like makes a copy and takes no other numbers; edit the copy")
    return update_robot_file(locate(like, BUILT_IN, "robot"), {"name": name or path.stem}, path)


def typical_motor(mass: float, radius: float, com_height: float) -> dict[str, float]:
    """The motor that a builder would choose for a robot of this size."""
    top_speed = TYPICAL_PACE * math.sqrt(GRAVITY * (radius + com_height))
    return {
        "free_speed": top_speed / radius / RPM,
        "stall_torque": TYPICAL_PULL * mass * GRAVITY * radius / 2,
    }
