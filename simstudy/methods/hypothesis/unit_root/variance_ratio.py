"""Lo and MacKinlay's variance-ratio test of a random walk."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import SidedTest, TabulatedTest, for_each_length
from simstudy.methods.hypothesis.lag_rules import require_points
from simstudy.methods.hypothesis.surfaces import ENDLESS, Null, crossed, polynomials, vanishing
from simstudy.numerics.conventions import (
    ROUNDING,
)


@compiled
def variance_ratio(y: Floats, q: int, robust: bool) -> Outputs:
    """z(q), or z*(q) if it is robust: the paper's equations 12, 19 and 20. Its nq is n here."""
    X, _ = numerics.standardize(y, "n")
    n = len(X) - 1.0
    mu = (X[-1] - X[0]) / n
    short, long = numerics.differences(X) - mu, numerics.differences(X, q) - q * mu
    total = numerics.dot(short, short)
    if total <= n * ROUNDING**2:
        raise UnusableSeriesError("a line is a perfect fit: the series has no noise")
    sigma2_a = total / (n - 1)
    sigma2_c = numerics.dot(long, long) / (q * (n - q + 1) * (1 - q / n))
    squares, theta = short * short, 0.0
    for j in range(1, q):
        delta = n * numerics.dot(squares[j:], squares[:-j]) / total**2 if robust else 1.0
        theta += (2.0 * (q - j) / q) ** 2 * delta
    if theta <= ROUNDING:
        raise UnusableSeriesError("the series moves too seldom for a robust variance ratio")
    ratio = sigma2_c / sigma2_a
    return {"statistic": math.sqrt(n / theta) * (ratio - 1), "ratio": ratio}


@dataclass(frozen=True)
class VarianceRatio(SidedTest, TabulatedTest):
    """Lo and MacKinlay's test. The null hypothesis is a random walk, with any drift.

    The variance of a walk's change over q points is q times that of one step. The ratio of the two
    is below 1 if the series reverts, and above 1 if its steps persist. Give it levels, such as log
    prices. The changes overlap, and both variances are corrected for bias.

    Parameters
    ----------
    lags : int
        q, from 2 up to half the number of steps.
    robust : bool
        Allow for steps whose variance changes (the paper's z*).
    alternative : {"two-sided", "less", "greater"}
        Of the ratio.
    pvalues : {"finite", "asymptotic"}
        From the statistic's distribution for this length and q, which is skewed, or from its
        standard normal limit.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    ratio : float

    References
    ----------
    Lo, A. W. and MacKinlay, A. C. (1988). Stock market prices do not follow random walks: evidence
    from a simple specification test. Review of Financial Studies 1, 41-66.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> found = methods.VarianceRatio(4)(np.random.default_rng(1).normal(size=2000))
    >>> found["reject"], round(4 * found["ratio"], 1)
    (True, 1.0)
    """

    null_differences = 1
    null_restricts = "autocorrelation"

    lags: int = 2
    _: KW_ONLY
    robust: bool = True

    def check_options(self) -> None:
        super().check_options()
        options.whole_number("lags", self.lags, 2)
        options.one_of("robust", self.robust, (False, True))

    @for_each_length
    def null(self, n: int) -> "VarianceRatioNull":
        require_points(n, 2 * int(self.lags) + 1, f"VarianceRatio with {int(self.lags)} lags")
        return VarianceRatioNull(size=n - 1, lags=int(self.lags), robust=bool(self.robust))

    def statistics(self, rows: Floats) -> Outputs:
        return variance_ratio.on_batch(rows, int(self.lags), bool(self.robust))


@dataclass(frozen=True, kw_only=True)
class VarianceRatioNull(Null):
    """`size` is the number of steps."""

    family = "variance_ratio"
    lags: int
    robust: bool

    def case(self) -> str:
        return "robust" if self.robust else "plain"

    def terms(self) -> Floats:
        share = vanishing(math.sqrt(2 * self.lags / self.size), 7)
        return np.r_[1.0, crossed(share, polynomials(2 / self.lags, 4))]

    def straighten(self, values: Floats) -> Floats:
        return values

    def normal_score(self, values: Floats) -> Floats:
        return values if self.size == ENDLESS else super().normal_score(values)
