"""An MJCF scene cut down to bodies, actuators and the IMU, so that its scenery cannot fail it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.importing.source import (
    BODY_LIMIT,
    SPECK,
    Source,
    find_file,
    find_mesh,
    parse_xml,
    read_xml,
    remove,
)

INCLUDE_LIMIT = 100
_SECTIONS = {"compiler", "default", "asset", "worldbody", "tendon", "actuator", "sensor"}
_SCENERY = {"light", "camera", "texture", "material", "hfield", "skin", "flexcomp", "composite"}
# The compiler's settings that change a shape or a mass. Others may date from an older MuJoCo.
_MEANINGFUL = {"angle", "eulerseq", "coordinate", "fitaabb", "inertiafromgeom", "inertiagrouprange"}
_MEANINGFUL |= {"settotalmass", "boundmass", "boundinertia"}
_TETRAHEDRON = " ".join(map(str, (SPECK * np.eye(4, 3)).flat))


def mjcf_spec(root: Element, source: Source) -> mujoco.MjSpec:
    """The scene under a `<mujoco>` element."""
    attached: dict[str, bytes] = {}
    xml = _cut_down(root, source.path, source, attached, iter(range(INCLUDE_LIMIT)))
    return mujoco.MjSpec.from_string(xml, include=attached)


def _cut_down(
    root: Element, path: Path, source: Source, attached: dict[str, bytes], budget: Iterator[int]
) -> str:
    """One model's XML. The models that it attaches are cut down too, and put in `attached`."""
    origins: dict[Element, Path] = {}
    _include(root, path, path, origins, budget)
    if root.find(".//flexcomp") is not None or root.find(".//composite") is not None:
        remove(root, {"keyframe"})  # they count joints that are about to go
    root[:] = [section for section in root if section.tag in {*_SECTIONS, "keyframe"}]
    remove(root, _SCENERY | {"plugin", "lengthrange"})
    for sensors in root.iterfind("sensor"):
        sensors[:] = [sensor for sensor in sensors if sensor.tag in ("accelerometer", "gyro")]
    for element in root.iter():
        element.attrib.pop("material", None)
        if element.attrib.pop("hfield", None) or element.get("type") in ("hfield", "sdf"):
            element.attrib.update(type="sphere", size=str(SPECK))
    for key in root.iterfind("keyframe/key"):
        key.attrib = {name: key.attrib[name] for name in ("name", "qpos") if name in key.attrib}
    if _count_bodies(root) > BODY_LIMIT:
        raise UprightError(f"it has more than the limit of {BODY_LIMIT} bodies")
    folder = ""
    for compiler in root.iterfind("compiler"):
        folder = compiler.get("meshdir", compiler.get("assetdir", folder))
        compiler.attrib = {key: value for key, value in compiler.items() if key in _MEANINGFUL}
    for mesh in root.iterfind("asset/mesh[@file]"):
        _locate_mesh(mesh, folder, (path, origins.get(mesh, path)), source)
    for model in root.iterfind("asset/model[@file]"):
        file, tree = _open(model.attrib["file"], (path, origins.get(model, path)), budget)
        xml = _cut_down(tree, file, source, attached, budget)
        model.set("file", f"attached-{len(attached)}.xml")
        attached[model.attrib["file"]] = xml.encode()
    return tostring(root, "unicode")


def _include(
    root: Element, main: Path, path: Path, origins: dict[Element, Path], budget: Iterator[int]
) -> None:
    """Replace each `<include>` with its content, and remember which file each element is from."""
    for parent in root.findall(".//include/.."):
        children: list[Element] = []
        for child in parent:
            if child.tag == "include":
                file, tree = _open(child.get("file", ""), (main, path), budget)
                origins.update(dict.fromkeys(tree.iter(), file))
                _include(tree, main, file, origins, budget)
                children += tree
            else:
                children.append(child)
        parent[:] = children


def _open(name: str, near: tuple[Path, Path], budget: Iterator[int]) -> tuple[Path, Element]:
    """MuJoCo looks beside the main file first, and then beside the file that names it."""
    file = find_file(name, near[0]) or find_file(name, near[1])
    if not file:
        raise UprightError(f"it includes {name}, which was not found or is the file itself")
    if next(budget, None) is None:
        raise UprightError(f"its files include each other, or more than {INCLUDE_LIMIT} files")
    return file, parse_xml(read_xml(file), file)


def _count_bodies(element: Element) -> float:
    """With a tenth for a geom, and counting what `<replicate>` would make."""
    own = {"body": 1, "geom": 0.1}.get(element.tag, 0.001)
    copies = int(element.get("count", 1)) if element.tag == "replicate" else 1
    return abs(copies) * (own + sum(map(_count_bodies, element)))


def _locate_mesh(mesh: Element, folder: str, near: tuple[Path, Path], source: Source) -> None:
    reference = Path(folder, mesh.attrib.pop("file").replace("\\", "/"))
    mesh.attrib.setdefault("name", reference.stem)
    if path := find_mesh(str(reference), near[0]) or find_mesh(str(reference), near[1]):
        mesh.set("file", str(path.resolve()))
    else:
        source.missing_meshes.append(reference.name)
        mesh.attrib = {"name": mesh.attrib["name"], "vertex": _TETRAHEDRON, "scale": "1 1 1"}
        mesh.set("inertia", "shell")
