"""Writing files so that a reader, or a crash, never meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simstudy.core.errors import StoreError

UNFINISHED = ".simstudy-tmp"


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}{UNFINISHED}")
    with changing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(data)
            draft.replace(path)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            error.filename = path
            raise


@contextmanager
def changing(place: Path) -> Iterator[None]:
    """Explain any failure to write, move or remove this file, or the files in this folder."""
    try:
        yield
    except OSError as error:
        advice = "mend the cause"
        if isinstance(error, PermissionError):
            advice = "close the file if another program, such as Excel, has it open"
        raise StoreError(
            f"Could not write {error.filename or place}: {error.strerror}. What was stored is "
            f"safe: {advice}, and the same command carries on."
        ) from error
