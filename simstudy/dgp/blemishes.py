"""Gaps and outliers, added to the series of any process."""

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.binding import GENERATOR_NAMES, declared_by, name_of
from simstudy.core.errors import OptionError
from simstudy.core.protocol import Checked, Sample, batch_form, is_batched, params_in
from simstudy.dgp.components import without_partial
from simstudy.dgp.parameters import MAX_LENGTH, brief


def with_gaps(process: Callable[..., Any], share: float, run: int = 1) -> "WithGaps":
    """A process whose series have missing values (NaN), at random places.

    The other points are those that the process gives alone. The first and last are never missing,
    and runs touch each other only if there is no room to keep them apart.

    Parameters
    ----------
    process : callable
        Any process. Each of several series gets its own gaps, and of `(y, X)` only y gets any. A
        future that `with_future` holds back has none.
    share : float or Param
        The share of the points that is missing, below 1. The number of runs is rounded up or down
        at random, so that this share holds on average.
    run : int or Param
        The length of each gap.

    Returns
    -------
    callable
        A process with the same parameters and truths.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> y = dgp.with_gaps(dgp.random_walk, 0.1, run=6)(np.random.default_rng(1), n=120)
    >>> print(np.isnan(y).sum())
    12
    """
    return WithGaps(without_partial(process), share, run)


def with_outliers(process: Callable[..., Any], share: float, size: float) -> "WithOutliers":
    """A process whose series have additive outliers, at random places.

    The other points are those that the process gives alone, so an outlier has no lasting effect.
    For large shocks that last, give the process heavy-tailed `innovations`.

    Parameters
    ----------
    process : callable
        Any process. Each of several series gets its own outliers, and of `(y, X)` only y gets any.
        A future that `with_future` holds back has none.
    share : float or Param
        The share of the points that is moved. Their number is rounded up or down at random, so
        that this share holds on average.
    size : float or Param
        How far each is moved, in the units of the data. Up and down are equally likely.

    Returns
    -------
    callable
        A process with the same parameters and truths.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> y = dgp.with_outliers(dgp.white_noise, 0.05, size=20)(np.random.default_rng(1), n=100)
    >>> print((abs(y) > 10).sum())
    5
    """
    return WithOutliers(without_partial(process), share, size)


@dataclass(frozen=True, repr=False, eq=False)
class Blemished(Checked, ABC):
    """A process that draws as another does, and then alters some of the points."""

    process: Callable[..., Any]
    share: float
    maker: ClassVar[str]

    @abstractmethod
    def alter(self, rng: np.random.Generator, y: Floats) -> None:
        """Change one series in place."""

    def check_options(self) -> None:
        if not callable(self.process):
            raise OptionError(f"{self.maker} needs a process, not {brief(self.process)}.")
        options.number("share", self.share, 0, 1)

    def __call__(self, *values: Any, **named: Any) -> Any:
        call = self.__signature__.bind(*values, **named)
        rng = call.arguments[self._generator or "rng"]
        if not self._generator:
            del call.arguments["rng"]
            call = inspect.signature(self.process).bind(**call.arguments)
        if isinstance(rng, np.random.Generator):
            return self._altered(rng, self.process(*call.args, **call.kwargs))
        return self._altered(rng, batch_form(self.process)(*call.args, **call.kwargs))

    def using(self, **fixed: Any) -> Self:
        """The same, with some parameters of a built-in process fixed."""
        if not hasattr(self.process, "using"):
            raise OptionError(f"{self.__name__} is not built in: use functools.partial on it.")
        return dataclasses.replace(self, process=self.process.using(**fixed))

    def truths(self, **parameters: Any) -> dict[str, Any]:
        return self.process.truths(**parameters) if hasattr(self.process, "truths") else {}

    def check(self, **parameters: Any) -> None:
        if hasattr(self.process, "check"):
            self.process.check(**parameters)

    @property
    def batched(self) -> bool:
        return is_batched(self.process)

    @property
    def replicates(self) -> int | None:
        """How many there are, if the process is a collection of real series."""
        return declared_by(self.process, "replicates")

    @property
    def __name__(self) -> str:
        return name_of(self.process)

    @property
    def __signature__(self) -> inspect.Signature:
        """That of the process, which gains a generator if it has none."""
        signature = inspect.signature(self.process)
        if self._generator:
            return signature
        rng = inspect.Parameter("rng", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        return signature.replace(parameters=[rng, *signature.parameters.values()])

    def __repr__(self) -> str:
        own = [f"{f.name}={getattr(self, f.name)!r}" for f in dataclasses.fields(self)[1:]]
        return f"dgp.{self.maker}({brief(self.process)}, {', '.join(own)})"

    @property
    def _generator(self) -> str | None:
        taken = inspect.signature(self.process).parameters
        return next((name for name in GENERATOR_NAMES if name in taken), None)

    def _altered(self, rng: Any, drawn: Any) -> Any:
        """A copy of one replicate or, for a list of generators, of a batch."""
        if unfilled := params_in(self):
            raise OptionError(f"{self!r} needs a grid to give it {', '.join(sorted(unfilled))}.")
        if isinstance(drawn, Sample):
            return Sample(self._altered(rng, drawn.data), drawn.truth)
        if isinstance(drawn, tuple):
            return self._altered(rng, drawn[0]), *drawn[1:]
        single = isinstance(rng, np.random.Generator)
        if isinstance(drawn, list) and not single:
            return [self._altered(*pair) for pair in zip(rng, drawn, strict=True)]
        values = np.array(drawn, dtype=np.float64)
        for own, replicate in [(rng, values)] if single else zip(rng, values, strict=True):
            for y in np.atleast_2d(replicate.T):
                self.alter(own, y)
        if not hasattr(drawn, "iloc"):
            return values
        labelled = drawn.astype(float)
        labelled.iloc[:] = values
        return labelled


@dataclass(frozen=True, repr=False, eq=False)
class WithGaps(Blemished):
    """See `with_gaps`."""

    run: int
    maker = "with_gaps"

    def check_options(self) -> None:
        super().check_options()
        options.whole_number("run", self.run, 1, MAX_LENGTH)
        if self.share == 1:
            raise OptionError("share must be below 1, or no point would be left.")

    def alter(self, rng: np.random.Generator, y: Floats) -> None:
        n, run = len(y), int(self.run)
        if self.share and run > n - 2:
            raise OptionError(f"a gap of {run} does not fit inside a series of {n} points.")
        if runs := min(int(self.share * n / run + rng.random()), (n - 2) // run):
            # Each run follows one of the points that are kept, and the earlier runs push it on.
            follows = np.sort(np.resize(rng.permutation(n - runs * run - 1), runs))
            y[np.repeat(follows + 1, run) + np.arange(runs * run)] = np.nan


@dataclass(frozen=True, repr=False, eq=False)
class WithOutliers(Blemished):
    """See `with_outliers`."""

    size: float
    maker = "with_outliers"

    def check_options(self) -> None:
        super().check_options()
        options.number("size", self.size, 0)

    def alter(self, rng: np.random.Generator, y: Floats) -> None:
        places = rng.permutation(len(y))[: int(self.share * len(y) + rng.random())]
        y[places] += np.where(rng.random(len(places)) < 0.5, -self.size, self.size)
