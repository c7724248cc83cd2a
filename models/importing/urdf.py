"""Getting a URDF through MuJoCo's parser with its chassis, its masses and its meshes intact."""

import io
import logging
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.importing.source import BODY_LIMIT, SPECK, Source, refuse_beyond, remove

Mesh = tuple[list[float], list[int]]  # vertices and faces


def urdf_spec(root: Element, source: Source) -> mujoco.MjSpec:
    """The robot under a `<robot>` element."""
    root[:] = [child for child in root if child.tag in ("link", "joint", "mujoco")]
    remove(root, {"material", "mimic", "option", "size", "extension"})
    links, joints = root.findall("link"), root.findall("joint")
    if not links:
        raise UprightError("it has no links; import the file that includes this one")
    refuse_beyond(len(links), BODY_LIMIT, "links")
    names = {link.get("name") for link in links}
    for joint in joints:
        for end in (*joint.iterfind("parent"), *joint.iterfind("child")):
            if (name := end.get("link")) == "world" and name not in names:
                names.add(SubElement(root, "link", name="world").get("name"))
            if name not in names:
                raise UprightError(
                    f"its joint {joint.get('name')} needs a link {name}, which it does not have; "
                    f"is it only a part of a model?"
                )
        if joint.get("type") in ("floating", "planar"):  # MuJoCo allows the first only at the top
            joint.set("type", "fixed")
        for limit in joint.iterfind("limit"):  # exporters write 0 or -1 for no limit
            effort, velocity = (max(float(limit.get(k) or 0), 0) for k in ("effort", "velocity"))
            limit.attrib = {"effort": str(effort)}
            source.speed_limits[joint.get("name", "")] = velocity
    for origin in root.iterfind(".//origin[@quat_xyzw]"):  # URDF 1.1's, which MuJoCo would skip
        from scipy.spatial.transform import Rotation

        turn = Rotation.from_quat([float(part) for part in origin.attrib["quat_xyzw"].split()])
        origin.set("rpy", " ".join(map(str, turn.as_euler("xyz"))))
    if root.find("link/inertial") is None and root.find("link/collision") is None:
        for visual in root.iterfind("link/visual"):  # only a drawing: weigh what is drawn
            visual.tag = "collision"
    else:
        source.phantoms = {link.get("name", "") for link in links if _is_phantom(link)}
    for link in links:
        _repair(link)
    compiler = _child(_child(root, "mujoco"), "compiler")
    meshes = _read_meshes(root, compiler.get("meshdir", compiler.get("assetdir", "")), source)
    # By default MuJoCo melts a URDF's first link, which is the chassis, into the world.
    compiler.attrib.update(fusestatic="false", discardvisual="false")
    spec = mujoco.MjSpec.from_string(tostring(root, "unicode"))
    for mesh in spec.meshes:
        mesh.uservert, mesh.userface = meshes[Path(mesh.file).stem]
        mesh.file = ""
    return spec


def _is_phantom(link: Element) -> bool:
    return link.find("inertial") is None and link.find("visual") is None


def _repair(link: Element) -> None:
    """Mend what other simulators let pass and MuJoCo does not."""
    for part in link:
        part.attrib.clear()  # names of shapes, which often repeat
    for shape in link.iterfind("*/geometry/*"):
        for key in shape.attrib.keys() & {"size", "radius", "length"}:
            sizes = (max(float(size), SPECK) for size in shape.attrib[key].split())
            shape.set(key, " ".join(map(str, sizes)))
    for count, inertial in enumerate(link.findall("inertial")):
        if count > 0 or inertial.find("mass") is None:
            link.remove(inertial)
    for inertial in link.iterfind("inertial"):
        inertia = _child(inertial, "inertia")
        names = ["i" + "".join(sorted(row + column)) for row in "xyz" for column in "xyz"]
        tensor = np.reshape([float(inertia.get(name, 0)) for name in names], (3, 3))
        if np.linalg.eigvalsh(tensor)[0] < 1e-12:
            tensor = np.diag(np.maximum(tensor.diagonal(), 1e-12))
        inertia.attrib = dict(zip(names, map(str, tensor.flat), strict=True))


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found


def _read_meshes(root: Element, folder: str, source: Source) -> dict[str, Mesh]:
    """By a new file name. A speck stands in for a mesh that cannot be read."""
    names: dict[str, str] = {}
    meshes = {}
    for element in root.iterfind("link/*/geometry/mesh"):
        reference = element.get("filename", "")
        if reference not in names:
            names[reference] = f"mesh-{len(names)}-"
            path = source.find_mesh(reference, folder, source.path)
            if path and (mesh := _read_mesh(path)):
                meshes[names[reference]] = mesh
            elif path:
                source.missing_meshes.append(path.name)
        if names[reference] in meshes:
            element.set("filename", f"{names[reference]}.stl")
        else:
            element.tag, element.attrib = "sphere", {"radius": str(SPECK)}
    return meshes


def _read_mesh(path: Path) -> Mesh | None:
    """Unlike MuJoCo, trimesh reads COLLADA and text STL, which ROS packages are full of."""
    import trimesh

    if (kind := path.suffix.lower()[1:]) not in ("stl", "obj", "dae", "ply", "glb"):
        return None
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:  # from memory, so that it cannot go on to open the textures that the mesh names
        scene = trimesh.load_scene(io.BytesIO(path.read_bytes()), kind, skip_materials=True)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
    except Exception:  # each format's reader fails in its own way
        return None
    if len(mesh.faces) < 4 or np.linalg.matrix_rank(mesh.vertices - mesh.vertices[0]) < 3:
        return None  # MuJoCo cannot collide with a flat sheet
    return mesh.vertices.ravel().tolist(), mesh.faces.ravel().tolist()
