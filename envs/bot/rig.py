"""Any controller in closed loop with a batch of robots."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upright.envs.bot.controller import Controller
from upright.envs.bot.plant import Plant
from upright.envs.task import Flags
from upright.errors import UprightError
from upright.models.dynamics import SHOVE_TIME
from upright.models.robot import PERIOD
from upright.network import Floats

FALLEN = math.radians(45)  # beyond the robot's own balance point
SMOOTHING = 0.1  # s; a driver sees means over about this long, not the gearbox's buzz


def steps_in(seconds: float) -> int:
    return round(seconds / PERIOD)


class Trace(NamedTuple):
    """What truly happened, shaped (steps, robots, ...)."""

    motion: Floats  # speed and yaw rate
    pitch: Floats
    duty: Floats

    def square_error(self, command: ArrayLike, settling: float) -> Floats:
        """(robots, 2) mean square of the smoothed tracking errors, from `settling` seconds on."""
        window = steps_in(SMOOTHING)
        windows = (len(self.motion) - steps_in(settling)) // window
        errors = self.motion[len(self.motion) - windows * window :] - np.asarray(command)
        smoothed = errors.reshape(windows, window, -1, 2).mean(axis=1)
        mean_square: Floats = np.square(smoothed).mean(axis=0)
        return mean_square

    def jitter(self, settling: float = 0) -> Floats:
        """Each robot's RMS change of duty between steps, from `settling` seconds on."""
        changes = np.diff(self.duty[steps_in(settling) :], axis=0)
        jitter: Floats = np.sqrt(np.square(changes).mean(axis=(0, 2)))
        return jitter


class Rig:
    """A robot that falls stays in `fallen`, with its motors off."""

    def __init__(self, plant: Plant, controller: Controller) -> None:
        self.plant, self.controller = plant, controller
        self.fallen: Flags = np.zeros(plant.count, bool)
        self._lowest = math.cos(FALLEN + abs(plant.dynamics.balance_pitch))
        controller.reset(plant.count)

    def step(self, command: Floats) -> Floats:
        """Advance one period under (count, 2) commands, and return the duties."""
        duty = self.controller.step(self.plant.sense(), command)
        if not np.abs(duty).max() <= 1:
            raise UprightError("the controller returned a duty that is NaN or outside [-1, 1]")
        duty[self.fallen] = 0
        self.plant.step(duty)
        self.fallen |= self.plant.uprightness < self._lowest
        return duty

    def run(self, seconds: float, command: ArrayLike = (0, 0), shove: ArrayLike = 0) -> Trace:
        """Hold a command, with a forward shove of so many newtons during the first 0.1 s.

        Each may be one for all robots, or one for each.
        """
        plant, steps = self.plant, steps_in(seconds)
        commands = np.zeros((plant.count, 2)) + np.asarray(command)
        pairs = np.empty((2, steps, plant.count, 2))
        trace = Trace(pairs[0], np.empty((steps, plant.count)), pairs[1])
        plant.push[:] = plant.forwards * np.reshape(shove, (-1, 1))
        for step in range(steps):
            if step == steps_in(SHOVE_TIME):
                plant.push[:] = 0
            trace.duty[step] = self.step(commands)
            trace.motion[step], trace.pitch[step] = plant.motion, plant.pitch
        plant.push[:] = 0
        return trace
