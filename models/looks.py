"""How robots look: geoms, materials, light and a camera, none of which the physics can feel."""

import math
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from upright.models.mjcf import bot_spec
from upright.models.robot import Robot

BOX, CYLINDER = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CYLINDER
HIDDEN = 3  # the first group that viewers leave out
SKY = (0.93, 0.95, 0.97)
PAINTS = {
    "case": (0.95, 0.36, 0.16),
    "dark": (0.13, 0.14, 0.17),
    "metal": (0.80, 0.82, 0.86),
    "glow": (0.35, 0.92, 1.0),
    "circuit": (0.05, 0.50, 0.33),
}
TALL = 1.3  # height over depth, past which a body is drawn as an open frame


def add_stage(spec: mujoco.MjSpec, tile: float) -> None:
    """A sky, a sun, and tiles `tile` metres wide on the geom named "floor"."""
    kinds, patterns = mujoco.mjtTexture, mujoco.mjtBuiltin
    sky = spec.add_texture(name="sky", type=kinds.mjTEXTURE_SKYBOX, width=8, height=48)
    sky.builtin, sky.rgb1, sky.rgb2 = patterns.mjBUILTIN_FLAT, SKY, SKY
    tiles = spec.add_texture(name="tiles", type=kinds.mjTEXTURE_2D, width=256, height=256)
    tiles.builtin = patterns.mjBUILTIN_CHECKER
    tiles.rgb1, tiles.rgb2 = (0.90, 0.92, 0.95), (0.82, 0.85, 0.90)
    floor = spec.add_material(name="tiles", texuniform=True, texrepeat=(1 / tile,) * 2, specular=0)
    floor.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiles"
    spec.geom("floor").material = "tiles"
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.55,) * 3, (0.25,) * 3
    spec.visual.headlight.specular = (0, 0, 0)
    spec.visual.quality.shadowsize = 2048
    lamp = {"type": mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, "specular": (0, 0, 0)}
    spec.worldbody.add_light(dir=(-0.7, 0.3, -0.6), diffuse=(0.2,) * 3, castshadow=False, **lamp)
    # The sun travels with the first body, so that its shadow never leaves the shadow map.
    # It is straight overhead, since a slanting one speckles the floor under OSMesa.
    sun = spec.worldbody.first_body().add_light(pos=(0, 0, 3 * tile), diffuse=(0.27,) * 3, **lamp)
    sun.mode = mujoco.mjtCamLight.mjCAMLIGHT_TRACK


def dressed_bot(robot: Robot) -> mujoco.MjModel:
    """A model that moves exactly as the fine one does, with a camera that follows the robot."""
    spec = bot_spec(robot, fine=True)
    for name in ("shell", "left", "right"):
        spec.geom(name).group = HIDDEN
    for name, colour in PAINTS.items():
        spec.add_material(name=name, rgba=(*colour, 1), emission=0.8 * (name == "glow"))
    _dress_body(spec, robot)
    for side, outwards in (("left", 1), ("right", -1)):
        _dress_wheel(spec.body(side), robot.wheels.radius, robot.wheels.width / 2, outwards)

    shell = spec.geom("shell")
    height = shell.pos[2] + shell.size[2] + robot.wheels.radius
    size = max(height, robot.wheels.track + robot.wheels.width)
    add_stage(spec, 2 * size)
    back = np.array([0.62, -0.72, 0.32])  # from the robot to the camera
    right = np.cross((0, 0, 1), back)
    spec.body("chassis").add_camera(
        name="follow",
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACK,
        pos=3.1 * size * back + (0, 0, height / 2 - robot.wheels.radius),
        xyaxes=[*right, *np.cross(back, right)],
        fovy=30,
    )
    return spec.compile()


def _dress_body(spec: mujoco.MjSpec, robot: Robot) -> None:
    chassis, shell, wheels = spec.body("chassis"), spec.geom("shell"), robot.wheels
    x, y, half = shell.size
    bottom, top = shell.pos[2] - half, shell.pos[2] + half

    def slab(paint: str, low: float, high: float, share: float = 1) -> None:
        """A box between two shares of the body's height."""
        centre = (0, 0, bottom + (low + high) * half)
        _add(chassis, BOX, paint, centre, (x * share, y * share, (high - low) * half))

    _add(
        chassis,
        CYLINDER,
        "metal",
        (0, 0, 0),
        (wheels.radius / 8, wheels.track / 2),
        zaxis=(0, 1, 0),
    )
    motors = (0.4 * wheels.radius, max(wheels.track - wheels.width, wheels.track / 2) / 2)
    _add(chassis, CYLINDER, "dark", (0, 0, 0), motors, zaxis=(0, 1, 0))
    if bottom > 0:
        _add(chassis, BOX, "metal", (0, 0, bottom / 2), (wheels.radius / 4, y / 2, bottom / 2))
    head = 0.72 if half < TALL * x else min(0.4, 0.6 * y / half)  # share of the height
    slab("case", 1 - head, 0.96)
    slab("dark", 0.96, 1, 0.92)
    if half < TALL * x:
        slab("dark", 0, 1 - head, 0.97)
    else:
        deck = (1 - head) / 2
        for level, cargo in ((0, "dark"), (deck, "circuit")):
            slab("case", level, level + 0.025)
            slab(cargo, level + 0.025, level + deck * (0.5 if cargo == "dark" else 0.25), 0.65)
        for ahead, left in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            place = (0.85 * x * ahead, 0.88 * y * left, bottom + 2 * deck * half)
            _add(chassis, CYLINDER, "metal", place, (x / 14, 2 * deck * half))

    face, reach = top - (head + 0.04) * half, (head - 0.04) * half
    _add(chassis, BOX, "dark", (x, 0, face), (x / 40, 0.82 * y, 0.74 * reach))
    eye = min(0.17 * y, 0.3 * reach)
    for left in (1, -1):
        place = (x, 0.38 * y * left, face + 0.14 * reach)
        _add(chassis, CYLINDER, "glow", place, (eye, x / 25), zaxis=(1, 0, 0))
    _add(chassis, BOX, "glow", (x, 0, face - 0.42 * reach), (x / 25, 0.2 * y, eye / 6))


def _dress_wheel(wheel: mujoco.MjsBody, radius: float, half_width: float, outwards: int) -> None:
    for paint, size in (
        ("dark", (radius, half_width)),
        ("metal", (0.7 * radius, 1.04 * half_width)),
        ("case", (0.18 * radius, 1.2 * half_width)),
    ):
        _add(wheel, CYLINDER, paint, (0, 0, 0), size, zaxis=(0, 1, 0))
    for angle in np.arange(3) * 2 * math.pi / 3:  # holes, which show the wheel turning
        place = (
            0.44 * radius * math.cos(angle),
            0.1 * half_width * outwards,
            0.44 * radius * math.sin(angle),
        )
        _add(wheel, CYLINDER, "dark", place, (0.17 * radius, half_width), zaxis=(0, 1, 0))


def _add(
    body: mujoco.MjsBody, shape: int, paint: str, place: ArrayLike, size: ArrayLike, **turn: Any
) -> None:
    body.add_geom(type=shape, material=paint, pos=place, size=np.resize(size, 3), density=0, **turn)
