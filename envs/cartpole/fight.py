"""Two cart-poles on separate tracks, each of which balances itself and pushes the other."""

from typing import Annotated, Any

import mujoco
import numpy as np
from pydantic import Field

from upright.envs.cartpole.forces import ForceTask, Head
from upright.envs.cartpole.task import (
    USUAL_STATE,
    Balancing,
    Conditions,
    Impacts,
    Penalties,
    balance_head,
)
from upright.envs.task import Flags, Ids, Outcome
from upright.errors import UprightError
from upright.models.cartpole import MICHIGAN, STATE, CartPole
from upright.models.cartpole_scene import cartpole_scene
from upright.network import Floats, clamp
from upright.settings import NonNegative, Range, Settings

OWN, RIVAL = slice(0, 4), slice(4, 8)
INPUTS = (*STATE, *(f"rival_{name}" for name in STATE), "outside_force")
USUAL_INPUTS = np.array([*USUAL_STATE, *USUAL_STATE, 2])
AGENTS = ("blue", "orange")  # as they are painted
CONTESTED_HEIGHT = 0.2
ARTICLE_IMPACTS = Impacts(rate=0.29)  # ten in a full game


class Attack(Settings):
    force: NonNegative = 1.5  # N, at most
    height: NonNegative = 0  # m up the pole where it lands; 0 is the cart
    strength: Range[NonNegative] = (1, 1)  # a factor on what each cart takes, drawn for each game
    combined: bool = True  # otherwise isolated: attacks are chosen, but do not land
    spite: Annotated[float, Field(gt=0, lt=1)] = 0.3  # share of the rival's reward, lost
    harm: Penalties | None = None  # if given, that reward is reckoned with these weights instead


class Rules(Conditions):
    attack: Attack = Field(default_factory=Attack)


class FightTask(ForceTask):
    """Fighters 2k and 2k + 1 play game k, which ends for both when either falls.

    Observations are `INPUTS`; the outside force is the last step's impact plus attack.
    The heads are balance and attack.
    `rules` are the fields of `Rules`; the article's by default.
    """

    def __init__(
        self,
        count: int = 2,
        seed: int | None = None,
        *,
        rig: CartPole | dict[str, Any] = MICHIGAN,
        **rules: Any,
    ) -> None:
        rig = CartPole.parse(rig, "rig")
        self.rules = Rules.parse({"impacts": ARTICLE_IMPACTS} | rules, "fight")
        self.attack, levels = self.rules.attack, self.rules.levels
        if count % 2:
            raise UprightError(f"fighters come in pairs, so there cannot be {count}")
        if self.attack.height > 2 * rig.com_height:
            raise UprightError(f"attack.height: the pole is only {2 * rig.com_height:g} m long")
        if self.rules.command.reach:
            raise UprightError("command: fighters hold the middle of the track")
        # The article's "isolated phase spaces": each head sees the cart that it pushes.
        scaled = np.diag(1 / USUAL_INPUTS)
        heads = [
            balance_head(rig, levels, np.delete(scaled, RIVAL, 1)),
            Head(self.attack.force * np.linspace(-1, 1, levels), scaled[:, RIVAL], dwell=40),
        ]
        super().__init__(count, seed, rig, INPUTS, heads, self.rules.steps)
        self._balancing = Balancing(rig, count, self.rules, self.attack.height)
        self.carts, self.rival = self._balancing.carts, self.everyone ^ 1
        self._strength = np.ones(count)

    def reset(self, ids: Ids) -> Floats:
        both = np.union1d(ids, ids ^ 1)
        self.carts.reset(both, self.rng)
        self.age[both] = 0
        self._strength[both] = self.rng.uniform(*self.attack.strength, len(both))
        return self.observe()[ids]

    def push(self, forces: Floats) -> Outcome:
        if self.attack.combined:
            self.carts.attack[:] = self._strength * clamp(forces[self.rival, 1], self.attack.force)
        state, earn = self._balancing.advance(forces[:, 0], self.rng), self._balancing.earn
        own = earn(state, self.rules.reward)[0]
        envied = earn(state, self.attack.harm)[0] if self.attack.harm else own
        terms = {"balance": own, "attack": -self.attack.spite * envied[self.rival]}
        self.age += 1
        over = self.carts.fallen | self.carts.fallen[self.rival]
        return Outcome(self.observe(), own + terms["attack"], over, self.age >= self.steps, terms)

    def observe(self) -> Floats:
        state, outside = self.carts.state, self.carts.impact + self.carts.attack
        return np.concatenate([state, state[self.rival], outside[:, None]], 1, dtype=np.float32)

    def by_head(self, outcome: Outcome) -> tuple[Floats, Flags]:
        """Balancing ends only with one's own fall: else a win would forfeit the bonus to come."""
        rewards, fallen = [outcome.terms["balance"], outcome.terms["attack"]], self.carts.fallen
        return np.stack(rewards, 1), np.stack([fallen, fallen[self.rival]], 1)

    @property
    def calm_rewards(self) -> Floats:
        alive = self.rules.reward.alive
        return np.array([alive, -self.attack.spite * alive])

    def jolt(self, cart: int, speed: float) -> None:
        self.carts.jolt(cart, speed)

    def scene(self) -> mujoco.MjModel:
        return cartpole_scene(self.rig, carts=2, attack_height=self.attack.height)

    def poses(self) -> Floats:
        """Each fighter's game: its own cart, then its rival's."""
        own = self.carts.state[:, ::2]
        return np.hstack([own, own[self.rival]])
