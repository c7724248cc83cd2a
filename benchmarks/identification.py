"""How well `upright identify` finds a twin's hidden numbers, and whether that helps training.

python benchmarks/identification.py recover [TWINS]       # errors against the hidden truth
python benchmarks/identification.py train [SEED...]       # train on the guess and on the result
python benchmarks/identification.py log SECONDS OUT.csv   # a long log of a BALA2, to time with
"""

import contextlib
import itertools
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from random_robots import random_robot

from upright.errors import GateError
from upright.models.dynamics import Dynamics
from upright.models.guessing import UNMEASURED
from upright.models.robot import PERIOD, Robot, load_robot
from upright.robot.identify import identify
from upright.robot.record import record, record_excitation
from upright.robot.twin import Twin
from upright.training.bot_lqr import design_lqr

BUILT_IN = ("bala2", "kit", "porter")


def guess_and_truth(seed: int) -> tuple[Robot, Robot]:
    """A description as a datasheet would give it, and the robot that is really there."""
    rng = np.random.default_rng(seed)
    robot = load_robot(BUILT_IN[seed]) if seed < len(BUILT_IN) else random_robot(seed)
    guess = robot.updated({"guesses": UNMEASURED, "board": load_robot("kit").board})
    motor, body = guess.motor, guess.body
    lean = Dynamics(guess).balance_pitch + rng.uniform(-0.08, 0.08)
    hidden = {
        "motor": {
            "free_speed": motor.free_speed * rng.uniform(0.65, 1.2),
            "lag": motor.lag * rng.uniform(0.8, 1.8),
            "delay": rng.uniform(0.003, 0.025),
            "dead_band": rng.uniform(0, 0.1),
            "friction": rng.uniform(0.01, 0.08),
            "stiction": rng.uniform(0, 0.06),
            "mismatch": rng.uniform(-0.1, 0.1),
        },
        "body": {"com_forward": -body.com_height * math.tan(lean)},
        "imu": {"gyro_bias": rng.uniform(-0.02, 0.02)},
    }
    return guess, guess.updated(hidden)


def log_twin(guess: Robot, truth: Robot, folder: Path, seed: int = 0) -> list[Path]:
    """The excitation, and 20 s of driving under a controller that was designed for the guess."""
    controller = design_lqr(guess)
    twin = Twin(controller, truth, seed=seed)
    twin.stick = (0.4, 0.3)
    driving = record(twin.link(), folder / "driving.csv", seconds=20)
    twin = Twin(controller, truth, seed=seed)
    with contextlib.redirect_stdout(None):  # its instructions to the simulated hand
        lifted = record_excitation(twin.link(), folder / "lifted.csv")
    return [lifted.path, driving.path]


def measured(guess: Robot, truth: Robot, seed: int) -> Robot:
    with tempfile.TemporaryDirectory() as folder:
        result = identify(log_twin(guess, truth, Path(folder), seed), guess)
    if result.undetermined:
        print(f"  not determined: {', '.join(result.undetermined)}")
    return result.robot


def errors(found: Robot, truth: Robot) -> dict[str, float]:
    ours, real = found.motor, truth.motor
    shares = ("dead_band", "friction", "stiction", "mismatch")
    return {
        "speed %": 100 * (ours.free_speed / real.free_speed - 1),
        "lag %": 100 * (ours.lag / real.lag - 1),
        "delay ms": 1000 * (ours.delay - real.delay),
        **{f"{key} %": 100 * (getattr(ours, key) - getattr(real, key)) for key in shares},
        "bias °/s": math.degrees(found.imu.gyro_bias - truth.imu.gyro_bias),
        "balance °": math.degrees(Dynamics(found).balance_pitch - Dynamics(truth).balance_pitch),
    }


def recover(twins: str = "20") -> None:
    rows = []
    for seed in range(int(twins)):
        guess, truth = guess_and_truth(seed)
        row = errors(measured(guess, truth, seed), truth)
        if not rows:
            print(f"{'':10}", *(f"{name:>11}" for name in row))
        rows.append(list(row.values()))
        print(f"{guess.name:10}", *(f"{error:11.2f}" for error in rows[-1]), flush=True)
    print(f"{'worst':10}", *(f"{error:11.2f}" for error in np.abs(rows).max(axis=0)))


def compare_training(*seeds: str) -> None:
    """Both controllers drive the same spread of robots around the truth."""
    from upright.bot import train
    from upright.evaluation.scores import score
    from upright.evaluation.trials import Trials

    for seed in map(int, seeds or "012"):
        guess, truth = guess_and_truth(seed)
        trials = Trials(truth.updated({"guesses": ()}))
        for label, robot in (("guess", guess), ("result", measured(guess, truth, seed))):
            with tempfile.TemporaryDirectory() as folder:
                try:
                    trained = train(robot, out=Path(folder, "run"), quiet=True).policy
                except GateError as error:
                    print(f"{guess.name:10}trained {label:7}  {error}")
                    continue
            for kind, policy in (("trained", trained), ("LQR", design_lqr(robot))):
                scores = (f"{name} {e.value:.3g}" for name, e in score(trials, policy).items())
                print(f"{guess.name:10}{kind:8}{label:7}", *scores, sep="  ", flush=True)


def long_log(seconds: str, out: str) -> None:
    """The twin's two logs over and over, as if the robot had been restarted between them."""
    with tempfile.TemporaryDirectory() as folder:
        logs = [p.read_text().splitlines() for p in log_twin(*guess_and_truth(0), Path(folder))]
    rows = (
        (restarts, line.split(",")[1:-2])
        for restarts, log in enumerate(itertools.cycle(logs))
        for line in log[1:]
    )
    with Path(out).open("w") as file:
        print(logs[0][0], file=file)
        for step, (restarts, cells) in zip(
            range(round(float(seconds) / PERIOD)), rows, strict=False
        ):
            print(f"{step * PERIOD:.6f}", *cells, restarts, 1, sep=",", file=file)


if __name__ == "__main__":
    {"recover": recover, "train": compare_training, "log": long_log}[sys.argv[1]](*sys.argv[2:])
