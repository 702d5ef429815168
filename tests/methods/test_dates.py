import pandas as pd
import pytest

from simstudy.core.calendars import future_index, index_of
from simstudy.core.errors import UnusableSeriesError

pytestmark = pytest.mark.filterwarnings("error")


def after(dates, h):
    return list(future_index(index_of(pd.Series(0.0, list(dates))), h))


@pytest.mark.parametrize("zone", [None, "Europe/London"])
@pytest.mark.parametrize(
    "frequency",
    [
        *("15min", "h", "D", "B", "W-WED", "2W", "SMS", "SME", "MS", "ME", "BME", "QS", "YE-JUN"),
        *(pd.offsets.CDay(weekmask=week) for week in ("1111110", "0111100", "1111001")),
    ],
    ids=str,
)
def test_dates_without_a_stated_frequency_carry_on(frequency, zone):
    dates = pd.date_range("2019-02-20", periods=44, freq=frequency, tz=zone)
    assert after(dates[:30], 14) == list(dates[30:])


@pytest.mark.parametrize("day", [15, 29, 30])
@pytest.mark.parametrize("n", [11, 12])
def test_february_does_not_move_the_day_of_the_month(day, n):
    dates = [pd.Timestamp(2020, 3, day) + pd.DateOffset(months=k) for k in range(n + 4)]
    assert after(dates[:n], 4) == dates[n:]


@pytest.mark.parametrize("n", [6, 40])
def test_trading_days_carry_on_past_a_holiday(n):
    dates = pd.bdate_range("2020-01-06", periods=n + 7).delete(2)
    assert after(dates[:n], 6) == list(dates[n:])


def test_pythons_own_dates_are_dates():
    dates = pd.date_range("2020-01-01", periods=8, freq="MS")
    assert after(dates.date[:6], 2) == list(dates[6:])
    with pytest.raises(UnusableSeriesError, match="oldest to newest"):
        after(dates.date[::-1], 2)


def test_a_missing_date_is_named():
    with pytest.raises(UnusableSeriesError, match="date at position 1"):
        after(pd.DatetimeIndex(["2020", None, "2022"]), 1)
