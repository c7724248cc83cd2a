"""The balance bot's task: stay up and follow the stick."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import mujoco
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import Field

from upright.envs.bot.commands import CommandConfig
from upright.envs.bot.estimator import INPUT_LIMIT
from upright.envs.bot.plant import Plant
from upright.envs.bot.policy import ESTIMATORS, EstimatorName
from upright.envs.bot.privileged import PRIVILEGED, Privileged
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.bot.rewards import TERMS, RewardConfig, Term, Transition, checked
from upright.envs.task import Ids, Outcome, Task
from upright.errors import UprightError, suggest
from upright.models.dynamics import SHOVE_TIME
from upright.models.looks import dressed_bot
from upright.models.robot import PERIOD, Robot, load_robot
from upright.network import Floats, clamp
from upright.settings import Settings

BUNCHING = 8  # rare events come in one step of this many, since each such step has a cost
NOBODY: Ids = np.zeros(0, np.intp)


class EpisodeConfig(Settings):
    steps: Annotated[int, Field(ge=10, le=1_000_000)] = 2000
    fall_degrees: Annotated[float, Field(ge=5, le=80)] = 30  # from the described balance point


class BalanceTask(Task):
    """Observations are the estimator's scaled inputs, then with `privileged` the `PRIVILEGED` ones.

    `extra_terms` are added to the reward as they are, and logged under their names.
    """

    period = PERIOD

    def __init__(
        self,
        count: int = 1,
        seed: int | None = None,
        *,
        robot: str | Path | Robot = "bala2",
        randomisation: DomainRandomConfig | dict[str, Any] | None = None,
        commands: CommandConfig | dict[str, Any] | None = None,
        reward: RewardConfig | dict[str, Any] | None = None,
        episode: EpisodeConfig | dict[str, Any] | None = None,
        estimator: EstimatorName = "fusion",
        privileged: bool = False,
        extra_terms: Mapping[str, Term] | None = None,
    ) -> None:
        super().__init__(count, seed)
        self.robot = load_robot(robot)
        leaning = randomisation or {"start_lean": (-0.1, 0.1)}
        self.randomisation = DomainRandomConfig.parse(leaning, "randomisation")
        self.commands = CommandConfig.parse(commands or {}, "commands")
        self.reward = RewardConfig.parse(reward or {}, "reward")
        self.episode = EpisodeConfig.parse(episode or {}, "episode")
        if estimator not in ESTIMATORS:
            raise UprightError(f"no estimator {estimator}; {suggest(estimator, ESTIMATORS)}")
        self.plant = Plant(self.robot, count, self.randomisation, self.rng)
        self.dynamics = dynamics = self.plant.dynamics
        self.estimator = ESTIMATORS[estimator](ESTIMATORS[estimator].tune(dynamics), count)

        self.observation_names = self.estimator.INPUTS + PRIVILEGED * privileged
        shape = (len(self.observation_names),)
        self.observation_space = spaces.Box(-INPUT_LIMIT, INPUT_LIMIT, shape, np.float32)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)

        weighted = {term.__name__: (getattr(self.reward, term.__name__), term) for term in TERMS}
        self._terms = {name: pair for name, pair in weighted.items() if pair[0]}
        for name, term in (extra_terms or {}).items():
            if name in weighted:
                raise UprightError(f"the reward already has a term {name}; give yours another name")
            self._terms[name] = 1.0, checked(name, term)
        self._weights = np.array([[weight] for weight, _ in self._terms.values()]).reshape(-1, 1)
        self.command, self._duty, self._anchor, self._holding = np.zeros((4, 2, count)).mT
        self._per_stick = 1 / np.array([dynamics.speed_limit, dynamics.yaw_limit])
        self._push_end = np.zeros(count, int)
        self._push_force = dynamics.largest_shove / SHOVE_TIME
        self._lowest = math.cos(
            math.radians(self.episode.fall_degrees) + abs(dynamics.balance_pitch)
        )
        self._momentum_height = float(dynamics.lean_model[1] / dynamics.lean_model[0])
        self._privileged = Privileged(self.plant) if privileged else None

    def reset(self, ids: Ids) -> Floats:
        self.plant.rng = self.rng
        self.plant.reset(ids)
        self.age[ids] = self._duty[ids] = self._push_end[ids] = 0
        self._resample(ids)
        self.estimator.start(ids, self.plant.sense(ids), self.command[ids])
        if self._privileged:
            self._privileged.start(ids)
        return self._observe(ids)

    def step(self, actions: NDArray[Any]) -> Outcome:
        if actions.shape != (self.count, 2) or np.count_nonzero(np.isnan(actions)):
            raise UprightError("each robot's action is two numbers, drive and turn, and not NaN")
        plant, duty = self.plant, self.estimator.duty(actions)
        self._shove()
        plant.step(duty)
        self.age += 1
        standing, motion = plant.uprightness > self._lowest, plant.motion
        # To speed up, the axle must first go backwards, which would teach a policy not to try.
        # The point above it where the whole robot's momentum acts has no such detour.
        motion[:, 0] += self._momentum_height * plant.pitch_rate
        transition = Transition(
            self.reward,
            plant.pitch - plant.balance_pitch,
            plant.pitch_rate,
            duty,
            self._duty,
            (motion - self.command) * self._per_stick,
            (plant.position - self._anchor) * self._holding,
            standing,
            self.estimator.lag(),
        )
        values = [term(transition) for _, term in self._terms.values()]
        terms = np.array(values).reshape(-1, self.count) * self._weights  # there may be none
        self._duty[:] = duty
        if (changed := self._sometimes(self.commands.resample_probability)).size:
            self._resample(changed)
        self.estimator.update(plant.sense(), self.command, duty)
        if self._privileged:
            self._privileged.update(transition, (motion - self.command) * self._per_stick)
        return Outcome(
            self._observe(slice(None)),
            np.add.reduce(terms),
            ~standing,
            self.age >= self.episode.steps,
            dict(zip(self._terms, terms, strict=True)),
        )

    def scene(self) -> mujoco.MjModel:
        return dressed_bot(self.robot)

    def poses(self) -> Floats:
        return np.array(self.plant.sim.qpos)

    def _observe(self, ids: Ids | slice) -> Floats:
        seen = self.estimator.scaled(ids)
        if self.randomisation.pitch_noise[1]:
            noise = self.plant.drawn["pitch_noise"][ids] * self.rng.normal(size=seen.shape[1])
            seen[0] += noise * self.estimator.scales[0]
        if self._privileged:
            seen = np.concatenate([seen, self._privileged.values[:, ids]])
        return clamp(seen.T.astype(np.float32, order="C"), INPUT_LIMIT)

    def _sometimes(self, probability: float) -> Ids:
        """Each robot, with this probability."""
        chance = min(BUNCHING * probability, 1)
        if self.rng.random() * chance >= probability:
            return NOBODY
        return (self.rng.random(self.count) < chance).nonzero()[0]

    def _resample(self, ids: Ids) -> None:
        self.command[ids] = command = self.commands.sample(self.dynamics, len(ids), self.rng)
        self._anchor[ids] = self.plant.position[ids]
        self._holding[ids] = ~command.any(axis=1, keepdims=True)

    def _shove(self) -> None:
        ranges, push = self.randomisation, self.plant.push
        if not (ranges.push[1] or ranges.side_push[1]):
            return
        push[(self.age == self._push_end).nonzero()] = 0
        ids = self._sometimes(ranges.push_probability)
        # A push never lands on top of another, which would exceed the range.
        if (ids := ids[self.age[ids] >= self._push_end[ids]]).size:
            low, high = np.array([ranges.push, ranges.side_push, ranges.push_duration]).T
            draws = self.rng.random((len(ids), 5))
            drawn = low + (high - low) * draws[:, :3]
            force = np.copysign(drawn[:, :2], draws[:, 3:] - 0.5) * self._push_force
            forwards = self.plant.forwards[ids]
            push[ids] = force[:, :1] * forwards + force[:, 1:] * forwards[:, ::-1] * (-1, 1)
            self._push_end[ids] = self.age[ids] + np.maximum(np.rint(drawn[:, 2] / PERIOD), 1)
