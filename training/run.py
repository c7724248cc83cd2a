"""The run folder: settings, versions, seed, checkpoints, logs, scores and exports of one run."""

import json
import os
import platform
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python

from upright.errors import UprightError
from upright.files import PARTIAL, read_json, write, writing
from upright.settings import Settings

RUNS = Path("runs")
LATEST = RUNS / "latest"
MANIFEST = "run.json"
LOCK = ".lock"
LIBRARIES = ("upright", "mujoco", "stable-baselines3", "torch", "gymnasium", "numpy")
# A run that has one of these has finished, or passed a phase. Any other may be started again.
MILESTONES = ("controller.json", "scores.json", "ranking.json", "history.json")

SettingsType = TypeVar("SettingsType", bound=Settings)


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
    def open(cls, path: str | Path, *kinds: str) -> Self:
        """Open a run, of one of `kinds` if given. Nothing in it is ever executed or unpickled."""
        file = Path(path) / MANIFEST
        if not file.is_file():
            problem = f"not a run folder (no {MANIFEST})" if file.parent.exists() else "no such run"
            raise UprightError(f"{path}: {problem}")
        manifest = Manifest.parse(read_json(file), file)
        if kinds and manifest.kind not in kinds:
            hint = "; name one of the runs inside it" if manifest.kind == "sweep" else ""
            raise UprightError(
                f"{path}: a {manifest.kind} run, where a {' or '.join(kinds)} run is needed{hint}"
            )
        return cls(file.parent, manifest)

    @classmethod
    def to_resume(cls, out: str | Path | None, kind: str) -> Self:
        """The run in `out`, or else the one of this kind under `runs/` that was started last."""
        if out is not None:
            return cls.open(out, kind)
        files = (file for file in RUNS.glob(f"*/{MANIFEST}") if not file.parent.is_symlink())
        for file in sorted(files, key=lambda file: (file.stat().st_mtime_ns, file), reverse=True):
            if (run := cls.open(file.parent)).manifest.kind == kind:
                return run
        raise UprightError(f"no {kind} run to resume under {RUNS}/; name its folder with --out")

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
        """Hold `out` for writing, or else a new folder under `runs/`.

        It must be empty, or hold this same run: with `resume`, or before its first milestone.
        """
        if not 0 <= seed < 2**32:
            raise UprightError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")
        versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
        plain = to_jsonable_python(settings)
        manifest = Manifest(kind=kind, seed=seed, versions=versions, settings=plain)
        wanted = {"kind": kind, "seed": seed, **settings}
        path = _new_folder(kind) if out is None else Path(out)
        if path.is_symlink():  # runs/latest moves on when another run starts
            path = path.resolve()
        cls._refuse_if_taken(path, wanted, resume)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(path / LOCK).acquire(blocking=False)
            except Timeout:
                raise UprightError(f"{path}: another process is writing to this run") from None
        with lock:
            cls._refuse_if_taken(path, wanted, resume)  # a rival may have come and gone
            for leftover in path.rglob(f"{PARTIAL}*"):
                leftover.unlink()
            if not (path / MANIFEST).exists():
                write(path / MANIFEST, manifest.model_dump_json(indent=1))
            if path.resolve().parent == RUNS.resolve():
                point_latest_at(path)
            yield cls.open(path)

    @classmethod
    def _refuse_if_taken(cls, path: Path, wanted: Mapping[str, Any], resume: bool) -> None:
        if path.is_file():
            raise UprightError(f"{path}: is a file; choose a new or empty folder")
        if not (path / MANIFEST).exists():
            names = (entry.name for entry in path.iterdir()) if path.exists() else ()
            if any(name != LOCK and not name.startswith(PARTIAL) for name in names):
                raise UprightError(f"{path}: holds other files; choose a new or empty folder")
            return
        held = cls.open(path)
        before = {"kind": held.manifest.kind, "seed": held.manifest.seed, **held.manifest.settings}
        changed = [key for key in wanted if not _same(before.get(key), wanted[key])]
        if not resume and (changed or any(map(held.has, MILESTONES))):
            raise UprightError(
                f"{path}: already holds a run; choose another folder, or --resume a training"
            )
        if changed:
            raise UprightError(f"{path}: cannot resume with another {' and '.join(changed)}")

    @property
    def how_to_resume(self) -> str:
        return f"continue with --resume --out {shlex.quote(str(self.path))}"

    def setting(self, name: str, schema: type[SettingsType]) -> SettingsType:
        """One table of the settings that the run was started with."""
        return schema.parse(self.manifest.settings.get(name), f"{self.path / MANIFEST}: {name}")

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read_json(self, name: str) -> Any:
        return read_json(self.path / name)

    def write_json(self, name: str, data: object) -> None:
        write(self.path / name, json.dumps(data, indent=1, allow_nan=False) + "\n")


def point_latest_at(path: Path) -> None:
    if LATEST.exists() and not LATEST.is_symlink():
        return  # the user's own file or folder
    link = RUNS / f"{PARTIAL}{os.getpid()}"
    try:
        link.symlink_to(os.path.relpath(path.resolve(), RUNS.resolve()), target_is_directory=True)
        link.replace(LATEST)
    except OSError:  # Windows allows links only in developer mode
        for stale in (link, LATEST):  # or an older controller would be flashed as the latest
            with suppress(OSError):
                stale.unlink()


def _same(stored: Any, given: Any) -> bool:
    """Settings are read again, so that a key added since they were stored takes its default."""
    if isinstance(given, tuple) and isinstance(stored, list):
        return len(stored) == len(given) and all(map(_same, stored, given))
    if isinstance(given, Settings):
        with suppress(UprightError):  # then they are no such settings, and differ
            stored = given.parse(stored, MANIFEST)
    return bool(to_jsonable_python(stored) == to_jsonable_python(given))


def _new_folder(kind: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{kind}"
    for attempt in count(1):
        path = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        with writing(path):
            RUNS.mkdir(exist_ok=True)
            with suppress(FileExistsError):
                path.mkdir()
                break
    return path
