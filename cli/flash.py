from pathlib import Path

from tyro.conf import Positional

from upright.errors import UprightError


def main(
    run: Positional[Path | None] = None,
    robot: str | None = None,
    port: str | None = None,
    project: Path | None = None,
    restore: bool = False,
    force: bool = False,
) -> None:
    """Build the firmware, back up the robot's flash, upload, and show how to join its Wi-Fi.

    Args:
        run: A run folder or a policy.h; without it, the bundled BALA2 controller.
        robot: The robot file that says how it is wired; without it, the run's own.
        port: The serial port; without it, the only one that could be an ESP32's.
        project: Write the firmware's project to this new folder, and touch no robot.
        restore: Put back what the robot held before it was first flashed.
        force: Flash a controller that fails its evaluation.
    """
    if restore and (run or robot or project):
        raise UprightError("--restore takes only --port")
    from upright.robot import flash

    if restore:
        flash.restore(port)
    else:
        flash.flash(run, robot, port=port, project=project, force=force)
