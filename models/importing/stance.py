"""How a two-wheeler stands: its chassis, its up and forward, and what else touches the floor."""

from dataclasses import dataclass

import numpy as np

from upright.errors import UprightError
from upright.models.importing.assembly import Assembly, Bodies
from upright.models.importing.source import listed
from upright.models.importing.wheels import Wheel
from upright.network import Floats

_, Y, Z = np.eye(3)
TOUCHING = 0.1  # wheel radii above the floor
UPRIGHT = np.cos(np.radians(50))


@dataclass(frozen=True, eq=False)
class Stance:
    wheels: tuple[Wheel, Wheel]
    chassis: Bodies  # everything but the wheels
    origin: Floats  # the axle's centre
    axes: Floats  # rows: forward, left, up

    @property
    def radius(self) -> float:
        return (self.wheels[0].radius + self.wheels[1].radius) / 2

    @property
    def bodies(self) -> Bodies:
        return self.chassis | self.wheels[0].bodies | self.wheels[1].bodies

    def local(self, point: Floats) -> Floats:
        """A point of the world in the chassis frame."""
        return self.axes @ (point - self.origin)


def find_stance(assembly: Assembly, wheels: tuple[Wheel, Wheel], *, flip: bool) -> Stance:
    """The chassis frame, or an error if the robot stands without balancing."""
    first, second = wheels
    tree = assembly.subtree(int(assembly.model.body_rootid[min(first.bodies)]))
    chassis = tree - first.bodies - second.bodies
    origin, axle = (first.centre + second.centre) / 2, _unit(second.centre - first.centre)
    mass, centre, _ = assembly.weigh(chassis)
    if not mass > 1e-6:
        lost = listed(assembly.source.missing_meshes)
        raise UprightError(
            "its chassis has no mass; give it an <inertial>"
            + (f", or supply the meshes that could not be read: {lost}" if lost else "")
        )
    lever = centre - origin
    lever -= axle * (lever @ axle)

    def stance(up: Floats, frame: Floats) -> Stance:
        forward = np.cross(axle, up)
        # A model does not say where its front is: take +X, or else +Y, or else +Z.
        forward *= np.sign(forward @ frame.T @ [1, 0.1, 0.01]) * (-1 if flip else 1)
        return Stance(wheels, chassis, origin, np.array([forward, np.cross(up, forward), up]))

    def square(directions: list[Floats]) -> list[Floats]:
        return [_unit(d - axle * (d @ axle)) for d in directions if abs(d @ axle) < 0.7]

    trunk = max(chassis, key=lambda body: assembly.model.body_mass[body])
    own = assembly.data.xmat[trunk].reshape(3, 3).T
    # A model may start tilted, so its trunk's own axis can be a better "up" than the world's.
    ups = square([Z, max([*own, *-own], key=lambda axis: axis[2])])
    if ups:
        as_drawn = stance(max(ups, key=lambda up: up @ lever), np.eye(3))
        is_tall = as_drawn.axes[2] @ lever > UPRIGHT * np.linalg.norm(lever)
        _refuse_if_propped(assembly, as_drawn, is_tall)
        if is_tall and np.linalg.norm(lever) > 0.02 * first.radius:
            return as_drawn
    for up in square([own[2], Y] if ups else [*own, *-own]):
        if up @ lever > max(0.9 * np.linalg.norm(lever), 0.5 * first.radius):
            assembly.source.notes.append(f"It is drawn lying down; {direction(up)} is taken as up.")
            return stance(up, own)
    raise UprightError(
        f"its centre of mass is not above its axle ({lever[2] * 1000:.0f} mm up and "
        f"{np.hypot(*lever[:2]) * 1000:.0f} mm to the side), so there is nothing to balance"
    )


def direction(vector: Floats) -> str:
    """The nearest of the model's axes, such as -X."""
    axis = int(np.argmax(np.abs(vector)))
    return "-+"[int(vector[axis] > 0)] + "XYZ"[axis]


def _refuse_if_propped(assembly: Assembly, stance: Stance, is_tall: bool) -> None:
    """A caster, a skid or a third wheel reaches the floor away from the axle."""
    model, (forward, _, up) = assembly.model, stance.axes
    props = []
    solid = bool(assembly.geoms(stance.bodies, solid=True))  # or else contacts are listed in pairs
    for geom in assembly.geoms(stance.chassis, solid=solid):
        depth, ahead, behind = assembly.reach(geom, np.array([-up, forward, -forward]))
        clearance = stance.radius - (depth + up @ stance.origin)
        off_axle = abs((ahead - behind) / 2 - forward @ stance.origin) > stance.radius / 2
        # Whatever goes far through the floor is a careless shape, or a robot that lies down.
        if off_axle and -0.5 < clearance / stance.radius < TOUCHING:
            props.append(assembly.name(model.geom_bodyid[geom]))
    if props and is_tall and assembly.source.phantoms.issuperset(props):
        assembly.source.notes.append(
            f"Invisible supports in {listed(props)} reach the floor. They are taken for training "
            f"wheels, and do not hold the robot up."
        )
    elif props:
        raise UprightError(
            f"not a balancing two-wheeler: it also rests on a caster, skid or further wheel "
            f"(in {listed(props)}); if that is a stand, delete it from a copy of the model"
        )


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
