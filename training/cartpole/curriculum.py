"""What a cart-pole curriculum file can say."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from upright.envs.cartpole.classic import ClassicTask
from upright.envs.cartpole.fight import Attack, FightTask, Rules
from upright.envs.cartpole.forces import ForceTask
from upright.envs.cartpole.task import CartPoleTask, Conditions
from upright.envs.cartpole.trial import Gate
from upright.models.cartpole import MICHIGAN, CartPole
from upright.settings import Settings, Share
from upright.training.curriculum import Phase, read_curriculum

BUILT_IN = Path(__file__).with_name("curricula")

Symmetry = Literal["none", "network", "augment"]
Mirror = Literal["full", "pole"]
Widths = Annotated[
    tuple[Annotated[int, Field(ge=2, le=256)], ...], Field(min_length=1, max_length=4)
]


class DqnConfig(Settings):
    """Stable-Baselines3's settings, under its names, and the use of symmetry."""

    symmetry: Symmetry = "network"
    mirror: Mirror = "full"
    net_arch: Widths = (32, 32)  # of each head
    n_envs: Annotated[int, Field(ge=1, le=4096)] = 64
    train_freq: Annotated[int, Field(ge=1, le=4096)] = 4  # steps of all the envs
    gradient_steps: Annotated[int, Field(ge=1, le=1024)] = 8  # then the target network catches up
    batch_size: Annotated[int, Field(ge=1, le=8192)] = 256
    buffer_size: Annotated[int, Field(ge=4096, le=10_000_000)] = 100_000
    learning_starts: Annotated[int, Field(ge=0)] = 1000  # steps into each phase
    gamma: Annotated[float, Field(gt=0, lt=1)] = 0.98


class Duel(Settings):
    """Limits on shares of the games against the strongest LQR and its scripted attacks."""

    games: Annotated[int, Field(ge=5, le=10_000)] = 30
    lost: Share = 0.1
    not_won: Share = 0.5


class DqnPhase(Phase):
    # Both go from the first value to the second over the planned rounds, and then stay.
    learning_rate: tuple[Share, Share] = (1e-3, 1e-3)
    exploration: tuple[Share, Share] = (0.2, 0.2)
    env: Rules = Rules()
    gate: Gate = Field(default_factory=Gate)
    sparring: bool = False  # one cart of each game is balanced by the strongest LQR
    duel: Duel | None = None  # a further gate

    @property
    def standard(self) -> Rules:
        """The rules that results are measured under: attacks are exactly as strong as stated."""
        return self.env.updated({"attack": {"strength": (1, 1)}})


class Curriculum(Settings):
    format: Literal[1] = 1
    task: Literal["balance", "fight", "CartPole-v1"] = "balance"
    rig: CartPole = MICHIGAN
    dqn: DqnConfig = Field(default_factory=DqnConfig)
    phases: Annotated[tuple[DqnPhase, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _refuse_clashes(self) -> Self:
        if len({(p.env.levels, p.env.reward.alive, p.env.attack.spite) for p in self.phases}) > 1:
            raise ValueError("levels, reward.alive and attack.spite cannot change between phases")
        for phase in self.phases:
            if self.task != "fight" and (
                phase.sparring or phase.duel or phase.env.attack != Attack()
            ):
                raise ValueError('attack, sparring and duel need task = "fight"')
            if self.task == "CartPole-v1" and (phase.env, self.rig) != (Rules(), MICHIGAN):
                raise ValueError("CartPole-v1 is Gymnasium's: it takes no env or rig settings")
        return self

    def make_task(self, rules: Rules, count: int, seed: int | None) -> ForceTask:
        if self.task == "CartPole-v1":
            return ClassicTask(count, seed)
        if self.task == "fight":
            return FightTask(count, seed, rig=self.rig, **dict(rules))
        conditions = {name: getattr(rules, name) for name in Conditions.model_fields}
        return CartPoleTask(count, seed, rig=self.rig, **conditions)


def load_curriculum(curriculum: str | Path | Curriculum) -> Curriculum:
    """A built-in curriculum by name, or the one in a TOML file."""
    if isinstance(curriculum, Curriculum):
        return curriculum
    return read_curriculum(Curriculum, curriculum, BUILT_IN)
