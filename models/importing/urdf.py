"""Getting a URDF through MuJoCo's parser with its chassis, its masses and its meshes intact."""

import logging
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.importing.source import BODY_LIMIT, SPECK, Source, find_mesh, remove


def urdf_spec(root: Element, source: Source) -> mujoco.MjSpec:
    """The robot under a `<robot>` element."""
    root[:] = [child for child in root if child.tag in ("link", "joint", "mujoco")]
    remove(root, {"material", "mimic", "option", "size", "extension"})
    links, joints = root.findall("link"), root.findall("joint")
    if not links:
        raise UprightError("it has no links; import the file that includes this one")
    if len(links) > BODY_LIMIT:
        raise UprightError(f"it has more than the limit of {BODY_LIMIT} links")
    names = {link.get("name") for link in links} | {"world"}
    for joint in joints:
        for end in (*joint.iterfind("parent"), *joint.iterfind("child")):
            if end.get("link") not in names:
                raise UprightError(
                    f"its joint {joint.get('name')} needs a link {end.get('link')}, which it does "
                    f"not have; is it only a part of a model?"
                )
        if (limit := joint.find("limit[@velocity]")) is not None:
            source.speed_limits[joint.get("name", "")] = float(limit.attrib["velocity"])
    if root.find("link/inertial") is None and root.find("link/collision") is None:
        for visual in root.iterfind("link/visual"):  # only a drawing: weigh what is drawn
            visual.tag = "collision"
    else:
        source.phantoms = {link.get("name", "") for link in links if _is_phantom(link)}
    for link in links:
        _repair(link)
    meshes = _read_meshes(root, source)
    # By default MuJoCo melts a URDF's first link, which is the chassis, into the world.
    compiler = _child(_child(root, "mujoco"), "compiler")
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


def _read_meshes(root: Element, source: Source) -> dict[str, tuple[list[float], list[int]]]:
    """Vertices and faces by a new file name. A speck stands in for a mesh that cannot be read."""
    names: dict[str, str] = {}
    meshes = {}
    for element in root.iterfind("link/*/geometry/mesh"):
        reference = element.get("filename", "")
        if reference not in names:
            names[reference] = f"mesh-{len(names)}-"
            if (path := find_mesh(reference, source.path)) and (mesh := _read_mesh(path)):
                meshes[names[reference]] = mesh
        if names[reference] in meshes:
            element.set("filename", f"{names[reference]}.stl")
        else:
            source.missing_meshes.append(Path(reference).name)
            element.tag, element.attrib = "sphere", {"radius": str(SPECK)}
    return meshes


def _read_mesh(path: Path) -> tuple[list[float], list[int]] | None:
    """Unlike MuJoCo, trimesh reads COLLADA and text STL, which ROS packages are full of."""
    import trimesh

    if path.suffix.lower() not in (".stl", ".obj", ".dae", ".ply", ".glb"):
        return None
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        scene = trimesh.load_scene(path, skip_materials=True)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
    except Exception:  # each format's reader fails in its own way
        return None
    if len(mesh.faces) < 4:
        return None
    return mesh.vertices.ravel().tolist(), mesh.faces.ravel().tolist()
