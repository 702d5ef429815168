"""Carrying a series' dates on into its forecasts."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.errors import UnusableSeriesError

_ENOUGH_DAYS = 20  # with fewer, a day of the week may be absent through holidays alone


def index_of(y: Any) -> pd.Index | None:
    """The labels of a pandas series, whose dates must run forward."""
    if not isinstance(y, pd.Series | pd.DataFrame):
        return None
    index = pd.DatetimeIndex(y.index) if y.index.inferred_type == "date" else y.index
    dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
    if dated and index.hasnans:
        raise UnusableSeriesError(
            f"the date at position {index.isna().argmax()} (counting from 0) is missing"
        )
    if dated and not (index.is_monotonic_increasing and index.is_unique):
        raise UnusableSeriesError(
            "the dates must run from oldest to newest without repeats: try y.sort_index()"
        )
    return index


def future_index(index: pd.Index | None, h: int) -> pd.Index:
    """The next `h` dates where the index has a frequency, and otherwise the steps 1 to `h`."""
    if isinstance(index, pd.PeriodIndex):
        step = int(np.diff(index.asi8).min()) if len(index) > 1 else 1
        ordinals = index[-1].ordinal + step * np.arange(1, h + 1)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=index.freq, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and (frequency := _frequency(index)):
        return pd.date_range(index[-1], periods=h + 1, freq=frequency, name=index.name)[1:]
    return pd.RangeIndex(1, h + 1, name="h")


def _frequency(dates: pd.DatetimeIndex) -> Any:
    if dates.freq or len(dates) < 3:
        return dates.freq
    with warnings.catch_warnings():  # a name today and an offset in future: either will do
        warnings.filterwarnings("ignore", "A future version of pandas will return a BaseOffset")
        inferred = pd.infer_freq(dates)
    return inferred or _monthly(dates) or _twice_monthly(dates) or _open_days(dates)


def _monthly(dates: pd.DatetimeIndex) -> pd.DateOffset | None:
    """Such as the 15th of each month. Naming the day keeps February from pulling the 30th back."""
    months = np.unique(np.diff(dates.year * 12 + dates.month))
    if len(months) > 1 or months[0] == 0:
        return None
    day = dates.day.max() if dates[-1].is_month_end else dates[-1].day
    return pd.DateOffset(months=int(months[0]), day=int(day))


def _twice_monthly(dates: pd.DatetimeIndex) -> str | None:
    for frequency in ("SMS", "SME"):
        if dates[:24].equals(pd.date_range(dates[0], periods=len(dates[:24]), freq=frequency)):
            return frequency
    return None


def _open_days(dates: pd.DatetimeIndex) -> pd.offsets.CustomBusinessDay | None:
    """Daily, but for holidays and the days of the week that never occur."""
    if np.median(np.diff(dates.date)).days != 1:
        return None
    seen = set(dates.day_of_week)
    if len(dates) < _ENOUGH_DAYS and max(seen) < 5:
        seen = set(range(5))
    elif len(dates) < _ENOUGH_DAYS or len(seen) == 7:
        return None
    return pd.offsets.CustomBusinessDay(weekmask="".join("01"[day in seen] for day in range(7)))
