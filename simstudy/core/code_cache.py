"""Where machine code is kept, and the locks that let only one process compile it."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock

compiled_here: set[str] = set()
"""The families of kernels that this process has compiled, and not merely loaded."""


@cache
def folder() -> Path:
    """`SIMSTUDY_CACHE_DIR`, `NUMBA_CACHE_DIR` or the user's cache; never the installed package."""
    chosen = os.environ.get("SIMSTUDY_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    path = Path(chosen or platformdirs.user_cache_dir("simstudy"))
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
    return path if os.access(path, os.W_OK) else Path(tempfile.mkdtemp(prefix="simstudy-"))


@cache
def lock(key: str) -> BaseFileLock:
    return FileLock(folder() / f"{key}.lock")


def marker(pid: int) -> Path:
    """A file that exists while this process compiles, so that no time limit counts the wait."""
    return folder() / f"{pid}.compiling"
