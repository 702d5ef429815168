"""The `lags` option: a number, or the name of a rule."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.methods.failures import require_length
from simstudy.numerics.conventions import MAX_LAGS

SCHWERT = {"l4": 4, "l12": 12}
SEARCHES = ("aic", "bic", "t-stat", "maic")


def check_lags(lags: int | str, rules: Collection[str], most: float = math.inf) -> None:
    if isinstance(lags, str):
        options.one_of("lags", lags, rules)
    else:
        options.whole_number("lags", lags, 0, most)


def schwert_lags(rule: str, n: int) -> int:
    """Schwert's (1989) l4 or l12."""
    return int(SCHWERT[rule] * (n / 100) ** 0.25)


def generous_lags(n: int) -> int:
    """l12 rounded up, which statsmodels and arch take as the most lags worth trying."""
    return math.ceil(12 * (n / 100) ** 0.25)


def affordable_lags(n: int) -> int:
    """The most lags that a default may take. Rules made for long series would leave no power.

    It is 2 at n = 20 and 4 at n = 30, and from n = 45 on it is no less than `generous_lags`.
    """
    return n * n // 200


def require_points(n: int, needed: int, purpose: str) -> None:
    if n < needed:
        require_length(np.empty((0, n)), needed, purpose)


def check_search(lags: int | str, max_lags: int | str | None, searches: Collection[str]) -> None:
    """The options that say how many lagged differences a regression has. See `ADF`."""
    check_lags(lags, (*searches, *SCHWERT), MAX_LAGS)
    if isinstance(max_lags, str):
        options.one_of("max_lags", max_lags, ("schwert",))
    elif max_lags is not None:
        options.whole_number("max_lags", max_lags, 0, MAX_LAGS)


def lag_plan(test: Any, n: int, terms: int) -> tuple[int, str]:
    """A test's most lags, beside `terms` deterministic regressors, and its search or `"fixed"`."""
    name = type(test).__name__
    require_points(n, terms + 3, name)
    search = test.lags if test.lags in SEARCHES else "fixed"
    asked = test.lags if search == "fixed" else test.max_lags
    if asked is None:
        wanted = min(generous_lags(n), affordable_lags(n))
    elif isinstance(asked, str):
        wanted = generous_lags(n) if asked == "schwert" else schwert_lags(asked, n)
    else:
        require_points(n, 2 * int(asked) + terms + 3, f"{name} with {asked} lags")
        return int(asked), search
    # statsmodels' cap, tightened where it would leave no degree of freedom
    return max(min(wanted, n // 2 - terms - 1, (n - 3 - terms) // 2), 0), search
