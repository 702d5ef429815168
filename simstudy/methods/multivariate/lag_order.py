"""The number of lags of a VAR: fixed, or chosen by an information criterion."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.lag_rules import generous_lags
from simstudy.methods.multivariate.systems import MAX_REGRESSORS, design, factor, require_room
from simstudy.numerics.factors import rotate_in
from simstudy.numerics.sums import TREND_TERMS

CRITERIA = ("aic", "bic", "hqic")


@dataclass(frozen=True, kw_only=True)
class LagOrder:
    """The options `lags`, `max_lags` and `trend`. See `VAR`."""

    lags: int | str = "aic"
    max_lags: int | None = None
    trend: str = "c"

    def check_lag_order(self) -> None:
        options.one_of("trend", self.trend, TREND_TERMS)
        if isinstance(self.lags, str):
            options.one_of("lags", self.lags, CRITERIA)
        else:
            options.whole_number("lags", self.lags, 1)
        if self.max_lags is not None:
            options.whole_number("max_lags", self.max_lags, 1)

    def lag_plan(self, rows: Floats, extra: int = 0) -> tuple[int, float]:
        """The most lags, and the criterion's penalty for a coefficient; 0 if they are fixed."""
        _, n, k = rows.shape
        if not isinstance(self.lags, str):
            most = int(self.lags)
        elif self.max_lags is not None:
            most = int(self.max_lags)
        else:  # with few degrees of freedom left, every criterion favours the largest model
            most = max(min(generous_lags(n), n // (5 * k), MAX_REGRESSORS // k), 1)
        require_room(rows, type(self).__name__, most + extra, TREND_TERMS[self.trend], k)
        log_count = math.log(max(n - most, 3))
        penalties = {"aic": 2.0, "bic": log_count, "hqic": 2 * math.log(log_count)}
        return most, penalties.get(str(self.lags), 0.0)


def choose_lags(series: Floats, terms: int, most: int, penalty: float) -> int:
    """The lags that minimise T log det(cov) + penalty * coefficients, all on the same T points."""
    if penalty == 0:
        return most
    k, count = len(series), series.shape[1] - most
    r = factor(design(series, terms, most))
    first_target = len(r) - k
    residual = r[first_target:, first_target:].copy()
    best, lowest = most, np.inf
    for lags in range(most, 0, -1):
        criterion = penalty * lags * k * k
        for j in range(k):
            criterion += 2 * count * math.log(residual[j, j])
        if criterion <= lowest:
            best, lowest = lags, criterion
        for j in range(k):  # what the last lag explained returns to the residuals
            rotate_in(residual, r[terms + (lags - 1) * k + j, first_target:], k)
    return best
