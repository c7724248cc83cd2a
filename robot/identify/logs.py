"""Logs sorted into what can be fitted: lifted wheels over time, steady speeds, and balancing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from upright.errors import UprightError
from upright.models.robot import Robot
from upright.network import Floats
from upright.robot.identify import units
from upright.robot.identify.columns import IMU, SIDES, TEXT, Hints
from upright.robot.identify.table import Table, read_table
from upright.robot.record import LOG_FORMAT

STEADY_STEP = 0.25  # s; rows further apart than this show only where a speed settles
TABLE_ROWS = 200  # more rows than this without a time are no table of steady speeds
GAP = 10  # usual steps without a row, after which a new stretch begins

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Trace:
    """One lifted wheel over an unbroken stretch. Each duty holds until the next row."""

    side: int  # 1 left, -1 right, 0 not said
    time: Floats
    duty: Floats
    motion: Floats  # rad if `is_angle`, or else rad/s
    is_angle: bool

    @property
    def speed(self) -> Floats:
        return np.gradient(self.motion, self.time) if self.is_angle else self.motion


@dataclass(frozen=True)
class Sweep:
    """The speeds in rad/s at which one lifted wheel settles."""

    side: int
    duty: Floats
    speed: Floats


@dataclass(frozen=True)
class Balancing:
    """An unbroken stretch of standing or driving, in the chassis frame."""

    time: Floats
    accel: Floats
    gyro: Floats
    angle: Floats  # of the wheels against the body, averaged


@dataclass
class Logs:
    traces: list[Trace] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    balancing: list[Balancing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    full_duty: float = 1  # in the logs' own unit

    def add(self, path: Path, hints: Hints, robot: Robot) -> None:
        """Read a log. An error names it."""
        notes: list[str] = []
        try:
            self._add(read_table(path, hints), hints, robot, notes)
        except UprightError as error:
            raise UprightError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
        self.notes += [f"{path.name}: {note}" for note in dict.fromkeys(notes)]

    def _add(self, table: Table, hints: Hints, robot: Robot, notes: list[str]) -> None:
        columns = table.columns
        if "log_format" in columns and np.mean(columns["log_format"] > LOG_FORMAT) > 0.5:
            raise UprightError("it is in a newer format; upgrade Upright")
        _check_gaps(table, notes)
        time, full = units.seconds(table, hints, notes), units.full_duty(table, hints, notes)
        self.full_duty = max(self.full_duty, full)
        lifted, balancing = _states(table)
        if time is not None and balancing.any():
            self.balancing += _balancing(table, time, balancing, hints, robot)
        for side, duty_role, role, rows in _wheels(table, hints, notes) if lifted.any() else ():
            duty, motion = columns[duty_role] / full, units.radians(table, role, hints, robot)
            rows = rows & lifted & np.isfinite(duty + motion + (0 if time is None else time))
            is_angle = role.startswith("position")
            if not duty[rows].any():
                notes.append(f"'{table.names[role]}' is left out, as its duty is always 0.")
                continue
            if time is None:
                if is_angle or rows.sum() > TABLE_ROWS:
                    raise UprightError("it has no time; give --columns time=NAME, or its --rate")
                self.sweeps.append(Sweep(side, duty[rows], motion[rows]))
                continue
            stretches = _stretches(table, time, rows)
            traces = [Trace(side, time[i], duty[i], motion[i], is_angle) for i in stretches]
            if sum(trace.speed @ trace.duty for trace in traces) < 0:
                notes.append(f"'{table.names[role]}' runs against its duty; its sign is changed.")
                traces = [Trace(side, t.time, t.duty, -t.motion, is_angle) for t in traces]
            for trace in traces:
                if np.median(np.diff(trace.time)) < STEADY_STEP:
                    self.traces.append(trace)
                else:
                    self.sweeps.append(_settled(trace))


def _check_gaps(table: Table, notes: list[str]) -> None:
    """A few rows may be messages or cut off. A column of them is something else."""
    unreadable = np.zeros(1, bool)
    for role, column in table.columns.items():
        if role.startswith(("time", "duty", "speed", "position")):
            column[np.abs(column) > 1e19] = np.nan
            if np.isnan(column).mean() > 0.6:
                raise UprightError(
                    f"most cells of '{table.names[role]}' hold no number, or more than a number, "
                    f"such as '{table.examples[role][:40]}'"
                )
            unreadable = unreadable | np.isnan(column)
    if count := int(unreadable.sum()):
        notes.append(f"{count} of {len(unreadable)} rows are incomplete or hold other text.")


def _states(table: Table) -> tuple[Mask, Mask]:
    """The rows with the wheels in the air, and those of balancing."""
    columns = table.columns
    duty = next(column for role, column in columns.items() if role.startswith("duty"))
    state = columns.get("state", np.full(len(duty), ""))
    lifted, balancing = state == "exciting", state == "balancing"
    if lifted.any() or balancing.any():
        return lifted, balancing
    if "log_format" in columns:
        raise UprightError("the robot neither balances in it nor runs `upright record --excite`")
    trend = np.sign(np.diff(duty))
    if columns.keys() & {"pitch", "gyro_y"} and np.sum(trend[1:] * trend[:-1] < 0) > len(duty) / 5:
        raise UprightError(
            "it looks like a balancing robot's, but has no state column that says so; motors can "
            "only be measured with the wheels in the air"
        )
    return ~lifted, balancing


def _wheels(table: Table, hints: Hints, notes: list[str]) -> Iterator[tuple[int, str, str, Mask]]:
    """For each wheel: its side, the roles of its duty and its motion, and its rows."""
    columns = table.columns
    everything = np.ones(len(next(iter(columns.values()))), bool)
    found = False
    for suffix, side in (*((f"_{name}", side) for name, side in SIDES.items()), ("", 0)):
        duty = next((role for role in (f"duty{suffix}", "duty") if role in columns), None)
        # A speed comes first: it needs no counts a turn, and counts may not be running totals.
        motions = [role for role in (f"speed{suffix}", f"position{suffix}") if role in columns]
        motion = max(motions, key=lambda role: bool(units.unit_of(table, role, hints)), default="")
        if not (duty and motion) or (found and not side):
            continue
        found = True
        if side or "wheel" not in columns:
            yield side, duty, motion, everything
            continue
        unnamed = np.isfinite(columns[duty] + columns[motion])
        for name, side in SIDES.items():
            if (rows := np.isin(columns["wheel"], [name, name[0]])).any():
                unnamed &= ~rows
                yield side, duty, motion, rows
        if unnamed.mean() > 0.2:
            raise UprightError(
                f"'{table.names['wheel']}' must say left or right in each row, "
                f"not '{columns['wheel'][unnamed][0]}'"
            )
        if unnamed.any():
            notes.append(f"{unnamed.sum()} of {len(unnamed)} rows name no wheel.")
    if not found:
        names = ", ".join(name for role, name in table.names.items() if role not in TEXT)
        raise UprightError(
            f"it is not clear which duty drives which wheel ({names}); say so, as in "
            f"--columns duty_left=NAME speed_left=NAME"
        )


def _stretches(table: Table, time: Floats, rows: Mask) -> list[NDArray[np.intp]]:
    """The rows' indices, split where the robot restarted, or time jumps or runs backwards."""
    index = np.flatnonzero(rows)
    index = index[np.diff(time[index], append=np.inf) != 0]  # of rows at one time, the last
    steps = np.diff(time[index])
    if len(steps) < 2 or np.mean(steps > 0) < 0.8:
        raise UprightError(f"its time does not rise from row to row ({len(index)} usable rows)")
    broken = (steps < 0) | (steps > GAP * np.median(steps))
    if broken.mean() > 0.2 and len(steps) > TABLE_ROWS:
        raise UprightError(
            "its times come in bursts, as when a computer stamps rows on arrival; log the "
            "robot's own clock, or give its --rate"
        )
    if "restarts" in table.columns:
        broken |= np.diff(table.columns["restarts"][index]) > 0
    return [part for part in np.split(index, np.flatnonzero(broken) + 1) if len(part) > 2]


def _balancing(
    table: Table, time: Floats, rows: Mask, hints: Hints, robot: Robot
) -> list[Balancing]:
    needed = (*IMU, "position_left", "position_right")
    if missing := [role for role in needed if role not in table.columns]:
        raise UprightError(f"a log of balancing needs these columns too: {', '.join(missing)}")
    imu = np.column_stack([table.columns[role] for role in IMU])
    angle = np.mean([units.radians(table, role, hints, robot) for role in needed[-2:]], axis=0)
    rows = rows & np.isfinite(time + angle + imu.sum(axis=1))
    stretches = _stretches(table, time, rows) if rows.sum() > GAP else []
    return [Balancing(time[i], imu[i, :3], imu[i, 3:], angle[i]) for i in stretches]


def _settled(trace: Trace) -> Sweep:
    """The last reading at each duty of a slow log."""
    last = np.diff(trace.duty, append=np.inf) != 0
    if not trace.is_angle:
        return Sweep(trace.side, trace.duty[last], trace.motion[last])
    speed = np.diff(trace.motion) / np.diff(trace.time)
    held = last[2:] & (trace.duty[2:] == trace.duty[:-2])
    return Sweep(trace.side, trace.duty[2:][held], speed[1:][held])
