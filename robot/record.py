"""200 Hz logs as CSV. Rows reach the file as they arrive, so no fault loses what was received."""

import csv
import math
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from upright.errors import UprightError
from upright.models.robot import PERIOD
from upright.robot.link import Link, duration
from upright.robot.messages import Sample, Samples
from upright.robot.operator import LIFT, Operator, press_enter, run_routine

LOG_FORMAT = 1
COLUMNS = ("time_s", *Sample._fields[2:], "lost", "restarts", "log_format")
WRAP = 2**32  # of the robot's step count and its clock


@dataclass
class Recording:
    """What a log holds."""

    path: Path
    samples: int = 0
    seconds: float = 0.0
    lost: int = 0  # samples that the link dropped, or whose sensors could not be read
    restarts: int = 0

    def __str__(self) -> str:
        restarts = f"; restarts of the robot: {self.restarts}" if self.restarts else ""
        return (
            f"{self.path}: {self.samples} samples in {self.seconds:.1f} s, "
            f"{self.lost} lost{restarts}"
        )


def record(link: Link, path: str | Path | None = None, seconds: float | None = None) -> Recording:
    """Log the robot for so long, or until Ctrl-C, to a new file."""
    seconds, recording = duration(seconds), Recording(_new_file(path, "log"))
    link.hello()
    try:
        _write(link, link.log(), recording, seconds)
    except KeyboardInterrupt:
        if not recording.samples:
            raise
    return recording


def record_excitation(
    link: Link, path: str | Path | None = None, confirm: Callable[[str], None] = press_enter
) -> Recording:
    """Have the robot lifted, run its motors through the excitation, and log that to a new file."""
    recording = Recording(_new_file(path, "excitation"))
    Operator(link, link.hello().robot.twin, confirm).take_hold(LIFT)
    link.wait(3, lambda: abs(link.status().speed) < 0.002)  # for the wheels to run down
    _write(link, run_routine(link, "excite"), recording, math.inf)
    return recording


def _new_file(path: str | Path | None, stem: str) -> Path:
    path = Path(path or f"{stem}-{datetime.now():%Y%m%d-%H%M%S}.csv")
    if path.exists():
        raise UprightError(f"{path}: exists; choose another name")
    return path


def _write(
    link: Link, batches: Generator[Samples, None, None], recording: Recording, seconds: float
) -> None:
    path, timeline = recording.path, _Timeline(recording)
    path.parent.mkdir(parents=True, exist_ok=True)
    file, whole_size = path.open("x", encoding="utf-8", newline=""), 0
    try:
        with file, closing(batches):
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            for batch in batches:
                rows = list(timeline.rows(batch, link.clock()))
                writer.writerows(rows)
                file.flush()
                whole_size, recording.samples = file.tell(), recording.samples + len(rows)
                if recording.seconds >= seconds:
                    break
    except (UprightError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError):
            cause = f"cannot write {path}: {error.strerror}"
            os.truncate(path, whole_size)  # a full disk leaves part of a row
        raise UprightError(f"{cause}\nkept {recording}" if recording.samples else cause) from None
    finally:
        if not recording.samples:
            path.unlink()


class _Timeline:
    """Puts samples on one rising clock, across wraps and restarts, and counts what is missing."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._last: Sample | None = None
        self._boot, self._arrival, self._micros = 0, 0.0, 0

    def rows(self, batch: Samples, arrival: float) -> Iterator[tuple[object, ...]]:
        recording = self._recording
        for sample in batch.samples:
            lost = 0
            if self._last and batch.boot == self._boot:
                lost = (sample.step - self._last.step - 1) % WRAP
                self._micros += (sample.micros - self._last.micros) % WRAP
            elif self._last:  # only this machine's clock ran through the restart
                lost = max(round((arrival - self._arrival) / PERIOD) - 1, 0)
                self._micros += round((lost + 1) * PERIOD * 1e6)
                recording.restarts += 1
            self._last, self._boot, self._arrival = sample, batch.boot, arrival
            recording.seconds = self._micros / 1e6
            recording.lost += lost
            yield f"{recording.seconds:.6f}", *sample[2:], lost, recording.restarts, LOG_FORMAT
