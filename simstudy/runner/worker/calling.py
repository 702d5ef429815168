"""Calling a process or method in a cell.

A plain function is called with one place and one replicate's data, and a batched one with lists.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from simstudy.core import streams
from simstudy.core.binding import Binding, declared_by, is_compiled
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import global_random
from simstudy.core.grid import Cell
from simstudy.core.protocol import Sample, resolve
from simstudy.core.streams import Consecutive, Generators, Place, Stream
from simstudy.numerics.compiled.verdicts import NeedsRows
from simstudy.runner.worker import batches, outputs

Truth = Mapping[str, Any]


@dataclass
class Callee:
    """A process, or a method with its scorer if it has one."""

    name: str
    bindings: list[Binding]
    seed_globals: bool = False
    built_in: bool = False
    """Such a process never fills the same array again, and takes any sequence of generators."""
    generators: Generators = field(default_factory=Generators)

    def __post_init__(self) -> None:
        self._form = "on_replicate" if is_compiled(self.bindings) else ""
        self.batched = all(binding.batched for binding in self.bindings) and not self._form
        self._takes_filled = declared_by(self.bindings[0].function, "takes_filled") is True
        self.needs_truths = self._takes_filled or len(self.bindings) > 1
        self._takes_rng = any(binding.generator for binding in self.bindings)
        self._truths: tuple[Cell | None, Truth] = None, {}

    def try_batches(self) -> None:
        """Let a compiled function take batches, until a call raises `NeedsRows`."""
        if self._form and len(self.bindings) == 1:
            self._form, self.batched = "in_machine_code", True

    @property
    def draws(self) -> bool:
        """Whether a call needs its place in a stream."""
        return self._takes_rng or self.seed_globals

    def stream(self, seed: int, common: bool, cell: Cell) -> Callable[..., Stream]:
        """Gives this process's stream in a cell, or given a method's name, that method's."""
        parameters = "" if common else self.bindings[0].key(cell)
        return functools.partial(streams.stream, seed, self.name, parameters)

    def drawing(self, cell: Cell) -> Callable[[Any], Any]:
        """Gives a `Sample` or bare data, copied in case the process fills the same array again."""
        process = self._function(cell)
        is_collection = "replicate" in self.bindings[0].given

        def draw(place: Any) -> Any:
            rng = self._rng(place)
            drawn = process(rng, replicate=place[1]) if is_collection else process(rng)
            if drawn is None:
                raise StudyError("it returned nothing: is a return statement missing?")
            return drawn if self.built_in else batches.private_copy(drawn)

        return (lambda places: batches.split(draw(places), len(places))) if self.batched else draw

    def consecutive(self, stream: Stream, replicates: range) -> Sequence[Any]:
        """The places of these replicates for a batch, or for a built-in their generators."""
        if self.built_in and not self.seed_globals:
            return Consecutive(self.generators, stream, replicates)
        return [(stream, replicate) for replicate in replicates]

    def drawing_one(self, cell: Cell) -> Callable[[Place], Any]:
        draw = self.drawing(cell)
        return (lambda place: draw([place])[0]) if self.batched else draw

    def truths(self, cell: Cell) -> Truth:
        """What a process with a method `truths` says of all the replicates of a cell."""
        binding = self.bindings[0]
        if self._truths[0] is not cell and callable(declared_by(binding.function, "truths")):
            process = resolve(binding.function, cell)
            fixed: dict[str, Any] = {}
            while isinstance(process, functools.partial):
                fixed, process = process.keywords | fixed, process.func
            self._truths = cell, process.truths(**fixed | binding.arguments(cell))
        return self._truths[1]

    def applying(self, cell: Cell) -> Callable[[Any, Any, Any], Any]:
        """Gives what a method returns, from a place, data and a truth, which it cannot change."""
        method = self._function(cell)
        copy: Callable[[Any], Any] = batches.stack if self.batched else batches.private_copy
        if self.batched and self._form:
            copy = self._stacked_arrays
        if len(self.bindings) == 1 and self._takes_filled:  # a built-in, and so batched

            def marked(place: Any, data: Any, truths: Any) -> Any:
                filled = [truth["filled"] for truth in truths if "filled" in truth]
                named = {"filled": copy(filled)} if filled else {}
                return method(self._rng(place), copy(data), **named)

            return marked
        if len(self.bindings) == 1:
            return lambda place, data, truth: method(self._rng(place), copy(data))
        if self.bindings[0].batched and not (self.batched or self._form):
            method = _singly(method)
        scorer, asks = _bound(self.bindings[1], cell), self.bindings[1].given

        def score(place: Any, data: Any, truth: Any) -> Any:
            rng = self._rng(place)
            given = {"data": copy(data)} if "data" in asks else {}
            if "truth" in asks:
                if self.batched:
                    truth = {name: [each[name] for each in truth] for name in truth[0]}
                given["truth"] = {name: copy(value) for name, value in truth.items()}
            result = method(rng, copy(data))
            failure = result.get("failure") if isinstance(result, Mapping) else None
            if failure is None:
                return scorer(rng, result, **given)
            if self.batched:
                return outputs.with_failures(scorer(rng, result, **given), failure)
            return result if outputs.is_cause(failure) else scorer(rng, result, **given)

        return score

    def _function(self, cell: Cell) -> Callable[..., Any]:
        function = _bound(self.bindings[0], cell, self._form)

        def in_machine_code(*given: Any, **named: Any) -> Any:
            try:
                return function(*given, **named)
            except NeedsRows:
                self._take_rows()

        return in_machine_code if self.batched and self._form else function

    def _stacked_arrays(self, rows: Any) -> Any:
        """Stacking would turn lists and pandas objects into arrays."""
        for row in () if type(rows) is np.ndarray else rows:
            if any(type(part) is not np.ndarray for part in (row if type(row) is tuple else [row])):
                self._take_rows()
        return batches.stack(rows)

    def _take_rows(self) -> NoReturn:
        self._form, self.batched = "on_replicate", False
        raise NeedsRows

    def _rng(self, place: Any) -> Any:
        if type(place) is Consecutive:
            return place
        if self.seed_globals:
            global_random.seed(*(place[0] if self.batched else place))
        if not self._takes_rng:
            return None
        return self.generators.at(place) if self.batched else self.generators.one(place)


def data_and_truth(drawn: Any) -> tuple[Any, Truth]:
    return (drawn.data, drawn.truth) if isinstance(drawn, Sample) else (drawn, {})


def _bound(binding: Binding, cell: Cell, form: str = "") -> Callable[..., Any]:
    function = functools.partial(binding.resolved(cell, form), **binding.arguments(cell))
    if name := binding.generator:
        return lambda rng, /, *data, **given: function(*data, **{name: rng}, **given)
    return lambda rng, /, *data, **given: function(*data, **given)


def _singly(method: Callable[..., Any]) -> Callable[..., Any]:
    """A batched method as a plain one, for a plain scorer."""
    return lambda rng, data: batches.only_row(method([rng], batches.stack([data])))
