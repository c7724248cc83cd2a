"""A motor's line through a table of steady speeds."""

import numpy as np

from upright.errors import UprightError
from upright.models.dynamics import RPM
from upright.network import Floats
from upright.robot.identify.findings import MOST_ERROR, WHEELS, Comparison, Estimate, Findings
from upright.robot.identify.logs import Sweep

TURNING = 0.01  # share of the top speed


def fit_sweeps(sweeps: list[Sweep], full_duty: float) -> Findings:
    """Free speed, threshold, mismatch and stiction. Both directions are folded into one."""
    side = np.concatenate([np.full(len(sweep.duty), sweep.side) for sweep in sweeps])
    duty = np.abs(np.concatenate([sweep.duty for sweep in sweeps]))
    speed = np.abs(np.concatenate([sweep.speed for sweep in sweeps])) / RPM
    turning = (speed > TURNING * speed.max(initial=0)) & (duty > 0)
    if not turning.any():
        raise UprightError("the wheels never turn in this log; is the encoder connected?")
    levels, mean = _by_level(duty[turning], speed[turning])
    if len(levels) < 3:
        raise UprightError(f"the wheels turn at only {len(levels)} of the duties; a line needs 3")
    findings = Findings()
    both = all((turning & (side == sign)).any() for sign in (1, -1))
    if both:
        left, right = (
            _by_level(duty[rows], speed[rows]) for rows in turning & (side == [[1], [-1]])
        )
        findings.judge(
            "motor.mismatch", _mismatch(left, right), 0.015, "needs both at equal duties"
        )
    else:
        findings.unknown["motor.mismatch"] = "needs both wheels"

    design = np.column_stack([levels - 1, np.ones(len(levels))])
    line = np.linalg.lstsq(design, mean)[0]
    (slope, free_speed), misfit = line, mean - design @ line
    if slope <= 0 or misfit.std() > MOST_ERROR / 2 * mean.mean():
        raise UprightError(
            "the speed does not follow the duty in a straight line; are the columns the right "
            "ones, and was each speed read with the wheel lifted and settled?"
        )
    spread = np.linalg.inv(design.T @ design)
    covariance = spread * (misfit @ misfit / (len(levels) - 2))
    threshold, gradient = 1 - free_speed / slope, np.array([free_speed / slope**2, -1 / slope])
    error = float(np.sqrt(gradient @ covariance @ gradient))
    worst = levels[np.argmax(np.abs(misfit))] * full_duty
    more = f"needs more duties, from low to full; the speed at {worst:g} fits worst"
    speed_error = np.sqrt(covariance[1, 1])
    findings.judge("motor.free_speed", Estimate(free_speed, speed_error), 0.02 * free_speed, more)
    findings.judge("threshold", Estimate(max(threshold, 0), error), 0.02, more)

    per_unit = (
        f"{slope / full_duty:.3g} rpm per PWM unit"
        if full_duty > 1
        else f"{slope:.4g} rpm per duty"
    )
    findings.notes.append(
        f"The speed rises {per_unit} beyond a dead band of {threshold * full_duty:.3g}."
    )
    at_rest = duty[~turning].max(initial=0)
    if "threshold" in findings.found and max(threshold, 0) < at_rest < levels[0]:
        gap = Estimate((at_rest + levels[0]) / 2 - threshold, (levels[0] - at_rest) / np.sqrt(12))
        findings.judge("motor.stiction", gap, 0.01, "needs closer duties where the wheels start")
        between = f"{at_rest * full_duty:.3g} and {levels[0] * full_duty:.3g}"
        findings.notes.append(f"From rest, the wheels start between {between}.")

    # What the line would predict for each duty if that duty had been left out.
    leverage = np.einsum("ij,jk,ik->i", design, spread, design)
    predicted = np.interp(duty, levels, mean - misfit / (1 - leverage))
    mismatch = findings.found.get("motor.mismatch", Estimate(0, 0)).value
    for sign in np.unique(side)[::-1]:
        rows = turning & (side == sign)
        title = f"{WHEELS[sign]}, each duty held out in turn"
        simulated = predicted[rows] * (1 + sign * mismatch / 2)
        shown = duty[rows] * full_duty, speed[rows], simulated
        findings.comparisons.append(Comparison(title, "duty", "rpm", *shown, as_points=True))
    return findings


def _by_level(duty: Floats, speed: Floats) -> tuple[Floats, Floats]:
    levels, level = np.unique(duty, return_inverse=True)
    return levels, np.bincount(level, speed) / np.bincount(level)


def _mismatch(left: tuple[Floats, Floats], right: tuple[Floats, Floats]) -> Estimate:
    """The median, since friction rules at the lowest duty and the supply at the highest."""
    other = np.interp(left[0], *right, left=np.nan, right=np.nan)
    ratios = (2 * (left[1] - other) / (left[1] + other))[np.isfinite(other)]
    if len(ratios) < 2:
        return Estimate(0, np.inf)
    middle = float(np.median(ratios))
    return Estimate(middle, 1.86 * float(np.median(np.abs(ratios - middle))) / np.sqrt(len(ratios)))
