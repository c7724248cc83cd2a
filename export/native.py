"""Exported headers, compiled for this machine and called from Python."""

import ctypes
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import numpy as np

from upright.envs.bot.controller import Readings
from upright.errors import MachineError, UprightError
from upright.network import Floats

BATCH = Path(__file__).with_name("templates") / "batch.c"


def find_compiler() -> list[str] | None:
    """The command in `CC`, or else the first of the usual C compilers; None if there is none."""
    named = shlex.split(os.environ.get("CC", ""))
    candidates = [named] if named else [["cc"], ["gcc"], ["clang"]]
    return next((command for command in candidates if shutil.which(command[0])), None)


def compile_c(sources: Iterable[Path], headers: Mapping[str, str], flags: Iterable[str]) -> bytes:
    """Compile and link C files, which can include `headers`: file names and their text."""
    compiler = find_compiler()
    if compiler is None:
        raise UprightError("this needs a C compiler: install gcc or clang, or name one in CC")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in headers.items():
            Path(folder, name).write_text(text, "utf-8")
        output = Path(folder, "output.bin")
        command = [*compiler, "-I", folder, *flags, "-o", str(output), *map(str, sources)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise MachineError(f"the C compiler failed:\n{result.stderr[:2000]}")
        return output.read_bytes()


def load_library(binary: bytes) -> ctypes.CDLL:
    """Load a copy of a shared library, with globals of its own."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "library.so").write_bytes(binary)
        try:
            return ctypes.CDLL(str(Path(folder, "library.so")))
        except OSError as error:
            raise MachineError(f"the compiled C does not load: {error}") from None


def compile_library(
    sources: Iterable[Path], headers: Mapping[str, str], flags: Iterable[str] = ()
) -> ctypes.CDLL:
    options = ["-std=c99", "-O2", "-shared", "-fPIC", *flags]
    return load_library(compile_c(sources, headers, options))


class CompiledController:
    """The text of a `policy.h`, as a `Controller`. A header written by hand has no `network`."""

    def __init__(self, header: str, *, with_network: bool = False) -> None:
        flags = ["-DCONTROLLER", *["-DFORWARD=upright_forward"] * with_network]
        self._library = compile_library([BATCH], {"policy.h": header}, flags)
        self.network = CompiledNetwork(self._library, 2)
        self.reset(1)

    def reset(self, count: int) -> None:
        self._states = ctypes.create_string_buffer(count * self._library.state_size())
        self._library.reset_batch(self._states, count)
        self._signals, self._ticks = (
            np.zeros((count, 8), np.float32),
            np.zeros((count, 2), np.int32),
        )
        self._duty = np.zeros((count, 2), np.float32)
        self._buffers = [
            array.ctypes.data_as(ctypes.c_void_p)
            for array in (self._signals, self._ticks, self._duty)
        ]

    def step(self, readings: Readings, command: Floats) -> Floats:
        np.concatenate([readings.accel, readings.gyro, command], axis=1, out=self._signals)
        self._ticks[:] = readings.ticks.astype(np.int64)  # wraps as a real counter does
        self._library.step_batch(self._states, len(self._duty), *self._buffers)
        return self._duty.astype(float)

    def passes_self_test(self) -> bool:
        return bool(self._library.self_test())


class CompiledNetwork:
    """A header's forward function, for a batch of inputs."""

    def __init__(self, library: ctypes.CDLL, outputs: int) -> None:
        self._library, self._outputs = library, outputs

    @classmethod
    def of_actor(cls, header: str, outputs: int) -> Self:
        flags = ["-DFORWARD=actor_forward"]
        return cls(compile_library([BATCH], {"policy.h": header}, flags), outputs)

    def __call__(self, inputs: Floats) -> Floats:
        rows = np.ascontiguousarray(inputs, np.float32)
        results = np.zeros((len(rows), self._outputs), np.float32)
        self._library.forward_batch(*rows.shape, rows.ctypes, self._outputs, results.ctypes)
        return results
