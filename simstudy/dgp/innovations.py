"""The shocks that drive a process. Each kind has mean 0 and variance 1, before `sigma`."""

import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, suggest
from simstudy.core.protocol import Checked
from simstudy.core.streams import Consecutive
from simstudy.dgp.base import Generators
from simstudy.dgp.parameters import brief, numbers
from simstudy.dgp.portable import log

MAX_BURN_IN = 20_000
_LARGE_BATCH = 1000


@dataclass(frozen=True)
class Innovations(Checked, ABC):
    """A law for shocks of mean 0 and variance 1. For a new one, subclass it and write `fill`.

    Set `independent = False` on a class whose shocks depend on each other.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> class Signs(dgp.Innovations):
    ...     def fill(self, rng, row):
    ...         row[:] = np.where(rng.random(len(row)) < 0.5, -1, 1)
    >>> dgp.random_walk(rng, n=4, innovations=Signs())
    array([1., 2., 1., 2.])
    """

    independent: ClassVar[bool] = True

    @abstractmethod
    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        """Write shocks into `row`. A longer row starts with the same values."""

    def draw(self, rngs: Generators, size: int) -> Floats:
        """A row of `size` shocks for each generator."""
        rows = np.empty((len(rngs), size))
        for position, rng in enumerate(rngs):
            self.fill(rng, rows[position])
        return rows

    def draw_several(self, rngs: Generators, size: int, count: int) -> Floats:
        """`count` independent columns for each generator, which start the same at any `size`."""
        if self.independent:
            return self.draw(rngs, size * count).reshape(len(rngs), size, count)
        others = [
            [np.random.default_rng(int(2**53 * rng.random())) for rng in rngs]
            for _ in range(count - 1)
        ]
        return np.stack([self.draw(each, size) for each in (rngs, *others)], axis=-1)

    def over(self, n: int) -> "Innovations":
        """These shocks for a series of n points, if their law depends on the place in it."""
        return self

    def after(self, unseen: int) -> "Innovations":
        """These shocks for a process that draws `unseen` of them before its first point."""
        return self


@dataclass(frozen=True)
class Normal(Innovations):
    """Independent normal shocks, which are the default. By name, `"normal"`.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.white_noise(rng, n=3, innovations=dgp.Normal()).round(2)
    array([0.35, 0.82, 0.33])
    """

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        rng.standard_normal(out=row)

    def draw(self, rngs: Generators, size: int) -> Floats:
        # The same numbers come faster from machine code, but not by enough to load Numba for it,
        # nor to compile for a small study.
        if (
            isinstance(rngs, Consecutive)
            and rngs.untouched
            and len(rngs.batch) > _LARGE_BATCH
            and type(self) is Normal
            and "numba" in sys.modules
        ):
            from simstudy.dgp import normals

            if normals.agree_with_numpy():
                return normals.draw(rngs, size)
        return super().draw(rngs, size)


@dataclass(frozen=True)
class StudentT(Innovations):
    """Independent Student t shocks, scaled to variance 1. By name, `"t3"`, `"t5"` and so on.

    Parameters
    ----------
    df : float
        The degrees of freedom, above 2.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.white_noise(rng, n=3, innovations=dgp.StudentT(3)).round(2)
    array([ 0.16, -0.59, -0.27])
    """

    df: float = 5

    def check_options(self) -> None:
        if options.number("df", self.df) <= 2:
            raise OptionError(
                f"df must be above 2 for the variance to exist, not {self.df}. For unscaled "
                "shocks, pass a function: innovations=lambda rng, size: rng.standard_t(2, size)."
            )

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        np.multiply(rng.standard_t(self.df, len(row)), math.sqrt(1 - 2 / self.df), out=row)


@dataclass(frozen=True)
class Skewed(Innovations):
    """Independent gamma shocks, centred and scaled to variance 1. By name, `"skewed"`.

    Parameters
    ----------
    skewness : float
        2 is the exponential distribution and 0 the normal; it may be negative. The excess
        kurtosis is 1.5 skewness^2.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> print(dgp.white_noise(rng, n=1000, innovations=dgp.Skewed(2)).min().round(2))
    -1.0
    """

    skewness: float = 2

    def check_options(self) -> None:
        options.number("skewness", self.skewness, -100, 100)

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        if abs(self.skewness) < 1e-7:  # centring would lose more than the skew adds
            rng.standard_normal(out=row)
            return
        shape = 4 / (self.skewness * self.skewness)
        rng.standard_gamma(shape, out=row)
        row -= shape
        row *= self.skewness / 2


@dataclass(frozen=True, repr=False, eq=False)
class Resampled(Innovations):
    """Shocks drawn with replacement from residuals, once centred and scaled to variance 1.

    Parameters
    ----------
    residuals : array_like
        At least two different values. To keep their own size, give the process
        `sigma=np.std(residuals)`.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.white_noise(rng, n=4, innovations=dgp.Resampled([3, 7]))
    array([ 1.,  1., -1.,  1.])
    """

    residuals: ArrayLike

    def check_options(self) -> None:
        self._standardised()

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        row[:] = self.draw([rng], len(row))[0]

    def draw(self, rngs: Generators, size: int) -> Floats:
        pool = self._standardised()
        picks = np.empty((len(rngs), size))
        for position, rng in enumerate(rngs):
            rng.random(out=picks[position])
        return pool[(picks * len(pool)).astype(np.intp)]

    def _standardised(self) -> Floats:
        pool = numbers("residuals", self.residuals)
        if len(pool) < 2 or pool.min() == pool.max():
            raise OptionError("residuals must hold at least two different values.")
        return (pool - pool.mean()) / pool.std()

    def __repr__(self) -> str:
        return f"Resampled({brief(self.residuals)})"


@dataclass(frozen=True)
class GARCH(Innovations):
    """Uncorrelated shocks whose variance clusters. By name, `"garch"`.

    e(t) = s(t) z(t), with s(t)^2 = 1 - alpha - beta + alpha e(t-1)^2 + beta s(t-1)^2. The variance
    starts at its mean, and runs unseen until that start's expected weight is under 1e-4, or for
    20,000 steps.

    Parameters
    ----------
    alpha, beta : float
        The weights of the last squared shock and the last variance, whose sum is below 1.
    shocks : str, Innovations or callable
        The law of z(t): any independent innovations.

    References
    ----------
    Bollerslev, T. (1986). Generalized autoregressive conditional heteroskedasticity. Journal of
    Econometrics 31, 307-327.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.white_noise(rng, n=3, innovations=dgp.GARCH(0.1, 0.8, "t5")).round(2)
    array([ 0.02, -0.75, -0.74])
    """

    alpha: float = 0.1
    beta: float = 0.85
    shocks: Any = "normal"
    independent = False

    def check_options(self) -> None:
        if options.number("alpha", self.alpha, 0) + options.number("beta", self.beta, 0) >= 1:
            raise OptionError(
                f"alpha + beta must be below 1 for the variance to exist, not {self.alpha} + "
                f"{self.beta}."
            )
        shocks = as_innovations(self.shocks)
        if not (shocks.independent or isinstance(shocks, _UsersOwn)):
            raise OptionError(
                "the shocks of a GARCH must be independent and of one variance, so cannot be "
                f"{type(shocks).__name__}."
            )

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        row[:] = self.draw([rng], len(row))[0]

    def draw(self, rngs: Generators, size: int) -> Floats:
        from simstudy.dgp.recursions import garch  # Numba loads only when it is needed

        unseen = burn_in(self.alpha + self.beta)
        shocks = as_innovations(self.shocks)

        def draw_some(some: Generators) -> Floats:
            rows = shocks.draw(some, unseen + size)
            garch(rows, float(self.alpha), float(self.beta))
            return rows

        return last_points(draw_some, rngs, size, unseen)


@dataclass(frozen=True)
class _UsersOwn(Innovations):
    function: Callable[[np.random.Generator, int], ArrayLike]
    independent = False  # for all that is known of them

    def fill(self, rng: np.random.Generator, row: Floats) -> None:
        shocks = np.asarray(self.function(rng, len(row)))
        if shocks.shape != row.shape:
            raise OptionError(
                f"innovations {brief(self.function)}(rng, {len(row)}) must return {len(row)} "
                f"numbers, not an array of shape {shocks.shape}."
            )
        row[:] = shocks


NAMED = {"normal": Normal(), "t": StudentT(), "skewed": Skewed()}


def as_innovations(given: Any, n: int | None = None) -> Innovations:
    """The law of the shocks, from whatever was given as a process's `innovations`.

    Parameters
    ----------
    given : str, Innovations or callable
        A name (`"normal"`, `"t3"`, `"t5"` and so on, `"skewed"`, `"garch"`); an object such as
        `dgp.StudentT(5)`; or a function of `(rng, size)`, whose values are left unscaled.
    n : int, optional
        The length of the series, which `VarianceBreak` and `VariancePath` need.

    Returns
    -------
    Innovations
        Its `draw(rngs, size)` gives a row of shocks for each generator.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.as_innovations("t5").draw(rng.spawn(2), 10).shape
    (2, 10)
    """
    if isinstance(given, Innovations):
        return given if n is None else given.over(n)
    if isinstance(given, str):
        if given in NAMED:
            return NAMED[given]
        if given == "garch":
            return GARCH()
        if re.fullmatch(r"t\d+(\.\d+)?", given):
            return StudentT(float(given[1:]))
        names = [*NAMED, "t3", "garch"]
        raise OptionError(f"innovations cannot be {given!r}. {suggest(given, names)}")
    if isinstance(given, type) or not callable(given):
        raise OptionError(
            "innovations must be a name such as 't5', an object such as dgp.StudentT(5) or "
            f"dgp.Resampled(residuals), or a function of (rng, size), not {brief(given)}."
        )
    return _UsersOwn(given)


def burn_in(persistence: float) -> int:
    """The steps after which a start that fades at this rate has a weight of at most 1e-4."""
    if persistence >= 1:
        return MAX_BURN_IN
    return min(math.ceil(log(1e-4) / log(max(persistence, 1e-4))), MAX_BURN_IN)


def last_points(
    draw: Callable[[Generators], Floats], rngs: Generators, size: int, unseen: int
) -> Floats:
    """The last `size` points of each row, drawn a few rows at a time so that they fit in cache."""
    rows = np.empty((len(rngs), size))
    step = max(1, 32_768 // (size + unseen))
    for first in range(0, len(rngs), step):
        drawn = draw(rngs[first : first + step])
        rows[first : first + step] = drawn[:, drawn.shape[1] - size :]
    return rows
