"""A robot's description: the one source of the model, the randomisation and the firmware.

Units are SI unless stated. The chassis frame is x forward, y left, z up, from the axle's centre.
"""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from upright.errors import suggest
from upright.models.board import Board
from upright.settings import Settings, locate, read_toml

BUILT_IN = Path(__file__).with_name("robots")
PERIOD = 0.005  # s between control steps, in training and on the robot
AT_REST = 0.01  # share of the free speed under which a wheel sticks

Mass = Annotated[float, Field(ge=1e-4, le=50_000)]
Length = Annotated[float, Field(ge=0.001, le=50)]
Offset = Annotated[float, Field(ge=-50, le=50)]
Inertia = Annotated[float, Field(ge=1e-10, le=1e6)]
Duty = Annotated[float, Field(ge=0, le=0.45)]


class Body(Settings):
    """Everything but the wheels."""

    mass: Mass
    size: tuple[Length, Length, Length]  # depth, width, height
    com_height: Length  # of the centre of mass, above the axle
    com_forward: Offset = 0  # of the centre of mass, ahead of the axle
    # About the centre of mass, kg m². Left out: a uniform box of `size`.
    inertia: tuple[Inertia, Inertia, Inertia] | None = None

    @model_validator(mode="after")
    def _refuse_impossible_inertia(self) -> Self:
        if self.inertia and 2 * max(self.inertia) > sum(self.inertia):
            raise ValueError("inertia: no moment can exceed the sum of the other two")
        return self


class Wheels(Settings):
    radius: Length
    width: Length
    track: Length  # between the centres of the tyres
    mass: Mass  # of one


class Motor(Settings):
    """One geared DC motor, as seen at its wheel."""

    free_speed: Annotated[float, Field(ge=1, le=50_000)]  # rpm at full duty, unloaded
    stall_torque: Annotated[float, Field(ge=1e-4, le=1e6)]  # N m at full duty
    gear_ratio: Annotated[float, Field(ge=1, le=2000)] = 1
    # s for a lifted wheel to make 63% of a change of speed. Left out: estimated from the gearing.
    lag: Annotated[float, Field(ge=0.001, le=10)] | None = None
    delay: Annotated[float, Field(ge=0, le=0.1)] = 0.01  # from a reading to the torque it causes
    dead_band: Duty = 0.02  # duty that the driver swallows
    friction: Duty = 0.03  # share of the stall torque that turning the gears takes
    stiction: Duty = 0.02  # further share that starting from rest takes
    mismatch: Annotated[float, Field(ge=-0.5, le=0.5)] = 0  # (left - right) / their mean speed


class Encoder(Settings):
    ticks_per_turn: Annotated[float, Field(ge=8, le=1e6)]  # of the wheel, counting every edge


class Imu(Settings):
    # No default: the estimator takes out what tipping adds to the accelerometer at this height.
    position: tuple[Offset, Offset, Offset]
    # rad/s left over after the calibration at boot
    gyro_bias: Annotated[float, Field(ge=-0.2, le=0.2)] = 0


class Limits(Settings):
    """What full stick asks for. Each shrinks to what the motors can give."""

    speed: Annotated[float, Field(ge=0.01, le=10)] = 0.5  # m/s
    yaw_rate: Annotated[float, Field(ge=0.01, le=20)] = 2.0  # rad/s


class Robot(Settings):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=64, pattern=r"^\P{Cc}*$")]
    guesses: tuple[str, ...] = ()  # keys such as "motor.lag", which training varies more widely
    body: Body
    wheels: Wheels
    motor: Motor
    encoder: Encoder
    imu: Imu
    limits: Limits = Field(default_factory=Limits)
    board: Board | None = None  # only flashing needs it

    @model_validator(mode="after")
    def _refuse_unknown_guesses(self) -> Self:
        tables = {
            name: getattr(self, name) for name in ("body", "wheels", "motor", "encoder", "imu")
        }
        keys = [f"{name}.{key}" for name, table in tables.items() for key, _ in table]
        for guess in self.guesses:
            if guess not in keys:
                raise ValueError(f"guesses: unknown key {guess}; {suggest(guess, keys)}")
        return self

    @property
    def underside(self) -> float:
        """The body's bottom above the axle: centred on its mass, but clear of the floor until the
        robot has truly fallen."""
        (depth, _, height), radius = self.body.size, self.wheels.radius
        return max(self.body.com_height - height / 2, depth / 2 - 1.4 * radius, -radius / 2)

    @property
    def fingerprint(self) -> str:
        """Eight hex digits that identify the mechanics, whatever the name and the wiring."""
        mechanics = self.model_dump(include={"body", "wheels", "motor", "encoder", "imu"})
        canonical = Robot(name="robot", **mechanics).model_dump_json(exclude_defaults=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:8]


def load_robot(robot: str | Path | Robot = "bala2") -> Robot:
    """A built-in robot by name, or the one in a TOML file."""
    if isinstance(robot, Robot):
        return robot
    path = locate(robot, BUILT_IN, "robot")
    return Robot.parse(read_toml(path), path)
