"""The fight as a PettingZoo parallel env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from upright.envs.camera import Camera
from upright.envs.cartpole.fight import AGENTS, FightTask
from upright.envs.gym import Info, render_metadata
from upright.errors import UprightError
from upright.extras import require
from upright.network import Floats

require("pettingzoo", "fight")
from pettingzoo import ParallelEnv  # noqa: E402


class FightEnv(ParallelEnv[str, Floats, NDArray[np.int64]]):  # type: ignore[misc]
    """An action is a balance level and an attack level. `settings` go to `FightTask`.

    `info` holds the two parts of the reward, and whether this fighter has `fallen`.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.task, self.render_mode = FightTask(2, **settings), render_mode
        self.metadata = {"name": "upright_fight_v0", **render_metadata(self.task, render_mode)}
        self.possible_agents, self.agents = list(AGENTS), list[str]()
        self._levels = [self.task.rules.levels] * 2
        self.observation_spaces = dict.fromkeys(AGENTS, self.task.observation_space)
        self.action_spaces = {agent: spaces.MultiDiscrete(self._levels) for agent in AGENTS}
        self._camera = Camera(self.task.scene)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.MultiDiscrete:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Info | None = None
    ) -> tuple[dict[str, Floats], dict[str, Info]]:
        if seed is not None:
            self.task.rng = np.random.default_rng(seed)
        self.agents = list(AGENTS)
        return _by_agent(self.task.reset(self.task.everyone)), {agent: {} for agent in AGENTS}

    def step(self, actions: dict[str, NDArray[np.int64]]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise UprightError("no game is on; call reset")
        try:
            choices = np.array([actions[agent] for agent in AGENTS])
            numbers = np.ravel_multi_index(tuple(choices.T), self._levels)
        except (KeyError, TypeError, ValueError):
            raise UprightError(
                f"{' and '.join(AGENTS)} each need two whole numbers below {self._levels[0]}"
            ) from None
        observation, reward, terminated, truncated, terms = self.task.step(numbers)
        if terminated[0] or truncated[0]:
            self.agents = []
        facts = {**terms, "fallen": self.task.carts.fallen}
        infos = [{name: fact[side].item() for name, fact in facts.items()} for side in (0, 1)]
        parts = observation, reward.tolist(), terminated.tolist(), truncated.tolist(), infos
        return tuple(map(_by_agent, parts))

    def render(self) -> Any:
        return self._camera.shoot(self.task.poses()[0]) if self.render_mode else None

    def close(self) -> None:
        self._camera.close()


def _by_agent(pair: Any) -> dict[str, Any]:
    return dict(zip(AGENTS, pair, strict=True))
