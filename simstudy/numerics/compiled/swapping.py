"""While a function runs in Python, the user's functions that it may call have other code.

That code passes each call on to machine code. Copies of those functions would be simpler, but a
class, an instance or a dict would still hold the originals, and globals would be copied too.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any, NamedTuple


class Swap(NamedTuple):
    function: Any
    own: CodeType
    other: CodeType


_lock = threading.RLock()
_in_force: dict[FunctionType, Swap] = {}


def begin(swaps: Sequence[Swap]) -> list[Swap]:
    """Make these swaps, and give those that `end` must undo. An earlier one stays in force."""
    with _lock:
        made = [swap for swap in swaps if swap.function.__code__ is swap.own]
        for swap in made:
            swap.function.__code__, _in_force[swap.function] = swap.other, swap
    return made


def end(swaps: Sequence[Swap]) -> None:
    with _lock:
        for swap in swaps:
            swap.function.__code__ = swap.own
            del _in_force[swap.function]


def original(function: FunctionType) -> CodeType:
    swap = _in_force.get(function)
    return swap.own if swap else function.__code__


@contextmanager
def undone() -> Iterator[None]:
    """For reading the user's functions as they were written."""
    with _lock:
        end(swaps := [*_in_force.values()])
        try:
            yield
        finally:
            begin(swaps)
