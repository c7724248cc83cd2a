"""`upright flash`: judge the controller, build the firmware, back the robot up, and upload."""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from upright.errors import UprightError
from upright.extras import require
from upright.firmware.build import Firmware
from upright.firmware.project import project_files, require_unused, update_project, write_project
from upright.models.robot import load_robot
from upright.robot import backup
from upright.robot.cable import SerialLink, find_port
from upright.robot.controllers import firmware_for, verdict_on
from upright.robot.messages import Hello
from upright.robot.wifi import show_how_to_join

GREETING_PATIENCE = 2.5  # s; long enough for a robot that opening its port has reset


def flash(
    controller: str | Path | None = None,
    robot: str | Path | None = None,
    *,
    port: str | None = None,
    project: Path | None = None,
    force: bool = False,
) -> None:
    """Put a run's controller, a header file or the bundled controller on a robot.

    With `project`, write the firmware's project to that folder instead.
    """
    firmware = firmware_for(controller, robot)
    firmware = replace(firmware, robot=load_robot(robot or firmware.robot))
    print(f"{firmware.robot.name}, on a {firmware.board.kind} board")
    if project is None:
        _require_tools()
        port = port or find_port()
    else:
        require_unused(project)
    print(verdict := verdict_on(controller, firmware.robot))
    if not verdict.passed and not force:
        raise UprightError("this controller is not fit to flash; --force flashes it anyway")
    if project is not None:
        write_project(firmware, project)
        if " " in str(project.resolve()):
            print("PlatformIO will not build in a path with a space; move the folder first.")
        print(f"Wrote {project}. Build it there with `pio run` or `idf.py build`.")
    elif port is not None:
        print("Lay the robot down, with its wheels clear of the table.")
        _refuse_other_wiring(port, firmware, trusted=robot is not None)
        _build_and_upload(firmware, port)
        _greet(port, firmware)


def restore(port: str | None = None) -> None:
    """Give a robot back the firmware and data that it had before its first `flash`."""
    _require_tools()
    port = port or find_port()
    _stop_motors(port)
    print(f"Restored {backup.restore(port)}")


def _require_tools() -> None:
    require("platformio", "flash")
    require("esptool", "flash")


def _stop_motors(port: str) -> Hello | None:
    """Call this before each reset into the bootloader, through which a BALA2's motors run on.

    Returns None if the robot runs something else than Upright.
    """
    hello = None
    with SerialLink(port) as link, suppress(UprightError):
        link.patience = GREETING_PATIENCE
        hello = link.hello()
        if not hello.robot.twin:
            with link.repeating({"do": "stop"}):
                link.wait(0.3)
    if hello and hello.robot.twin:
        raise UprightError(f"{port} is the twin, which has no flash; restart upright drive instead")
    return hello


def _refuse_other_wiring(port: str, firmware: Firmware, *, trusted: bool) -> None:
    """Without --robot, a run's own `[board]` could undo what `upright check` has found since."""
    hello = _stop_motors(port)
    if hello and hello.robot.board != firmware.board and not trusted:
        raise UprightError(
            f"the robot on {port} was last flashed as {hello.robot.name}, with other wiring; "
            "name its robot file with --robot"
        )


def _build_and_upload(firmware: Firmware, port: str) -> None:
    folder = _build_folder(firmware)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", blocking=False):
            update_project(firmware, folder)
            _platformio(folder, "build")
            _stop_motors(port)
            path = backup.back_up(port)
            print(f"What the robot first held is in {path}; upright flash --restore puts it back.")
            _stop_motors(port)
            _platformio(folder, "upload", "--target", "upload", "--upload-port", port)
    except Timeout:
        raise UprightError("another upright flash is running; wait for it to end") from None


def _build_folder(firmware: Firmware) -> Path:
    """A folder for each set of build settings, since PlatformIO keeps the first that it sees."""
    home = Path(os.environ.get("UPRIGHT_BUILD_DIR") or user_cache_path("upright", appauthor=False))
    if " " in str(home.resolve()):
        raise UprightError(
            f"PlatformIO cannot build in {home}, whose path has a space; "
            "set UPRIGHT_BUILD_DIR to a folder without one"
        )
    files = project_files(firmware)
    settings = [(str(name), "" if name.suffix in (".c", ".h") else files[name]) for name in files]
    return home.resolve() / f"firmware-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"


def _platformio(folder: Path, step: str, *arguments: str) -> None:
    command = [sys.executable, "-m", "platformio", "run", "--project-dir", str(folder), *arguments]
    defaults = {
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }
    if " " in str(Path.home()):  # it would download ESP-IDF to there, and then refuse the path
        defaults["PLATFORMIO_CORE_DIR"] = str(folder.with_name("platformio-core"))
    sys.stdout.flush()
    # In that folder, so that `python -m` cannot pick up a platformio.py from the user's own.
    if subprocess.run(command, cwd=folder, env=defaults | dict(os.environ)).returncode:
        outcome = "; the robot is untouched" if step == "build" else ""
        raise UprightError(f"PlatformIO's {step} failed, for the reason above{outcome}")


def _greet(port: str, firmware: Firmware) -> None:
    with SerialLink(port) as link:
        hello = link.hello()
        if hello.robot_id != firmware.robot.fingerprint or hello.robot.board != firmware.board:
            raise UprightError(f"after the upload, {port} still runs other firmware")
        link.wait(1)
        print(f"The robot is up ({link.status().summary}).")
    show_how_to_join(hello)
    print("3. Unplug it, leave it still for two seconds, and stand it up.")
    print("If it will not balance, run upright check.")
