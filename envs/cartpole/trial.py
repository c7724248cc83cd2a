"""Judging a controller in closed loop."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from upright.envs.cartpole.forces import Controller, ForceTask
from upright.envs.task import Check, Flags
from upright.network import Floats
from upright.settings import Settings, Share


@dataclass(frozen=True)
class Episodes:
    """One episode of each simulation in a batch."""

    steps: NDArray[np.int_]  # counting the one that ended it
    fell: Flags  # this cart; in a fight, a game also ends with the rival's fall
    returns: Floats
    # If recorded: (steps, count, ...), and meaningless after an episode's end.
    observations: Floats
    forces: Floats

    @property
    def running(self) -> Flags:
        """(steps, count): which records belong to an episode."""
        return np.arange(len(self.forces))[:, None] < self.steps


def play(task: ForceTask, controller: Controller, *, record: bool = False) -> Episodes:
    """Run one fresh episode in each of the task's simulations."""
    seen, running = task.reset(task.everyone), np.ones(task.count, bool)
    steps, fell, returns = np.zeros(task.count, int), ~running, np.zeros(task.count)
    observations, applied = [], []
    while np.count_nonzero(running):
        forces = controller(seen)
        if record:
            observations.append(seen)
            applied.append(forces)
        outcome = task.push(forces)
        steps += running
        returns += outcome.reward * running
        if np.count_nonzero(ended := running & (outcome.terminated | outcome.truncated)):
            fell[ended] = task.by_head(outcome)[1][ended, 0]
            running &= ~ended
        seen = outcome.observation
    return Episodes(steps, fell, returns, np.array(observations), np.array(applied))


class Gate(Settings):
    """Limits on greedy play from fresh starts. Both are shares of what a perfect episode gets."""

    episodes: Annotated[int, Field(ge=2, le=10_000, multiple_of=2)] = 32  # a game takes two
    lost_steps: Share = 0.02
    lost_reward: Share | None = None

    def examine(self, task: ForceTask, controller: Controller) -> dict[str, Check]:
        played = play(task, controller)
        lost_reward = 1 - played.returns.mean() / (task.steps * task.calm_rewards.sum())
        return {
            "lost_steps": Check(float(1 - played.steps.mean() / task.steps), self.lost_steps),
            "lost_reward": Check(float(lost_reward), self.lost_reward),
        }
