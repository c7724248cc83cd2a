"""Trainings and their evaluation, in a process apart that does one at a time.

A crash then costs one job, torch's global seed is never shared between jobs, and a Dask worker
stays free to answer its scheduler. The process is kept for the next job, since its imports take
as long as a short training.
"""

import gc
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
from queue import Empty, SimpleQueue

from upright.errors import MachineError, UprightError
from upright.files import write
from upright.sweep.plan import Job, Outcome
from upright.training.run import LOCK

OUTCOME, LOG, RUN = "outcome.json", "log.txt", "run"
ATTEMPTS = 3
PATIENCE = 30  # s that a process waits for another job
Delivery = tuple[str, dict[str, bytes]]  # an outcome's JSON, and the run folder's files


class _Trainer:
    """A process that reads a job from each line of its input, and answers in a scratch folder."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="upright-job-")
        self._folder = Path(self._scratch.name)
        with (self._folder / LOG).open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import main; main()", self._folder],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"OMP_NUM_THREADS": "1"},  # the cores are shared out by the job
                start_new_session=True,  # Ctrl-C is the sweep's to handle
            )

    def complete(self, job: str, abandoned: threading.Event) -> Delivery:
        """Raises `OSError` if the process dies."""
        answer, run = self._folder / OUTCOME, self._folder / RUN
        assert self.process.stdin
        self.process.stdin.write(f"{job}\n".encode())
        self.process.stdin.flush()
        while not answer.exists():
            if abandoned.wait(0.05):
                raise CancelledError
            if (status := self.process.poll()) is not None:
                last_words = (self._folder / LOG).read_text("utf-8", "replace").splitlines()[-1:]
                raise ChildProcessError(": ".join([f"status {status}", *last_words]))
        paths = (path for path in run.rglob("*") if path.is_file() and path.name != LOCK)
        files = {path.relative_to(run).as_posix(): path.read_bytes() for path in paths}
        outcome = answer.read_text("utf-8")
        answer.unlink()
        return outcome, files

    def dismiss(self) -> None:
        self.process.kill()
        self.process.communicate()
        self._scratch.cleanup()


_idle: SimpleQueue[_Trainer] = SimpleQueue()


def run_job(job: str, abandoned: threading.Event | None = None) -> Delivery:
    """Takes and returns plain values, which any executor can carry between machines."""
    for _ in range(ATTEMPTS):
        trainer = _hire()
        try:
            delivery = trainer.complete(job, abandoned or threading.Event())
        except BaseException as error:
            trainer.dismiss()
            if not isinstance(error, OSError):
                raise
            cause = str(error)
        else:
            _idle.put(trainer)
            return delivery
    raise MachineError(f"crashed {ATTEMPTS} times, with {cause}")


def dismiss_trainers() -> None:
    with suppress(Empty):
        while True:
            _idle.get_nowait().dismiss()


def _hire() -> _Trainer:
    with suppress(Empty):
        while (trainer := _idle.get_nowait()).process.poll() is not None:
            trainer.dismiss()
        return trainer
    return _Trainer()


def main() -> None:
    folder, jobs = Path(sys.argv[1]), SimpleQueue[bytes]()

    def listen() -> None:
        with open(0, "rb", closefd=False) as lines:  # not sys.stdin, which an exit must lock
            for line in lines:  # until the parent's end of the pipe closes, however the parent went
                jobs.put(line)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    gc.set_threshold(20_000)  # as the command line does, for quicker imports
    threading.Thread(target=listen, daemon=True).start()
    with suppress(Empty):
        while True:
            job = Job.model_validate_json(jobs.get(timeout=PATIENCE))
            shutil.rmtree(folder / RUN, ignore_errors=True)
            write(folder / OUTCOME, _train_and_score(job, folder / RUN).model_dump_json())
    if not (folder / OUTCOME).exists():  # else the parent is only suspended, and will collect it
        shutil.rmtree(folder, ignore_errors=True)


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
    except MachineError:
        raise  # which says nothing about the settings, so the job is tried again
    except UprightError as error:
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
