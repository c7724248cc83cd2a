"""The scored trials. Every controller meets the same robots, under finer physics than training's.

Durations are in response times and commands in shares of full stick, so they suit any robot.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upright.envs.bot.controller import Controller
from upright.envs.bot.plant import Plant
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.bot.rig import SMOOTHING, Rig, Trace
from upright.envs.task import Flags
from upright.errors import UprightError
from upright.models.dynamics import SHOVE_TIME, Dynamics
from upright.models.robot import Robot
from upright.network import Floats

ROBOTS, ROBOTS_RANGE = 32, (16, 2000)
RUNGS = 31  # levels of a ladder above its foot; five halvings find the highest that is survived

# The robot as described, with the noise that no robot is without.
DESCRIBED = DomainRandomConfig(
    gyro_noise=(0.01, 0.01), accel_noise=(0.25, 0.25), start_lean=(-0.05, 0.05)
)
# Robots built to one description, on indoor floors, from a full battery to a tired one.
EVERYDAY = DomainRandomConfig(
    mass=(0.85, 1.2),
    com_height=(0.85, 1.15),
    balance_point=(-0.04, 0.04),
    friction=(0.5, 1.1),
    slope=(0, 0.02),
    motor_gain=(0.75, 1.1),
    motor_torque=(0.85, 1.15),
    motor_lag=(0.85, 1.2),
    motor_mismatch=(-0.08, 0.08),
    gear_friction=(0.5, 1.6),
    stiction=(0.5, 1.5),
    dead_band=(-0.01, 0.03),
    delay=(0.5, 1.3),
    imu_tilt=(-0.04, 0.04),
    gyro_bias=(-0.01, 0.01),
    gyro_noise=(0.005, 0.015),
    accel_noise=(0.1, 0.35),
    ridge_torque=(0, 0.04),
    start_lean=(-0.1, 0.1),
)

SETTLING, STANDING, LEG = 2, 10, 4  # response times
ROUTE = ((0.4, 0), (0.9, 0), (0.5, 0.6), (0, -0.75), (-0.7, 0), (-0.3, -0.4))
SLAMS = ((1, 1), (-1, -1), (0, 0))  # the stick from corner to corner; only falls count here
LARGEST_SHOVE = 2  # times what the linear model says can be caught


@dataclass(frozen=True)
class Trials:
    robot: Robot
    robots: int = ROBOTS
    seed: int = 0
    abandoned: Event = field(default_factory=Event, compare=False)  # set by another thread

    def __post_init__(self) -> None:
        fewest, most = ROBOTS_RANGE
        if not fewest <= self.robots <= most:
            raise UprightError(f"robots must be from {fewest} to {most}, not {self.robots}")
        if self.seed < 0:
            raise UprightError(f"the seed must be 0 or more, not {self.seed}")

    @cached_property
    def dynamics(self) -> Dynamics:
        return Dynamics(self.robot)

    @cached_property
    def everyday(self) -> DomainRandomConfig:
        return EVERYDAY.widened_for(self.robot)

    @property
    def full_stick(self) -> Floats:
        return np.array([self.dynamics.speed_limit, self.dynamics.yaw_limit])

    @property
    def shove_unit(self) -> float:
        """The force in N that the linear model says can just be caught."""
        return self.dynamics.largest_shove / SHOVE_TIME

    def seconds(self, responses: float) -> float:
        return responses * max(self.dynamics.response_time, 2 * SMOOTHING)

    def plant(self, count: int, ranges: DomainRandomConfig) -> Plant:
        """The same robots and the same noise whenever the arguments are the same."""
        stream = np.random.SeedSequence(self.seed, spawn_key=tuple(b"evaluation"))  # not training's
        return Plant(self.robot, count, ranges, np.random.default_rng(stream), fine=True)

    def hold(
        self, rig: Rig, responses: float, stick: ArrayLike = (0, 0), shove: ArrayLike = 0
    ) -> Trace:
        if self.abandoned.is_set():
            raise CancelledError
        return rig.run(self.seconds(responses), self.full_stick * np.asarray(stick), shove)

    def drive(self, controller: Controller) -> dict[str, Floats]:
        """Each robot's results. One that fell before the route's end is infinitely bad at all."""
        rig = Rig(self.plant(self.robots, self.everyday), controller)
        self.hold(rig, 2 * SETTLING)
        start = rig.plant.position.copy()
        jitter = self.hold(rig, STANDING).jitter()
        drift = np.linalg.norm(rig.plant.position - start, axis=1)
        squares = [
            self.hold(rig, LEG, stick).square_error(self.full_stick * stick, self.seconds(SETTLING))
            for stick in ROUTE
        ]
        speed, yaw = np.sqrt(np.mean(squares, axis=0)).T
        results = {"speed_error": speed, "yaw_error": yaw, "drift": drift, "jitter": jitter}
        spoiled = {name: np.where(rig.fallen, np.inf, values) for name, values in results.items()}
        for stick in SLAMS:
            self.hold(rig, SETTLING + 1, stick)
        return {"falls": rig.fallen.astype(float), **spoiled}

    def shove(self, controller: Controller) -> Floats:
        """The largest force in N that each robot survives; half from behind, half from ahead."""
        count, step = 2 * (self.robots // 4), LARGEST_SHOVE * self.shove_unit / RUNGS

        def survives(rungs: NDArray[np.int_]) -> Flags:
            rig = Rig(self.plant(count, self.everyday), controller)
            self.hold(rig, SETTLING)
            self.hold(rig, SETTLING + 1, shove=rungs * step * alternating(count))
            return ~rig.fallen

        return highest_rungs(survives, count) * step


def highest_rungs(survives: Callable[[NDArray[np.int_]], Flags], count: int) -> NDArray[np.int_]:
    """Bisect `count` ladders at once. Rung 0 is never tried, and means that none was survived."""
    rungs = np.zeros(count, int)
    for bit in reversed(range(RUNGS.bit_length())):
        rungs += survives(rungs + 2**bit) * 2**bit
    return rungs


def alternating(count: int) -> Floats:
    return np.resize([1.0, -1.0], count)
