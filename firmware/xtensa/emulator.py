"""Building for an ESP32's processor with LLVM, and running the result under qemu."""

import itertools
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from upright.errors import UprightError
from upright.firmware.build import C_FLAGS, CORE_SOURCES, Firmware

HERE = Path(__file__).parent
CLANG, LINK, LLC, ASSEMBLER = "clang-22", "llvm-link-22", "llc-22", "llvm-mc-22"
LINKER, QEMU = "xtensa-lx106-elf-ld", "qemu-xtensa"
PACKAGES = "clang-22 llvm-22 binutils-xtensa-lx106 qemu-user"
PROGRAM = (QEMU, "-cpu", "de233_fpu", "program")  # of qemu's cores, the one with an ESP32's FPU


def missing_tools() -> list[str]:
    return [tool for tool in (CLANG, LINK, LLC, ASSEMBLER, LINKER, QEMU) if not shutil.which(tool)]


def replay(firmware: Firmware, inputs: bytes) -> bytes:
    """What the whole core does when it is given a tape's inputs."""
    with _built([*CORE_SOURCES, HERE / "replay.c"], firmware.generated()) as folder:
        (folder / "tape").write_bytes(inputs)
        with (folder / "tape").open("rb") as tape:
            run = subprocess.run(PROGRAM, cwd=folder, stdin=tape, capture_output=True, check=True)
        return run.stdout


def count_instructions(header: str) -> int:
    """The most that one `upright_step` takes, over the header's test vectors."""
    with _built([HERE / "count.c"], {"policy.h": header}) as folder:
        usage = subprocess.run([QEMU, "-h"], capture_output=True, text=True).stdout
        one_by_one = "-one-insn-per-tb" if "-one-insn-per-tb" in usage else "-singlestep"
        _run(folder, QEMU, one_by_one, "-d", "exec,nochain", "-D", "trace", *PROGRAM[1:])
        with (folder / "trace").open() as trace:  # each line ends with its function's name
            marks = (line.endswith(" mark\n") for line in trace if line.startswith("Trace"))
            gaps = [sum(1 for _ in run) for marked, run in itertools.groupby(marks) if not marked]
        return max(gaps[1::2])


@contextmanager
def _built(sources: Sequence[Path], headers: Mapping[str, str]) -> Iterator[Path]:
    if missing := missing_tools():
        raise UprightError(f"{', '.join(missing)} not found; on Debian, install {PACKAGES}")
    with tempfile.TemporaryDirectory() as name:
        folder, sources = Path(name), [*sources, HERE / "runtime.c"]
        for header, text in headers.items():
            (folder / header).write_text(text, "utf-8")
        # Only llc can be told that the processor is an ESP32's, so clang stops at bitcode.
        target = ("--target=xtensa", "-ffreestanding", "-fomit-frame-pointer", "-c", "-emit-llvm")
        _run(folder, CLANG, *target, *C_FLAGS, "-I.", *sources)
        _run(folder, LINK, *(f"{source.stem}.bc" for source in sources), "-o", "whole.bc")
        lacking = "-mattr=-mul32high"  # the one instruction of ours that qemu's core does not have
        _run(folder, LLC, "-mtriple=xtensa", "-mcpu=esp32", lacking, "-O2", "whole.bc")
        assemble = (ASSEMBLER, "-triple=xtensa", "-mcpu=esp32", "-filetype=obj")
        _run(folder, *assemble, "whole.s", "-o", "whole.o")
        _run(folder, *assemble, HERE / "start.s", "-o", "start.o")
        layout = ("--no-relax", "-z", "noexecstack", "-T", HERE / "layout.ld")
        _run(folder, LINKER, *layout, "start.o", "whole.o", "-o", "program")
        yield folder


def _run(folder: Path, *command: str | Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise UprightError(f"{command[0]} ended with {result.returncode}:\n{result.stderr[:2000]}")
