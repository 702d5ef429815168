"""Vogelsang's partial-sum test for a trend."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy import compiled
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import require_length
from simstudy.methods.hypothesis.base import SidedTest
from simstudy.numerics import nested_ols, ols, partial_sums, standardize
from simstudy.numerics.exponentials import exp_of as exp

_DEGREE = 9  # the paper's m, for which its constants b were simulated
_TABLE = {0.1: (1.331, 0.494), 0.05: (1.720, 0.716), 0.025: (2.152, 0.995), 0.01: (2.647, 1.501)}
"""The critical value and the constant b at each one-sided level, from Vogelsang (1998)."""


@dataclass(frozen=True, kw_only=True)
class Vogelsang(SidedTest):
    """The t-PS test for a linear trend, which needs no estimate of a long-run variance.

    The null hypothesis is a slope of zero, in noise that is stationary or has a unit root. The
    statistic is t exp(-b J) / sqrt(n). Here t is the slope's t ratio when cumulated y is regressed
    on the cumulated constant and time, and J is what a polynomial of degree 9 explains beyond a
    line, over what it leaves. It keeps its published form, which finds too many trends in a walk
    under noise; `TrendTest` does not.

    Parameters
    ----------
    alternative : {"two-sided", "greater", "less"}
        Of the slope.
    level : float
        0.2, 0.1, 0.05 or 0.02, or half of one for a one-sided test. Each has its own b, so the
        statistic depends on the level, and there is no p-value.

    Returns
    -------
    statistic : float
    reject : bool
    slope : float
        From the cumulated regression.
    j : float

    References
    ----------
    Vogelsang, T. J. (1998). Trend function hypothesis testing in the presence of serial
    correlation. Econometrica 66, 123-148.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> y = np.random.default_rng(1).normal(size=100) + 0.02 * np.arange(100)
    >>> found = methods.Vogelsang()(y)
    >>> found["reject"], round(found["slope"], 2)
    (True, 0.02)
    """

    null_differences = 1

    def check_options(self) -> None:
        super().check_options()
        if self.level / self.sides not in _TABLE:
            tabled = ", ".join(str(self.sides * level) for level in _TABLE)
            raise OptionError(
                f"Vogelsang's test is tabled at the levels {tabled}, not {self.level}."
            )

    def compute(self, rows: Floats) -> Outputs:
        require_length(rows, _DEGREE + 3, "Vogelsang")
        n, (critical, b) = rows.shape[1], _TABLE[self.level / self.sides]
        polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), _DEGREE)
        cumulated = np.column_stack([np.ones(n), np.arange(1, n + 1)]).cumsum(axis=0)
        found = _t_ps.on_batch(rows, np.ascontiguousarray(polynomials), cumulated, b)
        if "statistic" not in found:
            return found
        return found | {"reject": self.evidence(found["statistic"]) > critical}


@compiled
def _t_ps(series: Floats, polynomials: Floats, cumulated: Floats, b: float) -> dict[str, float]:
    y, scale = standardize(series, "n")
    rss = nested_ols(y, polynomials).ssr  # rss[2] is that of a line
    if rss[-1] == 0:
        raise UnusableSeriesError("the series is an exact curve: it has no noise")
    J = (rss[2] - rss[-1]) / rss[-1]
    fit = ols(partial_sums(y - y[0]), cumulated)  # a level changes no slope, and would add rounding
    t_ps = fit.t[1] * exp(-b * J) / math.sqrt(len(y))
    return {"statistic": t_ps, "slope": fit.coef[1] / scale, "j": J}
