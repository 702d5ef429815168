"""The Zivot-Andrews test of a unit root against a broken trend."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.hypothesis.surfaces import (
    ENDLESS,
    Null,
    crossed,
    lag_terms,
    straighten_t,
    vanishing,
)
from simstudy.methods.hypothesis.unit_root.augmented import AugmentedTest
from simstudy.methods.hypothesis.unit_root.broken_trends import lowest_t_ratio

MAX_TRIM = 1 / 3  # as in statsmodels


@compiled
def zivot_andrews(
    y: Floats, shift: bool, kink: bool, first: int, last: int, lags: int, search: str, min_lags: int
) -> Outputs:
    """The lowest t ratio of the level, beside the dummies DU for a shift and DT* for a kink."""
    y, _ = numerics.standardize(y, "n")
    k = numerics.dickey_fuller_lags(y, "ct", lags, search, min_lags)
    level, steps = numerics.detrend(y[:-1], "ct"), numerics.detrend(numerics.differences(y), "ct")
    t, start = lowest_t_ratio(steps, level, k, shift, kink, first - k, last - k)
    return {"statistic": t, "lags": k, "date": start + k}


@dataclass(frozen=True, kw_only=True)
class ZivotAndrews(AugmentedTest):
    """The Zivot-Andrews test. The null hypothesis is a unit root, with any drift and no break.

    The alternative is stationarity around a line that breaks once. The statistic is the lowest
    Dickey-Fuller t ratio over the dates of the break.

    Parameters
    ----------
    trend : {"c", "t", "ct"}
        What breaks: the intercept, the slope, or both (the paper's models A, B and C).
    trim : float from 0 to 1/3
        The share of dates that is left out at each end. Dates too near an end for the regression
        to identify a break are left out too.
    lags, min_lags, max_lags
        As in `ADF`. A search runs once, without a break, as in statsmodels.
    pvalues, level
        As in `ADF`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    lags : int
    date : int
        The position of the last point before the break, counting from 0.

    References
    ----------
    Zivot, E. and Andrews, D. W. K. (1992). Further evidence on the great crash, the oil-price
    shock, and the unit-root hypothesis. Journal of Business and Economic Statistics 10, 251-270.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> y = np.random.default_rng(1).normal(size=100) + 6 * (np.arange(100) >= 40)
    >>> found = methods.ZivotAndrews()(y)
    >>> found["reject"], found["date"]
    (True, 39)
    """

    trends = ("c", "t", "ct")

    trim: float = 0.15

    def check_options(self) -> None:
        super().check_options()
        options.number("trim", self.trim, 0, MAX_TRIM)

    def deterministic_terms(self) -> int:
        return 4 if self.trend == "ct" else 3

    def simulated_null(self, **where: Any) -> "ZivotAndrewsNull":
        return ZivotAndrewsNull(trend=self.trend, trim=self.trim, **where)

    def statistics(self, rows: Floats) -> Outputs:
        n = rows.shape[1]
        # The dates are those of statsmodels, which come one earlier for a break in the slope.
        trimmed, earlier = int(n * self.trim), int(self.trend == "t")
        shift, kink = "c" in self.trend, "t" in self.trend
        first, last = trimmed - earlier, n - 1 - trimmed - earlier
        return zivot_andrews.on_batch(rows, shift, kink, first, last, *self.plan(n))


@dataclass(frozen=True, kw_only=True)
class ZivotAndrewsNull(Null):
    """`size`, `search` and `lags` are as in `DickeyFullerNull`."""

    family = "zivot_andrews"
    statistic = "tau"
    trend: str
    trim: float
    search: str
    lags: int

    def case(self) -> str:
        return f"{self.trend}-{self.search if self.lags else 'plain'}"

    def terms(self) -> Floats:
        n = self.size + 2 * self.lags + 4 + len(self.trend)
        trim = vanishing(min(int(n * self.trim) / n / MAX_TRIM, 1), 3)
        # A minimum over dates nears its limit as slowly as the square root of their number.
        slow = math.sqrt(10 / (self.size + 10))
        share = (self.lags + 1) / (self.size + 2 * self.lags + 1)
        in_lags = lag_terms(self.lags, self.size, 5, 3)
        return np.r_[in_lags, slow, trim, crossed([slow, slow**2, share, share**2], trim[:2])]

    def straighten(self, values: Floats) -> Floats:
        return straighten_t(values, self.size)

    def limit(self) -> Self:
        return replace(self, size=ENDLESS, lags=0)
