"""Locks on files, which die with the process that holds them."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock

_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS)


def lock_on(file: Path, *, wait: bool) -> BaseFileLock:
    """Never a marker file in place of a real lock: after a kill, no other host could reclaim it."""
    return FileLock(file, timeout=-1 if wait else 0, fallback_to_soft=False)


@contextmanager
def holding(lock: BaseFileLock) -> Iterator[None]:
    """Some network drives have no locks. Files are written whole, so work is safe without one."""
    with ExitStack() as held:
        try:
            held.enter_context(lock)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
        yield
