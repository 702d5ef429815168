"""Refusing a dated series with rows left out, which would shift its seasons and horizons."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.calendars import index_of
from simstudy.core.errors import UnusableSeriesError


def unbroken_index(y: Any) -> pd.Index | None:
    """The labels of a pandas series, whose dates skip only nights, weekends and holidays."""
    index = index_of(y)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and len(index) > 2:
        times = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
        if (before := _first_gap(times)) is not None:
            raise UnusableSeriesError(
                f"the dates skip from {index[before]} to {index[before + 1]}: fill in the missing "
                "points, or pass y.to_numpy() to take them as evenly spaced"
            )
    return index


def _first_gap(times: pd.DatetimeIndex) -> int | None:
    if times.freq:
        return None
    steps = ((times[1:] - times[:-1]) / pd.Timedelta(days=1)).to_numpy()
    usual = np.quantile(steps, 0.5, method="lower")
    gaps = np.flatnonzero(steps > 1.5 * usual)
    if not len(gaps):
        return None
    by_weekday = np.bincount(times.day_of_week, minlength=7)
    closes_weekly = by_weekday.min() < by_weekday.max() / 4  # a market may open one odd Sunday
    closes_nightly = len(gaps) >= int(steps.sum())
    return None if usual < 1.5 and (closes_weekly or closes_nightly) else int(gaps[0])
