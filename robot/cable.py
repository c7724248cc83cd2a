"""A robot on a USB serial port."""

import binascii
import errno
import json
import re
from contextlib import suppress

import serial
from serial.tools import list_ports

from upright.errors import UprightError
from upright.robot.link import Link
from upright.robot.messages import Frame

BAUD = 460800  # SERIAL_BAUD in the firmware
LINE_LIMIT = 4096
# USB vendors of the serial chips on ESP32 boards: Silicon Labs, WCH and FTDI.
VENDORS = (0x10C4, 0x1A86, 0x0403)
CHECKED_LINE = re.compile(rb"(\{.*\})\*([0-9a-f]{4})")
CAUSES = {
    errno.ENOENT: "no such port",
    errno.EACCES: "permission denied; on Linux, join the dialout group",
    **dict.fromkeys((errno.EAGAIN, errno.EBUSY), "another program has it open"),
}


def find_port() -> str:
    """The one port that could be an ESP32's."""
    ports: list[str] = sorted(port.device for port in list_ports.comports() if port.vid in VENDORS)
    if not ports:
        raise UprightError("no robot found on USB; plug it in with a data cable, or give --port")
    if len(ports) > 1:
        raise UprightError(f"several ports could be the robot; give --port {' or '.join(ports)}")
    return ports[0]


class SerialLink(Link):
    """Lines that fail their checksum, such as boot chatter, are dropped."""

    def __init__(self, port: str | None = None) -> None:
        super().__init__(port or find_port())
        try:
            self._serial = serial.Serial(
                self.name, BAUD, timeout=0.02, write_timeout=1, exclusive=True
            )
        except (OSError, ValueError) as error:
            cause = CAUSES.get(getattr(error, "errno", 0), error)
            raise UprightError(f"cannot open {self.name}: {cause}") from None
        # Opening asserts both lines. RTS alone would reset the ESP32, so it is released first.
        with suppress(OSError):  # a pseudo-terminal has neither
            self._serial.rts = False
            self._serial.dtr = False
        self._unfinished = b""

    def send(self, frame: Frame) -> None:
        # A dead port is left for `_read` to report, once it has handed over what arrived.
        with suppress(OSError):
            self._serial.write(f"\n{json.dumps(frame)}\n".encode())

    def _read(self) -> list[bytes]:
        try:
            # Never more than has arrived: pyserial drops a partly filled read if the port vanishes.
            data = self._serial.read(self._serial.in_waiting or 1)
        except OSError:
            raise self.lost("the cable was pulled, or the port closed") from None
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[-LINE_LIMIT:]
        matches = filter(None, map(CHECKED_LINE.fullmatch, lines))
        return [match[1] for match in matches if binascii.crc_hqx(match[1], 0) == int(match[2], 16)]

    def close(self) -> None:
        self._serial.close()
