"""Whether a robot is worth training, and if not, what to change."""

import math

from upright.errors import UprightError
from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.robot import PERIOD, Robot

LEAST_LEAN = math.radians(3)  # sensor noise and an uncertain balance point use up this much
# A controller that reacts after a whole fall time meets every lean grown e times. In practice the
# margins are gone well before that.
MOST_REACTION = 0.6  # fall times
LARGEST_TICK = 0.1  # of the pendulum's length: what one encoder count may hide of the travel


def obstacles(robot: Robot) -> list[str]:
    """Each reason why the robot cannot balance, with its remedy. Empty if it can."""
    dynamics, motor = Dynamics(robot), robot.motor
    found = []
    if dynamics.steepest_lean * (1 - motor.friction - motor.stiction) < LEAST_LEAN:
        found.append(_weak_motors(robot))
    reaction = motor.delay + PERIOD / 2
    if reaction > MOST_REACTION * dynamics.fall_time:
        found.append(
            f"it falls faster than it can react: a lean grows e times in "
            f"{dynamics.fall_time * 1000:.0f} ms, and the motors answer after "
            f"{reaction * 1000:.0f} ms; make it taller, or shorten motor.delay"
        )
    travel = dynamics.tick * robot.wheels.radius
    if travel > LARGEST_TICK * GRAVITY * dynamics.fall_time**2:
        found.append(
            f"its encoders are too coarse: a wheel rolls {travel * 1000:.0f} mm between counts; "
            f"encoder.ticks_per_turn counts every edge in a turn of the wheel, not of the motor"
        )
    if abs(dynamics.balance_pitch) > math.pi / 4:
        found.append(
            f"its centre of mass is further {'ahead' if dynamics.balance_pitch < 0 else 'back'} "
            f"than it is high, so it would stand at {abs(math.degrees(dynamics.balance_pitch)):.0f}"
            f"°; move the weight over the axle"
        )
    return found


def refuse_if_unbalanceable(robot: Robot) -> None:
    """Raise an `UprightError` that says why, if the robot cannot balance."""
    if found := obstacles(robot):
        raise UprightError(f"{robot.name} cannot balance: " + "; and ".join(found))


def _weak_motors(robot: Robot) -> str:
    """Blame the speed or the torque, whichever would gain more from being doubled."""
    motor = robot.motor

    def lean(**changes: float) -> float:
        changed = robot.model_copy(update={"motor": motor.model_copy(update=changes)})
        return Dynamics(changed).steepest_lean

    usable = math.degrees(lean() * (1 - motor.friction - motor.stiction))
    outcome = f"they catch a lean of {usable:.1f}°, and {math.degrees(LEAST_LEAN):.0f}° is needed"
    if lean(free_speed=2 * motor.free_speed) > lean(stall_torque=2 * motor.stall_torque):
        return (
            f"its motors are too slow: at {Dynamics(robot).top_speed:.2f} m/s {outcome}; "
            f"use larger wheels or less gearing (motor.free_speed is in rpm at the wheel)"
        )
    return (
        f"its motors are too weak: with {motor.stall_torque:g} N m {outcome}; "
        f"use more gearing, smaller wheels or a lighter body"
    )
