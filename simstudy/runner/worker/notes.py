"""What went wrong with a task's replicates, by row."""

import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from warnings import WarningMessage

import numpy as np
import pyarrow as pa

from simstudy.core.errors import SimstudyError

_LONGEST_CAUSE = 500
_ACCIDENTS = (ImportError, MemoryError, OSError)
_MACHINERY = ("simstudy.runner", "simstudy.api", "simstudy.cli")
_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


@dataclass
class Notes:
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    accidents: set[int] = field(default_factory=set)
    traceback: str = ""
    log: list[WarningMessage] = field(default_factory=list)
    """Warnings that are not yet traced to a row."""

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Also undoes `np.seterr`, which would reach whichever function came next."""
        with warnings.catch_warnings(record=True, action="always") as self.log, np.errstate():
            for category in _FOR_DEVELOPERS:
                warnings.simplefilter("ignore", category)
            yield

    def fail(self, row: int, error: BaseException, prefix: str) -> None:
        ours = isinstance(error, SimstudyError)
        cause = str(error) if ours else f"{type(error).__name__}: {error}".removesuffix(": ")
        self.failures[row] = prefix + cause
        if isinstance(error, _ACCIDENTS):
            self.accidents.add(row)
        self.traceback = self.traceback or users_traceback(error)

    def update(self, other: "Notes") -> None:
        self.failures |= other.failures
        self.warnings |= other.warnings
        self.accidents |= other.accidents
        self.traceback = self.traceback or other.traceback


def texts(by_row: Mapping[int, str], rows: list[int]) -> pa.Array:
    if not by_row:
        return pa.nulls(len(rows), pa.string())
    found = map(by_row.get, rows)
    return pa.array([t and t[:_LONGEST_CAUSE].encode(errors="replace") for t in found], pa.string())


def users_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not the machinery which called the user's code."""
    frames = error.__traceback__
    # A refusal explains itself, so all of our frames go.
    machinery = "simstudy." if isinstance(error, SimstudyError) else _MACHINERY
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(machinery):
        frames = frames.tb_next
    if not frames and isinstance(error, SimstudyError):
        return str(error)
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
