"""The firmware as a project that PlatformIO and ESP-IDF both build."""

from pathlib import Path

from upright.errors import UprightError
from upright.files import write
from upright.firmware.build import CORE, ROOT, Firmware, page_source

ESP32 = ROOT / "esp32"


def project_files(firmware: Firmware) -> dict[Path, str]:
    """Each file's path inside the project, and its text."""
    fixed = {path.relative_to(ESP32): path for path in ESP32.rglob("*") if path.is_file()}
    fixed |= {Path("main", "core", path.name): path for path in CORE.glob("*.[ch]")}
    generated = firmware.generated() | {"page.c": page_source()}
    files = {name: path.read_text("utf-8") for name, path in sorted(fixed.items())}
    return files | {Path("main", name): text for name, text in generated.items()}


def write_project(firmware: Firmware, folder: Path) -> None:
    """Write the project to a new or empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UprightError(f"{folder}: already in use; choose a new or empty folder")
    update_project(firmware, folder)


def update_project(firmware: Firmware, folder: Path) -> None:
    """Write the files that differ, so that a second build compiles only those."""
    for name, text in project_files(firmware).items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != text.encode():
            write(path, text)
