"""What follows from a robot's description, in words."""

import math
import textwrap

from upright.models.dynamics import GRIP_LEAN, Dynamics
from upright.models.robot import Robot


def summarise(robot: Robot) -> str:
    """A few lines on how the robot will fall, drive and recover, and on what is only guessed."""
    dynamics, wheels = Dynamics(robot), robot.wheels
    balance = math.degrees(dynamics.balance_pitch)
    leaning = f"{abs(balance):.1f}° {'forwards' if balance > 0 else 'back'}"
    limit = "the tyres' grip" if dynamics.steepest_lean == GRIP_LEAN else "the motors"
    rows = {
        "mass": f"{dynamics.mass:.4g} kg, on {2000 * wheels.radius:.4g} mm wheels "
        f"{1000 * wheels.track:.4g} mm apart",
        "balance point": leaning if abs(balance) >= 0.05 else "upright",
        "fall time": f"{1000 * dynamics.fall_time:.0f} ms for a lean to grow 2.7 times",
        "top speed": f"{dynamics.top_speed:.2f} m/s",
        "full stick": f"{dynamics.speed_limit:.2f} m/s and {dynamics.yaw_limit:.2g} rad/s",
        "steepest lean": f"{math.degrees(dynamics.steepest_lean):.3g}° can be recovered, "
        f"limited by {limit}",
        "board": robot.board.kind if robot.board else "none yet; flashing needs a [board] table",
        "guesses": ", ".join(robot.guesses) or "none",
    }
    lines = (
        textwrap.fill(text, 100, initial_indent=f"  {label:15}", subsequent_indent=" " * 17)
        for label, text in rows.items()
    )
    return "\n".join([robot.name, *lines])
