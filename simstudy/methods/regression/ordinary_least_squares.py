"""Ordinary least squares, with ordinary and robust standard errors."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError
from simstudy.methods.failures import require_length
from simstudy.methods.regression.algebra import (
    WORKED,
    Lines,
    Work,
    factorise,
    report,
)
from simstudy.methods.regression.base import Line
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.long_run import KERNELS, RULES, Smoothing, pilot_lags, smoothing
from simstudy.numerics.robust import ERRORS, ORDINARY, robust_covariance


@dataclass(frozen=True, kw_only=True)
class OLS(Line):
    """Least squares of y on X, called with the pair `(y, X)`.

    Parameters
    ----------
    intercept : bool
        Whether to fit one. X has shape (n,) or (n, regressors), without a column of ones.
    level : float
        0.05 gives 95% intervals and 5% tests.
    errors : {"ordinary", "hc0", "hc1", "hc2", "hc3", "hac"}
        Standard errors that are ordinary; robust to heteroskedasticity, of which `"hc3"` is the
        safest; or robust to autocorrelation too, with the covariance times n / (n - k).
    lags : number, "auto", "andrews" or "newey-west"
        The bandwidth of `"hac"`. `"auto"` is int(4 (n / 100)^(2/9)), with the power 4/25 for
        Parzen's kernel and 2/25 for the quadratic spectral. The rest are as in
        `numerics.long_run_variance`, and the two rules choose it from the data.
    kernel : {"bartlett", "parzen", "qs"}
        The weights of `"hac"`.
    prewhiten : bool
        Whether `"hac"` first takes a VAR(1) out of the products of residuals and regressors.

    Returns
    -------
    intercept, slope, slope2, ...
        The coefficients, in the order of X's columns. Each has `_se`, `_pvalue`, and `_lower` and
        `_upper` for its interval from Student's t.
    statistic, pvalue, reject
        The F test that every slope is zero, with the same standard errors.
    r2, adjusted_r2
        About zero if there is no intercept.
    durbin_watson, sigma
        `sigma` is the residual standard error.
    lags
        The bandwidth used, for `"hac"`.

    References
    ----------
    MacKinnon, J. G. and White, H. (1985). Some heteroskedasticity-consistent covariance matrix
    estimators with improved finite sample properties. Journal of Econometrics 29, 305-325.

    Newey, W. K. and West, K. D. (1987). A simple, positive semi-definite, heteroskedasticity and
    autocorrelation consistent covariance matrix. Econometrica 55, 703-708.

    Examples
    --------
    >>> from simstudy import methods
    >>> line = methods.OLS()(([1, 3, 2, 5, 4], [0, 1, 2, 3, 4]))
    >>> round(line["slope"], 2), round(line["slope_se"], 2)
    (0.8, 0.35)
    """

    errors: str = "ordinary"
    lags: float | str = "auto"
    kernel: str = "bartlett"
    prewhiten: bool = False

    def check_options(self) -> None:
        super().check_options()
        options.one_of("errors", self.errors, ERRORS)
        options.one_of("kernel", self.kernel, KERNELS)
        options.one_of("prewhiten", self.prewhiten, (True, False))
        if isinstance(self.lags, str):
            options.one_of("lags", self.lags, ("auto", *RULES))
        else:
            options.number("lags", self.lags, 0)
        smoothed = self.lags not in ("auto", 0) or self.kernel != OLS.kernel or self.prewhiten
        if smoothed and self.errors != "hac":
            raise OptionError(
                f"lags, kernel and prewhiten apply to errors='hac' alone, not to {self.errors!r}."
            )

    def estimate(self, y: Floats, X: Floats, work: Work, lines: Lines) -> Outputs:
        n, k = y.shape[1], len(work.coordinates)
        lags = (
            pilot_lags(n, KERNELS.index(self.kernel), False) if self.lags == "auto" else self.lags
        )
        if self.errors == "hac" and not isinstance(lags, str):
            require_length(y, math.ceil(lags) + 1, f"an estimate from {lags} lags")
        if self.prewhiten:
            require_length(y, 2 * k + 1, f"prewhitening with {k} coefficients")
        how, further = smoothing(self.kernel, lags, self.prewhiten), np.full((4, len(y)), np.nan)
        _fit(y, X, ERRORS.index(self.errors), how, work, lines, further)
        r2, durbin_watson, sigma, used = further
        if lags not in RULES:
            used = np.full(len(y), lags)
        return {
            "r2": r2,
            "adjusted_r2": 1 - (1 - r2) * ((n - work.fixed) / (n - k)),
            "durbin_watson": durbin_watson,
            "sigma": sigma,
        } | ({"lags": used} if self.errors == "hac" else {})


@kernel
def _fit(
    y: Floats,
    X: Floats,
    errors: int,
    how: Smoothing,
    work: Work,
    lines: Lines,
    further: Floats,
) -> None:
    r2, durbin_watson, sigma, lags = further[0], further[1], further[2], further[3]
    n, k = y.shape[1], len(work.coordinates)
    for row in range(len(y)):
        lines.status[row] = factorise(y[row], X[row], work)
        if lines.status[row] != WORKED:
            continue
        unexplained, explained = work.r[k, k] ** 2, 0.0
        for i in range(k):
            work.coordinates[i] = work.r[i, k]
            explained += work.r[i, k] ** 2 if i >= work.fixed else 0.0
        if errors == ORDINARY:
            for i in range(k):
                work.covariance[i, i] = unexplained / (n - k)
        else:
            q, constant = work.q, work.fixed - 1
            lags[row] = robust_covariance(
                q[:k], q[k], work.r, work.scales, constant, errors, how, work.covariance
            )
        report(work, lines, row)
        r2[row], sigma[row] = explained / (explained + unexplained), 0.0
        if unexplained > 0:
            durbin_watson[row] = _squared_changes(work.q[k]) / unexplained
            sigma[row] = math.sqrt(unexplained / (n - k)) / work.scales[k]


@subroutine
def _squared_changes(x: Floats) -> float:
    total = 0.0
    for t in range(len(x) - 1):
        total += (x[t + 1] - x[t]) ** 2
    return total
