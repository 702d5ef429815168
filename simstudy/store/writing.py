"""Writing files so that a reader, or a crash, never meets half of one."""

import os
from contextlib import suppress
from pathlib import Path

from simstudy.core.errors import StoreError

UNFINISHED = ".simstudy-tmp"


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}{UNFINISHED}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise StoreError(
            f"Could not write {path}: {error.strerror}. What was stored is safe: mend the cause, "
            "and the same command carries on."
        ) from error
