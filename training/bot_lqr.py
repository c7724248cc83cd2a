"""A classical controller for any bot: LQR with integral action and allowance for delay."""

import numpy as np

from upright.envs.bot.fusion import FusionEstimator
from upright.envs.bot.policy import Policy
from upright.models.dynamics import Dynamics
from upright.models.robot import PERIOD, Robot
from upright.network import Floats, Layer, Network
from upright.training.riccati import discrete_gain, discretise


def design_lqr(robot: Robot) -> Policy:
    """Two regulators behind the fusion estimator: one to balance and drive, one to turn."""
    dynamics = Dynamics(robot)
    constants = FusionEstimator.tune(dynamics)
    drive, turn = _drive_gains(dynamics, constants), _turn_gains(dynamics, constants)
    weight = [
        [gains.get(name, 0) * constants[f"{name}_unit"] for name in FusionEstimator.INPUTS]
        for gains in (drive, turn)
    ]
    actions = np.linalg.solve([[1, 0], [0, constants["turn_scale"]]], weight)
    return Policy(robot, Network((Layer(actions, np.zeros(2)),)), origin={"design": "LQR"})


def _drive_gains(dynamics: Dynamics, constants: dict[str, float]) -> dict[str, float]:
    a, b = np.zeros((4, 4)), np.zeros(4)
    a[:3, :3], b[:3] = dynamics.pitch_model
    a[3, 1] = 1
    speed = dynamics.speed_limit
    tolerances = {
        "pitch": 0.3 * dynamics.steepest_lean,
        "speed_error": 0.15 * speed,
        "pitch_rate": dynamics.steepest_lean / dynamics.fall_time,
        "distance_error": 0.2 * speed * dynamics.response_time,
    }
    gains = _regulate(a, b, tolerances, "drive", constants["duty_lag"], 1)
    gains["balance"] = -gains["pitch"]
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


def _turn_gains(dynamics: Dynamics, constants: dict[str, float]) -> dict[str, float]:
    decay, authority = dynamics.yaw_model
    a, b = np.array([[decay, 0], [1, 0]]), np.array([authority, 0])
    # In terms of duty, since the yaw rate that a duty gives varies a hundredfold between robots.
    yaw_rate = 0.12 * authority / (1 / 0.07 - decay) * 2
    tolerances = {"yaw_error": yaw_rate, "heading_error": yaw_rate * 0.07}
    gains = _regulate(a, b, tolerances, "turn", constants["duty_lag"], 0.5)
    gains["yaw_target"] = _feedforward(gains, "turn") * -decay / authority
    gains["yaw_trend"] = _feedforward(gains, "turn") * constants["yaw_easing"] / PERIOD / authority
    return gains


def _regulate(
    a: Floats, b: Floats, tolerances: dict[str, float], duty: str, lag: float, step: float
) -> dict[str, float]:
    """Gains from each named state to the duty, for costs by Bryson's rule.

    The plant feels the duty through a lag that stands for the delay. The regulator chooses the
    change of duty, tolerating `step` a period, which keeps sensor noise out of the motors.
    """
    plant, effect = discretise(a, b[:, None], PERIOD)
    n = len(a)
    # The state is the plant's, the last duty, and the lagged duty.
    transition, change = np.zeros((n + 2, n + 2)), np.zeros((n + 2, 1))
    transition[n, n], transition[n + 1, n:] = 1, (lag, 1 - lag)
    change[n:, 0] = 1, lag
    transition[:n, :n] = plant
    transition[:n, n + 1 :] = effect
    cost = np.diag([*(tolerance**-2 for tolerance in tolerances.values()), 1, 0])
    gain = -discrete_gain(transition, change, cost, np.array([[step**-2]]))[0]
    gain[n] += 1
    return dict(zip([*tolerances, duty, f"slow_{duty}"], gain.tolist(), strict=True))


def _feedforward(gains: dict[str, float], duty: str) -> float:
    """What to add each period, per unit of steady duty, given the duty's feedback on itself."""
    return 1 - gains[duty] - gains[f"slow_{duty}"]
