"""Which functions must run as plain Python, and how the user and a study come to know."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from simstudy.core import code_cache, sources

COMPILER = "simstudy.numerics.compiled.dispatch"
"""With all that it imports, it decides what machine code is made."""

IS_PLAIN: ContextVar[bool] = ContextVar("is_plain", default=False)

_differences: dict[str, str] = {}


class OnlyInPython(Exception):
    """Machine code has met a case that it cannot answer as Python would, so Python answers it."""


class LeftOut(OnlyInPython):
    """It has come to a line that could not be compiled. A subclass says which, and why."""

    reason = ""


class StandIn(Exception):
    """What machine code raises for the user's class of the same name."""


class NeedsRows(BaseException):
    """A function is better called on one replicate at a time, as a plain one is."""


class Differs(BaseException):
    """In a study, machine code gave other numbers than the plain function.

    Its arguments are the function's `Compiled.place`, and a sentence on what differed.
    """


@dataclass
class InStudy:
    """`plain` has the places of the functions that the whole study runs as plain Python."""

    plain: Collection[str]
    notes: set[str] = field(default_factory=set)


STUDY: ContextVar[InStudy | None] = ContextVar("study", default=None)


@contextmanager
def as_python() -> Iterator[None]:
    """While it is entered, compiled functions run as plain Python, which a debugger can follow."""
    token = IS_PLAIN.set(True)
    try:
        yield
    finally:
        IS_PLAIN.reset(token)


@contextmanager
def in_a_study(state: InStudy) -> Iterator[None]:
    """Notes are collected, and a difference raises `Differs`, since stored work may be wrong."""
    token = STUDY.set(state)
    try:
        yield
    finally:
        STUDY.reset(token)


def tell(note: str) -> None:
    if study := STUDY.get():
        study.notes.add(note)
    else:
        print(f"Note: {note}", file=sys.stderr, flush=True)


def difference(digest: str) -> str | None:
    """What was once found to differ in the function that has this digest, if anything was."""
    return _differences.get(digest) or recall(digest, "differs")


def remember_difference(digest: str, sentence: str) -> None:
    _differences[digest] = sentence
    remember(digest, "differs", sentence)


def recall(digest: str, subject: str) -> str | None:
    stored = code_cache.read(_entry(digest, subject))
    return stored.decode() if stored else None


def remember(digest: str, subject: str, text: str) -> None:
    """Keep a finding about some code for later processes, until the compiler changes."""
    entry = _entry(digest, subject)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
    code_cache.write(entry, text.encode())


def _entry(digest: str, subject: str) -> Path:
    return code_cache.folder() / f"findings-{sources.digest(COMPILER)}" / f"{digest}.{subject}"
