"""What runs inside a worker process."""

import atexit
import gc
import os
import signal
import sys

from simstudy.core import code_cache
from simstudy.runner.provenance import packages
from simstudy.runner.tasks import Job, Outcome, Task
from simstudy.runner.worker import watchdog
from simstudy.runner.worker.evaluate import Evaluator

_THREADED = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _THREADED} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",  # so that a set of strings has one order in every worker
}

_evaluator: Evaluator | None = None


def start(run: int) -> None:
    watchdog.start(run)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what Ctrl-C does
    code_cache.folder()  # settled now, before a job's environment replaces ours
    # A task holds many small objects, and looking through them for cycles takes much of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the run waits for its workers to exit


def load(job: Job) -> int | None:
    """Take on a job and give this process's id, or None if it holds old code and must go."""
    global _evaluator
    if _evaluator and (packages.users_modules() or _evaluator.job.leaves_code_behind):
        return None
    if job.surroundings:
        os.chdir(job.surroundings.folder)
        sys.path[:] = job.surroundings.path
        for name in os.environ.keys() - job.surroundings.environment.keys():
            del os.environ[name]
        os.environ.update(job.surroundings.environment | ENVIRONMENT)
    packages.keep_from_numba()
    packages.require(job.versions)
    code_cache.marker(os.getpid()).unlink(missing_ok=True)
    _evaluator = Evaluator(job)
    return os.getpid()


def run(task: Task) -> Outcome | None:
    """Compute a task, or give None if this process is new and has no job yet."""
    if not _evaluator:
        return None
    outcome = _evaluator.run(task)
    outcome.compiled = bool(code_cache.compiled_here)
    return outcome
