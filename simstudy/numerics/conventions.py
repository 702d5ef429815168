"""The names of options, and the rules of thumb, that `numerics` shares with the methods."""

import functools
from typing import Any

TREND_TERMS = {"n": 0, "c": 1, "ct": 2}
ERRORS = ("ordinary", "hc0", "hc1", "hc2", "hc3", "hac")
KERNELS = ("bartlett", "parzen", "qs")
RULES = ("newey-west", "andrews")
IMPULSES = {"sd": "irf", "unit": "unit_irf", "reduced": "reduced_irf"}
"""The name of the responses to each kind of impulse, as an output and as a truth."""

MAX_LAGS = 250  # Schwert's l12 of the longest series that a method takes is 213
ROUNDING = 32 * 2.0**-52
"""In a series within ±1, variation below this is rounding error: a few dozen roundings of 1."""
PILOT_RATES = (2 / 9, 4 / 25, 2 / 25)
"""For each kernel, the power of n with which Newey and West's (1994) first lags grow."""


def pilot_lags(n: int, kernel: int, prewhiten: bool) -> int:
    """The lags of Newey and West's first estimate, which also serve as a rule of thumb."""
    return int((3 if prewhiten else 4) * (n / 100) ** PILOT_RATES[kernel])


@functools.lru_cache(maxsize=64)
def labels(**axes: range) -> Any:
    """A pandas index of every combination of these named ranges, the last varying fastest."""
    import pandas as pd

    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return index if len(axes) > 1 else index.get_level_values(0)
