"""What follows from a robot's description: inertias, the linear model, and natural scales."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from upright.models.robot import Robot
from upright.network import Floats

GRAVITY = 9.81
RPM = 2 * math.pi / 60  # rad/s
GRIP_LEAN = 0.6  # rad; tyres slip before they can catch a steeper lean
SHOVE_TIME = 0.1  # s that a hand's shove lasts


@dataclass(frozen=True)
class Dynamics:
    """Derived quantities of a robot, in SI units. Pitch is positive leaning forwards."""

    robot: Robot

    @cached_property
    def mass(self) -> float:
        return self.robot.body.mass + 2 * self.robot.wheels.mass

    @cached_property
    def body_inertia(self) -> tuple[float, float, float]:
        body = self.robot.body
        x, y, z = (body.mass * side**2 / 12 for side in body.size)
        return body.inertia or (y + z, x + z, x + y)

    @cached_property
    def wheel_inertia(self) -> tuple[float, float]:
        """About the axle and across it, for a uniform disc."""
        wheels = self.robot.wheels
        spin = wheels.mass * wheels.radius**2 / 2
        return spin, spin / 2 + wheels.mass * wheels.width**2 / 12

    @cached_property
    def damping(self) -> float:
        """Back-EMF as N m s at the wheel: what holds a lifted wheel to its free speed."""
        motor = self.robot.motor
        return motor.stall_torque * (1 - motor.friction) / (motor.free_speed * RPM)

    @cached_property
    def armature(self) -> float:
        """The rotor's inertia as felt at the wheel."""
        motor, (wheel, _) = self.robot.motor, self.wheel_inertia
        if motor.lag is not None:
            return max(motor.lag * self.damping - wheel, 0)
        # Small geared motors take about 30 ms to spin up their own rotor; a direct drive far less.
        return self.damping * 0.03 * min(motor.gear_ratio / 10, 1)

    @cached_property
    def tick(self) -> float:
        """Radians of the wheel per encoder count."""
        return 2 * math.pi / self.robot.encoder.ticks_per_turn

    @cached_property
    def balance_pitch(self) -> float:
        """The pitch that puts the centre of mass over the axle."""
        return -math.atan2(self.robot.body.com_forward, self.robot.body.com_height)

    @cached_property
    def lever(self) -> float:
        """From the axle to the body's centre of mass."""
        return math.hypot(self.robot.body.com_forward, self.robot.body.com_height)

    @cached_property
    def top_speed(self) -> float:
        return self.robot.motor.free_speed * RPM * self.robot.wheels.radius

    @cached_property
    def cruising_duty(self) -> float:
        """The most duty to spend on driving. Weak motors must keep more in hand for balancing."""
        return max(1 - 0.29 / self._motor_lean, 0.55)

    @cached_property
    def speed_limit(self) -> float:
        """Full stick forwards: what a tired battery can still cruise at."""
        motor = self.robot.motor
        supply = 0.5 if "motor.free_speed" in self.robot.guesses else 0.6
        duty = supply * (self.cruising_duty - motor.dead_band)
        share = (duty - motor.friction) / (1 - motor.friction)
        return min(self.robot.limits.speed, max(share, 0.1) * self.top_speed)

    @cached_property
    def yaw_limit(self) -> float:
        """Full stick sideways, in rad/s."""
        return min(
            self.robot.limits.yaw_rate, 0.15 * self.top_speed / (self.robot.wheels.track / 2)
        )

    @cached_property
    def turn_duty(self) -> float:
        """The most that each wheel's duty departs from the mean: four times a full-stick turn's."""
        return max(4 * self.yaw_limit * self.robot.wheels.track / 2 / self.top_speed, 0.2)

    @cached_property
    def mass_matrix(self) -> Floats:
        """For the coordinates (distance, pitch), upright."""
        mass, radius = self.robot.body.mass, self.robot.wheels.radius
        rolling = self.mass + 2 * self.wheel_inertia[0] / radius**2
        tipping = self.body_inertia[1] + mass * self.lever**2
        rigid = np.array([[rolling, mass * self.lever], [mass * self.lever, tipping]])
        rotors = 2 * self.armature * np.outer(self._motor_rate, self._motor_rate)
        return np.asarray(rigid + rotors)

    @cached_property
    def pitch_model(self) -> tuple[Floats, Floats]:
        """A and B for the state (pitch, speed, pitch rate) under a duty on both wheels."""
        inverse, rate = np.linalg.inv(self.mass_matrix), self._motor_rate
        a, b = np.zeros((3, 3)), np.zeros(3)
        a[0, 2] = 1
        a[1:, 0] = inverse[:, 1] * self.robot.body.mass * GRAVITY * self.lever
        a[1:, 1:] = inverse @ np.outer(rate, rate) * -2 * self.damping
        b[1:] = inverse @ rate * 2 * self.robot.motor.stall_torque
        return a, b

    @cached_property
    def yaw_model(self) -> tuple[float, float]:
        """a and b in: yaw acceleration = a yaw rate + b duty, for +duty right and -duty left."""
        wheels, (spin, across) = self.robot.wheels, self.wheel_inertia
        gearing = wheels.track / 2 / wheels.radius
        wheel = across + wheels.mass * (wheels.track / 2) ** 2 + (spin + self.armature) * gearing**2
        inertia = self.body_inertia[2] + 2 * wheel
        torque = 2 * self.robot.motor.stall_torque * gearing
        return -2 * self.damping * gearing**2 / inertia, torque / inertia

    @cached_property
    def fall_time(self) -> float:
        """Seconds in which a lean grows by a factor of e, with the motors off."""
        return 1 / self._falling_mode[0]

    @cached_property
    def steepest_lean(self) -> float:
        """The lean from rest that full duty can still catch."""
        return min(self._motor_lean, GRIP_LEAN)

    @cached_property
    def braking_lean(self) -> float:
        """The steepest lean to take on purpose: a weak battery must still get it back."""
        return min(0.85 * GRIP_LEAN, 0.32 * self._motor_lean)

    @cached_property
    def largest_shove(self) -> float:
        """About the largest impulse that can be caught, in N s at the centre of mass."""
        velocities = np.linalg.solve(self.mass_matrix, [1, self.lever])
        motors_limit = self._motor_lean / abs(float(self._falling_mode[1][1:] @ velocities))
        tyres_limit = self.mass * GRAVITY * GRIP_LEAN * (SHOVE_TIME / 2 + self.fall_time)
        return min(motors_limit, tyres_limit)

    @cached_property
    def lean_model(self) -> Floats:
        """a and b in: lean = a acceleration + b pitch acceleration, whatever the motors do."""
        moment = self.robot.body.mass * GRAVITY * self.lever
        about_contact: Floats = np.array([self.robot.wheels.radius, 1]) @ self.mass_matrix
        return about_contact / moment

    @cached_property
    def response_time(self) -> float:
        """Seconds that a change of speed takes: the robot must lean first, and not too far."""
        lean = 0.59 * self.braking_lean
        return max(4 * self.fall_time, float(self.lean_model[0] * self.speed_limit / lean))

    @property
    def _motor_lean(self) -> float:
        rate, mode = self._falling_mode
        return abs(float(mode @ self.pitch_model[1])) / rate

    @property
    def _motor_rate(self) -> Floats:
        """A motor's speed per unit of (speed, pitch rate)."""
        return np.array([1 / self.robot.wheels.radius, -1])

    @cached_property
    def _falling_mode(self) -> tuple[float, Floats]:
        """The unstable pole, and the weights that turn a state into its equivalent lean."""
        poles, left_vectors = np.linalg.eig(self.pitch_model[0].T)
        unstable = np.argmax(poles.real)
        mode = left_vectors[:, unstable].real
        return float(poles[unstable].real), mode / mode[0]
