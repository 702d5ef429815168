"""The Phillips-Perron test."""

import math
from dataclasses import dataclass
from typing import Any

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import ROOT_TAILS, for_each_length
from simstudy.methods.hypothesis.lag_rules import generous_lags, require_points, schwert_lags
from simstudy.methods.hypothesis.surfaces import ENDLESS, Null
from simstudy.methods.hypothesis.unit_root.bandwidths import (
    NO_LONG_RUN_NOISE,
    Bandwidth,
    LongRunTest,
    long_run,
)
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull
from simstudy.numerics.conventions import (
    TREND_TERMS,
)


@compiled
def phillips_perron(
    y: Floats, trend: str, tau: bool, lags: int, rule: Any, kernel: Any, prewhiten: bool
) -> Outputs:
    """In the symbols of Hamilton (1994), Time Series Analysis, section 17.6."""
    fit = numerics.dickey_fuller(numerics.standardize(y, "n")[0], trend)
    T, s = len(fit.residuals), fit.sigma
    gamma0 = s**2 * fit.df / T
    lambda2, used = long_run(fit.residuals, lags, rule, kernel, prewhiten)
    if not lambda2 > 0:
        raise UnusableSeriesError(NO_LONG_RUN_NOISE)
    bias = (lambda2 - gamma0) / 2 * (T * fit.se / s)
    Z_rho = T * fit.gamma - bias * (T * fit.se / s)  # 17.6.8
    Z_t = (math.sqrt(gamma0) * fit.t - bias) / math.sqrt(lambda2)  # 17.6.12
    return {"statistic": Z_t if tau else Z_rho, "lags": used, "root": 1 + fit.gamma}


@dataclass(frozen=True, kw_only=True)
class PhillipsPerron(LongRunTest):
    """The Phillips-Perron test. The null hypothesis is a unit root.

    It corrects the Dickey-Fuller statistics for autocorrelated steps with a long-run variance.

    Parameters
    ----------
    trend : {"c", "ct", "n"}
        As in `ADF`.
    lags : int, "auto", "newey-west", "andrews", "l4" or "l12"
        The bandwidth of the long-run variance. `"auto"` is l12 rounded up, as in arch.
        `"newey-west"` and `"andrews"` are the rules of `numerics.automatic_bandwidth`.
    kernel : {"bartlett", "parzen", "qs"}
    prewhiten : bool
        As in `numerics.long_run_variance`.
    statistic : {"tau", "rho"}
        Z-tau, or Z-rho.
    alternative, pvalues, level
        As in `ADF`.

    Returns
    -------
    statistic, pvalue, reject, root
        As from `ADF`.
    lags : int or float
        The bandwidth used, which `"newey-west"` and `"andrews"` do not round.

    References
    ----------
    Phillips, P. C. B. and Perron, P. (1988). Testing for a unit root in time series regression.
    Biometrika 75, 335-346.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> noise = np.random.default_rng(1).normal(size=100)
    >>> methods.PhillipsPerron(kernel="qs", lags="andrews")(noise)["reject"]
    True
    """

    null_differences = 1

    statistic: str = "tau"
    alternative: str = "stationary"

    def check_options(self) -> None:
        super().check_options()
        options.one_of("statistic", self.statistic, ("tau", "rho"))
        options.one_of("alternative", self.alternative, ROOT_TAILS)

    @property
    def tail(self) -> str:
        return ROOT_TAILS[self.alternative]

    def rule_and_lags(self, n: int) -> tuple[str, int]:
        spare = 2 if self.kernel == "bartlett" and not self.prewhiten else 3
        if isinstance(self.lags, str):
            wanted = generous_lags(n) if self.lags == "auto" else schwert_lags(self.lags, n)
            return "fixed", min(wanted, n - spare)
        require_points(n, int(self.lags) + spare, f"PhillipsPerron with {self.lags} lags")
        return "fixed", int(self.lags)

    @for_each_length
    def null(self, n: int) -> Null:
        bandwidth, df = self.bandwidth(n), n - 2 - TREND_TERMS[self.trend]
        classic = DickeyFullerNull(
            size=df, test="pp", trend=self.trend, statistic=self.statistic, lags=bandwidth.lags
        )
        return classic if bandwidth.is_classic else SmoothedNull(**vars(classic), how=bandwidth)

    def statistics(self, rows: Floats) -> Outputs:
        arguments = self.bandwidth(rows.shape[1]).arguments
        return phillips_perron.on_batch(rows, self.trend, self.statistic == "tau", *arguments)


@dataclass(frozen=True, kw_only=True)
class SmoothedNull(DickeyFullerNull):
    """With any long-run variance but the classic one."""

    family = "phillips_perron"
    how: Bandwidth

    def case(self) -> str:
        return f"{self.trend}-{self.statistic}-{self.how.case()}"

    def terms(self) -> Floats:
        return self.how.terms(self.size + 1 + TREND_TERMS[self.trend], self.size)

    def limit(self) -> Any:
        return DickeyFullerNull(size=ENDLESS, test="pp", trend=self.trend, statistic=self.statistic)
