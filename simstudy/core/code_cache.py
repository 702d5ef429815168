"""Where machine code is kept, and the locks that let only one process compile it."""

import hashlib
import os
import platform
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock

_CHECKSUM_BYTES = hashlib.sha256().digest_size

compiled_here: set[Path] = set()
"""The entries that this process has compiled and stored, and not merely loaded."""


class CompilerFault(BaseException):
    """Machine code could not be made, for a reason that lies in neither the data nor the study.

    Like an interrupt it passes `except Exception`, so that nothing records it as a failure.
    """


@cache
def folder() -> Path:
    """`SIMSTUDY_CACHE_DIR`, `NUMBA_CACHE_DIR` or the user's cache; never the installed package."""
    chosen = os.environ.get("SIMSTUDY_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    path = Path(chosen or platformdirs.user_cache_dir("simstudy"))
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
    return path if os.access(path, os.W_OK) else Path(tempfile.mkdtemp(prefix="simstudy-"))


def marker(pid: int) -> Path:
    """A file that exists while this process compiles, so that no time limit counts the wait."""
    return folder() / f"{platform.node()}-{pid}.compiling"


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """Hold an entry while it is made. Other processes wait, and then find it there.

    Entries are written whole, so a file system without locks only costs repeated work.
    """
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            if not (mine := marker(os.getpid())).exists():
                mine.touch()
                held.callback(mine.unlink, missing_ok=True)
            held.enter_context(_lock(entry))
        yield


def read(entry: Path) -> bytes | None:
    """What was written there, or None if it is missing or damaged."""
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return contents if hashlib.sha256(contents).digest() == checksum else None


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
def _lock(entry: Path) -> BaseFileLock:
    """One object for each entry, so that a process may take it again while it holds it."""
    return FileLock(f"{entry}.lock")
