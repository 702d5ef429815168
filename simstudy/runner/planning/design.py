"""A study's cells, processes and methods, checked against each other before any work starts."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.binding import (
    GENERATOR_NAMES,
    Binding,
    bind_method,
    bind_process,
    collection_size,
)
from simstudy.core.errors import StudyError, suggest
from simstudy.core.fingerprints.home import Home
from simstudy.core.grid import Cell, describe, process_of
from simstudy.core.protocol import Scored
from simstudy.runner.planning.precision import MAX_REPLICATES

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
    home: Home = field(default_factory=Home)
    where: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """For a method that is left out of some cells, the numbers of the others."""
    most: Mapping[str, int] = field(default_factory=dict)
    """For a method that has a number of replicates of its own, that number."""

    @functools.cached_property
    def limits(self) -> dict[str, list[int]]:
        """For each method of either kind, the most replicates that it gets in each cell."""
        return {
            name: [most if self.applies(name, cell) else 0 for cell in range(len(self.cells))]
            for name in self.methods
            if name in self.where or name in self.most
            for most in [self.most.get(name, MAX_REPLICATES)]
        }

    @functools.cached_property
    def most_replicates(self) -> int | None:
        """How many there are to draw, if a process is a collection of series."""
        sizes = (collection_size(process) for process in self.processes.values())
        return min(filter(None, sizes), default=None)

    @functools.cached_property
    def process_bindings(self) -> dict[str, Binding]:
        return {name: bind_process(process)[0] for name, process in self.processes.items()}

    @functools.cached_property
    def method_bindings(self) -> dict[str, list[Binding]]:
        return {name: bind_method(method) for name, method in self.methods.items()}

    def process_of(self, cell: Cell) -> str:
        return process_of(cell, self.processes)

    def applies(self, method: str, cell: int) -> bool:
        return method not in self.where or cell in self.where[method]

    def texts_for(self, bindings: list[Binding]) -> set[str]:
        """The strings of the grid that reach these functions."""
        everything = dict.fromkeys(self.parameters)
        names = {n for b in bindings for n in (*b.arguments(everything), *b.options)}
        return {v for name in names for cell in self.cells if isinstance(v := cell.get(name), str)}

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
        kinds_of_cell = {
            (self.process_of(cell), *cell, *(number in own for own in self.where.values())): number
            for number, cell in enumerate(self.cells)
        }
        for number in kinds_of_cell.values():
            self._check_names(number, used_elsewhere)
        with_options = [(n, b) for n, b in self._all_method_bindings() if b.options]
        for number, cell in enumerate(self.cells):
            methods = self._method_users(with_options, number)
            for title, binding in [self._process_user(cell), *methods]:
                try:
                    _check_values(binding.resolved(cell), binding.arguments(cell))
                except ValueError as error:
                    raise StudyError(
                        f"In the cell {describe(cell)}, for {title}: {error}"
                    ) from None

    def _process_user(self, cell: Cell) -> tuple[str, Binding]:
        name = self.process_of(cell)
        return f"the process {name!r}", self.process_bindings[name]

    def _all_method_bindings(self) -> list[tuple[str, Binding]]:
        return [(name, binding) for name, own in self.method_bindings.items() for binding in own]

    def _method_users(
        self, bindings: list[tuple[str, Binding]], cell: int
    ) -> list[tuple[str, Binding]]:
        return [(f"the method {name!r}", b) for name, b in bindings if self.applies(name, cell)]

    def _check_names(self, number: int, used_elsewhere: Collection[str]) -> None:
        cell, methods = self.cells[number], self._all_method_bindings()
        users = [self._process_user(cell), *methods]
        known = [name for _, binding in users for name in (*binding.names, *binding.options)]
        where = f" in the cell {describe(cell)}" if len(self.processes) > 1 else ""
        if not any(binding.takes_all for _, binding in users):
            for name in cell:
                if name not in (*known, *used_elsewhere, "dgp"):
                    raise StudyError(
                        f"Nothing uses the parameter {name!r}{where}. {suggest(name, known)}"
                    )
        for title, binding in [self._process_user(cell), *self._method_users(methods, number)]:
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


def spread_over(count: int, most: int) -> set[int]:
    """Some of `count` cells: the first, the last, and a fixed scatter that follows no axis."""
    if count <= most:
        return set(range(count))
    return {0, count - 1, *np.random.default_rng(0).choice(count, most - 2, replace=False).tolist()}
