"""Temporal-difference learning from failure alone: true online Sarsa(lambda), after each fall.

The value of pushing one way is linear in 15 features of the scaled state: a constant, the push
(-1 or 1) times each value, and every product of two values.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from upright.envs.cartpole.task import ERROR, CartPoleTask
from upright.envs.cartpole.trial import play
from upright.errors import GateError
from upright.models.cartpole import SUTTON
from upright.network import Floats, Layer, Network
from upright.settings import Positive, Settings, Share

PAIRS = np.triu_indices(4)
FEATURES, PUSHED = 15, slice(1, 5)
CHECK_STEPS = 1500


class TdConfig(Settings):
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.05
    gamma: Share = 0.99
    trace_decay: Share = 0.3  # lambda
    scale: tuple[Positive, Positive, Positive, Positive] = (8, 8, 0.2, 2)  # divides the state
    patience: Annotated[int, Field(ge=1)] = 10  # failures, after which the weights start afresh
    max_failures: Annotated[int, Field(ge=1, le=100_000)] = 200
    checks: Annotated[int, Field(ge=1, le=1000)] = 100  # short runs in a row, before the long one
    steps: Annotated[int, Field(ge=1, le=1_000_000)] = 100_000  # of the long run


@dataclass(frozen=True)
class Learned:
    network: Network  # from an observation to the advantages of pushing left and right
    failures: list[int]  # how many steps each failed run lasted


def features(scaled: Floats, pushes: Floats) -> Floats:
    products = scaled[:, PAIRS[0]] * scaled[:, PAIRS[1]]
    return np.column_stack([np.ones(len(scaled)), pushes[:, None] * scaled, products])


def sweep(weights: Floats, visited: Floats, config: TdConfig) -> Floats:
    """The weights after one pass over the features of a failed run, whose last step earns -1."""
    alpha, decay = config.alpha, config.gamma * config.trace_decay
    trace, former = np.zeros(len(weights)), 0.0
    for step, now in enumerate(visited, 1):
        failed = step == len(visited)
        value, following = weights @ now, 0.0 if failed else weights @ visited[step]
        error = config.gamma * following - value - failed
        trace = decay * trace + (1 - alpha * decay * (trace @ now)) * now
        weights = weights + alpha * ((error + value - former) * trace - (value - former) * now)
        former = following
    return weights


def learn(config: TdConfig, seed: int) -> Learned:
    """Run greedily until a controller passes every check and the long run. Every fall counts."""
    rng, scale = np.random.default_rng(seed), np.array(config.scale)
    weights: Floats = np.zeros(FEATURES)
    failures: list[int] = []
    while len(failures) < config.max_failures:
        advantage = ERROR @ (weights[PUSHED] / scale)
        failure = next(_failures(advantage, config, rng), None)
        if failure is None:
            return Learned(Network((Layer(np.outer([-1, 1], advantage), np.zeros(2)),)), failures)
        observations, forces = failure
        failures.append(len(forces))
        with np.errstate(all="ignore"):
            weights = sweep(
                weights, features(observations @ ERROR / scale, np.sign(forces)), config
            )
        if len(failures) % config.patience == 0 or not np.abs(weights).max() < 1e6:
            weights = np.zeros(FEATURES)
    raise GateError(
        f"no controller balanced after {len(failures)} failed runs. Nothing was exported."
    )


def _failures(
    advantage: Floats, config: TdConfig, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """The observations and forces of runs that fail. Nothing is learned from one that does not.

    So runs can be made side by side: the first to fail, in their order, is the one that would
    have been met had they come one after another.
    """

    def controller(seen: Floats) -> Floats:
        return np.where(seen @ advantage > 0, SUTTON.force, -SUTTON.force)[:, None]

    short = min(CHECK_STEPS, config.steps)
    for count, steps in ((1, short), (config.checks, short), (1, config.steps)):
        task = CartPoleTask(count, int(rng.integers(2**32)), rig=SUTTON, steps=steps, levels=2)
        played = play(task, controller, record=True)
        for run in played.fell.nonzero()[0]:
            length = played.steps[run]
            yield played.observations[:length, run], played.forces[:length, run, 0]
