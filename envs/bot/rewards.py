"""The reward: a weighted sum of named terms, mostly of the simulator's true state."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from upright.envs.task import Flags
from upright.errors import UprightError
from upright.network import Floats
from upright.settings import NonNegative, Positive, Settings


class RewardConfig(Settings):
    """The weight of each term, then the terms' widths. The defaults are the article's."""

    alive: NonNegative = 1
    pitch: NonNegative = 0.5
    pitch_rate: NonNegative = 0.02
    action: NonNegative = 0.01
    smoothness: NonNegative = 0.5
    position: NonNegative = 0.01
    speed_tracking: NonNegative = 1
    yaw_tracking: NonNegative = 1
    speed_precision: NonNegative = 0
    yaw_precision: NonNegative = 0
    distance_keeping: NonNegative = 0
    heading_keeping: NonNegative = 0

    # Shares of full stick. On a BALA2 these two are sigma² = 0.1 in m/s and in rad/s.
    speed_sigma: Positive = 0.632
    yaw_sigma: Positive = 0.158
    precision_width: Positive = 0.1


@dataclass(slots=True)
class Transition:
    """What a term can look at, one robot to a row."""

    config: RewardConfig
    pitch: Floats  # rad from the robot's own balance point
    pitch_rate: Floats  # rad/s
    duty: Floats  # (n, 2) left and right
    last_duty: Floats
    error: Floats  # (n, 2) speed and yaw rate less their commands, in shares of full stick
    stray: Floats  # (n, 2) m from where the stop was commanded; zero while driving
    standing: Flags
    lag: Floats  # (n, 2) the estimator's integrals of the errors, as shares of their bounds


Term = Callable[[Transition], Floats]
_BOTH = np.ones(2)


def alive(t: Transition) -> Floats:
    return t.standing.astype(float)


def pitch(t: Transition) -> Floats:
    return -np.square(t.pitch)


def pitch_rate(t: Transition) -> Floats:
    return -np.square(t.pitch_rate)


def action(t: Transition) -> Floats:
    return -_square_length(t.duty)


def smoothness(t: Transition) -> Floats:
    return -_square_length(t.duty - t.last_duty)


def position(t: Transition) -> Floats:
    return -_square_length(t.stray)


def speed_tracking(t: Transition) -> Floats:
    return np.exp(np.square(t.error[:, 0]) / -(t.config.speed_sigma**2))


def yaw_tracking(t: Transition) -> Floats:
    return np.exp(np.square(t.error[:, 1]) / -(t.config.yaw_sigma**2))


def speed_precision(t: Transition) -> Floats:
    """Unlike a Gaussian, it stays steep down to the last few millimetres a second."""
    return np.exp(np.abs(t.error[:, 0]) / -t.config.precision_width)


def yaw_precision(t: Transition) -> Floats:
    return np.exp(np.abs(t.error[:, 1]) / -t.config.precision_width)


def distance_keeping(t: Transition) -> Floats:
    """Nothing else pays for integral action within PPO's horizon, so it would wear away."""
    return np.exp(np.abs(t.lag[:, 0]) / -0.15)


def heading_keeping(t: Transition) -> Floats:
    return np.exp(np.abs(t.lag[:, 1]) / -0.02)


TERMS: tuple[Term, ...] = (
    *(alive, pitch, pitch_rate, action, smoothness, position),
    *(speed_tracking, yaw_tracking, speed_precision, yaw_precision),
    *(distance_keeping, heading_keeping),
)


def checked(name: str, term: Term) -> Term:
    """A user's term, which is named in an error if its result has the wrong shape."""

    def checked_term(t: Transition) -> Floats:
        if np.shape(values := term(t)) != t.pitch.shape:
            raise UprightError(
                f"the reward term {name} must give one number for each robot, shaped "
                f"{t.pitch.shape}, not {np.shape(values)}"
            )
        return values

    return checked_term


def _square_length(pairs: Floats) -> Floats:
    lengths: Floats = np.square(pairs).dot(_BOTH)  # quicker than a sum along such short rows
    return lengths
