"""What a critic may see and a robot cannot: the true state, and the flaws it was drawn with."""

import numpy as np

from upright.envs.bot.plant import Plant
from upright.envs.bot.rewards import Transition
from upright.envs.task import Ids
from upright.models.dynamics import SHOVE_TIME
from upright.network import Floats

CHANGING = ("true_pitch", "true_speed_error", "true_yaw_error", "push", "stray", "downhill")
LASTING = ("motor_gain", "delay", "friction", "balance_offset", "lever")
PRIVILEGED = CHANGING + LASTING


class Privileged:
    """`values` has a row for each name in `PRIVILEGED`, scaled to about 1."""

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self.values = np.zeros((len(PRIVILEGED), plant.count))
        self._changing, self._lasting = np.split(self.values, [len(CHANGING)])

    def start(self, ids: Ids) -> None:
        plant, drawn = self._plant, self._plant.drawn
        offset = plant.balance_pitch[ids] - plant.dynamics.balance_pitch + drawn["imu_tilt"][ids]
        self._changing[:, ids] = 0
        self._lasting[:, ids] = (
            4 * (drawn["motor_gain"][ids] - 0.85),
            100 * (plant.delay[ids] - plant.robot.motor.delay),
            3 * (drawn["friction"][ids] - 0.8),
            10 * offset,
            4 * (drawn["com_height"][ids] - 1 + drawn["payload"][ids]),
        )

    def update(self, transition: Transition, error: Floats) -> None:
        """`error` is the transition's, but against any command that has come since."""
        plant, dynamics = self._plant, self._plant.dynamics
        (x, y), push, stray = plant.forwards.T, plant.push.T, transition.stray.T
        self._changing[:] = (
            transition.pitch * (4 / dynamics.steepest_lean),
            *(3 * error.T),
            (push[0] * x + push[1] * y) * (3 * SHOVE_TIME / dynamics.largest_shove),
            (stray[0] * x + stray[1] * y) * (2 / dynamics.speed_limit / dynamics.response_time),
            10 * plant.drawn["slope"] * x,
        )
