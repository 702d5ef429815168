"""Where tasks are supervised: in threads on this machine, or on a Dask cluster."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from simstudy.core.errors import SimstudyError, StudyError
from simstudy.core.fingerprints import releases
from simstudy.runner.scheduling.supervisor import (
    dismiss_idle,
    stop_job,
    supervise,
    supervise_on_a_cluster,
)
from simstudy.runner.tasks import Accident, Job, Outcome, Surroundings, Task

# An adaptive cluster asks for a worker for every five seconds of waiting tasks, and ours take one.
_BACKLOG = 10
# Workers are kept for the next run, but after a long one their memory is worth more than a start.
_LONG_RUN_SECONDS = 8


class Backend(NamedTuple):
    submit: Callable[[Task], Future[Outcome | Accident]]
    slots: Callable[[], int]
    """How many tasks can run at once. A cluster may grow and shrink."""
    tasks_a_slot: int = 1


@contextmanager
def local(job: Job, slots: int) -> Iterator[Backend]:
    stop, began = threading.Event(), time.monotonic()
    job = replace(job, surroundings=Surroundings(os.getcwd(), sys.path[:], dict(os.environ)))  # noqa: PTH109
    with ThreadPoolExecutor(slots) as threads:
        try:
            yield Backend(lambda task: threads.submit(supervise, job, task, stop), lambda: slots)
        finally:
            stop.set()
    if time.monotonic() - began > _LONG_RUN_SECONDS:
        dismiss_idle()


@contextmanager
def cluster(job: Job, scheduler: Any) -> Iterator[Backend]:
    """`scheduler` is an address, or a Dask `Client`."""
    with ExitStack() as stack:
        client = (
            stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        try:
            _check_workers(client, job.versions)
            executor: Executor = client.get_executor(pure=False)
            stack.callback(_cancel_the_rest, executor, client, job.name)
            # As a task's result the job is sent once to each worker, and outlives any of them.
            shared = client.submit(replace, job, pure=False)
            yield Backend(
                lambda task: executor.submit(supervise_on_a_cluster, shared, task),
                _Threads(client),
                _BACKLOG,
            )
        except Exception as error:
            if isinstance(error, SimstudyError) or not _lost_cluster(error, client):
                raise
            raise StudyError(
                "The Dask cluster stopped answering, or dropped the work. What was stored is safe: "
                "with a cluster that is up, the same command carries on."
            ) from error


class _Threads:
    """Counts a cluster's threads, and says so when it has none."""

    def __init__(self, client: Any) -> None:
        self._client, self._waiting = client, False

    def __call__(self) -> int:
        count = sum(self._client.nthreads().values())
        if not count and not self._waiting:
            print("The Dask cluster has no worker. Waiting for one...", file=sys.stderr, flush=True)
        self._waiting = not count
        return max(count, 1)


def _lost_cluster(error: Exception, client: Any) -> bool:
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    losses = (CancelledError, CommClosedError, KilledWorker)
    return isinstance(error, losses) or client.status != "running"


def _cancel_the_rest(executor: Executor, client: Any, job: str) -> None:
    if client.status == "running":
        executor.shutdown(wait=False)
        with suppress(OSError):  # the cluster has just gone
            client.run(stop_job, job, on_error="ignore")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise StudyError("Running on a cluster needs Dask: install simstudy[dask].") from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"No Dask scheduler answers at {address}: {error}") from None


def _check_workers(client: Any, versions: dict[str, str]) -> None:
    """Refuse at once. A worker that joins later makes the same check when it takes the job."""
    for address, error in client.run(releases.require, versions, on_error="return").items():
        if error:
            raise StudyError(f"The worker at {address} cannot run this study. {error}")
