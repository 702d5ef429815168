"""What a resampling scheme is, and the world that it makes of the data."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.core.binding import Binding
from simstudy.core.protocol import Checked, Sample, batch_form, is_batched
from simstudy.dgp.base import Generators
from simstudy.dgp.components import generator_name
from simstudy.numerics.compiled import collecting

Batch = tuple[Floats, ...]
"""Series alone, or y and X. The first axis of each is the replicate."""


class Purpose(NamedTuple):
    """What the draws are for: a test or an estimate, by a method with this trend and these lags."""

    trend: str
    estimate: bool = False
    lags: int = 0


class World(ABC):
    """What a scheme has fitted to each replicate of a batch: the process behind its draws."""

    @abstractmethod
    def take(self, rows: Integers) -> Self:
        """The worlds of these replicates."""

    @abstractmethod
    def draw(self, rngs: Generators, count: int) -> tuple[Batch, Causes]:
        """`count` draws from each replicate that does not fail, in turn, and the failures."""

    def longer(self, rngs: Generators, count: int, times: int) -> tuple[list[Batch], Causes]:
        """The same, `times` as long as the data: a batch for each way to lengthen them, if any."""
        return [], np.full(len(rngs), None)

    def blocks(self) -> tuple[Floats, Floats] | None:
        """If draws are made of blocks: how many the data hold, and their degrees of freedom."""
        return None


class Scheme(Checked, ABC):
    """A way to draw new data that are like those observed.

    `d` is how often its draws must be differenced to be stationary, or None if that is not known,
    or "chosen" if it depends on the data.
    `keeps` names the features of the data that they still have, so that no null hypothesis about
    one of those is imposed: `"autocorrelation"`, `"variance"`, `"distribution"` and the
    `"coefficients"` of a regression.
    """

    d: Any = None
    keeps: Any = ()
    fits_autoregression: Any = False

    @abstractmethod
    def fit(self, batch: Batch, purpose: Purpose) -> tuple[World, Causes]:
        """The replicates' worlds, of which those that have a failure must not be drawn from."""


@dataclass(frozen=True)
class UsersOwn(Scheme):
    """A function `f(rng, data)` that gives one draw."""

    function: Callable[..., Any]

    def fit(self, batch: Batch, purpose: Purpose) -> tuple[World, Causes]:
        return _UsersWorld(self.function, batch), np.full(len(batch[0]), None)


@dataclass(frozen=True)
class _UsersWorld(World):
    function: Callable[..., Any]
    batch: Batch

    def take(self, rows: Integers) -> Self:
        return replace(self, batch=tuple(part[rows] for part in self.batch))

    def draw(self, rngs: Generators, count: int) -> tuple[Batch, Causes]:
        def repeated(row: int) -> Batch:
            function, rng = self.function, rngs[row]
            if is_batched(function) and not hasattr(function, "on_batch"):
                return _as_parts(function([rng] * count, replicate(self.batch, row)))
            return _as_parts([function(rng, replicate(self.batch, row)) for _ in range(count)])

        return joined(*one_by_one(repeated, len(rngs)))


def draws_of(process: Callable[..., Any], rngs: Generators, n: int) -> Batch:
    """A replicate from each generator, of length n unless the process has its own."""
    generator, binding = generator_name("the null", process), Binding(process, takes_data=False)
    length = {"n": n} if "n" in binding.names else {}
    if is_batched(process):
        return _as_parts(batch_form(process)(**{generator: rngs}, **length))
    return _as_parts([copy.deepcopy(process(**{generator: rng}, **length)) for rng in rngs])


def replicate(batch: Batch, row: int) -> Any:
    """A copy of one replicate's data, as a user's function gets them."""
    data = tuple(part[row].copy() for part in batch)
    return data[0] if len(data) == 1 else data


def one_by_one(call: Callable[[int], Any], count: int) -> tuple[list[Any], Causes]:
    """The result for each row, or None and the failure."""
    results, errors = collecting.of_each(call, count)
    failure = np.full(count, None, dtype=object)
    for row, error in errors.items():
        failure[row] = collecting.cause(error)
    return results, failure


def joined(batches: Sequence[Batch | None], failure: Causes) -> tuple[Batch, Causes]:
    return tuple(map(np.concatenate, zip(*filter(None, batches), strict=True))), failure


def _as_parts(drawn: Any) -> Batch:
    """What a process gave for many generators, stacked or in a list, as a batch."""
    if isinstance(drawn, list):
        drawn = [each.data if isinstance(each, Sample) else each for each in drawn]
        if isinstance(drawn[0], tuple):
            drawn = tuple(zip(*drawn, strict=True))
    elif isinstance(drawn, Sample):
        return _as_parts(drawn.data)
    parts = drawn if isinstance(drawn, tuple) else (drawn,)
    return tuple(np.ascontiguousarray(part, dtype=np.float64) for part in parts)
