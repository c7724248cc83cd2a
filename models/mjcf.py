"""The balance bot's MuJoCo model, filled in from a robot description."""

from pathlib import Path
from string import Template

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from upright.models.dynamics import Dynamics
from upright.models.robot import PERIOD, Robot

FINE_SUBSTEPS = 5


def bot_spec(robot: Robot, *, fine: bool = False) -> mujoco.MjSpec:
    """The model, ready to `compile()`.

    Training takes one step a period on ball tyres. The `fine` model takes five on cylinders with
    elliptic friction, and its shell meets the floor when it falls.
    """
    body, wheels, motor, dynamics = robot.body, robot.wheels, robot.motor, Dynamics(robot)
    spin, across = dynamics.wheel_inertia
    depth, width, height = body.size
    bottom = robot.underside
    numbers: dict[str, ArrayLike] = {
        "timestep": PERIOD / FINE_SUBSTEPS if fine else PERIOD,
        "extent": 2 * max(bottom + height + wheels.radius, wheels.track),
        "com": (body.com_forward, 0, body.com_height),
        "body_mass": body.mass,
        "body_inertia": dynamics.body_inertia,
        "shell_centre": (0, 0, bottom + height / 2),
        "shell_half_size": (depth / 2, width / 2, height / 2),
        "imu": robot.imu.position,
        "radius": wheels.radius,
        "tread": wheels.width / 4,  # half the width that touches the floor
        "half_track": wheels.track / 2,
        "wheel_mass": wheels.mass,
        "wheel_inertia": (across, spin, across),
        "stall_torque": motor.stall_torque,
        "damping": dynamics.damping,
        "armature": dynamics.armature,
        "friction": motor.friction * motor.stall_torque,
    }
    xml = Template(Path(__file__).with_name("bot.xml").read_text("utf-8")).substitute(
        {name: " ".join(map(str, np.atleast_1d(value))) for name, value in numbers.items()},
        cone="elliptic" if fine else "pyramidal",
        warmstart="enable" if fine else "disable",  # the last solution is no help 5 ms later
        tyre="cylinder" if fine else "sphere",
    )
    spec = mujoco.MjSpec.from_string(xml)
    if fine:
        spec.add_pair(name="shell", geomname1="floor", geomname2="shell")
    return spec
