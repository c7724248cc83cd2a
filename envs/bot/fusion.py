"""The default estimator: IMU and encoders, fused into prompt estimates and tracking errors."""

import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.bot.estimator import Constants, Estimator
from upright.envs.bot.fusion_tuning import tune_fusion
from upright.envs.task import Ids
from upright.models.dynamics import GRAVITY
from upright.models.robot import PERIOD
from upright.network import Floats, clamp

# (left, right) to (their mean, half of right minus left): "drive" and "turn".
SPLIT = np.array([[0.5, 0.5], [-0.5, 0.5]])
STEP = np.array(PERIOD)  # as an array, for the same reason as the constants
SIDES = np.array([[1.0], [-1.0]])


class FusionEstimator(Estimator):
    INPUTS = (
        "pitch",  # from the robot's described balance point
        "pitch_rate",
        "balance",  # the pitch at which the robot has been found to balance
        "drag",  # duty lost to friction, a weak battery or a slope
        "slip",  # m by which the wheels have outrun the accelerometer
        # Pairs follow: along the heading, then about the vertical.
        *("speed_error", "yaw_error"),  # from the targets
        *("distance_error", "heading_error"),  # their bounded integrals
        *("speed_target", "yaw_target"),  # ease towards the commands
        *("speed_change", "yaw_change"),  # what remains of that way, as far as is safe
        *("speed_trend", "yaw_trend"),  # the same, smoothed: what moves the targets
        *("drive", "turn"),  # the last duties
        *("slow_drive", "slow_turn"),  # the same, as late as the motors feel them
    )

    def __init__(self, constants: Constants, count: int) -> None:
        super().__init__(constants, count)
        self._pitch, self._pitch_rate, self._balance, self._drag, self._slip = self.inputs[:5]
        pairs = self.inputs[5:].reshape(-1, 2, count)
        self._error, self._integral, self._target, self._change, self._trend = pairs[:5]
        self._duty, self._slow_duty = pairs[5:]
        self._memory = np.zeros((8, count))
        self._imu_speed, self._yaw_bias, self._load, self._age = self._memory[:4]
        self._momenta, self._ticks = self._memory[4:].reshape(2, 2, count)

        def pair(*names: str) -> Floats:
            return np.array([[constants[name]] for name in names])

        self._inertia = np.hstack(
            [pair("lean_per_accel", "duty_per_accel"), pair("lean_per_spin", "duty_per_spin")]
        )
        self._odometry = SPLIT * pair("tick_distance", "tick_heading")
        self._command_limit = pair("speed_limit", "yaw_limit")
        self._integral_limit = pair("distance_limit", "heading_limit")
        self._easing = pair("speed_easing", "yaw_easing")
        self._smoothing = pair("speed_smoothing", "yaw_smoothing")

    tune = staticmethod(tune_fusion)

    def start(self, ids: Ids, readings: Readings, command: Floats) -> None:
        self.inputs[:, ids] = self._memory[:, ids] = 0
        self._ticks[:, ids] = readings.ticks.T
        self._age[ids] = self.constants["balance_first"]
        gravity_pitch = clamp(-readings.accel[:, 0] / GRAVITY, 0.5)
        self._pitch[ids] = gravity_pitch - self.constants["upright_pitch"]
        # A hand holds it near its balance point, which is about as uncertain as the hand.
        self._balance[ids] = self._pitch[ids] / 2

    def update(self, readings: Readings, command: Floats, duty: Floats) -> None:
        ticks = readings.ticks.T
        travel = self._odometry.dot(ticks - self._ticks)  # m and rad since the last step
        self._ticks[:] = ticks
        self._duty[:] = SPLIT.dot(duty.T)
        self._slow_duty += self.constants["duty_lag"] * (self._duty - self._slow_duty)
        speed, yaw_rate = self._observe_motion(readings, travel)
        self._explain_motion(speed)
        self._follow(command)
        np.subtract([speed, yaw_rate], self._target, out=self._error)
        # Distance comes from the encoders, which do not drift; heading from the gyro, which
        # does not slip.
        travel[1] = yaw_rate * STEP
        self._integral[:] = clamp(
            self._integral + travel - self._target * STEP, self._integral_limit
        )

    def lag(self) -> Floats:
        shares: Floats = self._integral / self._integral_limit
        return shares.T

    def _observe_motion(self, readings: Readings, travel: Floats) -> tuple[Floats, Floats]:
        """Integrate the IMU, and correct speed and pitch by how far the wheels disagree.

        Unlike a complementary filter, this does not mistake acceleration for tilt.
        """
        k, accel, gyro = self.constants, readings.accel, readings.gyro
        self._pitch_rate[:] = gyro[:, 1]
        tipped = self._pitch_rate * STEP + k["slip_to_pitch"] * self._slip
        self._pitch[:] = clamp(self._pitch + tipped, 1.5)
        tilt = self._pitch + k["upright_pitch"]
        cos, sin = np.cos(tilt), np.sin(tilt)

        yaw_rate = gyro[:, 2] * cos - gyro[:, 0] * sin - self._yaw_bias
        # Only while going straight: in a turn, the gap is mostly an error in the track.
        straight = np.maximum(1 - np.abs(self._target[1]) * k["yaw_bias_fade"], 0)
        drift = k["yaw_bias_rate"] * (yaw_rate - travel[1] / STEP) * straight
        self._yaw_bias[:] = clamp(self._yaw_bias + drift, k["yaw_bias_limit"])

        travel[0] += k["radius"] * tipped  # encoders count relative to the body
        swing = k["imu_height"] * self._pitch_rate * cos - k["imu_left"] * yaw_rate
        forward_accel = accel[:, 0] * cos + accel[:, 2] * sin
        self._imu_speed += forward_accel * STEP + k["slip_to_speed"] * self._slip
        speed = self._imu_speed - swing
        slip = self._slip - k["slip_decay"] * self._slip + travel[0] - speed * STEP
        self._slip[:] = clamp(slip, k["slip_limit"])
        return speed, yaw_rate

    def _explain_motion(self, speed: Floats) -> None:
        """Average the pitch and the duty that the robot's model cannot account for.

        The balance point is averaged over ever longer spans: found quickly, and then kept.
        """
        k = self.constants
        momenta = self._inertia.dot([speed, self._pitch_rate])
        lean, effort = (momenta - self._momenta) / STEP
        self._momenta[:] = momenta
        np.minimum(self._age + k["balance_growth"], k["balance_last"], out=self._age)
        self._balance += clamp(self._pitch - lean - self._balance, k["surprise_limit"]) / self._age
        effort += k["duty_per_speed"] * (speed - k["radius"] * self._pitch_rate)
        self._drag += k["drag_lag"] * clamp(
            self._slow_duty[0] - effort - self._drag, k["drag_limit"]
        )

    def _follow(self, command: Floats) -> None:
        """Ease the targets towards the commands, but no faster than leaves duty to balance with."""
        k = self.constants
        self._load += k["load_lag"] * (self._duty[0] - self._load)
        self._change[:] = clamp(command.T, self._command_limit) - self._target
        # Going faster takes more duty. So, at first, does braking: the wheels must get ahead.
        spare = k["load_limit"] - np.abs(self._slow_duty[1])
        load, target = SIDES * self._load, SIDES * self._target[0]  # forwards, then backwards
        room = k["spare_speed"] * (spare - np.maximum(load, -k["braking_allowance"] - load))
        # With none to spare, the target falls back towards zero, but never past it.
        forwards, backwards = np.maximum(room, np.minimum(-target, 0))
        change = np.maximum(np.minimum(self._change[0], forwards), -backwards)
        self._change[0] = clamp(change, k["change_limit"])
        self._trend += self._smoothing * (self._change - self._trend)
        self._target += self._easing * self._trend


TURNING = FusionEstimator.INPUTS[6::2]  # the second of each pair
