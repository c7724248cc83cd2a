"""Writes the inputs of table.py into the working folder. No other benchmark or test uses them."""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

import upright
from upright.envs.bot.policy import Policy
from upright.export.onnx_writer import to_onnx
from upright.models.mjcf import bot_spec
from upright.network import Layer, Network

SHORT = """
policy = { start_from_lqr = true, symmetric = true }
phases = [{ name = "stand", steps = 16384, learning_rate = [1e-4, 0], gate = { robots = 8 } }]
"""
rng = np.random.default_rng(0)


def network(inputs, weights):
    width = round(weights**0.5 - inputs / 2 - 1)
    sizes = pairwise([inputs, width, width, 2])
    return Network(
        tuple(Layer(rng.normal(0, a**-0.5, (b, a)), np.zeros(b), "tanh") for a, b in sizes)
    )


Path("short.toml").write_text(SHORT)
upright.lqr(out="run")
for weights in (2500, 25_000):
    Path(f"{weights}.onnx").write_bytes(to_onnx(network(6, weights), {}))
    run = upright.lqr(out=f"run-{weights}")
    Policy(run.policy.robot, network(18, weights)).save(run.path / "controller.json")
for bodies in (3, 30):
    spec = bot_spec(upright.load_robot("kit"))
    for _ in range(bodies - 3):
        part = spec.body("chassis").add_body(pos=rng.uniform(0, 0.03, 3))
        part.add_geom(size=[0.005, 0, 0])
    Path(f"{bodies}.xml").write_text(spec.to_xml())
for seconds in (360, 3600):
    maker = Path(__file__).with_name("identification.py")
    subprocess.run([sys.executable, maker, "log", str(seconds), f"{seconds}.csv"], check=True)
