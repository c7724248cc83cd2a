"""Copies of an ESP32's whole flash, made and put back with esptool."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from rich.progress import track

from upright.errors import UprightError
from upright.files import MEGABYTE, read_bytes, write

BAUD = 460800
FLASH_LIMIT = 16 * MEGABYTE
ERASED_BLOCK = b"\xff" * 0x10000


def back_up(port: str) -> Path:
    """Save the flash, unless this chip's is saved already."""
    with _bootloader(port) as (_, chip, size):
        path = _file_for(chip)
        if path.is_file() and path.stat().st_size == size:
            return path
        chip.flash_set_parameters(size)
        starts = track(range(0, size, len(ERASED_BLOCK)), "Backing up the flash, once a robot")
        write(path, b"".join(_read_block(chip, start) for start in starts))
        return path


def restore(port: str) -> Path:
    """Put back what this chip held before Upright first flashed it."""
    with _bootloader(port) as (esptool, chip, size):
        path = _file_for(chip)
        if not path.exists():
            raise UprightError(f"this robot has no backup here; it would be {path}")
        image = read_bytes(path, FLASH_LIMIT)
        if len(image) != size:
            raise UprightError(f"{path}: {len(image)} bytes, but the flash holds {size}")
        esptool.write_flash(chip, [(0, image)])
        return path


def _read_block(chip: Any, start: int) -> bytes:
    """The cable takes six minutes over 16 MB, so the chip is first asked if a block is erased."""
    size = len(ERASED_BLOCK)
    erased = chip.flash_md5sum(start, size) == hashlib.md5(ERASED_BLOCK).hexdigest()
    return ERASED_BLOCK if erased else bytes(chip.read_flash(start, size))  # which checks its MD5


def _file_for(chip: Any) -> Path:
    return (
        user_data_path("upright", appauthor=False)
        / "backups"
        / f"{bytes(chip.read_mac()).hex()}.bin"
    )


@contextmanager
def _bootloader(port: str) -> Iterator[tuple[Any, Any, int]]:
    """esptool's commands, the connected chip, and its flash's size. Leaving resets the chip."""
    from esptool import FatalError, cmds
    from esptool.util import flash_size_bytes

    try:
        with cmds.detect_chip(port) as chip:
            if chip.CHIP_NAME != "ESP32":
                raise UprightError(f"{port} is an {chip.CHIP_NAME}; Upright needs a classic ESP32")
            chip = cmds.run_stub(chip)
            chip.change_baud(BAUD)
            cmds.attach_flash(chip)
            size = flash_size_bytes(cmds.detect_flash_size(chip))
            if size is None:
                raise UprightError(f"{port}: cannot tell the size of its flash")
            try:
                yield cmds, chip, size
            finally:
                cmds.reset_chip(chip)
    except (FatalError, OSError) as error:
        raise UprightError(f"{port}: {error}") from None
