"""An `actor.onnx` from Shawn Hymel's balance-bot tutorial, behind that tutorial's own inputs."""

from pathlib import Path

import numpy as np

from upright.envs.bot.complementary import ComplementaryEstimator
from upright.envs.bot.controller import Readings
from upright.errors import UprightError
from upright.export.onnx_reader import read_onnx
from upright.models.dynamics import Dynamics
from upright.models.robot import Robot
from upright.network import Floats, Network, clamp

FULL_STICK = np.array([0.5, 1.5])  # m/s and rad/s that the tutorial's actor takes as 1


def read_actor(path: Path) -> Network:
    network, model, _ = read_onnx(path)
    if any(entry.key == "inputs" for entry in model.metadata_props):
        raise UprightError(
            f"{path}: Upright's ONNX files leave out the estimator; name the run folder or policy.h"
        )
    wanted = ComplementaryEstimator.INPUTS
    if (network.sizes[0], network.sizes[-1]) != (len(wanted), 2):
        raise UprightError(
            f"{path}: has {network.sizes[0]} inputs and {network.sizes[-1]} outputs, but a "
            f"tutorial actor takes {', '.join(wanted)} and gives two duties"
        )
    return network


class TutorialController:
    """A `Controller`. Its inputs are neither scaled nor clamped, and pitch has no trim."""

    def __init__(self, actor: Network, robot: Robot) -> None:
        self._actor, self._constants = actor, ComplementaryEstimator.tune(Dynamics(robot))
        self.reset(1)

    def reset(self, count: int) -> None:
        self._estimator = ComplementaryEstimator(self._constants, count)
        self._duty: Floats | None = None

    def step(self, readings: Readings, command: Floats) -> Floats:
        if self._duty is None:
            self._estimator.start(np.arange(len(command)), readings, command / FULL_STICK)
        else:
            self._estimator.update(readings, command / FULL_STICK, self._duty)
        self._duty = clamp(self._actor(self._estimator.inputs.T), 1).astype(float)
        return self._duty.copy()
