"""A MuJoCo model's simple shapes, mirrored into a viser scene."""

import math

import mujoco
import numpy as np
import trimesh
import viser

from upright.models.looks import HIDDEN
from upright.network import Floats

SHAPES, MODES = mujoco.mjtGeom, mujoco.mjtCamLight


class WebScene:
    """If the model's first camera follows a body, the world slides to keep that body in place.

    That leaves the browser's camera to the user.
    """

    def __init__(self, server: viser.ViserServer, model: mujoco.MjModel) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        mujoco.mj_forward(model, self._data)
        self._cell = float(10 ** round(math.log10(model.stat.extent / 2)))
        scene = server.scene
        self._bodies = [scene.add_frame(f"/{body}", show_axes=False) for body in range(model.nbody)]
        self._floor: viser.GridHandle | None = None
        for geom in map(model.geom, range(model.ngeom)):
            if geom.type == SHAPES.mjGEOM_PLANE:
                self._floor = scene.add_grid(
                    "/floor",
                    infinite_grid=True,
                    cell_size=self._cell,
                    section_size=5 * self._cell,
                    fade_distance=20 * model.stat.extent,
                    shadow_opacity=0.25,
                    position=geom.pos,
                )
            elif geom.group < HIDDEN and (mesh := _mesh(int(geom.type[0]), geom.size)):
                *colour, alpha = geom.rgba if geom.matid < 0 else model.mat_rgba[geom.matid[0]]
                scene.add_mesh_simple(
                    f"/{geom.bodyid[0]}/{geom.id}",
                    mesh.vertices,
                    mesh.faces,
                    color=np.array(colour, float),
                    opacity=float(alpha) if alpha < 1 else None,
                    flat_shading=True,
                    wxyz=geom.quat,
                    position=geom.pos,
                )
        if model.ncam:
            camera, place = server.initial_camera, self._data.cam_xpos[0]
            distance = np.linalg.norm(place - model.stat.center)
            aim = place - distance * self._data.cam_xmat[0, 2::3]
            camera.position, camera.look_at = aim + 1.5 * (place - aim), aim
            camera.fov = math.radians(model.cam_fovy[0])

    def move(self, qpos: Floats) -> None:
        data = self._data
        data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, data)
        shift = self._followed() * (1, 1, 0)
        for frame, position, rotation in zip(self._bodies, data.xpos, data.xquat, strict=True):
            frame.position, frame.wxyz = position - shift, rotation.copy()
        if self._floor:
            x, y, _ = -shift % (5 * self._cell)
            self._floor.position = (x, y, self._floor.position[2])

    def _followed(self) -> Floats:
        model, data = self._model, self._data
        mode = int(model.cam_mode[0]) if model.ncam else None
        if mode == MODES.mjCAMLIGHT_TRACKCOM:
            mujoco.mj_comPos(model, data)
            return np.array(data.subtree_com[model.cam_bodyid[0]])
        return np.array(data.xpos[model.cam_bodyid[0] if mode == MODES.mjCAMLIGHT_TRACK else 0])


def _mesh(shape: int, size: Floats) -> trimesh.Trimesh | None:
    mesh: trimesh.Trimesh | None = None
    if shape == SHAPES.mjGEOM_BOX:
        mesh = trimesh.creation.box(2 * size)
    elif shape == SHAPES.mjGEOM_CYLINDER:
        mesh = trimesh.creation.cylinder(size[0], 2 * size[1], sections=48)
    elif shape == SHAPES.mjGEOM_CAPSULE:
        mesh = trimesh.creation.capsule(2 * size[1], size[0])
    elif shape in (SHAPES.mjGEOM_SPHERE, SHAPES.mjGEOM_ELLIPSOID):
        mesh = trimesh.creation.icosphere()
        mesh.apply_scale(size if shape == SHAPES.mjGEOM_ELLIPSOID else size[0])
    return mesh
