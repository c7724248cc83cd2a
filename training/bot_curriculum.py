"""What a balance bot's curriculum file can say."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from upright.envs.bot.commands import CommandConfig
from upright.envs.bot.gate import Gate
from upright.envs.bot.policy import EstimatorName
from upright.envs.bot.randomisation import DomainRandomConfig
from upright.envs.bot.rewards import RewardConfig
from upright.envs.bot.task import EpisodeConfig
from upright.settings import NonNegative, Positive, Settings, Share
from upright.training.curriculum import Phase, read_curriculum

Widths = Annotated[
    tuple[Annotated[int, Field(ge=4, le=1024)], ...], Field(min_length=1, max_length=8)
]
Rate = Annotated[float, Field(ge=0, le=1)]
QuickInput = Literal["pitch_rate", "drive", "slow_drive"]


class PolicyConfig(Settings):
    estimator: EstimatorName = "fusion"
    actor: Widths = (32, 32)
    activation: Literal["hardtanh", "tanh", "relu"] = "hardtanh"
    symmetric: bool = False  # exactly, left and right, and forwards and backwards
    start_from_lqr: bool = False
    # Inputs that keep the LQR's gains. Exploration noise hides shaking, so PPO would raise them.
    kept_gains: tuple[QuickInput, ...] = ("pitch_rate", "drive", "slow_drive")
    critic: Widths = (64, 64)
    critic_activation: Literal["tanh", "relu"] = "relu"
    privileged_critic: bool = False
    exploration: tuple[Positive, Positive] = (0.3, 0.3)  # each action's first deviation

    @model_validator(mode="after")
    def _refuse_clashes(self) -> Self:
        if self.start_from_lqr and (self.estimator, self.activation) != ("fusion", "hardtanh"):
            raise ValueError(
                "start_from_lqr needs the fusion estimator and the hardtanh activation"
            )
        if self.symmetric and (self.estimator != "fusion" or self.activation == "relu"):
            raise ValueError("symmetric needs the fusion estimator, and tanh or hardtanh")
        return self


class PpoConfig(Settings):
    """Stable-Baselines3's settings, under its names."""

    n_envs: Annotated[int, Field(ge=1, le=65_536)] = 512
    n_steps: Annotated[int, Field(ge=2, le=65_536)] = 32
    batch_size: Annotated[int, Field(ge=2)] = 2048
    n_epochs: Annotated[int, Field(ge=1, le=100)] = 4
    gamma: Annotated[float, Field(gt=0, lt=1)] = 0.99
    gae_lambda: Share = 0.95
    clip_range: Positive = 0.2
    max_grad_norm: Positive = 1
    # Ours: the share of TD errors, the largest, that the actor takes as luck and clips.
    surprise_share: Annotated[float, Field(ge=0, le=0.5)] = 0
    critic_rate: Rate | None = None  # ours: a learning rate of its own, rather than the phase's

    @model_validator(mode="after")
    def _refuse_huge_rollouts(self) -> Self:
        if self.n_envs * self.n_steps > 1 << 22:
            raise ValueError(f"n_envs times n_steps is over the limit of {1 << 22}")
        if self.n_epochs * self.n_envs * self.n_steps > 100_000 * self.batch_size:
            raise ValueError("batch_size: an update would be over the limit of 100,000 batches")
        return self


class BotPhase(Phase):
    learning_rate: tuple[Rate, Rate] = (1e-3, 1e-3)  # at the phase's start and end
    ent_coef: NonNegative = 0
    commands: CommandConfig = Field(default_factory=CommandConfig)
    randomisation: DomainRandomConfig = Field(default_factory=DomainRandomConfig)
    reward: RewardConfig = Field(default_factory=RewardConfig)
    episode: EpisodeConfig = Field(default_factory=EpisodeConfig)
    gate: Gate = Field(default_factory=Gate)


class Curriculum(Settings):
    format: Literal[1] = 1
    policy: PolicyConfig = Field(default_factory=PolicyConfig)
    ppo: PpoConfig = Field(default_factory=PpoConfig)
    phases: Annotated[tuple[BotPhase, ...], Field(min_length=1)]


def load_curriculum(curriculum: str | Path | Curriculum = "default") -> Curriculum:
    """A built-in curriculum by name, or the one in a TOML file."""
    if isinstance(curriculum, Curriculum):
        return curriculum
    return read_curriculum(Curriculum, curriculum)
