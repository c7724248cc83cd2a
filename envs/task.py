"""What every batched task offers. The Gymnasium and SB3 faces need nothing more."""

import os
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium import spaces
from mujoco.batch import Batch
from numpy.typing import NDArray

from upright.errors import UprightError
from upright.network import Floats

Ids = NDArray[np.intp]
Flags = NDArray[np.bool_]


class Outcome(NamedTuple):
    """One step of a whole batch. The arrays are the caller's to keep."""

    observation: Floats  # after the step, and before any restart
    reward: Floats
    terminated: Flags
    truncated: Flags
    terms: dict[str, Floats]  # the named parts of the reward


class Check(NamedTuple):
    """One measure of a controller, where lower is better, and the most that is tolerated."""

    value: float
    limit: float | None

    @property
    def passed(self) -> bool:
        return self.limit is None or self.value <= self.limit


class Task(ABC):
    """`count` simulations of one task, stepped together. The caller restarts those that end."""

    observation_space: spaces.Box  # of one simulation
    action_space: spaces.Space[Any]
    period: float  # s a step

    def __init__(self, count: int, seed: int | None = None) -> None:
        self.count = count
        self.everyone: Ids = np.arange(count)
        self.age = np.zeros(count, int)  # steps into each episode
        self.rng = np.random.default_rng(seed)  # the faces replace it when they are seeded

    @abstractmethod
    def reset(self, ids: Ids) -> Floats:
        """Start new episodes in these simulations, drawn from `self.rng`; observe only them."""

    @abstractmethod
    def step(self, actions: NDArray[Any]) -> Outcome:
        """Advance every simulation by one period."""

    @abstractmethod
    def scene(self) -> mujoco.MjModel:
        """A model for looking at, which `poses` fits."""

    @abstractmethod
    def poses(self) -> Floats:
        """Each simulation's `qpos`."""


def batch_of(model: mujoco.MjModel, count: int, cost: float = 1) -> Batch:
    """`count` simulations. `cost` is that of a period, in steps of the balance bot."""
    # MuJoCo's bindings leave its profiler on, which takes a fifth of a small model's step. Only
    # dropping every callback stops it, so it stays if the program has callbacks of its own.
    if not any(getattr(mujoco, name)() for name in dir(mujoco) if name.startswith("get_mjcb_")):
        mujoco.mj_resetCallbacks()
    return Batch(model, count, threads_for(int(count * cost)))


def threads_for(steps: int) -> int:
    """Threads worth waking for a call that takes this many physics steps in all.

    `OMP_NUM_THREADS` caps them, as it does torch's. Results do not depend on the number.
    """
    affinity = getattr(os, "sched_getaffinity", None)  # Linux only
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(cap) if cap.isdigit() else cores, cores, steps // 24))


def check_stable(sim: Batch) -> None:
    """Raise if a simulation blew up, which MuJoCo would hide by resetting it."""
    if np.count_nonzero(sim.warning):
        sim.warning[:] = 0  # or a reset would not mend it
        raise UprightError(
            "the simulation diverged or was given a NaN; check the actions, and that the robot's "
            "masses, sizes and torques fit each other"
        )
