"""What stands between the sensors and a network: the common part of every estimator.

Each estimator has a twin in C, under export/templates, and a closed-loop test holds them together.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.task import Ids
from upright.models.dynamics import Dynamics
from upright.network import Floats, clamp

INPUT_LIMIT = 5.0  # on a network's scaled inputs
Constants = Mapping[str, float]


class Estimator(ABC):
    """Turns a batch of readings into a network's inputs, and its actions into duties.

    Its numbers are stored with a trained controller, which therefore outlives changes to `tune`.
    """

    INPUTS: ClassVar[tuple[str, ...]]

    def __init__(self, constants: Constants, count: int) -> None:
        self.constants = constants
        self.inputs = np.zeros((len(self.INPUTS), count))  # in SI units, one robot to a column
        self.scales = np.array([1 / constants[f"{name}_unit"] for name in self.INPUTS])
        # Actions are drive and turn. Exploring each wheel on its own would mostly spin the robot.
        drive, turn = constants["drive_scale"], constants["turn_scale"]
        self.mixing = np.array([[drive, -turn], [drive, turn]])

    @staticmethod
    @abstractmethod
    def tune(dynamics: Dynamics) -> dict[str, float]:
        """The constants for a robot. `NAME_unit` is the usual size of the input NAME."""

    @abstractmethod
    def start(self, ids: Ids, readings: Readings, command: Floats) -> None:
        """Take these robots' first readings, in which they are taken to be still."""

    @abstractmethod
    def update(self, readings: Readings, command: Floats, duty: Floats) -> None:
        """Take every robot's next readings, and the duties that it was last sent."""

    def lag(self) -> Floats:
        """(count, 2) distance and heading errors as shares of their bounds, if it keeps any."""
        return np.zeros((self.inputs.shape[1], 2))

    def scaled(self, ids: Ids | slice = slice(None)) -> Floats:
        """The inputs in their usual sizes, one robot to a column."""
        scaled: Floats = self.inputs[:, ids] * self.scales[:, None]
        return scaled

    def duty(self, actions: Floats) -> Floats:
        return clamp(self.mixing.dot(clamp(actions, 1.0).T), 1.0).T
