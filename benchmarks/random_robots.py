"""Seeded, physically sensible two-wheelers from 0.1 to 10 kg.

python benchmarks/random_robots.py [COUNT] [FOLDER]    # list them, and write their robot files
"""

import math
import sys
from pathlib import Path

import numpy as np

from upright.models.dynamics import GRAVITY, RPM, Dynamics
from upright.models.editing import rounded, rounded_tables, write_robot_file
from upright.models.robot import Robot


def random_robot(seed: int) -> Robot:
    """A robot that someone might build. No draw is thrown away for being hard."""
    rng = np.random.default_rng(seed)

    def draw(low: float, high: float) -> float:
        return rounded(math.exp(rng.uniform(math.log(low), math.log(high))), 3)

    def share(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 3)

    mass = draw(0.1, 10)
    # The side of a cube of equal volume: from an open frame to a packed case.
    side = (mass / draw(250, 900)) ** (1 / 3)
    depth, width, height = side * draw(0.5, 0.9), side * draw(0.9, 1.4), side * draw(1.0, 2.4)
    radius, tyre = side * draw(0.25, 0.55), side * draw(0.1, 0.25)
    wheel_mass = mass * draw(0.025, 0.1)
    com_height = height * share(0.3, 0.55)
    # Motors suit the robot: speed grows as the root of its size, and pull with its weight.
    top_speed = math.sqrt(GRAVITY * side) * draw(0.6, 1.8)
    stall_torque = mass * GRAVITY * draw(0.6, 3.0) * radius / 2
    free_speed = top_speed / radius / RPM
    gear_ratio = round(draw(6000, 15_000) / free_speed)
    wheel_lag = wheel_mass * radius**2 / 2 * free_speed * RPM / stall_torque
    tables = {
        "body": {
            "mass": mass - 2 * wheel_mass,
            "size": (depth, width, height),
            "com_height": com_height,
            "com_forward": com_height * share(-0.1, 0.1),
        },
        "wheels": {
            "radius": radius,
            "width": tyre,
            "track": width + 1.3 * tyre,
            "mass": wheel_mass,
        },
        "motor": {
            "free_speed": free_speed,
            "stall_torque": stall_torque,
            "gear_ratio": gear_ratio,
            "lag": wheel_lag + draw(0.015, 0.07),
            "delay": share(0.005, 0.02),
            "dead_band": share(0, 0.05),
            "friction": share(0.02, 0.08),
            "stiction": share(0.01, 0.05),
            "mismatch": share(-0.05, 0.05),
        },
        "encoder": {"ticks_per_turn": gear_ratio * rng.choice([12, 28, 44, 48, 64])},
        "imu": {"position": (depth * share(-0.3, 0.3), 0, height * share(0, 0.7))},
    }
    return Robot.parse({"name": f"random-{seed}", **rounded_tables(tables)}, f"seed {seed}")


def main(count: str = "20", folder: str | None = None) -> None:
    print("robot        kg  wheel mm  top m/s  fall ms  lean °")
    for robot in map(random_robot, range(int(count))):
        dynamics = Dynamics(robot)
        print(
            f"{robot.name:10}{dynamics.mass:5.2f}{robot.wheels.radius * 2000:10.0f}"
            f"{dynamics.top_speed:9.2f}{dynamics.fall_time * 1000:9.0f}"
            f"{math.degrees(dynamics.steepest_lean):8.0f}"
        )
        if folder:
            write_robot_file(Path(folder, f"{robot.name}.toml"), robot)


if __name__ == "__main__":
    main(*sys.argv[1:])
