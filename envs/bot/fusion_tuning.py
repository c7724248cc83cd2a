"""The fusion estimator's constants, from a robot's natural scales."""

import math

from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.robot import PERIOD


def tune_fusion(dynamics: Dynamics) -> dict[str, float]:
    parts = _observer(dynamics), _model(dynamics), _targets(dynamics), _units(dynamics)
    return {name: float(value) for part in parts for name, value in part.items()}


def _share(seconds: float) -> float:
    """What a low-pass filter with this time constant takes of each new value."""
    return 1 - math.exp(-PERIOD / seconds)


def _usual_speed(dynamics: Dynamics) -> float:
    """Full stick, unless that is set far below what the robot needs for balancing."""
    return max(dynamics.speed_limit, dynamics.top_speed / 2.5)


def _observer(dynamics: Dynamics) -> dict[str, float]:
    wheels, (_, imu_left, imu_height) = dynamics.robot.wheels, dynamics.robot.imu.position
    # The observer's double pole, 1/s. Coarse encoders are trusted more slowly.
    fast = min(20, 0.03 * dynamics.speed_limit / (dynamics.tick * wheels.radius))
    slow = min(6, 0.6 / dynamics.fall_time)  # the pole with which pitch is corrected, 1/s
    return {
        "radius": wheels.radius,
        "tick_distance": dynamics.tick * wheels.radius,
        "tick_heading": dynamics.tick * wheels.radius / (wheels.track / 2),
        "imu_height": imu_height,
        "imu_left": imu_left,
        "upright_pitch": dynamics.balance_pitch,
        "slip_decay": (2 * fast + slow) * PERIOD,
        "slip_to_speed": (fast**2 + 2 * fast * slow) * PERIOD,
        "slip_to_pitch": fast**2 * slow / GRAVITY * PERIOD,
        "slip_limit": 4 / fast**2,  # a spinning wheel can pull the estimate by about 4 m/s²
        "yaw_bias_rate": _share(2.0),
        "yaw_bias_fade": 20 / dynamics.yaw_limit,
        "yaw_bias_limit": 0.05,
    }


def _model(dynamics: Dynamics) -> dict[str, float]:
    """What accelerating takes; "spin" is the acceleration of the pitch."""
    robot, response_steps = dynamics.robot, dynamics.response_time / PERIOD
    stall_force = 2 * robot.motor.stall_torque / robot.wheels.radius
    return {
        "lean_per_accel": dynamics.lean_model[0],
        "lean_per_spin": dynamics.lean_model[1],
        "duty_per_accel": dynamics.mass_matrix[0, 0] / stall_force,
        "duty_per_spin": dynamics.mass_matrix[0, 1] / stall_force,
        "duty_per_speed": 2 * dynamics.damping / robot.wheels.radius**2 / stall_force,
        "duty_lag": _share(0.65 * max(robot.motor.delay, PERIOD)),
        # As quick as the delay allows without ringing, to get past the gears' friction promptly.
        "drag_lag": _share(0.04 * dynamics.response_time + 1.8 * robot.motor.delay),
        "drag_limit": 0.2,  # duty; more than this in one step is a shove, not drag
        "surprise_limit": 0.3,  # rad; likewise for the balance point
        "balance_first": 0.25 * response_steps,  # steps that its average spans
        "balance_found": 1.25 * response_steps,
        "balance_last": 10 * response_steps,
        "balance_growth": 0.7,
    }


def _targets(dynamics: Dynamics) -> dict[str, float]:
    robot, response = dynamics.robot, dynamics.response_time
    speed, yaw = dynamics.speed_limit, dynamics.yaw_limit
    motor_lag = dynamics.mass_matrix[0, 0] * robot.wheels.radius**2 / (2 * dynamics.damping)
    return {
        "speed_limit": speed,
        "yaw_limit": yaw,
        "speed_easing": _share(0.37 * response),
        "yaw_easing": _share(0.2 * response),
        "speed_smoothing": _share(0.14 * response),
        "yaw_smoothing": _share(0.06 * response),
        "change_limit": 0.35 * speed,  # with the easing, this bounds the acceleration
        "distance_limit": 0.7 * speed * response,
        "shove_fade": 4 / _usual_speed(dynamics),  # from a quarter of that speed to a half
        "heading_limit": 0.4 * yaw * response,
        "load_lag": _share(0.6 * motor_lag + robot.motor.delay),
        "load_limit": dynamics.cruising_duty,
        "braking_allowance": 0.2,  # duty beyond that limit which braking may take
        "spare_speed": 0.24 * dynamics.top_speed,  # the change that a whole spare duty allows
        "drive_scale": 1 + dynamics.turn_duty,  # full drive overrides any turn, to catch a fall
        "turn_scale": dynamics.turn_duty,
    }


def _units(dynamics: Dynamics) -> dict[str, float]:
    speed, yaw, response = dynamics.speed_limit, dynamics.yaw_limit, dynamics.response_time
    lean = dynamics.steepest_lean / 4
    sizes = {
        "pitch": lean,
        "pitch_rate": lean / dynamics.fall_time,
        "balance": lean,
        "drag": 0.2,
        "speed_error": 0.4 * _usual_speed(dynamics),
        "yaw_error": 0.4 * yaw,
        "distance_error": 0.5 * speed * response,
        "heading_error": 0.2 * yaw * response,
        "speed_target": speed,
        "yaw_target": yaw,
        "speed_change": 0.5 * speed,
        "yaw_change": yaw,
        "speed_trend": 0.5 * speed,
        "yaw_trend": yaw,
        "drive": 0.5,
        "turn": 0.5 * dynamics.turn_duty,
        "slow_drive": 0.5,
        "slow_turn": 0.5 * dynamics.turn_duty,
    }
    return {f"{name}_unit": size for name, size in sizes.items()}
