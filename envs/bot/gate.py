"""The short trial that a controller must pass to leave a phase."""

from typing import Annotated

import numpy as np
from pydantic import Field

from upright.envs.bot.commands import CommandConfig
from upright.envs.bot.plant import Plant
from upright.envs.bot.policy import Policy
from upright.envs.bot.randomisation import DomainRandomConfig, Outliers
from upright.envs.bot.rig import SMOOTHING, Rig
from upright.envs.task import Check
from upright.models.dynamics import SHOVE_TIME
from upright.settings import NonNegative, Positive, Settings, Share

SETTLING = 1.5  # response times that a robot gets to reach a command
MEASURING = 1.0  # response times over which its error is then taken


class Gate(Settings):
    """The most that is tolerated. A measure that is left out is taken, but has no limit."""

    falls: Share = 0.05  # of the robots
    speed_error: Positive | None = None  # the median robot's RMS, in shares of full stick
    yaw_error: Positive | None = None
    jitter: Positive | None = None  # the median robot's RMS change of duty between steps
    shove: NonNegative = 0  # share of the largest that each robot can catch
    robots: Annotated[int, Field(ge=1, le=10_000)] = 64

    def examine(
        self, policy: Policy, ranges: DomainRandomConfig, commands: CommandConfig, seed: int
    ) -> dict[str, Check]:
        """Fresh robots find their balance, are shoved, and then follow two random commands."""
        rng = np.random.default_rng(seed)
        ranges = ranges.model_copy(update={"outliers": Outliers()})  # some are meant to be lost
        rig = Rig(Plant(policy.robot, self.robots, ranges, rng), policy)
        dynamics = rig.plant.dynamics
        settling = SETTLING * dynamics.response_time
        rig.run(dynamics.response_time)
        if self.shove:
            supply = np.minimum(rig.plant.drawn["motor_gain"], 1)  # a weak robot catches less
            force = self.shove * supply * dynamics.largest_shove / SHOVE_TIME
            rig.run(settling, shove=force * rng.choice([-1, 1], self.robots))
        hold = settling + max(MEASURING * dynamics.response_time, 2 * SMOOTHING)
        squares = []
        for _ in range(2):
            command = commands.sample(dynamics, self.robots, rng)
            trace = rig.run(hold, command)
            squares.append(trace.square_error(command, settling))
        errors = np.sqrt(np.mean(squares, axis=0)) / (dynamics.speed_limit, dynamics.yaw_limit)
        # The median, since a robot on a weak battery is right to fall behind the stick.
        measures = np.where(rig.fallen, 1, [*errors.T, trace.jitter(settling)])
        speed_error, yaw_error, jitter = np.median(measures, axis=1).tolist()
        return {
            "falls": Check(float(rig.fallen.mean()), self.falls),
            "speed_error": Check(speed_error, self.speed_error),
            "yaw_error": Check(yaw_error, self.yaw_error),
            "jitter": Check(jitter, self.jitter),
        }
