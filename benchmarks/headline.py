"""The headline: whole `upright train` processes against stock Stable-Baselines3, side by side."""

import tempfile
import time
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
import tyro
from processes import measure, upright
from threadpoolctl import threadpool_limits

from upright import evaluate, load_policy
from upright.evaluation.scores import SCORES
from upright.training.history import read_history
from upright.training.run import Run

TUTORIAL_STEPS = 40_000_000
BOT = "upright/BalanceBot-v0"
# The tutorial's PPO settings, on a smaller task than its own, which flatters the baseline.
STOCK = """
import time
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

env = make_vec_env("InvertedPendulum-v5", 8, seed=0, env_kwargs={"frame_skip": 1})
ppo = PPO("MlpPolicy", env, batch_size=512, policy_kwargs={"net_arch": [48, 48]}, seed=0)
began = time.perf_counter()
print(ppo.learn(65_536).num_timesteps / (time.perf_counter() - began))
"""


def step_time(env, act, steps):
    """Mean seconds in `env.step`, under a controller that keeps episodes going."""
    observation, spent = env.reset(seed=0)[0], 0.0
    for _ in range(steps):
        action, start = act(observation), time.perf_counter()
        observation, _, terminated, truncated, _ = env.step(action)
        spent += time.perf_counter() - start
        if np.ndim(terminated) == 0 and (terminated or truncated):
            observation = env.reset()[0]
    return spent / steps


@threadpool_limits.wrap(1, "blas")  # or the actor's idle BLAS threads spin against the physics
def env_speeds(robots=1024, steps=400):
    """Prints the envs against their yardsticks, and returns the rate of bare physics."""
    network = load_policy().network
    single = step_time(gymnasium.make(BOT), lambda seen: network(seen[None])[0], 5000)
    gains = np.float32([[0.1, 3, 0.2, 0.3]])
    pendulum = step_time(gymnasium.make("InvertedPendulum-v5"), gains.dot, 5000)
    print(f"single env      {single * 1e6:.0f} µs a step, {single / pendulum:.1f}x the pendulum")

    vector, physics = gymnasium.make_vec(BOT, robots), []
    sim = vector.unwrapped.task.plant.sim
    bare_step = sim.step

    def timed_step(**options):
        start = time.perf_counter()
        bare_step(**options)
        physics.append(time.perf_counter() - start)

    sim.step = timed_step
    rate = robots / step_time(vector, network, steps)
    bare = robots * steps / sum(physics)
    print(f"vector env      {rate:,.0f} steps/s, {rate / bare:.0%} of bare physics at {bare:,.0f}")
    return bare


def main(
    seeds: int = 3,
    curriculum: str = "default",
    robots: tuple[str, ...] = ("bala2",),
    score: bool = True,
    keep: Path | None = None,
) -> None:
    """Run it with nothing else busy. benchmarks/table.py times every other command.

    Args:
        seeds: How many trainings of each robot, from seed 0.
        curriculum: A built-in curriculum or a file.
        robots: Built-in robots, or files such as benchmarks/random_robots.py writes.
        score: Evaluate each controller, and the LQR.
        keep: Leave the runs in this folder.
    """
    physics_rate, scratch = env_speeds(), tempfile.TemporaryDirectory()
    stock_rate = float(measure(["-c", STOCK], Path()).output.split()[-1])
    stock = TUTORIAL_STEPS / stock_rate
    print(f"stock SB3       {stock_rate:,.0f} steps/s: {stock:,.0f} s for the tutorial's steps")
    times = []
    for robot in robots:
        for seed in range(seeds):
            out = Path(keep or scratch.name, f"{Path(robot).stem}-{seed}")
            options = ("--robot", robot, "--curriculum", curriculum, "--seed", seed, "--out", out)
            cost = measure(upright("train", *options), Path())
            if cost.status:
                print(f"{out.name:16}{cost.output.splitlines()[-1]}", flush=True)
                continue
            times.append(cost.seconds)
            steps = read_history(Run.open(out))[-1].rounds[-1].steps
            print(
                f"{out.name:16}{cost.seconds:.1f} s, 1/{stock / cost.seconds:.0f} of stock, "
                f"{cost.megabytes:.0f} MB, {steps:,} steps, "
                f"{steps / cost.seconds / physics_rate:.0%} of bare physics",
                flush=True,
            )
            for one in evaluate(out).controllers if score else ():
                amounts = (f"{k} {SCORES[k].amount(v.value)}" for k, v in one.scores.items())
                print(f"  {one.name:14}" + ", ".join(amounts))
    print(f"{len(times)} of {seeds * len(robots)} passed every gate")
    if times:
        print(f"median          {median(times):.1f} s, 1/{stock / median(times):.0f} of stock")


if __name__ == "__main__":
    tyro.cli(main)
