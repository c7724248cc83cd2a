"""The controller in a cart-pole run folder, with the task that it was made for. No torch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from upright.envs.cartpole.forces import Controller, ForceTask, greedy
from upright.envs.cartpole.task import CartPoleTask
from upright.errors import UprightError
from upright.export.sources import NETWORK, load_network
from upright.models.cartpole import SUTTON, CartPole
from upright.network import Network
from upright.training.cartpole.curriculum import Curriculum
from upright.training.cartpole.lqr import Design
from upright.training.run import Run

LQR, IMITATE, TD, DQN, FIGHT, COMPARE = (
    f"cartpole-{name}" for name in ("lqr", "imitate", "td", "dqn", "fight", "compare")
)
LATEST_NETWORK = "checkpoints/latest.json"  # as of the last phase passed


@dataclass(frozen=True)
class Trained:
    run: Run
    network: Network

    @classmethod
    def load(cls, run: Run, *, unfinished: bool = False) -> Self:
        """With `unfinished`, a run that is still training gives the last phase's network."""
        if run.manifest.kind not in (LQR, IMITATE, TD, DQN, FIGHT):
            raise UprightError(f"{run.path}: a {run.manifest.kind} run has no cart-pole controller")
        if unfinished and not run.has(NETWORK) and run.has(LATEST_NETWORK):
            return cls(run, Network.from_json(run.read_json(LATEST_NETWORK)))
        return cls(run, load_network(run))

    def task(self, count: int, seed: int | None = None) -> ForceTask:
        """With `count` carts, under the conditions that the run ended with."""
        if self.run.manifest.kind in (DQN, FIGHT):
            curriculum = self.run.setting("curriculum", Curriculum)
            return curriculum.make_task(curriculum.phases[-1].standard, count, seed)
        if self.run.manifest.kind == TD:
            return CartPoleTask(count, seed, rig=SUTTON, levels=2, steps=100_000)
        return CartPoleTask(count, seed, rig=self.run.setting("design", Design).rig)

    @property
    def rig(self) -> CartPole:
        return self.sample.rig

    @cached_property
    def sample(self) -> ForceTask:
        return self.task(2)

    @cached_property
    def controller(self) -> Controller:
        """From the task's observations to forces in N."""
        task, direct = self.sample, self.run.manifest.kind in (LQR, IMITATE)
        outputs = 1 if direct else sum(len(head.forces) for head in task.heads)
        if (self.network.sizes[0], self.network.sizes[-1]) != (len(task.inputs), outputs):
            raise UprightError(f"{self.run.path}: its network does not fit its settings")
        return self.network if direct else greedy(self.network, task.heads)
