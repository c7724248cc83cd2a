"""What the simulated driver asks for."""

from typing import Annotated

import numpy as np
from pydantic import Field

from upright.models.dynamics import Dynamics
from upright.network import Floats
from upright.settings import Range, Settings, Share

Stick = Annotated[float, Field(ge=-1, le=1)]


class CommandConfig(Settings):
    """Ranges are shares of full stick, which the robot's description sets."""

    speed: Range[Stick] = (-1, 1)
    yaw: Range[Stick] = (-1, 1)
    zero_probability: Share = 0.3  # that a new command is "stand still"
    resample_probability: Share = 0.005  # of a new command, each step

    def sample(self, dynamics: Dynamics, count: int, rng: np.random.Generator) -> Floats:
        """(count, 2) commands, in m/s and rad/s to the left."""
        (speed_low, speed_high), (yaw_low, yaw_high) = self.speed, self.yaw
        draws = rng.random((count, 3))
        sticks = (speed_low, yaw_low) + draws[:, :2] * (speed_high - speed_low, yaw_high - yaw_low)
        moving = draws[:, 2:] >= self.zero_probability
        commands: Floats = sticks * moving * (dynamics.speed_limit, dynamics.yaw_limit)
        return commands
