"""What identification found: as changes to a robot file, as text, and as a plot."""

import math
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from upright.models.dynamics import Dynamics
from upright.models.editing import keep_a_copy, rounded_tables, update_robot_file
from upright.models.robot import Robot
from upright.robot.identify.findings import Findings


class Quantity(NamedTuple):
    label: str
    unit: str
    scale: float  # of the unit, to one of the robot file's
    needs: str


LIFTED = "needs a log with the wheels in the air (`upright record --excite`)"
TIMED = "needs steps of the duty against time (`upright record --excite`)"
SPLIT = "needs a log of wheels that stop or reverse, to tell it from the other"
STANDING = "needs a log of balancing (`upright record`)"
QUANTITIES = {
    "motor.free_speed": Quantity("free speed", "rpm", 1, LIFTED),
    "motor.mismatch": Quantity("left wheel faster by", "%", 100, LIFTED),
    "threshold": Quantity("dead band with friction", "% duty", 100, LIFTED),
    "motor.dead_band": Quantity("  the driver's part", "% duty", 100, SPLIT),
    "motor.friction": Quantity("  friction's part", "% of stall", 100, SPLIT),
    "motor.stiction": Quantity("stiction", "% of stall", 100, "needs a slow ramp up from rest"),
    "motor.lag": Quantity("lag", "ms", 1000, TIMED),
    "motor.delay": Quantity("delay", "ms", 1000, TIMED),
    "imu.gyro_bias": Quantity("gyro bias", "°/s", 180 / math.pi, STANDING),
    "balance_point": Quantity("balance point", "° forwards", 180 / math.pi, STANDING),
}
NEVER = "These logs cannot show masses, sizes, the IMU's height, stall torque or counts a turn."
SURPRISING = 1.6  # times the free speed in the file


@dataclass(frozen=True)
class Identified:
    described: Robot  # as it was
    findings: Findings

    @cached_property
    def changes(self) -> dict[str, Any]:
        """Nested changes to the robot file."""
        motor, body = self.described.motor, self.described.body
        values = {key: estimate.value for key, estimate in self.findings.found.items()}
        measured = {*values, "body.com_forward" if "balance_point" in values else ""}
        if "balance_point" in values:
            values["body.com_forward"] = -body.com_height * math.tan(values["balance_point"])
        if "threshold" in values and "motor.friction" not in values:
            # Only their sum is known, so they keep their proportions and are not called measured.
            share = (motor.dead_band + 1e-9) / (motor.dead_band + motor.friction + 1e-9)
            dead_band = values["motor.dead_band"] = share * values["threshold"]
            values["motor.friction"] = (values["threshold"] - dead_band) / (1 - dead_band)
        changes: dict[str, Any] = {}
        for key, value in values.items():
            table, _, name = key.partition(".")
            if name:
                changes.setdefault(table, {})[name] = round(value, 5)
        measured |= {"motor.gear_ratio"} if "motor.lag" in values else set()  # only sets the lag
        guesses = [key for key in self.described.guesses if key not in measured]
        if len(guesses) < len(self.described.guesses):
            changes["guesses"] = guesses
        return dict(rounded_tables(changes))

    @cached_property
    def robot(self) -> Robot:
        """The description with what was found."""
        return self.described.updated(self.changes)

    @cached_property
    def undetermined(self) -> dict[str, str]:
        """Each quantity that the logs do not show, with what it would take."""
        return {
            key: self.findings.unknown.get(key, quantity.needs)
            for key, quantity in QUANTITIES.items()
            if key not in self.findings.found
        }

    @cached_property
    def notes(self) -> list[str]:
        notes, was = list(self.findings.notes), self.described
        for c in self.findings.comparisons:
            error = np.sqrt(np.nanmean((c.measured - c.simulated) ** 2))
            notes.append(f"{c.title}: the simulation is off by {error:.2g} {c.y_label} (rms).")
        ratio = self.robot.motor.free_speed / was.motor.free_speed
        guessed = (
            "motor.free_speed" in self.findings.found and "encoder.ticks_per_turn" in was.guesses
        )
        if guessed or not 1 / SURPRISING < ratio < SURPRISING:
            notes.append(
                f"The free speed is {ratio:.2g} times the file's. If it comes from counts, check "
                f"that a turn of the wheel gives {was.encoder.ticks_per_turn:g} of them."
            )
        return notes

    def save(self, path: Path, out: Path | None = None) -> Path | None:
        """Update the file at `path`, or write it to `out`. Return where an old one was kept."""
        if self.robot == self.described and out in (None, path):
            return None
        copy = keep_a_copy(out or path)
        update_robot_file(path, self.changes, out)
        return copy

    def summary(self) -> dict[str, Any]:
        """The findings in the robot file's units, ready for JSON."""
        found = {key: estimate._asdict() for key, estimate in self.findings.found.items()}
        return {"found": found, "undetermined": self.undetermined, "notes": self.notes}

    def __str__(self) -> str:
        lines = [f"{self.described.name[:25]:26}{'before':>8}{'fitted':>9}"]
        for key, (label, unit, scale, _) in QUANTITIES.items():
            before = f"{label:26}{self._before(key) * scale + 0.0:8.4g}"
            if key in self.undetermined:
                lines.append(f"{before}  not determined: {self.undetermined[key]}")
            else:
                value, error = (number * scale for number in self.findings.found[key])
                digits = int(np.clip(-math.floor(math.log10(max(error, 1e-9))), 1, 3))
                lines.append(
                    f"{before}{round(value, digits) + 0.0:9.{digits}f} ± {error:.{digits}f} {unit}"
                )
        notes = (textwrap.fill(f"- {n}", 100, subsequent_indent="  ") for n in (*self.notes, NEVER))
        return "\n".join([*lines, "", *notes])

    def plot(self, path: Path) -> None:
        """Draw what was measured against what the fit predicts, on data that it had not seen."""
        from matplotlib.figure import Figure

        from upright.models.drawing import save_figure

        comparisons = self.findings.comparisons
        figure = Figure(figsize=(10, 0.5 + 2.4 * len(comparisons)), layout="constrained")
        figure.suptitle(self.described.name, parse_math=False)
        for row, c in enumerate(comparisons):
            axes = figure.add_subplot(len(comparisons), 1, row + 1)
            axes.plot(
                c.x, c.measured, "o" if c.as_points else "-", color="0.6", lw=3, label="measured"
            )
            axes.plot(
                c.x, c.simulated, "x" if c.as_points else "-", color="C3", lw=1, label="simulated"
            )
            axes.set(title=c.title, xlabel=c.x_label, ylabel=c.y_label)
            low, high = axes.get_ylim()  # at least 2 units, or noise would look like a misfit
            axes.set_ylim(min(low, (low + high) / 2 - 1), max(high, (low + high) / 2 + 1))
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        save_figure(figure, path)

    def _before(self, key: str) -> float:
        robot, dynamics = self.described, Dynamics(self.described)
        if key == "threshold":
            return robot.motor.dead_band + robot.motor.friction * (1 - robot.motor.dead_band)
        if key == "motor.lag":
            return (dynamics.armature + dynamics.wheel_inertia[0]) / dynamics.damping
        if key == "balance_point":
            return dynamics.balance_pitch
        table, name = key.split(".")
        return float(getattr(getattr(robot, table), name))
