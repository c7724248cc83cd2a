"""The run folder: settings, versions, seed, checkpoints, logs, scores and exports of one run."""

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout

from upright.errors import UprightError
from upright.files import PARTIAL, read_json, write
from upright.settings import Settings

RUNS = Path("runs")
LATEST = RUNS / "latest"
MANIFEST = "run.json"
LOCK = ".lock"
LIBRARIES = ("upright", "mujoco", "stable-baselines3", "torch", "gymnasium", "numpy")


class Manifest(Settings):
    format: Literal[1] = 1
    kind: str  # what was trained, such as "bot" or "cartpole-dqn"
    seed: int
    versions: dict[str, str]
    settings: dict[str, Any]  # fully resolved, so that the run needs no other file


@dataclass(frozen=True)
class Run:
    """A run folder. Every file in it is renamed into place, so it can be read at any moment."""

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Open a run for reading. Nothing in it is ever executed or unpickled."""
        file = Path(path) / MANIFEST
        if not file.is_file():
            problem = f"not a run folder (no {MANIFEST})" if file.parent.exists() else "no such run"
            raise UprightError(f"{path}: {problem}")
        return cls(file.parent, Manifest.parse(read_json(file), file))

    @classmethod
    def to_resume(cls, out: str | Path | None, resume: bool) -> Self | None:
        """The run whose settings a resumed command takes, if it got as far as writing them."""
        if resume and (out is None or Path(out, MANIFEST).exists()):
            return cls.open(out or LATEST)
        return None

    @classmethod
    @contextmanager
    def claim(
        cls,
        out: str | Path | None,
        kind: str,
        seed: int,
        settings: Mapping[str, Any],
        *,
        resume: bool = False,
    ) -> Iterator[Self]:
        """Hold a folder for writing: a new or empty one or, with `resume`, this same run's.

        Without `out` it is a new folder under `runs/`, or with `resume` the latest one.
        """
        if not 0 <= seed < 2**32:
            raise UprightError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")
        versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
        settings = json.loads(json.dumps(settings))
        manifest = Manifest(kind=kind, seed=seed, versions=versions, settings=settings)
        if out is None and not resume:
            path = _new_folder(kind)
        else:
            path = Path(out) if out is not None else cls.open(LATEST).path
            if path.is_symlink():  # runs/latest moves on when another run starts
                path = path.resolve()
        cls._refuse_if_taken(path, manifest, resume)
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path / LOCK).acquire(blocking=False)
        except Timeout:
            raise UprightError(f"{path}: another process is writing to this run") from None
        with lock:
            cls._refuse_if_taken(path, manifest, resume)  # a rival may have come and gone
            for leftover in path.rglob(f"{PARTIAL}*"):
                leftover.unlink()
            if not (path / MANIFEST).exists():
                write(path / MANIFEST, manifest.model_dump_json(indent=1))
            if out is None and not resume:
                _point_latest_at(path)
            yield cls.open(path)

    @classmethod
    def _refuse_if_taken(cls, path: Path, wanted: Manifest, resume: bool) -> None:
        if path.is_file():
            raise UprightError(f"{path}: is a file; choose a new or empty folder")
        if not (path / MANIFEST).exists():
            names = (entry.name for entry in path.iterdir()) if path.exists() else ()
            if any(name != LOCK and not name.startswith(PARTIAL) for name in names):
                raise UprightError(f"{path}: holds other files; choose a new or empty folder")
            return
        if not resume:
            raise UprightError(
                f"{path}: already holds a run; choose another folder, or --resume a training"
            )
        held = cls.open(path).manifest
        before, now = ({"kind": m.kind, "seed": m.seed, **m.settings} for m in (held, wanted))
        if changed := [key for key in now if before.get(key) != now[key]]:
            raise UprightError(f"{path}: cannot resume with another {' and '.join(changed)}")

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read_json(self, name: str) -> Any:
        return read_json(self.path / name)

    def write_json(self, name: str, data: object) -> None:
        write(self.path / name, json.dumps(data, indent=1, allow_nan=False) + "\n")


def _new_folder(kind: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{kind}"
    RUNS.mkdir(exist_ok=True)
    for attempt in count(1):
        path = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path


def _point_latest_at(path: Path) -> None:
    if LATEST.exists() and not LATEST.is_symlink():
        return  # the user's own file or folder
    link = RUNS / f"{PARTIAL}{path.name}"
    with suppress(OSError):  # Windows allows links only in developer mode
        link.symlink_to(path.name, target_is_directory=True)
        link.replace(LATEST)
