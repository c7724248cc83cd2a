"""A classical controller for any bot: LQR with integral action and allowance for delay."""

import math
from collections.abc import Sequence

import numpy as np

from upright.envs.bot.estimator import Constants
from upright.envs.bot.fusion import FusionEstimator
from upright.envs.bot.policy import Policy
from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.robot import PERIOD, Robot
from upright.network import Floats, Layer, Network
from upright.training.riccati import discrete_gain, discretise

Gains = dict[str, float]  # duty per SI unit of each of the estimator's inputs
GYRO_NOISE, ACCEL_NOISE = 0.013, 0.3  # rad/s and m/s², of a cheap IMU on a running robot
BUZZ = 0.022  # the duty that this noise may cause


def design_lqr(robot: Robot) -> Policy:
    """Two regulators behind the fusion estimator: one to balance and drive, one to turn.

    The lean that tracking errors ask for is limited. Otherwise a hard shove would be answered by
    leaning back until the robot fell. That limit makes it a network of three hardtanh units.
    """
    dynamics = Dynamics(robot)
    constants = FusionEstimator.tune(dynamics)
    drive, turn = _drive_gains(dynamics, constants), _turn_gains(dynamics, constants)
    # The duty that merely keeps up a speed asks for no lean, so it stays outside the limit.
    lean = {
        "speed_error": drive["speed_error"] - drive["speed_target"],
        "distance_error": drive.pop("distance_error"),
    }
    drive["speed_error"] = drive["speed_target"]
    lean_limit = drive["pitch"] * dynamics.braking_lean
    # The duty at which each unit saturates; for drive and turn, beyond where the motors do.
    drive_scale, turn_scale = constants["drive_scale"], constants["turn_scale"]
    limits = np.array([1.2 * drive_scale + lean_limit, 1.5 * turn_scale, lean_limit])
    weight = [
        [gains.get(name, 0) * constants[f"{name}_unit"] for name in FusionEstimator.INPUTS]
        for gains in (drive, turn, lean)
    ]
    units = Layer(weight / limits[:, None], np.zeros(3), "hardtanh")
    actions = Layer(limits * [[1, 0, 1], [0, 1, 0]] / [[drive_scale], [turn_scale]], np.zeros(2))
    return Policy(robot, Network((units, actions)), origin={"design": "LQR"})


def protected_inputs(robot: Robot, kept: Sequence[str]) -> Floats:
    """Scaled inputs, one to a row, whose answer PPO would spoil: steady motions, and `kept`."""
    dynamics = Dynamics(robot)
    constants, (decay, authority) = FusionEstimator.tune(dynamics), dynamics.yaw_model
    cruise, spin = constants["duty_per_speed"], -decay / authority
    # A young critic blames speed for the falls that happen at speed, and would teach a lasting lag.
    steady: tuple[dict[str, float], ...] = (
        {"speed_target": 1, "drive": cruise, "slow_drive": cruise},
        {"drag": 1, "drive": 1, "slow_drive": 1},
        {"pitch": 1, "balance": 1},
        {"yaw_target": 1, "turn": spin, "slow_turn": spin},
        {"distance_error": 1},
        {"heading_error": 1},
    )
    rows = (*steady, *({name: 1.0} for name in kept))
    units = {name: constants[f"{name}_unit"] for name in FusionEstimator.INPUTS}
    return np.array([[row.get(name, 0) / unit for name, unit in units.items()] for row in rows])


def _drive_gains(dynamics: Dynamics, constants: Constants) -> Gains:
    a, b = np.zeros((4, 4)), np.zeros(4)
    a[:3, :3], b[:3] = dynamics.pitch_model
    a[3, 1] = 1
    speed = max(dynamics.speed_limit, GRAVITY * dynamics.fall_time / 3)
    tolerances = {
        "pitch": 0.3 * dynamics.steepest_lean,
        "speed_error": 0.15 * speed,
        "pitch_rate": 3 * dynamics.steepest_lean / dynamics.fall_time,
        "distance_error": 0.28 * speed * dynamics.response_time,
    }
    delay = 1.4 * max(dynamics.robot.motor.delay, PERIOD)  # too little allowance shakes the robot
    # The most agile design that sensor noise does not set buzzing.
    for step in np.geomspace(1, 0.01, 21):
        gains = _regulate(a, b, tolerances, "drive", constants["duty_lag"], delay, step)
        speed_noise = math.hypot(ACCEL_NOISE * PERIOD, GYRO_NOISE * constants["imu_height"])
        if math.hypot(gains["pitch_rate"] * GYRO_NOISE, gains["speed_error"] * speed_noise) < BUZZ:
            break
    gains["balance"] = -gains["pitch"]
    gains["drag"] = 0.85 * _feedforward(gains, "drive")  # cancelling all of it costs delay margin
    # The motion that follows the target exactly, per unit of its speed, acceleration and jerk.
    lean, swing = dynamics.lean_model
    states = np.array([[0, lean, 0], [1, 0, -swing], [0, 0, lean]])
    duty = ([0, 1, 0] - a[1, :3] @ states) / b[1]
    errors = np.array([[0, lean, 0], [0, 0, -swing], [0, 0, lean], [0, -swing, 0]])
    per_speed, per_accel, per_jerk = (
        _feedforward(gains, "drive") * duty - [gains[name] for name in tolerances] @ errors
    )
    easing, smoothing = constants["speed_easing"] / PERIOD, constants["speed_smoothing"] / PERIOD
    gains["speed_target"] = per_speed
    gains["speed_change"] = per_jerk * easing * smoothing
    gains["speed_trend"] = per_accel * easing - gains["speed_change"]
    return gains


def _turn_gains(dynamics: Dynamics, constants: Constants) -> Gains:
    decay, authority = dynamics.yaw_model
    a, b = np.array([[decay, 0], [1, 0]]), np.array([authority, 0])
    # From what a duty gives within a moment, since that varies a hundredfold between robots.
    moment, delay = 0.04, max(dynamics.robot.motor.delay, PERIOD)
    yaw_rate = 0.24 * authority / (1 / moment - decay)
    tolerances = {"yaw_error": yaw_rate, "heading_error": yaw_rate * moment}
    gains = _regulate(a, b, tolerances, "turn", constants["duty_lag"], delay, 0.5)
    gains["yaw_target"] = _feedforward(gains, "turn") * -decay / authority
    gains["yaw_trend"] = _feedforward(gains, "turn") * constants["yaw_easing"] / PERIOD / authority
    return gains


def _regulate(
    a: Floats,
    b: Floats,
    tolerances: dict[str, float],
    duty: str,
    lag: float,
    delay: float,
    step: float,
) -> Gains:
    """Gains from each named state to the duty, for costs by Bryson's rule.

    The delay enters as a Padé approximation: the lagged duty, less a share of its lead over it.
    The regulator chooses the change of duty, tolerating `step` a period, which keeps sensor noise
    out of the motors.
    """
    plant, effect = discretise(a, b[:, None], PERIOD)
    n = len(a)
    # The state is the plant's, the last duty, and the lagged duty.
    transition, change = np.zeros((n + 2, n + 2)), np.zeros((n + 2, 1))
    transition[n, n], transition[n + 1, n:] = 1, (lag, 1 - lag)
    change[n:, 0] = 1, lag
    transition[:n, :n] = plant
    lead = lag * delay / PERIOD - 1  # makes the mean delay right
    transition[:n, n:], change[:n] = effect * [-lead, 1 + lead], effect * -lead
    cost = np.diag([*(tolerance**-2 for tolerance in tolerances.values()), 1, 0])
    gain = -discrete_gain(transition, change, cost, np.array([[step**-2]]))[0]
    gain[n] += 1
    return dict(zip([*tolerances, duty, f"slow_{duty}"], gain.tolist(), strict=True))


def _feedforward(gains: Gains, duty: str) -> float:
    """What to add each period, per unit of steady duty, given the duty's feedback on itself."""
    return 1 - gains[duty] - gains[f"slow_{duty}"]
