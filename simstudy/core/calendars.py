"""What a pandas series says of itself: its dates, its season, and the dates that follow it."""

import contextlib
import functools
import re
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Booleans, Floats
from simstudy.core.errors import UnusableSeriesError
from simstudy.core.spacing import is_even, spacing_of

_LABELLED = (pd.Series, pd.DataFrame)
_DATED = (pd.DatetimeIndex, pd.PeriodIndex)
_SKIP = 1.5  # steps between two dates, beyond which a row is missing and not merely late
_CROWDED = 0.5  # steps between two dates, below which the frequency has changed
_YEARS = (1500, 2200)  # numbers that all lie between these are years, and not row numbers


def labels_of(y: Any) -> pd.Index | None:
    """The index of a pandas object, unchecked."""
    if not isinstance(y, _LABELLED):
        return None
    if y.index.inferred_type in ("date", "datetime64") and not isinstance(y.index, _DATED):
        return pd.DatetimeIndex(y.index, name=y.index.name)
    return y.index


def index_of(y: Any) -> pd.Index | None:
    """The labels of a pandas object, whose dates must run forward."""
    if (index := labels_of(y)) is not None:
        _times_in_order(index)
    return index


def unbroken_index(y: Any) -> pd.Index | None:
    """`index_of`, where absent dates are refused, as they would bend slopes, seasons and horizons.

    This is the one check of dates, which every method and transform applies to a pandas object.
    """
    if (index := labels_of(y)) is None:
        return None
    times = _times_in_order(index)
    if times is None or len(times) < 3 or y.attrs.get("closed_up"):
        return index
    steps = _steps_between(times, y)
    if (uneven := (steps > _SKIP) | (steps < _CROWDED)).any():
        at = int(uneven.argmax())
        first, second = index[~index.duplicated()][at : at + 2]
        if steps[at] > _SKIP:
            cause = (
                f"the dates skip from {first} to {second}: add the absent dates with NaN as their "
                "values, as y.asfreq or y.reindex does"
            )
        else:
            cause = f"{first} and {second} are closer than the other dates: resample the series"
        raise UnusableSeriesError(f"{cause}, or pass y.to_numpy() to take them as evenly spaced")
    return index


def _times_in_order(index: pd.Index) -> pd.Index | None:
    """The distinct times that the labels stand for, if they stand for any."""
    if (times := _as_times(index)) is None:
        return None
    if times.hasnans:
        raise UnusableSeriesError(
            f"the date at position {times.isna().argmax()} (counting from 0) is missing"
        )
    years = times.dtype.kind in "iuf"  # of which one may label each of its months
    if not (times.is_monotonic_increasing and (years or times.is_unique)):
        text = index.inferred_type == "string"
        raise UnusableSeriesError(
            "the dates must run from oldest to newest without repeats: "
            + ("parse them, and try y.sort_index()" if text else "try y.sort_index()")
        )
    return times.unique() if years else times


def _as_times(index: pd.Index) -> pd.Index | None:
    """Dates, years, durations, and text or numbers that spell dates."""
    if isinstance(index, (*_DATED, pd.TimedeltaIndex)):
        return index
    if not len(index):
        return None
    if isinstance(index, pd.MultiIndex):
        return _from_years_and_parts(index)
    if index.dtype.kind in "iuf":
        return index if _are_years(index) else _from_digits(index)
    if index.inferred_type == "datetime":  # as when the offset from UTC changes
        return pd.to_datetime(index, utc=True)
    if index.inferred_type != "string" or index.hasnans:
        return None
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"\d{4}[- ]?Q[1-4]", index[0]):
            return pd.PeriodIndex(index.str.replace(" ", ""), freq="Q")
        if re.match(r"\d{4}(?:[-/]|$)", index[0]):
            return pd.to_datetime(index, format="ISO8601", utc=True)
        if re.fullmatch(r"(?:\d\d?[- ])?[A-Za-z]{3,9}(?: \d\d?,)?[- ]\d{4}", index[0]):
            return pd.to_datetime(index, format="mixed")
        if re.fullmatch(r"\d{4}M?\d\d(?:\d\d)?", index[0]):
            return _from_digits(index.str.replace("M", "").astype(int))
        if re.fullmatch(r"(?:\d\d?[-/.]){1,2}\d{4}", index[0]):
            return _with_year_last(index.str.replace(r"[-.]", "/", regex=True))
    return None


def _are_years(numbers: pd.Index, scale: int = 1) -> bool:
    return bool(_YEARS[0] <= numbers.min() / scale and numbers.max() / scale <= _YEARS[1])


def _from_digits(numbers: pd.Index) -> pd.Index | None:
    """Dates such as 201903 and 20190301."""
    for scale, form in ((100, "%Y%m"), (10_000, "%Y%m%d")):
        if numbers.dtype.kind in "iu" and _are_years(numbers, scale):
            with contextlib.suppress(ValueError):
                return pd.to_datetime(numbers.astype(str), format=form)
    return None


def _with_year_last(texts: pd.Index) -> pd.Index | None:
    """Day and month go the way round that gives even dates, or else the shorter span."""
    forms = ("%m/%d/%Y", "%d/%m/%Y", "%m/%Y")
    readings = (pd.to_datetime(texts, format=form, errors="coerce") for form in forms)
    return min(
        (each for each in readings if not each.hasnans),
        key=lambda each: (not is_even(each.unique().sort_values()), each.max() - each.min()),
        default=None,
    )


def _from_years_and_parts(index: pd.MultiIndex) -> pd.Index | None:
    """A count of months or quarters, from the labels that grouping by year and month leaves."""
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if len(levels) != 2 or any(level.dtype.kind not in "iu" for level in levels):
        return None
    parts, place = np.unique(levels[1], return_inverse=True)
    dated = _are_years(levels[0]) and parts[0] >= 1 and parts[-1] <= 12
    return levels[0].astype(int) * len(parts) + place if dated else None


def _steps_between(times: pd.Index, y: Any) -> Floats:
    """How many of the series' usual steps lie between each time and the next."""
    gaps = np.diff(times if times.dtype.kind in "iuf" else times.asi8)
    if getattr(times, "freq", None) and not isinstance(times, pd.PeriodIndex):
        return np.ones(len(gaps))
    if not isinstance(times, _DATED) or gaps.min() == gaps.max():
        return gaps / np.sort(gaps)[(len(gaps) - 1) // 2]
    dates = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    if (spacing := spacing_of(dates)).by_weekday is None:
        return spacing.steps
    numbers = pd.DataFrame(y).select_dtypes("number").to_numpy(float, na_value=np.nan)
    return spacing.given(dates, numbers).steps


def future_index(index: pd.Index | None, h: int) -> pd.Index:
    """The next `h` dates of a dated series, and otherwise the steps 1 to `h`."""
    if isinstance(index, pd.PeriodIndex):
        step = int(np.diff(index.asi8).min()) if len(index) > 1 else 1
        ordinals = index[-1].ordinal + step * np.arange(1, h + 1)
        return pd.PeriodIndex.from_ordinals(ordinals, freq=index.freq, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and index.freq:
        return pd.date_range(index[-1], periods=h + 1, freq=index.freq, name=index.name)[1:]
    if isinstance(index, pd.DatetimeIndex) and len(index) > 2:
        return spacing_of(index).after(index[-1], h).rename(index.name)
    return _steps(h).view()


@functools.lru_cache
def _steps(h: int) -> pd.Index:
    """Making an index takes longer than a simple forecast does."""
    return pd.RangeIndex(1, h + 1, name="h")


def period_of(y: Any, period: int | None) -> int:
    """The period given, or else the one that `read_series` found for this series, or else 1."""
    if period is not None:
        return options.whole_number("period", period, 1)
    attrs = getattr(y, "attrs", {})
    if "period" in attrs and isinstance(y.index, pd.DatetimeIndex) and len(y) > 2:
        spacing = spacing_of(y.index)
        if spacing.unit != attrs.get("unit", spacing.unit):  # resampled since it was read
            return spacing.period
    return options.whole_number("period", attrs.get("period", 1), 1)


def filled_in(y: Any) -> Booleans | None:
    """Which values `read_series` made up to close a gap, if any."""
    if not (labels := getattr(y, "attrs", {}).get("filled")):
        return None
    if isinstance(y.index, pd.PeriodIndex):  # as after `to_period`
        labels = pd.PeriodIndex(labels, freq=y.index.freq)
    return y.index.isin(labels)


def observed(y: Any) -> Any:
    """The series with NaN in place of the values that were filled in."""
    filled = filled_in(y)
    return y if filled is None else y.mask(pd.Series(filled, y.index), axis=0)
