"""The one rule for how dates are spaced: the step between them, its season, and what comes next."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

LONGEST_CLOSURE = 6  # open days in a row on which a market may be shut
_HOLIDAY_SHARE = 0.15  # of the days; more than that are missing data
_ENOUGH_DAYS = 20  # with fewer, a day of the week may be absent through holidays alone
_NEIGHBOURS = 0.05  # the share of dates a day apart that marks scattered dates as daily
_WEEKDAY_STATISTIC = 25  # noise passes it in about 1 series of 500, and a random walk more rarely
_WEEKDAY_SHARE = 0.05  # of the variance; the weekday effects of long price series are far smaller
_ENOUGH_GAPS = 100_000  # from which to tell the usual one
_LONGEST_SEASON = 400
_DAY = pd.Timedelta(days=1)
_ALMOST_A_DAY = pd.Timedelta(hours=22)  # a day on which the clocks change has 23 hours
_UNITS_OF_MONTHS = {1: "month", 3: "quarter", 6: "half-year", 12: "year"}


class Spacing(NamedTuple):
    """`unit` names one step. `steps` counts them between dates: 1 where all is well.

    `step` is a pandas offset. If there are `opening_times`, it leads from one open day to the next.
    If holidays or odd open days put trading days out of step with the week, `by_weekday` is the
    spacing that keeps them in step, by counting the closed days as gaps.
    """

    unit: str
    period: int
    step: Any
    steps: np.ndarray
    by_month: bool = False
    opening_times: np.ndarray | None = None
    by_weekday: "Spacing | None" = None

    def given(self, dates: pd.DatetimeIndex, values: Any) -> "Spacing":
        """The spacing for these values: closing up a holiday would shift a weekly pattern."""
        if self.by_weekday is None:
            return self
        columns = np.reshape(values, (len(dates), -1)).T
        weekdays = dates.day_of_week.to_numpy()
        return self.by_weekday if any(_follows(weekdays, each) for each in columns) else self

    def after(self, date: Any, count: int) -> pd.Index:
        """The `count` dates that follow this one, which a holiday may have moved."""
        if self.unit == "point":
            return pd.RangeIndex(date + 1, date + 1 + count)
        if self.opening_times is not None:
            days = count // len(self.opening_times) + 2
            open_days = pd.date_range(date.date(), periods=days, freq=self.step).to_numpy()
            times = pd.DatetimeIndex((open_days[:, None] + self.opening_times).ravel())
            return times[times > date.tz_localize(None)][:count].tz_localize(date.tz)
        if self.by_month:
            date = self.step.rollforward(date.replace(day=1))
        elif isinstance(self.step, pd.offsets.Week):
            date = self.step.rollforward(date - pd.DateOffset(days=3))
        return pd.date_range(date + self.step, periods=count, freq=self.step)


def spacing_of(dates: pd.DatetimeIndex) -> Spacing:
    """For at least two dates, in order and without repeats. Closures are not gaps."""
    gaps = _gaps(dates)
    if (usual := _usual(gaps)) < _ALMOST_A_DAY:
        return _within_days(dates, gaps, usual)
    if dates.tz:  # by the local clock every day has 24 hours
        return spacing_of(dates.tz_localize(None))
    if usual.days >= 27 and not _wanders(dates, _in_steps(gaps, usual)):
        return _in_months(dates)
    if 13 <= usual.days <= 17 and (halves := _in_half_months(dates)):
        return halves
    if usual == _DAY:
        return _in_days(dates)
    days = _in_steps(gaps, _DAY)
    if (days == 1).sum() > max(_NEIGHBOURS * len(days), 1) and not (days % 1).any():
        return Spacing("day", 7, pd.DateOffset(days=1), days)  # such as the days with a sale
    if usual % (7 * _DAY):
        step = usual if usual % _DAY else pd.DateOffset(days=usual.days)
        return Spacing("step", 1, step, _in_steps(gaps, usual))
    step = pd.offsets.Week(usual.days // 7, weekday=_commonest(dates.day_of_week))
    unit, period = ("week", 52) if step.n == 1 else ("step", 1)
    return Spacing(unit, period, step, _in_steps(gaps, usual).round())  # holidays move some dates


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


def _wanders(dates: pd.DatetimeIndex, steps: np.ndarray) -> bool:
    """Whether a fixed step, such as 28 or 30 days, carries the dates through the month."""
    fixed = len(dates) > 3 and not (steps % 1).any()
    return fixed and dates.day.nunique() > 1 and not dates.is_month_end.all()


def _in_months(dates: pd.DatetimeIndex) -> Spacing:
    gaps = np.diff(_month_numbers(dates))
    months = max(_commonest(gaps), 1)
    period = 1 if 12 % months else 12 // months
    step = _place_in_month(dates, months)
    return Spacing(_UNITS_OF_MONTHS.get(months, "step"), period, step, gaps / months, by_month=True)


def _place_in_month(dates: pd.DatetimeIndex, months: int) -> pd.DateOffset:
    """The first of these rules that fits the most dates, as holidays move a few."""
    day = dates.day.to_numpy()
    if (day == 1).all():  # by far the commonest
        return pd.offsets.MonthBegin(months)
    weekday = dates.day_of_week.to_numpy()
    left, working = dates.days_in_month.to_numpy() - day, weekday < 5
    usual_day, usual_weekday = _commonest(day), _commonest(weekday)
    week, on_weekday = (usual_day - 1) // 7, weekday == usual_weekday
    monday, friday, offsets = weekday == 0, weekday == 4, pd.offsets
    rules = [
        (offsets.MonthBegin(months), day == 1),
        (offsets.MonthEnd(months), left == 0),
        (pd.DateOffset(months=months, day=usual_day), day == np.minimum(usual_day, day + left)),
        (offsets.BMonthBegin(months), working & (day == 1) | monday & (day <= 3)),
        (offsets.BMonthEnd(months), working & (left == 0) | friday & (left <= 2)),
        (offsets.LastWeekOfMonth(months, weekday=usual_weekday), on_weekday & (left < 7)),
        (
            offsets.WeekOfMonth(months, week=min(week, 3), weekday=usual_weekday),
            on_weekday & ((day - 1) // 7 == week),
        ),
    ]
    return max(rules, key=lambda rule: rule[1].sum())[0]


def _in_half_months(dates: pd.DatetimeIndex) -> Spacing | None:
    middle = 16 if 16 in dates.day else 15
    if dates.day.isin([1, middle]).all():
        step, second = pd.offsets.SemiMonthBegin(day_of_month=middle), dates.day > 1
    elif ((dates.day == 15) | (dates.day == dates.days_in_month)).all():
        step, second = pd.offsets.SemiMonthEnd(), dates.day > 15
    else:
        return None
    return Spacing("half-month", 24, step, np.diff(2 * _month_numbers(dates) + second))


def _in_days(dates: pd.DatetimeIndex) -> Spacing:
    seen, gaps = np.bincount(dates.day_of_week, minlength=7), _in_steps(_gaps(dates), _DAY)
    if len(dates) > _ENOUGH_DAYS:
        is_open = seen >= seen.max() / 4  # a market may open on one odd Saturday
    else:
        is_open = (np.arange(7) < 5) | seen[5:].any()
    daily = Spacing("day", 7, pd.DateOffset(days=1), gaps)
    if is_open.all() or (gaps <= 1).all():
        return daily
    days = dates.to_numpy().astype("datetime64[D]")
    week = "".join("1" if each else "0" for each in is_open)
    steps = np.maximum(np.busday_count(days[:-1], days[1:], weekmask=week), 1)
    trading = Spacing("trading day", int(is_open.sum()), pd.offsets.CDay(weekmask=week), steps)
    holidays = steps <= LONGEST_CLOSURE + 1
    closed = (steps[holidays] - 1).sum()
    if 0 < closed <= max(_HOLIDAY_SHARE * len(dates), LONGEST_CLOSURE):
        trading = trading._replace(steps=np.where(holidays, 1, steps), by_weekday=trading)
    return trading._replace(by_weekday=daily) if seen[~is_open].any() else trading


def _follows(weekdays: np.ndarray, values: np.ndarray) -> bool:
    """Whether the changes clearly depend on the weekday, by Kruskal and Wallis's statistic."""
    changes = np.diff(values)
    known = np.isfinite(changes)
    _, place, ties = np.unique(changes[known], return_inverse=True, return_counts=True)
    if len(ties) <= 3:  # as with a dummy regressor, which a holiday cannot put out of step
        return False
    ranks = (ties.cumsum() - ties / 2)[place] - len(place) / 2
    days = weekdays[1:][known]
    between = np.square(np.bincount(days, ranks)) / np.maximum(np.bincount(days), 1)
    share = between.sum() / np.square(ranks).sum()
    return bool(share > max(_WEEKDAY_SHARE, _WEEKDAY_STATISTIC / len(ranks)))


def _within_days(dates: pd.DatetimeIndex, gaps: np.ndarray, usual: pd.Timedelta) -> Spacing:
    each_day = _DAY / usual
    unit = "hour" if each_day == 24 else "step"
    steps = _in_steps(gaps, usual)
    if steps.max() > 1 and (sessions := _in_sessions(dates.tz_localize(None), unit, each_day)):
        return sessions
    period = int(each_day) if each_day.is_integer() and each_day <= _LONGEST_SEASON else 1
    return Spacing(unit, period, usual, steps)


def _in_sessions(dates: pd.DatetimeIndex, unit: str, each_day: float) -> Spacing | None:
    """The same times on each open day, with closures at night or at weekends."""
    days, day = np.unique(dates.normalize(), return_inverse=True)
    times, slot, seen = np.unique(
        dates - dates.normalize(), return_inverse=True, return_counts=True
    )
    if len(days) < 2 or seen.min() < len(days) / 2:
        return None
    daily, closes_nightly = _in_days(pd.DatetimeIndex(days)), len(times) < each_day
    if daily.unit == "day" and not closes_nightly:
        return None
    nights = np.diff(np.append(0, daily.steps.cumsum())[day])
    steps = np.diff(slot) + len(times) * nights
    reopens = (nights == 1) & (closes_nightly | (_gaps(dates) > _DAY))
    in_step = (steps[reopens] == 1).all()  # a day that closes early shifts the daily season
    period = len(times) if in_step and len(times) <= _LONGEST_SEASON else 1
    return Spacing(unit, period, daily.step, np.where(reopens, 1, steps), opening_times=times)


def _month_numbers(dates: pd.DatetimeIndex) -> np.ndarray:
    return dates.to_numpy().astype("datetime64[M]").view(np.int64)


def _gaps(dates: pd.DatetimeIndex) -> np.ndarray:
    return np.diff(dates.asi8).view(f"timedelta64[{dates.unit}]")


def _usual(gaps: np.ndarray) -> pd.Timedelta:
    gaps = gaps[:_ENOUGH_GAPS]
    middle = (len(gaps) - 1) // 2
    return pd.Timedelta(np.partition(gaps.view(np.int64), middle).view(gaps.dtype)[middle])


def _in_steps(gaps: np.ndarray, step: pd.Timedelta) -> np.ndarray:
    """As integers, which divide many times as fast as durations do."""
    return gaps.view(np.int64) / step.to_timedelta64().astype(gaps.dtype).astype(np.int64)


def _commonest(numbers: Any) -> int:
    return int(np.bincount(numbers).argmax())
