"""How much of one hardship a controller survives, with all else as described."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upright.envs.bot.controller import Controller
from upright.envs.bot.rig import Rig, steps_in
from upright.envs.task import Flags
from upright.evaluation.scores import Measure
from upright.evaluation.trials import DESCRIBED, RUNGS, Trials, alternating, highest_rungs

TRIES = 4  # robots on each ladder; half drive, tilt and slope the other way
COURSE = ((2, (0, 0)), (3, (0.8, 0)), (2, (-0.4, 0.6)), (3, (0, 0)))  # response times, stick
RUNAWAY = 0.5  # of full stick: a robot still this fast at the end has not survived
DEGREE = math.radians(1)

MARGINS = {
    "delay": Measure("delay", "ms", "From a reading to its torque, in all", True, 1000),
    "imu_tilt": Measure("IMU tilt", "°", "Mounting error, either way", True, 1 / DEGREE),
    "battery_sag": Measure("battery sag", "%", "Supply voltage lost", True, 100),
    "payload": Measure("payload", "%", "Of the body's mass, carried on top", True, 100),
    "slope": Measure("slope", "°", "Both up and down", True, 1 / DEGREE),
    "friction": Measure("friction", "", "The most slippery floor; rubber on wood is about 0.8"),
}


class Margin(NamedTuple):
    value: float | None  # what every try survived; None if one did not survive the first rung
    best: float | None  # what the luckiest did
    at_top: bool  # the ladder ended before the controller did


class Ladder(NamedTuple):
    """Rung n sets the plant's `setting` to `foot + n * step`, and is reported as `shown`."""

    setting: str
    foot: float
    step: float
    shown: tuple[float, float]  # foot and step
    both_ways: bool = False

    def level(self, rung: int) -> float:
        return self.shown[0] + rung * self.shown[1]


def ladders(trials: Trials) -> dict[str, Ladder]:
    delay = float(np.clip(round(trials.dynamics.fall_time / RUNGS, 3), 0.001, 0.006))
    grip = DESCRIBED.friction[0]
    return {
        "delay": Ladder("extra_delay", 0, delay, (trials.robot.motor.delay, delay)),
        "imu_tilt": Ladder("imu_tilt", 0, DEGREE, (0, DEGREE), both_ways=True),
        "battery_sag": Ladder("motor_gain", 1, -0.03, (0, 0.03)),
        "payload": Ladder("payload", 0, 0.1, (0, 0.1)),
        "slope": Ladder("slope", 0, DEGREE, (0, DEGREE), both_ways=True),
        "friction": Ladder("friction", grip, -0.025, (grip, -0.025)),
    }


def find_margins(trials: Trials, controller: Controller) -> dict[str, Margin]:
    """Every ladder is climbed in one batch, in which each robot has one hardship."""
    table = ladders(trials)
    count = len(table) * TRIES
    everyone, signs = np.arange(count), alternating(count)
    mirror = np.resize([1, 1, -1, -1], (count, 1))
    ranges = DESCRIBED.updated({"extra_delay": (0, RUNGS * table["delay"].step)})

    def survives(rungs: NDArray[np.int_]) -> Flags:
        fixed = {
            ladder.setting: ladder.foot
            + ladder.step * rungs * (everyone // TRIES == row) * (signs if ladder.both_ways else 1)
            for row, ladder in enumerate(table.values())
        }
        plant = trials.plant(count, ranges)
        plant.reset(everyone, fixed)
        # Facing straight up or down any slope, and never in perfect balance, which needs no skill.
        lean = DESCRIBED.start_lean[1] * trials.dynamics.steepest_lean
        plant.place(everyone, plant.balance_pitch - fixed["slope"] + lean, np.zeros(count))
        rig = Rig(plant, controller)
        traces = [trials.hold(rig, responses, mirror * stick) for responses, stick in COURSE]
        speed = traces[-1].motion[-steps_in(trials.seconds(1)) :, :, 0].mean(axis=0)
        stopped: Flags = np.abs(speed) < RUNAWAY * trials.dynamics.speed_limit
        return stopped & ~rig.fallen

    reached = highest_rungs(survives, count).reshape(-1, TRIES).tolist()
    return {
        name: Margin(
            ladder.level(min(rungs)) if min(rungs) else None,
            ladder.level(max(rungs)) if max(rungs) else None,
            min(rungs) == RUNGS,
        )
        for (name, ladder), rungs in zip(table.items(), reached, strict=True)
    }
