"""Gymnasium's own CartPole-v1, as a batched task."""

import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from gymnasium.envs.registration import spec

from upright.envs.cartpole.forces import ForceTask
from upright.envs.cartpole.task import balance_head
from upright.envs.task import Ids, Outcome
from upright.models.cartpole import GYMNASIUM, STATE
from upright.network import Floats

NAME = "CartPole-v1"
USUAL_STATE = np.array([1.2, 1, 0.2, 1])


class ClassicTask(ForceTask):
    """Its angle has the opposite sign to that of our own cart-poles: positive leans towards +x."""

    def __init__(self, count: int = 1, seed: int | None = None) -> None:
        steps = spec(NAME).max_episode_steps
        assert steps is not None
        head = balance_head(GYMNASIUM, 2, np.diag(1 / USUAL_STATE))
        super().__init__(count, seed, GYMNASIUM, STATE, [head], steps)
        self._env = CartPoleVectorEnv(count, steps)
        self._env.reset(seed=0)

    @property
    def state(self) -> Floats:
        """(count, 4), and live."""
        assert self._env.state is not None
        state: Floats = self._env.state.T
        return state

    def reset(self, ids: Ids) -> Floats:
        # The env would restart these by itself, but only by wasting their next step.
        env = self._env
        self.state[ids] = self.rng.uniform(env.low, env.high, (len(ids), 4))
        env.steps[ids] = env.prev_done[ids] = self.age[ids] = 0
        return self.state[ids].astype(np.float32)

    def push(self, forces: Floats) -> Outcome:
        self.age += 1
        observation, reward, terminated, truncated, _ = self._env.step((forces[:, 0] > 0) * 1)
        return Outcome(observation, reward, terminated, truncated, {})

    def jolt(self, cart: int, speed: float) -> None:
        self.state[cart, 1::2] += speed * np.array([1, -self.rig.spin_per_speed])

    def poses(self) -> Floats:
        return self.state[:, ::2] * (1, -1)
