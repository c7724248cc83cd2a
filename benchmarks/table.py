"""Time and peak memory of each command and public call, at its usual size and at ten times that.

python benchmarks/table.py [WORD...]    # only the rows whose names hold one of the words

It imports nothing large, since a child process's peak memory starts from its parent's.
"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from processes import measure, upright

SINGLE_ENV = """
import gymnasium, upright
env, actor = gymnasium.make("upright/BalanceBot-v0"), upright.load_policy().network
for _ in range({size} // 1000):
    seen = env.reset()[0]
    for _ in range(1000):
        seen = env.step(actor(seen[None])[0])[0]
"""
VECTOR_ENV = """
import gymnasium, upright
env, actor = gymnasium.make_vec("upright/BalanceBot-v0", {size}), upright.load_policy().network
seen = env.reset(seed=0)[0]
for _ in range(200):
    seen = env.step(actor(seen))[0]
"""
CART_ENV = """
import gymnasium, upright
env = gymnasium.make_vec("upright/CartPole-v0", {size})
env.reset(seed=0)
for _ in range(200):
    env.step(env.action_space.sample())
"""
STOCK_PPO = """
from stable_baselines3 import PPO
from upright.envs.bot.task import BalanceTask
from upright.envs.sb3 import TaskVecEnv
PPO("MlpPolicy", TaskVecEnv(BalanceTask(512)), n_steps=32, batch_size=2048).learn({size})
"""
RIG = """
import numpy, upright
from upright.envs.bot.plant import Plant
from upright.envs.bot.rig import Rig
from upright.export.header import policy_header
from upright.export.native import CompiledController
policy, ranges = upright.load_policy(), upright.DomainRandomConfig()
plant = Plant(policy.robot, {size}, ranges, numpy.random.default_rng(0), fine=True)
Rig(plant, CompiledController(policy_header(policy))).run(2, (0.3, 1))
"""
TWIN = """
from upright.robot.record import record
from upright.robot.twin import Twin
with Twin().link() as link:
    record(link, "twin-{size}.csv", seconds={size})
"""

# The name, the command or script, the usual size (None if it has none), and that size's unit.
ROWS = [
    ("--help", "--help", None, ""),
    ("train --help", "train --help", None, ""),
    ("curriculum", "curriculum", None, ""),
    ("train", "train --out trained", None, ""),
    ("lqr", "lqr --out second", None, ""),
    ("export RUN", "export run-{size} --out exported", 2500, "weights"),
    ("export FILE.onnx", "export {size}.onnx --out converted", 2500, "weights"),
    ("eval", "eval --out report-{size} --robots {size}", 32, "robots"),
    ("watch --film", "watch --film {size}.mp4 --seconds {size}", 1, "s"),
    ("sweep", "sweep --curriculum short.toml --seeds {size} --out sweep-{size}", 1, "short run"),
    ("flash --project", "flash run --project project", None, ""),
    ("drive", "drive --port 0 --seconds {size}", 1, "s"),
    ("monitor", "monitor --port {port} --seconds {size}", 1, "s"),
    ("record", "record wifi-{size}.csv --address {address} --seconds {size}", 1, "s"),
    ("check", "check --port {port}", None, ""),
    ("robot new", "robot new new.toml", None, ""),
    ("robot show", "robot show kit", None, ""),
    ("import", "import {size}.xml --out imported-{size}.toml", 3, "bodies"),
    ("identify", "identify {size}.csv --out fit-{size}.toml", 360, "s of log"),
    ("cartpole lqr", "cartpole lqr --out c-lqr", None, ""),
    ("cartpole imitate", "cartpole imitate --out c-imitate", None, ""),
    ("cartpole td", "cartpole td --steps {size} --out td-{size}", 10_000, "steps"),
    ("cartpole dqn", "cartpole dqn --out c-dqn", None, ""),
    ("cartpole fight", "cartpole fight --games {size} --out fight-{size}", 300, "games"),
    ("cartpole compare RUN", "cartpole compare c-lqr --episodes {size}", 20, "episodes"),
    ("`gymnasium.make`", SINGLE_ENV, 2000, "steps"),
    ("`make_vec`, 200 steps", VECTOR_ENV, 1024, "robots"),
    ("`make_vec`, 200 steps", CART_ENV, 1024, "carts"),
    ("Stock PPO on `TaskVecEnv`", STOCK_PPO, 16_384, "steps"),
    ("A compiled header on a `Rig`, 2 s", RIG, 16, "robots"),
    ("`record`, from a `Twin`", TWIN, 60, "s"),
]


@contextmanager
def twin_for(line):
    """The address and the serial port of a running twin, if the command needs either."""
    if "{port}" not in line and "{address}" not in line:
        yield {}
        return
    command = [sys.executable, "-u", *upright("drive", "--port", 0)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as twin:
        try:
            yield {name: twin.stdout.readline().split()[-1] for name in ("address", "port")}
        finally:
            twin.terminate()


def cell(line, size, folder):
    with twin_for(line) as twin:
        line = line.format(size=size, **twin)
        cost = measure(["-c", line] if "\n" in line else upright(*line.split()), folder)
    if cost.status:
        sys.exit(f"{line} failed:\n{cost.output}")
    return f"{cost.seconds:.{2 if cost.seconds < 1 else 1}f} s, {cost.megabytes:.0f} MB"


def main(*words):
    with tempfile.TemporaryDirectory() as folder:
        inputs = Path(__file__).resolve().with_name("table_inputs.py")
        subprocess.run([sys.executable, inputs], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print("| | Usual size | Cost | At ten times that |\n|---|---|---|---|")
        for name, line, size, unit in ROWS:
            if words and not any(word in name for word in words):
                continue
            cells = [f"{size:,} {unit}" if size else "", cell(line, size, folder)]
            cells.append(cell(line, 10 * size, folder) if size else "")
            label = name if "\n" in line else f"`upright {name}`"
            print("|", " | ".join([label, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
