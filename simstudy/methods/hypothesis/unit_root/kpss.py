"""The KPSS test of stationarity."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.lag_rules import (
    SCHWERT,
    affordable_lags,
    check_lags,
    require_points,
    schwert_lags,
)
from simstudy.methods.hypothesis.unit_root.kpss_null import KPSSNull
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.sums import (
    CAUSES,
    CONSTANT,
    PERFECT_FIT,
    ROUNDING,
    TREND_TERMS,
    WORKED,
    accumulate,
    detrend,
    dot,
    long_run_variance,
    rescale,
)

_HOBIJN = ("auto", "hobijn")


@dataclass(frozen=True, kw_only=True)
class KPSS(TabulatedTest):
    """The test of Kwiatkowski, Phillips, Schmidt and Shin (1992).

    The null hypothesis is that the series is stationary around zero (`trend="n"`), a level (`"c"`)
    or a line (`"ct"`); the alternative is a unit root.

    `lags` is the bandwidth of the long-run variance: a number, `"auto"` (the rule of Hobijn,
    Franses and Ooms), or Schwert's `"l4"` or `"l12"`.

    Outputs: `statistic`, `pvalue` (from the limiting distribution, never clipped), `reject` and
    `lags`.
    """

    tail = "upper"
    null_differences = 0

    trend: str = "c"
    lags: int | str = "auto"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, TREND_TERMS)
        check_lags(self.lags, (*_HOBIJN, *SCHWERT))

    def null(self, n: int) -> KPSSNull:
        """The statistic's distribution on Gaussian white noise of this length."""
        rule = str(self.lags) if self.lags in _HOBIJN else "fixed"
        return KPSSNull(size=n, trend=self.trend, rule=rule, lags=self._most_lags(n))

    def compute(self, rows: Floats) -> Outputs:
        statistic, lags, status = self.statistics(rows)
        pvalue = self.pvalue(statistic, self.null(rows.shape[1]))
        return self.decide(statistic, pvalue, lags=lags, failure=CAUSES[status])

    def statistics(self, rows: Floats) -> tuple[Floats, Integers, Integers]:
        count, n = rows.shape
        statistic = np.empty(count)
        lags, status = np.empty(count, np.int64), np.empty(count, np.int64)
        terms, most, choose = TREND_TERMS[self.trend], self._most_lags(n), self.lags in _HOBIJN
        _test_rows(rows, terms, most, choose, np.empty(n), statistic, lags, status)
        return statistic, lags, status

    def _most_lags(self, n: int) -> int:
        require_points(n, TREND_TERMS[self.trend] + 3, "KPSS")
        if self.lags in _HOBIJN:
            return min(affordable_lags(n) if self.lags == "auto" else n, n - 3)
        if isinstance(self.lags, str):
            return min(schwert_lags(self.lags, n), n - 3)
        require_points(n, int(self.lags) + 3, f"KPSS with {self.lags} lags")
        return int(self.lags)


@subroutine
def kpss_statistic(
    y: Floats, terms: int, lags: int, work: Floats, choose: bool = False
) -> tuple[float, int, int]:
    """The statistic (NaN on failure), the lags used and the status, for other kernels too.

    `terms` is 1 for a level and 2 for a line. `work` is scratch space of the length of `y`.
    """
    n = len(y)
    if rescale(y, work) == 0:
        return math.nan, 0, CONSTANT
    detrend(work, terms)
    squares = dot(work, 0, work, 0, n)
    if terms == 2 and squares <= n * ROUNDING * ROUNDING:
        return math.nan, 0, PERFECT_FIT
    if choose:
        lags = min(lags, _hobijn_lags(work, squares))
    accumulate(work)
    return dot(work, 0, work, 0, n) / (n * n * long_run_variance(work, lags)), lags, WORKED


@subroutine
def _hobijn_lags(e: Floats, squares: float) -> int:
    n = len(e)
    s0, s1 = squares, 0.0
    for lag in range(1, int(n ** (2 / 9)) + 1):
        products = 2 * dot(e, lag, e, 0, n - lag)
        s0 += products
        s1 += lag * products
    bandwidth = 1.1447 * (n * (s1 / s0) * (s1 / s0)) ** (1 / 3)
    # From n - 2 lags on, the statistic is the same for every series: use l4 instead.
    return int(bandwidth) if bandwidth < n - 2 else min(int(4 * (n / 100) ** 0.25), n - 3)


@kernel
def _test_rows(
    rows: Floats,
    terms: int,
    asked: int,
    choose: bool,
    work: Floats,
    statistic: Floats,
    lags: Integers,
    status: Integers,
) -> None:
    for row in range(len(rows)):
        statistic[row], lags[row], status[row] = kpss_statistic(
            rows[row], terms, asked, work, choose
        )
