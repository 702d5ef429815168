"""Running a function in Python, with the user's functions that it calls as machine code.

Which are compiled depends on their code alone, never on timings, so that every run rounds alike.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from types import CellType, CodeType, FunctionType
from typing import Any

from simstudy.numerics.compiled import bytecode, swapping, verdicts
from simstudy.numerics.compiled.routines import Routine
from simstudy.numerics.compiled.snapshots import Snapshot

_WORTH_COMPILING = 4  # calls in a function with no loop; fewer take no longer than passing it on
_GENERATORS = 0x2A0  # the flags of generators and coroutines
_LOOK_AT_CODE = {"numba", "joblib", "multiprocessing", "concurrent", "dask", "inspect", "jax"}
"""Libraries that read a function's code or send it elsewhere, and so must see the user's own."""
_MOST_RETAKES = 3
_MOST_REFUSALS = 50  # calls, by which a helper has met all the kinds of argument that it will
_SLOW_IN_PYTHON = {"pdf", "logpdf", "cdf", "sf", "ppf", "OLS", "eigvals", "multivariate_normal"}

_running: ContextVar["Mixture | None"] = ContextVar("mixture", default=None)


class Mixture:
    """`differs` is told when a helper's machine code has given something else than Python."""

    def __init__(
        self, function: FunctionType, snapshot: Snapshot, differs: Callable[[str], None]
    ) -> None:
        self.snapshot, self._differs, self._function = snapshot, differs, function
        self.has_differed = False
        self.helpers: dict[tuple[CodeType, int], _Helper] = {}
        self.is_stale, self._retakes = False, 0
        self._functions = [] if snapshot.libraries & _LOOK_AT_CODE else snapshot.functions
        self._worthy = _worth_compiling(self._functions)
        self._arrange()

    def _arrange(self) -> None:
        function, self._swaps = self._function, []
        for each in self._functions:
            own = swapping.original(each)
            if (
                each is not function
                and (other := self.passing_on(own, each.__globals__)) is not own
            ):
                self._swaps.append(swapping.Swap(each, own, other))
        code = swapping.original(function)
        self._code = bytecode.positional(self.with_helpers(code, function.__globals__))

    def differs(self, sentence: str) -> None:
        self.has_differed = True
        self._differs(sentence)

    def give_up(self, code: CodeType) -> None:
        """From the next call on, spare this helper the cost of trying."""
        self._worthy.discard(code)
        self._arrange()

    def __call__(self, values: Sequence[Any]) -> Any:
        function = self._function
        body = FunctionType(self._code, function.__globals__, None, None, function.__closure__)
        if not self.helpers:
            return body(*values)
        token, made = _running.set(self), swapping.begin(self._swaps)
        try:
            return body(*values)
        finally:
            swapping.end(made)
            _running.reset(token)
            self._catch_up()

    def _catch_up(self) -> None:
        """A global was edited. If that goes on, the function does it, and compiling cannot pay."""
        self._retakes = self._retakes + 1 if self.is_stale else 0
        if self.is_stale and self._retakes <= _MOST_RETAKES:
            self.snapshot = Snapshot(self._function)
        self.is_stale = False

    def with_helpers(self, code: CodeType, namespace: dict[str, Any]) -> CodeType:
        return bytecode.with_inner(code, lambda inner: self.passing_on(inner, namespace))

    def passing_on(self, code: CodeType, namespace: dict[str, Any]) -> CodeType:
        """Code that does the same, with machine code for itself or the functions inside it."""
        if code in self._worthy and self._can_compile(code):
            if (key := (code, id(namespace))) not in self.helpers:
                self.helpers[key] = _Helper(self, code, namespace)
            return bytecode.stand_in(code, self.helpers[key])
        has_helpers = any(map(self._worthy.__contains__, [*bytecode.nested(code)][1:]))
        return self.with_helpers(code, namespace) if has_helpers else code

    def _can_compile(self, code: CodeType) -> bool:
        is_function = code.co_name == "<lambda>" or code.co_name.isidentifier()
        changes_or_reads_a_change = any(
            step.opname in ("STORE_ATTR", "STORE_GLOBAL")
            or (step.opname == "LOAD_GLOBAL" and step.argval in self.snapshot.assigned)
            for step in bytecode.steps(code)
        )
        is_ordinary = is_function and bytecode.parameters(code) and not code.co_flags & _GENERATORS
        return bool(is_ordinary) and not (
            changes_or_reads_a_change or bytecode.assigns_outside(code)
        )

    def account(self) -> str:
        """What became of the helpers that have been called."""
        entries = [(h.name, e) for h in self.helpers.values() for e in h.routine.entries.values()]
        compiled = dict.fromkeys(name for name, entry in entries if entry.loop)
        left = {name: entry.reason for name, entry in entries if name not in compiled}
        said = [f"Of what it calls, {', '.join(compiled)} ran as machine code."] if compiled else []
        if left:
            name, reason = next(iter(left.items()))
            said.append(f"{name} stays in Python too, because {reason}")
        return " ".join(said)


class _Helper:
    def __init__(self, mixture: Mixture, code: CodeType, namespace: dict[str, Any]) -> None:
        self.name, self._mixture, self._namespace = code.co_name, mixture, namespace
        self._code, self._refusals = code, 0
        self._in_python = bytecode.positional(mixture.with_helpers(code, namespace))
        self._plain, self._free = bytecode.positional(code), len(code.co_freevars)
        function = FunctionType(
            code, namespace, None, None, tuple(CellType() for _ in code.co_freevars)
        )
        self.routine = Routine(function, self._call_plain, mixture.differs, self._free)

    def __call__(self, arguments: tuple[Any, ...], cells: tuple[CellType, ...]) -> Any:
        if _running.get() and not (verdicts.IS_PLAIN.get() or self._mixture.has_differed):
            try:
                return self._call_machine_code(arguments, cells)
            except verdicts.OnlyInPython:
                pass
        return FunctionType(self._in_python, self._namespace, None, None, cells or None)(*arguments)

    def _call_machine_code(self, values: tuple[Any, ...], cells: tuple[CellType, ...]) -> Any:
        routine, mixture = self.routine, self._mixture
        try:
            values += tuple([cell.cell_contents for cell in cells]) if cells else ()
        except ValueError:  # a variable that is not assigned yet
            raise verdicts.OnlyInPython from None
        passed = routine.passed(values)
        if (entry := routine.current_entry(passed)) is None:
            if not mixture.snapshot.is_current():
                mixture.is_stale = True
                raise verdicts.OnlyInPython
            entry = routine.new_entry(passed)
        if entry.loop is None:
            self._refusals += 1
            if self._refusals == _MOST_REFUSALS and not any(
                e.loop for e in routine.entries.values()
            ):
                mixture.give_up(self._code)
            raise verdicts.OnlyInPython
        return routine.run(entry, passed, values)

    def _call_plain(self, values: Sequence[Any]) -> Any:
        count = len(values) - self._free
        cells = tuple(map(CellType, values[count:]))
        return FunctionType(self._plain, self._namespace, None, None, cells or None)(
            *values[:count]
        )


def _worth_compiling(functions: Sequence[FunctionType]) -> set[CodeType]:
    """The code that has a loop or several calls, or names a function that has."""
    codes = [part for each in functions for part in bytecode.nested(swapping.original(each))]
    worthy = set(filter(_has_much_to_do, codes))
    while more := {c for c in codes if {w.co_name for w in worthy} & set(c.co_names)} - worthy:
        worthy |= more
    return worthy


def _has_much_to_do(code: CodeType) -> bool:
    operations = [step.opname for step in bytecode.steps(code)]
    calls = sum(each in ("CALL", "CALL_KW") for each in operations)
    has_loop = any("BACKWARD" in each for each in operations)
    return has_loop or calls >= _WORTH_COMPILING or bool(_SLOW_IN_PYTHON & set(code.co_names))
