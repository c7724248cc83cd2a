"""A log's columns in seconds, duties from -1 to 1, and radians of the wheel."""

import math
import re

import numpy as np

from upright.errors import UprightError
from upright.models.dynamics import RPM, Dynamics
from upright.models.robot import Robot
from upright.network import Floats
from upright.robot.identify.columns import UNITS, Hints, unit_in
from upright.robot.identify.table import Table

SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60}
UNSAID = ("s", "ms", "us", "ns")  # the units that a header may leave out
LIKELY_STEP = (0.0004, 0.21)  # s between rows; less than a factor of 1000, so one unit at most fits
# As in "PWM (0-255)" or "volts ±7.4".
STATED_RANGE = re.compile(r"(?:\b0\s*(?:-|\.\.+|to)|±|\+/?-)\s*([1-9]\d*(\.\d\d?)?)(?![.,]?\d)")
PWM_SCALES = (255, 1023, 2047, 4095, 8191, 65535)


def unit_of(table: Table, role: str, hints: Hints) -> str | None:
    """As the user gives it, or else as the column's name does."""
    quantity = role.partition("_")[0]
    return unit_in(hints.units.get(quantity, table.names[role]), quantity)


def seconds(table: Table, hints: Hints, notes: list[str]) -> Floats | None:
    """Each row's time, or None if the log has none."""
    if "time" not in table.columns:
        rows = len(next(iter(table.columns.values())))
        return np.arange(rows) / hints.rate if hints.rate else None
    name, time = table.names["time"], table.columns["time"].astype(float)
    unit = "s" if ":" in table.examples["time"] else unit_of(table, "time", hints)
    if unit is None:
        steps = np.diff(time[np.isfinite(time)])
        step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0
        fits = [u for u in UNSAID if LIKELY_STEP[0] < step * SECONDS[u] < LIKELY_STEP[1]]
        # Steps of 1 may count rows, and a short table may have been read off every few seconds.
        if not fits or step == 1 or (len(steps) < 100 and fits != ["s"]):
            raise _no_unit(name, "time")
        unit = fits[0]
        notes.append(
            f"'{name}' is taken to be in {unit}: {1 / step / SECONDS[unit]:.4g} rows a second."
        )
    return np.asarray(time * SECONDS[unit])


def full_duty(table: Table, hints: Hints, notes: list[str]) -> float:
    """What the duty columns hold at full power."""
    roles = [role for role in table.columns if role.startswith("duty")]
    values = np.abs(np.concatenate([table.columns[role] for role in roles]))
    name, peak = table.names[roles[0]], values[np.isfinite(values)].max(initial=0)
    stated = STATED_RANGE.search(name)
    if hints.full_duty or stated:
        full = hints.full_duty or float(stated[1] if stated else 0)
    elif peak <= 1 and not re.search(r"(?i)volt", name):
        full = 1
    elif unit_of(table, roles[0], hints):
        full = 100
    elif peak in PWM_SCALES or (peak == 100 and "duty" in name.lower()):
        full = peak
        notes.append(
            f"The highest '{name}', {peak:g}, is taken as full power; --full-duty sets it."
        )
    else:
        raise UprightError(
            f"'{name}' reaches {peak:g}, but what is full power? Say so, as in --full-duty 255"
        )
    if peak > 1.001 * full:
        raise UprightError(f"'{name}' reaches {peak:g}, beyond full power at {full:g}")
    return float(full)


def radians(table: Table, role: str, hints: Hints, robot: Robot) -> Floats:
    """A speed column in rad/s, or a position column in rad."""
    quantity, name, values = role.partition("_")[0], table.names[role], table.columns[role]
    unit = unit_of(table, role, hints)
    if unit is None:
        raise _no_unit(name, quantity)
    if unit == "ticks":
        values, known = values.copy(), np.isfinite(values)
        for period in (2**32, 2**16):  # counters overflow
            if np.abs(np.diff(values[known])).max(initial=0) > 0.9 * period:
                values[known] = np.unwrap(values[known], period=period)
                break
    size = {"rpm": RPM, "rad": 1, "deg": math.pi / 180, "rev": 2 * math.pi}
    metre = 1 / robot.wheels.radius
    size |= {"ticks": Dynamics(robot).tick, "m": metre, "cm": metre / 100, "mm": metre / 1000}
    return np.asarray(values * size[unit.removesuffix("/s")], dtype=float)


def _no_unit(name: str, quantity: str) -> UprightError:
    return UprightError(
        f"'{name}' has no unit; give it as --units {quantity}=UNIT, with one of "
        f"{', '.join(UNITS[quantity])}"
    )
