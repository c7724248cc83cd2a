"""Logs of a made-up motor, integrated finely and independently of the code under test."""

import functools

import numpy as np

FREE_RPM, LAG, DELAY, DEAD_BAND, FRICTION, MISMATCH, TICKS = 300, 0.06, 0.012, 0.05, 0.04, 0.06, 420
STEPS = (0, 0.3, 0.6, 1, 0, -0.5, 0.5, -1, -0.2, 0, 0.15, 0.8, 0, -0.7, 0.4, 0)
FINE = 0.0005

# A BALA2's motors, as measured by one owner (dromerosm/tiny-robotics-bots).
PWM = (80, 100, 200, 400, 600, 800, 1023)
LEFT_RPM = (0, 35.3, 84.9, 186.7, 290.8, 395.5, 489.6)
RIGHT_RPM = (0, 32.0, 81.4, 179.4, 279.4, 380.6, 492.9)


@functools.cache
def run_motors(steps=STEPS, rate=200, jitter=0.0, hold=0.5, lag=LAG, coasts=False):
    """Columns of time, duty, and each wheel's rpm and turns. The duty changes when it is logged."""
    rng = np.random.default_rng(0)
    periods = 1 + jitter * rng.uniform(-1, 1, round(len(steps) * hold * rate))
    time = (np.cumsum(periods) - periods[0]) / rate
    duty = np.take(steps, ((time + 1e-9) // hold).astype(int), mode="clip").astype(float)
    fine = np.arange(0, time[-1] + FINE, FINE)
    acting = np.r_[0, duty][np.searchsorted(time, fine + FINE / 2 - DELAY)]
    acting = np.sign(acting) * np.maximum(np.abs(acting) - DEAD_BAND, 0) / (1 - DEAD_BAND)
    columns, top = {"time": time, "duty": duty}, FREE_RPM / (1 - FRICTION)
    for side, gain in (("left", 1 + MISMATCH / 2), ("right", 1 - MISMATCH / 2)):
        rpm, loss = [0.0], top * FRICTION * FINE / lag
        for effort in acting[:-1].tolist():
            drag = 0 if coasts and not effort else rpm[-1]
            free = rpm[-1] + (top * gain * effort - drag) * FINE / lag
            rpm.append(free - max(min(free, loss), -loss))
        columns[f"rpm_{side}"] = np.interp(time, fine, rpm)
        columns[f"turns_{side}"] = np.interp(time, fine, np.cumsum(rpm) * FINE / 60)
    return columns


def table(columns, delimiter=",", digits=".6g"):
    rows = zip(*columns.values(), strict=True)
    cells = ([cell if isinstance(cell, str) else f"{cell:{digits}}" for cell in r] for r in rows)
    return "".join(delimiter.join(row) + "\n" for row in (columns, *cells))


def plain_log(**options):
    m = run_motors(**options)
    names = {"time_s": "time", "duty": "duty", "left_rpm": "rpm_left", "right_rpm": "rpm_right"}
    return table({name: m[key] for name, key in names.items()})
