"""The firmware as a project that PlatformIO and ESP-IDF both build."""

import shutil
import tempfile
from pathlib import Path

from upright.errors import UprightError
from upright.files import PARTIAL, write
from upright.firmware.build import CORE, ROOT, Firmware, page_source

ESP32 = ROOT / "esp32"


def project_files(firmware: Firmware) -> dict[Path, str]:
    """Each file's path inside the project, and its text."""
    sources = (path for path in ESP32.glob("**/[!.]*") if path.is_file())  # no .DS_Store
    fixed = {path.relative_to(ESP32): path for path in sources}
    fixed |= {Path("main", "core", path.name): path for path in CORE.glob("*.[ch]")}
    generated = firmware.generated() | {"page.c": page_source()}
    files = {name: path.read_text("utf-8") for name, path in sorted(fixed.items())}
    return files | {Path("main", name): text for name, text in generated.items()}


def write_project(firmware: Firmware, folder: Path) -> None:
    """Write the project to a new or empty folder. If that is cut short, it can be tried again."""
    require_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(f"{PARTIAL}*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as scratch:
        update_project(firmware, Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            path.rename(folder / path.name)


def require_unused(folder: Path) -> None:
    if folder.is_file() or set(folder.glob("*")) - set(folder.glob(f"{PARTIAL}*")):
        raise UprightError(f"{folder}: already in use; choose a new or empty folder")


def update_project(firmware: Firmware, folder: Path) -> None:
    """Write the files that differ, so that a second build compiles only those."""
    for name, text in project_files(firmware).items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != text.encode():
            write(path, text)
