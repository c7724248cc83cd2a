"""The boundary that every controller fits: raw sensors and a command in, duties out."""

from typing import NamedTuple, Protocol

from upright.network import Floats


class Readings(NamedTuple):
    """What the firmware reads, one robot to a row, in the chassis frame."""

    accel: Floats  # (n, 3) m/s²; +9.81 on z at rest
    gyro: Floats  # (n, 3) rad/s, right-handed
    ticks: Floats  # (n, 2) left and right running encoder counts, rising forwards


class Controller(Protocol):
    """A learned policy, an LQR or a compiled header, driving a batch of robots."""

    def reset(self, count: int) -> None:
        """Forget the past, and prepare for `count` robots."""

    def step(self, readings: Readings, command: Floats) -> Floats:
        """(n, 2) left and right duties in [-1, 1], for (n, 2) commands in m/s and rad/s left."""
