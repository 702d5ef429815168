"""Johansen's tests of the cointegrating rank."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest
from simstudy.methods.multivariate.base import labelled, require_room, require_series
from simstudy.methods.multivariate.nulls import (
    JOHANSEN_LAGGED,
    JOHANSEN_TERMS,
    MAX_SERIES,
    JohansenNull,
)


@compiled
def johansen(X: Floats, lags: int, free: int, restricted: int) -> Outputs:
    """The reduced-rank regression of Z0, the differences, on Z1, the levels, corrected for Z2."""
    X, scales = numerics.standardize(X, "n")
    dX = numerics.differences(X)
    D = numerics.trend_terms(len(dX) - lags, "ct")
    Z0 = dX[lags:]
    Z1 = X[lags:-1], D[:, free : free + restricted]
    Z2 = D[:, :free], numerics.lagged(dX, lags)
    eigenvalues, statistics, vectors = numerics.reduced_rank(Z0, Z1, Z2)
    return {"eigenvalue": eigenvalues, "max": statistics, "vectors": vectors, "scales": scales}


@dataclass(frozen=True, kw_only=True)
class Johansen(TabulatedTest):
    """The likelihood-ratio tests of the number of cointegrating relations.

    The null hypothesis of `statistic` is rank 0: no cointegration. It takes up to 16 series, of
    shape (n, k).

    With a free constant, the null distribution depends on whether the series drift. The default is
    that without drift, whose critical values are the larger, so that the test is conservative on
    drifting series. The other would reject too often on series that do not drift.

    Parameters
    ----------
    lags : int
        The number of lagged differences, which is one less than the order of the VAR in levels.
        Finite p-values reach to 150 series times lags.
    trend : str
        `"n"`: no deterministic term. `"rc"`: a constant in the relations alone. `"c"`: a free
        constant. `"rt"`: that, and a line in the relations alone. `"ct"`: a free line.
    drift : bool
        Whether the free terms are known to give the series a trend: a line for `"c"`, a parabola
        for `"ct"`. True gives the distributions of Johansen's own tables, and of statsmodels.
    statistic : str
        `"trace"`, or `"max"` for the maximum eigenvalue, which tests r against r + 1.
    level : float
        The significance level.
    pvalues : str
        `"finite"`, for this length and these lags, or `"asymptotic"`. Above rank 0 the finite
        distribution is an approximation, which takes the relations to be strong.

    Returns
    -------
    statistic, pvalue, reject
        The test of rank 0; high values reject.
    rank
        The first rank that is not rejected, or k.
    trace, max_eigenvalue, rank_pvalue
        Both statistics, and the p-value of the chosen one, by the rank `r` under the null.
    eigenvalue
        The squared canonical correlations, from the largest at `r` = 0.
    beta
        Their cointegrating vectors, by `r` and `variable`, scaled so that variable 0 has 1.

    References
    ----------
    Johansen, S. (1991). Estimation and hypothesis testing of cointegration vectors in Gaussian
    vector autoregressive models. Econometrica 59, 1551-1580.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.cointegrated(np.random.default_rng(1), n=500, k=3, rank=1)
    >>> found = methods.Johansen()(y)
    >>> found["rank"], found["trace"].round(1).tolist()
    (1, [146.0, 10.1, 3.9])
    """

    takes = ("several",)
    tail = "upper"
    null_differences = 1

    lags: int = 1
    trend: str = "c"
    drift: bool = False
    statistic: str = "trace"

    def check_options(self) -> None:
        super().check_options()
        options.whole_number("lags", self.lags)
        options.one_of("trend", self.trend, JOHANSEN_TERMS)
        options.one_of("statistic", self.statistic, ("trace", "max"))
        options.one_of("drift", self.drift, (True, False))
        if self.drift and self.trend not in ("c", "ct"):
            raise OptionError(f"drift applies to trend 'c' and 'ct' alone, not to {self.trend!r}.")

    def null(self, n: int, k: int, r: int = 0) -> JohansenNull:
        """Rank r is judged as rank 0 among k - r series with as many degrees of freedom."""
        lags = int(self.lags)
        size = n - (k + 1) * (lags + 1) - sum(JOHANSEN_TERMS[self.trend])
        law: Any = {"statistic": self.statistic, "trend": self.trend, "drift": bool(self.drift)}
        return JohansenNull(size=size, trends=k - r, lags=lags, **law)

    def statistics(self, rows: Floats) -> Outputs:
        found = johansen.on_batch(rows, int(self.lags), *JOHANSEN_TERMS[self.trend])
        if "max" in found:
            found["trace"] = found["max"][:, ::-1].cumsum(axis=1)[:, ::-1]
        return found

    def compute(self, rows: Floats) -> Outputs:
        require_series(rows, "Johansen", least=1, most=MAX_SERIES)
        (_, n, k), lags = rows.shape, int(self.lags)
        require_room(rows, "Johansen", lags, sum(JOHANSEN_TERMS[self.trend]), 2 * k + 4)
        if self.pvalues == "finite" and k * lags > JOHANSEN_LAGGED:
            raise UnusableSeriesError(
                f"too many lags: Johansen has p-values for up to {JOHANSEN_LAGGED} series times "
                f"lags, not {k} times {lags}"
            )
        found, ranks = self.statistics(rows), range(k)
        if "trace" not in found:
            return found
        statistics, pvalues = found[self.statistic], np.empty((len(rows), k))
        for r in ranks:
            null = self.null(n, k, r)  # whose statistic is the same sum times fewer observations
            share = null.observations / (n - 1 - lags) if self.pvalues == "finite" else 1
            pvalues[:, r] = self.pvalue(share * statistics[:, r], null)
        beta = found["vectors"][:, :, :k] * found["scales"][:, None]
        return self.decide(
            statistics[:, 0].copy(),
            pvalues[:, 0].copy(),
            rank=np.cumprod(pvalues < self.level, axis=1).sum(axis=1),
            trace=labelled(found["trace"], r=ranks),
            max_eigenvalue=labelled(found["max"], r=ranks),
            rank_pvalue=labelled(pvalues, r=ranks),
            eigenvalue=labelled(found["eigenvalue"], r=ranks),
            beta=labelled(beta / beta[:, :, :1], r=ranks, variable=ranks),
            failure=found["failure"],
        )
