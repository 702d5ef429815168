"""The t test of a random walk's drift."""

import math
from dataclasses import dataclass

import scipy

from simstudy import compiled
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import require_length
from simstudy.methods.hypothesis.base import SidedTest
from simstudy.numerics import dot, standardize
from simstudy.numerics.conventions import ROUNDING


@dataclass(frozen=True, kw_only=True)
class DriftTest(SidedTest):
    """Student's t test of the steps. The null hypothesis is a random walk with a mean step of 0.

    It is exact, and the most powerful unbiased test, when the steps are independent and normal.

    Parameters
    ----------
    alternative : {"two-sided", "greater", "less"}
        Of the mean step.
    level : float
        `reject` is `pvalue < level`.

    Returns
    -------
    statistic, pvalue : float
    reject : bool
    mean_step : float

    Examples
    --------
    >>> from simstudy import methods
    >>> found = methods.DriftTest()([0, 1, 3, 4, 6, 7, 10])
    >>> round(found["statistic"], 2), found["reject"]
    (5.0, True)
    """

    null_differences = 1

    def compute(self, rows: Floats) -> Outputs:
        require_length(rows, 3, "DriftTest")
        found = _t_ratio.on_batch(rows)
        if (t := found.pop("t", None)) is None:
            return found
        pvalue = self.sides * scipy.special.stdtr(rows.shape[1] - 2, -self.evidence(t))
        return self.decide(t, pvalue, **found)


@compiled
def _t_ratio(series: Floats) -> dict[str, float]:
    y, scale = standardize(series, "n")
    m = len(y) - 1
    mean = (y[m] - y[0]) / m
    for t in range(m):  # in place, since a new array would take as long as all the rest
        y[t] = y[t + 1] - y[t] - mean
    s = math.sqrt(dot(y[:m], y[:m]) / (m - 1))
    if s <= ROUNDING:
        raise UnusableSeriesError("the series is an exact line, a perfect fit with no noise")
    return {"t": mean * math.sqrt(m) / s, "mean_step": mean / scale}
