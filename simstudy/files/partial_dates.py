"""Dates that leave something unsaid: days without a year, and weeks without their calendar."""

import re
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Integers
from simstudy.files import patterns
from simstudy.files.cells import Column

_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEARLESS = re.compile(
    rf"{patterns.WEEKDAY}(?:{_DAY}|({patterns.MONTH}))[-/. ]+(?:{_DAY}|({patterns.MONTH}))\.?"
)
_DAYS_BEFORE = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])  # in a leap year
_LEAP_DAY = 60
_MONDAY, _SUNDAY = 0, 6


def steps_without_years(column: Column) -> Integers | None:
    """The days from each row to the next, if the rows are days or weeks such as `01-Jan`.

    Those could be months too, of the year 2001, but then the file would be out of order.
    """
    if len(column.texts) < 4 or not _YEARLESS.fullmatch(column.text(0).lower()):
        return None
    found = [_YEARLESS.fullmatch(text.lower()) for text in column.texts.to_pylist()]
    if not all(found):
        return None
    parts = np.array([[_number(part) for part in each.groups()] for each in found if each])
    day_first, month_last, month_first, day_last = parts.T[[0, 3, 1, 2]]
    if month_first.all() and np.ptp(month_first) == 0 and len(column.text(0)) == len("Jun-01"):
        return None  # one month of each year, as financial years are labelled
    readings = [
        (day_first, month_last + day_last),
        (day_last, month_first + day_first),
    ]
    for day, month in readings:
        if day.all() and month.all() and month.max() <= 12 and day.max() <= 31:
            steps = _days_between((_DAYS_BEFORE[month - 1] + day)[column.codes])
            if steps.any() and abs(np.median(steps[steps != 0])) in (1, 7):
                return steps
    return None


def _number(part: str | None) -> int:
    return 0 if part is None else int(part) if part.isdigit() else patterns.MONTHS[part.rstrip(".")]


def _days_between(days: Integers) -> Integers:
    """From days of a leap year, where a step over 29 February may be a day shorter."""
    steps = (np.diff(days) + 183) % 366 - 183
    over = (days[:-1] - _LEAP_DAY) * (days[:-1] + steps - _LEAP_DAY) < 0
    return np.where(over & np.isin(abs(steps), (2, 8)), steps - np.sign(steps), steps)


def week_readings(words: pd.Series) -> list[Any]:
    """The first days of weeks such as `2014 w 53 1`: by ISO 8601, and as US epidemic weeks.

    The first start on Monday and the others on Sunday, so different years have a 53rd. There are no
    readings unless most of the words are weeks.
    """
    if words[:100].str.fullmatch(r"\d{4} w \d+ 1").mean() <= 0.5:
        return []
    year, week = words.str.extract(r"^(\d{4}) w (\d+) 1$").astype(float).fillna(0).to_numpy(int).T
    readings = []
    for weekday in (_MONDAY, _SUNDAY):
        starts = _first_week(year, weekday) + 7 * (week - 1)
        starts[(week < 1) | (starts >= _first_week(year + 1, weekday))] = np.datetime64("NaT")
        readings.append(starts.astype("datetime64[us]"))
    return readings


def _first_week(year: Integers, weekday: int) -> Any:
    """The start of the week that holds 4 January."""
    fourth = (year - 1970).astype("datetime64[Y]").astype("datetime64[D]") + 3
    return fourth - (fourth.view(np.int64) + 3 - weekday) % 7  # 1970 began on a Thursday
