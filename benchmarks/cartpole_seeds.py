"""The cart-pole commands over many seeds. TD and DQN are judged in Gymnasium's own physics."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import tyro
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv

from upright import cartpole
from upright.export.onnx_runtime import onnx_function
from upright.network import Floats
from upright.training.cartpole.td import TdConfig, learn

STARTS = 100


def results(train: Callable[..., cartpole.Result], seeds: range) -> Iterator[cartpole.Result]:
    for seed in seeds:
        with TemporaryDirectory() as folder:
            wall, cpu = time.perf_counter(), time.process_time()
            result = train(seed=seed, out=Path(folder, "run"))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"seed {seed}, {wall:.1f} s ({cpu:.1f} s of CPU): {result.summary}", flush=True)
            yield result


def lifetimes(env: CartPoleVectorEnv, push_right: Callable[[Floats], Floats]) -> Floats:
    seen, standing = env.reset(seed=2**31)[0], np.ones(env.num_envs, bool)
    steps = np.zeros(env.num_envs)
    for _ in range(env.max_episode_steps):
        steps += standing
        seen, _, fell, *_ = env.step(push_right(seen).astype(int))
        standing &= ~fell
    return steps


def td(seeds: int = 20, first_seed: int = 0, steps: int = 100_000) -> None:
    """Failed runs, and the share of fresh starts that each saved controller survives."""
    failures, gains = [], []
    for seed in range(first_seed, first_seed + seeds):
        learned = learn(TdConfig(), seed)
        print(f"seed {seed}: balanced after failed runs of {learned.failures} steps", flush=True)
        failures.append(len(learned.failures))
        right = learned.network.layers[0].weight[1, :4]
        gains += [right * (1, 1, -1, -1)] * STARTS  # Gymnasium's angle runs the other way
    env, matrix = CartPoleVectorEnv(len(gains), steps), np.array(gains, np.float32)
    env.tau, env.theta_threshold_radians = 0.01, math.pi / 4
    lasted = lifetimes(env, lambda seen: np.einsum("ij,ij->i", seen, matrix) > 0)
    survival = (lasted == steps).reshape(seeds, STARTS).mean(1)
    print(f"failed runs: median {np.median(failures):g}, most {max(failures)}")
    print(f"survival: mean {survival.mean():.1%}, worst seed {survival.min():.0%}")


def dqn(seeds: int = 20, first_seed: int = 0) -> None:
    """The mean length of fresh CartPole-v1 episodes under each `policy.onnx`."""
    means = []
    for result in results(
        lambda **run: cartpole.dqn("CartPole-v1", quiet=True, **run),
        range(first_seed, first_seed + seeds),
    ):
        q_values = onnx_function((result.path / "policy.onnx").read_bytes())
        env = CartPoleVectorEnv(STARTS)
        lasted = lifetimes(env, lambda seen, q_values=q_values: q_values(seen).argmax(1))
        means.append(lasted.mean())
    print(f"{sum(mean >= 475 for mean in means)} of {seeds} solved; the worst is {min(means):.1f}")


def fight(
    preset: Literal["article", "contested"] = "article", seeds: int = 3, first_seed: int = 0
) -> None:
    """Game lengths against the clone, and results against the strongest LQR."""
    for _ in results(
        lambda **run: cartpole.fight(preset, quiet=True, **run),
        range(first_seed, first_seed + seeds),
    ):
        pass


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"td": td, "dqn": dqn, "fight": fight})
