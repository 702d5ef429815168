"""Calling one function as machine code, checked against Python and handed back to it in doubt."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from simstudy.core import code_cache
from simstudy.core.errors import SimstudyError
from simstudy.core.fingerprints.fingerprint import digest
from simstudy.numerics.compiled import bytecode, collecting, passing, verdicts
from simstudy.numerics.compiled.comparing import Comparison, keeping_pythons_generator
from simstudy.numerics.compiled.loops import Loop
from simstudy.numerics.compiled.passing import Passed
from simstudy.numerics.compiled.refusals import Refused
from simstudy.numerics.compiled.snapshots import Snapshot, is_ours

_FIRST_CHECKS, _SECONDS_FOR_THOSE = 4, 0.25
_REST_AFTER_A_CHECK = 50  # times its length, so that later checks take 2% of the time
_SLOW_CHECK_SECONDS = 5.0  # one that takes longer is made once for all processes
_MOST_ENTRIES = 100


class Entry:
    """How a function is called with arguments of one form: by its `loop`, or else in Python."""

    def __init__(self, function: FunctionType, passed: Passed, free: int, compiling: bool) -> None:
        self.loop: Any = None
        self.reason = ""
        """Why there is no loop."""
        self.snapshot: Any = None
        """None if the function uses something that cannot be read."""
        self.due = math.inf if is_ours(function) else 0.0
        """When the next call is to be checked."""
        self.checks, self.seconds_checking = 0, 0.0
        self.finish: Callable[[Any], Any] = collecting.finished
        self.is_current: Callable[[], bool] = lambda: True
        forms = passing.walk(passed.form)
        constants = [form.detail.value for form in forms if form.kind in ("constant", "named")]
        try:
            self.snapshot = Snapshot(function, constants)
        except Exception as error:
            self.reason = f"it uses something that cannot be read ({error})."
            return
        try:
            self.loop = Loop(function, self.snapshot, passed, free) if compiling else None
            self.is_current = self.snapshot.is_current
        except Refused as refused:
            self.reason, self.is_current = str(refused), self.snapshot.has_the_same_code

    def run(self, passed: Passed) -> Any:
        """Raises `OnlyInPython`, or an exception that the plain function would raise too."""
        results: list[Any] = []
        try:
            self.loop.run(id(results), 0, 1, 0, *passed.leaves)
        except BaseException as error:
            self.loop.free_lost()
            raise self.meaning(error) from None
        return results[0]

    def meaning(self, error: BaseException) -> BaseException:
        """Only a `raise` with a fixed message, or a refusal by `numerics`, is taken at its word."""
        snapshot = self.snapshot
        if not isinstance(error, Exception) or not snapshot.functions:
            return error
        if isinstance(error, verdicts.OnlyInPython):
            return error
        is_refusal = isinstance(error, SimstudyError) and "statsmodels" not in snapshot.libraries
        is_raise = (
            len(error.args) == 1 and type(error.args[0]) is str and error.args[0] in snapshot.texts
        )
        if (
            snapshot.catches
            or isinstance(error, verdicts.StandIn | LookupError)
            or not (is_refusal or is_raise)
        ):
            return verdicts.OnlyInPython()
        return error


class Routine:
    """`plain` calls the function in Python with the values of its parameters, then `free` others.

    `differs` is told when machine code has given something else than that.
    """

    def __init__(
        self,
        function: FunctionType,
        plain: Callable[[Sequence[Any]], Any],
        differs: Callable[[str], None],
        free: int | None = None,
    ) -> None:
        self.function, self.plain, self._differs, self._free = function, plain, differs, free or 0
        self.is_helper = free is not None
        code = function.__code__
        self.names = (*bytecode.parameters(code), *code.co_freevars[: self._free])
        self.attributes = {name for part in bytecode.nested(code) for name in part.co_names}
        self.entries: dict[Hashable, Entry] = {}

    def passed(self, values: Sequence[Any]) -> Passed:
        return Passed(values, self.attributes, self.is_helper)

    def current_entry(self, passed: Passed) -> Entry | None:
        entry = self.entries.get(passed.form)
        return entry if entry is not None and entry.is_current() else None

    def new_entry(self, passed: Passed, compiling: bool = True) -> Entry:
        if len(self.entries) > _MOST_ENTRIES:
            self.entries.clear()
        with code_cache.off_the_clock(), keeping_pythons_generator():
            entry = self.entries[passed.form] = Entry(self.function, passed, self._free, compiling)
        return entry

    def run(self, entry: Entry, passed: Passed, values: Sequence[Any]) -> Any:
        """Raises `OnlyInPython` with the arguments as they were, if Python must make the call."""
        if time.perf_counter() >= entry.due and not self.check(entry, values):
            raise verdicts.OnlyInPython
        undo = passed.saved(entry.snapshot)
        try:
            return entry.finish(entry.run(passed))
        except verdicts.OnlyInPython:
            undo()
            raise

    def check_soon(self) -> None:
        for entry in self.entries.values():
            entry.due = 0.0 if entry.due < math.inf else entry.due

    def check(self, entry: Entry, values: Sequence[Any]) -> bool:
        """Whether machine code and Python agree on these arguments, which are left as they are."""
        began, key = time.perf_counter(), digest(entry.loop.key, situation(values))
        if verdicts.recall(key, "agrees"):
            entry.due = began + _REST_AFTER_A_CHECK * _SLOW_CHECK_SECONDS
            return True
        used, compiled = time.process_time(), len(code_cache.compiled_here)
        plain, found = self._comparison(entry).of(values)
        if found:
            where, expected, got = found
            name = f"In {self.function.__name__}, " if self.is_helper else ""
            sentence = f"{name}{where} was {got!r} in machine code, and {expected!r} in Python."
            self._differs(sentence[0].upper() + sentence[1:])
            return False
        if entry.finish is collecting.finished and not plain.raised:
            entry.finish = _typed_like(plain.result)
        spent = time.perf_counter() - began
        is_slow = time.process_time() - used > _SLOW_CHECK_SECONDS
        if is_slow and len(code_cache.compiled_here) == compiled:
            verdicts.remember(key, "agrees", "yes")
        entry.checks, entry.seconds_checking = entry.checks + 1, entry.seconds_checking + spent
        is_new = entry.checks < _FIRST_CHECKS and entry.seconds_checking < _SECONDS_FOR_THOSE
        entry.due = 0.0 if is_new else time.perf_counter() + _REST_AFTER_A_CHECK * spent
        return True

    def _comparison(self, entry: Entry) -> Comparison:
        def plain(values: Sequence[Any]) -> Any:
            with code_cache.off_the_clock():
                return self.plain(values)

        def run(values: Sequence[Any]) -> Any:
            passed = self.passed(values)
            if self.entries.get(passed.form) is not entry:
                raise verdicts.OnlyInPython
            return collecting.finished(entry.run(passed))

        return Comparison(plain, run, self.names, entry.snapshot.draws_globally)


def situation(values: Sequence[Any]) -> Hashable:
    """The parameters and the sizes of the data, which tell one cell of a study from another."""
    return tuple(
        situation(each)
        if type(each) is tuple
        else each
        if type(each) in (bool, int, float, str)
        else getattr(each, "shape", None)
        for each in values
    )


def _typed_like(model: Any) -> Callable[[Any], Any]:
    """Gives a result the plain function's types: `~True` is -2, and `~np.True_` is False."""
    kind = type(model)
    if kind is np.float64:
        return lambda value: kind(value) if type(value) is float else collecting.finished(value)
    if isinstance(model, int | np.number | np.bool_):
        return lambda value: (
            kind(value) if _is_unchanged_as(kind, value) else collecting.finished(value)
        )
    if kind is dict:
        parts = {name: _typed_like(each) for name, each in model.items()}
        return lambda value: (
            {name: parts.get(name, collecting.finished)(each) for name, each in value.items()}
            if type(value) is dict
            else collecting.finished(value)
        )
    if isinstance(model, tuple) and len(model):
        items, make = [*map(_typed_like, model)], getattr(model, "_make", tuple)
        return lambda value: (
            make(typed(each) for typed, each in zip(items, value, strict=True))
            if isinstance(value, tuple) and len(value) == len(items)
            else collecting.finished(value)
        )
    if kind is list and model:
        item = _typed_like(model[-1])
        return lambda value: (
            [*map(item, value)] if type(value) in (list, tuple) else collecting.finished(value)
        )
    return lambda value: collecting.finished(value)


def _is_unchanged_as(kind: type, value: Any) -> bool:
    if type(value) is float and issubclass(kind, int | np.integer | np.bool_):
        return value.is_integer() and abs(value) < passing.LARGEST_INTEGER and kind(value) == value
    return type(value) in (bool, int, float, complex) and type(value) is type(
        np.zeros((), kind).item()
    )
