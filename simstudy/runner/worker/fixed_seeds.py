"""Refusing a process that gives every replicate of a cell the same data, from a seed of its own.

Equal data are not enough to tell, as a cell may have no noise. So seeds are shifted for a moment:
if the data then change, and again are equal, they come from a fixed seed.
"""

import functools
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from simstudy.core.adapters import for_numpy
from simstudy.core.fingerprints import global_random
from simstudy.core.fingerprints.fingerprint import Fingerprint

Draw = Callable[[int], Any]
"""From a replicate's number to its data."""

_DRAWS, _LEAST_DRAWS = 8, 2


class Repeats:
    """Notices the cells in which two replicates in a row had the same data."""

    def __init__(self) -> None:
        self.suspects: dict[str, Any] = {}
        self._judged: set[str] = set()
        self._last: tuple[str | None, str | None] = None, None

    def note(self, key: str, cell: Any, data: Any) -> None:
        if key not in self._judged:
            found = _digest(data)
            if self._last[0] == key:
                self._judged.add(key)
                if self._last[1] == found:
                    self.suspects[key] = cell
            self._last = key, found


def common_data(draw: Draw, seconds: float) -> str | None:
    """A digest of the data that the first replicates all have; None if they differ or fail."""
    found, deadline = set(), time.perf_counter() + seconds
    for replicate in range(_DRAWS):
        try:
            found.add(_digest(draw(replicate)))
        except (Exception, SystemExit):  # recorded when the replicate itself is computed
            return None
        if len(found) > 1:
            return None
        if replicate + 1 >= _LEAST_DRAWS and time.perf_counter() > deadline:
            break
    return found.pop()


@contextmanager
def shifted_seeds() -> Iterator[list[int]]:
    """Have each seed that is given to NumPy or to `random` stand for another.

    Those of NumPy's legacy generator cannot be changed, so they are added to the list instead.
    """
    seed = random.Random.seed

    def other_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed(generator, a if a is None else f"{a}'", version)

    with ExitStack() as stack, for_numpy.shifted_seeds() as legacy_seeds:
        for owner, name, replacement in (
            (random.Random, "seed", other_seed),
            (random, "seed", functools.partial(other_seed, global_random.PYTHON_GLOBAL)),
        ):
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield legacy_seeds


def _digest(data: Any) -> str | None:
    if type(data) is np.ndarray and not data.dtype.hasobject:
        return str(hash(data.tobytes()))
    try:
        return Fingerprint(data).digest
    except Exception:
        return None
