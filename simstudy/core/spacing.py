"""The step between a series' dates, and the season that goes with it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_LONGEST_CLOSURE = 6  # weekdays in a row on which a market may be shut
_LONGEST_SEASON = 400
_DAY = pd.Timedelta(days=1)


class Spacing(NamedTuple):
    """`unit` names one step. `steps` counts them between dates: 1 where all is well."""

    unit: str
    period: int
    step: Any
    steps: np.ndarray


def spacing_of(dates: pd.DatetimeIndex) -> Spacing:
    """For at least two dates, in order and without repeats."""
    gaps = dates[1:] - dates[:-1]
    if gaps.median() >= 27 * _DAY and (gaps != 28 * _DAY).any():
        months = np.diff(dates.year * 12 + dates.month)
        step = max(int(pd.Series(months).mode()[0]), 1)
        unit = {1: "month", 3: "quarter", 6: "half-year", 12: "year"}.get(step, "step")
        period = 1 if 12 % step else 12 // step
        return Spacing(unit, period, pd.DateOffset(months=step), months / step)
    usual = pd.Series(gaps).mode()[0]
    if usual == _DAY and (gaps > _DAY).any() and (closed := _weekend(dates)):
        days = dates.to_numpy().astype("datetime64[D]")
        week = [day not in closed for day in range(7)]
        steps = np.busday_count(days[:-1], days[1:], weekmask=week)
        holidays = steps <= _LONGEST_CLOSURE + 1
        if (steps[holidays] - 1).sum() <= max(0.15 * len(dates), _LONGEST_CLOSURE):
            steps[holidays] = 1
        mask = "".join("01"[is_open] for is_open in week)
        return Spacing("trading day", sum(week), pd.offsets.CDay(weekmask=mask), steps)
    steps = (gaps / usual).to_numpy()
    if usual == 7 * _DAY:  # a holiday may move a week's date by a day or two
        return Spacing("week", 52, usual, steps.round())
    if usual == _DAY:
        return Spacing("day", 7, usual, steps)
    each_day = _DAY / usual
    period = int(each_day) if each_day.is_integer() and each_day <= _LONGEST_SEASON else 1
    return Spacing("hour" if each_day == 24 else "step", period, usual, steps)


def is_even(dates: pd.DatetimeIndex) -> bool:
    return len(dates) > 1 and bool((spacing_of(dates).steps == 1).all())


def label(when: Any, unit: str) -> str:
    """A date as precisely as the series needs it."""
    if not isinstance(when, pd.Timestamp):
        return f"point {when}"
    if unit == "quarter":
        return f"{when.year} Q{when.quarter}"
    forms = {"year": "%Y", "half-year": "%B %Y", "month": "%B %Y"}
    return when.strftime(forms.get(unit, "%Y-%m-%d %H:%M:%S")).removesuffix(" 00:00:00")


def _weekend(dates: pd.DatetimeIndex) -> set[int]:
    """The days of the weekend that never occur."""
    absent = set(range(7)) - set(dates.day_of_week)
    weekends = [{5, 6}, {4, 5}, {6}] if len(dates) > 20 else [{5, 6}]
    return next((days for days in weekends if days <= absent), set())
