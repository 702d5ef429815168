"""Finite-sample null distributions, as response surfaces.

Each quantile of a statistic is a smooth function of the sample size and the test's options, fitted
to simulations by `python -m scripts.surfaces FAMILY` and shipped in `tables/FAMILY.npz`. Every term
that holds the size vanishes as it grows, so a surface reaches past the longest series simulated,
to the limiting distribution. The forms and counts of the terms, here and in each `Null`, are judged
by the misfit that the script prints.
"""

import functools
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats

TABLES = Path(__file__).with_name("tables")
SCORES = np.linspace(-3.25, 3.25, 27)
"""The normal scores of the probabilities at which quantiles are kept."""
ENDLESS = 1e18
"""A size at which only the limit is left of a surface."""

_MOST_LAGS_SIMULATED = 101
_FAR = 40.0  # a normal score at which the tail underflows
# Grids for interpolation. Its error is far below that of the simulations.
_TAIL_SCORES = np.geomspace(4.25, _FAR, 24)
_CURVE_SCORES = np.r_[-_TAIL_SCORES[::-1], np.linspace(-4, 4, 129), _TAIL_SCORES]
_MAGNITUDES = np.geomspace(1e-8, 1e12, 800)
_VALUES = np.r_[-_MAGNITUDES[::-1], _MAGNITUDES]


@dataclass(frozen=True, kw_only=True)
class Null:
    """A statistic's distribution under its null hypothesis. Subclass it for a family of tests.

    A subclass names its `family` and adds a field for each option that the distribution depends
    on. `size` is the length, or the degrees of freedom: whichever the surface is smoother in.
    """

    family: ClassVar[Any]  # a name, or a property that gives one
    size: float

    def case(self) -> str:
        """Which of the family's surfaces: there is one for each set of discrete options."""
        return "all"

    def terms(self) -> Floats:
        """The regressors of that surface, from the size and any continuous options."""
        return size_terms(self.size)

    def straighten(self, values: Floats) -> Floats:
        """A rising function that leaves the quantiles nearly linear in their normal scores.

        Past the outermost quantiles, at probabilities of 0.0006, that line is carried on.
        """
        return np.arcsinh(values)

    def limit(self) -> Self:
        """The limiting distribution. If it is another case, this one is fitted to end there."""
        return replace(self, size=ENDLESS)

    def normal_score(self, values: Floats) -> Floats:
        """The z for which the probability of a smaller statistic is that of a normal below z."""
        return np.interp(values, *_curve(self))

    def quantile(self, scores: ArrayLike) -> Floats:
        """The inverse of `normal_score`."""
        return np.interp(scores, *_curve(self)[::-1])  # type: ignore[arg-type]

    def curve(self) -> tuple[Floats, Floats]:
        """Rising values of the statistic and their normal scores, close enough to interpolate."""
        q = self.straight_quantiles()
        reach = (_FAR - SCORES[-1]) / (SCORES[4] - SCORES[0])
        q = np.r_[q[0] - reach * (q[4] - q[0]), q, q[-1] + reach * (q[-1] - q[-5])]
        scores = np.r_[-_FAR, SCORES, _FAR]
        values = self.unstraighten(np.interp(_CURVE_SCORES, scores, q))
        return values, np.interp(self.straighten(values), q, scores)

    def straight_quantiles(self) -> Floats:
        """The straightened quantiles at SCORES."""
        return np.sort((self.terms()[:, None] * _surface(self.family, self.case())).sum(axis=0))

    def unstraighten(self, targets: Any) -> Floats:
        with np.errstate(invalid="ignore"):  # a statistic may have no negative values
            straight = self.straighten(_VALUES)
        possible = np.isfinite(straight)
        return np.interp(targets, straight[possible], _VALUES[possible])

    def pvalue(self, values: Floats, tail: str) -> Floats:
        z = self.normal_score(values)
        if tail == "both":
            return 2 * scipy.special.ndtr(-np.abs(z))
        return scipy.special.ndtr(z if tail == "lower" else -z)


@dataclass(frozen=True, kw_only=True)
class Adjusted(Null):
    """`base`, with its quantiles moved as they move from `before` to `after`.

    It stands for a pair of options whose effects were each simulated alone.
    """

    base: Null
    before: Null
    after: Null

    def straighten(self, values: Floats) -> Floats:
        return self.before.straighten(values)

    def straight_quantiles(self) -> Floats:
        base, before, after = (
            self.straighten(null.quantile(SCORES)) for null in (self.base, self.before, self.after)
        )
        return np.sort(base + after - before)

    def limit(self) -> Any:
        return self.base.limit()


def sample_quantiles(values: Floats) -> Floats:
    return np.nanquantile(values, scipy.special.ndtr(SCORES), method="normal_unbiased")


def straighten_t(values: Floats, df: float) -> Floats:
    """Nearly the normal score of Student's t, which takes out what few degrees of freedom do."""
    return np.copysign(np.sqrt(df * np.log1p(values * values / df)), values)


def size_terms(size: float, count: int = 3, rate: float = 1) -> Floats:
    """A constant, and `count` terms that vanish as size^-rate. A supremum has a rate of 1/2."""
    return np.r_[1.0, vanishing((10 / (size + 10)) ** rate, count)]


def lag_terms(lags: int, df: float, in_share: int = 9, in_lags: int = 5) -> Floats:
    """A constant, and vanishing terms in the lags and their share of the sample."""
    if lags > _MOST_LAGS_SIMULATED:  # then only the share matters, unless df is small
        df = max(df * (_MOST_LAGS_SIMULATED + 1) / (lags + 1), min(df, 10))
        lags = _MOST_LAGS_SIMULATED
    scarcity = (2 / (df + 1)) ** np.arange(1, 3)
    if lags == 0:
        return np.r_[size_terms(df, 5), scarcity]
    share = vanishing(3 * (lags + 1) / (df + 3 * (lags + 1)), in_share)
    order = polynomials(math.sqrt(2 / (lags + 1)), in_lags)
    # With a trend term, odd and even lags bias an autoregression differently.
    parity = (-1) ** lags / (lags + 1) * np.r_[share[:3], scarcity]
    return np.r_[1.0, crossed(np.r_[share, scarcity], order), parity]


def short_size_terms(size: float, below: int) -> Floats:
    """An indicator for each size below a bound, where rounding makes a distribution jump."""
    return (np.arange(below) == size).astype(np.float64)


def polynomials(x: float, count: int) -> Floats:
    """Chebyshev's, of degree 0 and up, for x in [0, 1]. Its powers would be nearly collinear."""
    return np.cos(np.arange(count, dtype=np.float64) * math.acos(2 * x - 1))


def vanishing(x: float, count: int) -> Floats:
    """Polynomials of x in [0, 1] that are zero at zero."""
    return x * polynomials(x, count)


def crossed(first: Floats | list[float], second: Floats | list[float]) -> Floats:
    """Each of the first terms times each of the second."""
    return np.outer(first, second).ravel()


@functools.lru_cache(maxsize=4096)
def _curve(null: Null) -> tuple[Floats, Floats]:
    return null.curve()


@functools.cache
def _surface(family: str, case: str) -> Floats:
    """The shipped coefficients: a row for each term, and a column for each of SCORES."""
    with np.load(TABLES / f"{family}.npz") as table:
        return table[case].astype(np.float64)
