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
    cross_products,
    factorise,
    fill_leverage,
    is_perfect_fit,
    report,
)
from simstudy.methods.regression.base import Line
from simstudy.numerics.compiling import kernel, subroutine

ERRORS = ("ordinary", "hc0", "hc1", "hc2", "hc3", "hac")
ORDINARY, HC0, HC1, HC2, HC3, HAC = range(6)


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
        _fit(y, X, ERRORS.index(self.errors), lags, work, lines, r2, durbin_watson, sigma)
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
    lags: int,
    work: Work,
    lines: Lines,
    r2: Floats,
    durbin_watson: Floats,
    sigma: Floats,
) -> None:
    n, k = y.shape[1], len(work.coordinates)
    scores, weights = np.empty((k, n + lags)), np.empty(n)
    for row in range(len(y)):
        lines.fate[row] = factorise(y[row], X[row], work)
        if lines.fate[row] != WORKED:
            continue
        unexplained, explained = work.r[k, k] ** 2, 0.0
        for i in range(k):
            work.coordinates[i] = work.r[i, k]
            explained += work.r[i, k] ** 2 if i >= work.fixed else 0.0
        if errors == ORDINARY:
            for i in range(k):
                work.covariance[i, i] = unexplained / (n - k)
        else:
            _weigh_residuals(work.q, errors, weights)
            _fill_scores(work.q, weights, lags, scores)
            correction = n / (n - k) if errors in (HC1, HAC) else 1.0
            cross_products(scores, correction / (lags + 1), work.covariance)
        report(work, lines, row)
        r2[row], sigma[row] = explained / (explained + unexplained), 0.0
        if not is_perfect_fit(work):
            durbin_watson[row] = _squared_changes(work.q[k]) / unexplained
            sigma[row] = math.sqrt(unexplained / (n - k)) / work.factor[k]


@subroutine
def _weigh_residuals(q: Floats, errors: int, weights: Floats) -> None:
    residuals = q[len(q) - 1]
    if errors in (HC2, HC3):
        fill_leverage(q, weights)
        for t in range(len(weights)):
            left = 1.0 - weights[t] if weights[t] < 1.0 - 1e-12 else np.nan
            weights[t] = residuals[t] / (left if errors == HC3 else math.sqrt(left))
    else:
        for t in range(len(weights)):
            weights[t] = residuals[t]


@subroutine
def _fill_scores(q: Floats, weights: Floats, lags: int, scores: Floats) -> None:
    """Moving sums of lags + 1 scores: their cross-products carry Bartlett's weights."""
    n = len(weights)
    for i in range(len(scores)):
        regressor, sums = q[i], scores[i]
        for t in range(n):
            sums[t] = regressor[t] * weights[t]
        if lags:
            total = 0.0
            for t in range(n + lags):
                entering = sums[t] if t < n else 0.0
                leaving = regressor[t - lags - 1] * weights[t - lags - 1] if t > lags else 0.0
                total += entering - leaving
                sums[t] = total


@subroutine(fastmath={"reassoc"})
def _squared_changes(x: Floats) -> float:
    total = 0.0
    for t in range(len(x) - 1):
        total += (x[t + 1] - x[t]) ** 2
    return total
