"""The decorator `compiled`."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from types import FunctionType
from typing import Any

import numpy as np

from simstudy.core import code_cache
from simstudy.core.binding import GENERATOR_NAMES
from simstudy.core.errors import CompileError
from simstudy.core.protocol import is_batched
from simstudy.numerics.compiled import bytecode, collecting, verdicts
from simstudy.numerics.compiled.verdicts import IS_PLAIN, NeedsRows


def compiled(function: Callable[..., Any]) -> "Compiled":
    """Run a plain process or method as machine code, with the numbers that it gives without this.

    The function is written for one replicate, in any Python. What cannot be compiled runs in
    Python, with the functions of yours that it calls still compiled, and a note says why. Machine
    code is compared with the plain function on its first inputs and from time to time. If they
    differ by more than rounding, the function runs as plain Python until it is edited.

    Parameters
    ----------
    function : function
        A process `f(rng, n, ...)` or a method `f(y, ...)`.

    Returns
    -------
    callable
        Called directly, it takes one replicate as the function did. `on_batch` takes data with a
        replicate in each row, and `__wrapped__` is the plain function.

    Raises
    ------
    SimstudyError
        When it is given a pandas object, and reading that as an array would change the result.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import compiled
    >>> @compiled
    ... def longest_rise(y):
    ...     longest = run = 0
    ...     for t in range(1, len(y)):
    ...         run = run + 1 if y[t] > y[t - 1] else 0
    ...         longest = max(longest, run)
    ...     return {"length": longest, "long": longest > 2}
    >>> longest_rise(np.array([3.0, 1.0, 2.0, 4.0, 7.0, 5.0]))
    {'length': 3, 'long': True}
    """
    return function if isinstance(function, Compiled) else Compiled(function)


class Compiled:
    batched = True

    __name__: str
    __wrapped__: Any

    def __init__(self, function: Any) -> None:
        if is_batched(function):
            raise CompileError("@compiled takes a function of one replicate: remove @batched.")
        function = getattr(function, "py_func", function)  # one that is under numba.njit
        if not isinstance(function, FunctionType):
            raise CompileError(
                f"@compiled goes on a function, not a {type(function).__name__}. To fix an "
                "argument, write partial(compiled(f), ...)."
            )
        functools.update_wrapper(self, function)

    def __reduce__(self) -> Any:
        return compiled, (self.__wrapped__,)

    def __repr__(self) -> str:
        return self.__name__

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """So that it can stand on a method of a class."""
        return self if instance is None else functools.partial(self.__call__, instance)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if IS_PLAIN.get() or (dispatcher := self._dispatcher) is None:
            return self.__wrapped__(*arguments, **named)
        return dispatcher.call(self._values(*arguments, **named))

    def on_replicate(self, *arguments: Any, **named: Any) -> Any:
        """A direct call, as a study makes it."""
        if IS_PLAIN.get() or (dispatcher := self._dispatcher) is None:
            return self.__wrapped__(*arguments, **named)
        dispatcher.note_cell(values := self._values(*arguments, **named))
        return dispatcher.call(values)

    def on_batch(self, *arguments: Any, **named: Any) -> Any:
        """The data have a replicate in each row, and `rng` is a list.

        A method gives arrays with a value a row, and under `failure` the cause for each row that
        raised. A process raises the first error.
        """
        batch = _Batch(self, arguments, named)
        try:
            return batch.collected(*batch.in_machine_code())
        except NeedsRows:
            pass
        return batch.collected(*batch.one_by_one())

    def in_machine_code(self, *arguments: Any, **named: Any) -> Any:
        """Like `on_batch`, but it raises `NeedsRows` where that would take a row at a time."""
        batch = _Batch(self, arguments, named)
        return batch.collected(*batch.in_machine_code())

    @property
    def place(self) -> str:
        """What tells it from a study's other functions, in every process."""
        code = self.__wrapped__.__code__
        return f"{self.__wrapped__.__module__}.{code.co_qualname}:{code.co_firstlineno}"

    def digest(self) -> str:
        """That of all that it reaches, under which a difference from plain Python is remembered."""
        from simstudy.numerics.compiled.snapshots import digest_of

        return digest_of(self.__wrapped__)

    def runs_as_plain(self) -> bool:
        study = verdicts.STUDY.get()
        return bool((study and self.place in study.plain) or verdicts.difference(self.digest()))

    # These are not made at once: while it is being unpickled, the function may lack its defaults.
    @functools.cached_property
    def _values(self) -> Callable[..., tuple[Any, ...]]:
        """Takes the function's arguments, and gives the value of each of its parameters."""
        function = self.__wrapped__
        binder = FunctionType(bytecode.stand_in(function.__code__), {}, None, function.__defaults__)
        binder.__kwdefaults__ = function.__kwdefaults__
        return binder

    @functools.cached_property
    def _generator_places(self) -> list[int]:
        names = bytecode.parameters(self.__wrapped__.__code__)
        return [place for place, name in enumerate(names) if name in GENERATOR_NAMES]

    @functools.cached_property
    def _dispatcher(self) -> Any:
        if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
            return None
        with code_cache.off_the_clock():
            from simstudy.numerics.compiled.dispatch import Dispatcher

        return Dispatcher(self.__wrapped__, self.place)


class _Batch:
    """The arguments of a call on many replicates."""

    def __init__(self, function: Compiled, arguments: Any, named: dict[str, Any]) -> None:
        self.function, self.values = function, list(function._values(*arguments, **named))
        self.rows: dict[int, Any] = {}
        """The batch of each argument that has one, by its place."""
        for place in function._generator_places:
            if isinstance(self.values[place], list | tuple):
                self.rows[place] = [*self.values[place]]
        self.generators = [*self.rows]
        self.is_method = bool(arguments) and 0 not in self.rows
        if self.is_method:
            self.rows[0] = self.values[0]
        self.count, *others = _lengths(self.rows.values()) or {1}
        if others:
            raise ValueError("the data and the generators must have a row for each replicate")

    def row(self, row: int) -> list[Any]:
        values = self.values.copy()
        for place, batch in self.rows.items():
            values[place] = _map(_own_copy, _map(itemgetter(row), batch))
        return values

    def in_machine_code(self) -> tuple[list[Any], dict[int, Exception]]:
        dispatcher, first = self.function._dispatcher, self.values.copy()
        parts = _parts(self.rows[0]) if self.is_method else ()
        if IS_PLAIN.get() or dispatcher is None or not all(map(_is_numbers, parts)):
            raise NeedsRows
        if not self.count:
            return [], {}
        if len(self.generators) > 1:
            raise NeedsRows
        if self.is_method:
            first[0] = _map(_first_row, self.rows[0])
        rngs = self.rows[self.generators[0]] if self.generators else ()
        return dispatcher.batch(first, self.count, self.row, len(parts), self.generators, rngs)

    def one_by_one(self) -> tuple[list[Any], dict[int, Exception]]:
        function = self.function
        if IS_PLAIN.get() or function._dispatcher is None:
            call = functools.partial(bytecode.call_with_values, function.__wrapped__)
        else:
            call = function._dispatcher.call
        return collecting.of_each(lambda row: call(self.row(row)), self.count)

    def collected(self, results: list[Any], errors: dict[int, Exception]) -> Any:
        if self.is_method:
            return collecting.of_method(results, errors)
        for error in errors.values():
            raise error
        return collecting.of_process(results) if results else []


def _map(function: Callable[[Any], Any], data: Any) -> Any:
    return tuple(_map(function, part) for part in data) if type(data) is tuple else function(data)


def _lengths(batches: Iterable[Any]) -> set[int]:
    found = set()
    for batch in batches:
        found |= _lengths(batch) if type(batch) is tuple else {len(batch)}
    return found


def _parts(data: Any) -> Sequence[Any]:
    return data if type(data) is tuple else (data,)


def _is_numbers(batch: Any) -> bool:
    return type(batch) is np.ndarray and batch.dtype.kind in "biufc" and batch.ndim >= 2


def _own_copy(data: Any) -> Any:
    return data.copy() if type(data) is np.ndarray else data


def _first_row(array: Any) -> Any:
    """The loop reads on from it, so the other rows must follow it in memory."""
    return (array if array.flags.carray else array.copy())[0]
