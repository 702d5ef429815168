"""The test for one break at an unknown date."""

import math
from dataclasses import dataclass
from typing import Any

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.breaks import nulls
from simstudy.methods.hypothesis.breaks.base import NO_NOISE, regressors
from simstudy.methods.hypothesis.lag_rules import require_points
from simstudy.numerics.conventions import (
    KERNELS,
    RULES,
)

_HAC_OPTIONS = ("kernel", "bandwidth", "prewhiten")


@compiled
def in_mean(y: Floats, regime: int) -> Outputs:
    """Two means split at a date explain T S(date)² / (date (T - date)) of the squares."""
    e, _ = numerics.standardize(y)
    T, S = float(len(e)), numerics.partial_sums(e)
    most, best = -1.0, 0
    for date in range(regime, len(e) - regime + 1):
        explained = T * S[date - 1] ** 2 / (date * (T - date))
        if explained > most:
            most, best = explained, date
    ssr = numerics.dot(e, e) - most
    if ssr < 1e-3 * most:  # after so vast a break, that difference has lost three digits or more
        before, after, ssr = S[best - 1] / best, (S[-1] - S[best - 1]) / (T - best), 0.0
        for t in range(len(e)):
            ssr += (e[t] - (before if t < best else after)) ** 2
    return {"statistic": (T - 2) * most / ssr, "date": best}


@compiled
def in_regression(data: tuple[Floats, Floats], regime: int) -> Outputs:
    """W(date) = (T - 2 q) (SSR - SSR(date)) / SSR(date), for q coefficients."""
    e, X = _residuals(data), data[1]
    T, q = X.shape
    ssr = numerics.break_ols(e, X, X, (regime - 0.5) / T).ssr
    least, best = math.inf, 0
    for date in range(regime, T - regime + 1):
        if ssr[date] < least:
            least, best = ssr[date], date
    if best == 0:
        raise UnusableSeriesError("the regressors are collinear on one side of every date")
    return {"statistic": (T - 2.0 * q) * (numerics.dot(e, e) - least) / least, "date": best}


@compiled
def with_hac_errors(
    data: tuple[Floats, Floats], regime: int, kernel: str, bandwidth: Any, prewhiten: bool
) -> Outputs:
    e, X = _residuals(data), data[1]
    after, largest, best = X.copy(), -1.0, 0
    for date in range(1, len(e) - regime + 1):
        after[date - 1] = 0.0
        if date >= regime:
            W = numerics.wald_test(e, X, after, "hac", kernel, bandwidth, prewhiten).statistic
            if largest < W:
                largest, best = W, date
    if best == 0:
        raise UnusableSeriesError("the HAC covariance is singular at every date")
    return {"statistic": largest, "date": best}


def _residuals(data: tuple[Floats, Floats]) -> Floats:
    """Of the fit without a break."""
    fit = numerics.ols(numerics.standardize(data[0], "n")[0], data[1])
    if fit.ssr == 0:
        raise UnusableSeriesError(NO_NOISE)
    return fit.residuals


@dataclass(frozen=True, kw_only=True)
class SupWald(TabulatedTest):
    """Is there a break at an unknown date, in a series' mean or a regression's coefficients?

    The null hypothesis is that no coefficient changes. The statistic is the largest Wald statistic
    for a break in all of them, which is the number of coefficients times Chow's F. Call it on a
    series, or on `(y, X)` with up to 20 coefficients and no column of ones.

    Parameters
    ----------
    trim : float
        The least share of the sample on each side of a break, from 0.01 to 0.45. It is rounded
        up to whole points, and to one more than the coefficients.
    errors : {"ordinary", "hac"}
        `"hac"` allows for autocorrelation and heteroskedasticity. It is estimated afresh at each
        date, so its time grows with the square of n.
    kernel, bandwidth, prewhiten
        For `"hac"`, as in `numerics.long_run_variance`. Finite-sample p-values cover the defaults,
        with up to 4 coefficients.
    intercept : bool
        Whether a constant is added to X.
    pvalues : {"finite", "asymptotic"}
        For the sample's length, with normal errors and stationary regressors, or Andrews' limit.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    date : int
        The number of points before the break: `y[date]` is the first after it.

    References
    ----------
    Andrews, D. W. K. (1993). Tests for parameter instability and structural change with unknown
    change point. Econometrica 61, 821-856; and its corrigendum (2003), Econometrica 71, 395-397.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> y = np.random.default_rng(1).normal(size=100) + 2 * (np.arange(100) >= 60)
    >>> found = methods.SupWald()(y)
    >>> found["reject"], found["date"]
    (True, 60)
    """

    takes = ("series", "pair")
    tail = "upper"
    null_differences = 0

    intercept: bool = True
    trim: float = 0.15
    errors: str = "ordinary"
    kernel: str = "bartlett"
    bandwidth: float | str = "andrews"
    prewhiten: bool = True

    def check_options(self) -> None:
        super().check_options()
        options.one_of("intercept", self.intercept, (True, False))
        options.number("trim", self.trim, nulls.LEAST_TRIM, nulls.MOST_TRIM)
        options.one_of("errors", self.errors, ("ordinary", "hac"))
        options.one_of("kernel", self.kernel, KERNELS)
        options.one_of("prewhiten", self.prewhiten, (True, False))
        if isinstance(self.bandwidth, str):
            options.one_of("bandwidth", self.bandwidth, RULES)
        else:
            options.number("bandwidth", self.bandwidth, 0)
        for name in _HAC_OPTIONS:
            if getattr(self, name) == getattr(SupWald, name):
                continue
            if self.errors != "hac":
                raise OptionError(f"{name} applies to errors='hac' alone.")
            if self.pvalues == "finite":
                raise OptionError(_no_surface(f"{name}={getattr(self, name)!r}"))

    def null(self, n: int, slopes: int = 0) -> nulls.SupWaldNull:
        q, hac = slopes + bool(self.intercept), self.errors == "hac"
        if q > nulls.MOST_COEFFICIENTS:
            raise UnusableSeriesError(
                f"SupWald takes up to {nulls.MOST_COEFFICIENTS} coefficients, not {q}"
            )
        if hac and q > nulls.MOST_WITH_HAC and self.pvalues == "finite":
            raise OptionError(_no_surface(f"HAC errors and {q} coefficients"))
        needed = max(2 * nulls.shortest_regime(n, self.trim, q) + 1, 2 * q + 6)
        require_points(n, needed, f"SupWald with {q} coefficients and a trim of {self.trim}")
        return nulls.SupWaldNull(size=n, coefficients=q, trim=self.trim, hac=hac)

    def statistics(self, y: Floats, X: Floats | None = None) -> Outputs:
        data = y, regressors(y, X, self.intercept)
        _, n, q = data[1].shape
        regime = nulls.shortest_regime(n, self.trim, q)
        if self.errors == "hac":
            bandwidth = self.bandwidth if isinstance(self.bandwidth, str) else float(self.bandwidth)
            prewhiten = bool(self.prewhiten)
            return with_hac_errors.on_batch(data, regime, self.kernel, bandwidth, prewhiten)
        return in_mean.on_batch(y, regime) if X is None else in_regression.on_batch(data, regime)


def _no_surface(case: str) -> str:
    return (
        f"SupWald has no finite-sample p-values for {case}. Give pvalues='asymptotic', and wrap "
        "that in Calibrated for a short series."
    )
