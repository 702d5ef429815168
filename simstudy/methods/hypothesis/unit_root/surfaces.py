"""Finite-sample null distributions of the Dickey-Fuller family.

Each quantile is a response surface: a polynomial in the lags and the degrees of freedom, fitted by
`scripts/unit_root_surfaces.py` to simulated Gaussian walks. There is one for each test, trend,
statistic and lag search, so a p-value allows for the choice of lags too.
"""

import functools
import math
from importlib import resources
from typing import NamedTuple

import numpy as np
import scipy

from simstudy.core.arrays import Floats

FILE = "surfaces.npz"
CHECKSUM = "a44db0f97b7f"
"""Of that file. A new table must change this source, which is what keys stored results."""
SCORES = np.linspace(-3.25, 3.25, 27)
"""The normal scores of the probabilities at which quantiles are kept."""

_MOST_LAGS_SIMULATED = 101
_FAR = 1e6


class Null(NamedTuple):
    """What a null distribution depends on. With a search, `lags` is the most that it tries."""

    test: str
    trend: str
    statistic: str
    search: str
    lags: int
    df: int

    @property
    def family(self) -> str:
        return "-".join((*self[:3], self.search if self.lags else "plain"))


def normal_score(values: Floats, null: Null) -> Floats:
    """The z for which the null probability of a smaller statistic is that of a normal below z."""
    return np.interp(straighten(values, null), *_knots(null))


def pvalue(values: Floats, null: Null, alternative: str) -> Floats:
    z = normal_score(values, null)
    if alternative == "two-sided":
        return 2 * scipy.special.ndtr(-np.abs(z))
    return scipy.special.ndtr(z if alternative == "stationary" else -z)


def straighten(values: Floats, null: Null) -> Floats:
    """Pull in the tails, so that quantiles are nearly linear in their normal scores."""
    if null.statistic == "rho":
        return np.arcsinh(values)
    return np.copysign(np.sqrt(null.df * np.log1p(values * values / null.df)), values)


def regressors(lags: int, df: float) -> Floats:
    """The terms of a surface. All but the first, which is the limit, vanish as df grows."""
    scarcity = (2 / (df + 1)) ** np.arange(1, 3)
    if lags == 0:
        return np.r_[1.0, _vanishing(10 / (df + 10), 5), scarcity]
    crowding = _vanishing(3 * (lags + 1) / (df + 3 * (lags + 1)), 9)
    order = _chebyshev(math.sqrt(2 / (lags + 1)), 5)
    # With a trend term, odd and even lags bias the estimate differently.
    parity = (-1) ** lags / (lags + 1) * np.r_[crowding[:3], scarcity]
    return np.r_[1.0, np.outer(np.r_[crowding, scarcity], order).ravel(), parity]


def _vanishing(x: float, count: int) -> Floats:
    return x * _chebyshev(x, count)


def _chebyshev(x: float, count: int) -> Floats:
    """Polynomials of x in [0, 1] that, unlike its powers, are far from collinear."""
    return np.cos(np.arange(count, dtype=np.float64) * math.acos(2 * x - 1))


@functools.lru_cache(maxsize=4096)
def _knots(null: Null) -> tuple[Floats, Floats]:
    """The straightened quantiles and their scores, with each tail carried on in a line."""
    # With still more lags, only their share of the sample matters, unless df is small.
    lags = min(null.lags, _MOST_LAGS_SIMULATED)
    terms = regressors(lags, max(null.df * (lags + 1) / (null.lags + 1), min(null.df, 10)))
    q = np.sort((terms[:, None] * _surface(null.family)).sum(axis=0))
    left, right = (
        (q[4] - q[0]) / (SCORES[4] - SCORES[0]),
        (q[-1] - q[-5]) / (SCORES[-1] - SCORES[-5]),
    )
    return (
        np.r_[q[0] - _FAR * left, q, q[-1] + _FAR * right],
        np.r_[SCORES[0] - _FAR, SCORES, SCORES[-1] + _FAR],
    )


@functools.cache
def _surface(family: str) -> Floats:
    with resources.files(__package__).joinpath(FILE).open("rb") as file, np.load(file) as table:
        return table[family].astype(np.float64)
