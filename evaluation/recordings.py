"""Unscored trials that are there to be looked at: a routine, a shove, and a fading battery."""

from typing import NamedTuple

import numpy as np

from upright.envs.bot.controller import Controller
from upright.envs.bot.rig import Rig, Trace, steps_in
from upright.evaluation.trials import DESCRIBED, LEG, SETTLING, Trials
from upright.models.robot import PERIOD
from upright.network import Floats

ROUTINE = {"hold": (0, 0), "forward": (0.8, 0), "turn": (0, 0.6), "stop": (0, 0)}
SHOVE = 0.4  # of the largest that the linear model says can be caught
SUPPLIES = np.linspace(1, 0.4, 13)  # shares of the described voltage


class Recording(NamedTuple):
    """One robot's true motion, which turns to NaN where it falls."""

    time: Floats
    speed: Floats
    yaw_rate: Floats
    lean: Floats  # from the balance point
    duty: Floats  # the mean of the two

    @property
    def distance(self) -> Floats:
        return np.cumsum(self.speed) * PERIOD


def record_routine(trials: Trials, controller: Controller) -> Recording:
    rig = Rig(trials.plant(1, DESCRIBED), controller)
    return _recording(rig, [trials.hold(rig, LEG, stick) for stick in ROUTINE.values()])


def record_shove(trials: Trials, controller: Controller) -> Recording:
    rig = Rig(trials.plant(1, DESCRIBED), controller)
    trials.hold(rig, LEG)
    return _recording(rig, [trials.hold(rig, 1.5 * LEG, shove=SHOVE * trials.shove_unit)])


def battery_speeds(trials: Trials, controller: Controller) -> Floats:
    """The speed kept up at full stick on each of `SUPPLIES`; NaN if it falls, or cannot stop."""
    plant = trials.plant(len(SUPPLIES), DESCRIBED)
    plant.reset(np.arange(plant.count), {"motor_gain": SUPPLIES})
    rig = Rig(plant, controller)
    trials.hold(rig, SETTLING)
    speed = trials.hold(rig, 2 * LEG, (1, 0)).motion[steps_in(trials.seconds(LEG)) :, :, 0]
    trials.hold(rig, LEG)
    return np.where(rig.fallen, np.nan, speed.mean(axis=0))


def _recording(rig: Rig, traces: list[Trace]) -> Recording:
    motion, pitch, duty = (np.concatenate(parts)[:, 0] for parts in zip(*traces, strict=True))
    signals = np.array([*motion.T, pitch - rig.plant.balance_pitch[0], duty.mean(axis=1)])
    if rig.fallen[0]:  # the rig has held its motors at zero since
        signals[:, duty.nonzero()[0].max(initial=0) + 1 :] = np.nan
    return Recording(np.arange(1, len(pitch) + 1) * PERIOD, *signals)
