from pathlib import Path

from tyro.conf import Positional


def main(
    run: Positional[Path | None] = None,
    port: int = 8000,
    robot: str | None = None,
    flashed_as: str | None = None,
    lan: bool = False,
    host: str | None = None,
    seconds: float | None = None,
) -> None:
    """Run the robot's firmware against MuJoCo, and steer it from a browser.

    Args:
        run: A run folder or a policy.h; without it, the bundled BALA2 controller.
        port: The page's port; 0 is any free one.
        robot: The robot to simulate, if not the one that the controller was made for.
        flashed_as: A robot file whose [board] table the firmware uses, right or wrong.
        lan: Let in a phone on this network, with a secret in a QR code.
        host: The address to serve on, if --lan picks the wrong one.
        seconds: Stop after so long; without it, at Ctrl-C.
    """
    from upright.robot.drive import drive

    drive(run, robot=robot, flashed_as=flashed_as, port=port, lan=lan, host=host, seconds=seconds)
