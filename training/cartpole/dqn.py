"""SB3's DQN, with its two inner loops rewritten for batches, several heads and mirrored data."""

import math
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import RolloutReturn, TrainFreq
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from upright.envs.cartpole.forces import ForceTask
from upright.envs.sb3 import TaskVecEnv
from upright.errors import UprightError
from upright.network import Floats
from upright.training.cartpole.behaviour import Behaviour
from upright.training.cartpole.q_network import HeadedPolicy
from upright.training.cartpole.replay import HeadedReplay, Step

HUBER = 0.05  # of a calm future's value; larger errors count only by their size, not its square


class BatchDQN(DQN):
    """Each head's rewards are multiplied by its `reward_scale`. With `augment`, the signs of a
    mirror, each batch is joined by its image. The target network catches up after each rollout.
    """

    policy: HeadedPolicy
    replay_buffer: HeadedReplay
    behaviour: Behaviour
    reward_scale: Floats
    augment: Floats | None = None

    @torch.no_grad()
    def collect_rollouts(  # type: ignore[override]
        self, env: VecEnv, callback: BaseCallback, train_freq: TrainFreq, **unused: Any
    ) -> RolloutReturn:
        assert isinstance(env, TaskVecEnv) and isinstance(env.task, ForceTask)
        assert isinstance(self._last_obs, np.ndarray) and self.ep_info_buffer is not None
        task, seen, steps = env.task, self._last_obs, []
        callback.on_rollout_start()
        for _ in range(train_freq.frequency):
            best = self.policy.q_net.by_head(torch.from_numpy(seen)).numpy().argmax(2)
            choices, forces = self.behaviour.act(seen, best, self.exploration_rate)
            outcome = task.push(forces)
            following, (rewards, over) = outcome.observation.copy(), task.by_head(outcome)
            self._last_obs, _, ended, infos = env.settle(outcome)
            rewards, greedy = self.reward_scale * rewards, (choices == best).all(1)
            steps.append(Step(seen, following, choices, rewards, over, ended, greedy))
            self.ep_info_buffer.extend(infos[i]["episode"] for i in ended.nonzero()[0])
            seen = self._last_obs
        self.replay_buffer.record(steps)
        self.q_net_target.load_state_dict(self.q_net.state_dict())
        taken, episodes = len(steps) * task.count, sum(int(step.ended.sum()) for step in steps)
        self.num_timesteps += taken
        return RolloutReturn(taken, episodes, callback.on_step())

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        policy = self.policy
        self._update_learning_rate(policy.optimizer)
        torch.set_flush_denormal(True)  # Adam's averages for idle units decay into slow numbers
        try:
            for _ in range(gradient_steps):
                seen, following, choices, rewards, discounts = self.draw(batch_size)
                with torch.no_grad():
                    targets = rewards + discounts * policy.q_net_target.by_head(following).amax(2)
                values = policy.q_net.by_head(seen).gather(2, choices[..., None])[..., 0]
                loss = torch.nn.functional.smooth_l1_loss(values, targets, beta=HUBER)
                policy.optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                policy.optimizer.step()
        finally:
            torch.set_flush_denormal(False)
        if not math.isfinite(loss.item()):
            raise UprightError("training diverged: the loss is not finite; lower the learning rate")
        self._n_updates += gradient_steps
        self.logger.record("train/loss", loss.item())

    def draw(self, count: int) -> list[Tensor]:
        """Transitions to learn from, followed with `augment` by their images."""
        seen, following, choices, *worth = batch = self.replay_buffer.draw(count)
        if self.augment is None:
            return batch
        signs, last = torch.from_numpy(self.augment), self.policy.q_net.levels - 1
        image = (seen * signs, following * signs, last - choices, *worth)
        return [torch.cat(pair) for pair in zip(batch, image, strict=True)]

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "behaviour"]
