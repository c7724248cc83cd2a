"""The Gymnasium faces of a batched task: one env, or a vector of them."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from upright.envs.camera import Camera
from upright.envs.task import Flags, Task
from upright.errors import UprightError
from upright.network import Floats

Info = dict[str, Any]
TaskFactory = Callable[..., Task]


def render_metadata(task: Task, render_mode: str | None) -> dict[str, Any]:
    if render_mode not in (None, "rgb_array"):
        raise UprightError(f"unknown render mode {render_mode}; use rgb_array")
    return {"render_modes": ["rgb_array"], "render_fps": round(1 / task.period)}


def _make(task: TaskFactory | str, count: int, settings: dict[str, Any]) -> Task:
    factory: TaskFactory = resolve_name(task) if isinstance(task, str) else task
    return factory(count, **settings)


class TaskEnv(gymnasium.Env[NDArray[Any], Any]):
    """A batch of one. `task` is a task's class or "module:Class"; `settings` go to it.

    `info` holds the named terms of the reward.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (Gymnasium reads it from the class)

    def __init__(
        self, task: TaskFactory | str, render_mode: str | None = None, **settings: Any
    ) -> None:
        self.task = _make(task, 1, settings)
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self.metadata, self.render_mode = render_metadata(self.task, render_mode), render_mode
        self._camera = Camera(self.task.scene)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self.task.rng = self.np_random
        return self.task.reset(self.task.everyone)[0], {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, Info]:
        observation, reward, terminated, truncated, terms = self.task.step(np.asarray(action)[None])
        info = {name: term.item() for name, term in terms.items()}
        return observation[0], reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        return self._camera.shoot(self.task.poses()[0]) if self.render_mode else None

    def close(self) -> None:
        self._camera.close()


class TaskVectorEnv(VectorEnv[Floats, NDArray[Any], NDArray[Any]]):
    """An episode that ends restarts in the same step; its last observation is in `final_obs`."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        task: TaskFactory | str,
        num_envs: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.task, self.num_envs = _make(task, num_envs, settings), num_envs
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = render_metadata(self.task, render_mode)
        self.metadata["autoreset_mode"], self.render_mode = AutoresetMode.SAME_STEP, render_mode
        self._camera = Camera(self.task.scene)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self.task.rng = self.np_random
        return self.task.reset(self.task.everyone), {}

    def step(self, actions: NDArray[Any]) -> tuple[Floats, Floats, Flags, Flags, Info]:
        observation, reward, terminated, truncated, terms = self.task.step(np.asarray(actions))
        everywhere, ended = np.ones(self.num_envs, bool), terminated | truncated
        info: Info = terms | {f"_{name}": everywhere for name in terms}
        if (ids := ended.nonzero()[0]).size:
            final = np.full(self.num_envs, None)
            final[ids] = np.fromiter(observation[ids], object, len(ids))
            info |= {"final_obs": final, "_final_obs": ended}
            info |= {"final_info": {}, "_final_info": ended}
            observation[ids] = self.task.reset(ids)
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return tuple(map(self._camera.shoot, self.task.poses())) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self._camera.close()
