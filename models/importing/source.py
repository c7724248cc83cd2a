"""Someone's model on disk: its XML, the files that it names, and what loading it leaves over."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from upright.errors import UprightError
from upright.files import MEGABYTE, read_bytes

XML_LIMIT = 20 * MEGABYTE
MESH_LIMIT = 200 * MEGABYTE
BODY_LIMIT = 500
SPECK = 1e-5  # m: the size of what stands in for a mesh that cannot be read
PARENTS_SEARCHED = 4


@dataclass
class Source:
    """What the files say beyond the compiled model. Loaders fill it in."""

    path: Path
    notes: list[str] = field(default_factory=list)
    missing_meshes: list[str] = field(default_factory=list)
    speed_limits: dict[str, float] = field(default_factory=dict)  # rad/s, by joint
    # Links with neither a mass nor a look, such as training wheels that only a simulator sees.
    phantoms: set[str] = field(default_factory=set)


def read_xml(path: Path) -> bytes:
    """A file without its comments, which simulators read more leniently than XML allows."""
    return re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", read_bytes(path, XML_LIMIT)).lstrip()


def parse_xml(xml: bytes | str, path: Path) -> Element:
    """The tree, with prefixes left as they are written: models often forget to declare them."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(xml, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        reason = str(error).partition(":")[0]  # its line number does not count the comments
        raise UprightError(f"{path}: not well-formed XML: {reason}") from None
    return builder.close()


def remove(root: Element, tags: set[str]) -> None:
    """Delete every element with one of these tags."""
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in tags]


def find_file(reference: str, named_in: Path) -> Path | None:
    """The file that a model means, wherever its package or its author's home folder has gone.

    Ever shorter tails of the path are tried from the model's folder and from those above it.
    """
    folder = named_in.resolve().parent
    written = Path(re.sub(r"^\w+://", "", reference.replace("\\", "/")))
    parts = [part for part in written.parts[-16:] if part not in ("/", "..")]
    bases = [folder, *folder.parents[:PARENTS_SEARCHED]]
    candidates = [folder / written]
    candidates += [base.joinpath(*parts[i:]) for i in range(len(parts) - 1) for base in bases]
    candidates += [folder / nearby / written.name for nearby in ("", "meshes", "../meshes")]
    for candidate in candidates:
        # Models made on Windows get the letter case wrong.
        siblings = candidate.parent.glob("*") if candidate.parent.is_dir() else ()
        for path in (candidate, *(s for s in siblings if s.name.lower() == written.name.lower())):
            if path.is_file() and not path.samefile(named_in):
                return path
    return None


def find_mesh(reference: str, named_in: Path) -> Path | None:
    """As `find_file`, but a Git LFS pointer counts as missing, and the size is limited."""
    path = find_file(reference, named_in)
    if path is None or read_bytes(path, MESH_LIMIT).startswith(b"version https://git-lfs"):
        return None
    return path


def listed(names: list[str], most: int = 6) -> str:
    """Names for a message, each once."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + more
