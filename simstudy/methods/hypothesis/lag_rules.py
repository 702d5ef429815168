"""The `lags` option: a number, or the name of a rule."""

import math
from collections.abc import Collection

from simstudy.core import options

SCHWERT = {"l4": 4, "l12": 12}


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
