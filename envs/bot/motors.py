"""Real geared motors: late, noisy, unequal, with a dead band and gears that stick."""

import math
from collections.abc import Mapping

import numpy as np
from mujoco.batch import Batch

from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.task import Ids
from upright.models.dynamics import RPM, Dynamics
from upright.models.robot import AT_REST, PERIOD
from upright.network import Floats, clamp


class Motors:
    """The left and right motors of a batch. Arrays are (2, count), which NumPy runs fastest."""

    def __init__(self, sim: Batch, dynamics: Dynamics, ranges: DomainRandomConfig) -> None:
        self._sim, self._dynamics, self._ranges = sim, dynamics, ranges
        first, motor = sim.model.joint("left").dofadr[0], dynamics.robot.motor
        self._dofs = slice(first, first + 2)
        self._ctrl, self._axle_torque = sim.ctrl.T, sim.qfrc_applied[:, self._dofs].T
        self._friction_loss = sim.expand("dof_frictionloss")[:, self._dofs].T
        self._friction, self._stiction, self._dead_band, self._live_band = np.zeros((4, sim.nsim))
        self._noise, self._ridge_torque, self.delay = np.zeros((3, sim.nsim))
        extra = max(*ranges.extra_delay, *ranges.outliers.ranges.get("extra_delay", ()))
        depth = math.ceil((motor.delay * ranges.delay[1] + extra) / PERIOD) + 1
        self._sent = np.zeros((depth, 2, sim.nsim))  # newest first
        self._arrival = np.zeros((depth, 1, sim.nsim))  # how much of each acts in this step
        self._rest_speed = AT_REST * motor.free_speed * RPM

    def draw(self, ids: Ids, drawn: Mapping[str, Floats]) -> None:
        sim, dynamics, motor = self._sim, self._dynamics, self._dynamics.robot.motor
        torque = drawn["motor_torque"]
        stall = motor.stall_torque * torque
        sides = 1 + np.outer([0.5, -0.5], motor.mismatch + drawn["motor_mismatch"])
        sim.expand("actuator_gear")[ids, :, 0] = (stall * drawn["motor_gain"] * sides).T
        sim.expand("dof_damping")[ids, self._dofs] = (dynamics.damping * torque)[:, None]
        armature = dynamics.armature * torque * drawn["motor_lag"]
        sim.expand("dof_armature")[ids, self._dofs] = armature[:, None]
        self._friction[ids] = stall * motor.friction * drawn["gear_friction"]
        self._stiction[ids] = stall * motor.stiction * drawn["stiction"]
        self._dead_band[ids] = dead_band = np.maximum(motor.dead_band + drawn["dead_band"], 0)
        self._live_band[ids] = 1 - dead_band
        self._noise[ids] = drawn["motor_noise"]
        self._ridge_torque[ids] = motor.stall_torque * drawn["ridge_torque"]
        self.delay[ids] = delay = motor.delay * drawn["delay"] + drawn["extra_delay"]
        # A delay between two whole steps splits a duty between them.
        lateness = np.arange(len(self._sent))[:, None] - delay / PERIOD
        self._arrival[:, 0, ids] = np.maximum(1 - np.abs(lateness), 0)

    def stop(self, ids: Ids) -> None:
        self._sent[..., ids] = 0

    def drive(self, duty: Floats, wheel_speed: Floats, rng: np.random.Generator) -> None:
        """Set the torques and the friction for the next period."""
        ranges = self._ranges
        if ranges.motor_noise[1]:
            duty = duty + self._noise * rng.uniform(-1, 1, duty.shape)
        self._sent[1:] = self._sent[:-1]
        self._sent[0] = (duty - clamp(duty, self._dead_band)) / self._live_band
        self._ctrl[:] = np.add.reduce(self._arrival * self._sent)
        stuck = np.abs(wheel_speed) < self._rest_speed
        self._friction_loss[:] = self._friction + self._stiction * stuck
        if ranges.ridge_torque[1]:
            # One draw gives both whether a tyre meets a ridge and how hard.
            reach = 1 / max(ranges.ridge_probability, 1e-12)
            bump = rng.uniform(-reach, reach, duty.shape)
            self._axle_torque[:] = self._ridge_torque * bump * (np.abs(bump) < 1)
