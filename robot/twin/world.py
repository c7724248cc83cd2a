"""The twin's mechanics: one simulated robot, and a hand that can hold, turn and shove it."""

import math
from typing import Literal

import mujoco
import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.bot.plant import Plant
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.models.robot import PERIOD, Robot
from upright.network import Floats, clamp

Gesture = Literal["stand", "lift", "tip", "shove", "turn_left_wheel", "turn_right_wheel"]

# The robot file gives delay, dead band, friction and mismatch. This adds an MPU6886's noise.
FLAWS = DomainRandomConfig(gyro_noise=(0.013, 0.013), accel_noise=(0.08, 0.08))
FIRM = 1e4  # the hand's inertia, over the robot's
BRISK = 8.0  # 1/s at which the hand closes on its goal
TOP_TURN = 3.0  # rad/s
SHOVE_STEPS = round(0.1 / PERIOD)
WHEEL_TURN_STEPS = round(1 / PERIOD)
CHASSIS, WHEELS = slice(0, 6), slice(6, 8)  # degrees of freedom


class World:
    """It starts held upright on the floor.

    The hand holds a joint by making its inertia huge and setting its speed. Unlike setting its
    position, that leaves the accelerometer reading gravity and the wheels free to turn.
    """

    def __init__(self, robot: Robot, rng: np.random.Generator) -> None:
        self.plant = plant = Plant(robot, 1, FLAWS, rng, fine=True)
        plant.place(np.arange(1), plant.balance_pitch, np.zeros(1))
        self._position, self._speed = plant.sim.qpos[0], plant.sim.qvel[0]
        self._inertia = plant.sim.expand("dof_armature")[0]
        self._free_inertia = self._inertia.copy()
        self._goal: Floats | None = None  # the position and quaternion that the hand moves to
        self._wheel_speeds: Floats | None = None
        self._turn_steps = self._shove_steps = self._shoves = 0
        self.standing = False  # held upright on the floor, by a hand that is ready to let go
        self.do("stand")

    def do(self, gesture: Gesture) -> None:
        balance = float(self.plant.balance_pitch[0])
        match gesture:
            case "stand":
                self.hold(balance)
                self.standing = True
            case "lift":
                self.hold(balance, lifted=True)
            case "tip":
                self.hold(balance + 1.4, lifted=True)
            case "shove":
                self._shoves += 1
                self.shove(0.3 if self._shoves % 2 else -0.3)
            case "turn_left_wheel" | "turn_right_wheel":
                one_turn = 2 * math.pi / (WHEEL_TURN_STEPS * PERIOD)
                self.grip_wheels(one_turn * np.eye(2)[int(gesture == "turn_right_wheel")])
                self._turn_steps = WHEEL_TURN_STEPS

    def hold(self, pitch: float, *, lifted: bool = False) -> None:
        """Carry the robot to this pitch, with its wheels on the floor or clear of it."""
        robot, forwards = self.plant.robot, self.plant.forwards[0]
        turn = np.array([math.atan2(forwards[1], forwards[0]), pitch, 0])
        self._goal = np.append(self._position[:2], np.zeros(5))
        self._goal[2] = robot.wheels.radius + lifted * max(robot.body.size) / 2
        mujoco.mju_euler2Quat(self._goal[3:], turn, "zyx")
        self._inertia[CHASSIS] = (
            FIRM * self.plant.dynamics.mass * np.repeat([1, max(robot.body.size) ** 2], 3)
        )
        self.standing = False

    def let_go(self) -> None:
        self._goal, self.standing = None, False
        self._inertia[CHASSIS] = self._free_inertia[CHASSIS]

    def grip_wheels(self, speeds: Floats | None) -> None:
        """Force the wheels to these rad/s or, with None, free them."""
        self._wheel_speeds = speeds
        firm = FIRM * self.plant.dynamics.mass * self.plant.robot.wheels.radius**2
        self._inertia[WHEELS] = self._free_inertia[WHEELS] if speeds is None else firm
        self._speed[WHEELS] = 0

    def shove(self, share: float) -> None:
        """Push forwards with this share of the largest shove that the motors could catch."""
        force = share * self.plant.dynamics.largest_shove / (SHOVE_STEPS * PERIOD)
        self.plant.push[:] = force * self.plant.forwards
        self._shove_steps = SHOVE_STEPS

    def sense(self) -> Readings:
        return self.plant.sense()

    def step(self, duty: Floats) -> None:
        if self._goal is not None:
            turn = np.zeros(3)
            mujoco.mju_subQuat(turn, self._goal[3:], self._position[3:7])
            self._speed[:3] = BRISK * (self._goal[:3] - self._position[:3])
            self._speed[3:6] = clamp(BRISK * turn, TOP_TURN)
        if self._wheel_speeds is not None:
            self._speed[WHEELS] = self._wheel_speeds
        self.plant.step(duty[None])
        if self._shove_steps == 1:
            self.plant.push[:] = 0
        if self._turn_steps == 1:
            self.grip_wheels(None)
        self._shove_steps = max(self._shove_steps - 1, 0)
        self._turn_steps = max(self._turn_steps - 1, 0)

    @property
    def pose(self) -> list[float]:
        """x, y and z of the axle, the chassis's quaternion, and the two wheels' angles."""
        return [round(value, 4) for value in self._position.tolist()]
