"""Cart-pole controllers side by side: under impacts, on a wrong model, and under attack."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from upright.envs.cartpole.attackers import PANEL, alone, scripted
from upright.envs.cartpole.fight import CONTESTED_HEIGHT, OWN, Attack, FightTask
from upright.envs.cartpole.forces import Controller
from upright.envs.cartpole.task import CartPoleTask
from upright.envs.cartpole.trial import play
from upright.envs.task import Flags
from upright.errors import UprightError
from upright.evaluation.cartpole_runs import Trained
from upright.models.cartpole import MICHIGAN
from upright.network import Floats
from upright.training.cartpole.lqr import Design

STEPS = 400  # 14 s
HEAVIEST_ATTACK, HALVINGS = 12.8, 7  # N, and so to the nearest 0.1
WRONG_MODELS = {
    "cart x2": {"cart_mass": (2, 2)},
    "pole x3": {"pole_mass": (3, 3)},
    "length x3": {"pole_length": (3, 3)},
    "length x0.4": {"pole_length": (0.4, 0.4)},
}
CONDITIONS: dict[str, dict[str, Any]] = {
    "impacts": {"impacts": {"rate": 1.4}},
    "hard impacts": {"impacts": {"rate": 1.4, "force": 30}},
    **{name: {"randomisation": factors} for name, factors in WRONG_MODELS.items()},
}


@dataclass(frozen=True)
class Standing:
    cost: float  # the article's LQR's, undisturbed
    survival: dict[str, float]  # the share of episodes, under each condition and each attacker
    # The smallest force in N with which an attacker topples it, on the cart and on the pole.
    toppling_force: dict[str, float | None]


def as_fighter(trained: Trained) -> Controller:
    if trained.rig != MICHIGAN:
        raise UprightError(
            f"{trained.run.path}: made for another cart-pole or period than the article's, "
            "so it cannot be compared"
        )
    return (
        trained.controller if isinstance(trained.sample, FightTask) else alone(trained.controller)
    )


def assess(fighter: Controller, episodes: int, seed: int) -> Standing:
    """Every controller meets the same starts and the same blows. Only its balancing is judged."""

    def balancer(seen: Floats) -> Floats:
        return fighter(np.pad(seen[:, OWN], ((0, 0), (0, 5))))[:, :1]

    calm = play(CartPoleTask(episodes, seed, steps=STEPS), balancer, record=True)
    survival = {"calm": float(1 - calm.fell.mean())}
    for name, conditions in CONDITIONS.items():
        task = FightTask(
            episodes, seed, **{"impacts": {"rate": 0}, "attack": {"force": 0}} | conditions
        )
        survival[name] = float(1 - _withstand(task, fighter).mean())
    fell = _attack(fighter, Attack(height=CONTESTED_HEIGHT), episodes, seed).reshape(len(PANEL), -1)
    survival |= dict(zip(PANEL, (1 - fell.mean(1)).tolist(), strict=True))

    def smallest(height: float) -> float | None:
        return _smallest(
            lambda force: _attack(fighter, Attack(force=force, height=height), 4, seed, True).any()
        )

    forces = {"cart": smallest(0), "pole": smallest(CONTESTED_HEIGHT)}
    return Standing(Design().cost(calm), survival, forces)


def _attack(
    fighter: Controller, attack: Attack, episodes: int, seed: int, to_first_fall: bool = False
) -> Flags:
    task = FightTask(episodes * len(PANEL), seed, attack=attack, impacts={"rate": 0})
    return _withstand(task, fighter, to_first_fall)


def _withstand(task: FightTask, fighter: Controller, to_first_fall: bool = False) -> Flags:
    """Which carts fall when each is attacked by script, whatever becomes of its rival."""
    seen, fallen = task.reset(task.everyone), task.carts.fallen
    for _ in range(STEPS):
        forces = fighter(seen)
        if task.attack.force:
            forces[task.rival, 1] = scripted(task, seen[:, OWN])
        seen = task.push(forces).observation
        if fallen.any() if to_first_fall else fallen.all():
            break
    return fallen


def _smallest(topples: Callable[[float], bool | np.bool_]) -> float | None:
    """By bisection, which takes it that a larger attack never does less."""
    low, high = 0.0, HEAVIEST_ATTACK
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if topples(middle) else (middle, high)
    return round(high, 1) if high < HEAVIEST_ATTACK else None
