"""What runs inside a worker process."""

import atexit
import gc
import os
import signal
import sys

import psutil

from simstudy.core import code_cache
from simstudy.core.adapters import for_loky
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import packages, releases
from simstudy.runner.provenance import watching
from simstudy.runner.provenance.settings import WORKER_VARIABLES
from simstudy.runner.tasks import Job, Outcome, Task
from simstudy.runner.worker import watchdog
from simstudy.runner.worker.evaluate import Evaluator

_MOST_BYTES_AFTER_COMPILING = 420_000_000

_evaluator: Evaluator | None = None
_is_first_task = True


def start(run: int) -> None:
    watchdog.start(run)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run decides what Ctrl-C does
    code_cache.folder()  # settled now, before a job's environment replaces ours
    sys.dont_write_bytecode = True  # a .pyc could hide a quick edit of the user's module
    # A task holds many small objects, and looking through them for cycles takes much of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the run waits for its workers to exit


def load(job: Job) -> int | None:
    """Take on a job and give this process's id, or None if it holds old code and must go."""
    global _evaluator
    if _evaluator and (watching.loaded_native_code or packages.users_modules()):
        return None
    if job.surroundings:
        os.chdir(job.surroundings.folder)
        sys.path[:] = job.surroundings.path
        for name in os.environ.keys() - job.surroundings.environment.keys():
            del os.environ[name]
        os.environ.update(job.surroundings.environment | WORKER_VARIABLES)
    packages.keep_from_numba()
    releases.require(job.versions)
    code_cache.marker(os.getpid()).unlink(missing_ok=True)
    _evaluator = None  # so that two jobs' data are never held at once
    _evaluator = Evaluator(job)
    return os.getpid()


def run(task: Task) -> Outcome | None:
    """Compute a task, or give None if this process is new and has no job yet."""
    global _is_first_task
    if not _evaluator:
        return None
    before = _memory() if _is_first_task else None
    try:
        outcome = _evaluator.run(task)
    except code_cache.CompilerFault as fault:
        raise StudyError(str(fault)) from None
    if before is not None:
        # The libraries that a first task loads are no leak: a new worker would load them again.
        for_loky.allow_growth(max(_memory() - before, 0))
        _is_first_task = False
    if code_cache.compiled_here:
        outcome.swollen = _memory() > _MOST_BYTES_AFTER_COMPILING
    return outcome


def _memory() -> int:
    return psutil.Process().memory_info().rss
