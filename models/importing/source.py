"""Someone's model on disk: its XML, the files that it names, and what loading it leaves over."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from upright.errors import UprightError
from upright.files import MEGABYTE, read_bytes

# Each limit is on all of a model's files together.
XML_LIMIT = 20 * MEGABYTE
MESH_LIMIT = 200 * MEGABYTE
ELEMENT_LIMIT = 30_000
BODY_LIMIT = 500
SPECK = 1e-5  # m: the size of what stands in for a mesh that cannot be read
PARENTS_SEARCHED = 4


@dataclass
class Source:
    """Reads a model's files within the limits, and keeps what the compiled model cannot."""

    path: Path
    notes: list[str] = field(default_factory=list)
    missing_meshes: list[str] = field(default_factory=list)
    speed_limits: dict[str, float] = field(default_factory=dict)  # rad/s, by joint
    # Links with neither a mass nor a look, such as training wheels that only a simulator sees.
    phantoms: set[str] = field(default_factory=set)
    _xml_bytes: int = 0
    _mesh_bytes: int = 0
    _elements: int = 0

    def read(self, path: Path) -> bytes:
        """A file without its comments, which simulators read more leniently than XML allows."""
        xml = read_bytes(path, XML_LIMIT)
        self._xml_bytes += len(xml)
        refuse_beyond(self._xml_bytes / MEGABYTE, XML_LIMIT // MEGABYTE, "MB of XML")
        return re.sub(rb"(?s)<!--.*?(?:-->|\Z)", lambda c: b"\n" * c[0].count(b"\n"), xml)

    def parse(self, xml: bytes, path: Path) -> Element:
        """The tree, with prefixes left as they are written: models often forget to declare them."""
        builder, parser, text = TreeBuilder(), expat.ParserCreate(), xml.lstrip()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._elements += 1
            refuse_beyond(self._elements, ELEMENT_LIMIT, "XML elements")
            builder.start(tag, attributes)

        def refuse_definition(*_: object) -> None:  # a few lines of them can stand for gigabytes
            raise UprightError(f"{path}: definitions in a <!DOCTYPE> are not supported")

        parser.StartElementHandler, parser.EndElementHandler = start, builder.end
        parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_definition
        try:
            parser.Parse(text, True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            line = parser.ErrorLineNumber + xml.count(b"\n", 0, len(xml) - len(text))
            reason = str(error).partition(": line")[0]
            raise UprightError(f"{path}: line {line} is not well-formed XML: {reason}") from None
        return builder.close()

    def find_mesh(self, reference: str, folder: str, *named_in: Path) -> Path | None:
        """As `find_file`, given MuJoCo's `meshdir`. A Git LFS pointer counts as missing."""
        written = _as_path(reference)
        places = (str(Path(folder, written)), str(Path(folder, written.name)))
        found = (find_file(place, file) for place in places for file in named_in)
        if path := next(filter(None, found), None):
            self._mesh_bytes += path.stat().st_size
            refuse_beyond(self._mesh_bytes / MEGABYTE, MESH_LIMIT // MEGABYTE, "MB of meshes")
            if not read_bytes(path, MESH_LIMIT).startswith(b"version https://git-lfs"):
                return path
        self.missing_meshes.append(written.name)
        return None


def refuse_beyond(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise UprightError(f"it has more than the limit of {limit:,} {what}")


def remove(root: Element, tags: set[str]) -> None:
    """Delete every element with one of these tags."""
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in tags]


def surroundings(model: Path) -> list[Path]:
    """The folders that may be a model's project: its own, and a few above it, short of home."""
    folder, home = model.resolve().parent, Path("~").expanduser().resolve()
    return [folder, *(p for p in folder.parents[:PARENTS_SEARCHED] if not home.is_relative_to(p))]


def find_file(reference: str, named_in: Path) -> Path | None:
    """The file that a model means, wherever its package or its author's home folder has gone.

    Ever shorter tails of the path are tried from each of the model's `surroundings`.
    """
    written, bases = _as_path(reference), surroundings(named_in)
    parts = [part for part in written.parts[-16:] if part not in ("/", "..")]
    candidates = [bases[0] / written]
    candidates += [base.joinpath(*parts[i:]) for i in range(len(parts) - 1) for base in bases]
    candidates += [bases[0] / nearby / written.name for nearby in ("", "meshes", "../meshes")]
    for candidate in candidates:
        # Models made on Windows get the letter case wrong.
        siblings = candidate.parent.glob("*") if candidate.parent.is_dir() else ()
        for path in (candidate, *(s for s in siblings if s.name.lower() == written.name.lower())):
            if path.is_file() and not path.samefile(named_in):
                return path
    return None


def _as_path(reference: str) -> Path:
    """Without a URL's scheme, or the two slashes with which Windows would reach another machine."""
    scheme, _, path = reference.replace("\\", "/").rpartition("://")
    return Path(re.sub("^/+", "/", unquote(path) if scheme else path))


def listed(names: list[str], most: int = 6) -> str:
    """Names for a message, each once."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + more
