"""The Mann-Kendall test for a monotone trend, with Sen's slope."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from simstudy import compiled
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import or_later, require_length, worked
from simstudy.methods.hypothesis.base import SidedTest
from simstudy.methods.hypothesis.trend.pairs import by_season, count_pairs, median_slope
from simstudy.methods.missing import too_few_observed

_MOST_PAIRS_FOR_EXACT = 50 * 49 // 2  # beyond 50 points, the normal law is as good
_ROUNDING = 1e-14  # a smaller relative range is rounding error
_SIGNIFICANT = 1.959963984540054  # Hamed and Rao keep the autocorrelations that reject at 5%


@dataclass(frozen=True, kw_only=True)
class MannKendall(SidedTest):
    """A rank test for a monotone trend, with Sen's estimate of its slope.

    The null hypothesis is that the points are independent and alike. S is the number of pairs of
    points that rise less the number that fall, and the statistic is S, moved 1 towards zero, over
    its standard deviation, allowing for ties. Autocorrelation gives it many false trends, which
    the published corrections reduce but do not end; `TrendTest` allows for it. Missing values
    make no pairs, and the other points keep their dates.

    Parameters
    ----------
    correction : {None, "hamed-rao", "prewhiten"}
        `"hamed-rao"` widens the variance by the significant autocorrelations of the ranks of the
        series less Sen's line. `"prewhiten"` tests y(t) - r y(t-1), where r is the first
        autocorrelation.
    lags : int, optional
        The last autocorrelation that `"hamed-rao"` looks at. By default, all.
    period : int
        Above 1, the seasonal test: only points of the same season are compared.
    alternative : {"two-sided", "greater", "less"}
        Of the slope.
    pvalues : {"finite", "asymptotic"}
        `"finite"` uses the exact law of S where there is no tie or correction, and there are at
        most 1,225 pairs (50 points). Otherwise the statistic is taken as normal.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    s : int
    tau : float
        S over the number of pairs.
    slope : float
        The median of the pairs' slopes: the change in one step, or with a period in one cycle.

    References
    ----------
    Mann, H. B. (1945). Nonparametric tests against trend. Econometrica 13, 245-259.

    Sen, P. K. (1968). Estimates of the regression coefficient based on Kendall's tau. Journal of
    the American Statistical Association 63, 1379-1389.

    Hirsch, R. M., Slack, J. R. and Smith, R. A. (1982). Techniques of trend analysis for monthly
    water quality data. Water Resources Research 18, 107-121.

    Hamed, K. H. and Rao, A. R. (1998). A modified Mann-Kendall trend test for autocorrelated data.
    Journal of Hydrology 204, 182-196.

    Examples
    --------
    >>> from simstudy import methods
    >>> found = methods.MannKendall()([1, 3, 2, 5, 7, 6, 9])
    >>> found["s"], round(found["pvalue"], 4), round(found["slope"], 2)
    (17, 0.0107, 1.33)
    """

    null_differences = 0
    takes_gaps = True

    correction: str | None = None
    lags: int | None = None
    period: int = 1
    pvalues: str = "finite"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("correction", self.correction, (None, "hamed-rao", "prewhiten"))
        options.one_of("pvalues", self.pvalues, ("finite", "asymptotic"))
        if options.whole_number("period", self.period, 1) > 1 and self.correction:
            raise OptionError("The seasonal test has no correction: give period or correction.")
        if self.lags is not None:
            options.whole_number("lags", self.lags, 1)
            if self.correction != "hamed-rao":
                raise OptionError("lags apply to correction='hamed-rao' alone.")

    def compute(self, rows: Floats) -> Outputs:
        period = int(self.period)
        require_length(rows, needed := max(2 * period, 4), "MannKendall")
        found = _compare_pairs.on_batch(rows, period, self.correction == "prewhiten")
        found["failure"] = or_later(too_few_observed(rows, needed, "MannKendall"), found["failure"])
        if "s" not in found:
            return found
        s, variance, tied = found["s"], found.pop("variance"), found.pop("tied")
        if self.correction == "hamed-rao":
            variance = variance * _inflation(rows, found["slope"], int(self.lags or rows.shape[1]))
            found["failure"][worked(found["failure"]) & ~(variance > 0)] = (
                "Hamed and Rao's correction leaves no positive variance"
            )
        statistic = (s - np.sign(s)) / np.sqrt(np.where(variance > 0, variance, np.nan))
        beyond = scipy.special.ndtr(-self.evidence(statistic))
        if self.pvalues == "finite" and not self.correction:
            sizes = np.sort(
                [np.isfinite(rows[:, k::period]).sum(axis=1) for k in range(period)], 0
            ).T
            exact = ~tied & ((sizes * (sizes - 1) // 2).sum(axis=1) <= _MOST_PAIRS_FOR_EXACT)
            for own in {*map(tuple, sizes[exact].tolist())}:
                alike = exact & (sizes == own).all(axis=1)
                beyond[alike] = np.interp(self.evidence(s[alike]), *_exact_law(own))
        return self.decide(statistic, np.minimum(self.sides * beyond, 1), **found)


@compiled
def _compare_pairs(y: Floats, period: int, prewhiten: bool) -> dict[str, Any]:
    points = by_season(y, period)
    falling, tied, rising, variance = count_pairs(points)
    low, high = points[0].min(), points[0].max()
    if falling + rising == 0 or high - low <= _ROUNDING * max(high, -low):
        raise UnusableSeriesError("the series is constant, or is so within each season")
    slope = median_slope(points, falling, tied, rising)
    if prewhiten:
        r = _first_autocorrelation((y - points[0].mean()) / (high - low))
        falling, tied, rising, variance = count_pairs(by_season(y[1:] - r * y[:-1], period))
        if falling + rising == 0:
            raise UnusableSeriesError("the prewhitened series is constant, or is all missing")
    s, pairs = rising - falling, falling + tied + rising
    return {"s": s, "tau": s / pairs, "slope": slope, "variance": variance, "tied": tied > 0}


def _first_autocorrelation(x: Floats) -> float:
    """Of a centred series, from the neighbours that are both observed, as in R's `acf`."""
    squares = products = points = neighbours = 0.0
    for t in range(len(x)):
        if not np.isnan(x[t]):
            squares, points = squares + x[t] * x[t], points + 1
            if t and not np.isnan(x[t - 1]):
                products, neighbours = products + x[t] * x[t - 1], neighbours + 1
    return (products / (neighbours + 1)) / (squares / points)


def _inflation(rows: Floats, slope: Floats, lags: int) -> Floats:
    """Hamed and Rao's n / n*, by which autocorrelation multiplies the variance of S.

    S is that of the observed points closed up, so lags are counted in those.
    """
    length, missing = rows.shape[1], np.isnan(rows)
    n = length - missing.sum(axis=1, keepdims=True)
    detrended = np.where(missing, np.inf, rows - slope[:, None] * np.arange(1, length + 1))
    # These are whole numbers, so that rounding makes the products exact.
    centred = ~missing * (2 * scipy.stats.rankdata(detrended, axis=1) - (n + 1))
    centred = np.take_along_axis(centred, missing.argsort(axis=1, kind="stable"), axis=1)
    products = scipy.signal.fftconvolve(centred, centred[:, ::-1], axes=1)[:, length - 1 :].round()
    r = products[:, 1 : lags + 1] / np.maximum(products[:, :1], 1)
    left = n - np.arange(1.0, r.shape[1] + 1)
    terms = np.where(np.abs(r) > _SIGNIFICANT / np.sqrt(n), left * (left - 1) * (left - 2) * r, 0)
    return 1 + 2 * terms.sum(axis=1) / np.maximum(n * (n - 1.0) * (n - 2), 1)[:, 0]


@functools.lru_cache(maxsize=256)
def _exact_law(sizes: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The values of S in seasons of these sizes without ties, and the chance of each or more."""
    # Of the k earlier points in a point's season, each number is as likely to be lower than it.
    chances = functools.reduce(
        np.convolve, (np.full(k + 1, 1 / (k + 1)) for size in sizes for k in range(size))
    )
    pairs = len(chances) - 1
    return np.arange(-pairs, pairs + 1.0, 2), np.cumsum(chances)[::-1]
