"""Finding out whether code reads a clock or runs another program, and so may report a timing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from simstudy.core.fingerprints.reach import CLOCKS_AND_PROGRAMS

_CALLS = {*CLOCKS_AND_PROGRAMS, "time", "times", "clock_gettime", "CreateProcess"}
_FOR_THEIR_OWN_ENDS = ("simstudy.runner", "logging", "numba", "llvmlite", "threading", "filelock")


@contextmanager
def noting_clocks() -> Iterator[set[str]]:
    """Gives a set, to which the names of such calls are added."""
    called: set[str] = set()

    def note(frame: FrameType, event: str, function: Any) -> None:
        timing = event == "c_call" and function.__name__ in _CALLS
        if timing and not frame.f_globals.get("__name__", "").startswith(_FOR_THEIR_OWN_ENDS):
            called.add(function.__name__)

    sys.setprofile(note)
    try:
        yield called
    finally:
        sys.setprofile(None)
