"""The twin's USB serial port: a pseudo-terminal, which pyserial opens as it would the real one."""

import os
import tty
from contextlib import suppress

from upright.models.robot import PERIOD
from upright.robot.cable import BAUD
from upright.robot.twin.twin import FRAME_LIMIT, Twin

BYTES_A_STEP = round(BAUD / 10 * PERIOD)  # with a start and a stop bit to each


class Terminal:
    def __init__(self, twin: Twin) -> None:
        self._twin = twin
        # Holding the far end open keeps the port there between one user and the next.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port = os.ttyname(self._far)
        self.unsent = b""
        self._unfinished = b""

    def pump(self) -> None:
        """Carry one control period's bytes each way."""
        with suppress(BlockingIOError):
            data = os.read(self._near, BYTES_A_STEP)
            self._twin.core.receive_serial(data)
            *lines, unfinished = (self._unfinished + data).split(b"\n")
            self._unfinished = unfinished[: FRAME_LIMIT + 1]
            for line in lines:
                self._twin.overhear(line)
        if len(self.unsent) < BYTES_A_STEP:
            self.unsent += self._twin.core.poll_serial()
        with suppress(BlockingIOError):  # nobody is reading
            self.unsent = self.unsent[os.write(self._near, self.unsent[:BYTES_A_STEP]) :]

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)
