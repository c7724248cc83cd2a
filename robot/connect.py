"""Choosing how to reach a robot."""

from upright.errors import UprightError
from upright.robot.cable import SerialLink
from upright.robot.link import Link
from upright.robot.wifi import ADDRESS, WifiLink


def connect(port: str | None = None, *, wifi: bool = False, address: str | None = None) -> Link:
    """Over Wi-Fi if `wifi` or an `address` says so, and otherwise over the cable."""
    if not wifi and address is None:
        return SerialLink(port)
    if port is not None:
        raise UprightError("give a serial port or a network address, not both")
    return WifiLink(ADDRESS if address is None else address)
