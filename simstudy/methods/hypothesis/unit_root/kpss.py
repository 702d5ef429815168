"""The KPSS test of stationarity."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers, Outputs
from simstudy.methods.base import require_length
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.methods.hypothesis.lag_rules import SCHWERT, check_lags, schwert_lags
from simstudy.methods.hypothesis.unit_root.kpss_limit import kpss_pvalue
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

_AUTOMATIC = -1


@dataclass(frozen=True, kw_only=True)
class KPSS(HypothesisTest):
    """The test of Kwiatkowski, Phillips, Schmidt and Shin (1992).

    The null hypothesis is that the series is stationary around zero (`trend="n"`), a level (`"c"`)
    or a line (`"ct"`); the alternative is a unit root.

    `lags` is the bandwidth of the long-run variance: a number, `"auto"` (the rule of Hobijn,
    Franses and Ooms), or Schwert's `"l4"` or `"l12"`.

    Outputs: `statistic`, `pvalue` (from the limiting distribution, never clipped), `reject` and
    `lags`.
    """

    trend: str = "c"
    lags: int | str = "auto"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, TREND_TERMS)
        check_lags(self.lags, ("auto", *SCHWERT))

    def compute(self, rows: Floats) -> Outputs:
        count, n = rows.shape
        terms = TREND_TERMS[self.trend]
        require_length(rows, terms + 3, "KPSS")
        if self.lags == "auto":
            asked = _AUTOMATIC
        elif isinstance(self.lags, str):
            asked = min(schwert_lags(self.lags, n), n - 3)
        else:
            asked = int(self.lags)
            require_length(rows, asked + 3, f"KPSS with {asked} lags")
        statistic = np.empty(count)
        lags, fate = np.empty(count, np.int64), np.empty(count, np.int64)
        _test_rows(rows, terms, asked, np.empty(n), statistic, lags, fate)
        pvalue = kpss_pvalue(statistic, self.trend)
        return self.decide(statistic, pvalue, lags=lags, failure=CAUSES[fate])


@subroutine
def kpss_statistic(y: Floats, terms: int, lags: int, work: Floats) -> tuple[float, int, int]:
    """The statistic (NaN on failure), the lags used and the fate, for other kernels too.

    `terms` is 1 for a level and 2 for a line. `work` is scratch space of the length of `y`.
    """
    n = len(y)
    if rescale(y, work) == 0:
        return math.nan, 0, CONSTANT
    detrend(work, terms)
    squares = dot(work, 0, work, 0, n)
    if terms == 2 and squares <= n * ROUNDING * ROUNDING:
        return math.nan, 0, PERFECT_FIT
    if lags == _AUTOMATIC:
        lags = _hobijn_lags(work, squares)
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
    work: Floats,
    statistic: Floats,
    lags: Integers,
    fate: Integers,
) -> None:
    for row in range(len(rows)):
        statistic[row], lags[row], fate[row] = kpss_statistic(rows[row], terms, asked, work)
