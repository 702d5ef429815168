"""Harvey, Leybourne and Taylor's weighted test for a trend."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from simstudy import compiled
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import or_later, require_length
from simstudy.methods.hypothesis.base import SidedTest
from simstudy.methods.hypothesis.unit_root.dickey_fuller import DFGLS
from simstudy.numerics import (
    differences,
    dot,
    long_run_variance,
    ols,
    partial_sums,
    standardize,
    trend_terms,
)
from simstudy.numerics.exponentials import exp_of as exp

_SHARPNESS = 0.00025  # the paper's g
_MIN_POINTS = 8  # the fewest in which DF-GLS can search over lags


@dataclass(frozen=True, kw_only=True)
class HarveyLeybourneTaylor(SidedTest):
    """A test for a linear trend that mixes a t ratio from the levels with one from the steps.

    The null hypothesis is a slope of zero, in noise that is stationary or has a unit root. The
    statistic (1 - w) z0 + w z1 is taken as standard normal. z0 is the least-squares slope and z1
    the mean step, each over its long-run standard error (quadratic spectral kernel, Newey and
    West's bandwidth), and w = exp(-0.00025 (DF-GLS / KPSS)^2), both with a trend. It keeps its
    published form, which finds too many trends in short series and in a walk under noise;
    `TrendTest` does not.

    Parameters
    ----------
    lags, max_lags
        Of the DF-GLS test, as in `DFGLS`. The default is the paper's MAIC.
    alternative : {"two-sided", "greater", "less"}
        Of the slope.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    weight : float
        w, which is near 1 for a unit root.
    slope : float
        The slope at which the statistic would be zero.

    References
    ----------
    Harvey, D. I., Leybourne, S. J. and Taylor, A. M. R. (2007). A simple, robust and powerful test
    of the trend hypothesis. Journal of Econometrics 141, 1302-1330.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> y = np.random.default_rng(1).normal(0.5, 1, 200).cumsum()
    >>> found = methods.HarveyLeybourneTaylor()(y)
    >>> found["reject"], round(found["slope"], 1)
    (True, 0.4)
    """

    null_differences = 1

    lags: int | str = "maic"
    max_lags: int | str | None = None

    def check_options(self) -> None:
        super().check_options()
        self._unit_root_test()

    def _unit_root_test(self) -> DFGLS:
        return DFGLS(trend="ct", lags=self.lags, max_lags=self.max_lags)

    def compute(self, rows: Floats) -> Outputs:
        require_length(rows, _MIN_POINTS, "HarveyLeybourneTaylor")
        unit_root = self._unit_root_test().statistics(rows)
        dfgls = unit_root.get("statistic", np.full(len(rows), np.nan))
        found = _z_lambda.on_batch((rows, dfgls[:, None]))
        found["failure"] = or_later(found["failure"], unit_root["failure"])
        if (z := found.pop("z", None)) is None:
            return found
        return self.decide(z, self.sides * scipy.special.ndtr(-self.evidence(z)), **found)


@compiled
def _z_lambda(data: tuple[Floats, Floats]) -> dict[str, float]:
    series, (dfgls,) = data
    y, scale = standardize(series, "n")
    n = len(y)
    fit = ols(y, trend_terms(n, "ct"))
    if fit.ssr == 0:
        raise UnusableSeriesError("the series is an exact line: it has no noise")
    omega_u, omega_v = (
        long_run_variance(fit.residuals, "qs"),
        long_run_variance(differences(y, 1), "qs"),
    )
    s0, s1 = math.sqrt(omega_u * 12 / (n * (n * n - 1.0))), math.sqrt(omega_v / (n - 1))
    z0, z1 = fit.coef[1] / s0, (y[-1] - y[0]) / (n - 1) / s1
    S = partial_sums(fit.residuals)
    kpss = dot(S, S) / (n * n * omega_u)
    w = exp(-_SHARPNESS * (dfgls / kpss) ** 2)
    z = (1 - w) * z0 + w * z1
    return {"z": z, "slope": z / ((1 - w) / s0 + w / s1) / scale, "weight": w}
