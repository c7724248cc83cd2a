"""A cart-pole's description, its MuJoCo model, and that model's linearisation.

The state is (position, speed, angle, spin) in m and rad. A positive angle leans towards -x.
"""

import math
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import mujoco
import numpy as np
from pydantic import Field

from upright.network import Floats
from upright.settings import Settings

STATE = ("position", "speed", "angle", "spin")
INTERLEAVED = [0, 2, 1, 3]  # from MuJoCo's (qpos, qvel) to the state, and back
Amount = Annotated[float, Field(ge=1e-6, le=1000)]  # well within what MuJoCo can simulate
AmountOrZero = Annotated[float, Field(ge=0, le=1000)]


class CartPole(Settings):
    """SI units. The defaults are the plant of Michigan's control tutorials (CTMS)."""

    cart_mass: Amount = 0.5
    friction: AmountOrZero = 0.1  # N s/m, on the cart
    pole_mass: Amount = 0.2
    com_height: Amount = 0.3  # half the pole's length
    pole_inertia: Amount = 0.006  # about its centre of mass
    gravity: Amount = 9.8
    force: Amount = 10  # the most that the motor gives
    period: Annotated[float, Field(ge=0.001, le=0.1)] = 0.035  # one control step, one physics step
    integrator: Literal["RK4", "Euler"] = "RK4"
    track: Amount = 5  # a run fails this far from the middle
    fall_degrees: Annotated[float, Field(gt=0, le=90)] = 45
    # Each value of the state starts within plus or minus these.
    start: tuple[AmountOrZero, AmountOrZero, AmountOrZero, AmountOrZero] = (
        0.1,
        0.1,
        math.radians(10),
        0.1,
    )

    @property
    def spin_per_speed(self) -> float:
        """The rad/s that an upright pole gains when a blow gives its cart 1 m/s."""
        moment = self.pole_mass * self.com_height
        return moment / (self.pole_inertia + moment * self.com_height)


MICHIGAN = CartPole()
# The plant of Sutton's pole.c, with the TD article's time step and failure angle.
SUTTON = CartPole(
    cart_mass=1,
    friction=0,
    pole_mass=0.1,
    com_height=0.5,
    pole_inertia=0.1 / 12,
    period=0.01,
    integrator="Euler",
    track=2.4,
    start=(0.05, 0.05, 0.05, 0.05),
)
GYMNASIUM = SUTTON.updated({"period": 0.02, "fall_degrees": 12})


def cartpole_spec(rig: CartPole, attack_height: float = 0) -> mujoco.MjSpec:
    """The model. Its `attack` actuator pushes this far up the pole; at 0, that is on the cart."""
    template = Template(Path(__file__).with_name("cartpole.xml").read_text("utf-8"))
    drawn = {"length": 2 * rig.com_height, "rail": rig.track + 0.16}
    return mujoco.MjSpec.from_string(
        template.substitute(rig.model_dump() | drawn, attack_height=attack_height)
    )


def linearise(rig: CartPole) -> tuple[Floats, Floats]:
    """A and B of s' = A s + B u about upright, from MuJoCo's finite differences."""
    model = cartpole_spec(rig.updated({"integrator": "Euler"})).compile()
    by_state, by_control = np.zeros((4, 4)), np.zeros((4, model.nu))
    data = mujoco.MjData(model)
    mujoco.mjd_transitionFD(model, data, 1e-6, True, by_state, by_control, None, None)
    # An Euler step adds period times the acceleration to the velocities, which are the last rows.
    a, b = np.eye(4, k=2), np.zeros((4, 1))
    a[2:] = (by_state - np.eye(4))[2:] / rig.period
    b[2:, 0] = by_control[2:, model.actuator("motor").id] / rig.period
    return a[INTERLEAVED][:, INTERLEAVED], b[INTERLEAVED]
