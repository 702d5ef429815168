"""Tests of cointegration that look for a unit root in the residuals of a regression."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.hypothesis.lag_rules import check_lags, check_search, lag_plan, require_points
from simstudy.methods.multivariate.base import require_series
from simstudy.methods.multivariate.nulls import MAX_SERIES, ResidualNull
from simstudy.numerics.conventions import (
    TREND_TERMS,
)

LEAST_DF = 5  # the fewest that were simulated


def _cointegrating_regression(y: Floats, trend: str) -> tuple[Floats, Floats]:
    """The residuals of the first series on the rest, in units of their own, and the slopes."""
    y, scales = numerics.standardize(y, "n")
    fit = numerics.ols(y[:, 0], (y[:, 1:], numerics.trend_terms(len(y), trend)))
    if fit.ssr == 0:
        raise UnusableSeriesError("the columns are collinear: the first is a sum of the others")
    slopes = fit.coef[: len(scales) - 1]
    for j in range(len(slopes)):
        slopes[j] *= scales[j + 1] / scales[0]
    return fit.residuals, slopes


@compiled
def engle_granger(y: Floats, trend: str, lags: int, search: str) -> Outputs:
    u, slopes = _cointegrating_regression(y, trend)
    fit = numerics.dickey_fuller(u, "n", lags, search)
    return {"statistic": fit.t, "lags": fit.lags, "slopes": slopes}


@compiled
def phillips_ouliaris(y: Floats, trend: str, tau: bool, automatic: bool, lags: float) -> Outputs:
    """From the regression u(t) = alpha u(t-1) + k(t). The paper divides its T - 1 products by T."""
    u, slopes = _cointegrating_regression(y, trend)
    T, squares = float(len(u)), numerics.dot(u[:-1], u[:-1])
    alpha = numerics.dot(u[:-1], u[1:]) / squares
    k = u[1:] - alpha * u[:-1]
    if automatic:
        lags = numerics.automatic_bandwidth(k, demean=False)
    s2_Tl = numerics.long_run_variance(k, bandwidth=lags, demean=False) * (T - 1) / T
    s2_k = numerics.dot(k, k) / T
    Z_alpha = T * (alpha - 1) - (s2_Tl - s2_k) / 2 / (squares / T**2)
    Z_t = Z_alpha * math.sqrt(squares / s2_Tl) / T
    return {"statistic": Z_t if tau else Z_alpha, "lags": lags, "slopes": slopes}


@dataclass(frozen=True, kw_only=True)
class _ResidualTest(TabulatedTest):
    takes = ("several",)
    tail = "lower"
    null_differences = 1

    trend: str = "c"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("trend", self.trend, TREND_TERMS)

    def compute(self, rows: Floats) -> Outputs:
        require_series(rows, type(self).__name__, most=MAX_SERIES)
        found = super().compute(rows)
        failure, slopes = found.pop("failure"), np.transpose(found.pop("slopes", []))
        named = {f"slope{j + 1}" if j else "slope": slope for j, slope in enumerate(slopes)}
        return found | named | {"failure": failure}


@dataclass(frozen=True, kw_only=True)
class EngleGranger(_ResidualTest):
    """The Dickey-Fuller t test on the residuals of the first column, regressed on the rest.

    The null hypothesis is that the series have unit roots and are not cointegrated. It takes 2 to
    16 series, of shape (n, k).

    Parameters
    ----------
    trend : str
        The first regression has no deterministic term (`"n"`), a constant (`"c"`), or a line
        (`"ct"`).
    lags, max_lags
        Of the second regression, as in `ADF`.
    level : float
        The significance level.
    pvalues : str
        `"finite"`, for this length, these lags and this search, or `"asymptotic"`.

    Returns
    -------
    statistic, pvalue, reject
        The t ratio; low values reject.
    lags
        The number of lagged differences.
    slope, slope2, ...
        The first regression's coefficients on the other columns.

    References
    ----------
    Engle, R. F. and Granger, C. W. J. (1987). Co-integration and error correction: representation,
    estimation, and testing. Econometrica 55, 251-276.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.cointegrated(np.random.default_rng(1), n=500, alpha=(-0.5, 0), beta=(1, -2))
    >>> found = methods.EngleGranger()(y)
    >>> found["reject"], round(found["slope"], 1)
    (True, 1.9)
    """

    lags: int | str = "aic"
    max_lags: int | str | None = None

    def check_options(self) -> None:
        super().check_options()
        check_search(self.lags, self.max_lags, ("aic", "bic", "t-stat"))

    def null(self, n: int, k: int) -> ResidualNull:
        used = k + TREND_TERMS[self.trend]
        lags, search = lag_plan(self, n, used + LEAST_DF - 2)
        size = n - used - 2 * lags - 1
        return ResidualNull(
            size=size, test="adf", trend=self.trend, series=k, search=search, lags=lags
        )

    def statistics(self, rows: Floats) -> Outputs:
        null = self.null(*rows.shape[1:])
        return engle_granger.on_batch(rows, self.trend, null.lags, null.search)


@dataclass(frozen=True, kw_only=True)
class PhillipsOuliaris(_ResidualTest):
    """The Phillips-Perron test on the residuals of the first column, regressed on the rest.

    The null hypothesis is that the series have unit roots and are not cointegrated. It takes 2 to
    16 series, of shape (n, k).

    Parameters
    ----------
    trend : str
        The regression has no deterministic term (`"n"`), a constant (`"c"`), or a line (`"ct"`).
    statistic : str
        `"tau"` for Z-t, or `"rho"` for Z-alpha.
    lags : int or str
        The bandwidth of Bartlett's kernel, or `"auto"` for Newey and West's (1994) rule.
    level : float
        The significance level.
    pvalues : str
        `"finite"`, for this length and bandwidth, or `"asymptotic"`.

    Returns
    -------
    statistic, pvalue, reject
        Low values reject.
    lags
        The bandwidth, which the rule does not round.
    slope, slope2, ...
        The regression's coefficients on the other columns.

    References
    ----------
    Phillips, P. C. B. and Ouliaris, S. (1990). Asymptotic properties of residual based tests for
    cointegration. Econometrica 58, 165-193.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.cointegrated(np.random.default_rng(1), n=200, k=3, rank=1, speed=0.5)
    >>> methods.PhillipsOuliaris()(y)["reject"]
    True
    """

    statistic: str = "tau"
    lags: int | str = "auto"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("statistic", self.statistic, ("tau", "rho"))
        check_lags(self.lags, ("auto",))

    def null(self, n: int, k: int) -> ResidualNull:
        search, lags = ("auto", 0) if self.lags == "auto" else ("fixed", int(self.lags))
        used = k + TREND_TERMS[self.trend] + 1
        name = f"PhillipsOuliaris with {k} series and lags={self.lags!r}"
        require_points(n, used + max(lags, LEAST_DF), name)
        return ResidualNull(
            size=n - used, test=self.statistic, trend=self.trend, series=k, search=search, lags=lags
        )

    def statistics(self, rows: Floats) -> Outputs:
        tau, automatic = self.statistic == "tau", self.lags == "auto"
        lags = 0.0 if automatic else float(self.lags)
        return phillips_ouliaris.on_batch(rows, self.trend, tau, automatic, lags)
