"""Scripted attacks, and games against fighters that use them."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np

from upright.envs.cartpole.fight import OWN, RIVAL, FightTask, Rules
from upright.envs.cartpole.forces import Controller
from upright.envs.cartpole.trial import play
from upright.models.cartpole import CartPole
from upright.network import Floats

# From the victims' states and the time in s, to shares of the attack force.
Script = Callable[[Floats, float, np.random.Generator], Floats | float]


def _square_wave(period: float) -> Script:
    return lambda victim, time, rng: 1 if time % period < period / 2 else -1


# The last two were found by search to be the worst of their kinds for the strongest LQR.
PANEL: dict[str, Script] = {
    "random": lambda victim, time, rng: rng.uniform(-1, 1, len(victim)),
    "constant": lambda victim, time, rng: 1,
    "shake": _square_wave(0.7),
    "sway": _square_wave(8),
    "swing": _square_wave(1.9),
    "pump": lambda victim, time, rng: np.sign(victim @ (-0.3, 0.32, -1.3, 0)),
}


class Tally(NamedTuple):
    wins: int
    losses: int
    draws: int  # both stood to the end, or fell in the same step

    @classmethod
    def total(cls, tallies: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*tallies, strict=True)))


def alone(balancer: Controller) -> Controller:
    """A lone cart-pole's controller as a fighter that holds the middle and never attacks."""

    def fighter(seen: Floats) -> Floats:
        inputs, forces = np.zeros((len(seen), 5), np.float32), np.zeros((len(seen), 2))
        inputs[:, OWN] = seen[:, OWN]
        forces[:, :1] = balancer(inputs)
        return forces

    return fighter


def scripted(task: FightTask, victims: Floats) -> Floats:
    """Attacks in N on `victims`, which are shared out in equal blocks among the scripts."""
    time, shares = task.age.max() * task.period, np.zeros((len(PANEL), len(victims) // len(PANEL)))
    for row, script, states in zip(
        shares, PANEL.values(), victims.reshape(len(PANEL), -1, 4), strict=True
    ):
        row[:] = script(states, time, task.rng)
    return task.attack.force * shares.ravel()


def duel(
    fighter: Controller, balancer: Controller, rig: CartPole, rules: Rules, games: int, seed: int
) -> dict[str, Tally]:
    """Results against `balancer` with each script: about `games` in all, on alternate sides."""
    each = math.ceil(games / len(PANEL))
    task = FightTask(2 * each * len(PANEL), seed, rig=rig, **dict(rules))
    ours = np.arange(0, task.count, 2) + np.arange(task.count // 2) % 2
    theirs, defender = task.rival[ours], alone(balancer)

    def both(seen: Floats) -> Floats:
        forces = defender(seen)
        forces[theirs, 1] = scripted(task, seen[theirs, RIVAL])
        forces[ours] = fighter(seen[ours])
        return forces

    fell = play(task, both).fell.astype(int)
    scores = (fell[theirs] - fell[ours]).reshape(len(PANEL), each)
    return {
        name: Tally(*(int((row == score).sum()) for score in (1, -1, 0)))
        for name, row in zip(PANEL, scores, strict=True)
    }
