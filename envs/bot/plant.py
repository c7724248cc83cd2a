"""A batch of imperfect robots in MuJoCo: duties in, sensor readings out."""

from collections.abc import Mapping

import mujoco
import numpy as np

from upright.envs.bot.controller import Readings
from upright.envs.bot.motors import Motors
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.bot.sensors import Sensors
from upright.envs.task import Ids, batch_of, check_stable
from upright.models.dynamics import GRAVITY, Dynamics
from upright.models.mjcf import FINE_SUBSTEPS, bot_spec
from upright.models.robot import Robot
from upright.network import Floats

# The ranges that give each robot one value for a whole episode.
DRAWN = (
    *("mass", "inertia", "com_height", "balance_point", "payload", "friction", "slope"),
    *("motor_gain", "motor_torque", "motor_lag", "motor_mismatch", "gear_friction", "stiction"),
    *("dead_band", "delay", "extra_delay", "motor_noise", "ridge_torque", "start_lean"),
    *("encoder_noise", "imu_tilt", "imu_height", "gyro_noise", "accel_noise", "pitch_noise"),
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
        self.sim = sim = batch_of(self.model, count, self._substeps)

        self._motors = Motors(sim, self.dynamics, ranges)
        self._sensors = Sensors(sim, self.dynamics, ranges)
        self.push = sim.body("chassis").xfrc_applied[:, :2]
        self.delay = self._motors.delay
        self.balance_pitch = np.zeros(count)

        # Copies with one robot to a column: NumPy is slow along the short rows of MuJoCo's.
        self._sources = sim.qpos.T, sim.qvel.T, sim.body("chassis").xmat.T
        self._copies = qpos, qvel, xmat = [np.zeros(source.shape) for source in self._sources]
        left = self.model.joint("left")
        self._angles, self._wheel_speed = qpos[left.qposadr[0] :], qvel[left.dofadr[0] :]
        self._velocity, self._spin, self._rotation = qvel[:3], qvel[3:6], xmat.reshape(3, 3, count)
        self.position = qpos[:2].T  # (count, 2) on the floor
        self.wheel_speed = self._wheel_speed.T  # (count, 2) rad/s
        self.pitch_rate = self._spin[1]
        self.uprightness = self._rotation[2, 2]  # the cosine of the tilt, whichever way it is

        self._bounds = np.array([getattr(ranges, name) for name in DRAWN], float).T[..., None]
        self._drawn = np.zeros((len(DRAWN), count))
        self.drawn: dict[str, Floats] = dict(zip(DRAWN, self._drawn, strict=True))
        self.reset(np.arange(count))

    def reset(self, ids: Ids, fixed: Mapping[str, Floats] | None = None) -> None:
        """Draw new robots, and hold each still near its balance point with any heading.

        `fixed` replaces the draws of the ranges that it names, with one value for each robot.
        The motors remember only the longest delay in `ranges`, so a fixed one must not exceed it.
        """
        low, high = self._bounds
        self._drawn[:, ids] = low + (high - low) * self.rng.random((len(low), len(ids)))
        self._draw_outliers(ids)
        for name, values in (fixed or {}).items():
            self.drawn[name][ids] = values
        drawn = dict(zip(self.drawn, self._drawn[:, ids], strict=True))
        self._draw_body(ids, drawn)
        self._motors.draw(ids, drawn)
        self._sensors.draw(ids, drawn, self.rng)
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
        qpos, qvel, _ = self._sources
        qpos[2, ids], qvel[:, ids] = self.robot.wheels.radius, 0
        qpos[3:7, ids] = cy * cp, -sy * sp, cy * sp, sy * cp
        self.sim.forward(ids, mujoco.mjtStage.mjSTAGE_POS)
        for copy, source in zip(self._copies, self._sources, strict=True):
            copy[:, ids] = source[:, ids]
        gravity = self.sim.expand("opt.gravity")[ids]
        self._sensors.hold(ids, -np.einsum("ijn,ni->jn", self._rotation[..., ids], gravity))
        self._motors.stop(ids)

    def step(self, duty: Floats) -> None:
        """Send (count, 2) left and right duties, and advance one period."""
        self._motors.drive(duty.T, self._wheel_speed, self.rng)
        self.sim.step(nstep=self._substeps)
        check_stable(self.sim)
        for copy, source in zip(self._copies, self._sources, strict=True):
            copy[:] = source
        self._sensors.feel(self.pitch_rate)

    def sense(self, ids: Ids | slice = slice(None)) -> Readings:
        """What the firmware would read now."""
        return self._sensors.read(ids, self._angles, self.rng)

    @property
    def pitch(self) -> Floats:
        """Radians from the floor's normal, positive forwards."""
        pitch: Floats = np.arctan2(-self._rotation[2, 0], self.uprightness)
        return pitch

    @property
    def forwards(self) -> Floats:
        """(count, 2) unit vectors along each heading, on the floor."""
        return np.array([self._rotation[1, 1], -self._rotation[0, 1]]).T

    @property
    def motion(self) -> Floats:
        """(count, 2) speed along the heading in m/s, and yaw rate to the left in rad/s."""
        across = self._velocity[:2] * self._rotation[1::-1, 1]  # crossed with the axle
        return np.array([across[0] - across[1], np.add.reduce(self._spin * self._rotation[2])]).T

    def _draw_outliers(self, ids: Ids) -> None:
        if ranges := self.ranges.outliers.ranges:
            kinds = self.rng.random(len(ids)) // (self.ranges.outliers.share / len(ranges))
            for kind, (name, bounds) in enumerate(ranges.items()):
                chosen = ids[kinds == kind]
                self.drawn[name][chosen] = self.rng.uniform(*bounds, len(chosen))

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
