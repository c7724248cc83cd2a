"""A cart-pole run to watch and steer."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from upright.envs.cartpole.fight import AGENTS, FightTask
from upright.envs.cartpole.task import CartPoleTask
from upright.errors import UprightError
from upright.evaluation.cartpole_runs import Trained
from upright.evaluation.show import Slider
from upright.export.sources import NETWORK
from upright.network import Floats
from upright.training.history import read_history
from upright.training.run import Run

SHOVE = 0.4  # m/s that a shove gives the cart
TOUR, LEG = (0, 0.7, -0.7), 4  # shares of the reach, and s for each


class CartPoleShow:
    """A `Show` of one cart, or of both in a fight. A shove hits the first."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._stage, trained = self._newest()
        self._controller = trained.controller
        self._task = task = trained.task(2 if isinstance(trained.sample, FightTask) else 1, 0)
        self.model, self.period = task.scene(), task.period
        self.sliders: Mapping[str, Slider] = {}
        if isinstance(task, CartPoleTask):
            self.sliders = {"target": Slider(task.rig.track / 5, "m")}
        self._falls = np.zeros(task.count, int)
        self.reset()

    def reset(self) -> None:
        self._seen = self._task.reset(self._task.everyone)

    def step(self, settings: Mapping[str, float]) -> None:
        task = self._task
        if isinstance(task, CartPoleTask):
            self._seen[:, -1] = settings["target"]
        outcome = task.push(self._controller(self._seen))
        self._seen = outcome.observation
        self._falls += task.by_head(outcome)[1][:, 0]
        # Only a steerable run goes on past its episode's length.
        if outcome.terminated[0] or (outcome.truncated[0] and not self.sliders):
            self.reset()

    def shove(self, direction: int) -> None:
        self._task.jolt(0, direction * SHOVE)

    def script(self, time: float) -> Mapping[str, float]:
        share = TOUR[int(time / LEG + 0.75) % len(TOUR)]
        return {name: share * slider.limit for name, slider in self.sliders.items()}

    def pose(self) -> Floats:
        return np.array(self._task.poses()[0])

    def status(self) -> str:
        if isinstance(self._task, FightTask):
            score = (f"{name} {won}" for name, won in zip(AGENTS, self._falls[::-1], strict=True))
            parts = [f"step {self._task.age[0]}", *score]
        else:
            parts = [f"{self._seen[0, 0]:+.2f} m", f"falls: {self._falls[0]}"]
        return ", ".join(filter(None, [*parts, self._stage]))

    def refresh(self) -> None:
        if self._stage:
            with suppress(UprightError):  # the folder may have been moved: keep what there is
                self._stage, trained = self._newest()
                self._controller = trained.controller

    def _newest(self) -> tuple[str, Trained]:
        """How far training has got if it has not finished, and a controller at least as new."""
        run = self._run
        stage = "" if run.has(NETWORK) else f"unfinished, phases passed: {len(read_history(run))}"
        return stage, Trained.load(run, unfinished=True)
