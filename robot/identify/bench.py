"""Lifted wheels replayed through the motor model that training uses, many short clips at once."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from upright.models.robot import AT_REST, PERIOD
from upright.network import Floats
from upright.robot.identify.logs import Trace

STEPS = 300  # in a clip
MOST_CLIPS = 64  # spread over a long log; more would add time and no certainty
LONGEST_DELAY = 0.1
SPEED_SPAN = 0.02  # s over which counts are turned into a speed

Value = TypeVar("Value")


class Motor(NamedTuple, Generic[Value]):
    """Each field is one number, or a column of candidates."""

    free_speed: Value  # rad/s
    mismatch: Value
    dead_band: Value
    friction: Value
    friction_gap: Value  # left less right, so that it cannot pass for something else
    stiction: Value
    lag: Value
    delay: Value
    braking: Value  # share of the back-EMF that acts at zero duty: near 0 if the driver coasts


@dataclass(frozen=True, eq=False)
class Clip:
    """A piece of a trace. Each speed is the mean from `since` to `until`, counted in steps."""

    side: int
    start: float  # s
    duty: Floats  # mean of each step, with the longest delay to spare at both ends
    first_speed: float
    since: Floats
    until: Floats
    speed: Floats


def cut(traces: Sequence[Trace], tick: float) -> tuple[list[Clip], float]:
    """Clips in which something happens, and the seconds in one of their steps."""
    step = max(PERIOD, min(float(np.median(np.diff(trace.time))) for trace in traces) / 10)
    pieces = [(trace, rows) for trace in traces for rows in _pieces(trace, STEPS * step)]
    changing = [(trace, rows) for trace, rows in pieces if np.ptp(trace.duty[rows]) > 0]
    pieces = (
        changing if len(changing) > MOST_CLIPS / 2 else [p for p in pieces if p[0].duty[p[1]].any()]
    )
    chosen = np.unique(np.linspace(0, len(pieces) - 1, min(len(pieces), MOST_CLIPS)).astype(int))
    return [_clip(*pieces[i], step, tick) for i in chosen], step


class Bench:
    """Clips side by side, with their measurements end to end."""

    def __init__(self, clips: Sequence[Clip], step: float, *, paired: bool) -> None:
        self.step = step
        self.side = np.array([clip.side * paired for clip in clips])
        self.duty = np.column_stack([clip.duty for clip in clips])
        self.first_speed = np.array([clip.first_speed for clip in clips])
        self.clip = np.repeat(np.arange(len(clips)), [len(clip.speed) for clip in clips])
        self.since, self.until, self.measured = (
            np.concatenate([getattr(clip, name) for clip in clips])
            for name in ("since", "until", "speed")
        )
        self.top = float(np.quantile(np.abs(self.measured), 0.98))  # not of a glitch

    @property
    def shows_stops(self) -> bool:
        """Whether a fast wheel is ever left undriven, which alone tells friction from dead band."""
        duty = self.duty[self.since.astype(int) + (len(self.duty) - STEPS) // 2, self.clip]
        undriven = (duty * np.sign(self.measured) < 0.02) & (np.abs(self.measured) > self.top / 5)
        return bool(undriven.sum() > 5)

    def simulate(self, candidates: Floats) -> Floats:
        """(candidates, measurements) speeds, for one `Motor` to a row."""
        motor = Motor(*candidates.T[..., None])
        late, past = motor.delay[:, 0] / self.step, (len(self.duty) - STEPS) // 2
        duty = self.duty[:, None]
        sent = (duty - np.clip(duty, -motor.dead_band, motor.dead_band)) / (1 - motor.dead_band)
        sources = np.arange(STEPS)[:, None] + past - late, np.arange(len(late))
        acting = _between(sent, *sources)
        braking = _between(np.where(sent == 0, motor.braking, 1), *sources)
        kept = np.exp(-braking * self.step / motor.lag)
        # The speed that a torque of the whole stall torque adds in one step.
        gain = (1 - kept) / braking * motor.free_speed / (1 - motor.friction)
        drive = gain * acting * (1 + self.side * motor.mismatch / 2)
        friction = gain * np.maximum(motor.friction + self.side * motor.friction_gap / 2, 0)
        # Left out where the drive plainly overcomes it, or it could stand in for the delay.
        holds = np.abs(drive) < friction + gain * (motor.stiction + 2 * AT_REST)
        stiction, rest = gain * motor.stiction * holds, AT_REST * motor.free_speed
        speed = np.empty((STEPS + 1, *drive.shape[1:]))
        speed[0] = self.first_speed
        for i in range(STEPS):
            free = kept[i] * speed[i] + drive[i]
            grip = friction[i] + stiction[i] * (np.abs(speed[i]) < rest)
            speed[i + 1] = free - np.minimum(np.maximum(free, -grip), grip)
        angle = (np.cumsum(speed, axis=0) - speed / 2).transpose(0, 2, 1)
        turned = _between(angle, self.until, self.clip) - _between(angle, self.since, self.clip)
        return np.asarray(turned.T / (self.until - self.since))


def _between(series: Floats, at: Floats, column: NDArray[np.intp]) -> Floats:
    """`series[at, column]` for fractional rows."""
    row = np.minimum(at.astype(int), len(series) - 2)
    weight = (at - row)[..., None]
    below = series[row, column]
    return np.asarray(below + (series[row + 1, column] - below) * weight)


def _pieces(trace: Trace, length: float) -> Iterator[slice]:
    starts = np.flatnonzero(np.diff((trace.time - trace.time[0]) // length, prepend=-1))
    for start, stop in itertools.pairwise([*starts.tolist(), len(trace.time)]):
        if stop - start > 4 and trace.time[stop - 1] - trace.time[start] > length / 20:
            yield slice(start, stop)


def _clip(trace: Trace, rows: slice, step: float, tick: float) -> Clip:
    time, start = trace.time, trace.time[rows.start]
    margin = np.ceil(LONGEST_DELAY / step) + 1
    edges = start + step * np.arange(-margin, STEPS + margin + 1)
    near = slice(max(np.searchsorted(time, edges[0]) - 1, 0), np.searchsorted(time, edges[-1]))
    at, motion = (time[rows] - start) / step, trace.motion[rows]
    usual = float(np.median(np.diff(time[rows])))
    if trace.is_angle:
        fastest = np.abs(motion[2:] - motion[:-2]).max() / (2 * usual)
        # A coarse encoder needs longer to count enough.
        span = np.clip(20 * tick / max(fastest, 1e-9), SPEED_SPAN, 2.5 * SPEED_SPAN)
        skip = int(np.clip(round(span / usual), 1, len(at) - 2))
        since, until = at[:-skip], at[skip:]
        speed = (motion[skip:] - motion[:-skip]) / (until - since) / step
        around = [max(rows.start - (skip + 1) // 2, 0), rows.start + (skip + 1) // 2]
        first_speed = (np.diff(trace.motion[around]) / np.diff(time[around]))[0]
    else:
        since, until, speed = np.maximum(at - 0.5, 0), at + 0.5, motion
        first_speed = np.median(trace.motion[[max(rows.start - 1, 0), rows.start, rows.start + 1]])
    # Before a log begins, a wheel at rest had no duty, and a turning one had the first.
    before = trace.duty[near.start] * (near.start > 0 or abs(first_speed) > np.abs(speed).max() / 5)
    knots = np.concatenate(
        [[min(edges[0], time[near.start]) - step], time[near], [edges[-1] + step]]
    )
    integral = np.cumsum(np.diff(knots, prepend=knots[0]) * np.r_[0, before, trace.duty[near]])
    duty = np.diff(np.interp(edges, knots, integral)) / step
    thinned = slice(None, None, max(int(step / usual / 2), 1))
    return Clip(
        trace.side, start, duty, first_speed, since[thinned], until[thinned], speed[thinned]
    )
