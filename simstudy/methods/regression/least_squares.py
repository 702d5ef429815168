"""Ordinary least squares, with ordinary and robust standard errors."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError
from simstudy.methods.base import require_length
from simstudy.methods.regression.algebra import (
    WORKED,
    Lines,
    Work,
    factorise,
    report,
)
from simstudy.methods.regression.base import Line
from simstudy.numerics.compiling import kernel, subroutine
from simstudy.numerics.least_squares import ERRORS, ORDINARY, robust_covariance
from simstudy.numerics.long_run import Smoothing, smoothing


@dataclass(frozen=True, kw_only=True)
class OLS(Line):
    """Least squares of y on X, called with `(y, X)`. See `Line` for the shapes and main outputs.

    `errors` is `"ordinary"`; `"hc0"` to `"hc3"`, robust to heteroskedasticity (MacKinnon and White
    1985; `"hc3"` is the safest); or `"hac"`, robust to autocorrelation too (Newey and West 1987,
    times n / (n - k)). `lags`, for `"hac"`, is a number, or `"auto"` for int(4 (n / 100)^(2/9)).

    It also gives `r2`, `adjusted_r2` (both about zero if there is no intercept), `durbin_watson`
    and `sigma`, the residual standard error.
    """

    errors: str = "ordinary"
    lags: int | str = "auto"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("errors", self.errors, ERRORS)
        if isinstance(self.lags, str):
            options.one_of("lags", self.lags, ["auto"])
        elif options.whole_number("lags", self.lags) and self.errors != "hac":
            raise OptionError(f"lags apply to errors='hac' alone, not to {self.errors!r}.")

    def estimate(self, y: Floats, X: Floats, work: Work, lines: Lines) -> Outputs:
        n, k = y.shape[1], len(work.coordinates)
        lags = 0
        if self.errors == "hac":
            lags = int(4 * (n / 100) ** (2 / 9) if self.lags == "auto" else self.lags)
            require_length(y, lags + 1, f"an estimate from {lags} lags")
        r2, durbin_watson, sigma = np.full((3, len(y)), np.nan)
        how = smoothing("bartlett", lags, False)
        _fit(y, X, ERRORS.index(self.errors), how, work, lines, r2, durbin_watson, sigma)
        return {
            "r2": r2,
            "adjusted_r2": 1 - (1 - r2) * ((n - work.fixed) / (n - k)),
            "durbin_watson": durbin_watson,
            "sigma": sigma,
        } | ({"lags": np.full(len(y), lags)} if self.errors == "hac" else {})


@kernel
def _fit(
    y: Floats,
    X: Floats,
    errors: int,
    how: Smoothing,
    work: Work,
    lines: Lines,
    r2: Floats,
    durbin_watson: Floats,
    sigma: Floats,
) -> None:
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
            robust_covariance(
                q[:k], q[k], work.r, work.scales, constant, errors, how, work.covariance
            )
        report(work, lines, row)
        r2[row], sigma[row] = explained / (explained + unexplained), 0.0
        if unexplained > 0:
            durbin_watson[row] = _squared_changes(work.q[k]) / unexplained
            sigma[row] = math.sqrt(unexplained / (n - k)) / work.scales[k]


@subroutine(fastmath={"reassoc"})
def _squared_changes(x: Floats) -> float:
    total = 0.0
    for t in range(len(x) - 1):
        total += (x[t + 1] - x[t]) ** 2
    return total
