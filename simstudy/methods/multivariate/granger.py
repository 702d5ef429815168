"""Granger causality: whether some series help to predict another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from simstudy import compiled, numerics
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.methods.multivariate.base import require_columns, require_series
from simstudy.methods.multivariate.lag_order import check_lag_order, lag_order


@compiled
def granger(
    data: Floats, order: Any, causes: int, trend: str, lags: int, search: str, extra: int
) -> Outputs:
    """F = ((SSR0 - SSR1) / q) / (SSR1 / df), where SSR0 is of the fit without the causes' q lags.

    `order` lists the columns, with the effect first and the causes last.
    """
    scaled, series = numerics.standardize(data, "n")[0].T, np.empty(data.shape[::-1])
    for j, column in enumerate(order):
        series[j] = scaled[column]
    y = series.T
    p = numerics.var_lags(y, trend, lags, search, 1)
    others, cause, first = y[:, :-causes], y[:, -causes:], p + extra
    kept = numerics.lagged(others, first), numerics.lagged(cause[:-p], extra)
    X = numerics.trend_terms(len(y) - first, trend), kept, numerics.lagged(cause[extra:], p)
    ssr = numerics.nested_ols(y[first:, 0], X).ssr
    if ssr[-1] == 0:
        raise UnusableSeriesError("the columns are collinear: the lags fit the effect perfectly")
    q, df = p * causes, len(y) - first - (len(ssr) - 1)
    return {"statistic": ((ssr[-1 - q] - ssr[-1]) / q) / (ssr[-1] / df), "lags": p, "df": df}


@dataclass(frozen=True, kw_only=True)
class Granger(HypothesisTest):
    """The F test of Granger causality, in one equation of a VAR.

    The null hypothesis is that the lags of the `cause` do not help to predict the `effect`, given
    the lags of every other column. The series must be stationary, unless there are `extra_lags`.

    Parameters
    ----------
    cause : int or tuple, optional
        The columns whose lags are tested, counting from 0. By default all but the effect.
    effect : int
        The column that is predicted.
    lags, max_lags, trend
        As in `VAR`, but `"bic"` is the default: a freer search makes the test reject too often.
    extra_lags : int
        Further lags that are fitted and not tested. One keeps the test valid for series with a
        unit root, cointegrated or not (Toda and Yamamoto 1995).
    level : float
        The significance level.

    Returns
    -------
    statistic, pvalue, reject
        The F statistic, on the degrees of freedom of that one equation.
    lags
        The number of lags that are tested.

    References
    ----------
    Granger, C. W. J. (1969). Investigating causal relations by econometric models and
    cross-spectral methods. Econometrica 37, 424-438.

    Toda, H. Y. and Yamamoto, T. (1995). Statistical inference in vector autoregressions with
    possibly integrated processes. Journal of Econometrics 66, 225-250.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods
    >>> y = dgp.var(np.random.default_rng(1), n=200, coefs=[[0.5, 0.4], [0, 0.5]])
    >>> methods.Granger(cause=1, effect=0)(y)["reject"], methods.Granger(effect=1)(y)["reject"]
    (True, False)
    """

    takes = ("several",)
    tail = "upper"
    null_differences = 0
    null_restricts = "autocorrelation"

    cause: int | tuple[int, ...] | None = None
    effect: int = 0
    lags: int | str = "bic"
    max_lags: int | None = None
    trend: str = "c"
    extra_lags: int = 0

    def check_options(self) -> None:
        super().check_options()
        check_lag_order(self)
        options.whole_number("extra_lags", self.extra_lags)
        options.whole_number("effect", self.effect)
        if self.cause is not None and (not self._causes() or self.effect in self._causes()):
            raise OptionError(
                f"cause must name columns other than the effect, which is column {self.effect}."
            )

    def compute(self, rows: Floats) -> Outputs:
        require_series(rows, "Granger")
        require_columns(rows, "effect", self.effect)
        if self.cause is not None:
            require_columns(rows, "cause", self._causes())
        columns = set(range(rows.shape[2]))
        causes = columns - {self.effect} if self.cause is None else set(self._causes())
        order = np.array(
            [self.effect, *sorted(columns - causes - {self.effect}), *sorted(causes)], int
        )
        extra = int(self.extra_lags)
        lags, search = lag_order(self, rows, extra)
        found = granger.on_batch(rows, order, len(causes), self.trend, lags, search, extra)
        if "statistic" not in found:
            return found
        pvalue = scipy.special.fdtrc(found["lags"] * len(causes), found["df"], found["statistic"])
        return self.decide(found["statistic"], pvalue, lags=found["lags"], failure=found["failure"])

    def _causes(self) -> list[int]:
        given: Any = self.cause if isinstance(self.cause, tuple | list | range) else [self.cause]
        return [options.whole_number("cause", column) for column in given]
