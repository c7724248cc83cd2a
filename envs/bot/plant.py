"""A batch of imperfect robots in MuJoCo: duties in, sensor readings out."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np
from mujoco.batch import Batch

from upright.envs.bot.controller import Readings
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.task import Ids, check_stable, threads_for
from upright.models.dynamics import GRAVITY, RPM, Dynamics
from upright.models.mjcf import FINE_SUBSTEPS, bot_spec
from upright.models.robot import PERIOD, Robot
from upright.network import Floats, clamp

ACCEL_RANGE = 8 * GRAVITY
AT_REST = 0.01  # share of the free speed under which a wheel sticks
SIDES = np.array([1, -1])  # left, right
MECHANICS = (
    *("mass", "inertia", "com_height", "balance_point", "payload", "friction", "slope"),
    *("motor_gain", "motor_torque", "motor_lag", "motor_mismatch", "gear_friction", "stiction"),
)
SIGNALS = (
    *("dead_band", "delay", "extra_delay", "motor_noise", "ridge_torque", "start_lean"),
    *("encoder_noise", "imu_tilt", "gyro_noise", "accel_noise", "pitch_noise"),
)


class Plant:
    """`count` robots, each drawn from `ranges` when it is reset. They start reset.

    `push` is the live (count, 2) force on each body's centre of mass, in N along the floor's x and
    y. `drawn` holds each robot's value of each range. `pitch` and `motion` are the truth.
    """

    def __init__(
        self,
        robot: Robot,
        count: int,
        ranges: DomainRandomConfig,
        rng: np.random.Generator,
        *,
        fine: bool = False,
    ) -> None:
        self.robot, self.count, self.ranges, self.rng = robot, count, ranges, rng
        self.dynamics = Dynamics(robot)
        self._substeps = FINE_SUBSTEPS if fine else 1
        self.model = bot_spec(robot, fine=fine).compile()
        self.sim = sim = Batch(self.model, count, threads_for(count * self._substeps))

        chassis, left = sim.joint("chassis"), self.model.joint("left")
        self._wheels = slice(left.dofadr[0], left.dofadr[0] + 2)
        self._angles = sim.qpos[:, left.qposadr[0] : left.qposadr[0] + 2]
        self._pose, self._velocity, self._spin = chassis.qpos, chassis.qvel, chassis.qvel[:, 3:]
        self._rotation = sim.body("chassis").xmat.reshape(count, 3, 3)
        self._accel = sim.sensor("accel").data
        self._ctrl = sim.ctrl
        self._axle_torque = sim.qfrc_applied[:, self._wheels]
        self._friction_loss = sim.expand("dof_frictionloss")[:, self._wheels]
        self.position = self._pose[:, :2]
        self.wheel_speed = sim.qvel[:, self._wheels]
        self.push = sim.body("chassis").xfrc_applied[:, :2]

        names = MECHANICS + SIGNALS
        self._bounds = np.array([getattr(ranges, name) for name in names], float).T[..., None]
        self._drawn = np.zeros((len(names), count))
        self.drawn: dict[str, Floats] = dict(zip(names, self._drawn, strict=True))
        self.balance_pitch, self.delay = np.zeros((2, count))
        self._gear_friction, self._stiction, self._dead_band, self._first_ticks = np.zeros(
            (4, count, 2)
        )
        self._imu, self._imu_bias, self._imu_noise = np.zeros((3, count, 2, 3))  # accel, gyro
        self._mounting = np.zeros((count, 3, 3))
        longest_delay = robot.motor.delay * ranges.delay[1] + ranges.extra_delay[1]
        depth = math.ceil(longest_delay / PERIOD) + 1
        self._sent = np.zeros((depth, count, 2))  # newest first
        self._arrival = np.zeros((depth, count, 2))  # how much of each acts in this step
        self._rest_speed = AT_REST * robot.motor.free_speed * RPM
        self.reset(np.arange(count))

    def reset(self, ids: Ids, fixed: Mapping[str, Floats] | None = None) -> None:
        """Draw new robots, and hold each still near its balance point with any heading.

        `fixed` replaces the draws of the ranges that it names, with one value for each robot.
        """
        low, high = self._bounds
        self._drawn[:, ids] = low + (high - low) * self.rng.random((len(low), len(ids)))
        for name, values in (fixed or {}).items():
            self.drawn[name][ids] = values
        drawn = dict(zip(self.drawn, self._drawn[:, ids], strict=True))
        self._draw_body(ids, drawn)
        self._draw_motors(ids, drawn)
        self._draw_sensors(ids, drawn)
        self.sim.expand("pair_friction")[ids, :, :2] = drawn["friction"][:, None, None]
        slope = drawn["slope"]
        gravity = GRAVITY * np.column_stack([np.sin(slope), 0 * slope, -np.cos(slope)])
        self.sim.expand("opt.gravity")[ids] = gravity
        self.sim.set_const(ids)

        self.sim.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        heading = self.rng.uniform(-np.pi, np.pi, len(ids))
        lean = drawn["start_lean"] * self.dynamics.steepest_lean - slope * np.cos(heading)
        self.place(ids, self.balance_pitch[ids] + lean, heading)

    def place(self, ids: Ids, pitch: Floats, heading: Floats) -> None:
        """Stand robots where they are, at rest; the next reading is of a robot held by hand."""
        (cp, cy), (sp, sy) = np.cos([pitch / 2, heading / 2]), np.sin([pitch / 2, heading / 2])
        self._pose[ids, 2] = self.robot.wheels.radius
        self._pose[ids, 3:] = np.column_stack([cy * cp, -sy * sp, cy * sp, sy * cp])
        self.sim.qvel[ids] = self._sent[:, ids] = self._imu[ids] = 0
        self.sim.forward(ids, mujoco.mjtStage.mjSTAGE_POS)
        self._imu[ids, :1] = -self.sim.expand("opt.gravity")[ids, None] @ self._rotation[ids]

    def step(self, duty: Floats) -> None:
        """Send (count, 2) left and right duties, and advance one period."""
        ranges = self.ranges
        if ranges.motor_noise[1]:
            duty = duty + self.drawn["motor_noise"][:, None] * self.rng.uniform(-1, 1, duty.shape)
        self._sent[1:] = self._sent[:-1]
        self._sent[0] = (duty - clamp(duty, self._dead_band)) / (1 - self._dead_band)
        self._ctrl[:] = np.add.reduce(self._arrival * self._sent)
        stuck = np.abs(self.wheel_speed) < self._rest_speed
        self._friction_loss[:] = self._gear_friction + self._stiction * stuck
        if ranges.ridge_torque[1]:
            # One draw gives both whether a tyre meets a ridge and how hard.
            bump = self.rng.uniform(-1, 1, duty.shape) / max(ranges.ridge_probability, 1e-12)
            torque = self.drawn["ridge_torque"][:, None] * self.robot.motor.stall_torque
            self._axle_torque[:] = torque * bump * (np.abs(bump) < 1)
        self.sim.step(nstep=self._substeps)
        check_stable(self.sim)
        self._imu[:, 0], self._imu[:, 1] = self._accel, self._spin

    def sense(self, ids: Ids | slice = slice(None)) -> Readings:
        """What the firmware would read now."""
        imu = self._imu[ids] @ self._mounting[ids] + self._imu_bias[ids]
        if self.ranges.accel_noise[1] or self.ranges.gyro_noise[1]:
            imu += self._imu_noise[ids] * self.rng.standard_normal(imu.shape, np.float32)
        angles = self._angles[ids]
        if self.ranges.encoder_noise[1]:
            deviation = self.drawn["encoder_noise"][ids, None] * PERIOD / math.sqrt(2)
            angles = angles + deviation * self.rng.standard_normal(angles.shape)
        ticks = angles / self.dynamics.tick + self._first_ticks[ids]
        whole = np.floor(ticks) if self.ranges.whole_ticks else ticks
        return Readings(clamp(imu[:, 0], ACCEL_RANGE), imu[:, 1], whole)

    @property
    def pitch(self) -> Floats:
        """Radians from the floor's normal, positive forwards."""
        return np.arctan2(-self._rotation[:, 2, 0], self._rotation[:, 2, 2])

    @property
    def pitch_rate(self) -> Floats:
        return self._spin[:, 1]

    @property
    def uprightness(self) -> Floats:
        """The cosine of the tilt, whichever way it is."""
        return self._rotation[:, 2, 2]

    @property
    def forwards(self) -> Floats:
        """(count, 2) unit vectors along each heading, on the floor."""
        return self._rotation[:, 1::-1, 1] * SIDES

    @property
    def motion(self) -> Floats:
        """(count, 2) speed along the heading in m/s, and yaw rate to the left in rad/s."""
        motion = np.empty((self.count, 2))
        np.vecdot(self._velocity[:, :2], self.forwards, out=motion[:, 0])
        np.vecdot(self._spin, self._rotation[:, 2], out=motion[:, 1])
        return motion

    def _draw_body(self, ids: Ids, drawn: dict[str, Floats]) -> None:
        body, chassis = self.robot.body, self.model.body("chassis").id
        mass, payload = body.mass * drawn["mass"], body.mass * drawn["payload"]
        height = body.com_height * drawn["com_height"]
        shell = self.model.geom("shell")
        rise = shell.pos[2] + shell.size[2] - height  # from the centre of mass to the payload
        height = height + rise * payload / (mass + payload)
        inertia = np.outer(drawn["mass"] * drawn["inertia"], self.dynamics.body_inertia)
        inertia[:, :2] += (rise**2 * mass * payload / (mass + payload))[:, None]
        forward = body.com_forward - height * np.tan(drawn["balance_point"])
        self.sim.expand("body_mass")[ids, chassis] = mass + payload
        self.sim.expand("body_inertia")[ids, chassis] = inertia
        self.sim.expand("body_ipos")[ids, chassis, ::2] = np.column_stack([forward, height])
        self.balance_pitch[ids] = -np.arctan2(forward, height)

    def _draw_motors(self, ids: Ids, drawn: dict[str, Floats]) -> None:
        motor, sim, torque = self.robot.motor, self.sim, drawn["motor_torque"][:, None]
        stall = motor.stall_torque * torque
        sides = 1 + np.outer(motor.mismatch + drawn["motor_mismatch"], SIDES / 2)
        sim.expand("actuator_gear")[ids, :, 0] = stall * drawn["motor_gain"][:, None] * sides
        sim.expand("dof_damping")[ids, self._wheels] = self.dynamics.damping * torque
        armature = self.dynamics.armature * torque * drawn["motor_lag"][:, None]
        sim.expand("dof_armature")[ids, self._wheels] = armature
        self._gear_friction[ids] = stall * motor.friction * drawn["gear_friction"][:, None]
        self._stiction[ids] = stall * motor.stiction * drawn["stiction"][:, None]
        self._dead_band[ids] = np.maximum(motor.dead_band + drawn["dead_band"], 0)[:, None]
        self.delay[ids] = motor.delay * drawn["delay"] + drawn["extra_delay"]
        # A delay between two whole steps splits a duty between them.
        lateness = np.arange(len(self._sent))[:, None] - self.delay[ids] / PERIOD
        self._arrival[:, ids] = np.maximum(1 - np.abs(lateness), 0)[..., None]

    def _draw_sensors(self, ids: Ids, drawn: dict[str, Floats]) -> None:
        cos, sin, mounting = np.cos(drawn["imu_tilt"]), np.sin(drawn["imu_tilt"]), self._mounting
        mounting[ids, 0, 0], mounting[ids, 0, 2], mounting[ids, 1, 1] = cos, sin, 1
        mounting[ids, 2, 0], mounting[ids, 2, 2] = -sin, cos
        self._imu_bias[ids, 1] = self.rng.uniform(*self.ranges.gyro_bias, (len(ids), 3))
        self._imu_bias[ids, 1, 1] += self.robot.imu.gyro_bias
        self._imu_noise[ids, 0] = drawn["accel_noise"][:, None]
        self._imu_noise[ids, 1] = drawn["gyro_noise"][:, None]
        self._first_ticks[ids] = self.rng.uniform(-1000, 1000, (len(ids), 2))
