"""Running a task in a worker process that can be timed, killed and replaced on its own.

The same code runs in a thread of this machine and in a thread of a Dask worker.
"""

import multiprocessing
import os
import threading
import time
import warnings
from concurrent.futures import wait
from contextlib import suppress

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from simstudy.core import code_cache
from simstudy.core.errors import StudyError
from simstudy.runner.provenance.settings import WORKER_VARIABLES
from simstudy.runner.tasks import Accident, Job, Outcome, Task
from simstudy.runner.worker import serving as worker
from simstudy.runner.worker import watchdog

_POLL_SECONDS = 0.1
_IDLE_SECONDS = 300
_SLACK_SECONDS = 0.5

# loky replaces a process that has grown much. Its successor is given the job, so nothing is amiss.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given to the executor")

_idle: list["_Worker"] = []
_idle_lock = threading.Lock()
_stops: dict[str, threading.Event] = {}


class _Worker:
    def __init__(self) -> None:
        # A Dask worker is a daemon, which Python would forbid to start children. Ours end with it.
        if multiprocessing.current_process().daemon:
            multiprocessing.current_process().daemon = False
        self.executor = ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_SECONDS,
            initializer=worker.start,
            initargs=(os.getpid(),),
            env=WORKER_VARIABLES | code_cache.variables(),
        )
        self.job = ""
        self.pid = 0
        self._process: psutil.Process | None = None

    def load(self, job: Job) -> bool:
        """Whether it took the job on."""
        if pid := self.executor.submit(worker.load, job).result():
            self.job, self.pid = job.name, pid
            with suppress(psutil.Error):
                self._process = psutil.Process(pid)
        return bool(pid)

    def run(self, task: Task, seconds: float, stop: threading.Event | None) -> Outcome | None:
        future, deadline = self.executor.submit(worker.run, task), time.monotonic() + seconds
        while not wait([future], _POLL_SECONDS).done:
            if code_cache.marker(self.pid).exists():
                deadline = time.monotonic() + seconds
            if time.monotonic() > deadline or (stop and stop.is_set()):
                raise TimeoutError
        return future.result()

    def kill(self) -> None:
        if self._process:
            watchdog.end(self._process)
        self.executor.shutdown(kill_workers=True)
        code_cache.marker(self.pid).unlink(missing_ok=True)


def supervise(job: Job, task: Task, stop: threading.Event | None = None) -> Outcome | Accident:
    seconds = job.time_limit + _SLACK_SECONDS + (0 if task.work == 1 else 1.5 * job.budget)
    outcome = None
    while outcome is None:
        borrowed = _borrow(job)
        try:
            outcome = borrowed.run(task, seconds, stop)
        except TimeoutError:
            return Accident(f"it ran past the time limit of {job.time_limit:g} s")
        except BrokenProcessPool:
            return Accident("its worker died: a crash in native code, a kill, or too little memory")
        finally:
            if outcome is None or outcome.swollen:
                borrowed.kill()
            else:
                with _idle_lock:
                    _idle.append(borrowed)
    return outcome


def supervise_on_a_cluster(job: Job, task: Task) -> Outcome | Accident:
    stop = _stops.setdefault(job.name, threading.Event())
    return Accident("its run was stopped") if stop.is_set() else supervise(job, task, stop)


def stop_job(name: str) -> None:
    """End this process's tasks of a job on a cluster. Dask itself cancels only those that wait."""
    _stops.setdefault(name, threading.Event()).set()


def dismiss_idle() -> None:
    with _idle_lock:
        while _idle:
            _idle.pop().executor.shutdown(wait=False)


def _borrow(job: Job) -> _Worker:
    """A worker that holds this job: an idle one if it can take it on, and otherwise a new one."""
    deaths = 0
    while True:
        with _idle_lock:
            found = _idle.pop() if _idle else None
        candidate, ready = found or _Worker(), False
        try:
            ready = candidate.job == job.name or candidate.load(job)
        except BrokenProcessPool as error:
            deaths += found is None
            if deaths == 3:
                raise StudyError(f"Workers die as they load the study: {error}") from error
        finally:
            if not ready:
                candidate.kill()
        if ready:
            return candidate
