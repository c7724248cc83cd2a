"""The tutorial's six inputs: a complementary filter, raw wheel speeds and the sticks."""

import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.bot.estimator import Constants, Estimator
from upright.envs.task import Ids
from upright.models.dynamics import Dynamics
from upright.models.robot import PERIOD
from upright.network import Floats


class ComplementaryEstimator(Estimator):
    INPUTS = ("pitch", "pitch_rate", "left_speed", "right_speed", "speed_command", "yaw_command")

    def __init__(self, constants: Constants, count: int) -> None:
        super().__init__(constants, count)
        self._ticks = np.zeros((count, 2))

    @staticmethod
    def tune(dynamics: Dynamics) -> dict[str, float]:
        wheel_speed = dynamics.speed_limit / dynamics.robot.wheels.radius
        return {
            "tick": dynamics.tick,
            "accel_share": 0.01,
            "drive_scale": 1,
            "turn_scale": dynamics.turn_duty,
            "pitch_unit": 0.2,
            "pitch_rate_unit": 0.2 / dynamics.fall_time,
            "left_speed_unit": wheel_speed,
            "right_speed_unit": wheel_speed,
            "speed_command_unit": dynamics.speed_limit,
            "yaw_command_unit": dynamics.yaw_limit,
        }

    def start(self, ids: Ids, readings: Readings, command: Floats) -> None:
        self._ticks[ids] = readings.ticks
        self.inputs[:, ids] = 0
        self.inputs[0, ids] = _gravity_pitch(readings)
        self.inputs[4:, ids] = command.T

    def update(self, readings: Readings, command: Floats, duty: Floats) -> None:
        pitch, pitch_rate = self.inputs[:2]
        pitch_rate[:] = readings.gyro[:, 1]
        pitch += pitch_rate * PERIOD
        pitch += self.constants["accel_share"] * (_gravity_pitch(readings) - pitch)
        self.inputs[2:4] = (readings.ticks - self._ticks).T * (self.constants["tick"] / PERIOD)
        self.inputs[4:] = command.T
        self._ticks[:] = readings.ticks


def _gravity_pitch(readings: Readings) -> Floats:
    return -np.arctan2(readings.accel[:, 0], readings.accel[:, 2])
