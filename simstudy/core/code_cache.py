"""Where machine code is kept, and the locks that let only one process compile it."""

import atexit
import hashlib
import os
import platform
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import platformdirs
from filelock import BaseFileLock

from simstudy.core import locks

_CHOSEN, _SPARE = "SIMSTUDY_CACHE_DIR", "SIMSTUDY_SPARE_CACHE_DIR"
_CHECKSUM_BYTES = hashlib.sha256().digest_size

compiled_here: set[Path] = set()
"""The entries that this process has compiled and stored, and not merely loaded."""

_seconds_off_the_clock = 0.0


class CompilerFault(BaseException):
    """Machine code could not be made, for a reason that lies in neither the data nor the study.

    Like an interrupt it passes `except Exception`, so that nothing records it as a failure.
    """


@cache
def chosen() -> Path:
    """`SIMSTUDY_CACHE_DIR`, `NUMBA_CACHE_DIR` or the user's cache; never the installed package."""
    named = os.environ.get(_CHOSEN) or os.environ.get("NUMBA_CACHE_DIR")
    return Path(named or platformdirs.user_cache_dir("simstudy")).absolute()


@cache
def folder() -> Path:
    """Where entries are written. If the chosen folder is read-only, it is still read."""
    for path in (chosen(), Path(os.environ.get(_SPARE) or platformdirs.user_cache_dir("simstudy"))):
        if _is_writable(path):
            return path
    scratch = tempfile.mkdtemp(prefix="simstudy-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Path(scratch)


def variables() -> dict[str, str]:
    """The environment variables that give a worker the same folders."""
    return {_CHOSEN: str(chosen()), _SPARE: str(folder())}


def marker(pid: int) -> Path:
    """A file that exists while this process is off the clock, so that no time limit counts it."""
    return folder() / f"{platform.node()}-{pid}.compiling"


def clock() -> float:
    """Seconds, like `time.perf_counter`, less those that were spent `off_the_clock`."""
    return time.perf_counter() - _seconds_off_the_clock


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For work that is done only once, which is no part of a replicate's cost or time limit."""
    global _seconds_off_the_clock
    stopped_at = clock()
    with ExitStack() as held:
        with suppress(OSError):
            if not (mine := marker(os.getpid())).exists():
                mine.touch()
                held.callback(mine.unlink, missing_ok=True)
        try:
            yield
        finally:
            _seconds_off_the_clock = time.perf_counter() - stopped_at


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """Hold an entry while it is made. Other processes wait, and then find it there.

    Entries are written whole, so a file system without locks only costs repeated work.
    """
    with off_the_clock(), ExitStack() as held:
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(locks.holding(_lock(entry)))
        yield


def read(entry: Path) -> bytes | None:
    """What was written there or in the chosen folder, or None if it is missing or damaged."""
    read_only = [] if _is_writable(chosen()) else [chosen() / entry.relative_to(folder())]
    for place in (entry, *read_only):
        with suppress(OSError):
            stored = place.read_bytes()
            checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(contents).digest() == checksum:
                return contents
    return None


def write(entry: Path, contents: bytes) -> bool:
    """Whether it could be stored. If not, as on a full disk, the next process makes it again."""
    partial = entry.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(hashlib.sha256(contents).digest() + contents)
        partial.replace(entry)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        return False
    return True


@cache
def _is_writable(path: Path) -> bool:
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
    return os.access(path, os.W_OK)


@cache
def _lock(entry: Path) -> BaseFileLock:
    """One object for each entry, so that a process may take it again while it holds it."""
    return locks.lock_on(Path(f"{entry}.lock"), wait=True)
