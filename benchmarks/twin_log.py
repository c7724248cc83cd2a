"""Time and memory to log a driving twin: python benchmarks/twin_log.py --minutes 6 60"""

import resource
import tempfile
import time
from pathlib import Path

import tyro

from upright.robot.record import record
from upright.robot.twin import Twin


def main(minutes: tuple[float, ...] = (6, 60)) -> None:
    """The twin runs as fast as it can, so the times include simulating it."""
    for length in minutes:
        twin = Twin()
        twin.stick = (0.5, 0.5)
        with tempfile.TemporaryDirectory() as folder, twin.link() as link:
            start = time.process_time()
            log = record(link, Path(folder, "log.csv"), 60 * length)
            taken, size = time.process_time() - start, log.path.stat().st_size
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(
            f"{length:g} min: {log.samples:,} samples, {log.lost} lost, {size / 1e6:.0f} MB; "
            f"{taken:.1f} s of CPU, {taken / log.samples * 1e6:.0f} µs a sample; peak {peak:.0f} MB"
        )


if __name__ == "__main__":
    tyro.cli(main)
