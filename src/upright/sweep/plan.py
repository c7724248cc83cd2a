"""What a sweep is to do, and what each of its trainings is given and gives back."""

from typing import Annotated

from pydantic import Field, JsonValue

from upright.models.robot import Robot
from upright.settings import Settings
from upright.sweep.space import Dimension
from upright.training.bot_curriculum import Curriculum

RUN_LIMIT = 10_000
RESULT = "result.json"  # in a run's folder, written last


class Plan(Settings):
    """Each of `trials` sets of values is trained on every robot with every seed."""

    robots: Annotated[tuple[Robot, ...], Field(min_length=1)]
    seeds: Annotated[int, Field(ge=1)]
    first_seed: Annotated[int, Field(ge=0, le=2**32 - RUN_LIMIT)]
    curriculum: Curriculum
    search: dict[str, Dimension]
    trials: Annotated[int, Field(ge=1)]


class Job(Settings):
    """Complete in itself, since a worker can read none of the user's files."""

    robot: Robot
    curriculum: Curriculum
    seed: int


class Outcome(Settings):
    """Without a `cost` there is no controller that stays up, and `summary` says why."""

    summary: str
    passed: bool = False
    cost: float | None = None  # the mean of each score over its limit; lower is better
    scores: dict[str, float | None] = Field(default_factory=dict)


class Result(Settings):
    name: str  # of its run folder
    robot: str
    seed: int
    values: dict[str, JsonValue]
    outcome: Outcome
