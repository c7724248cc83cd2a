"""What a robot sends, checked before it is believed. docs/protocol.md describes each field."""

from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from upright.models.board import Board

PROTOCOL = 1

Frame = Mapping[str, float | str]
State = Literal["starting", "failed", "waiting", "stopped", "balancing", "exciting", "testing"]
Text = Annotated[str, Field(pattern=r"^\P{Cc}*$")]  # which cannot steer a terminal

EXPLANATIONS = {
    "fell": "it fell",
    "picked_up": "it was picked up",
    "stalled": "a wheel is blocked, or its motor or encoder is not connected",
    "bus": "the I2C bus kept failing",
    "frozen": "the IMU's readings froze",
    "nan": "the controller gave no number",
    "overrun": "the control loop ran late",
    "button": "its button was pressed",
    "client": "a client stopped it",
    "battery": "its battery is empty",
    "watchdog": "it crashed and restarted",
    "no_imu": "no MPU6050-family IMU answers",
    "no_base": "the motor base does not answer; is it switched on?",
    "self_test": "the controller failed its test vectors",
    "moved": "it turned or tilted; its wheels must be in the air",
    "abandoned": "the client that started the motors went silent",
    "finished": "its routine is over",
}


class Telemetry(BaseModel):
    state: State
    reason: Text
    pitch: float
    speed: float
    yaw_rate: float
    speed_command: float
    yaw_command: float
    battery: int | None
    loop_us: int
    overruns: int
    bus_errors: int
    step: int
    seat: Literal["yours", "taken", "free"]
    pong: int | None = None

    @property
    def summary(self) -> str:
        """The state, and why, in words."""
        why = EXPLANATIONS.get(self.reason, self.reason)
        if self.state == "starting":
            why = "it must be still for a second, to measure the gyro's bias"
        return f"{self.state}: {why}" if why else self.state


class About(BaseModel):
    name: Text
    twin: bool
    board: Board


class Hello(BaseModel):
    protocol: int
    robot_id: Text
    robot: About
    imu_id: int
    base_found: bool
    self_test: bool
    inference_us: int
    network: Text
    password: Text | None = None  # only over the cable


class Sample(NamedTuple):
    """One control step, in the chassis frame. The duties were computed from these readings."""

    step: int
    micros: int
    state: State
    duty_left: float
    duty_right: float
    ticks_left: int
    ticks_right: int
    accel_x: float
    accel_y: float
    accel_z: float
    gyro_x: float
    gyro_y: float
    gyro_z: float
    pitch: float
    speed_command: float
    yaw_command: float


class Samples(BaseModel):
    boot: int  # differs after a restart
    samples: list[Sample]


class Greeting(BaseModel):
    hello: Hello


Message = Samples | Telemetry | Greeting
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(union_mode="left_to_right")])


def parse(text: str | bytes) -> Message | None:
    """None if it is not a message of this protocol."""
    try:
        return _MESSAGE.validate_json(text)
    except ValidationError:
        return None
