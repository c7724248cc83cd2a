"""From what a robot's sensors showed as it was handled, to how it is really wired.

The firmware reports through the `[board]` table that it was flashed with, so each function takes
that table and returns the corrected entries.
"""

from typing import Any, NamedTuple

import numpy as np

from upright.errors import UprightError
from upright.models.board import SIDES, Board, axis_between, axis_vector
from upright.network import Floats

ALIGNED = 0.85  # the cosine of 32°, the furthest that a reading may be from its axis
CLEARLY_MORE = 3  # times as far as the other wheel


class Turn(NamedTuple):
    """Which of the two encoders counted, as the firmware names them, and how far."""

    wheel: int
    ticks: int

    @property
    def sign(self) -> int:
        return 1 if self.ticks > 0 else -1


def which_turned(change: Floats, least: float) -> Turn | None:
    """None unless one encoder counted at least `least`, and clearly more than the other."""
    wheel = int(np.argmax(np.abs(change)))
    clear = abs(change[wheel]) >= max(least, CLEARLY_MORE * abs(change[1 - wheel]))
    return Turn(wheel, int(change[wheel])) if clear else None


def imu_axes(flashed: Board, upright: Floats, tipped: Floats, rotation: Floats) -> dict[str, Any]:
    """From acceleration held upright and tipped forwards, and the gyro's integral between them."""
    to_chip = np.array([axis_vector(axis) for axis in flashed.imu_axes])
    up, later = (reading @ to_chip / np.linalg.norm(reading) for reading in (upright, tipped))
    forward = up * (up @ later) - later  # tipping forwards swings gravity's reading backwards
    up_axis, forward_axis = _nearest_axis(up, "up"), _nearest_axis(forward, "forward")
    left_axis = axis_between(up_axis, forward_axis)
    by_gravity, by_gyro = np.arccos(up @ later), rotation @ to_chip @ axis_vector(left_axis)
    if not 0.7 < by_gyro / by_gravity < 1.3:
        raise UprightError(
            f"the accelerometer saw it tip {np.degrees(by_gravity):.0f}°, but the gyro "
            f"{np.degrees(by_gyro):.0f}°; tip it in one smooth move, or replace the IMU"
        )
    return {"imu_axes": (forward_axis, left_axis, up_axis)}


def encoders(flashed: Board, by_hand: list[Turn]) -> dict[str, Any]:
    """From turning the left and then the right wheel forwards."""
    if by_hand[0].wheel == by_hand[1].wheel:
        raise UprightError("the same encoder counted both times; turn one wheel, then the other")
    return {
        "swap_encoders": bool(by_hand[0].wheel ^ flashed.swap_encoders),
        "encoder_signs": tuple(turn.sign * flashed.encoder_signs[turn.wheel] for turn in by_hand),
    }


def motors(flashed: Board, by_hand: list[Turn], by_motor: list[Turn]) -> dict[str, Any]:
    """From those, and from running what the firmware calls the left and right motor forwards."""
    if by_motor[0].wheel == by_motor[1].wheel:
        raise UprightError("both motor outputs turn the same wheel; look at the H-bridge's wiring")
    swap, signs = False, []
    for wheel in range(len(SIDES)):
        motor = [turn.wheel for turn in by_motor].index(by_hand[wheel].wheel)
        swap = bool(motor ^ wheel ^ flashed.swap_motors)
        signs.append(by_motor[motor].sign * by_hand[wheel].sign * flashed.motor_signs[motor])
    return {"swap_motors": swap, "motor_signs": tuple(signs)}


def _nearest_axis(direction: Floats, name: str) -> str:
    index = int(np.argmax(np.abs(direction)))
    if abs(direction[index]) < ALIGNED * np.linalg.norm(direction):
        raise UprightError(
            f"none of the IMU's axes points {name}; mount it square to the chassis, "
            "hold the robot upright, and tip it straight forwards"
        )
    return f"{'+' if direction[index] > 0 else '-'}{'xyz'[index]}"
