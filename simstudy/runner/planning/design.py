"""A study's cells, processes and methods, checked against each other before any work starts."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.binding import GENERATOR_NAMES, Binding, bind_method, bind_process
from simstudy.core.errors import StudyError, suggest
from simstudy.core.grid import Cell, describe, process_of
from simstudy.core.protocol import Scored

Function = Callable[..., Any]


@dataclass(frozen=True)
class Design:
    cells: list[Cell]
    parameters: list[str]
    processes: Mapping[str, Function]
    methods: Mapping[str, Function | Scored]
    seed: int
    common_random_numbers: bool
    depends_on: Mapping[str, list[Path]]

    @functools.cached_property
    def process_bindings(self) -> dict[str, Binding]:
        return {name: bind_process(process)[0] for name, process in self.processes.items()}

    @functools.cached_property
    def method_bindings(self) -> dict[str, list[Binding]]:
        return {name: bind_method(method) for name, method in self.methods.items()}

    def process_of(self, cell: Cell) -> str:
        return process_of(cell, self.processes)

    def some_cells(self, process: str, most: int = 12) -> list[Cell]:
        cells = [cell for cell in self.cells if self.process_of(cell) == process]
        return [cells[number] for number in sorted(spread_over(len(cells), most))]

    def only(self, methods: str | Iterable[str] | None) -> "Design":
        """The design with just these methods; with all of them if none is named."""
        names = [methods] if isinstance(methods, str) else list(methods or self.methods)
        for name in names:
            if name not in self.methods:
                raise StudyError(f"The study has no method {name!r}. {suggest(name, self.methods)}")
        return replace(self, methods={n: m for n, m in self.methods.items() if n in names})

    def require_parameters(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.parameters:
                raise StudyError(
                    f"The grid has no parameter {name!r}. {suggest(name, self.parameters)}"
                )

    def check(self, used_elsewhere: Collection[str]) -> None:
        """Refuse parameters that are unused, missing or impossible."""
        for name, (method, *scorers) in self.method_bindings.items():
            if any(scorer.batched and not method.batched for scorer in scorers):
                raise StudyError(f"The method {name!r} has a batched scorer, so must be batched.")
            if method.data in GENERATOR_NAMES:
                raise StudyError(
                    f"The method {name!r} must take the data first, as in `def method(y, rng)`."
                )
        kinds_of_cell = {(self.process_of(cell), *cell): cell for cell in self.cells}
        for cell in kinds_of_cell.values():
            self._check_names(cell, used_elsewhere)
        with_options = [(t, b) for t, b in self._method_users() if b.options]
        for cell in self.cells:
            for title, binding in [self._process_user(cell), *with_options]:
                try:
                    _check_values(binding.resolved(cell), binding.arguments(cell))
                except ValueError as error:
                    raise StudyError(
                        f"In the cell {describe(cell)}, for {title}: {error}"
                    ) from None

    def _process_user(self, cell: Cell) -> tuple[str, Binding]:
        name = self.process_of(cell)
        return f"the process {name!r}", self.process_bindings[name]

    def _method_users(self) -> list[tuple[str, Binding]]:
        return [(f"the method {n!r}", b) for n, each in self.method_bindings.items() for b in each]

    def _check_names(self, cell: Cell, used_elsewhere: Collection[str]) -> None:
        users = [self._process_user(cell), *self._method_users()]
        known = [name for _, binding in users for name in (*binding.names, *binding.options)]
        where = f" in the cell {describe(cell)}" if len(self.processes) > 1 else ""
        if not any(binding.takes_all for _, binding in users):
            for name in cell:
                if name not in (*known, *used_elsewhere, "dgp"):
                    raise StudyError(
                        f"Nothing uses the parameter {name!r}{where}. {suggest(name, known)}"
                    )
        for title, binding in users:
            for name in binding.required:
                if name not in cell:
                    raise StudyError(
                        f"The grid has no {name!r}{where}, which {title} needs.{_hint(name)}"
                    )


def _hint(name: str) -> str:
    if name == "truth":
        return " Methods never see the truth: use Scored(method, scorer)."
    if name in ("random", "gen", "generator", "seed", "random_state"):
        return " To get the random generator, call the argument `rng`."
    return ""


def _check_values(function: Function, arguments: Cell) -> None:
    if isinstance(function, functools.partial):
        if not function.args:
            _check_values(function.func, function.keywords | arguments)
    elif callable(check := getattr(function, "check", None)):
        check(**arguments)


def declared_by(function: Any, name: str) -> Any:
    """An attribute of a process or method, or of the one inside a `partial`; None without it."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, name, None)


def spread_over(count: int, most: int) -> set[int]:
    """Some of `count` cells: the first, the last, and a fixed scatter that follows no axis."""
    if count <= most:
        return set(range(count))
    return {0, count - 1, *np.random.default_rng(0).choice(count, most - 2, replace=False).tolist()}
