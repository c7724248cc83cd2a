"""Finding the two wheels by their shape: round things that turn about one axle."""

import itertools
from dataclasses import dataclass

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.importing.assembly import Assembly, Bodies
from upright.models.importing.source import listed
from upright.network import Floats

ROUNDNESS = 0.88  # least diameter over greatest; an octagon has 0.92 and a square 0.71
ALIKE = 0.9  # smaller radius over larger
PARALLEL = np.cos(np.radians(20))  # leaves room for camber
ON_A_JOINT = [int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)]


@dataclass(frozen=True, eq=False)
class Wheel:
    joint: int
    bodies: Bodies  # all that turns with it
    centre: Floats  # of the tyre
    axis: Floats
    radius: float
    width: float


def find_wheels(assembly: Assembly) -> tuple[Wheel, Wheel]:
    """The pair that the robot rolls on, or an error that says what the model is instead."""
    model = assembly.model
    hinges = np.flatnonzero(model.jnt_type == int(mujoco.mjtJoint.mjJNT_HINGE)).tolist()
    moved = {joint: assembly.subtree(int(model.jnt_bodyid[joint])) for joint in hinges}
    wheels = _round_parts(assembly, moved)
    if len(wheels) == 1:  # CAD exporters may root the tree in the other wheel
        tree = assembly.subtree(_root(assembly, wheels[0]))
        wheels += _round_parts(assembly, {j: tree - b for j, b in moved.items() if b < tree})
    pairs = [
        (a, b)
        for a, b in itertools.combinations(wheels, 2)
        if _root(assembly, a) == _root(assembly, b) and _alike(a, b) and _coaxial(a, b)
    ]
    if not pairs:
        raise UprightError(f"not a two-wheeler: {_why_no_pair(assembly, wheels, len(hinges))}")
    # A scene may hold a trolley too, and a robot may have gears.
    driven = model.actuator_trnid[np.isin(model.actuator_trntype, ON_A_JOINT), 0]
    robots = model.body_rootid[model.jnt_bodyid[driven]]
    pair = max(pairs, key=lambda p: (_root(assembly, p[0]) in robots, round(p[0].radius, 6)))
    first = pair[0]
    same = [w for w in wheels if _root(assembly, w) == _root(assembly, first) and _alike(w, first)]
    if sum(a in same for a, _ in pairs) > 1:
        raise UprightError(
            f"not a two-wheeler: it has {len(same)} wheels ({_names(assembly, same)})"
        )
    return pair


def _round_parts(assembly: Assembly, moved: dict[int, Bodies]) -> list[Wheel]:
    """Backlash joints, hubs and rollers lie within a wheel, and count as part of it."""
    wheels: list[Wheel] = []
    for joint, bodies in moved.items():  # parents come first
        if not any(bodies <= wheel.bodies for wheel in wheels):
            for solid in (True, False):  # what collides is what rolls; looks come second
                geoms = assembly.geoms(bodies, solid=solid)
                if geoms and (wheel := _measure(assembly, joint, bodies, geoms)):
                    wheels.append(wheel)
                    break
    return wheels


def _measure(assembly: Assembly, joint: int, bodies: Bodies, geoms: list[int]) -> Wheel | None:
    anchor, axis = assembly.data.xanchor[joint], assembly.data.xaxis[joint].copy()
    across = np.linalg.svd(axis[None])[2][1:]
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    directions = np.vstack(
        [np.column_stack([np.cos(angles), np.sin(angles)]) @ across, axis, -axis]
    )
    reach = np.array([assembly.reach(geom, directions) for geom in geoms]) - directions @ anchor
    outline = reach[:, :-2].max(axis=0)
    radii = (outline[:36] + outline[36:]) / 2
    radius = float(radii.max())
    if radii.min() < ROUNDNESS * radius or outline.min() < 0.75 * radius:
        return None
    outward, inward = reach[reach[:, :-2].max(axis=1) > ALIKE * radius, -2:].max(axis=0)
    if outward + inward > 4 * radius:  # a shaft, or a pole that spins about its length
        return None
    centre = anchor + axis * (outward - inward) / 2
    return Wheel(joint, bodies, centre, axis, radius, float(outward + inward))


def _root(assembly: Assembly, wheel: Wheel) -> int:
    return int(assembly.model.body_rootid[min(wheel.bodies)])


def _alike(a: Wheel, b: Wheel) -> bool:
    return min(a.radius, b.radius) > ALIKE * max(a.radius, b.radius)


def _coaxial(a: Wheel, b: Wheel) -> bool:
    span = b.centre - a.centre
    track = float(np.linalg.norm(span))
    apart = track > (a.width + b.width) / 2
    return apart and all(abs(wheel.axis @ span) > PARALLEL * track for wheel in (a, b))


def _names(assembly: Assembly, wheels: list[Wheel]) -> str:
    return listed([assembly.name(min(wheel.bodies)) for wheel in wheels])


def _why_no_pair(assembly: Assembly, wheels: list[Wheel], hinges: int) -> str:
    names = _names(assembly, wheels)
    if hinges == 0:
        return "it has no hinge joints, so nothing in it can roll"
    if not wheels:
        reason = f"none of its {hinges} hinge joints turns anything round"
    elif len(wheels) == 1:
        reason = f"only one of its parts is round and turns ({names})"
    elif len(wheels) == 2 and _coaxial(*wheels) and not _alike(*wheels):
        reason = f"its wheels differ in size ({names})"
    elif len(wheels) == 2 and abs(wheels[0].axis @ wheels[1].axis) > PARALLEL:
        reason = f"its wheels are not side by side, but in line like a bicycle's ({names})"
    else:
        reason = f"no two of its {len(wheels)} round parts are alike and on one axle ({names})"
    if missing := assembly.source.missing_meshes:
        reason += f". Its wheels may be among the meshes that could not be read: {listed(missing)}"
    return reason
