"""What the cart-pole tasks share: actions that choose forces, and controllers that give them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from upright.envs.task import Flags, Outcome, Task
from upright.errors import UprightError
from upright.models.cartpole import CartPole
from upright.models.cartpole_scene import cartpole_scene
from upright.network import Floats

Controller = Callable[[Floats], Floats]  # observations to (count, heads) forces in N
FINITE = float(np.finfo(np.float32).max)


class Head(NamedTuple):
    """One decision that a controller makes each step."""

    forces: Floats  # N, rising and symmetric about zero
    view: Floats  # (inputs, features): what bears on it, scaled to about 1
    dwell: float = 1  # steps that a force must be kept up, on average, to see what it does


class ForceTask(Task):
    """An action numbers one force for each head; the last head's counts fastest.

    So the mirror image of action `a` is always `n - 1 - a`.
    """

    def __init__(
        self,
        count: int,
        seed: int | None,
        rig: CartPole,
        inputs: Sequence[str],
        heads: Sequence[Head],
        steps: int,
    ) -> None:
        super().__init__(count, seed)
        self.rig, self.inputs, self.heads, self.steps = rig, tuple(inputs), tuple(heads), steps
        self.period = rig.period
        grid = np.meshgrid(*(head.forces for head in heads), indexing="ij")
        self.forces: Floats = np.stack(grid, -1).reshape(-1, len(heads))  # of each action
        self.observation_space = spaces.Box(-FINITE, FINITE, (len(inputs),), np.float32)
        self.action_space = spaces.Discrete(len(self.forces))

    @abstractmethod
    def push(self, forces: Floats) -> Outcome:
        """Advance one period under (count, heads) forces, which need not be any action's."""

    @abstractmethod
    def jolt(self, cart: int, speed: float) -> None:
        """Strike a cart so that it gains this speed at once."""

    def step(self, actions: NDArray[Any]) -> Outcome:
        last = len(self.forces) - 1
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() > last:
            raise UprightError(f"an action is a whole number from 0 to {last}")
        return self.push(self.forces[self._one_each(actions)])

    def by_head(self, outcome: Outcome) -> tuple[Floats, Flags]:
        """Each head's part of the last step's reward, and whether it has no more to earn."""
        return outcome.reward[:, None], outcome.terminated[:, None]

    @property
    def calm_rewards(self) -> Floats:
        """What each head earns in a step when every pole stands still."""
        return np.ones(1)

    def scene(self) -> mujoco.MjModel:
        return cartpole_scene(self.rig)

    def _one_each(self, actions: NDArray[Any]) -> NDArray[Any]:
        if actions.size != self.count:
            raise UprightError(f"each of {self.count} carts takes one action; got {actions.size}")
        return actions.ravel()


def greedy(q_values: Callable[[Floats], Floats], heads: Sequence[Head]) -> Controller:
    """Takes each head's best force. `q_values` gives the heads' values side by side."""
    forces, which = np.array([head.forces for head in heads]), np.arange(len(heads))
    return lambda seen: forces[which, q_values(seen).reshape(-1, *forces.shape).argmax(2)]
