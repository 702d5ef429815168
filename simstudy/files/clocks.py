"""Local times across a change of the clocks, where one hour is skipped or comes twice."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Integers

# One zone for each common rule of when, by the local clock, summer time starts and ends.
_ZONES = (
    *("America/New_York", "Europe/Berlin", "Europe/London", "Europe/Athens"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago", "America/Mexico_City"),
)
_HOUR = np.timedelta64(1, "h")


def on_one_clock(starts: Any, order: Integers, series: Integers) -> Any:
    """The times as if the clocks had never changed, or None if no such rule makes them more even.

    `order` sorts the rows by `series` and then by time.
    """
    within = np.diff(series[order]) == 0
    gaps = np.diff(starts[order])[within]
    if len(gaps) < 2 or np.isnat(gaps).any():
        return None
    step = np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]
    if not 0 < step / _HOUR <= 1 or not ((gaps == 0 * step) | (gaps == step + _HOUR)).any():
        return None
    newest_first = np.count_nonzero(np.diff(order) < 0) > len(order) / 2
    order = np.lexsort((np.arange(len(order)) * (-1 if newest_first else 1), starts, series))
    local = pd.DatetimeIndex(starts[order])
    first_time = np.append(True, ~within | (np.diff(starts[order]) > 0 * step))
    best, fewest = None, np.count_nonzero(gaps != step)
    for zone in _ZONES:
        zoned = local.tz_localize(zone, ambiguous=first_time, nonexistent="NaT")
        if zoned.hasnans:
            continue
        steady = np.empty_like(starts)
        steady[order] = zoned.tz_convert(None) + zoned.min().utcoffset()
        uneven = np.count_nonzero(np.diff(steady[np.lexsort((steady, series))])[within] != step)
        if uneven < fewest:
            best, fewest = steady, uneven
    return best
