"""A compiled model held still in one pose, and measured with a ruler and a scale."""

import re
from collections.abc import Iterable, Mapping

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.importing.scene import mjcf_spec
from upright.models.importing.source import SPECK, Source
from upright.models.importing.urdf import urdf_spec
from upright.network import Floats

Shape = mujoco.mjtGeom
Bodies = frozenset[int]


class Assembly:
    """Every position is in the model's world frame."""

    def __init__(self, source: Source, arguments: Mapping[str, str]) -> None:
        self.source, self.spec = source, _load(source, arguments)
        spec = self.spec
        # Simulators differ in what they forgive, and a massless link is common in all of them.
        spec.compiler.balanceinertia, spec.compiler.discardvisual = True, False
        spec.compiler.boundmass = max(spec.compiler.boundmass, 1e-12)
        spec.compiler.boundinertia = max(spec.compiler.boundinertia, 1e-14)
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        weighed = {g.meshname for g in spec.geoms if self.is_weighed(g)}
        for mesh in spec.meshes:
            if mesh.name not in weighed:  # so it need not enclose a volume
                mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.pose()

    def is_weighed(self, geom: mujoco.MjsGeom) -> bool:
        """Whether the geom adds to its body's mass."""
        always = self.spec.compiler.inertiafromgeom == 1
        heavy = geom.density > 0 if np.isnan(geom.mass) else geom.mass > 0
        return bool(heavy and (always or not geom.parent.explicitinertial))

    def pose(self) -> None:
        """Set inner joints, such as legs, as in the first keyframe if there is one."""
        model = self.model
        for joint in range(model.njnt if model.nkey else 0):
            if model.body_parentid[model.jnt_bodyid[joint]] != 0:
                qpos = self.data.joint(joint).qpos
                qpos[:] = model.key_qpos[0, model.jnt_qposadr[joint] :][: len(qpos)]
        mujoco.mj_fwdPosition(model, self.data)

    def subtree(self, body: int) -> Bodies:
        found = {body}
        for child, parent in enumerate(self.model.body_parentid.tolist()[body + 1 :], body + 1):
            if parent in found:
                found.add(child)
        return frozenset(found)

    def geoms(self, bodies: Iterable[int], *, solid: bool) -> list[int]:
        """The bodies' geoms that collide, or else those that are only for looks."""
        model = self.model
        mine = np.isin(model.geom_bodyid, list(bodies)) & (model.geom_rbound > 10 * SPECK)
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        return [int(geom) for geom in np.flatnonzero(mine & (collides == solid))]

    def reach(self, geom: int, directions: Floats) -> Floats:
        """How far from the world's origin the geom extends along each unit vector."""
        model = self.model
        local = directions @ self.data.geom_xmat[geom].reshape(3, 3)
        size, along = model.geom_size[geom], np.abs(local[:, 2])
        match Shape(model.geom_type[geom]):
            case Shape.mjGEOM_SPHERE:
                extent = np.full(len(local), size[0])
            case Shape.mjGEOM_CAPSULE:
                extent = size[0] + size[1] * along
            case Shape.mjGEOM_CYLINDER:
                extent = size[0] * np.hypot(local[:, 0], local[:, 1]) + size[1] * along
            case Shape.mjGEOM_ELLIPSOID:
                extent = np.linalg.norm(local * size, axis=1)
            case Shape.mjGEOM_MESH:
                mesh = model.mesh(model.geom_dataid[geom])
                vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
                extent = np.array([(vertices @ direction).max() for direction in local])
            case _:
                extent = np.abs(local) @ size
        return np.asarray(extent + directions @ self.data.geom_xpos[geom])

    def weigh(self, bodies: Iterable[int]) -> tuple[float, Floats, Floats]:
        """The mass, the centre of mass and the inertia about it, of bodies locked together."""
        ids = list(bodies)
        masses, turns = self.model.body_mass[ids], self.data.ximat[ids].reshape(-1, 3, 3)
        centre = masses @ self.data.xipos[ids] / masses.sum()
        arms = self.data.xipos[ids] - centre
        spread = np.einsum("b,bi,bj->ij", masses, arms, arms)
        own = np.einsum("bik,bk,bjk->ij", turns, self.model.body_inertia[ids], turns)
        return float(masses.sum()), centre, own + np.trace(spread) * np.eye(3) - spread

    def name(self, body: int) -> str:
        return str(self.model.body(body).name or f"body {body}")


def _load(source: Source, arguments: Mapping[str, str]) -> mujoco.MjSpec:
    """The content decides the format, since a URDF or a xacro file may end in anything."""
    root = source.parse(source.read(source.path), source.path)
    if any(e.tag.startswith("xacro:") or re.search(r"\$[{(]", str(e.attrib)) for e in root.iter()):
        from upright.models.importing.macros import expand

        root = source.parse(expand(source, arguments).encode(), source.path)
    elif arguments:
        raise UprightError("it is not xacro, so it takes no --args")
    if root.tag == "robot":
        return urdf_spec(root, source)
    if root.tag in ("mujoco", "mujocoinclude"):
        root.tag = "mujoco"
        return mjcf_spec(root, source)
    raise UprightError(f"it starts with <{root.tag}>, not MJCF's <mujoco> or URDF's <robot>")
