"""A whole controller in NumPy: an estimator and a network, for one robot."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from upright.envs.bot.complementary import ComplementaryEstimator
from upright.envs.bot.controller import Readings
from upright.envs.bot.estimator import INPUT_LIMIT, Constants, Estimator
from upright.envs.bot.fusion import FusionEstimator
from upright.errors import UprightError
from upright.files import read_json, write
from upright.models.dynamics import Dynamics
from upright.models.robot import Robot
from upright.network import Floats, Layer, Network, clamp
from upright.settings import Settings

EstimatorName = Literal["fusion", "complementary"]
ESTIMATORS: dict[EstimatorName, type[Estimator]] = {
    "fusion": FusionEstimator,
    "complementary": ComplementaryEstimator,
}


class _Stored(Settings):
    format: Literal[1] = 1
    robot: Robot
    origin: dict[str, str]
    estimator: EstimatorName
    constants: dict[str, float]
    network: list[dict[str, Any]]


class Policy:
    """A `Controller`. `network` maps the estimator's scaled inputs to actions.

    `origin` says how it was made (seed, versions), and goes into its exports.
    """

    def __init__(
        self,
        robot: Robot,
        network: Network,
        estimator: EstimatorName = "fusion",
        constants: Constants | None = None,
        origin: Mapping[str, str] | None = None,
    ) -> None:
        self.robot, self.network, self.estimator_name = robot, network, estimator
        tuned = ESTIMATORS[estimator].tune(Dynamics(robot))
        self.constants = dict(constants or tuned)
        self.origin = dict(origin or {})
        if self.constants.keys() != tuned.keys():
            raise UprightError(f"the constants do not fit the {estimator} estimator")
        if not all(value > 0 for name, value in self.constants.items() if name.endswith("_unit")):
            raise UprightError("an input's unit is not positive")
        self.reset(1)
        if (network.sizes[0], network.sizes[-1]) != (len(self.estimator.INPUTS), 2):
            raise UprightError(f"a {network.sizes} network does not fit the {estimator} estimator")

    def reset(self, count: int) -> None:
        self.estimator = ESTIMATORS[self.estimator_name](self.constants, count)
        self.duty: Floats | None = None  # as last sent

    def step(self, readings: Readings, command: Floats) -> Floats:
        if self.duty is None:
            self.estimator.start(np.arange(len(command)), readings, command)
        else:
            self.estimator.update(readings, command, self.duty)
        actions = self.network(clamp(self.estimator.scaled(), INPUT_LIMIT).T)
        self.duty = self.estimator.duty(actions)
        return self.duty.copy()

    def deployed_network(self) -> Network:
        """One network from inputs in SI units to duties, with the scaling and every clamp."""
        scales = self.estimator.scales
        layers = list(self.network.layers)
        layers[0] = Layer(layers[0].weight * INPUT_LIMIT, layers[0].bias, layers[0].activation)
        if layers[-1].activation != "linear":
            layers.append(Layer(np.eye(2), np.zeros(2)))
        layers[-1] = Layer(layers[-1].weight, layers[-1].bias, "hardtanh")
        scaling = Layer(np.diag(scales / INPUT_LIMIT), np.zeros_like(scales), "hardtanh")
        return Network((scaling, *layers, Layer(self.estimator.mixing, np.zeros(2), "hardtanh")))

    def save(self, path: Path) -> None:
        stored = _Stored(
            robot=self.robot,
            origin=self.origin,
            estimator=self.estimator_name,
            constants=self.constants,
            network=self.network.to_json(),
        )
        write(path, json.dumps(stored.model_dump(mode="json")) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = _Stored.parse(read_json(path), path)
        try:
            network = Network.from_json(stored.network)
            return cls(stored.robot, network, stored.estimator, stored.constants, stored.origin)
        except UprightError as error:
            raise UprightError(f"{path}: {error}") from None
