"""Xtensa instructions in one `upright_step`: python benchmarks/xtensa_instructions.py [RUN]"""

from pathlib import Path

import tyro

from upright.firmware.xtensa.emulator import count_instructions
from upright.robot.controllers import firmware_for

TARGET = 11_000


def main(run: tyro.conf.Positional[Path | None] = None) -> None:
    """Count under qemu, for a run, a policy.h or the bundled controller."""
    count = count_instructions(firmware_for(run).header)
    print(f"{count:,} instructions at most; the target is {TARGET:,}")
    raise SystemExit(count > TARGET)


if __name__ == "__main__":
    tyro.cli(main)
