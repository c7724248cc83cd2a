"""PPO on the balance bot, one phase at a time."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import ConstantSchedule

from upright.envs.bot.fusion import TURNING
from upright.envs.bot.policy import ESTIMATORS, Policy
from upright.envs.bot.rewards import Term
from upright.envs.bot.task import BalanceTask
from upright.envs.sb3 import TaskVecEnv
from upright.envs.task import Check
from upright.models.robot import Robot
from upright.training.actor_critic import AsymmetricPolicy
from upright.training.bot_curriculum import BotPhase, Curriculum
from upright.training.bot_lqr import design_lqr, protected_inputs
from upright.training.descent import Adam
from upright.training.ppo import BatchPPO
from upright.training.run import Run
from upright.training.stored import LATEST_POLICY

RESTART_EVERY = 32  # steps


class BotLearner:
    def __init__(
        self,
        run: Run,
        robot: Robot,
        curriculum: Curriculum,
        extra_terms: Mapping[str, Term] | None = None,
    ) -> None:
        self.run, self.robot, self.extra_terms = run, robot, extra_terms
        self.config, self.ppo = curriculum.policy, curriculum.ppo
        self.env = self._make_env(curriculum.phases[0], run.manifest.seed)
        config, inputs = self.config, ESTIMATORS[self.config.estimator].INPUTS
        self.model = BatchPPO(
            AsymmetricPolicy,
            self.env,
            policy_kwargs={
                "actor": [len(inputs), *config.actor],
                "critic": config.critic,
                "activations": (config.activation, config.critic_activation),
                "turning": [name in TURNING for name in inputs] if config.symmetric else None,
                "optimizer_class": Adam,
                "optimizer_kwargs": {"eps": 1e-5},
            },
            seed=run.manifest.seed,
            device="cpu",
            **self.ppo.model_dump(exclude={"n_envs"}),
        )
        self.model.policy.log_std.data[:] = torch.tensor(config.exploration).log()
        if config.start_from_lqr:
            protected = protected_inputs(robot, config.kept_gains)
            self.model.policy.start_as(design_lqr(robot).network, protected)

    def begin(self, phase: BotPhase, seed: int) -> None:
        self.env = self._make_env(phase, seed)
        self.model.set_env(self.env)
        self.model.ent_coef = phase.ent_coef

    def train(self, phase: BotPhase, number: int, advance: Callable[[int], None]) -> None:
        watcher = _Watcher(self.env, phase, number, advance)
        self.model.learn(phase.steps, watcher, reset_num_timesteps=False)

    def examine(self, phase: BotPhase, seed: int) -> dict[str, Check]:
        ranges = phase.randomisation.widened_for(self.robot)
        return phase.gate.examine(self.policy(), ranges, phase.commands, seed)

    def publish(self) -> None:
        self.policy().save(self.run.path / LATEST_POLICY)

    def policy(self) -> Policy:
        """The controller as it stands."""
        network, manifest = self.model.policy.actor_network(), self.run.manifest
        origin = {"design": "PPO", "seed": str(manifest.seed), **manifest.versions}
        return Policy(self.robot, network, self.config.estimator, origin=origin)

    def _make_env(self, phase: BotPhase, seed: int) -> TaskVecEnv:
        return TaskVecEnv(
            BalanceTask(
                self.ppo.n_envs,
                seed,
                robot=self.robot,
                randomisation=phase.randomisation.widened_for(self.robot),
                commands=phase.commands,
                reward=phase.reward,
                episode=phase.episode,
                estimator=self.config.estimator,
                privileged=self.config.privileged_critic,
                extra_terms=self.extra_terms,
            )
        )


class _Watcher(BaseCallback):
    """Sets the learning rate, logs the reward's terms and reports progress, once a rollout."""

    def __init__(
        self, env: TaskVecEnv, phase: BotPhase, number: int, advance: Callable[[int], None]
    ) -> None:
        super().__init__()
        self.env, self.phase, self.number, self.advance = env, phase, number, advance

    def _on_training_start(self) -> None:
        if self.number == 0:
            # Robots run out of time in turns: not all at once, nor one at a time, which is slow.
            task = self.env.task
            ages = task.rng.integers(self.phase.episode.steps, size=task.count)
            task.age[:] = ages - ages % RESTART_EVERY
        self._first = self._reported = self.model.num_timesteps

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        phase, steps = self.phase, self.model.num_timesteps
        share = (self._reported - self._first) / phase.steps
        # Extra rounds repeat the last one's rates, which may end at zero.
        done = (min(self.number, phase.rounds - 1) + share) / phase.rounds
        self.model.lr_schedule = ConstantSchedule(
            float(np.interp(done, (0, 1), phase.learning_rate))
        )
        self.advance(steps - self._reported)
        self._reported = steps
        for name, term in self.env.terms.items():
            self.logger.record(f"reward/{name}", float(term.mean()))
