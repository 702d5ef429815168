"""The test of cumulated recursive residuals."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.breaks.base import NO_NOISE, regressors
from simstudy.methods.hypothesis.breaks.nulls import CusumNull
from simstudy.methods.hypothesis.lag_rules import require_points

MIN_RESIDUALS = 4  # the fewest that were simulated


@compiled
def cusum(data: tuple[Floats, Floats]) -> Outputs:
    """The smallest a for which W(r), the sum of the w up to r, stays between the paper's lines."""
    y, X = numerics.standardize(data[0], "n")[0], data[1]
    fits = numerics.recursive_ols(y, X)
    T, k = X.shape
    w, m = fits.residuals[k:], float(T - k)
    if fits.ssr[T] == 0:
        raise UnusableSeriesError(NO_NOISE)
    if math.isnan(w[0]):
        raise UnusableSeriesError("the regressors are collinear at the start, where CUSUM begins")
    W = a = 0.0
    for r in range(1, len(w) + 1):
        W += w[r - 1]
        a = max(a, abs(W) / (1 + 2.0 * r / m))
    sigma2 = max(float(fits.ssr[T]) - W**2 / m, 0.0) / (m - 1)
    return {"statistic": a / math.sqrt(m * sigma2)}


@dataclass(frozen=True, kw_only=True)
class CUSUM(TabulatedTest):
    """Does a series' mean, or a regression, drift away from what its earlier points foretold?

    The null hypothesis is that no coefficient changes, with independent errors. The m recursive
    residuals are divided by their standard deviation and summed. The statistic is the largest
    size of the t-th sum over sqrt(m) (1 + 2 t / m). Call it on a series, or on `(y, X)` with no
    column of ones.

    Parameters
    ----------
    intercept : bool
        Whether a constant is added to X.
    pvalues : {"finite", "asymptotic"}
        For the sample's length, with normal errors, or the paper's, whose 5% point is 0.948.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool

    References
    ----------
    Brown, R. L., Durbin, J. and Evans, J. M. (1975). Techniques for testing the constancy of
    regression relationships over time. Journal of the Royal Statistical Society B 37, 149-192.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> y = np.random.default_rng(1).normal(size=100)
    >>> methods.CUSUM()(y)["reject"], methods.CUSUM()(y + 2 * (np.arange(100) >= 40))["reject"]
    (False, True)
    """

    takes = ("series", "pair")
    tail = "upper"
    null_differences = 0

    intercept: bool = True

    def check_options(self) -> None:
        super().check_options()
        options.one_of("intercept", self.intercept, (True, False))

    def null(self, n: int, slopes: int = 0) -> CusumNull:
        k = slopes + bool(self.intercept)
        require_points(n, k + MIN_RESIDUALS, f"CUSUM with {k} coefficients")
        return CusumNull(size=n - k)

    def statistics(self, y: Floats, X: Floats | None = None) -> Outputs:
        return cusum.on_batch((y, regressors(y, X, self.intercept)))

    def pvalue(self, statistic: Floats, null: Any) -> Floats:
        if self.pvalues == "finite":
            return super().pvalue(statistic, null)
        a, ndtr = statistic, scipy.special.ndtr
        crossing_one_line = ndtr(-3 * a) + np.exp(-4 * a * a) * ndtr(a)
        return np.minimum(2 * crossing_one_line, 1)
