"""The twin's electronics: what the firmware's port talks to, wired as a `[board]` table says."""

import numpy as np

from upright.envs.bot.controller import Readings
from upright.firmware.build import BALA2_BUTTONS
from upright.models.board import SIDES, Board, axis_vector
from upright.network import Floats
from upright.robot.twin.chips import Bala2Base, Chip, Ip5306, Mpu

IMU, BASE, GAUGE = 0x68, 0x3A, 0x75
MPU6886, MPU6050 = 0x19, 0x68
PWM_FULL = 1024
BITS_A_BYTE = 9  # with its acknowledgement


class Circuit:
    """A `Port`. Its attributes are also where tests inject faults."""

    def __init__(self, board: Board, rng: np.random.Generator) -> None:
        self.board, self._rng = board, rng
        self.imu = Mpu(MPU6050 if board.pins else MPU6886)
        self.base, self.gauge = Bala2Base(), Ip5306()
        self.chips: dict[int, Chip] = {IMU: self.imu}
        if board.pins is None:
            self.chips |= {BASE: self.base, GAUGE: self.gauge}
        self.levels: dict[int, float] = {}  # the share of the time that each output pin is high
        self.clock = 0  # µs; transfers advance it
        self.failures: dict[int, int] = {}  # how many more transfers to each address will fail
        self.bus_stuck = False  # until the firmware resets it
        self.button_down = False
        self._record: bytes | None = None
        self._counts = [0, 0]
        self._mounting = np.array([axis_vector(axis) for axis in board.imu_axes], float)
        self._pins = {name: pin for name, pin in board.pins or () if pin is not None}

    def feel(self, readings: Readings) -> None:
        """Take one robot's readings, in the chassis frame."""
        board = self.board
        self.imu.sample(readings.accel[0] @ self._mounting, readings.gyro[0] @ self._mounting)
        for wheel, ticks in enumerate(readings.ticks[0].tolist()):
            self._counts[wheel ^ board.swap_encoders] = int(ticks) * board.encoder_signs[wheel]
        self.base.counts = self._counts

    @property
    def duty(self) -> Floats:
        """What the left and the right motor are getting, positive forwards."""
        board = self.board
        wired = [self._bridge(side) for side in SIDES] if board.pins else self.base.duty
        return np.array([wired[w ^ board.swap_motors] * board.motor_signs[w] for w in (0, 1)])

    def _bridge(self, side: str) -> float:
        """An input that has no pin is tied high."""
        in1, in2, enable, standby = (
            self.levels.get(self._pins[name], 0) if name in self._pins else 1
            for name in (f"{side}_in1", f"{side}_in2", f"{side}_pwm", "standby")
        )
        return (in1 - in2) * enable * standby

    def micros(self) -> int:
        return self.clock % 2**32

    def random(self) -> int:
        return int(self._rng.integers(2**32))

    def transfer(self, address: int, hertz: int, sent: bytes, wanted: int) -> bytes | None:
        size = 1 + len(sent) + (1 + wanted if wanted else 0)
        self.clock += size * BITS_A_BYTE * 1_000_000 // hertz
        if self.failures.get(address):
            self.failures[address] -= 1
            return None
        if self.bus_stuck or address not in self.chips:
            return None
        self.chips[address].write(sent[0], sent[1:])
        return self.chips[address].read(sent[0], wanted)

    def reset_bus(self) -> None:
        self.bus_stuck = False

    def write_pin(self, pin: int, high: bool) -> None:
        self.levels[pin] = high

    def write_pwm(self, pin: int, high_time: int) -> None:
        self.levels[pin] = high_time / PWM_FULL

    def read_pin(self, pin: int) -> bool:
        button = self._pins.get("button") if self.board.pins else BALA2_BUTTONS[1]
        return not (self.button_down and pin == button)

    def read_encoder(self, pin_a: int, pin_b: int) -> int:
        for side, count in zip(SIDES, self._counts, strict=True):
            wires = self._pins.get(f"{side}_encoder_a"), self._pins.get(f"{side}_encoder_b")
            if {pin_a, pin_b} == set(wires):
                return count if pin_a == wires[0] else -count
        return 0

    def load(self) -> bytes | None:
        return self._record

    def store(self, record: bytes) -> None:
        self._record = record
