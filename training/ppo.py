"""SB3's PPO, with its two inner loops rewritten for small networks and large batches.

A test holds its update to SB3's. What goes is the overhead: distribution objects, a critic pass
every step, and Python loops over the envs. The critic has an optimiser of its own, so that it can
learn while the next rollout is collected.
"""

import math
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from upright.errors import UprightError
from upright.training.actor_critic import AsymmetricPolicy
from upright.training.critic import CriticTrainer
from upright.training.descent import descend

LOG_ROOT_TAU = math.log(math.tau) / 2


class BatchPPO(PPO):
    """Rewards are scaled by (1 - gamma), which keeps values near the size of one step's reward."""

    policy: AsymmetricPolicy

    def __init__(
        self, *args: Any, surprise_share: float = 0, critic_rate: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.surprise_share, self.critic_rate = surprise_share, critic_rate

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        with CriticTrainer(self.policy.critic(), self.max_grad_norm) as self._critic:
            return super().learn(*args, **kwargs)

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
    ) -> bool:
        assert isinstance(self._last_obs, np.ndarray) and self._last_episode_starts is not None
        assert self.ep_info_buffer is not None
        buffer, policy, actor = rollout_buffer, self.policy, self.policy.actor_network()
        buffer.reset()
        callback.on_rollout_start()
        noise = torch.randn(buffer.actions.shape)
        buffer.log_probs[:] = self._log_density(noise).numpy()
        buffer.actions[:] = (noise * policy.log_std.exp()).numpy()
        timeouts, last_seen = [], []
        observations, ended = self._last_obs, self._last_episode_starts
        for step in range(n_rollout_steps):
            buffer.observations[step], buffer.episode_starts[step] = observations, ended
            buffer.actions[step] += actor(observations[:, : actor.sizes[0]])
            stepped, buffer.rewards[step], ended, infos = env.step(buffer.actions[step].clip(-1, 1))
            assert isinstance(stepped, np.ndarray)
            self._last_obs = observations = stepped
            self._last_episode_starts = ended
            self.num_timesteps += env.num_envs
            for i in ended.nonzero()[0]:
                self.ep_info_buffer.extend(filter(None, [infos[i].get("episode")]))
                if infos[i].get("TimeLimit.truncated"):
                    timeouts.append((step, i))
                    last_seen.append(infos[i]["terminal_observation"])
            if not callback.on_step():
                return False

        buffer.rewards *= 1 - self.gamma
        self._critic.finish()
        for step, seen in enumerate(torch.from_numpy(buffer.observations)):
            buffer.values[step] = policy.value(seen).numpy()
        if timeouts:  # an episode that ran out of time would have gone on earning
            future = policy.value(torch.from_numpy(np.array(last_seen))).numpy()
            buffer.rewards[tuple(np.array(timeouts).T)] += self.gamma * future
        buffer.compute_returns_and_advantage(policy.value(torch.from_numpy(observations)), ended)
        if self.surprise_share:
            self._discount_surprises(buffer)
        buffer.pos, buffer.full = n_rollout_steps, True
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        policy, buffer = self.policy, self.rollout_buffer
        self._update_learning_rate(policy.optimizer)
        clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        fields = (buffer.observations, buffer.actions, buffer.log_probs, buffer.advantages)
        columns = [torch.from_numpy(field).flatten(0, 1) for field in fields]
        orders = [torch.randperm(len(columns[0])) for _ in range(self.n_epochs)]
        batches = [batch for order in orders for batch in torch.split(order, self.batch_size)]
        for batch in batches:
            seen, actions, old_log_density, advantages = (c.index_select(0, batch) for c in columns)
            noise = (actions - policy.mean_action(seen)) * (-policy.log_std).exp()
            ratio = (self._log_density(noise) - old_log_density).exp()
            if len(batch) > 1:
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
            entropy = policy.log_std.sum()  # up to a constant
            descend(policy.optimizer, -gain.mean() - self.ent_coef * entropy, self.max_grad_norm)
        # Only now: beside the loop above, the two would spend their time waiting for the GIL.
        actor_rate = policy.optimizer.param_groups[0]["lr"]
        rate = actor_rate if self.critic_rate is None else self.critic_rate
        self._critic.fit(columns[0], torch.from_numpy(buffer.returns).flatten(), batches, rate)
        divergence = (ratio - 1 - ratio.log()).mean().item()
        if math.isnan(divergence):
            raise UprightError("training diverged: the loss is not finite; lower the learning rate")
        self._n_updates += self.n_epochs
        fit = explained_variance(buffer.values.flatten(), buffer.returns.flatten())
        self.logger.record("train/explained_variance", fit)
        self.logger.record("train/approx_kl", divergence)
        self.logger.record("train/std", policy.log_std.exp().mean().item())

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_critic"]

    def _discount_surprises(self, buffer: RolloutBuffer) -> None:
        """Clip the largest TD errors inside the advantages.

        Those come from a shove or a new command, not from the action, and they outweigh an
        action's own effect many times over. The critic's targets keep them.
        """
        carry = self.gamma * self.gae_lambda * (1 - buffer.episode_starts[1:])
        errors = buffer.advantages.copy()
        errors[:-1] -= carry * buffer.advantages[1:]
        limit = np.quantile(np.abs(errors), 1 - self.surprise_share)
        buffer.advantages = advantages = errors.clip(-limit, limit, dtype=np.float32)
        for step in reversed(range(len(carry))):
            advantages[step] += carry[step] * advantages[step + 1]

    def _log_density(self, noise: Tensor) -> Tensor:
        """Of actions that lie `noise` deviations from the policy's mean."""
        return -0.5 * noise.square().sum(-1) - (self.policy.log_std + LOG_ROOT_TAU).sum()
