"""A batch of cart-poles in MuJoCo: forces in, states out."""

import math

import numpy as np

from upright.envs.task import Ids, batch_of, check_stable
from upright.models.cartpole import INTERLEAVED, CartPole, cartpole_spec
from upright.network import Floats
from upright.settings import NonNegative, Positive, Range, Settings


class Randomisation(Settings):
    """Ranges of factors on the description, drawn for each episode."""

    cart_mass: Range[Positive] = (1, 1)
    pole_mass: Range[Positive] = (1, 1)
    pole_length: Range[Positive] = (1, 1)
    friction: Range[NonNegative] = (1, 1)
    motor: Range[Positive] = (1, 1)


class Carts:
    """`motor`, `impact` and `attack` are live forces in N. A fallen cart stays so until reset."""

    def __init__(
        self,
        rig: CartPole,
        count: int,
        ranges: Randomisation | None = None,
        attack_height: float = 0,
    ) -> None:
        self.rig = rig
        spec = cartpole_spec(rig, attack_height)
        spec.compiler.discardvisual = True
        self.model = spec.compile()
        self.sim = batch_of(self.model, count, cost=0.5)
        self.motor, self.impact, self.attack = self.sim.ctrl.T
        self.fallen = np.zeros(count, bool)
        self._qpos, self._qvel = self.sim.qpos, self.sim.qvel
        self._limits = np.array([rig.track, math.radians(rig.fall_degrees)])
        self._factors = np.array([bounds for _, bounds in ranges or Randomisation()]).T
        self._varied = bool((self._factors != 1).any())

    @property
    def state(self) -> Floats:
        """(count, 4) positions, speeds, angles and spins."""
        return np.concatenate([self._qpos, self._qvel], 1).take(INTERLEAVED, 1)

    def reset(self, ids: Ids, rng: np.random.Generator) -> None:
        """Draw new starts and, if they vary, new bodies."""
        self.place(ids, rng.uniform(-1, 1, (len(ids), 4)) * self.rig.start)
        if self._varied:
            low, high = self._factors
            self._rebuild(ids, *rng.uniform(low, high, (len(ids), len(low))).T)

    def place(self, ids: Ids, state: Floats) -> None:
        self._qpos[ids], self._qvel[ids] = state[:, ::2], state[:, 1::2]
        self.motor[ids] = self.impact[ids] = self.attack[ids] = self.fallen[ids] = 0

    def jolt(self, cart: int, speed: float) -> None:
        self._qvel[cart] += speed * np.array([1, self.rig.spin_per_speed])

    def step(self) -> None:
        standing = (~self.fallen).nonzero()[0] if np.count_nonzero(self.fallen) else None
        before = self._qvel.copy()
        self.sim.step(standing)
        check_stable(self.sim)
        if self.rig.integrator == "Euler":
            # MuJoCo moves by the new velocity; the textbook method, Gymnasium's too, by the old.
            self._qpos -= self.rig.period * (self._qvel - before)
        if np.count_nonzero(beyond := np.abs(self._qpos) > self._limits):
            self.fallen |= beyond[:, 0] | beyond[:, 1]

    def _rebuild(
        self,
        ids: Ids,
        cart_mass: Floats,
        pole_mass: Floats,
        length: Floats,
        friction: Floats,
        motor: Floats,
    ) -> None:
        rig, model, field = self.rig, self.model, self.sim.expand
        cart, pole, slide = model.body("cart").id, model.body("pole").id, model.joint("slide")
        field("body_mass")[ids, cart] = rig.cart_mass * cart_mass
        field("body_mass")[ids, pole] = rig.pole_mass * pole_mass
        field("body_ipos")[ids, pole, 2] = rig.com_height * length
        field("body_inertia")[ids, pole] = (rig.pole_inertia * pole_mass * length**2)[:, None]
        field("dof_damping")[ids, slide.dofadr[0]] = rig.friction * friction
        field("actuator_gear")[ids, model.actuator("motor").id, 0] = motor
        self.sim.set_const(ids)
