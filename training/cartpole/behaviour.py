"""How the carts act while they gather experience."""

import numpy as np
from numpy.typing import NDArray

from upright.envs.cartpole.forces import Controller, ForceTask
from upright.network import Floats

Choices = NDArray[np.int64]
GREEDY = -1


class Behaviour:
    """Epsilon-greedy, with epsilon running from 0 in the first env to twice its rate in the last.

    Some carts then show where good play leads while others try things. A head whose force is too
    weak to matter in one step tries full force, for its `dwell`. With a `partner`, every second
    cart is balanced by that controller instead.
    """

    def __init__(self, task: ForceTask, partner: Controller | None = None) -> None:
        self._task, self._partner = task, partner
        self._forces = np.array([head.forces for head in task.heads])
        self._dwell = np.array([head.dwell for head in task.heads])
        self._boldness = (2 * task.everyone[:, None] + 1) / task.count
        self._trying = np.full((task.count, len(task.heads)), GREEDY)

    def act(self, seen: Floats, best: Choices, rate: float) -> tuple[Choices, Floats]:
        """Each head's choice, and the forces to apply."""
        rng, (heads, levels) = self._task.rng, self._forces.shape
        renew, explore, pick = rng.random((3, *best.shape))
        drawn = np.where(self._dwell > 1, (pick < 0.5) * (levels - 1), (pick * levels).astype(int))
        drawn[explore >= rate * self._boldness] = GREEDY
        self._trying = np.where(renew * self._dwell < 1, drawn, self._trying)
        choices = np.where(self._trying == GREEDY, best, self._trying)
        forces = self._forces[np.arange(heads), choices]
        if self._partner:
            forces[1::2, 0] = self._partner(seen[1::2])[:, 0]
            choices[1::2, 0] = np.abs(forces[1::2, :1] - self._forces[0]).argmin(1)
        return choices, forces
