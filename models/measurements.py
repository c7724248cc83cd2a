"""The numbers that a robot's owner can take at a kitchen table."""

import math
from dataclasses import asdict, dataclass

from upright.errors import UprightError

LENGTHS = ("size", "com_height", "imu_height", "wheel_diameter", "wheel_width", "track")
LONGEST, HEAVIEST, STEEL = 2.5, 150.0, 7900.0  # m, kg, kg/m³


@dataclass(frozen=True)
class Measurements:
    """What a ruler, a kitchen scale and the motor's datasheet say. Any of it may be left out."""

    mass: float | None = None
    """Of the whole robot with its battery and wheels, in kg."""
    size: tuple[float, float, float] | None = None
    """The body's depth, width and height, in m."""
    com_height: float | None = None
    """The body's centre of mass above the axle, in m."""
    imu_height: float | None = None
    """The IMU chip above the axle, in m; negative if below."""
    wheel_diameter: float | None = None
    """In m."""
    wheel_width: float | None = None
    """In m."""
    wheel_mass: float | None = None
    """Of one wheel, in kg."""
    track: float | None = None
    """Between the centres of the tyres, in m."""
    free_speed: float | None = None
    """Of the wheel with no load, in rpm at your battery's voltage."""
    stall_torque: float | None = None
    """At the wheel, in N m; 1 kg cm is 0.098."""
    gear_ratio: float | None = None
    """Turns of the motor for one of the wheel."""
    ticks_per_turn: float | None = None
    """Encoder counts in a turn of the wheel: 4 x pulses a motor turn x gear ratio."""

    def refuse_wrong_units(self) -> None:
        """Rulers show millimetres and kitchen scales grams."""
        for key, value in asdict(self).items():
            option = "--" + key.replace("_", "-")
            for number in value if isinstance(value, tuple | list) else [value]:
                if number is not None and key != "imu_height" and not 0 < number < math.inf:
                    raise UprightError(f"{option} must be above 0")
                if number and key in LENGTHS and abs(number) > LONGEST:
                    raise UprightError(f"{option} is in metres: {number:g} mm is {number / 1000:g}")
        if self.mass and self.mass > (STEEL * math.prod(self.size) if self.size else HEAVIEST):
            raise UprightError(f"--mass is in kg: {self.mass:g} g is {self.mass / 1000:g}")
