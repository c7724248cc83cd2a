"""Reading with a size limit, and writing so that a crash never leaves half a file."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from upright.errors import MachineError, UprightError

MEGABYTE = 1 << 20
JSON_LIMIT = 64 * MEGABYTE
PARTIAL = ".partial-"


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    if not path.is_file():
        raise UprightError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > limit:
        raise UprightError(f"{path}: larger than the limit of {limit / MEGABYTE:g} MB")
    return path.read_bytes()


def read_text(path: Path, limit: int) -> str:
    """The text of a UTF-8 file of at most `limit` bytes."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UprightError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, JSON_LIMIT))
    except (ValueError, RecursionError) as error:
        raise UprightError(f"{path}: damaged: {error}") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the block as one to write `path`."""
    try:
        yield
    except OSError as error:
        raise MachineError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    scratch = path.with_name(f"{PARTIAL}{os.getpid()}-{path.name}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # there is no older file, or this disk keeps no modes
                shutil.copymode(path, scratch)
            scratch.replace(path)
    finally:
        with suppress(OSError):  # it is gone, or could never be made
            scratch.unlink()


def write(path: Path, content: str | bytes) -> None:
    """Replace a file in one step. Text is written as UTF-8."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_pair(main: Path, text: str, companion: Path, content: bytes) -> None:
    """Replace two files that belong together. A crash may leave one, but never old beside new."""
    with replacing(companion) as second:
        second.write_bytes(content)
        with replacing(main) as first:
            first.write_bytes(text.encode())
            companion.unlink(missing_ok=True)
