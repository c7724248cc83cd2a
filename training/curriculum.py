"""Curriculum files: a list of phases, each of which states only what it changes."""

import difflib
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, model_validator

from upright.errors import UprightError, suggest
from upright.settings import Settings, locate, merge, read_toml

BUILT_IN = Path(__file__).with_name("curricula")
PHASE_LIMIT = 200
EXTENDS_LIMIT = 10

CurriculumType = TypeVar("CurriculumType", bound=Settings)


class Phase(Settings):
    """Training goes in rounds of `steps`, and the gate is tried after each.

    A phase takes `rounds` of them, and up to `max_rounds` while the gate is not passed.
    """

    name: Annotated[str, Field(min_length=1, max_length=64, pattern=r"^\P{Cc}*$")]
    steps: Annotated[int, Field(ge=1, le=10**10)]
    rounds: Annotated[int, Field(ge=1, le=10_000)] = 1
    max_rounds: Annotated[int, Field(ge=1, le=10_000)] = 6

    @model_validator(mode="after")
    def _refuse_cap_below_rounds(self) -> Self:
        if self.max_rounds < self.rounds:
            raise ValueError(f"max_rounds: {self.max_rounds} is fewer than rounds")
        return self


def read_curriculum(
    schema: type[CurriculumType], name_or_file: str | Path, built_in: Path = BUILT_IN
) -> CurriculumType:
    """Validate a curriculum, with each phase inheriting the settings of the one before."""
    path = locate(name_or_file, built_in, "curriculum")
    tables = _read_extended(path, built_in, EXTENDS_LIMIT)
    if not 0 < len(tables["phases"]) <= PHASE_LIMIT:
        raise UprightError(f"{path}: it needs from 1 to {PHASE_LIMIT} [[phases]] tables")
    phases: list[dict[str, Any]] = []
    for phase in tables["phases"]:
        phases.append(merge(phases[-1] if phases else {}, phase))
    try:
        return schema.parse(tables | {"phases": phases}, path)
    except UprightError as error:  # a phase's number may count those of another file

        def named(place: re.Match[str]) -> str:
            return f"phases[{phases[int(place[1]) - 1]['name'][:64]!r}]"

        raise UprightError(re.sub(r"(?<=: )phases\[(\d+)\]", named, str(error))) from None


def _read_extended(path: Path, built_in: Path, depth: int) -> dict[str, Any]:
    """A file's tables, laid over those of the curriculum that it `extends`.

    A phase changes the parent's phase of the same name, or else is added at the end.
    """
    tables = read_toml(path)
    own, parent = tables.pop("phases", []), tables.pop("extends", None)
    if not isinstance(own, list) or not all(isinstance(phase, dict) for phase in own):
        raise UprightError(f"{path}: phases: write each as a [[phases]] table")
    if len(own) > PHASE_LIMIT:
        raise UprightError(f"{path}: phases: more than the limit of {PHASE_LIMIT}")
    names = [phase.get("name") for phase in own]
    for number, name in enumerate(names, 1):
        if not isinstance(name, str) or _key(name) in map(_key, names[: number - 1]):
            raise UprightError(f"{path}: phases[{number}].name: each phase needs its own name")
    if parent is None:
        return tables | {"phases": own}
    if not depth:
        raise UprightError(f"{path}: extends: a loop, or more than {EXTENDS_LIMIT} files deep")
    known = {file.stem: file for file in built_in.glob("*.toml")}
    source = known.get(str(parent).lower(), path.parent / str(parent))
    if not source.exists():
        raise UprightError(f"{path}: extends: no file {source}; {suggest(str(parent), known)}")
    base = _read_extended(source, built_in, depth - 1)
    phases = {_key(phase["name"]): phase for phase in base["phases"]}
    inherited = list(phases)
    for phase in own:
        key = _key(phase["name"])
        if key not in phases and (meant := _mistyped(key, inherited)):
            raise UprightError(
                f"{path}: {parent} has no phase {key!r}; did you mean {meant!r}? If it is a new "
                f"phase, give it a more distinct name"
            )
        phases[key] = merge(phases.get(key, {}), phase)
    return merge(base, tables) | {"phases": list(phases.values())}


def _mistyped(name: str, known: list[str]) -> str | None:
    """The known name that this one nearly is. "stage 3" is no slip for "stage 2"."""
    close = difflib.get_close_matches(name[:64], known, n=1, cutoff=0.9 if " " in name else 0.8)
    return close[0] if close and not re.search(r"\d", name) else None


def _key(name: str) -> str:
    """A phase's name, however it was typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
