"""Cart-poles on a stage, for looking at."""

import mujoco
import numpy as np

from upright.models.cartpole import CartPole, cartpole_spec
from upright.models.looks import BOX, CYLINDER, add_stage

FLOOR = -0.16  # m below the hinges
APART = 0.6  # m between tracks
LIVERIES = ((0.0, 0.45, 0.7, 1), (0.84, 0.37, 0.0, 1))
SLEEPER, BAND = (0.45, 0.48, 0.53, 1), (0.85, 0.15, 0.15, 1)


def cartpole_scene(rig: CartPole, carts: int = 1, attack_height: float = 0) -> mujoco.MjModel:
    """One or two tracks. `qpos` is each cart's position and angle; a band marks the attack."""
    spec = mujoco.MjSpec()
    spec.worldbody.add_geom(
        name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, FLOOR)
    )
    tracks = spec.worldbody.add_body(name="tracks")
    for number in range(carts):
        track = cartpole_spec(rig, attack_height)
        track.option = spec.option  # or attaching warns that they differ
        track.geom("cart").rgba = LIVERIES[number]
        for x in np.arange(-int(2 * rig.track), int(2 * rig.track) + 1) / 2:
            size = (0.03, 0.16 if x == 0 else 0.11, 0.008)
            colour = LIVERIES[number] if x == 0 else SLEEPER
            track.body("rail").add_geom(type=BOX, size=size, pos=(x, 0, -0.152), rgba=colour)
        if attack_height:
            place = (0, 0, attack_height)
            track.body("pole").add_geom(type=CYLINDER, size=(0.024, 0.014, 0), pos=place, rgba=BAND)
        tracks.add_frame(pos=(0, number * APART, 0)).attach_body(track.body("rail"), f"{number}/")
    for geom in spec.geoms:
        geom.density = 0
    add_stage(spec, 0.5)
    spec.stat.extent = rig.track
    spec.visual.global_.offwidth, spec.visual.global_.offheight = 1280, 960

    # One cart is followed from the side. Two can be far apart, so they are seen along the tracks.
    back = np.array([0.25, -0.93, 0.27] if carts == 1 else [0.8, -0.54, 0.26])
    distance = 2.6 + 2 * rig.com_height if carts == 1 else 1.3 * rig.track
    right = np.cross((0, 0, 1), back)
    tracks.add_camera(
        name="follow",
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM,
        pos=distance * back + (0, APART * (carts - 1) / 2, 0.75 * rig.com_height),
        xyaxes=[*right, *np.cross(back, right)],
        fovy=30,
    )
    return spec.compile()
