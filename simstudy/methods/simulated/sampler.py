"""A method's chosen outputs on the draws from a bootstrap's worlds."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import STOP_A_RUN
from simstudy.dgp.resampling.base import World
from simstudy.methods.failures import worked
from simstudy.methods.multivariate.vector_autoregression import VAR
from simstudy.methods.shapes import Batch
from simstudy.methods.simulated.base import VALUES_AT_A_TIME, mostly_failed
from simstudy.methods.simulated.var_draws import responses_alone
from simstudy.methods.wrapping import apply
from simstudy.numerics.conventions import IMPULSES

LONG_VALUES = 64
"""How many times the data's length the long draws have together. The world's value then errs by an
eighth of the estimate's error, which costs an interval under half a point of coverage."""
# A long draw has about this many points, within 4 to 16 times the data's length. An estimate's bias
# matters less in longer data, and a method may need time and memory in the square of the length.
_LONG_LENGTH, _FEWEST_TIMES, _MOST_TIMES = 4000, 4, 16
# Both in units of the draws' spread. The gap of an estimate that settles is at most about 0.55,
# and that of one whose law is the same at every length is 1.
_SETTLED = 0.8
_WITHIN_ERROR = 2.5 / LONG_VALUES**0.5


@dataclass(frozen=True)
class Sampler:
    """`observed` has the wanted outputs on the data, each of which brings its labels.

    Values have the shape (rows, labels, draws), with the labels of all those outputs end to end.
    """

    method: Callable[..., Any]
    named: Mapping[str, Any]
    observed: Outputs
    n: int
    size: int  # how many numbers one replicate's data hold

    def only(self, names: Sequence[str]) -> "Sampler":
        return replace(self, observed={name: self.observed[name] for name in names})

    @cached_property
    def width(self) -> int:
        return sum(map(width_of, self.observed.values()))

    @cached_property
    def _only_responses(self) -> bool:
        return type(self.method) is VAR and [*self.observed] == [IMPULSES[self.method.impulse]]

    def draws(self, world: World, rngs: Sequence[Any], count: int) -> tuple[Floats, Causes]:
        """The values on `count` draws, NaN where the method failed, and each row's failure."""
        drawn = np.full((len(rngs), self.width, count), np.nan)
        causes = np.full((len(rngs), count), None, dtype=object)
        # Where a call costs little, small arrays win: they spare the system mapping fresh memory.
        at_a_time = VALUES_AT_A_TIME // 4 if self._only_responses else VALUES_AT_A_TIME
        failure, step = np.full(len(rngs), None), max(at_a_time // self.size, 1)
        for first in range(0, count, step):
            some = slice(first, first + step)
            data, failed = world.draw(rngs, min(step, count - first))
            if (good := worked(failed)).any():
                rows = slice(None) if good.all() else good
                drawn[rows, :, some], causes[rows, some] = self.on(
                    data, [*itertools.compress(rngs, good)]
                )
            failure[~good] = "the scheme failed: " + failed[~good]
        for row in np.flatnonzero(worked(failure) & ~worked(causes).all(axis=1)):
            failure[row] = mostly_failed(causes[row], "bootstrap draws")
        return drawn, failure

    def on(self, data: Batch, rngs: Sequence[Any]) -> tuple[Floats, Causes]:
        """The values on an equal number of draws for each generator, and each draw's failure."""
        count = len(data[0]) // len(rngs)
        values, failure = self._values(data, [rng for rng in rngs for _ in range(count)])
        return values.reshape(len(rngs), count, -1).swapaxes(1, 2), failure.reshape(-1, count)

    def _values(self, data: Batch, rngs: Sequence[Any]) -> tuple[Floats, Causes]:
        if self._only_responses and data[0].ndim == 3:
            values = responses_alone(self.method, data[0])
            if values is not None:
                return values, np.full(len(values), None)
        outputs = apply(self.method, data, rngs, self.named)
        failure = outputs.pop("failure")
        if outputs.keys() == {"value"}:
            outputs = dict.fromkeys(self.observed, outputs["value"])
        parts = [
            _aligned(outputs.get(name), observed, len(failure))
            for name, observed in self.observed.items()
        ]
        values = np.hstack(parts)
        values[~worked(failure)] = np.nan
        failure[worked(failure) & np.isnan(values).all(axis=1)] = "its output is NaN"
        return values, failure

    def truth(self, world: World, rngs: Sequence[Any], estimate: Floats, spread: Floats) -> Floats:
        """The value around which a world's draws vary, or NaN where no long draw can tell.

        It is the method's mean value on long draws, if they agree with each other and with shorter
        ones, beside the `spread` at the data's length. Those of a date or a sum do not.
        """
        times = min(max(_LONG_LENGTH // self.n, _FEWEST_TIMES), _MOST_TIMES)
        truth, closest = np.full(estimate.shape, np.nan), np.full(estimate.shape, np.inf)
        medium = self._on_longer(world, rngs, LONG_VALUES // 2, round(times**0.5))
        long = self._on_longer(world, rngs, LONG_VALUES, times)
        with np.errstate(all="ignore"):  # an explosive world overflows
            for shorter, longer in zip(medium, long, strict=False):
                value = mean_of(longer)
                variance = mean_of((longer - value[:, :, None]) ** 2)
                gap = np.sqrt(variance + (mean_of(shorter) - value) ** 2)
                truth = np.where(gap < closest, value, truth)
                closest = np.fmin(gap, closest)
            # Many estimates are exactly the world's value, and so better than its simulation.
            alike = np.abs(truth - estimate) <= _WITHIN_ERROR * spread
        return np.where(alike, estimate, np.where(closest > _SETTLED * spread, np.nan, truth))

    def _on_longer(self, world: World, rngs: Sequence[Any], total: int, times: int) -> list[Floats]:
        """For each way of lengthening them, the values on draws of `total` lengths together."""
        n = {"n": self.n * times} if self.named.get("n") == self.n else {}
        sampler, count = replace(self, named={**self.named, **n}), math.ceil(total / times)
        found: dict[int, Floats] = defaultdict(
            lambda: np.full((len(rngs), self.width, count), np.nan)
        )
        step = max(VALUES_AT_A_TIME // (self.size * times), 1)
        for first in range(0, count, step):
            ways, failure = world.longer(rngs, min(step, count - first), times)
            good = worked(failure)
            for way, data in enumerate(ways):
                try:
                    with np.errstate(all="ignore"):
                        values, _ = sampler.on(data, [*itertools.compress(rngs, good)])
                except STOP_A_RUN:
                    raise
                except (ValueError, LookupError):  # a batched method that is written for one length
                    return []
                found[way][good, :, first : first + step] = values
        return list(found.values())


def width_of(output: Any) -> int:
    return math.prod(output.shape[1:])


def mean_of(values: Floats) -> Floats:
    """Along the last axis, leaving out what is not finite."""
    if (given := np.isfinite(values)).all():
        return values.sum(axis=-1) / values.shape[-1]
    count = given.sum(axis=-1)
    return np.where(given, values, 0).sum(axis=-1) / np.where(count > 0, count, np.nan)


def _aligned(output: Any, observed: Any, count: int) -> Floats:
    """An output at the labels that it has on the data, which may be fewer than on a draw."""
    if isinstance(output, pd.DataFrame) and isinstance(observed, pd.DataFrame):
        if not output.columns.equals(observed.columns):
            output = output.reindex(columns=observed.columns)
        output = output.to_numpy()
    elif (
        output is None or output.size != count * width_of(observed) or output.ndim != observed.ndim
    ):
        return np.full((count, width_of(observed)), np.nan)
    return np.asarray(output, dtype=float).reshape(count, -1)
