"""One training and its evaluation, in a process of its own.

A crash then costs one job, torch's global seed is never shared between jobs, and a Dask worker
stays free to answer its scheduler.
"""

import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

from upright.errors import UprightError
from upright.files import write
from upright.sweep.plan import Job, Outcome
from upright.training.run import LOCK

JOB, OUTCOME, LOG, RUN = "job.json", "outcome.json", "log.txt", "run"
ATTEMPTS = 3
Delivery = tuple[str, dict[str, bytes]]  # an outcome's JSON, and the run folder's files


def run_job(job: str, abandoned: threading.Event | None = None) -> Delivery:
    """Takes and returns plain values, which any executor can carry between machines."""
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="upright-job-") as scratch:
            folder = Path(scratch)
            write(folder / JOB, job)
            status = _supervise(folder, abandoned or threading.Event())
            if (folder / OUTCOME).exists():
                paths = (p for p in (folder / RUN).rglob("*") if p.is_file() and p.name != LOCK)
                files = {p.relative_to(folder / RUN).as_posix(): p.read_bytes() for p in paths}
                return (folder / OUTCOME).read_text("utf-8"), files
            last_words = (folder / LOG).read_text("utf-8", "replace").splitlines()[-1:]
    raise UprightError(": ".join([f"crashed {ATTEMPTS} times, with status {status}", *last_words]))


def _supervise(folder: Path, abandoned: threading.Event) -> int:
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()", str(folder)]
    with (
        (folder / LOG).open("wb") as log,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | {"OMP_NUM_THREADS": "1"},  # the cores are shared out by the job
            start_new_session=True,  # Ctrl-C is the sweep's to handle
        ) as process,
    ):
        while not abandoned.is_set():
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.2)
        process.kill()
    raise CancelledError


def main() -> None:
    folder = Path(sys.argv[1])
    threading.Thread(target=_die_with_parent, args=(folder,), daemon=True).start()
    job = Job.model_validate_json((folder / JOB).read_bytes())
    write(folder / OUTCOME, _train_and_score(job, folder / RUN).model_dump_json())


def _die_with_parent(folder: Path) -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, however the parent went
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _train_and_score(job: Job, out: Path) -> Outcome:
    from upright.bot import train
    from upright.evaluation.entrants import from_policy
    from upright.evaluation.scores import burdens, score
    from upright.evaluation.trials import Trials
    from upright.evaluation.verdict import judge

    try:
        policy = train(job.robot, job.curriculum, seed=job.seed, out=out, quiet=True).policy
        trials, entrant = Trials(job.robot), from_policy("", policy)
        scores = score(trials, entrant.build(job.robot))
    except UprightError as error:
        if isinstance(error.__cause__, OSError):  # a full disk says nothing about the settings
            raise
        return Outcome(summary=str(error))
    verdict, loads = judge(trials, entrant, scores), burdens(trials, scores)
    return Outcome(
        summary="; ".join(verdict.failures) or verdict.summary,
        passed=verdict.passed,
        cost=_finite(sum(loads.values()) / len(loads)),
        scores={name: _finite(estimate.value) for name, estimate in scores.items()},
    )


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
