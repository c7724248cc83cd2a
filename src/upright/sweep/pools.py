"""Where jobs run: in processes on this machine, or on a Dask cluster."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

from upright.envs.task import threads_for
from upright.errors import UprightError
from upright.extras import require
from upright.sweep.worker import Delivery, dismiss_trainers, run_job

CONNECT_TIMEOUT = 10  # s


class Pool(NamedTuple):
    submit: Callable[[str], Future[Delivery]]
    slots: Callable[[], int]  # how many jobs to keep under way, which a cluster's size can change


@contextmanager
def local_pool(workers: int | None) -> Iterator[Pool]:
    abandoned, slots = threading.Event(), workers or threads_for(sys.maxsize)
    threads = ThreadPoolExecutor(slots)
    try:
        yield Pool(lambda job: threads.submit(run_job, job, abandoned), lambda: slots)
    finally:
        abandoned.set()
        threads.shutdown()
        dismiss_trainers()


@contextmanager
def dask_pool(address: str, workers: int | None) -> Iterator[Pool]:
    """Dask itself gives a dead worker's job to another."""
    require("distributed", "sweep")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UprightError(f"no Dask scheduler at {address}: {error}") from None

    def slots() -> int:
        with suppress(OSError):
            if client.status == "running":
                return workers or max(sum(client.nthreads().values()), 1)
        # Closing the client cancels its try at reconnecting, which it would log as a crash.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        raise UprightError(f"lost the Dask scheduler at {address}; continue with --resume")

    with client:  # closing it withdraws the jobs that are left
        if not client.nthreads():
            print("waiting for the scheduler's first worker", file=sys.stderr)
        executor = client.get_executor(pure=False)
        yield Pool(lambda job: executor.submit(run_job, job), slots)
