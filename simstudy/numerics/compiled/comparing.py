"""Whether machine code and the plain function differ by more than rounding can explain.

No tolerance suits both a sum and a search, which magnifies rounding or flips at a near tie. So a
difference is put to the test: the data are moved in their last digits, and both are run again.
One that comes from rounding then comes and goes. A real one stays.
"""

import contextlib
import copy
import io
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.adapters.for_numpy import GLOBAL_GENERATOR
from simstudy.core.protocol import Sample
from simstudy.numerics.compiled import generators, verdicts

_RELATIVE, _ABSOLUTE = 1e-9, 1e-13  # a difference below these is rounding, with no further test
_RELATIVE_IN_SINGLE_PRECISION = 1e-4
_TRIALS = 24  # each has even odds of clearing honest code, so a false alarm is 1 in 16 million
_UNITS_IN_THE_LAST_PLACE = 64
_GENERATORS = (np.random.Generator, np.random.RandomState)

Call = Callable[[Sequence[Any]], Any]
Leaves = dict[str, Any]
"""Each number, text or array in an outcome, under words that say where it is."""


class Outcome(NamedTuple):
    """`result` is the exception, if it `raised`."""

    result: Any
    raised: bool
    leaves: Leaves

    @property
    def is_handed_back(self) -> bool:
        return isinstance(self.result, verdicts.OnlyInPython)


class Comparison:
    """Two ways to call a function, each tried on its own copies of the arguments."""

    def __init__(self, plain: Call, machine: Call, names: Sequence[str], globally: bool) -> None:
        self._plain, self._machine, self._names, self._globally = plain, machine, names, globally

    def of(self, values: Sequence[Any]) -> tuple[Outcome, tuple[str, Any, Any] | None]:
        """The plain outcome; and what differs, with its plain and its other value, if anything."""
        machine = self.outcome(self._machine, values)  # first, as it is under the time limit
        if machine.is_handed_back:
            return machine, None
        plain = self.outcome(self._plain, values)
        gaps = _gaps(plain.leaves, machine.leaves)
        for trial in range(1, _TRIALS + 1):
            if not gaps:
                return plain, None
            gaps = self._after_a_trial(gaps, values, machine, trial)
        for where, gap in gaps.items():
            expected, got = (_shown(each.leaves, where, gap) for each in (plain, machine))
            return plain, (where, expected, got)
        return plain, None

    def _after_a_trial(self, gaps: Leaves, values: Any, machine: Outcome, trial: int) -> Leaves:
        """Counts that were moved would need other machine code, so only Python gets those."""
        kinds = {each.dtype.kind for each in _arrays(values)}
        only_counts = bool(kinds) and "f" not in kinds
        with keeping_pythons_generator():
            moved = _copied(values, {}, lambda value: _jittered(value, trial, only_counts))
        other = machine if only_counts else self.outcome(self._machine, moved)
        if other.is_handed_back:
            return gaps
        return _lasting(gaps, _gaps(self.outcome(self._plain, moved).leaves, other.leaves))

    def outcome(self, call: Call, values: Sequence[Any]) -> Outcome:
        with keeping_pythons_generator():
            copies = _copied(values, {}, lambda value: value)
        with _quietly(self._globally):
            try:
                result = call(copies)
            except Exception as error:
                return Outcome(error, True, {"the outcome": type(error).__name__})
            leaves = {"the outcome": "a result", **dict(_leaves(result, "the result"))}
            for name, value in zip(self._names, copies, strict=True):
                if not _is_pandas(value):
                    leaves |= _leaves(value, f"the argument {name}, after the call")
            if self._globally:
                leaves |= _leaves(GLOBAL_GENERATOR, "np.random")
        return Outcome(result, False, leaves)


@contextlib.contextmanager
def keeping_pythons_generator() -> Iterator[None]:
    """In a study, making or copying a generator takes a seed from `random`.

    The runner would then take the function for one that draws globally, and give it no batches.
    """
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


@contextlib.contextmanager
def _quietly(globally: bool) -> Iterator[None]:
    with (
        contextlib.ExitStack() as afterwards,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        verdicts.as_python(),
    ):
        if globally:
            afterwards.callback(generators.saved_globals())
        yield


def _is_pandas(value: Any) -> bool:
    return (pandas := sys.modules.get("pandas")) and isinstance(
        value, pandas.Series | pandas.DataFrame
    )  # type: ignore[return-value]


def _arrays(values: Sequence[Any]) -> list[Any]:
    found: list[Any] = []
    with keeping_pythons_generator():
        _copied(values, {}, lambda value: found.append(value) or value)  # type: ignore[func-returns-value]
    return [each for each in found if isinstance(each, np.ndarray)]


def _copied(value: Any, done: dict[int, Any], change: Callable[[Any], Any]) -> Any:
    """A copy of all that a call could change, with `change` made to its numbers."""
    if id(value) not in done:
        done[id(value)] = value  # should it hold itself
        done[id(value)] = _copy(value, lambda part: _copied(part, done, change), change)
    return done[id(value)]


def _copy(value: Any, copied: Callable[[Any], Any], change: Callable[[Any], Any]) -> Any:
    if isinstance(value, np.ndarray):
        return _like(value, change(value))
    if isinstance(value, float):
        return change(value)
    if isinstance(value, _GENERATORS):
        return value if value is GLOBAL_GENERATOR else copy.deepcopy(value)
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(copied, value))
    if type(value) is dict:
        return {key: copied(each) for key, each in value.items()}
    if _is_pandas(value):
        twin = value.copy()
        if value.to_numpy().dtype.kind == "f":
            twin.iloc[:] = change(value.to_numpy())
        return twin
    if (
        not callable(value)
        and type(vars(value) if hasattr(value, "__dict__") else 0) is dict
        and not isinstance(value, type(sys))
    ):
        twin = copy.copy(value)
        vars(twin).update({name: copied(each) for name, each in vars(value).items()})
        return twin
    return value


def _like(array: Any, values: Any) -> Any:
    """A new array with these values, laid out as that one is, so that its machine code fits."""
    if array.flags.forc or type(array) is not np.ndarray:
        made = (
            values.copy("A")
            if values is array
            else np.asarray(values, order="F" if array.flags.fnc else "C")
        )
    else:
        made = np.empty((*array.shape, 2), values.dtype)[..., 0]
        made[...] = values
    made.flags.writeable = array.flags.writeable
    return made


def _jittered(value: Any, trial: int, integers_too: bool) -> Any:
    """Equal numbers stay equal, and zeros zero. So does a whole number that stands alone."""
    if isinstance(value, float):
        return (
            value
            if value.is_integer()
            else type(value)(_jittered(np.array([value]), trial, False)[0])
        )
    if value.dtype.kind != "f" and not (integers_too and value.dtype.kind in "iu"):
        return value
    dtype: Any = value.dtype if value.dtype.kind == "f" else np.dtype(float)
    bits = np.asarray(value, dtype=float, order="C").view(np.uint64)
    with np.errstate(all="ignore"):
        mixed = (bits ^ bits >> np.uint64(32)) * np.random.default_rng(trial).integers(
            2**63, dtype=np.uint64
        )
        noise = (mixed >> np.uint64(40)) / 2**23 - 1
        return np.asarray(
            value * (1 + noise * _UNITS_IN_THE_LAST_PLACE * np.finfo(dtype).eps), dtype
        )


def _leaves(value: Any, where: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Sample):
        value = {"data": value.data, **value.truth}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        value = dict(zip(value._fields, value, strict=True))
    if isinstance(value, _GENERATORS):
        yield f"the next draw from {where}".replace(", after the call", ""), str(value.random())
    elif isinstance(value, Mapping):
        for key, each in value.items():
            name = key.item() if isinstance(key, np.generic) else key
            yield from _leaves(each, f"{name!r} in {where}".replace(" in the result", ""))
    elif isinstance(value, list | tuple | range) and not all(map(_is_number, value)):
        for place, each in enumerate(value):
            yield from _leaves(each, f"item {place} of {where}")
    elif (
        isinstance(value, np.ndarray | list | tuple | range)
        or _is_number(value)
        or _is_pandas(value)
    ):
        array = np.array(value)
        if array.dtype.kind in "biufc":
            yield where, array
        elif type(value) is int:
            yield where, str(value)
        else:
            yield from _leaves(array.tolist(), where)
    elif isinstance(value, str | None):
        yield where, str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | complex | np.number | np.bool_)


def _gaps(plain: Leaves, other: Leaves) -> dict[str, Any]:
    """For each leaf that differs, the differences; NaN where they are not of one kind or shape."""
    gaps = {}
    for where in plain | other if plain["the outcome"] == other["the outcome"] else ["the outcome"]:
        a, b = plain.get(where), other.get(where)
        if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.shape == b.shape):
            gap = np.array(0.0 if isinstance(a, str) and isinstance(b, str) and a == b else np.nan)
        elif a.dtype.kind in "biu" and b.dtype.kind in "biu":
            gap = np.where(
                a == b, 0.0, np.where(a > b, 1.0, -1.0) * np.maximum(np.abs(a * 1.0 - b), 1)
            )
        else:
            single = np.float32 in (a.dtype, b.dtype)
            with np.errstate(all="ignore"):
                close = np.isclose(
                    a, b, _RELATIVE_IN_SINGLE_PRECISION if single else _RELATIVE, _ABSOLUTE, True
                )
                difference = a * 1.0 - b
                gap = np.where(close, 0.0, np.where(np.isfinite(difference), difference, np.nan))
        if gap.any():
            gaps[where] = gap
    return gaps


def _lasting(gaps: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """Those of the gaps that have not shrunk by half, or turned round."""
    if "the outcome" in now.keys() - gaps.keys():
        return gaps
    left = {}
    for where in gaps.keys() & now.keys():
        gap = gaps[where]
        if gap.shape == now[where].shape:
            with np.errstate(all="ignore"):
                gap = np.where((now[where] == 0) | ((now[where] / gap).real < 0.5), 0.0, gap)
        if gap.any():
            left[where] = gap
    return {where: left[where] for where in gaps if where in left}


def _shown(leaves: Leaves, where: str, gap: Any) -> Any:
    value = leaves.get(where, "absent")
    if not isinstance(value, np.ndarray):
        return value
    if value.shape != gap.shape:
        return f"of shape {value.shape}"
    return value.ravel()[np.flatnonzero(gap)[0]].item()
