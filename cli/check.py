from tyro.conf import Positional


def main(robot: Positional[str] = "bala2", port: str | None = None) -> None:
    """Test a flashed robot's chips, find its IMU axes and its signs, and correct its robot file.

    Args:
        robot: Its robot file. A built-in robot's corrections go to a copy in this folder.
        port: The serial port; without it, the only one that could be an ESP32's.
    """
    from upright.robot.cable import SerialLink
    from upright.robot.check import check

    with SerialLink(port) as link:
        check(link, robot)
