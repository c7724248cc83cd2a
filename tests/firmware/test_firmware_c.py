"""The C itself: warnings, sanitizers, and the mailbox between two real threads."""

import os
import random
import struct
import subprocess
from pathlib import Path

import pytest

from upright.errors import UprightError
from upright.export.native import compile_c
from upright.firmware.build import C_FLAGS, CORE, CORE_SOURCES, ROOT, Firmware

HERE = Path(__file__).parent
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
SEEDS = [
    b'{"vel": 0.5, "yaw": -1}',
    b'{"yaw":1e-3,"vel":-0.25E+0,"t":"a\\"b","n":null}\n',
    b'{"ping": 1234567}',
    b'{"do":"start"}\n',
    b'{"do": "hello"}\n',
    b'{"do":"log"}\n',
    b"localhost:8000http://localhost:8000",
]
RARE = [b'{"do":"stop"}', b'{"do":"excite"}', b'{"do":"test"}']
SPLINTERS = [b"e999999999999", b"e-99999999999", b"9" * 60, b"0" * 300, b'"', b"\\", b"{", b"\0"]


def run_program(folder, binary, given=b""):
    program = folder / "program"
    program.write_bytes(binary)
    program.chmod(0o700)
    options = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # which needs ptrace
    result = subprocess.run([program], input=given, capture_output=True, env=options)
    assert result.returncode == 0, result.stderr.decode()[:3000]
    return result.stdout.decode()


def mutation(rng):
    data = bytearray(rng.choice(RARE if rng.random() < 0.002 else SEEDS))
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(data) + 1)
        filler = rng.choice([b"", rng.randbytes(1), rng.choice(SPLINTERS), rng.choice(SEEDS)])
        data[at : at + rng.choice([0, 1, 3, 99])] = filler
    return struct.pack("H", len(data)) + data


def test_the_core_compiles_without_a_warning():
    warnings = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Wshadow", "-Wpedantic", "-Werror"]
    sources, flags = [*CORE_SOURCES, ROOT / "host" / "port.c"], [*C_FLAGS, "-shared", "-fPIC"]
    assert compile_c(sources, Firmware.of().generated(), [*flags, *warnings])


def test_fuzzed_frames_and_sensors_trip_no_sanitizer(tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    try:
        compile_c([tmp_path / "empty.c"], {}, SANITIZERS)
    except UprightError:
        if not os.environ.get("CI"):
            pytest.skip("the C compiler has no sanitizers")
    flags = [*C_FLAGS, "-O1", *SANITIZERS]
    binary = compile_c([*CORE_SOURCES, HERE / "fuzz.c"], Firmware.of().generated(), flags)
    rng = random.Random(0)
    inputs = b"".join(mutation(rng) for _ in range(100_000))
    assert run_program(tmp_path, binary, inputs) == "100000 inputs; balanced: 1\n"


def test_neither_core_sees_half_of_the_others_write(tmp_path):
    binary = compile_c([CORE / "mailbox.c", HERE / "two_cores.c"], {}, [*C_FLAGS, "-pthread"])
    assert run_program(tmp_path, binary) == "0 torn\n"
