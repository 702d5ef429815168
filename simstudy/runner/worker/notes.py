"""What went wrong with a task's replicates, by row."""

import subprocess
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from simstudy.core.errors import STOP_A_RUN, SimstudyError, StudyError
from simstudy.core.fingerprints import packages

_LONGEST_CAUSE = 500
_ACCIDENTS = (ImportError, MemoryError, OSError, subprocess.SubprocessError)
_FROM_THE_DATA = (ValueError, ArithmeticError, LookupError, Warning)
_CACHES = ("numba.core.caching", "simstudy.core.code_cache")
_MACHINERY = ("simstudy.runner", "simstudy.api", "simstudy.cli", "simstudy.numerics.compiled")


@dataclass
class Notes:
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    accidents: set[int] = field(default_factory=set)
    traceback: str = ""

    def within(self, rows: range) -> "Notes":
        if not (self.failures or self.warnings):
            return Notes()
        failures, warned = (
            {r: own[r] for r in rows if r in own} for own in (self.failures, self.warnings)
        )
        return Notes(failures, warned, self.accidents & failures.keys(), self.traceback)

    def fail(self, row: int, error: BaseException, prefix: str) -> None:
        if isinstance(error, STOP_A_RUN):
            raise StudyError(str(error)) from None
        ours = isinstance(error, SimstudyError)
        cause = str(error) if ours else f"{type(error).__name__}: {error}".removesuffix(": ")
        self.failures[row] = prefix + cause
        if isinstance(error, _ACCIDENTS) or _is_our_fault(error):
            self.accidents.add(row)
        self.traceback = self.traceback or users_traceback(error)

    def update(self, other: "Notes") -> None:
        self.failures |= other.failures
        self.warnings |= other.warnings
        self.accidents |= other.accidents
        self.traceback = self.traceback or other.traceback


def _is_our_fault(error: BaseException) -> bool:
    """Whether it arose in a cache of machine code, or from a slip in a built-in."""
    frames = [frame.f_globals for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = [namespace.get("__name__", "") for namespace in frames]
    if any(module.startswith(_CACHES) for module in modules):
        return True
    called = [module for module in modules if not module.startswith(_MACHINERY)]
    in_built_in = (
        called and packages.is_simstudy(called[0]) and all(map(packages.is_library, frames))
    )
    return bool(in_built_in) and not isinstance(error, _FROM_THE_DATA)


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
