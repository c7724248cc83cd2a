"""The Gymnasium faces of a batched task: one env, or a vector of them.

As with Gymnasium's own MuJoCo envs, a pickle or a copy is a new env with the same settings.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from upright.envs.camera import Camera
from upright.envs.task import Flags, Task
from upright.errors import UprightError, suggest
from upright.network import Floats

Info = dict[str, Any]
TaskFactory = Callable[..., Task]


def render_metadata(task: Task, render_mode: str | None) -> dict[str, Any]:
    if render_mode not in (None, "rgb_array"):
        raise UprightError(f"unknown render mode {render_mode}; use rgb_array")
    return {"render_modes": ["rgb_array"], "render_fps": round(1 / task.period)}


def _make(task: TaskFactory | str, count: int, settings: dict[str, Any]) -> Task:
    if "seed" in settings:  # the task would take it, and the first reset would discard it
        raise UprightError("seed an env with reset(seed=...), not when making it")
    factory: TaskFactory = resolve_name(task) if isinstance(task, str) else task
    return factory(count, **settings)


def _masked(values: Info, mask: Flags) -> Info:
    """A vector env's `info`, in which `_NAME` flags the envs that have a NAME."""
    return values | {f"_{name}": mask for name in values}


class TaskEnv(gymnasium.Env[NDArray[Any], Any], EzPickle):
    """A batch of one. `task` is a task's class or "module:Class"; `settings` go to it.

    `info` holds the named terms of the reward.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (Gymnasium reads it from the class)

    def __init__(
        self, task: TaskFactory | str, render_mode: str | None = None, **settings: Any
    ) -> None:
        EzPickle.__init__(self, task, render_mode, **settings)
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


class TaskVectorEnv(VectorEnv[Floats, NDArray[Any], NDArray[Any]], EzPickle):
    """By default an episode restarts in the step that ends it, and `info` holds its `final_obs`.

    Gymnasium's observation wrappers refuse that, and need another `autoreset_mode`.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self,
        task: TaskFactory | str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        **settings: Any,
    ) -> None:
        EzPickle.__init__(self, task, num_envs, render_mode, autoreset_mode, **settings)
        try:
            self._mode = AutoresetMode(autoreset_mode)
        except ValueError:
            hint = suggest(str(autoreset_mode), [mode.value for mode in AutoresetMode])
            raise UprightError(f"no autoreset mode {autoreset_mode}; {hint}") from None
        self.task, self.num_envs = _make(task, num_envs, settings), num_envs
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = render_metadata(self.task, render_mode)
        self.metadata["autoreset_mode"], self.render_mode = self._mode, render_mode
        self._camera = Camera(self.task.scene)
        self._seen = np.zeros((num_envs, *self.task.observation_space.shape), np.float32)
        self._waiting = np.zeros(num_envs, bool)  # ended, and to restart in the next step

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Restart every episode, or those flagged in `options["reset_mask"]`."""
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise UprightError(f"reset_mask is {self.num_envs} booleans, at least one of them true")
        super().reset(seed=seed)
        self.task.rng = self.np_random
        self._seen[mask], self._waiting[mask] = self.task.reset(mask.nonzero()[0]), False
        return self._seen.copy(), {}

    def step(self, actions: NDArray[Any]) -> tuple[Floats, Floats, Flags, Flags, Info]:
        observation, reward, terminated, truncated, terms = self.task.step(np.asarray(actions))
        info = _masked(terms, ~self._waiting)
        if (ids := self._waiting.nonzero()[0]).size:
            observation[ids] = self.task.reset(ids)
            for values in (reward, terminated, truncated, *terms.values()):
                values[ids] = 0
        ended = terminated | truncated
        if self._mode is AutoresetMode.NEXT_STEP:
            self._waiting = ended
        elif self._mode is AutoresetMode.SAME_STEP and (ids := ended.nonzero()[0]).size:
            final = np.full(self.num_envs, None)
            final[ids] = np.fromiter(observation[ids], object, len(ids))
            info |= _masked({"final_obs": final, "final_info": _masked(terms, ended)}, ended)
            observation[ids] = self.task.reset(ids)
        self._seen[:] = observation
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return tuple(map(self._camera.shoot, self.task.poses())) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self._camera.close()
