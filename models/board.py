"""The electronics of a robot: which board, and how it is wired."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, StrictInt, model_validator

from upright.settings import Settings

# The classic ESP32's pins, from its datasheet.
GPIOS = {*range(20), 21, 22, 23, 25, 26, 27, *range(32, 40)}
TAKEN = dict.fromkeys(range(6, 12), "the flash chip") | dict.fromkeys((1, 3), "the USB serial port")
INPUT_ONLY = range(34, 40)  # these also lack pull-ups
HIGH_IN_RESET = {0, 5, 14, 15}
# The level that each of these must have at power-up, for the chip to boot and to be flashed.
STRAPPED = {0: "high", 2: "low", 12: "low"}

SIDES = ("left", "right")


def _spell_axis(axis: Any) -> Any:
    if not isinstance(axis, str):
        return axis
    axis = axis.strip().lower()
    return f"+{axis}" if len(axis) == 1 else axis


def _spell_kind(kind: Any) -> Any:
    return kind.strip().lower().removesuffix("fng") if isinstance(kind, str) else kind


def _read_number(value: Any) -> Any:
    """A number in quotes, or a pin as boards label it, such as "GPIO26"."""
    spelled = isinstance(value, str) and re.fullmatch(
        r"(?i)\s*(?:GPIO|IO)?\s*([+-]?\d\d?)\s*", value
    )
    return int(spelled[1]) if spelled else value


Axis = Annotated[Literal["+x", "-x", "+y", "-y", "+z", "-z"], BeforeValidator(_spell_axis)]
Kind = Annotated[Literal["bala2", "tb6612", "l298n", "drv8833"], BeforeValidator(_spell_kind)]
Sign = Annotated[Literal[1, -1], BeforeValidator(_read_number)]
Pin = Annotated[StrictInt, BeforeValidator(_read_number)]


def axis_vector(axis: str) -> tuple[int, int, int]:
    """The unit vector that a name such as "-y" stands for."""
    x, y, z = (int(f"{axis[0]}1") if name == axis[1] else 0 for name in "xyz")
    return x, y, z


def axis_between(up: str, forward: str) -> str:
    """The axis that points left, given those that point up and forward."""
    first, second = "xyz".index(up[1]), "xyz".index(forward[1])
    positive = (up[0] == forward[0]) == ((second - first) % 3 == 1)
    return ("+" if positive else "-") + "xyz"[3 - first - second]


class Pins(Settings):
    """GPIO numbers on a home-built board."""

    sda: Pin = 21
    scl: Pin = 22
    left_in1: Pin
    left_in2: Pin
    left_pwm: Pin | None = None  # the TB6612's PWMA, or the L298N's ENA
    right_in1: Pin
    right_in2: Pin
    right_pwm: Pin | None = None
    standby: Pin | None = None  # STBY or nSLEEP; leave it out if it is tied high
    left_encoder_a: Pin
    left_encoder_b: Pin
    right_encoder_a: Pin
    right_encoder_b: Pin
    button: Pin | None = None  # shorts to ground; 0 is the BOOT button of most boards

    @model_validator(mode="after")
    def _refuse_impossible_pins(self) -> Self:
        users: dict[int, str] = {}
        for name, pin in self:
            if pin is None:
                continue
            if problem := _pin_problem(name, pin):
                raise ValueError(f"{name}: GPIO {pin} {problem}")
            if pin in users:
                raise ValueError(f"{users[pin]} and {name} both use GPIO {pin}")
            users[pin] = name
        return self

    @model_validator(mode="after")
    def _refuse_motors_that_run_in_reset(self) -> Self:
        for side in SIDES:
            gates = (getattr(self, f"{side}_pwm"), self.standby)
            inputs = (f"{side}_in1", f"{side}_in2")
            high = [name for name in inputs if getattr(self, name) in HIGH_IN_RESET]
            if len(high) == 1 and all(gate is None or gate in HIGH_IN_RESET for gate in gates):
                raise ValueError(
                    f"{high[0]}: GPIO {getattr(self, high[0])} is high while the ESP32 boots or is "
                    f"flashed, which would run the {side} motor"
                )
        return self


def _pin_problem(name: str, pin: int) -> str | None:
    on_bus, encoder = name in ("sda", "scl"), "encoder" in name
    if pin not in GPIOS:
        return "does not exist on an ESP32"
    if pin in TAKEN:
        return f"belongs to {TAKEN[pin]}"
    if pin in INPUT_ONLY and not encoder:
        return "has no pull-up" if name == "button" else "is input-only"
    if pin in STRAPPED and (encoder or (on_bus and STRAPPED[pin] == "low")):
        culprit = "an encoder" if encoder else "the bus's pull-up"
        return f"must be {STRAPPED[pin]} at power-up, and {culprit} can prevent that"
    return None


_BALA2 = {"imu_axes": ("+y", "-x", "+z"), "motor_signs": (-1, -1)}


class Board(Settings):
    """A BALA2, or any ESP32 with an MPU6050-family IMU, quadrature encoders and the named H-bridge.

    `upright check` finds the axes, signs and swaps. Signs are for the left and the right wheel.
    """

    kind: Kind = "bala2"
    imu_axes: tuple[Axis, Axis, Axis] = ("+x", "+y", "+z")  # that point forward, left and up
    motor_signs: tuple[Sign, Sign] = (1, 1)
    encoder_signs: tuple[Sign, Sign] = (1, 1)
    swap_motors: bool = False  # the motor wired as left turns the right wheel
    swap_encoders: bool = False
    pins: Pins | None = None

    @model_validator(mode="before")
    @classmethod
    def _mount_a_bala2(cls, data: Any) -> Any:
        is_bala2 = isinstance(data, dict) and _spell_kind(data.get("kind", "bala2")) == "bala2"
        return _BALA2 | data if is_bala2 else data

    @model_validator(mode="after")
    def _refuse_mirrored_axes(self) -> Self:
        forward, left, up = self.imu_axes
        if forward[1] == up[1]:
            raise ValueError("imu_axes: forward and up cannot lie along the same axis")
        if left != (expected := axis_between(up, forward)):
            raise ValueError(f"imu_axes: with {forward} forward and {up} up, left is {expected}")
        return self

    @model_validator(mode="after")
    def _match_pins_to_kind(self) -> Self:
        if self.kind == "bala2":
            if self.pins:
                raise ValueError("pins: a BALA2's are fixed; set kind to your H-bridge")
            return self
        if self.pins is None:
            raise ValueError(f"pins: a {self.kind} board needs a [board.pins] table")
        for name in ("left_pwm", "right_pwm"):
            given = getattr(self.pins, name) is not None
            if self.kind == "tb6612" and not given:
                raise ValueError(f"pins: a tb6612 needs {name}")
            if self.kind == "drv8833" and given:
                raise ValueError(f"pins: a drv8833 has no {name}")
        return self


_BRIDGE = {"sda": 21, "scl": 22, "left_in1": 26, "left_in2": 27, "right_in1": 18, "right_in2": 19}
_ENABLES = {"left_pwm": 25, "right_pwm": 23}
_INPUTS = {
    "left_encoder_a": 32,
    "left_encoder_b": 33,
    "right_encoder_a": 4,
    "right_encoder_b": 13,
    "button": 0,
}
# A wiring for each H-bridge that suits any ESP32 development board.
SUGGESTED_PINS = {
    "tb6612": _BRIDGE | _ENABLES | _INPUTS,
    "l298n": _BRIDGE | _ENABLES | _INPUTS,
    "drv8833": _BRIDGE | _INPUTS,
}
