"""DQN on a cart-pole task, one phase at a time."""

from collections.abc import Callable

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import ConstantSchedule

from upright.envs.cartpole.attackers import Tally, alone, duel
from upright.envs.cartpole.forces import Controller, greedy
from upright.envs.sb3 import TaskVecEnv
from upright.envs.task import Check
from upright.network import Floats, Network
from upright.training.cartpole.behaviour import Behaviour
from upright.training.cartpole.curriculum import Curriculum, DqnPhase
from upright.training.cartpole.dqn import BatchDQN
from upright.training.cartpole.lqr import strongest
from upright.training.cartpole.q_network import HeadedPolicy, mirror_signs
from upright.training.cartpole.replay import HeadedReplay
from upright.training.descent import Adam
from upright.training.modules import as_function


class DqnLearner:
    """`on_phase` is given the network after each phase that is passed."""

    def __init__(
        self,
        curriculum: Curriculum,
        seed: int,
        on_phase: Callable[[Network], None] = lambda network: None,
    ) -> None:
        self.curriculum, self._on_phase, config = curriculum, on_phase, curriculum.dqn
        task = curriculum.make_task(curriculum.phases[0].env, config.n_envs, seed)
        self.inputs, self.heads, calm = task.inputs, task.heads, task.calm_rewards
        signs = mirror_signs(task.inputs, config.mirror)
        self.model = BatchDQN(
            HeadedPolicy,
            TaskVecEnv(task),
            replay_buffer_class=HeadedReplay,
            replay_buffer_kwargs={"heads": len(task.heads), "gamma": config.gamma},
            policy_kwargs={
                "heads": task.heads,
                "start": np.sign(calm),  # as if nothing could go wrong, so only trouble is news
                "signs": signs if config.symmetry == "network" else None,
                "net_arch": list(config.net_arch),
                "optimizer_class": Adam,
            },
            seed=seed,
            device="cpu",
            **config.model_dump(exclude={"symmetry", "mirror", "net_arch", "n_envs"}),
        )
        self.model.reward_scale = (1 - config.gamma) / np.abs(calm)  # values then lie within 1
        self.model.augment = signs if config.symmetry == "augment" else None

    def begin(self, phase: DqnPhase, seed: int) -> None:
        model, config = self.model, self.curriculum.dqn
        task = self.curriculum.make_task(phase.env, config.n_envs, seed)
        self.heads = task.heads
        model.set_env(TaskVecEnv(task))
        model.behaviour = Behaviour(task, alone(self._reference()) if phase.sparring else None)
        model.replay_buffer.reset()
        model.learning_starts = model.num_timesteps + config.learning_starts
        self._first = model.num_timesteps

    def train(self, phase: DqnPhase, number: int, advance: Callable[[int], None]) -> None:
        scheduler = _Scheduler(phase, self._first, advance)
        self.model.learn(phase.steps, scheduler, reset_num_timesteps=False)
        episodes = self.model.ep_info_buffer or ()
        for name, key in (("ep_len_mean", "l"), ("ep_rew_mean", "r")) if episodes else ():
            self.model.logger.record(f"rollout/{name}", np.mean([one[key] for one in episodes]))

    def examine(self, phase: DqnPhase, seed: int) -> dict[str, Check]:
        task = self.curriculum.make_task(phase.standard, phase.gate.episodes, seed)
        controller = self.controller()
        checks = phase.gate.examine(task, controller)
        if limits := phase.duel:
            tallies = duel(
                controller, self._reference(), task.rig, phase.standard, limits.games, seed
            )
            total = Tally.total(tallies.values())
            checks["lost"] = Check(total.losses / sum(total), limits.lost)
            checks["not_won"] = Check(1 - total.wins / sum(total), limits.not_won)
        return checks

    def publish(self) -> None:
        self._on_phase(self.network())

    def controller(self) -> Controller:
        return greedy(self.network(), self.heads)

    def q_values(self, observations: Floats) -> Floats:
        """As torch computes them, in the reward's own units."""
        values = as_function(self.model.policy.q_net.by_head)(observations)
        return (values / self.model.reward_scale[:, None]).reshape(len(values), -1)

    def network(self) -> Network:
        return self.model.policy.q_net.as_network(1 / self.model.reward_scale)

    def _reference(self) -> Network:
        return strongest(self.curriculum.rig).network()


class _Scheduler(BaseCallback):
    """Sets the learning and exploration rates, and reports progress, once a rollout."""

    model: BatchDQN

    def __init__(self, phase: DqnPhase, first: int, advance: Callable[[int], None]) -> None:
        super().__init__()
        self.phase, self.first, self.advance = phase, first, advance

    def _on_rollout_start(self) -> None:
        phase, self._before = self.phase, self.model.num_timesteps
        done = min((self._before - self.first) / (phase.steps * phase.rounds), 1)
        rate, self.model.exploration_rate = (
            start + done * (end - start) for start, end in (phase.learning_rate, phase.exploration)
        )
        self.model.lr_schedule = ConstantSchedule(rate)

    def _on_step(self) -> bool:
        self.advance(self.model.num_timesteps - self._before)
        return True
