"""How simulated robots differ from their description, and from each other."""

from typing import Annotated, Self

from pydantic import Field

from upright.models.robot import Robot
from upright.settings import Range, Settings, Share

Scale = Annotated[float, Field(ge=0.05, le=20)]
Amount = Annotated[float, Field(ge=0, le=20)]
Shift = Annotated[float, Field(ge=-0.5, le=0.5)]
Seconds = Annotated[float, Field(ge=0, le=0.2)]

# The range that covers for each guessed key of a robot file.
COVERS = {
    "body.mass": "mass",
    "body.com_height": "com_height",
    "body.com_forward": "balance_point",
    "body.inertia": "inertia",
    "motor.free_speed": "motor_gain",
    "motor.stall_torque": "motor_torque",
    "motor.gear_ratio": "motor_lag",
    "motor.lag": "motor_lag",
    "motor.delay": "delay",
    "motor.dead_band": "dead_band",
    "motor.friction": "gear_friction",
    "motor.stiction": "stiction",
    "motor.mismatch": "motor_mismatch",
    "imu.position": "imu_height",
    "imu.gyro_bias": "gyro_bias",
}
GUESS_WIDENING = 1.4


class Outliers(Settings):
    """A `share` of the robots take one value from one of these ranges, in place of the usual one.

    That teaches margins. Widening every range would instead fill training with hopeless robots.
    """

    share: Share = 0
    extra_delay: Range[Seconds] | None = None
    payload: Range[Amount] | None = None
    friction: Range[Scale] | None = None
    slope: Range[Shift] | None = None
    motor_gain: Range[Scale] | None = None

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return self.model_dump(exclude={"share"}, exclude_none=True) if self.share else {}


class DomainRandomConfig(Settings):
    """Ranges that each episode's robot is drawn from. The defaults are the robot as described.

    A scale multiplies the description's value, and a shift is added to it.
    """

    mass: Range[Scale] = (1, 1)  # scale, of the body with its inertia
    inertia: Range[Scale] = (1, 1)  # further scale
    com_height: Range[Scale] = (1, 1)  # scale
    balance_point: Range[Shift] = (0, 0)  # rad; moves the centre of mass backwards
    payload: Range[Amount] = (0, 0)  # share of the body's mass, carried on top

    friction: Range[Scale] = (0.8, 0.8)  # coefficient between tyre and floor
    slope: Range[Shift] = (0, 0)  # rad; robots start with any heading

    motor_gain: Range[Scale] = (1, 1)  # scale of the supply: both torque and speed
    motor_torque: Range[Scale] = (1, 1)  # scale of the torque alone
    motor_lag: Range[Scale] = (1, 1)  # scale of the rotor's inertia
    motor_mismatch: Range[Shift] = (0, 0)
    gear_friction: Range[Amount] = (1, 1)  # scale
    stiction: Range[Amount] = (1, 1)  # scale
    dead_band: Range[Shift] = (0, 0)  # duty
    delay: Range[Amount] = (1, 1)  # scale
    extra_delay: Range[Seconds] = (0, 0)
    motor_noise: Range[Amount] = (0, 0)  # duty, uniform within ± this, every step

    whole_ticks: bool = True
    encoder_noise: Range[Amount] = (0, 0)  # deviation of the wheel speed, rad/s
    imu_tilt: Range[Shift] = (0, 0)  # rad about y
    imu_height: Range[Scale] = (1, 1)  # scale, from the axle
    gyro_bias: Range[Shift] = (0, 0)  # rad/s, on each axis
    gyro_noise: Range[Amount] = (0, 0)  # deviation, rad/s
    accel_noise: Range[Amount] = (0, 0)  # deviation, m/s²
    pitch_noise: Range[Amount] = (0, 0)  # deviation of the policy's pitch input, rad

    # Forces are shares of the largest shove that the robot can catch, spread over 0.1 s.
    push: Range[Amount] = (0, 0)  # forwards or backwards
    side_push: Range[Amount] = (0, 0)
    push_duration: Range[Seconds] = (0.1, 0.1)
    push_probability: Share = 0.005  # a step
    ridge_torque: Range[Amount] = (0, 0)  # share of the stall torque, uniform within ± this
    ridge_probability: Share = 0.05  # a step

    start_lean: Range[Shift] = (0, 0)  # share of the steepest lean, from the balance point

    outliers: Outliers = Field(default_factory=Outliers)

    def widened_for(self, robot: Robot) -> Self:
        """The same, with wider ranges around the values that the robot file marks as guesses."""
        wider = {}
        for name in {COVERS[guess] for guess in robot.guesses if guess in COVERS}:
            low, high = getattr(self, name)
            margin = (high - low) * (GUESS_WIDENING - 1) / 2
            floor = low * 0.85 if low >= 0 else -0.5
            wider[name] = (max(low - margin, floor), high + margin)
        return self.model_copy(update=wider)
