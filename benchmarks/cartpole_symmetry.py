"""Steps and seconds that DQN needs on CartPole-v1: with and without symmetry, and against RL Zoo.

Every arm has the default settings and the same gradient steps. Ten greedy episodes are played every
512 steps, and a seed has solved the task once they average 475 twice running.
"""

import time
from collections.abc import Callable

import gymnasium
import numpy as np
import tyro
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from upright.envs.cartpole.classic import NAME, ClassicTask
from upright.envs.cartpole.forces import Controller, greedy
from upright.envs.cartpole.trial import play
from upright.training.cartpole.curriculum import load_curriculum
from upright.training.cartpole.learner import DqnLearner
from upright.training.modules import as_function, one_thread

EVERY, EPISODES, SOLVED = 512, 10, 475
DEFAULT = load_curriculum("cartpole-v1")
ARMS: dict[str, dict[str, object]] = {
    "none": {"symmetry": "none"},
    "network": {"symmetry": "network"},
    "augment": {"symmetry": "augment"},
    "none-double-batch": {"symmetry": "none", "batch_size": 2 * DEFAULT.dqn.batch_size},
    "network-pole": {"symmetry": "network", "mirror": "pole"},
    "augment-pole": {"symmetry": "augment", "mirror": "pole"},
}


class Judge:
    """Applies the protocol to one seed's training."""

    def __init__(self, seed: int) -> None:
        self.task, self.streak = ClassicTask(EPISODES, 2**31 + seed), 0

    def solved(self, controller: Controller) -> bool:
        self.streak = self.streak + 1 if play(self.task, controller).steps.mean() >= SOLVED else 0
        return self.streak == 2


def steps_to_solve(arm: str, seed: int, limit: int) -> float:
    """Infinite for a seed that has not solved it within `limit` steps."""
    curriculum, judge = DEFAULT.updated({"dqn": ARMS[arm]}), Judge(seed)
    learner, (phase,) = DqnLearner(curriculum, seed), curriculum.phases
    learner.model.set_logger(Logger(None, []))
    learner.begin(phase, seed)
    for number in range(limit // EVERY):
        learner.train(phase, number, lambda steps: None)
        if judge.solved(learner.controller()):
            return learner.model.num_timesteps
    return np.inf


def symmetry(
    arms: tuple[str, ...] = tuple(ARMS), seeds: int = 20, first_seed: int = 0, limit: int = 15_360
) -> None:
    """Median steps to solve, and the first arm's over each other's with a 95% bootstrap interval.

    An unsolved seed counts as `limit`.
    """
    rng, baseline = np.random.default_rng(0), None
    for arm in arms:
        steps = np.array([steps_to_solve(arm, first_seed + i, limit) for i in range(seeds)])
        capped = np.minimum(steps, limit)
        medians = np.median(capped), np.median(rng.choice(capped, (10_000, seeds)), 1)
        baseline = baseline or medians
        low, high = np.percentile(baseline[1] / medians[1], (2.5, 97.5))
        print(
            f"{arm:18} solved {np.isfinite(steps).sum():2}/{seeds}  median {medians[0]:6,.0f}  "
            f"ratio {baseline[0] / medians[0]:.2f} ({low:.2f} to {high:.2f})  "
            f"rounds {np.sort(capped // EVERY).astype(int).tolist()}",
            flush=True,
        )


class _StopWhenSolved(BaseCallback):
    def __init__(self, judge: Judge) -> None:
        super().__init__()
        self.judge = judge

    def _on_step(self) -> bool:
        assert isinstance(self.model, DQN)
        controller = greedy(as_function(self.model.q_net), self.judge.task.heads)
        return bool(self.num_timesteps % EVERY) or not self.judge.solved(controller)


def zoo_steps(seed: int) -> float:
    """Stock SB3 with RL Zoo's settings, stopped as soon as it has solved the task."""
    model = DQN(
        "MlpPolicy",
        gymnasium.make(NAME),
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        gamma=0.99,
        target_update_interval=10,
        train_freq=256,
        gradient_steps=128,
        exploration_fraction=0.16,
        exploration_final_eps=0.04,
        policy_kwargs={"net_arch": [256, 256]},
        seed=seed,
        device="cpu",
    )
    judge = Judge(seed)
    model.learn(50_000, _StopWhenSolved(judge))
    return model.num_timesteps if judge.streak == 2 else np.inf


def zoo(seeds: int = 5, first_seed: int = 0) -> None:
    """Seconds to solve for the default and for RL Zoo's settings, leaving out imports."""
    steps_to_solve("network", 0, EVERY)  # torch loads more of itself on first use
    trainers: dict[str, Callable[[int], float]] = {
        "default": lambda seed: steps_to_solve("network", seed, 50_000),
        "RL Zoo": zoo_steps,
    }
    for name, train in trainers.items():
        for seed in range(first_seed, first_seed + seeds):
            wall, cpu = time.perf_counter(), time.process_time()
            steps = train(seed)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(
                f"{name:8} seed {seed}: {steps} steps, {wall:.1f} s ({cpu:.1f} s of CPU)",
                flush=True,
            )


if __name__ == "__main__":
    with one_thread():
        tyro.extras.subcommand_cli_from_dict({"symmetry": symmetry, "zoo": zoo})
