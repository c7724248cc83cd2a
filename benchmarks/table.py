"""Time and peak memory of each command and public call, at its usual size and at ten times that.

python benchmarks/table.py [WORD...]    # only the rows whose names hold one of the words
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from processes import measure, upright

from upright import load_robot
from upright.export.onnx_writer import to_onnx
from upright.models.mjcf import bot_spec
from upright.network import Layer, Network

SHORT = """
policy = { start_from_lqr = true, symmetric = true }
phases = [{ name = "stand", steps = 16384, learning_rate = [1e-4, 0], gate = { robots = 8 } }]
"""
ENV = """
import gymnasium, upright
env, actor = gymnasium.make_vec("upright/BalanceBot-v0", {}), upright.load_policy().network
seen = env.reset(seed=0)[0]
for _ in range(200):
    seen = env.step(actor(seen))[0]
"""
SINGLE_ENV = """
import gymnasium, upright
env, actor = gymnasium.make("upright/BalanceBot-v0"), upright.load_policy().network
for _ in range({} // 1000):
    seen = env.reset()[0]
    for _ in range(1000):
        seen = env.step(actor(seen[None])[0])[0]
"""
RECORD = """
from upright.robot.record import record
from upright.robot.twin import Twin
with Twin().link() as link:
    record(link, "twin-{0}.csv", seconds={0})
"""


def command(line):
    return lambda size: upright(*line.format(size).split())


def script(code):
    return lambda size: ["-c", code.format(size)]


# name, what makes its arguments, the usual size (None if it has none), and that size's unit
ROWS = [
    ("upright --help", command("--help"), None, ""),
    ("upright train --help", command("train --help"), None, ""),
    ("upright curriculum", command("curriculum"), None, ""),
    ("upright lqr", command("lqr --out second"), None, ""),
    ("upright export RUN", command("export run --out exported"), None, ""),
    ("upright export FILE.onnx", command("export {}.onnx --out exported"), 2500, "weights"),
    ("upright eval", command("eval --out report-{0} --robots {0}"), 32, "robots"),
    ("upright watch --film", command("watch --film {0}.mp4 --seconds {0}"), 1, "s"),
    (
        "upright sweep, of short runs",
        command("sweep --curriculum short.toml --seeds {0} --out sweep-{0}"),
        1,
        "seed",
    ),
    ("upright flash --project", command("flash run --project project"), None, ""),
    ("upright robot new", command("robot new new.toml"), None, ""),
    ("upright robot show", command("robot show kit"), None, ""),
    ("upright import", command("import {0}.xml --out imported-{0}.toml"), 3, "bodies"),
    ("upright identify", command("identify {0}.csv --out fit-{0}.toml"), 45, "s of log"),
    ("upright cartpole lqr", command("cartpole lqr --out c-lqr"), None, ""),
    ("upright cartpole imitate", command("cartpole imitate --out c-imitate"), None, ""),
    ("upright cartpole td", command("cartpole td --steps {0} --out td-{0}"), 10_000, "steps"),
    ("upright cartpole dqn", command("cartpole dqn --out c-dqn"), None, ""),
    (
        "upright cartpole compare RUN",
        command("cartpole compare c-lqr --episodes {}"),
        20,
        "episodes",
    ),
    ("`gymnasium.make`", script(SINGLE_ENV), 2000, "steps"),
    ("`gymnasium.make_vec`, 200 steps", script(ENV), 1024, "robots"),
    ("`record`, from a `Twin`", script(RECORD), 6, "s"),
]


def prepare(folder):
    """Inputs that no other benchmark or test uses."""
    (folder / "short.toml").write_text(SHORT)
    measure(upright("lqr", "--out", "run"), folder)
    rng = np.random.default_rng(0)
    for weights in (2500, 25_000):
        sizes = pairwise([6, *[round(weights**0.5) - 4] * 2, 2])
        layers = (Layer(rng.normal(0, a**-0.5, (b, a)), np.zeros(b), "tanh") for a, b in sizes)
        (folder / f"{weights}.onnx").write_bytes(to_onnx(Network(tuple(layers)), {}))
    for bodies in (3, 30):
        spec = bot_spec(load_robot("kit"))
        for _ in range(bodies - 3):
            part = spec.body("chassis").add_body(pos=rng.uniform(0, 0.03, 3))
            part.add_geom(size=[0.005, 0, 0])
        (folder / f"{bodies}.xml").write_text(spec.to_xml())
    for seconds in ("45", "450"):
        maker = str(Path(__file__).resolve().with_name("identification.py"))
        measure([maker, "log", seconds, f"{seconds}.csv"], folder)


def cell(arguments, folder):
    cost = measure(arguments, folder)
    if cost.status:
        sys.exit(f"{' '.join(arguments)} failed:\n{cost.output}")
    return f"{cost.seconds:.{2 if cost.seconds < 1 else 1}f} s, {cost.megabytes:.0f} MB"


def main(*words):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        prepare(folder)
        print("| | Usual size | Cost | At ten times that |\n|---|---|---|---|")
        for name, arguments, size, unit in ROWS:
            if words and not any(word in name for word in words):
                continue
            cells = [f"{size:,} {unit}" if size else "", cell(arguments(size), folder)]
            cells.append(cell(arguments(10 * size), folder) if size else "")
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
