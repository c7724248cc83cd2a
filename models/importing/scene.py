"""An MJCF scene cut down to bodies, actuators and the IMU, so that its scenery cannot fail it."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import mujoco
import numpy as np

from upright.errors import UprightError
from upright.models.importing.source import (
    BODY_LIMIT,
    ELEMENT_LIMIT,
    SPECK,
    Source,
    find_file,
    refuse_beyond,
    remove,
)
from upright.network import Floats

INCLUDE_LIMIT = 100
_SECTIONS = {"compiler", "default", "asset", "worldbody", "tendon", "actuator", "sensor"}
_SCENERY = {"light", "camera", "texture", "material", "hfield", "skin", "flexcomp", "composite"}
# The compiler's settings that change a shape or a mass. Others may date from an older MuJoCo.
_MEANINGFUL = {"angle", "eulerseq", "coordinate", "fitaabb", "inertiafromgeom", "inertiagrouprange"}
_MEANINGFUL |= {"settotalmass", "boundmass", "boundinertia"}
_TETRAHEDRON = " ".join(map(str, (SPECK * np.eye(4, 3)).flat))


def mjcf_spec(root: Element, source: Source) -> mujoco.MjSpec:
    """The scene under a `<mujoco>` element."""
    scene = _Scene(source)
    return mujoco.MjSpec.from_string(scene.cut_down(root, source.path), include=scene.attached)


class _Scene:
    def __init__(self, source: Source) -> None:
        self.source, self.opened = source, 0
        self.attached: dict[str, bytes] = {}  # other models, cut down too, by a new file name
        self.origins: dict[Element, Path] = {}  # of included elements
        self.largest_model = np.zeros(2)  # as `size` counts

    def cut_down(self, root: Element, path: Path) -> str:
        """One model's XML."""
        self.include(root, path)
        _drop_scenery(root)
        refuse_beyond(len(root.findall("actuator/*")), BODY_LIMIT, "actuators")
        for model in root.iterfind("asset/model[@file]"):
            file, tree = self.open(model, path)
            xml = self.cut_down(tree, file)
            model.set("file", f"attached-{len(self.attached)}.xml")
            self.attached[model.attrib["file"]] = xml.encode()
        self.largest_model = np.maximum(self.size(root, {}), self.largest_model)
        folder = ""
        for compiler in root.iterfind("compiler"):
            folder = compiler.get("meshdir", compiler.get("assetdir", folder))
            compiler.attrib = {key: value for key, value in compiler.items() if key in _MEANINGFUL}
        for mesh in root.iterfind("asset/mesh[@file]"):
            reference = mesh.attrib.pop("file").replace("\\", "/")
            name = mesh.attrib.setdefault("name", Path(reference).stem)
            if found := self.source.find_mesh(reference, folder, *self.near(mesh, path)):
                mesh.set("file", str(found.resolve()))
            else:
                mesh.attrib = {"name": name, "vertex": _TETRAHEDRON}
                mesh.attrib.update(scale="1 1 1", inertia="shell")
        return tostring(root, "unicode")

    def include(self, root: Element, main: Path) -> None:
        """Replace each `<include>` with its content."""
        for parent in root.findall(".//include/.."):
            children: list[Element] = []
            for child in parent:
                if child.tag == "include":
                    file, tree = self.open(child, main)
                    self.origins.update(dict.fromkeys(tree.iter(), file))
                    self.include(tree, main)
                    children += tree
                else:
                    children.append(child)
            parent[:] = children

    def near(self, element: Element, main: Path) -> tuple[Path, Path]:
        """MuJoCo looks for a file beside the main one first, and then beside the one naming it."""
        return main, self.origins.get(element, main)

    def open(self, element: Element, main: Path) -> tuple[Path, Element]:
        name, (first, second) = element.get("file", ""), self.near(element, main)
        file = find_file(name, first) or find_file(name, second)
        if not file:
            raise UprightError(f"it includes {name}, which was not found or is the file itself")
        self.opened += 1
        if self.opened > INCLUDE_LIMIT:
            raise UprightError(f"its files include each other, or more than {INCLUDE_LIMIT} files")
        return file, self.source.parse(self.source.read(file), file)

    def size(self, element: Element, parts: dict[str | None, Floats]) -> Floats:
        """The bodies and the elements that MuJoCo would make of it, if that is within limits."""
        size = np.array([element.tag == "body", 1.0])
        for child in element:
            size += self.size(child, parts)
        if element.tag == "replicate":
            size *= abs(float(element.get("count", 1)))
        elif element.tag in ("body", "frame"):
            parts[element.get("name")] = size
        elif element.tag == "attach" and "model" in element.attrib:
            size += self.largest_model
        elif element.tag == "attach":
            if (part := element.get("body", element.get("frame"))) not in parts:
                raise UprightError(f"it attaches {part} before that is complete")
            size += parts[part]
        elif element.tag == "mesh":  # a built-in shape: an element for each hundred vertices
            counts = [max(float(count), 1) for count in element.get("params", "1").split()[:3]]
            squared = element.get("builtin", "").startswith("super")
            size[1] += math.prod(counts + counts[:1] * squared) / 100
        refuse_beyond(size[0], BODY_LIMIT, "bodies")
        refuse_beyond(size[1], ELEMENT_LIMIT, "elements, once it is expanded")
        return size


def _drop_scenery(root: Element) -> None:
    # Keyframes would count the joints of soft bodies, which are about to go.
    soft = root.find(".//flexcomp") is not None or root.find(".//composite") is not None
    first_key = root.find("keyframe/key")
    root[:] = [section for section in root if section.tag in _SECTIONS]
    remove(root, _SCENERY | {"plugin", "lengthrange"})
    if first_key is not None and "qpos" in first_key.attrib and not soft:
        root.append(Element("keyframe"))
        root[-1].append(Element("key", qpos=first_key.attrib["qpos"]))
    for sensors in root.iterfind("sensor"):
        sensors[:] = [sensor for sensor in sensors if sensor.tag in ("accelerometer", "gyro")]
    for element in root.iter():
        element.attrib.pop("material", None)
        if element.attrib.pop("hfield", None) or element.get("type") in ("hfield", "sdf"):
            element.attrib.update(type="sphere", size=str(SPECK))
