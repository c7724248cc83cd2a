"""Fitting the motor model to lifted wheels, and judging which of its numbers the logs pin down."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from upright.errors import UprightError
from upright.models.dynamics import RPM, Dynamics
from upright.models.robot import Robot
from upright.network import Floats
from upright.robot.identify.bench import LONGEST_DELAY, STEPS, Bench, Clip, Motor, cut
from upright.robot.identify.findings import MOST_ERROR, WHEELS, Comparison, Estimate, Findings
from upright.robot.identify.logs import Trace

HELD_OUT = 4  # every fourth clip
BATCH = 512  # clips simulated at once; more take memory and are no faster
LEAST_NOISE = 0.004  # of the top speed: no real motor follows the model more closely
MEMORY = 0.1  # s over which errors are alike, so that they count as one measurement
INDEX = {name: index for index, name in enumerate(Motor._fields)}
STICTIONS = np.linspace(0, 0.3, 61)
STICTION_TOLERANCE = 0.011


class Range(NamedTuple):
    low: float
    high: float
    doubt: float  # of the starting value; it only matters where the logs say nothing
    probe: float  # for derivatives: wide enough to see past the model's corners


RANGES = {
    "free_speed": Range(0.1, 10, 1, 1e-3),  # this one and the lag are in their starting values
    "mismatch": Range(-0.5, 0.5, 0.1, 1e-3),
    "dead_band": Range(0, 0.45, 0.1, 3e-3),
    "friction": Range(0, 0.45, 0.1, 1e-3),
    "friction_gap": Range(-0.2, 0.2, 0.02, 1e-3),
    "lag": Range(0.05, 20, 2, 1e-2),
    # Some loggers write a duty beside the speed that it has already caused.
    "delay": Range(-LONGEST_DELAY, LONGEST_DELAY, 0.03, 5e-4),
    "braking": Range(0.01, 1, 1, 1e-2),
}


class Fit(NamedTuple):
    values: Floats  # a `Motor`
    covariance: Floats
    error: float  # rad/s, root mean square


def fit_motors(traces: Sequence[Trace], robot: Robot) -> Findings:
    """Fit three quarters of the clips, test on the rest, and then refine with all of them."""
    clips, step = cut(traces, Dynamics(robot).tick)
    _refuse_if_unexcited(traces, clips)
    paired = {1, -1} <= {clip.side for clip in clips}
    held_out = _held_out(clips)
    everything = Bench(clips, step, paired=paired)
    training = Bench([c for c in clips if c not in held_out] or clips, step, paired=paired)

    braked = _refine(training, _first_guess(training, robot, braking=1))
    coasting = _refine(training, _first_guess(training, robot, braking=0.1), coasts=True)
    coasts = coasting.error < 0.9 * braked.error and coasting.values[INDEX["braking"]] < 0.5
    trained, _ = _with_stiction(training, (coasting if coasts else braked).values, robot)
    trained = _refine(training, trained, coasts=coasts).values
    values, stiction = _with_stiction(everything, trained, robot)
    fit = _refine(everything, values, coasts=coasts)

    misses = fit.error / np.sqrt(np.mean(np.minimum(everything.measured**2, everything.top**2)))
    if not misses < MOST_ERROR:
        raise UprightError(
            f"no motor fits: the best misses the speed by {misses:.0%}. Check that the wheels were "
            f"in the air, that the duty and the speed both have signs, and that counts are running "
            f"totals"
        )
    findings = _judge(fit, stiction, paired=paired, stops=everything.shows_stops)
    shown, what = (held_out, "held-out clips") if held_out else (clips, "too short to hold any out")
    for side in sorted({clip.side for clip in shown}, reverse=True):
        bench = Bench([clip for clip in shown if clip.side == side], step, paired=paired)
        findings.comparisons.append(_compare(bench, trained, f"{WHEELS[side]}, {what}"))
    if coasts:
        findings.notes.append("The logged wheels coast at zero duty; the fit allows for that.")
    return findings


def _refuse_if_unexcited(traces: Sequence[Trace], clips: Sequence[Clip]) -> None:
    if not clips:
        longest = max(np.ptp(trace.time) for trace in traces)
        raise UprightError(
            f"the log is too short: its longest unbroken stretch lasts {longest:.2g} s, and it "
            f"needs a second or so of a driven wheel"
        )
    for side in {clip.side for clip in clips}:
        if np.mean(np.concatenate([c.speed for c in clips if c.side == side]) != 0) < 0.1:
            raise UprightError(
                f"the {WHEELS[side].lower()} never turns; is its encoder connected, and is the "
                f"duty above the dead band?"
            )
    speed = np.abs(np.concatenate([clip.speed for clip in clips]))
    from_rest = min(abs(clip.first_speed) for clip in clips) < 0.2 * np.median(speed)
    if all(np.ptp(trace.duty) < 0.02 for trace in traces) and not from_rest:
        raise UprightError("the duty never changes, so the log is not excited; log some steps")


def _held_out(clips: Sequence[Clip]) -> list[Clip]:
    sides = ([clip for clip in clips if clip.side == side] for side in (1, 0, -1))
    return [clip for own in sides for clip in own[min(2, max(len(own) - 1, 1)) :: HELD_OUT]]


def _with(values: Floats, **changes: Floats | float) -> Floats:
    """A copy with some fields changed; an array for a field makes a row of each of its values."""
    fields = Motor(*values)._asdict() | changes
    return np.stack(np.broadcast_arrays(*fields.values()), axis=-1)


def _cost(bench: Bench, candidates: Floats) -> Floats:
    """Mean square error, in which a glitch counts no more than any other plain miss."""
    batches = np.array_split(candidates, 1 + len(candidates) * len(bench.side) // BATCH)
    misses = (np.abs(bench.simulate(batch) - bench.measured) for batch in batches)
    return np.concatenate([np.mean(np.minimum(m, bench.top / 2) ** 2, axis=1) for m in misses])


def _first_guess(bench: Bench, robot: Robot, braking: float) -> Floats:
    """The best of a coarse grid, since the robot file may describe quite another motor."""
    peak, lags = max(np.abs(bench.duty).max(), 0.05), np.geomspace(0.006, 1.5, 8)
    best: list[tuple[float, Floats]] = []
    dead_bands = peak * np.array([0.02, 0.1, 0.2, 0.35])
    for dead_band, friction in itertools.product(dead_bands, (0.02, 0.1)):
        reached = max((peak - dead_band) / (1 - dead_band) - friction, 0.02) / (1 - friction)
        speed = max(bench.top / reached, 1e-3)
        values = np.array([speed, 0, dead_band, friction, 0, 0, 0, robot.motor.delay, braking])
        candidates = _with(values, lag=lags)
        best += zip(_cost(bench, candidates), candidates, strict=True)
    return np.asarray(min(best, key=lambda pair: pair[0])[1])


def _independent(bench: Bench) -> float:
    """The share of the measurements that count as independent."""
    spacing = np.median(np.abs(np.diff(bench.until))) * bench.step
    return float(min(spacing / MEMORY, 1))


def _refine(bench: Bench, start: Floats, *, coasts: bool = False) -> Fit:
    """Robust least squares on every field but the stiction, which has no useful derivative."""
    names = [name for name in RANGES if coasts or name != "braking"]
    free = [INDEX[name] for name in names]
    scale = np.where(np.isin(names, ["free_speed", "lag"]), start[free], 1)
    low, high, doubt, probe = np.array([RANGES[name] for name in names]).T * scale
    floor = LEAST_NOISE * bench.top
    noise, share = max(np.sqrt(_cost(bench, start[None])[0]), floor), _independent(bench)

    def residuals(points: Floats) -> Floats:
        candidates = np.tile(start, (len(points), 1))
        candidates[:, free] = points
        misses = (bench.simulate(candidates) - bench.measured) / noise
        return np.hstack([misses, (points - start[free]) / doubt / np.sqrt(share)])

    def jacobian(point: Floats) -> Floats:
        up, down = np.minimum(point + np.diag(probe), high), np.maximum(point - np.diag(probe), low)
        above, below = np.split(residuals(np.vstack([up, down])), 2)
        return np.asarray((above - below).T / np.diag(up - down))

    result = least_squares(
        lambda point: residuals(point[None])[0],
        np.clip(start[free], low, high),
        jacobian,
        bounds=(low, high),
        method="dogbox",
        x_scale=doubt,
        loss="soft_l1",
        ftol=1e-4,
        max_nfev=25,
    )
    values = start.copy()
    values[free] = result.x
    error = float(np.sqrt(_cost(bench, values[None])[0]))
    slopes = jacobian(result.x)
    slopes[: len(bench.measured)] *= noise / max(error, floor)
    covariance = np.zeros((len(start), len(start)))
    covariance[np.ix_(free, free)] = np.linalg.inv(slopes.T @ slopes * share)
    for index in np.array(free)[np.isclose(result.x, high)]:  # the truth is beyond the range
        covariance[index, index] = np.inf
    return Fit(values, covariance, error)


def _with_stiction(bench: Bench, values: Floats, robot: Robot) -> tuple[Floats, Estimate]:
    """Try every stiction. The logs allow all that fit about as well as the best."""
    cost = _cost(bench, _with(values, stiction=STICTIONS))
    variance = max(cost.min(), (LEAST_NOISE * bench.top) ** 2)
    allowed = STICTIONS[cost - cost.min() < variance / (len(bench.measured) * _independent(bench))]
    error = max(np.ptp(allowed) / 2, STICTIONS[1] / 2)
    sharp = error <= STICTION_TOLERANCE
    stiction = (
        STICTIONS[np.argmin(cost)] if sharp else np.clip(robot.motor.stiction, *allowed[[0, -1]])
    )
    return _with(values, stiction=stiction), Estimate(stiction, error)


def _judge(fit: Fit, stiction: Estimate, *, paired: bool, stops: bool) -> Findings:
    motor, errors = Motor[float](*fit.values), Motor[float](*np.sqrt(np.diag(fit.covariance)))
    findings = Findings()

    def judge(name: str, tolerance: float, remedy: str, unit: float = 1) -> None:
        estimate = Estimate(getattr(motor, name) / unit, getattr(errors, name) / unit)
        findings.judge(f"motor.{name}", estimate, tolerance / unit, remedy)

    judge("free_speed", 0.02 * motor.free_speed, "needs higher duties, each held longer", RPM)
    faster = "needs more steps of the duty, logged faster"
    judge("lag", 0.1 * motor.lag, faster)
    if motor.delay < -0.002:
        findings.unknown["motor.delay"] = "this log writes each duty only after it has acted"
    else:  # either can pass for the other, so the delay is no better known than the lag
        error = errors.delay if "motor.lag" in findings.found else np.inf
        findings.judge("motor.delay", Estimate(max(motor.delay, 0), error), 0.004, faster)
    pair = np.ix_(*[[INDEX["dead_band"], INDEX["friction"]]] * 2)
    threshold = motor.dead_band + motor.friction * (1 - motor.dead_band)
    both = Estimate(threshold, np.sqrt(fit.covariance[pair].sum()))
    findings.judge("threshold", both, 0.015, "needs several duties, some of them low")
    if stops and max(errors.dead_band, errors.friction) < 0.012:
        judge("dead_band", 0.012, "")
        judge("friction", 0.012, "")
    if "threshold" in findings.found:  # stiction is counted from there
        findings.judge(
            "motor.stiction", stiction, STICTION_TOLERANCE, "needs a slow ramp up from rest"
        )
    if paired:  # as speeds at full duty, which takes in the wheels' different frictions
        gap = motor.mismatch - motor.friction_gap
        findings.judge(
            "motor.mismatch", Estimate(gap, errors.mismatch), 0.015, "needs higher duties"
        )
    else:
        findings.unknown["motor.mismatch"] = "needs both wheels"
    return findings


def _compare(bench: Bench, values: Floats, title: str) -> Comparison:
    """The clips end to end, with a break between them."""
    time = (bench.clip * STEPS + (bench.since + bench.until) / 2) * bench.step
    breaks = np.flatnonzero(np.diff(bench.clip)) + 1
    curves = time, bench.measured / RPM, bench.simulate(values[None])[0] / RPM
    time, measured, simulated = np.insert(curves, breaks, np.nan, axis=1)
    return Comparison(title, "s, end to end", "rpm", time, measured, simulated)
