"""Filling a function's arguments by name from a cell."""

import functools
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from simstudy.core.errors import StudyError
from simstudy.core.grid import Cell, identity, plain_value
from simstudy.core.protocol import Scored, batch_form, is_batched, params_in, resolve

GENERATOR_NAMES = ("rng", "rngs")


class Binding:
    """What one function asks for. `given` names the arguments that are not parameters."""

    def __init__(
        self, function: Callable[..., Any], *, takes_data: bool, given: Collection[str] = ()
    ) -> None:
        self.function = function
        self.batched = is_batched(function)
        self.options = params_in(function)
        arguments = _arguments(function)
        self.data = arguments.pop(0).name if takes_data and arguments else None
        self.takes_all = any(a.kind is a.VAR_KEYWORD for a in arguments)
        fixed = function.keywords if isinstance(function, functools.partial) else {}
        named = {
            a.name: a.default
            for a in arguments
            if a.kind in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY) and a.name not in fixed
        }
        self.generator = next((name for name in GENERATOR_NAMES if name in named), None)
        self.given = [name for name in given if name in named]
        self._fixed = {*fixed, *given, "dgp"} - named.keys()
        self.names = [name for name in named if name not in (self.generator, *given)]
        self.required = [n for n in self.names if named[n] is inspect.Parameter.empty]
        self.required += sorted(self.options)
        self.defaults = {}
        for name in self.names:
            with suppress(StudyError):  # no default, or one that a grid could not hold
                self.defaults[name] = plain_value(name, named[name])
        # A default with rounding error is not the clean value that a grid would pass.
        self._at_default = {
            name: value
            for name, value in self.defaults.items()
            if name not in self.options and isinstance(named[name], type(value) | int | float)
            if value == named[name]
        }
        self._resolved: dict[str, Callable[..., Any]] = {}

    def arguments(self, cell: Cell) -> Cell:
        if self.takes_all:
            return {name: value for name, value in cell.items() if name not in self._fixed}
        return {name: cell[name] for name in self.names if name in cell}

    def takes(self, cell: Cell) -> Cell:
        """The cell's values that reach the function, as arguments or through a `Param`."""
        return self.arguments(cell) | {name: cell[name] for name in self.options}

    def key(self, cell: Cell, text: Callable[[Any], str] = identity) -> str:
        """The same for all cells in which the function gets values that have the same `text`."""
        defaults = self._at_default
        return ",".join(
            f"{name}={text(value)}"
            for name, value in sorted(self.takes(cell).items())
            if name not in defaults or text(defaults[name]) != text(value)
        )

    def resolved(self, cell: Cell, form: str = "") -> Callable[..., Any]:
        """The function with this cell's values in place of its `Param`s."""
        if not self.options:
            return batch_form(self.function, form)
        key = repr([form, *(cell[name] for name in self.options)])
        if key not in self._resolved:
            self._resolved[key] = batch_form(resolve(self.function, cell), form)
        return self._resolved[key]


def bind_process(process: Callable[..., Any]) -> list[Binding]:
    given = ("replicate",) if collection_size(process) else ()
    return [Binding(process, takes_data=False, given=given)]


def declared_by(function: Any, name: str) -> Any:
    """An attribute of a process or method, or of the one inside a `partial`; None without it."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, name, None)


def is_compiled(bindings: list[Binding]) -> bool:
    """Whether it is a function of one replicate under `@compiled`, with no batched scorer."""
    is_under = declared_by(bindings[0].function, "in_machine_code") is not None
    return is_under and not any(scorer.batched for scorer in bindings[1:])


def collection_size(process: Any) -> int | None:
    """A process with a number of `replicates` is a list of data, and is told which to give."""
    size = declared_by(process, "replicates")
    return (
        size if type(size) is int and "replicate" in inspect.signature(process).parameters else None
    )


def bind_method(method: Callable[..., Any] | Scored) -> list[Binding]:
    """The binding of a method, and then that of its scorer if it has one."""
    if isinstance(method, Scored):
        scorer = Binding(method.scorer, takes_data=True, given=("truth", "data"))
        return [Binding(method.method, takes_data=True), scorer]
    return [Binding(method, takes_data=True)]


def name_of(function: Any) -> str:
    if isinstance(function, functools.partial | Scored):
        return name_of(function.method if isinstance(function, Scored) else function.func)
    return getattr(function, "__name__", type(function).__name__)


def description(function: Any) -> str:
    """How a report names a process or method: the same in every run, so with no addresses."""
    if isinstance(function, Scored):
        return f"{description(function.method)}, scored by {description(function.scorer)}"
    text = repr(function)
    return name_of(function) if " at 0x" in text or len(text) > 400 else text


def _arguments(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # written in C, so it asks for nothing by name
        return []
