from pathlib import Path

from tyro.conf import Positional

from upright.errors import UprightError


def main(
    out: Positional[Path | None] = None,
    port: str | None = None,
    wifi: bool = False,
    address: str | None = None,
    seconds: float | None = None,
    excite: bool = False,
    yes: bool = False,
) -> None:
    """Log a robot's sensors and duties at 200 Hz, as CSV.

    Args:
        out: A new file; without it, one named after the time.
        port: The serial port; without it, the only one that could be an ESP32's.
        wifi: Use the robot's Wi-Fi, which this machine has joined.
        address: Use this page's address, such as a twin's.
        seconds: Stop after so long; without it, at Ctrl-C.
        excite: Run the motors through a 24 s test for upright identify, with the wheels in the air.
        yes: The wheels are in the air already; do not ask.
    """
    if excite and seconds is not None:
        raise UprightError("the excitation has its own length; leave out --seconds")
    from upright.robot.connect import connect
    from upright.robot.operator import press_enter
    from upright.robot.record import record, record_excitation

    with connect(port, wifi=wifi, address=address) as link:
        if excite:
            print(record_excitation(link, out, print if yes else press_enter))
        else:
            print(f"Recording from {link.name}; Ctrl-C ends it.", flush=True)
            print(record(link, out, seconds))
