"""The balance point and the gyro's bias, from a robot that is standing or driving.

Averaged over a second, the accelerometer gives the pitch once the encoders' acceleration is taken
out. The gyro's integral drifts from that pitch at the rate of its bias. And the pitch that is not
spent on accelerating is the balance point.
"""

from collections.abc import Sequence

import numpy as np

from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.robot import Robot
from upright.network import Floats
from upright.robot.identify.findings import Comparison, Estimate, Findings
from upright.robot.identify.logs import Balancing

BLOCK = 1.0  # s
MARGIN = 1.0  # s at each end, in which a hand lets go or the robot falls
EDGE = 0.03  # s either side of a block's edge, over which the speed there is taken
FEWEST_BLOCKS = 4
MOST_SHOWN = 120


def fit_balance(stretches: Sequence[Balancing], robot: Robot) -> Findings:
    findings = Findings()
    long_enough = FEWEST_BLOCKS * BLOCK + 2 * MARGIN
    blocks = [_blocks(s, robot) for s in stretches if np.ptp(s.time) > long_enough + EDGE]
    if not blocks:
        remedy = f"needs more than {long_enough:g} s of unbroken balancing"
        findings.unknown = {"balance_point": remedy, "imu.gyro_bias": remedy}
        return findings
    balance, bias = _estimate(blocks)
    findings.judge("balance_point", balance, 0.01, "needs longer or calmer balancing")
    findings.judge("imu.gyro_bias", bias, 0.003, "needs longer unbroken balancing")

    longest = max(blocks, key=lambda stretch: stretch.shape[1])
    split = longest.shape[1] * 3 // 4
    (balance_seen, _), (bias_seen, _) = _estimate([longest[:, :split]])
    time, pitch, lean, integral = longest
    drift = integral - pitch
    line = bias_seen * (time - time[:split].mean()) + drift[:split].mean()
    shown = slice(split, split + MOST_SHOWN)
    for title, measured, simulated in (
        ("Pitch", pitch, balance_seen + lean),
        ("Gyro's drift", drift, line),
    ):
        curves = time[shown], np.degrees(measured[shown]), np.degrees(simulated[shown])
        findings.comparisons.append(
            Comparison(f"{title}, held-out seconds", "s", "degrees", *curves, as_points=True)
        )
    return findings


def _estimate(blocks: Sequence[Floats]) -> tuple[Estimate, Estimate]:
    points = np.concatenate([pitch - lean for _, pitch, lean, _ in blocks])
    middle = float(np.median(points))  # a shove or a bump spoils only its own blocks
    spread = 1.86 * float(np.median(np.abs(points - middle)))
    time = np.concatenate([time - time.mean() for time, *_ in blocks])
    drifts = (integral - pitch for _, pitch, _, integral in blocks)
    drift = np.concatenate([drift - drift.mean() for drift in drifts])
    bias = float(time @ drift / (time @ time))
    # Noise makes the integral wander, so the blocks are not independent.
    bias_error = 2 * float(np.std(drift - bias * time) / np.sqrt(time @ time))
    return Estimate(middle, spread / np.sqrt(len(points))), Estimate(bias, bias_error)


def _blocks(stretch: Balancing, robot: Robot) -> Floats:
    """Rows of each block's time, mean pitch, lean that acceleration needs, and gyro integral."""
    time, (imu_x, _, imu_z) = stretch.time, robot.imu.position
    edges = np.arange(time[0] + MARGIN, time[-1] - MARGIN, BLOCK)

    def integral(values: Floats) -> Floats:
        return np.cumulative_sum(
            np.diff(time) * (values[1:] + values[:-1]) / 2, include_initial=True
        )

    def mean(values: Floats) -> Floats:
        return np.asarray(np.diff(np.interp(edges, time, integral(values))) / BLOCK)

    def mean_acceleration(position: Floats) -> Floats:
        after, before = (np.interp(edges + shift, time, position) for shift in (EDGE, -EDGE))
        return np.asarray(np.diff(after - before) / (2 * EDGE * BLOCK))

    tilt = integral(stretch.gyro[:, 1])
    forwards = mean_acceleration(robot.wheels.radius * (stretch.angle + tilt))
    tipping = mean_acceleration(tilt)
    apparent = np.arctan2(-mean(stretch.accel[:, 0]), mean(stretch.accel[:, 2]))
    ahead = imu_x * np.cos(apparent) + imu_z * np.sin(apparent)
    turning = mean(stretch.gyro[:, 0] ** 2 + stretch.gyro[:, 2] ** 2)
    pitch = apparent + np.arctan((forwards + imu_z * tipping - ahead * turning) / GRAVITY)
    lean = Dynamics(robot).lean_model @ [forwards, tipping]
    return np.array([edges[1:] - BLOCK / 2, pitch, lean, mean(tilt)])
