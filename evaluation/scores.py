"""Scores with their 95% intervals, and the limits that a controller must keep to."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri, stdtrit  # scipy.stats takes half a second more to import

from upright.envs.bot.controller import Controller
from upright.evaluation.trials import STANDING, Trials
from upright.models.dynamics import SHOVE_TIME
from upright.network import Floats

TAIL = 0.025  # the chance left outside each end of an interval


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Measure:
    """How a score or a margin is named, shown and compared."""

    title: str
    unit: str
    meaning: str
    more_is_better: bool = False
    scale: float = 1  # from the stored value, which is in SI units or a share, to `unit`

    @property
    def label(self) -> str:
        return f"{self.title}, {self.unit}" if self.unit else self.title

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return "fell"
        return np.format_float_positional(value * self.scale, 3, fractional=False, trim="-")

    def amount(self, value: float) -> str:
        space = "" if self.unit in ("", "%", "°") else " "
        return self.number(value) + (space + self.unit) * math.isfinite(value)


SCORES = {
    "falls": Measure("falls", "%", "Share of robots that fell, standing or driving", scale=100),
    "speed_error": Measure("speed error", "mm/s", "RMS, once a command has settled", scale=1000),
    "yaw_error": Measure("yaw error", "°/s", "The same, for turning", scale=math.degrees(1)),
    "drift": Measure("drift", "mm", "Distance moved while told to stand still", scale=1000),
    "jitter": Measure("jitter", "%", "RMS change of duty between steps, standing", scale=100),
    "shove": Measure("shove", "N", f"Largest push of {SHOVE_TIME} s that is survived", True),
}


def limits(trials: Trials) -> dict[str, float]:
    """The worst scores that pass. They mark a robot that is unsafe or will not obey."""
    speed, yaw = trials.full_stick.tolist()
    return {
        "falls": 0.05,
        "speed_error": 0.25 * speed,
        "yaw_error": 0.25 * yaw,
        "drift": 0.1 * speed * trials.seconds(STANDING),
        "jitter": 0.25,
        "shove": 0.25 * trials.shove_unit,
    }


def score(trials: Trials, controller: Controller) -> dict[str, Estimate]:
    results = trials.drive(controller)
    return {
        "falls": share(results.pop("falls")),
        **{name: median(values) for name, values in results.items()},
        "shove": mean(trials.shove(controller)),
    }


def burdens(trials: Trials, scores: dict[str, Estimate]) -> dict[str, float]:
    """Each score as a multiple of its limit, turned so that anything over 1 fails."""
    ratios = {name: scores[name].value / limit for name, limit in limits(trials).items()}
    return {
        name: (1 / ratio if ratio else math.inf) if SCORES[name].more_is_better else ratio
        for name, ratio in ratios.items()
    }


def share(events: Floats) -> Estimate:
    """With Wilson's interval."""
    count, seen, z = len(events), float(events.sum()), float(ndtri(1 - TAIL))
    reach = z * math.sqrt(seen * (count - seen) / count + z**2 / 4)
    low, high = ((seen + z**2 / 2 + side * reach) / (count + z**2) for side in (-1, 1))
    return Estimate(seen / count, low if seen else 0, high if seen < count else 1)


def median(values: Floats) -> Estimate:
    """The interval is between two of the values, so it holds for any distribution."""
    outside = np.count_nonzero(bdtr(np.arange(len(values)), len(values), 0.5) <= TAIL)
    return Estimate(float(np.median(values)), *np.sort(values)[[outside - 1, -outside]].tolist())


def mean(values: Floats) -> Estimate:
    """With Student's interval."""
    centre, count = float(values.mean()), len(values)
    reach = float(stdtrit(count - 1, 1 - TAIL) * values.std(ddof=1) / math.sqrt(count))
    return Estimate(centre, max(centre - reach, 0), centre + reach)
