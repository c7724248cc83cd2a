"""The default estimator: IMU and encoders, fused into prompt estimates and tracking errors."""

import math
from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import Any

import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.bot.estimator import Constants, Estimator
from upright.envs.bot.fusion_tuning import tune_fusion
from upright.envs.task import Ids
from upright.models.dynamics import GRAVITY
from upright.models.robot import PERIOD
from upright.network import Floats, clamp

# The equations take arrays with one value for each robot. For a batch of one they take floats,
# on which they run six times faster.
Value = Any
ON_ARRAYS = SimpleNamespace(
    unpack=np.transpose, clamp=clamp, min=np.minimum, max=np.maximum, cos=np.cos, sin=np.sin
)
ON_FLOATS = SimpleNamespace(
    unpack=lambda rows: rows[0].tolist(),
    clamp=lambda value, limit: limit if value > limit else -limit if value < -limit else value,
    min=min,
    max=max,
    cos=math.cos,
    sin=math.sin,
)


@dataclass
class Inputs:
    """What the network sees, in SI units."""

    pitch: Value  # from the robot's described balance point
    pitch_rate: Value
    balance: Value  # the pitch at which the robot has been found to balance
    drag: Value  # duty lost to friction, a weak battery or a slope
    # Pairs follow: along the heading, then about the vertical.
    speed_error: Value  # from the targets
    yaw_error: Value
    distance_error: Value  # their bounded integrals
    heading_error: Value
    speed_target: Value  # ease towards the commands
    yaw_target: Value
    speed_change: Value  # what remains of that way, as far as is safe
    yaw_change: Value
    speed_trend: Value  # the same, smoothed: what moves the targets
    yaw_trend: Value
    drive: Value  # the last duties: their mean, and half of right minus left
    turn: Value
    slow_drive: Value  # the same, as late as the motors feel them
    slow_turn: Value


@dataclass
class State(Inputs):
    speed: Value
    yaw_rate: Value
    imu_speed: Value
    # m by which the wheels have outrun the IMU. As an input, its whole ticks would teach buzzing.
    slip: Value
    yaw_bias: Value
    load: Value  # the drive duty, averaged over the time that the motors take to answer
    age: Value  # steps that the balance point's average spans
    left_ticks: Value
    right_ticks: Value


class FusionEstimator(Estimator):
    INPUTS = tuple(field.name for field in fields(Inputs))

    tune = staticmethod(tune_fusion)

    def __init__(self, constants: Constants, count: int) -> None:
        super().__init__(constants, count)
        self._k, self._math = SimpleNamespace(**constants), ON_FLOATS if count == 1 else ON_ARRAYS
        self._state = np.zeros((len(fields(State)), count))
        self._rows, self.inputs = State(*self._state), self._state[: len(self.INPUTS)]
        first = self.INPUTS.index("distance_error")
        self._integrals = self._state[first : first + 2].T
        self._integral_limits = np.array([self._k.distance_limit, self._k.heading_limit])

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew, or its `inputs` would no longer be a view of its state."""
        return type(self), (self.constants, self._state.shape[1]), self._state

    def __setstate__(self, state: Floats) -> None:
        self._state[:] = state

    def start(self, ids: Ids, readings: Readings, command: Floats) -> None:
        rows = self._rows
        self._state[:, ids] = 0
        rows.left_ticks[ids], rows.right_ticks[ids] = readings.ticks.T
        rows.age[ids] = self._k.balance_first
        rows.pitch[ids] = clamp(-readings.accel[:, 0] / GRAVITY, 0.5) - self._k.upright_pitch
        # A hand holds it near its balance point, which is about as uncertain as the hand.
        rows.balance[ids] = rows.pitch[ids] / 2

    def update(self, readings: Readings, command: Floats, duty: Floats) -> None:
        k, m = self._k, self._math
        s = State(*m.unpack(self._state.T))
        left, right = m.unpack(duty)
        s.drive, s.turn = 0.5 * (left + right), 0.5 * (right - left)
        s.slow_drive += k.duty_lag * (s.drive - s.slow_drive)
        s.slow_turn += k.duty_lag * (s.turn - s.slow_turn)
        last_speed, last_pitch_rate = s.speed, s.pitch_rate
        travel = self._observe_motion(s, readings)
        self._explain_motion(s, s.speed - last_speed, s.pitch_rate - last_pitch_rate)
        self._follow(s, *m.unpack(command))
        s.speed_error, s.yaw_error = s.speed - s.speed_target, s.yaw_rate - s.yaw_target
        # Distance comes from the encoders, which do not drift; heading from the gyro, which
        # does not slip. Ground that is lost to a hard shove, or to finding the balance point, is
        # let go.
        calm = m.min(2 - abs(s.speed_error) * k.shove_fade, s.age - k.balance_found)
        lost = m.max(m.min(calm, 1), 0) * (travel - s.speed_target * PERIOD)
        s.distance_error = m.clamp(s.distance_error + lost, k.distance_limit)
        s.heading_error = m.clamp(s.heading_error + s.yaw_error * PERIOD, k.heading_limit)
        self._state[:] = np.array([*vars(s).values()]).reshape(self._state.shape)

    def lag(self) -> Floats:
        shares: Floats = self._integrals / self._integral_limits
        return shares

    def _observe_motion(self, s: State, readings: Readings) -> Value:
        """Integrate the IMU, and correct speed and pitch by how far the wheels disagree.

        Unlike a complementary filter, this does not mistake acceleration for tilt.
        Returns the distance that the axle has moved.
        """
        k, m = self._k, self._math
        (accel_x, _, accel_z), (gyro_x, s.pitch_rate, gyro_z), ticks = map(m.unpack, readings)
        left, right = ticks[0] - s.left_ticks, ticks[1] - s.right_ticks
        s.left_ticks, s.right_ticks = ticks
        tipped = s.pitch_rate * PERIOD + k.slip_to_pitch * s.slip
        s.pitch = m.clamp(s.pitch + tipped, 1.5)
        tilt = s.pitch + k.upright_pitch
        cos, sin = m.cos(tilt), m.sin(tilt)

        s.yaw_rate = gyro_z * cos - gyro_x * sin - s.yaw_bias
        gap = s.yaw_rate - k.tick_heading / 2 / PERIOD * (right - left)
        # Only while going straight: in a turn, the gap is mostly an error in the track.
        straight = m.max(1 - abs(s.yaw_target) * k.yaw_bias_fade, 0)
        s.yaw_bias = m.clamp(s.yaw_bias + k.yaw_bias_rate * gap * straight, k.yaw_bias_limit)

        # Encoders count relative to the body.
        travel = k.tick_distance / 2 * (left + right) + k.radius * tipped
        swing = k.imu_height * s.pitch_rate * cos - k.imu_left * s.yaw_rate
        s.imu_speed += (accel_x * cos + accel_z * sin) * PERIOD + k.slip_to_speed * s.slip
        s.speed = s.imu_speed - swing
        s.slip = m.clamp((1 - k.slip_decay) * s.slip + travel - s.speed * PERIOD, k.slip_limit)
        return travel

    def _explain_motion(self, s: State, speed_gain: Value, pitch_rate_gain: Value) -> None:
        """Average the pitch and the duty that the robot's model cannot account for.

        The balance point is averaged over ever longer spans: found quickly, and then kept.
        """
        k, m = self._k, self._math
        accel, spin = speed_gain / PERIOD, pitch_rate_gain / PERIOD
        lean = k.lean_per_accel * accel + k.lean_per_spin * spin
        s.age = m.min(s.age + k.balance_growth, k.balance_last)
        s.balance += m.clamp(s.pitch - lean - s.balance, k.surprise_limit) / s.age
        effort = k.duty_per_accel * accel + k.duty_per_spin * spin
        effort += k.duty_per_speed * (s.speed - k.radius * s.pitch_rate)
        s.drag += k.drag_lag * m.clamp(s.slow_drive - effort - s.drag, k.drag_limit)

    def _follow(self, s: State, speed: Value, yaw_rate: Value) -> None:
        """Ease the targets towards the commands, but no faster than leaves duty to balance with."""
        k, m = self._k, self._math
        s.load += k.load_lag * (s.drive - s.load)
        # Going faster takes more duty. So, at first, does braking: the wheels must get ahead.
        spare = k.load_limit - abs(s.slow_turn)
        forwards = spare - m.max(s.load, -k.braking_allowance - s.load)
        backwards = spare - m.max(-s.load, s.load - k.braking_allowance)
        # With none to spare, the target falls back towards zero, but never past it.
        stop = -s.speed_target
        most = m.max(k.spare_speed * forwards, m.min(stop, 0))
        least = m.min(-k.spare_speed * backwards, m.max(stop, 0))
        change = m.clamp(speed, k.speed_limit) - s.speed_target
        s.speed_change = m.clamp(m.max(m.min(change, most), least), k.change_limit)
        s.yaw_change = m.clamp(yaw_rate, k.yaw_limit) - s.yaw_target
        s.speed_trend += k.speed_smoothing * (s.speed_change - s.speed_trend)
        s.yaw_trend += k.yaw_smoothing * (s.yaw_change - s.yaw_trend)
        s.speed_target += k.speed_easing * s.speed_trend
        s.yaw_target += k.yaw_easing * s.yaw_trend


TURNING = FusionEstimator.INPUTS[5::2]  # the second of each pair
