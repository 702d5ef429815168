"""The augmented Dickey-Fuller test, and its more powerful form on GLS-detrended data."""

from dataclasses import dataclass
from typing import Any

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.hypothesis.base import ROOT_TAILS
from simstudy.methods.hypothesis.unit_root.augmented import AugmentedTest, checked_cbar
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull


@compiled
def adf(y: Floats, trend: str, lags: int, search: str, min_lags: int, tau: bool) -> Outputs:
    """dy(t) = trend + gamma y(t-1) + phi(1) dy(t-1) + ... + phi(k) dy(t-k) + e(t)."""
    fit = numerics.dickey_fuller(y, trend, lags, search, min_lags)
    # In short samples the phi can sum to over 1, which must not flip the sign.
    rho = (len(y) - fit.lags) * fit.gamma / abs(1 - fit.phi_sum)  # Hamilton (1994), 17.7.35
    return {"statistic": fit.t if tau else rho, "lags": fit.lags, "root": 1 + fit.gamma}


@compiled
def dfgls(
    y: Floats, trend: str, cbar: float, lags: int, search: str, min_lags: int, tau: bool
) -> Outputs:
    """The same regression without a trend, on the series less its GLS trend."""
    by_ols, _ = numerics.standardize(y, trend)
    k = numerics.dickey_fuller_lags(by_ols, "n", lags, search, min_lags)  # Perron and Qu
    fit = numerics.dickey_fuller(numerics.detrend(by_ols, trend, cbar), "n", k)
    rho = (len(y) - k) * fit.gamma / abs(1 - fit.phi_sum)
    return {"statistic": fit.t if tau else rho, "lags": k, "root": 1 + fit.gamma}


@dataclass(frozen=True, kw_only=True)
class ADF(AugmentedTest):
    """The augmented Dickey-Fuller test. The null hypothesis is a unit root.

    Parameters
    ----------
    trend : {"c", "ct", "n"}
        The regression has a constant, a constant and a line, or neither. With `"n"` the walk of
        the null hypothesis starts from zero.
    lags : int, "aic", "bic", "maic", "t-stat", "l4" or "l12"
        How many lagged differences it has. `"maic"` is Ng and Perron's modified AIC, which keeps
        the size best when the steps have a negative moving average. `"t-stat"` drops the last lag
        until it is significant at 10%. l4 and l12 are the whole part of 4 or 12 (n / 100)^(1/4).
    min_lags : int
        The fewest that a search tries.
    max_lags : int or "schwert", optional
        The most, up to 250. `"schwert"` is statsmodels' rule: l12 rounded up, or as many as leave
        a degree of freedom. The default is the same from 45 points on, and n² / 200 below.
    statistic : {"tau", "rho"}
        The t ratio, or the coefficient statistic n (root - 1). With k lags that is
        (n - k) (root - 1) / abs(1 - the sum of their coefficients).
    alternative : {"stationary", "explosive", "two-sided"}
    pvalues : {"finite", "asymptotic"}
        From the statistic's distribution for this length, these lags and this search, or from its
        limit, as in statsmodels.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    lags : int
        The number used.
    root : float
        The estimated coefficient on the last level.

    References
    ----------
    Dickey, D. A. and Fuller, W. A. (1979). Distribution of the estimators for autoregressive time
    series with a unit root. Journal of the American Statistical Association 74, 427-431.

    Ng, S. and Perron, P. (2001). Lag length selection and the construction of unit root tests with
    good size and power. Econometrica 69, 1519-1554.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> noise = np.random.default_rng(1).normal(size=100)
    >>> methods.ADF()(noise)["reject"], methods.ADF()(noise.cumsum())["reject"]
    (True, False)
    """

    statistic: str = "tau"
    alternative: str = "stationary"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("statistic", self.statistic, ("tau", "rho"))
        options.one_of("alternative", self.alternative, ROOT_TAILS)

    @property
    def tail(self) -> str:  # type: ignore[override]
        return ROOT_TAILS[self.alternative]

    def simulated_null(self, **where: Any) -> DickeyFullerNull:
        return DickeyFullerNull(test="adf", trend=self.trend, statistic=self.statistic, **where)

    def statistics(self, rows: Floats) -> Outputs:
        lags, search, min_lags = self.plan(rows.shape[1])
        return adf.on_batch(rows, self.trend, lags, search, min_lags, self.statistic == "tau")


@dataclass(frozen=True, kw_only=True)
class DFGLS(AugmentedTest):
    """The Dickey-Fuller test on GLS-detrended data. The null hypothesis is a unit root.

    It has more power than `ADF` unless the series starts far from its mean.

    Parameters
    ----------
    trend : {"c", "ct"}
        Remove a level, or a line.
    cbar : float from -30 to 0, optional
        That is estimated as if the root were 1 + cbar / n. By default -7 for a level and -13.5 for
        a line.
    lags, min_lags, max_lags
        As in `ADF`. A search runs on OLS-detrended data, as Perron and Qu advise.
    statistic, alternative, pvalues, level
        As in `ADF`.

    Returns
    -------
    statistic, pvalue, reject, lags, root
        As from `ADF`.

    References
    ----------
    Elliott, G., Rothenberg, T. J. and Stock, J. H. (1996). Efficient tests for an autoregressive
    unit root. Econometrica 64, 813-836.

    Perron, P. and Qu, Z. (2007). A simple modification to improve the finite sample properties of
    Ng and Perron's unit root tests. Economics Letters 94, 12-19.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.arma(np.random.default_rng(1), n=200, phi=0.7)
    >>> methods.DFGLS(trend="ct", lags="maic")(y)["reject"]
    True
    """

    trends = ("c", "ct")

    cbar: float | None = None
    statistic: str = "tau"
    alternative: str = "stationary"

    def check_options(self) -> None:
        checked_cbar(self)
        super().check_options()
        options.one_of("statistic", self.statistic, ("tau", "rho"))
        options.one_of("alternative", self.alternative, ROOT_TAILS)

    @property
    def tail(self) -> str:  # type: ignore[override]
        return ROOT_TAILS[self.alternative]

    def deterministic_terms(self) -> int:
        return 0

    def simulated_null(self, **where: Any) -> DickeyFullerNull:
        return DickeyFullerNull(test="dfgls", trend=self.trend, statistic=self.statistic, **where)

    def statistics(self, rows: Floats) -> Outputs:
        plan, tau = self.plan(rows.shape[1]), self.statistic == "tau"
        return dfgls.on_batch(rows, self.trend, checked_cbar(self), *plan, tau)
