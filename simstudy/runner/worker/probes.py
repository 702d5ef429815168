"""Computing a replicate again, to refuse code whose results would depend on how a run is cut up."""

import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import joblib
import numpy as np

from simstudy.core.errors import StudyError
from simstudy.core.protocol import Sample
from simstudy.runner.provenance import shipping
from simstudy.runner.worker.calling import Callee

USE_RNG = "Take `rng` as an argument and draw from that, or seed your own generator from it."
TIMING = re.compile(r"time|sec|elapsed|duration|took|cpu|clock|(^|_)[mun]s$", re.IGNORECASE)
"""The names of outputs that need not repeat."""

Recompute = Callable[[Sequence[int]], Any]
"""Computes some rows afresh, in one call, and gives the result for the last."""

_PROBES = 8
_SAME_DATA = 20


class Prober:
    """Extra calls cost time, so they are kept for suspects unless `thorough`."""

    def __init__(
        self, title: str, callee: Callee, parcel: shipping.Parcel, *, thorough: bool
    ) -> None:
        self._title, self._callee = title, callee
        self._may_fix_seed = parcel.makes_generators or parcel.names_a_seed
        self._suspect = thorough or parcel.makes_generators or parcel.has_user_kernels
        self._batches_left = _PROBES * (thorough and callee.batched and parcel.has_user_code)
        self._state = self._current_state() if parcel.has_user_code else None
        self._chances = 0

    def method(self, recompute: Recompute, rows: Sequence[int]) -> None:
        self._chances += 1
        if (self._suspect and self._chances <= _PROBES) or self._state_changed():
            first, second = _attempts(recompute, [rows[:1]] * 2)
            if _digest(first) != _digest(second):
                raise StudyError(
                    f"The {self._title} differs between two calls on one replicate. If it changes "
                    "something outside itself, such as a global array or a warm-started model, "
                    f"make that inside the function. If it draws random numbers: {USE_RNG} "
                    "If it reports a timing, give that output a name such as `seconds`."
                )
        if self._batches_left and len(rows) > 1:
            self._batches_left -= 1
            if not _close(*_attempts(recompute, [rows[:1], [rows[-1], rows[0]]])):
                raise StudyError(
                    f"The {self._title} gives a replicate one result alone and another in a batch. "
                    "Work along each row (axis=1), and draw each row from its own generator."
                )

    def process(self, recompute: Recompute, elsewhere: Iterable[Recompute]) -> None:
        """`elsewhere` draws in other cells, as one cell, say with sigma = 0, may never vary."""
        ignored_rng = self._may_fix_seed and not self._callee.generators.used()
        self.method(recompute, [0, 1])
        if ignored_rng:
            if not any(map(_varies, itertools.chain([recompute], elsewhere))):
                raise StudyError(
                    f"The {self._title} gives the same data for every replicate: it seems to fix "
                    f"its own seed. {USE_RNG}"
                )
            self._may_fix_seed = False

    def _state_changed(self) -> bool:
        """Looks ever more rarely, as a function may hold on to a lot."""
        if self._state is None or self._chances.bit_count() > 1:
            return False
        before, self._state = self._state, self._current_state()
        return self._state != before

    def _current_state(self) -> str | None:
        return shipping.state_of([binding.function for binding in self._callee.bindings])


def _varies(recompute: Recompute) -> bool:
    """A process that fails gets the benefit of the doubt."""
    digests = set()
    for replicate in range(_SAME_DATA):
        (data,) = _attempts(recompute, [[replicate]])
        digests.add(_digest(data))
        if data is None or len(digests) > 1:
            return True
    return False


def _attempts(recompute: Recompute, batches: list[Sequence[int]]) -> list[Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return [recompute(rows) for rows in batches]
    except (Exception, SystemExit):  # recorded when the replicate itself is computed
        return [None] * len(batches)


def _digest(value: Any) -> str | None:
    try:
        return joblib.hash(value)
    except Exception:  # it holds a class or function that travelled by value
        return shipping.state_of(value)


def _close(a: Any, b: Any) -> bool:
    """Equal but for rounding, which in matrix products follows the size of the batch."""
    if isinstance(a, Sample):
        return _close(vars(a), vars(b))
    if isinstance(a, Mapping):
        return a.keys() == b.keys() and all(_close(a[key], b[key]) for key in a)
    if isinstance(a, tuple):
        return all(map(_close, a, b))
    try:
        return bool(np.allclose(a, b, equal_nan=True))
    except (TypeError, ValueError):
        return _digest(a) == _digest(b)
