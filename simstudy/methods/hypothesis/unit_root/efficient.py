"""The point-optimal test, and Ng and Perron's M tests."""

import math
from dataclasses import dataclass
from typing import Any

from simstudy import compiled, numerics
from simstudy.core.arrays import Floats, Outputs
from simstudy.methods.hypothesis.unit_root.augmented import AugmentedTest, checked_cbar
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull


@compiled
def m_statistics(
    series: Floats, trend: str, line: bool, cbar: float, lags: int, search: str, min_lags: int
) -> Outputs:
    """Ng and Perron's statistics. `line` says that the trend is one."""
    y = numerics.detrend(numerics.standardize(series, trend)[0], trend, cbar)
    T = float(len(y))
    fit = numerics.dickey_fuller(y, "n", lags, search, min_lags)
    s2_ek = fit.sigma**2 * fit.df / len(fit.residuals)
    s2_AR = s2_ek / (1 - fit.phi_sum) ** 2
    kappa = numerics.dot(y[:-1], y[:-1]) / T**2
    MZa = (y[-1] ** 2 / T - s2_AR) / (2 * kappa)
    MSB = math.sqrt(kappa / s2_AR)
    MPT = (cbar**2 * kappa + (1 - cbar if line else -cbar) * y[-1] ** 2 / T) / s2_AR
    return {
        "statistic": MZa,
        "mza": MZa,
        "mzt": MZa * MSB,
        "msb": MSB,
        "mpt": MPT,
        "lags": fit.lags,
    }


@compiled
def point_optimal(
    series: Floats, trend: str, cbar: float, lags: int, search: str, min_lags: int
) -> Outputs:
    """P_T = (S(a) - a S(1)) / omega², for a = 1 + cbar / T."""
    y, _ = numerics.standardize(series, trend)
    fit = numerics.dickey_fuller(y, trend, lags, search, min_lags)
    omega2 = (fit.sigma / (1 - fit.phi_sum)) ** 2
    a = 1 + cbar / len(y)
    return {"statistic": (_S(y, trend, cbar) - a * _S(y, trend, 0.0)) / omega2, "lags": fit.lags}


def _S(y: Floats, trend: str, cbar: float) -> float:
    """The residuals' sum of squares, after quasi-differencing by a = 1 + cbar / T."""
    u, a = numerics.detrend(y, trend, cbar), 1 + cbar / len(y)
    squares = u[0] ** 2
    for t in range(1, len(u)):
        squares += (u[t] - a * u[t - 1]) ** 2
    return squares


@dataclass(frozen=True, kw_only=True)
class NgPerron(AugmentedTest):
    """Ng and Perron's M tests, on GLS-detrended data. The null hypothesis is a unit root.

    Parameters
    ----------
    trend, cbar
        As in `DFGLS`.
    lags, min_lags, max_lags
        As in `ADF`, for the autoregression that gives the long-run variance, but `"maic"` by
        default. A search runs on the GLS-detrended data, as in the paper.
    pvalues, level
        As in `ADF`.

    Returns
    -------
    statistic, pvalue : float
        Of MZa.
    reject : bool
    mza, mzt, msb, mpt : float
        The four statistics. Small values of each speak against a unit root.
    lags : int

    References
    ----------
    Ng, S. and Perron, P. (2001). Lag length selection and the construction of unit root tests with
    good size and power. Econometrica 69, 1519-1554.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> walk = np.random.default_rng(1).normal(size=100).cumsum()
    >>> found = methods.NgPerron()(walk)
    >>> found["reject"], round(found["mzt"] / (found["mza"] * found["msb"]), 9)
    (False, 1.0)
    """

    trends = ("c", "ct")

    lags: int | str = "maic"
    cbar: float | None = None

    def check_options(self) -> None:
        checked_cbar(self)
        super().check_options()

    def deterministic_terms(self) -> int:
        return 0

    def simulated_null(self, **where: Any) -> DickeyFullerNull:
        return DickeyFullerNull(test="m", trend=self.trend, statistic="mza", **where)

    def statistics(self, rows: Floats) -> Outputs:
        plan, line = self.plan(rows.shape[1]), self.trend == "ct"
        return m_statistics.on_batch(rows, self.trend, line, checked_cbar(self), *plan)


@dataclass(frozen=True, kw_only=True)
class PointOptimal(AugmentedTest):
    """Elliott, Rothenberg and Stock's P_T test. The null hypothesis is a unit root.

    In the limit it is the most powerful test against the root 1 + cbar / n. Its long-run variance
    comes from the regression of `ADF` with the same trend and lags.

    Parameters
    ----------
    trend : {"c", "ct"}
        The series has a level, or a line.
    cbar : float from -30 to -1, optional
        By default -7 for a level and -13.5 for a line.
    lags, min_lags, max_lags
        As in `ADF`, but `"bic"` by default.
    pvalues, level
        As in `ADF`.

    Returns
    -------
    statistic, pvalue : float
        Small values speak against a unit root.
    reject : bool
    lags : int

    References
    ----------
    Elliott, G., Rothenberg, T. J. and Stock, J. H. (1996). Efficient tests for an autoregressive
    unit root. Econometrica 64, 813-836.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> noise = np.random.default_rng(1).normal(size=100)
    >>> test = methods.PointOptimal()
    >>> test(noise)["reject"], test(noise.cumsum())["reject"]
    (True, False)
    """

    trends = ("c", "ct")

    lags: int | str = "bic"
    cbar: float | None = None

    def check_options(self) -> None:
        checked_cbar(self, nearest=-1.0)
        super().check_options()

    def simulated_null(self, **where: Any) -> DickeyFullerNull:
        return DickeyFullerNull(test="ers", trend=self.trend, statistic="pt", **where)

    def statistics(self, rows: Floats) -> Outputs:
        plan = self.plan(rows.shape[1])
        return point_optimal.on_batch(rows, self.trend, checked_cbar(self), *plan)
