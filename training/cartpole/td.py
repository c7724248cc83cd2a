"""Temporal-difference learning from failure alone: true online Sarsa(lambda), after each fall.

The value of pushing one way is linear in 15 features of the scaled state: a constant, the push
(-1 or 1) times each value, and every product of two values.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from upright.envs.cartpole.carts import Carts
from upright.envs.cartpole.task import ERROR
from upright.errors import GateError
from upright.models.cartpole import SUTTON
from upright.network import Floats, Layer, Network
from upright.settings import Positive, Settings, Share

PAIRS = np.triu_indices(4)
FEATURES, PUSHED = 15, slice(1, 5)
CHECK_STEPS = 5000
LONG_RUNS = 10


class TdConfig(Settings):
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.05
    gamma: Share = 0.99
    trace_decay: Share = 0.3  # lambda
    scale: tuple[Positive, Positive, Positive, Positive] = (8, 8, 0.2, 2)  # divides the state
    patience: Annotated[int, Field(ge=1)] = 10  # failures, after which the weights start afresh
    max_failures: Annotated[int, Field(ge=1, le=100_000)] = 200
    checks: Annotated[int, Field(ge=1, le=1000)] = 100  # short runs in a row, before the long ones
    steps: Annotated[int, Field(ge=1, le=1_000_000)] = 100_000  # of each long run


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
    """Run greedily until a controller passes its checks and its long runs. Every fall counts."""
    rng, scale, short = np.random.default_rng(seed), config.scale, min(CHECK_STEPS, config.steps)
    trials = (1, short), (config.checks, short), (LONG_RUNS, config.steps)
    weights: Floats = np.zeros(FEATURES)
    failures: list[int] = []
    while len(failures) < config.max_failures:
        advantage = weights[PUSHED] / scale
        for count, steps in trials:
            if (states := _first_failure(advantage, count, steps, rng)) is not None:
                break
        else:
            both_ways = np.outer([-1, 1], ERROR @ advantage)
            return Learned(Network((Layer(both_ways, np.zeros(2)),)), failures)
        failures.append(len(states))
        with np.errstate(all="ignore"):
            weights = sweep(weights, features(states / scale, _pushes(states, advantage)), config)
        if len(failures) % config.patience == 0 or not np.abs(weights).max() < 1e6:
            weights = np.zeros(FEATURES)
    raise GateError(f"nothing balanced after {len(failures)} failed runs. Nothing was exported.")


def _pushes(states: Floats, advantage: Floats) -> Floats:
    return np.where(states @ advantage > 0, 1.0, -1.0)


def _first_failure(
    advantage: Floats, count: int, steps: int, rng: np.random.Generator
) -> Floats | None:
    """The states of the first of `count` runs to fail, in their order and not in time.

    Nothing is learned from a success, so the runs can be made side by side: this is the failure
    that would have been met had they come one after another.
    """
    carts, states = Carts(SUTTON, count), np.empty((steps, count, 4))
    carts.reset(np.arange(count), rng)
    failure = None
    for step in range(steps):
        states[step] = now = carts.state
        carts.motor[:] = SUTTON.force * _pushes(now, advantage)
        carts.step()
        if np.count_nonzero(carts.fallen[:count]):
            count = int(carts.fallen.argmax())  # only the runs before it still matter
            failure, carts.fallen[count:] = states[: step + 1, count], True
            if not count:
                break
    return failure
