"""Recording a run of the firmware on this machine, for replay.c to repeat as Xtensa code."""

import struct

from upright.firmware.build import Firmware
from upright.firmware.hosted import HostedCore, Port

STEP, RECEIVE, POLL = 1, 2, 3


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *(value % 2**32 for value in values))


class Tape:
    """A `Port` before another. `inputs` is all that the core was given, `outputs` all it did."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self.inputs, self.outputs = bytearray(), bytearray()

    def micros(self) -> int:
        return self._word(self._port.micros())

    def random(self) -> int:
        return self._word(self._port.random())

    def transfer(self, address: int, hertz: int, sent: bytes, wanted: int) -> bytes | None:
        self.outputs += _words(address, hertz) + sent
        return self._bytes(self._port.transfer(address, hertz, sent, wanted))

    def reset_bus(self) -> None:
        self.outputs += _words(0)
        self._port.reset_bus()

    def write_pin(self, pin: int, high: bool) -> None:
        self.outputs += _words(pin << 16 | high)
        self._port.write_pin(pin, high)

    def write_pwm(self, pin: int, high_time: int) -> None:
        self.outputs += _words(pin << 16 | high_time)
        self._port.write_pwm(pin, high_time)

    def read_pin(self, pin: int) -> bool:
        self.outputs += _words(pin)
        return bool(self._word(self._port.read_pin(pin)))

    def read_encoder(self, pin_a: int, pin_b: int) -> int:
        self.outputs += _words(pin_a << 16 | pin_b)
        return self._word(self._port.read_encoder(pin_a, pin_b))

    def load(self) -> bytes | None:
        return self._bytes(self._port.load())

    def store(self, record: bytes) -> None:
        self.outputs += record
        self._port.store(record)

    def _word(self, value: int) -> int:
        self.inputs += _words(value)
        return value

    def _bytes(self, value: bytes | None) -> bytes | None:
        self.inputs += _words(value is not None) + (value or b"")
        return value


class TapedCore(HostedCore):
    """A core whose steps and serial traffic go on its `tape`."""

    def __init__(self, firmware: Firmware, port: Port) -> None:
        self.tape = Tape(port)
        super().__init__(firmware, self.tape)

    def step(self) -> None:
        self.tape.inputs += _words(STEP)
        super().step()

    def receive_serial(self, data: bytes) -> None:
        self.tape.inputs += _words(RECEIVE, len(data)) + data
        super().receive_serial(data)

    def poll_serial(self) -> bytes:
        self.tape.inputs += _words(POLL)
        line = super().poll_serial()
        self.tape.outputs += line
        return line
