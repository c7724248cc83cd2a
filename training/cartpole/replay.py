"""Experience for a DQN with several heads, in transitions that span several steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.buffers import ReplayBuffer

from upright.envs.task import Flags
from upright.network import Floats


class Step(NamedTuple):
    """One step of every env. Choices, rewards and `over` have a column for each head."""

    seen: Floats
    following: Floats
    choices: NDArray[np.int64]
    rewards: Floats
    over: Flags  # nothing more can be earned; running out of time is not this
    ended: Flags  # the env's next step is in another episode
    greedy: Flags


class HeadedReplay(ReplayBuffer):
    def __init__(self, *args: Any, heads: int, gamma: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.gamma, shape = gamma, (self.buffer_size, self.n_envs, heads)
        self.actions = np.zeros(shape, np.int64)
        self.rewards, self.discounts = np.zeros((2, *shape), np.float32)

    def record(self, steps: Sequence[Step]) -> None:
        """Each transition runs on through the greedy steps after it, as Watkins's traces do."""
        rows: list[tuple[NDArray[Any], ...]] = []
        for step, later in zip(steps[::-1], [None, *steps[:0:-1]], strict=True):
            following, rewards, discounts = step.following, step.rewards, self.gamma * ~step.over
            if later is not None:
                _, last, _, later_rewards, later_discounts = rows[-1]
                joined = (later.greedy & ~step.ended)[:, None]
                following = np.where(joined, last, following)
                rewards = rewards + joined * discounts * later_rewards
                discounts = discounts * np.where(joined, later_discounts, 1)
            rows.append((step.seen, following, step.choices, rewards, discounts))
        for row in reversed(rows):
            for column, values in zip(self._columns, row, strict=True):
                column[self.pos] = values
            self.pos = (self.pos + 1) % self.buffer_size
            self.full |= self.pos == 0

    def draw(self, count: int) -> list[torch.Tensor]:
        """Observations, those that followed, choices, rewards, and discounts on what follows."""
        picks = torch.randint(self.size() * self.n_envs, (count,))
        return [torch.from_numpy(c).flatten(0, 1).index_select(0, picks) for c in self._columns]

    @property
    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.observations, self.next_observations, self.actions, self.rewards, self.discounts
