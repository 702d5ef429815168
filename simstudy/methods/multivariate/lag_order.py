"""The number of lags of a VAR: fixed, or chosen by an information criterion."""

from typing import Any

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.methods.hypothesis.lag_rules import generous_lags
from simstudy.methods.multivariate.base import MAX_REGRESSORS, require_room
from simstudy.numerics.conventions import TREND_TERMS

CRITERIA = ("aic", "bic", "hqic")


def check_lag_order(method: Any) -> None:
    """A method's options `lags`, `max_lags` and `trend`. See `VAR`."""
    options.one_of("trend", method.trend, TREND_TERMS)
    if isinstance(method.lags, str):
        options.one_of("lags", method.lags, CRITERIA)
    else:
        options.whole_number("lags", method.lags, 1)
    if method.max_lags is not None:
        options.whole_number("max_lags", method.max_lags, 1)


def lag_order(method: Any, rows: Floats, extra: int = 0) -> tuple[int, str]:
    """The `lags` and `search` of `numerics.fit_var`, with room for `extra` lags."""
    _, n, k = rows.shape
    search = method.lags if method.lags in CRITERIA else "fixed"
    most = method.lags if search == "fixed" else method.max_lags
    if most is None:  # with few degrees of freedom left, every criterion favours the largest model
        most = max(min(generous_lags(n), n // (5 * k), MAX_REGRESSORS // k), 1)
    require_room(rows, type(method).__name__, int(most) + extra, TREND_TERMS[method.trend], k)
    return int(most), search
