"""Real sensors: a crooked, biased and noisy IMU, and encoders that count whole ticks."""

import math
from collections.abc import Mapping

import numpy as np
from mujoco.batch import Batch

from upright.envs.bot.controller import Readings
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.task import Ids
from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.robot import PERIOD
from upright.network import Floats, clamp

ACCEL_RANGE = 8 * GRAVITY
ACCEL, GYRO, PITCH_RATE = slice(0, 3), slice(3, 6), 4  # rows of MuJoCo's sensor data


class Sensors:
    """The sensors of a batch. Arrays have one robot to a column, which NumPy runs fastest."""

    def __init__(self, sim: Batch, dynamics: Dynamics, ranges: DomainRandomConfig) -> None:
        self._sim, self._dynamics, self._ranges = sim, dynamics, ranges
        self._sensor_data, self._site = sim.sensordata.T, sim.model.site("imu").id
        self._imu, self._bias, self._noise = np.zeros((3, 6, sim.nsim))
        self._first_ticks = np.zeros((2, sim.nsim))
        self._tilt, self._angle_noise = np.zeros((2, sim.nsim))

    def draw(self, ids: Ids, drawn: Mapping[str, Floats], rng: np.random.Generator) -> None:
        self._tilt[ids] = tilt = drawn["imu_tilt"]
        mounting = self._sim.expand("site_quat")[:, self._site]
        mounting[ids, 0], mounting[ids, 2] = np.cos(tilt / 2), np.sin(tilt / 2)
        height = self._dynamics.robot.imu.position[2] * drawn["imu_height"]
        self._sim.expand("site_pos")[ids, self._site, 2] = height
        self._bias[GYRO, ids] = rng.uniform(*self._ranges.gyro_bias, (3, len(ids)))
        self._bias[PITCH_RATE, ids] += self._dynamics.robot.imu.gyro_bias
        self._noise[ACCEL, ids], self._noise[GYRO, ids] = drawn["accel_noise"], drawn["gyro_noise"]
        self._angle_noise[ids] = drawn["encoder_noise"] * (PERIOD / math.sqrt(2))
        self._first_ticks[:, ids] = rng.uniform(-1000, 1000, (2, len(ids)))

    def hold(self, ids: Ids, up: Floats) -> None:
        """Feel only gravity. `up` is its reaction in the chassis frame, (3, len(ids))."""
        cos, sin, (x, y, z) = np.cos(self._tilt[ids]), np.sin(self._tilt[ids]), up
        self._imu[ACCEL, ids], self._imu[GYRO, ids] = (cos * x - sin * z, y, sin * x + cos * z), 0

    def feel(self, pitch_rate: Floats) -> None:
        """Take the last step's values. MuJoCo's are a step old, which balancing would notice."""
        self._imu[:] = self._sensor_data
        self._imu[PITCH_RATE] = pitch_rate
        self._imu[ACCEL] = clamp(self._imu[ACCEL], ACCEL_RANGE)

    def read(self, ids: Ids | slice, wheel_angles: Floats, rng: np.random.Generator) -> Readings:
        ranges, angles = self._ranges, wheel_angles[:, ids]
        imu = self._imu[:, ids] + self._bias[:, ids]
        if ranges.accel_noise[1] or ranges.gyro_noise[1]:
            imu += self._noise[:, ids] * rng.standard_normal(imu.shape)
        if ranges.encoder_noise[1]:
            angles = angles + self._angle_noise[ids] * rng.standard_normal(angles.shape)
        ticks = angles / self._dynamics.tick + self._first_ticks[:, ids]
        return Readings(
            imu[ACCEL].T, imu[GYRO].T, (np.floor(ticks) if ranges.whole_ticks else ticks).T
        )
