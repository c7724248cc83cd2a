"""The Stable-Baselines3 face of a batched task."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from upright.envs.task import Flags, Outcome, Task
from upright.network import Floats


class TaskVecEnv(VecEnv):
    """Reports each episode's return and length, as SB3's `Monitor` would.

    `terms` holds the named parts of the last step's reward.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.terms: dict[str, Floats] = {}
        self._returns, self._lengths = np.zeros(task.count), np.zeros(task.count, int)
        # Reused, since a thousand new dictionaries a step keep the garbage collector busy.
        self._blank_infos: list[dict[str, Any]] = [{} for _ in range(task.count)]
        super().__init__(task.count, task.observation_space, task.action_space)

    def reset(self) -> NDArray[Any]:
        if self._seeds[0] is not None:
            self.task.rng = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        return self.task.reset(self.task.everyone)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        return self.settle(self.task.step(self._actions))

    def settle(self, outcome: Outcome) -> tuple[Floats, Floats, Flags, list[dict[str, Any]]]:
        """Account for a step of the task, and restart the episodes that it ended."""
        observation, reward, terminated, truncated, self.terms = outcome
        self._returns += reward
        self._lengths += 1
        ended = terminated | truncated
        if any(self._blank_infos):  # a wrapper or a callback has written to some
            self._blank_infos = [{} for _ in range(self.num_envs)]
        infos = self._blank_infos.copy()
        if (ids := ended.nonzero()[0]).size:
            for i, last in zip(ids, observation[ids], strict=True):
                infos[i] = {
                    "terminal_observation": last,
                    "TimeLimit.truncated": not terminated[i],
                    "episode": {"r": float(self._returns[i]), "l": int(self._lengths[i])},
                }
            self._returns[ids] = self._lengths[ids] = 0
            observation[ids] = self.task.reset(ids)
        return observation, reward.astype(np.float32), ended, infos

    def close(self) -> None:
        """A task holds nothing that needs closing."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = None if attr_name == "render_mode" else getattr(self.task, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._refuse_subset(indices)
        setattr(self.task, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        self._refuse_subset(indices)
        return [getattr(self.task, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        # `evaluate_policy` reads the episodes' true returns only from an env that has a `Monitor`.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _refuse_subset(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError("the envs share one task, so this applies to all of them or none")
