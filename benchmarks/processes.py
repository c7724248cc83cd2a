"""Times whole processes, from start to exit, with their peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    output: str


def measure(arguments: list[str], folder: Path) -> Cost:
    """Run Python with these arguments. The memory is that of the largest process among them."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        unit = 1 if sys.platform == "darwin" else 1024
        return Cost(seconds, usage.ru_maxrss * unit / 1e6, process.returncode, log.read())


def upright(*arguments: object) -> list[str]:
    return ["-m", "upright.cli", *map(str, arguments)]
