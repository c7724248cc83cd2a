def main(
    port: str | None = None,
    wifi: bool = False,
    address: str | None = None,
    seconds: float | None = None,
    join: bool = False,
) -> None:
    """Show a robot's state, tilt, speed, battery and loop time.

    Args:
        port: The serial port; without it, the only one that could be an ESP32's.
        wifi: Use the robot's Wi-Fi, which this machine has joined.
        address: Use this page's address, such as a twin's.
        seconds: Stop after so long; without it, at Ctrl-C.
        join: First show the QR codes that join the robot's Wi-Fi and open its page.
    """
    from upright.robot.connect import connect
    from upright.robot.monitor import monitor

    with connect(port, wifi=wifi, address=address) as link:
        monitor(link, seconds, join=join)
