"""Register-level models of the chips on the I2C bus."""

import math
import struct
from typing import Protocol

import numpy as np

from upright.models.dynamics import GRAVITY
from upright.network import Floats


class Chip(Protocol):
    def write(self, register: int, values: bytes) -> None: ...
    def read(self, register: int, count: int) -> bytes: ...


class Mpu:
    """An InvenSense IMU. After a reset it sleeps, with its narrowest ranges."""

    GYRO_RANGE, ACCEL_RANGE, DATA, POWER, WHO_AM_I = 0x1B, 0x1C, 0x3B, 0x6B, 0x75
    RESET, ASLEEP = 0x80, 0x40
    BIAS = np.radians([-9.3, 2.1, 4.4])  # a second; the first is what one BALA2's owner measured

    def __init__(self, identity: int) -> None:
        self.identity = identity
        self.frozen = False  # answers, but takes no new samples
        self.reset()

    def reset(self) -> None:
        self._registers = bytearray(128)
        self._registers[self.POWER] = self.ASLEEP

    def sample(self, accel: Floats, gyro: Floats) -> None:
        """Take m/s² and rad/s, along the chip's own axes."""
        registers = self._registers
        if self.frozen or registers[self.POWER] & self.ASLEEP:
            return
        per_accel = (16384 >> (registers[self.ACCEL_RANGE] >> 3 & 3)) / GRAVITY
        per_gyro = math.degrees(32768 / (250 << (registers[self.GYRO_RANGE] >> 3 & 3)))
        counts = [*(accel * per_accel).tolist(), 1700, *((gyro + self.BIAS) * per_gyro).tolist()]
        clipped = (min(max(round(count), -32768), 32767) for count in counts)
        struct.pack_into(">7h", registers, self.DATA, *clipped)

    def write(self, register: int, values: bytes) -> None:
        self._registers[register : register + len(values)] = values
        if self._registers[self.POWER] & self.RESET:
            self.reset()

    def read(self, register: int, count: int) -> bytes:
        self._registers[self.WHO_AM_I] = self.identity
        return bytes(self._registers[register : register + count])


class Bala2Base:
    """The BALA2's motor controller. It keeps its last PWM, whatever becomes of the ESP32."""

    PWM, COUNTS, FULL = 0x00, 0x10, 1023

    def __init__(self) -> None:
        self.duty = [0.0, 0.0]
        self.counts = [0, 0]

    def write(self, register: int, values: bytes) -> None:
        if register == self.PWM and len(values) == 4:
            self.duty = [min(max(pwm / self.FULL, -1), 1) for pwm in struct.unpack(">2h", values)]

    def read(self, register: int, count: int) -> bytes:
        counts = struct.pack(">2I", *(value % 2**32 for value in self.counts))
        return (counts if register == self.COUNTS else b"").ljust(count, b"\0")[:count]


class Ip5306:
    """The M5Stack Fire's power chip, which shows the battery as four lamps."""

    CONTROL, LEVEL, STAY_ON = 0x00, 0x78, 0x02

    def __init__(self) -> None:
        self.percent = 100
        self.control = 0x35

    def write(self, register: int, values: bytes) -> None:
        if register == self.CONTROL and values:
            self.control = values[0]

    def read(self, register: int, count: int) -> bytes:
        lamps_out = 0xF0 << self.percent // 25 & 0xF0
        return bytes([lamps_out if register == self.LEVEL else self.control] * count)
