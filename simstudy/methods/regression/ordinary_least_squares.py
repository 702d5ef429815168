"""Ordinary least squares, with ordinary and robust standard errors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import require_length
from simstudy.methods.regression.base import NO_ERRORS, Line
from simstudy.numerics.conventions import ERRORS, KERNELS, RULES, pilot_lags


@compiled
def least_squares(
    data: tuple[Floats, Floats], trend: str, errors: Any, kernel: str, lags: Any, prewhiten: bool
) -> Outputs:
    y, X = data
    constant = numerics.trend_terms(len(y), trend)
    if errors is None:  # settled when compiling, so ordinary errors wait for no others
        test = numerics.wald_test(y, constant, X)
    else:
        test = numerics.wald_test(y, constant, X, errors, kernel, lags, prewhiten)
    if math.isnan(test.r2):
        raise UnusableSeriesError("y is constant")
    if math.isnan(test.statistic):
        raise UnusableSeriesError(NO_ERRORS)
    fit = test.fit
    changes = numerics.differences(fit.residuals) * (1 / test.sigma)
    return {
        "coef": fit.coef,
        "se": fit.se,
        "wald": test.statistic,
        "r2": test.r2,
        "adjusted_r2": 1 - (1 - test.r2) * ((len(y) - constant.shape[1]) / fit.df),
        "durbin_watson": numerics.dot(changes, changes) / fit.df,
        "sigma": test.sigma,
        "lags": test.bandwidth,
    }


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

    def estimate(self, y: Floats, X: Floats) -> Outputs:
        n, k = y.shape[1], X.shape[2] + bool(self.intercept)
        lags = (
            pilot_lags(n, KERNELS.index(self.kernel), False) if self.lags == "auto" else self.lags
        )
        if self.errors == "hac" and not isinstance(lags, str):
            require_length(y, math.ceil(lags) + 1, f"an estimate from {lags} lags")
        if self.prewhiten:
            require_length(y, 2 * k + 1, f"prewhitening with {k} coefficients")
        errors = None if self.errors == "ordinary" else self.errors
        how = errors, self.kernel, lags, bool(self.prewhiten)
        found = least_squares.on_batch((y, X), "c" if self.intercept else "n", *how)
        if self.errors != "hac":
            found.pop("lags", None)
        elif lags not in RULES and "lags" in found:
            found["lags"] = np.full(len(y), lags)
        return found
