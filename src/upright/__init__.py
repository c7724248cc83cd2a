"""A MuJoCo sim-to-real toolkit for balancing robots.

Importing it registers the Gymnasium envs. The names below load when they are first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from upright.bot import lqr, train
    from upright.envs.bot.commands import CommandConfig
    from upright.envs.bot.randomisation import DomainRandomConfig
    from upright.envs.bot.rewards import RewardConfig
    from upright.errors import UprightError
    from upright.evaluation.comparison import evaluate
    from upright.models.robot import load_robot
    from upright.training.stored import load_policy

__all__ = [
    "CommandConfig",
    "DomainRandomConfig",
    "RewardConfig",
    "UprightError",
    "evaluate",
    "load_policy",
    "load_robot",
    "lqr",
    "train",
]
_HOMES = {
    "CommandConfig": "envs.bot.commands",
    "DomainRandomConfig": "envs.bot.randomisation",
    "RewardConfig": "envs.bot.rewards",
    "UprightError": "errors",
    "evaluate": "evaluation.comparison",
    "load_policy": "training.stored",
    "load_robot": "models.robot",
    "lqr": "bot",
    "train": "bot",
}
_TASKS = {
    "upright/BalanceBot-v0": "upright.envs.bot.task:BalanceTask",
    "upright/CartPole-v0": "upright.envs.cartpole.task:CartPoleTask",
    "upright/CartPoleContinuous-v0": "upright.envs.cartpole.task:ContinuousCartPoleTask",
}

for _id, _task in _TASKS.items():
    gymnasium.register(
        _id,
        entry_point="upright.envs.gym:TaskEnv",
        vector_entry_point="upright.envs.gym:TaskVectorEnv",
        kwargs={"task": _task},
    )


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'upright' has no attribute {name!r}")
    return getattr(importlib.import_module(f"upright.{_HOMES[name]}"), name)
