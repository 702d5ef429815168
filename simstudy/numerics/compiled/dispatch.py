"""How a `@compiled` function is run: as machine code, in Python with compiled helpers, or plain."""

import time
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from simstudy.core.errors import CompileError
from simstudy.numerics.compiled import bytecode, collecting, generators, passing, verdicts
from simstudy.numerics.compiled.comparing import Comparison
from simstudy.numerics.compiled.mixing import Mixture
from simstudy.numerics.compiled.passing import Passed
from simstudy.numerics.compiled.routines import Entry, Routine, situation
from simstudy.numerics.compiled.snapshots import digest_of, is_ours
from simstudy.numerics.compiled.verdicts import NeedsRows, OnlyInPython

_SECONDS_FOR_NEW_CELLS, _SHARE_FOR_NEW_CELLS = 0.5, 0.05
"""Each new cell's first replicate is checked, while that has taken less than these together."""
_MOST_SITUATIONS = 100_000
_MANY_DOUBTS = 200  # calls handed back to Python, at which the user is told


class Dispatcher:
    """`place` is how a study knows the function. Arguments come as the values of its parameters."""

    def __init__(self, function: FunctionType, place: str) -> None:
        self.function, self.name, self._place = function, function.__name__, place
        self.routine = Routine(function, self.plain, self._differs)
        self.difference: str | None = None
        self._is_ours = is_ours(function)
        self._mixture: Mixture | None = None
        self._told: set[str] = set()
        self._doubts = 0
        self._situations: set[Hashable] = set()
        self._began = time.perf_counter()

    def plain(self, values: Sequence[Any]) -> Any:
        return bytecode.call_with_values(self.function, values)

    def call(self, values: Sequence[Any]) -> Any:
        routine = self.routine
        passed = routine.passed(values)
        entry = routine.current_entry(passed) or self._new_entry(passed)
        if self.difference:
            self._stop_a_study()
            return self.plain(values)
        if entry.loop is None:
            return self._without_machine_code(entry, passed, values)
        try:
            return routine.run(entry, passed, values)
        except OnlyInPython as error:
            doubt = error
        return self._handed_back(doubt, entry, values)

    def note_cell(self, values: Sequence[Any]) -> None:
        """Have a study's first replicate in each cell checked."""
        cell = situation(values)
        if cell in self._situations or len(self._situations) > _MOST_SITUATIONS:
            return
        self._situations.add(cell)
        helpers = self._mixture.helpers.values() if self._mixture else ()
        routines = [self.routine, *(helper.routine for helper in helpers)]
        spent = sum(entry.seconds_checking for each in routines for entry in each.entries.values())
        elapsed = time.perf_counter() - self._began
        if spent < _SECONDS_FOR_NEW_CELLS + _SHARE_FOR_NEW_CELLS * elapsed:
            for each in routines:
                each.check_soon()

    def batch(
        self,
        first: list[Any],
        count: int,
        row_of: Callable[[int], Sequence[Any]],
        data: int,
        places: Sequence[int],
        rngs: Sequence[Any],
    ) -> tuple[list[Any], dict[int, Exception]]:
        """Each row's result, or None and its error. Raises `NeedsRows` before it has done anything.

        `first` are the values for row 0, of which the first `data` leaves go by row, as do the
        `rngs` at these `places`. `row_of` gives those of any row, with a copy of its data.
        """
        for place in places:
            first[place] = passing.Generators(rngs)
        passed = self.routine.passed(first)
        entry = self.routine.current_entry(passed) or self._new_entry(passed)
        if self.difference or entry.loop is None or entry.snapshot.draws_globally:
            raise NeedsRows
        if not self._is_ours:
            self._check_rows(entry, count, row_of)
        undo = [] if self._is_ours else [*map(generators.saved, rngs)]
        by_row = passed.by_row | (1 << data) - 1
        results: list[Any] = []
        errors: dict[int, Exception] = {}
        while (row := len(results)) < count:
            try:
                entry.loop.run(id(results), row, count, by_row, *passed.leaves)
            except BaseException as raised:
                entry.loop.free_lost()
                row, error = len(results), entry.meaning(raised)
                results.append(None)
                if isinstance(error, OnlyInPython):
                    for restore in undo[row : row + 1]:
                        restore()
                    try:
                        results[row] = self._handed_back(error, entry, row_of(row))
                        continue
                    except Exception as plain:
                        error = plain
                if isinstance(error, collecting.NOT_FAILURES) or not isinstance(error, Exception):
                    raise error from None
                errors[row] = error.with_traceback(None)
        return results, errors

    def _check_rows(self, entry: Entry, count: int, row_of: Callable[[int], Sequence[Any]]) -> None:
        self.note_cell(row_of(0))
        for row in range(count):
            if time.perf_counter() < entry.due:
                return
            if not self.routine.check(entry, row_of(row)):
                raise NeedsRows

    def _new_entry(self, passed: Passed) -> Entry:
        """The function may have been edited, which ends an earlier verdict."""
        if not self._is_ours:
            study = verdicts.STUDY.get()
            self._mixture, self.difference = None, verdicts.difference(digest_of(self.function))
            if study and self._place in study.plain:
                self.difference = "It differed."
            elif self.difference:
                self._announce()
        entry = self.routine.new_entry(passed, compiling=not self.difference)
        if self._is_ours and entry.loop is None:
            raise CompileError(f"simstudy's {self.name} cannot be compiled, because {entry.reason}")
        return entry

    def _differs(self, sentence: str) -> None:
        self.difference = (
            f"{self.name} runs as plain Python until it is edited, because its machine code gave "
            f"another result. {sentence}"
        )
        verdicts.remember_difference(digest_of(self.function), self.difference)
        self._announce()

    def _announce(self) -> None:
        self._stop_a_study()
        self._tell(self.difference or "")

    def _stop_a_study(self) -> None:
        """One that does not know of the difference may have stored wrong numbers."""
        if (study := verdicts.STUDY.get()) and self._place not in study.plain:
            raise verdicts.Differs(self._place, self.difference)

    def _tell(self, note: str) -> None:
        if note not in self._told:
            self._told.add(note)
            verdicts.tell(note)

    def _handed_back(self, doubt: OnlyInPython, entry: Entry, values: Sequence[Any]) -> Any:
        if isinstance(doubt, verdicts.LeftOut):
            return self._mixed(
                entry,
                values,
                f"{self.name} runs in Python whenever it comes to one line, because {doubt.reason}",
            )
        self._doubts += 1
        if self._doubts == _MANY_DOUBTS:
            self._tell(
                f"{self.name} often meets a case that only Python can answer, such as an exception "
                "or a sum of booleans. Those calls are no faster than plain ones."
            )
        if doubt.args and not self._told:
            self._tell(f"{self.name} ran in Python for some data, because {doubt}.")
        return self.plain(values)

    def _without_machine_code(self, entry: Entry, passed: Passed, values: Sequence[Any]) -> Any:
        if any(form.kind == "pandas" for form in passing.walk(passed.form)):
            as_arrays = self.routine.passed(arrays := _as_arrays(tuple(values)))
            other = self.routine.current_entry(as_arrays) or self.routine.new_entry(as_arrays)
            if other.loop and (found := self._of_both_readings(other, values, arrays)):
                return found()
        return self._mixed(entry, values, f"{self.name} runs in Python, because {entry.reason}")

    def _of_both_readings(self, entry: Entry, values: Sequence[Any], arrays: Sequence[Any]) -> Any:
        """What makes the call on arrays, unless it is to be made on the pandas objects."""
        comparison = Comparison(
            self.plain,
            lambda given: self.plain(_as_arrays(tuple(given))),
            self.routine.names,
            entry.snapshot.draws_globally,
        )
        on_pandas, found = comparison.of(values)
        if found and not (on_pandas.raised or found[0] == "the outcome"):
            where, as_pandas, as_array = found
            raise CompileError(
                f"{self.name} was given a pandas object, and {where} is {as_pandas!r} if it reads "
                f"that as pandas, but {as_array!r} as an array. Pass `.to_numpy()` of it, or take "
                "off @compiled."
            )
        wants_pandas = not on_pandas.raised and (found or verdicts.STUDY.get())
        return None if wants_pandas else lambda: self.call(arrays)

    def _mixed(self, entry: Entry, values: Sequence[Any], note: str) -> Any:
        if entry.snapshot is None:
            self._tell(note)
            return self.plain(values)
        mixture = self._mixture or Mixture(self.function, entry.snapshot, self._differs)
        self._mixture = mixture
        undo = tuple if verdicts.STUDY.get() else self.routine.passed(values).saved(entry.snapshot)
        try:
            result = mixture(values)
        except Exception:
            if not self.difference:
                raise
        finally:
            if not (self._told or self.difference):
                self._tell(f"{note} {mixture.account()}".strip())
        if not self.difference:
            return result
        self._stop_a_study()  # the user's code may have caught the first attempt
        undo()
        return self.plain(values)


def _as_arrays(value: Any) -> Any:
    """The values of a call, or one of them, with each pandas object as its array."""
    if type(value) is tuple:
        return tuple(map(_as_arrays, value))
    return np.array(value, order="C") if hasattr(value, "iloc") else value
