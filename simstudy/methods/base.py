"""The contract of every built-in method: its data in, its outputs and failures out."""

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from simstudy.core.arrays import Causes, Outputs
from simstudy.core.calendars import filled_in, unbroken_index
from simstudy.core.errors import CompileError, OptionError, UnusableSeriesError
from simstudy.core.protocol import Checked
from simstudy.methods.failures import only_row, spread, worked
from simstudy.methods.missing import all_finite, unusable
from simstudy.methods.shapes import Batch, as_numbers, as_pairs, as_rows, as_several, is_pair

Seed = np.random.Generator | int | None

_KINDS = {"series": "one series", "several": "several series, (n, k)", "pair": "the pair (y, X)"}
_EITHER = inspect.Parameter.POSITIONAL_OR_KEYWORD


class _OnInstances(property):
    """A property that the class itself lacks, so that `help` shows the class's own options."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return None if instance is None else super().__get__(instance, owner)


class Method(Checked, ABC):
    """The base of every built-in method: a frozen dataclass of options that is called on data.

    One replicate's data give a dict of outputs, or raise `SimstudyError` with the cause. A batch
    has one more leading axis, and gives a dict of arrays whose `failure` entry names the cause for
    each unusable replicate. The dates of a pandas object must run forward, with none absent. A
    subclass declares the attributes below and writes `compute`.

    Attributes
    ----------
    takes : tuple of str
        What one replicate's data may be: `"series"` of shape (n,), `"several"` of shape (n, k)
        with a variable in each column, or `"pair"` for (y, X).
    takes_gaps : bool
        Whether `compute` may be given series with missing values (NaN). They may be anywhere, at
        either end too, but each series has at least one value and regressors are complete. Any
        other method refuses such a series, and names `Fill`.
    takes_filled : bool
        Whether `compute` is told, as `filled`, which points the file reader filled in, if any.
    random : bool
        Whether it draws random numbers. A study then gives it each replicate's generator.
    tail : str or None
        Which values of a test's `statistic` reject: `"lower"`, `"upper"` or `"both"`.
    null_differences : int or None
        How often data must be differenced to be stationary under a test's null hypothesis.
    null_restricts : str or None
        What else that hypothesis restricts: `"autocorrelation"`, `"variance"` or `"distribution"`.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from simstudy import methods
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Rises(methods.Method):
    ...     lag: int = 1
    ...
    ...     def compute(self, rows):
    ...         return {"share": (rows[:, self.lag :] > rows[:, : -self.lag]).mean(axis=1)}
    >>> Rises()([1, 2, 1, 3, 4])
    {'share': 0.75}
    """

    batched: ClassVar[bool] = True
    # Typed loosely, so that a subclass may give any of these as a property or an option.
    takes: Any = ("series",)
    takes_gaps: Any = False
    takes_filled: Any = False
    random: Any = False
    tail: Any = None
    null_differences: Any = None
    null_restricts: Any = None

    def __new__(cls, *given: Any, **named: Any) -> Self:
        if given and vars(cls).get("__match_args__") == ():  # a dataclass of keywords alone
            name = cls.__name__
            raise OptionError(
                f"{name} takes its options by name, and is then called on data: {name}(...)(y)."
            )
        return super().__new__(cls)

    @abstractmethod
    def compute(self, *data: Any, **named: Any) -> Outputs:
        """The outputs for a batch of contiguous data, which must be left unchanged.

        The data are finite, but for the missing values of a method that `takes_gaps`.
        It gets `rows`, or `y` and `X` of shape (replicates, n, regressors), and if it is random a
        list `rngs`. Give a `failure` entry for replicates that cannot be used, or raise when none
        can. A replicate's outputs must not depend on the others, to the last bit.
        """

    def __call__(self, y: Any, rng: Seed | Sequence[Seed] = None, **named: Any) -> Outputs:
        batch, single = self.as_batch(y)
        if not single:
            return self._compute_usable(batch, rng, named)
        if self.takes_filled and (filled := filled_in(y[0] if is_pair(y) else y)) is not None:
            named["filled"] = filled[None]
        self.require_usable(batch)
        if self.random:
            named["rngs"] = as_generators(rng, batch)
        return only_row(self._computed(batch, named))

    @_OnInstances
    def __signature__(self) -> inspect.Signature:
        """What a study fills in by name: `rng` if it is random, and what `parameters` lists."""
        rng = inspect.Parameter("rng", _EITHER, default=None)
        drawn = [rng] if self.random else []
        return inspect.Signature([inspect.Parameter("y", _EITHER), *drawn, *self.parameters()])

    def parameters(self) -> list[inspect.Parameter]:
        """The keyword-only arguments that `compute` takes from a cell, for a function inside."""
        return []

    def on_batch(self, y: Any, rng: Seed | Sequence[Seed] = None, **named: Any) -> Outputs:
        """What a study calls: the first axis of the data is known to be the replicate."""
        return self._compute_usable(self.as_batch(y, stacked=True)[0], rng, named)

    def as_batch(self, data: Any, stacked: bool = False) -> tuple[Batch, bool]:
        """The data as `compute` gets them, and whether they were one replicate's."""
        if not isinstance(data, np.ndarray):
            for part in data if isinstance(data, tuple | list) and len(data) == 2 else (data,):
                unbroken_index(part)
        takes = self.takes
        if (stacked or "pair" in takes) and is_pair(data):
            kind = "pair"
        elif stacked:
            data = as_numbers(data)
            if data.ndim not in (2, 3):
                raise self._refusal(f"data of shape {data.shape[1:]}")
            if data.shape[2:] == (1,) and "several" not in takes:
                data = data[:, :, 0]
            kind = "series" if data.ndim == 2 else "several"
        elif "series" in takes and "several" in takes:
            kind = "several" if isinstance(data, pd.DataFrame) or np.ndim(data) == 3 else "series"
        else:
            kind = "series" if "series" in takes else "several" if "several" in takes else "pair"
        if kind not in takes:
            raise self._refusal(_KINDS[kind])
        if kind == "pair":
            y, X, single = as_pairs(data)
            if single and stacked:
                raise self._refusal("a pair whose y is one number")
            return (y, X), single
        rows, single = as_rows(data) if kind == "series" else as_several(data)
        return (rows,), single

    def unusable(self, batch: Batch) -> Causes:
        """A failure for each replicate with values that this method cannot take."""
        return unusable(batch, self.takes_gaps)

    def require_usable(self, batch: Batch) -> None:
        """Raise the failure that `unusable` gives a batch of one."""
        if not all_finite(batch) and (cause := self.unusable(batch)[0]):
            raise UnusableSeriesError(cause)

    def _refusal(self, given: str) -> UnusableSeriesError:
        wanted = " or ".join(_KINDS[kind] for kind in self.takes)
        return UnusableSeriesError(f"{type(self).__name__} takes {wanted}, and was given {given}")

    def _computed(self, batch: Batch, named: dict[str, Any]) -> Outputs:
        outputs, count = self.compute(*batch, **named), (len(batch[0]),)
        for name, values in outputs.items():
            if name != "failure" and np.shape(values)[:1] != count:
                raise CompileError(  # which stops a run
                    f"{type(self).__name__} gave {name!r} with shape {np.shape(values)} for "
                    f"{count[0]} replicates. `compute` gets a batch, with a replicate in each row. "
                    "For a @compiled function of one replicate, call `f.on_batch(rows)`."
                )
        return outputs

    def _compute_usable(
        self, batch: Batch, rng: Seed | Sequence[Seed], named: dict[str, Any]
    ) -> Outputs:
        failure = self.unusable(batch)
        usable = worked(failure)
        if not usable.any():
            return {"failure": failure}
        if self.random:
            rngs = zip(as_generators(rng, batch), usable, strict=True)
            named["rngs"] = [each for each, wanted in rngs if wanted]
        if not usable.all():
            batch = tuple(part[usable] for part in batch)
            if self.takes_filled and "filled" in named:
                named["filled"] = named["filled"][usable]
        try:
            outputs = self._computed(batch, named)
        except UnusableSeriesError as error:
            outputs = {"failure": str(error)}
        failure[usable] = outputs.pop("failure", None)
        return {name: spread(values, usable) for name, values in outputs.items()} | {
            "failure": failure
        }


def as_generators(rng: Seed | Sequence[Seed], batch: Batch) -> list[np.random.Generator]:
    """A generator for each replicate, from one seed or generator, or from one for each."""
    count = len(batch[0])
    if rng is None:  # repeatable, and yet not the same numbers for every series
        rng = [int.from_bytes(hashlib.sha256(row).digest()) for row in batch[0]]
    seeds = rng if isinstance(rng, Sequence) else [rng] * count
    if len(seeds) != count:
        raise OptionError(f"rng holds {len(seeds)} generators, for {count} replicates.")
    return [np.random.default_rng(seed) for seed in seeds]
