"""From a standing two-wheeler to the numbers of a robot file, with notes on what was changed."""

import math
from typing import Any

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.guessing import GEAR_RATIO, TICKS_PER_TURN, UNMEASURED, typical_motor
from upright.models.importing.assembly import Assembly
from upright.models.importing.motors import declared_motor
from upright.models.importing.source import SPECK, listed
from upright.models.importing.stance import Stance, direction
from upright.network import Floats


def reduce(assembly: Assembly, stance: Stance, scale: float, mass: float | None) -> dict[str, Any]:
    """The tables of a robot file. `scale` multiplies lengths, and `mass` sets the whole mass."""
    compiled = assembly.weigh(stance.bodies)[0]
    _check_masses(assembly, stance, compiled, weighed=mass is not None)
    _note_what_is_left_out(assembly, stance)
    total, guesses = mass or compiled, []
    chassis_mass, centre, tensor = assembly.weigh(stance.chassis)
    gyration = np.diag(stance.axes @ tensor @ stance.axes.T) / chassis_mass  # m²
    size = _outline(assembly, stance)
    if size is None:  # take the uniform box that has this inertia
        size = np.sqrt(np.maximum(6 * (gyration.sum() - 2 * gyration), (stance.radius / 2) ** 2))
        guesses.append("body.size")
    wheel_mass = max((compiled - chassis_mass) / 2 / compiled, 0.002) * total
    forward, sideways, height = stance.local(centre) * scale
    body = {
        "mass": total - 2 * wheel_mass,
        "size": np.maximum(size * scale, 0.001),
        "com_height": max(height, 0.001),
        "com_forward": round(forward, 6),
    }
    # All the mass in the corners of the outline would give a quarter of the upper bound.
    if 1e-3 < gyration[1] / (size[0] ** 2 + size[2] ** 2) < 1:
        flattest = 0.999 * (gyration.sum() - gyration)  # stays possible when rounded
        body["inertia"] = np.clip(gyration, 1e-9, flattest) * scale**2 * body["mass"]
    else:
        guesses.append("body.inertia")
        assembly.source.notes.append(
            f"Its pitch inertia of {gyration[1] * chassis_mass:.3g} kg m² is impossible for its "
            f"size and mass; a uniform box's is used instead."
        )
    first, second = stance.wheels
    wheels = {
        "radius": stance.radius * scale,
        "width": max((first.width + second.width) / 2 * scale, 0.001),
        "track": float(np.linalg.norm(first.centre - second.centre)) * scale,
        "mass": wheel_mass,
    }
    if abs(sideways) > 0.05 * wheels["track"]:
        note = f"Its centre of mass is {abs(sideways) * 1000:.0f} mm off centre; that is ignored."
        assembly.source.notes.append(note)
    typical = typical_motor(total, wheels["radius"], body["com_height"])
    # A resized robot has no use for the motors of the one that was drawn.
    declared = declared_motor(assembly, stance, typical) if scale == 1 else {}
    guesses += [f"motor.{key}" for key in typical if key not in declared]
    guesses += [key for key in UNMEASURED if key.removeprefix("motor.") not in declared]
    guesses += ["motor.gear_ratio", "encoder.ticks_per_turn"]
    imu = _imu(assembly, stance)
    if imu is None:
        imu = np.array([0, 0, body["com_height"] / scale])
        guesses.append("imu.position")
    return {
        "guesses": guesses,
        "body": body,
        "wheels": wheels,
        "motor": typical | {"gear_ratio": GEAR_RATIO} | declared,
        "encoder": {"ticks_per_turn": TICKS_PER_TURN},
        "imu": {"position": np.round(imu * scale, 6)},
    }


def _outline(assembly: Assembly, stance: Stance) -> Floats | None:
    """The chassis's depth, width and height, if enough of it is drawn to hold its own mass."""
    drawn = [b for b in stance.chassis if assembly.name(b) not in assembly.source.phantoms]
    geoms = assembly.geoms(drawn, solid=True) + assembly.geoms(drawn, solid=False)
    if not geoms:
        return None
    directions = np.vstack([stance.axes, -stance.axes])
    reach = np.max([assembly.reach(geom, directions) for geom in geoms], axis=0)
    size = reach[:3] + reach[3:]
    return size if size.max() > stance.radius / 2 else None


def _check_masses(assembly: Assembly, stance: Stance, compiled: float, *, weighed: bool) -> None:
    model, source = assembly.model, assembly.source
    declared, unknown = 0.0, []
    for body in (body for body in assembly.spec.bodies if body.id in stance.bodies):
        stated = np.nansum([geom.mass for geom in body.geoms])
        declared += body.mass if body.explicitinertial else stated
        for geom in filter(assembly.is_weighed, body.geoms):
            lost = geom.meshname and model.geom_rbound[geom.id] < 10 * SPECK
            if lost and math.isnan(geom.mass) and (geom.contype or geom.conaffinity):
                unknown.append(assembly.name(body.id))
    if unknown and not weighed:
        raise UprightError(
            f"the mass of {listed(unknown)} comes from meshes that could not be read "
            f"({listed(source.missing_meshes)}); supply them, or give the robot's --mass"
        )
    if abs(declared - compiled) > 0.005 * compiled:
        source.notes.append(
            f"It declares {declared:.4g} kg but compiles to {compiled:.4g} kg, because MuJoCo "
            f"works out masses from shapes or rescales them. The compiled mass is used; --mass "
            f"sets another."
        )


def _note_what_is_left_out(assembly: Assembly, stance: Stance) -> None:
    model, source = assembly.model, assembly.source
    source.notes.append(
        f"Its front is taken to be {direction(stance.axes[0])}; --flip turns it round."
    )
    driven = {wheel.joint for wheel in stance.wheels}
    inner = [
        joint
        for joint, body in enumerate(model.jnt_bodyid)
        if body in stance.bodies and model.body_parentid[body] != 0 and joint not in driven
    ]
    names = [model.joint(j).name or f"joint {j}" for j in inner if model.jnt_type[j] != 0]
    if names:
        pose = "its first keyframe" if model.nkey else "the drawing"
        source.notes.append(f"Joints locked as in {pose}: {listed(names)}.")
    if props := {int(root) for root in model.body_rootid[1:]} - stance.bodies:
        source.notes.append(f"Ignored, as not attached: {listed([*map(assembly.name, props)])}.")
    if source.missing_meshes:
        source.notes.append(f"Meshes that could not be read: {listed(source.missing_meshes)}.")


def _imu(assembly: Assembly, stance: Stance) -> Floats | None:
    """Where an inertial sensor is mounted or, failing that, a site or a link named after one."""
    model, data = assembly.model, assembly.data
    kinds = [int(mujoco.mjtSensor.mjSENS_ACCELEROMETER), int(mujoco.mjtSensor.mjSENS_GYRO)]
    sites = model.sensor_objid[np.isin(model.sensor_type, kinds)].tolist()
    sites += [site for site in range(model.nsite) if "imu" in model.site(site).name.lower()]
    mounts = [data.site(site) for site in sites if model.site_bodyid[site] in stance.chassis]
    mounts += [data.body(b) for b in sorted(stance.chassis) if "imu" in assembly.name(b).lower()]
    if not mounts:
        return None
    turned = stance.axes @ mounts[0].xmat.reshape(3, 3)
    if not np.allclose(turned, np.eye(3), atol=0.05):
        forward, _, up = map(direction, turned)
        assembly.source.notes.append(
            f"Its IMU is turned, with {forward} forward and {up} up. Training does not mind, and "
            f"`upright check` finds the real one's axes."
        )
    return stance.local(mounts[0].xpos)
