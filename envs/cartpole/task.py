"""Balance a pole, at a commanded position, under impacts."""

from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pydantic import Field

from upright.envs.cartpole.carts import Carts, Randomisation
from upright.envs.cartpole.forces import ForceTask, Head
from upright.envs.task import Ids, Outcome
from upright.errors import UprightError
from upright.models.cartpole import MICHIGAN, STATE, CartPole
from upright.network import Floats, clamp
from upright.settings import NonNegative, Positive, Settings

INPUTS = (*STATE, "target")
ERROR = np.vstack([np.eye(4), -np.eye(1, 4)])  # from an observation to the state less its target
USUAL_STATE = np.array([2, 2, 0.4, 2])
PENALTIES = (*STATE, "effort")


class Impacts(Settings):
    """Blows of one step on the cart, at random moments: a Poisson stream for each cart."""

    rate: Annotated[float, Field(ge=0, le=10)] = 0  # a second
    force: NonNegative = 10  # N; each is uniform within plus or minus this


class Command(Settings):
    """The position to hold, drawn anew at random moments."""

    reach: NonNegative = 0  # m either side of the middle
    hold: Positive = 7  # s, on average


class Penalties(Settings):
    """Weights on the squares of the state's error and of the force."""

    position: NonNegative = 0.2
    speed: NonNegative = 0.1
    angle: NonNegative = 0.5
    spin: NonNegative = 0.1
    effort: NonNegative = 0.01


class Reward(Penalties):
    alive: Positive = 3  # for each step that the pole stands


class Conditions(Settings):
    steps: Annotated[int, Field(ge=1, le=1_000_000)] = 1000  # an episode
    levels: Annotated[int, Field(ge=2, le=101)] = 9  # forces to choose from
    randomisation: Randomisation = Field(default_factory=Randomisation)
    impacts: Impacts = Field(default_factory=Impacts)
    command: Command = Field(default_factory=Command)
    reward: Reward = Field(default_factory=Reward)


def balance_head(rig: CartPole, levels: int, view: Floats = ERROR / USUAL_STATE) -> Head:
    return Head(np.linspace(-rig.force, rig.force, levels), view)


class Balancing:
    """The carts of a task, with the impacts they take and the reward they earn."""

    def __init__(
        self, rig: CartPole, count: int, conditions: Conditions, attack_height: float = 0
    ) -> None:
        self.carts = Carts(rig, count, conditions.randomisation, attack_height)
        self._impacts, self._alive = conditions.impacts, conditions.reward.alive

    def advance(self, force: Floats, rng: np.random.Generator) -> Floats:
        """Step under these motor forces and fresh impacts, and return the new state."""
        carts, impacts = self.carts, self._impacts
        carts.motor[:] = clamp(force, carts.rig.force)
        if impacts.rate:
            # One draw gives both whether a cart is hit and how hard.
            blow = rng.uniform(-1, 1, len(force)) / (impacts.rate * carts.rig.period)
            carts.impact[:] = impacts.force * blow * (np.abs(blow) < 1)
        carts.step()
        return carts.state

    def earn(self, error: Floats, weights: Penalties) -> tuple[Floats, dict[str, Floats]]:
        """The last step's reward, and its terms.

        Large penalties are eased so that they never outweigh the bonus, or falling would pay.
        """
        squares = np.concatenate([error, self.carts.motor[:, None]], 1) ** 2
        penalties = squares * [getattr(weights, name) for name in PENALTIES]
        standing = ~self.carts.fallen
        easing = standing / (1 + np.add.reduce(penalties, 1) / self._alive)
        terms = dict(zip(PENALTIES, penalties.T * -easing, strict=True))
        return self._alive * easing, {"alive": self._alive * standing, **terms}


class CartPoleTask(ForceTask):
    """Observations are `INPUTS`. `conditions` are the fields of `Conditions`."""

    def __init__(
        self,
        count: int = 1,
        seed: int | None = None,
        *,
        rig: CartPole | dict[str, Any] = MICHIGAN,
        **conditions: Any,
    ) -> None:
        rig = CartPole.parse(rig, "rig")
        self.conditions = given = Conditions.parse(conditions, "cart-pole")
        super().__init__(count, seed, rig, INPUTS, [balance_head(rig, given.levels)], given.steps)
        self._balancing = Balancing(rig, count, given)
        self.carts, self.target = self._balancing.carts, np.zeros(count)

    def reset(self, ids: Ids) -> Floats:
        self.carts.reset(ids, self.rng)
        self.age[ids] = 0
        self._command(ids)
        return self.observe()[ids]

    def push(self, forces: Floats) -> Outcome:
        error = self._balancing.advance(forces[:, 0], self.rng)
        error[:, 0] -= self.target
        reward, terms = self._balancing.earn(error, self.conditions.reward)
        self.age += 1
        if (command := self.conditions.command).reach:
            self._command((self.rng.random(self.count) < self.period / command.hold).nonzero()[0])
        return Outcome(
            self.observe(), reward, self.carts.fallen.copy(), self.age >= self.steps, terms
        )

    def observe(self) -> Floats:
        return np.concatenate([self.carts.state, self.target[:, None]], 1, dtype=np.float32)

    @property
    def calm_rewards(self) -> Floats:
        return np.array([self.conditions.reward.alive])

    def jolt(self, cart: int, speed: float) -> None:
        self.carts.jolt(cart, speed)

    def poses(self) -> Floats:
        return self.carts.state[:, ::2]

    def _command(self, ids: Ids) -> None:
        self.target[ids] = self.conditions.command.reach * self.rng.uniform(-1, 1, len(ids))


class ContinuousCartPoleTask(CartPoleTask):
    """The action is the force, as a share of the motor's limit."""

    def __init__(self, count: int = 1, seed: int | None = None, **settings: Any) -> None:
        super().__init__(count, seed, **settings)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)

    def step(self, actions: NDArray[Any]) -> Outcome:
        if np.isnan(actions).any():
            raise UprightError("an action is a number from -1 to 1, not NaN")
        return self.push(self._one_each(actions)[:, None] * self.rig.force)
