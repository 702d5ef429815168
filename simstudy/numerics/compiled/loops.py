"""The machine code that calls a function on one set of arguments, or on each row of a batch."""

import itertools
import re
import warnings
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any

import numba
from numba import types

from simstudy.core import sources
from simstudy.core.adapters.for_numba import NumbaError, compiler
from simstudy.core.code_cache import CompilerFault
from simstudy.core.fingerprints.fingerprint import digest
from simstudy.numerics import compiling
from simstudy.numerics.compiled import (
    generators,
    objects,
    passing,
    reclaiming,
    refusals,
    rows,
    swapping,
    verdicts,
)
from simstudy.numerics.compiled.passing import Form, Passed
from simstudy.numerics.compiled.refusals import Refused
from simstudy.numerics.compiled.snapshots import Snapshot, is_ours
from simstudy.numerics.compiled.translation import Translation

_SOURCE = """
def loop(results, start, stop, by_row, {leaves}):
    {unclaiming}
    begin_call()
    for row in range(start, stop):
        {lists}
        result = function({arguments})
        {unchanged}
        append(results, result, by_row)
        end_row()
    end_call()
"""
_MOST_CUTS = 6  # each takes another attempt at compiling

_loaded: dict[str, Any] = {}
"""By key, so that a copy of a function, or a notebook's cell run again, loads nothing."""


class Loop:
    """A function's machine code for one form of arguments. Raises `Refused` if there can be none.

    The last `free` arguments stand for the function's free variables.
    """

    def __init__(self, function: FunctionType, snapshot: Snapshot, passed: Passed, free: int):
        self._function, self._free, self._form = function, free, passed.form
        for form in passing.walk(passed.form):
            if form.kind in ("python", "pandas"):
                raise Refused(f"it is given {form.detail or 'a pandas object'}. {refusals.ARRAYS}")
        if snapshot.draws_globally and "numba" in snapshot.libraries:
            raise Refused("Numba's own decorator has another global generator than NumPy's.")
        try:
            self._signature = (types.intp,) * 4 + tuple(map(numba.typeof, passed.leaves))
        except (ValueError, NumbaError):
            raise Refused(
                f"it is given an array that holds no numbers. {refusals.ARRAYS}"
            ) from None
        self._source, self._members = _Writer(passed.form, free).written()
        details = [form[:2] for form in passing.walk(passed.form) if form.kind != "constant"]
        details = [(kind, None if kind == "named" else str(detail)) for kind, detail in details]
        self.key = digest(
            sources.digest(__name__), snapshot.digest, self._source, details, str(self._signature)
        )
        if self.key not in _loaded:
            _loaded[self.key] = self._load()
        result = _loaded[self.key]  # it keeps alive the objects that the code refers to
        self.run, self.free_lost = result.entry_point, reclaiming.freeing(result.library)
        """`run(id(results), start, stop, by_row, *leaves)`; and what to call if that raises."""

    def _load(self) -> Any:
        if reason := verdicts.recall(self.key, "refused"):
            raise Refused(reason)
        restore = generators.saved_globals()  # library calls are tried out, draws among them
        try:
            with swapping.undone(), warnings.catch_warnings(action="ignore"):
                code = self._compiled()
        except Refused as refused:
            if not is_ours(self._function):
                verdicts.remember(self.key, "refused", str(refused))
            raise
        finally:
            restore()
        (result,) = code.overloads.values()
        return result

    def _compiled(self) -> Any:
        """A line on a branch that cannot be compiled is left to Python when it comes up."""
        cuts: list[refusals.Obstacle] = []
        while True:
            translation = Translation(self._function, f"_{self.key}_{len(cuts)}", cuts)
            code = _Code(self._source, self.key, self._function, self._completing(translation))
            try:
                code.compile(self._signature)
            except (NumbaError, CompilerFault) as error:
                obstacles = refusals.obstacles(error, self._function, translation.files)
                cut = next(filter(translation.can_cut, obstacles), None)
                if not cut or cut in cuts or len(cuts) == _MOST_CUTS:
                    raise Refused(str(obstacles[0])) from None
                cuts.append(cut)
            else:
                return code

    def _completing(self, translation: Translation) -> Callable[[], dict[str, Any]]:
        def members() -> dict[str, Any]:
            given = {
                name: translation.value(each.value) if isinstance(each, passing.Constant) else each
                for name, each in self._members.items()
            }
            return given | {"function": translation.outermost(self._free)}

        return members


class _Writer:
    """Writes a loop's source, which builds the arguments from the leaves."""

    def __init__(self, forms: Sequence[Hashable], free: int) -> None:
        self._places = itertools.count()
        self._members = {
            name: getattr(rows, name)
            for name in ("append", "array_at", "generator_at", "unclaimed", "unchanged")
        }
        self._members |= {n: getattr(reclaiming, n) for n in ("begin_call", "end_row", "end_call")}
        self._lists: list[str] = []
        self._arguments = [*map(self._expression, forms)]
        if free:  # they go in with the first argument
            first, *others = self._arguments[:-free]
            self._arguments = [f"(({', '.join(self._arguments[-free:])},), {first})", *others]

    def written(self) -> tuple[str, dict[str, Any]]:
        leaves = ", ".join(f"leaf{place}" for place in range(next(self._places)))
        arguments = ", ".join(self._arguments)
        arrays = re.findall(r"array_at\((\w+)", " ".join([arguments, *self._lists]))
        lists = [*enumerate(self._lists)]
        source = _SOURCE.format(
            leaves=leaves,
            unclaiming="; ".join(f"{leaf} = unclaimed({leaf})" for leaf in arrays),
            lists="; ".join(f"array{k} = {made}; items{k} = list(array{k})" for k, made in lists),
            arguments=arguments,
            unchanged="; ".join(f"unchanged(items{k}, array{k})" for k, _ in lists),
        )
        return source, self._members

    def _expression(self, form: Hashable) -> str:
        if not isinstance(form, Form):
            return self._leaf("array_at") if isinstance(form, tuple) else self._leaf()
        parts = "".join(f"{self._expression(part)}, " for part in form.parts)
        match form.kind:
            case "generator":
                return self._leaf("generator_at")
            case "state":
                return (
                    f"{self._member(rows.object_of(objects.RandomState(), True))}({self._leaf()})"
                )
            case "dict":
                return f"{self._member(rows.object_of(form.detail))}({self._leaf()})"
            case "record":
                return f"{self._member(rows.record_of(form.detail))}(({parts}))"
            case "named":
                return f"{self._member(form.detail)}({parts})"
            case "constant":
                return self._member(form.detail)
            case "list":
                self._lists.append(parts.removesuffix(", "))
                return f"items{len(self._lists) - 1}"
        return f"{'range' if form.kind == 'range' else ''}({parts})"

    def _leaf(self, by_row: str = "") -> str:
        place = next(self._places)
        # Only the data and the generators go by row, and a batch has a few of those at most.
        flag = f"by_row & {1 << place}" if place < passing.LARGEST_INTEGER.bit_length() else "0"
        return f"{by_row}(leaf{place}, row, {flag})" if by_row else f"leaf{place}"

    def _member(self, value: Any) -> str:
        self._members[name := f"member{len(self._members)}"] = value
        return name


class _Code(compiling.Cached):
    """The user's functions are translated only if the machine code is not on disk."""

    def __init__(self, source: str, key: str, function: FunctionType, members: Any) -> None:
        scope = {"__name__": __name__}
        exec(source, scope)
        loop: Any = scope["loop"]
        loop.__qualname__ = f"loop_{key}"

        class Pipeline(compiler.Compiler):
            def compile_extra(self, loop: FunctionType) -> Any:
                scope.update(members())
                self.state.library = reclaiming.Library(self.state.targetctx.codegen(), key)
                self.state.library.enable_object_caching()
                return super().compile_extra(loop)

        super().__init__(loop, key, function.__name__.strip("_"), passes=Pipeline)
        self.is_ours = is_ours(function)

    def compile(self, signature: Any) -> Any:
        if not self.is_ours:
            self.targetctx.refresh()  # stored code may use any of Numba's library
        forced = numba.config.BOUNDSCHECK
        numba.config.BOUNDSCHECK = forced or None  # NUMBA_BOUNDSCHECK=0 would remove ours
        try:
            return super().compile(signature)
        finally:
            numba.config.BOUNDSCHECK = forced
