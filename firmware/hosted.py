"""The firmware's core, compiled for this machine and run on a simulated board."""

import ctypes
from collections.abc import Callable
from ctypes import (
    CFUNCTYPE,
    c_bool,
    c_char_p,
    c_int,
    c_int32,
    c_size_t,
    c_uint8,
    c_uint32,
    c_void_p,
)
from functools import lru_cache
from typing import Any, Protocol

from upright.export.native import compile_c, load_library
from upright.firmware.build import C_FLAGS, CORE_SOURCES, ROOT, Firmware


class Port(Protocol):
    """core/port.h, in Python."""

    def micros(self) -> int: ...
    def random(self) -> int: ...
    def transfer(self, address: int, hertz: int, sent: bytes, wanted: int) -> bytes | None:
        """The `wanted` bytes, or None if the transaction failed."""

    def reset_bus(self) -> None: ...
    def write_pin(self, pin: int, high: bool) -> None: ...
    def write_pwm(self, pin: int, high_time: int) -> None: ...
    def read_pin(self, pin: int) -> bool: ...
    def read_encoder(self, pin_a: int, pin_b: int) -> int: ...
    def load(self) -> bytes | None: ...
    def store(self, record: bytes) -> None: ...


class HostedCore:
    """One boot of the firmware. Clients are the numbers that `open` gives."""

    def __init__(self, firmware: Firmware, port: Port, *, crashed: bool = False) -> None:
        self._c = c = load_library(_compile(firmware))
        c.hub_receive.argtypes = [c_int, c_char_p, c_size_t]
        c.serial_receive.argtypes = [c_char_p, c_size_t]
        c.hub_poll.restype = c.serial_poll.restype = c_size_t
        c.access_allowed.restype = c_bool
        self._buffer = ctypes.create_string_buffer(c_size_t.in_dll(c, "HOST_BUFFER_SIZE").value)
        self._callbacks = self._wrap(port)  # C keeps only their addresses
        addresses = [ctypes.cast(callback, c_void_p) for callback in self._callbacks]
        c.host_connect((c_void_p * len(addresses))(*addresses))
        c.control_idle()
        c.host_start_network()
        c.control_init(c_bool(crashed))

    def step(self) -> None:
        self._c.control_step()

    def allows(self, host: str, origin: str | None) -> bool:
        """Whether a request with these Host and Origin headers may connect."""
        headers = (
            None if text is None else text.encode(errors="replace") for text in (host, origin)
        )
        return bool(self._c.access_allowed(*headers))

    def open(self) -> int | None:
        client: int = self._c.hub_open()
        return client if client >= 0 else None

    def close(self, client: int) -> None:
        self._c.hub_close(client)

    def receive(self, client: int, frame: bytes) -> None:
        self._c.hub_receive(client, frame, len(frame))

    def poll(self, client: int) -> bytes:
        """The client's next message; empty if none is due."""
        return ctypes.string_at(self._buffer, self._c.hub_poll(client, self._buffer))

    def receive_serial(self, data: bytes) -> None:
        self._c.serial_receive(data, len(data))

    def poll_serial(self) -> bytes:
        return ctypes.string_at(self._buffer, self._c.serial_poll(self._buffer))

    @staticmethod
    def _wrap(port: Port) -> list[Any]:
        """C functions, in the order of `board_t` in host/port.c."""

        def fill(address: int, size: int, content: bytes | None) -> bool:
            if content is None or len(content) != size:
                return False
            ctypes.memmove(address, content, size)
            return True

        def transfer(device: int, hertz: int, sent: int, size: int, into: int, wanted: int) -> bool:
            answer = port.transfer(device, hertz, ctypes.string_at(sent, size), wanted)
            return fill(into, wanted, answer)

        buffer = (c_void_p, c_size_t)
        functions: list[tuple[Callable[..., object], tuple[Any, ...]]] = [
            (port.micros, (c_uint32,)),
            (port.random, (c_uint32,)),
            (transfer, (c_bool, c_uint8, c_uint32, *buffer, *buffer)),
            (port.reset_bus, (None,)),
            (port.write_pin, (None, c_int, c_bool)),
            (port.write_pwm, (None, c_int, c_uint32)),
            (port.read_pin, (c_bool, c_int)),
            (port.read_encoder, (c_int32, c_int, c_int)),
            (lambda into, size: fill(into, size, port.load()), (c_bool, *buffer)),
            (lambda data, size: port.store(ctypes.string_at(data, size)), (None, *buffer)),
        ]
        return [CFUNCTYPE(*signature)(function) for function, signature in functions]


@lru_cache(maxsize=16)
def _compile(firmware: Firmware) -> bytes:
    sources = [*CORE_SOURCES, ROOT / "host" / "port.c"]
    # -O1 compiles a third sooner, and the twin spends its time elsewhere.
    return compile_c(sources, firmware.generated(), [*C_FLAGS, "-O1", "-shared", "-fPIC"])
