import numpy as np
import pandas as pd
import pytest

from simstudy import evaluation, methods
from simstudy.core.errors import UnusableSeriesError

HOURS = pd.date_range("2021-03-20", periods=400, freq="h", tz="Europe/Paris")
DAYS = pd.date_range("2021-03-01", periods=60, tz="Europe/Paris")
USES = [
    methods.SeasonalNaive(2).fit,
    methods.Difference(period=2),
    lambda y: evaluation.backtest(methods.Naive(), y, evaluation.HoldOut()),
    lambda y: evaluation.horse_race(y, 2, [methods.Naive()]),
]


def series(index):
    return pd.Series(np.sin(np.arange(len(index))), index=index)


@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("2000-01", periods=30, freq="M"),
        *(pd.date_range("2000", periods=30, freq=each) for each in ("MS", "BME", "QS", "YE", "W")),
        pd.DatetimeIndex(DAYS, freq=None),
        pd.DatetimeIndex(HOURS, freq=None),
    ],
    ids=lambda index: str(index[1]),
)
def test_a_missing_row_is_never_closed_up(index):
    for use in USES:
        use(series(index))
        with pytest.raises(UnusableSeriesError, match="the dates skip from") as error:
            use(series(index.delete(20)))
        assert f"{index[19]} to {index[21]}" in str(error.value)


@pytest.mark.parametrize(
    "index",
    [
        DAYS[DAYS.day_of_week < 5].delete(7).union(DAYS[5:7]),
        HOURS[(HOURS.hour > 8) & (HOURS.hour < 18)],
    ],
)
def test_weekends_holidays_and_nights_are_not_gaps(index):
    for use in USES:
        use(series(index))


MONTHS = pd.date_range("2015-01", periods=40, freq="MS")


@pytest.mark.parametrize(
    "index",
    [
        *(MONTHS.strftime(form) for form in ("%m/%d/%Y", "%d.%m.%Y", "%m/%Y", "%YM%m", "%Y%m")),
        *(DAYS.strftime(form) for form in ("%m/%d/%Y", "%d-%m-%Y")),
        MONTHS.year * 100 + MONTHS.month,
        DAYS.strftime("%Y%m%d").astype(int),
        pd.MultiIndex.from_arrays([MONTHS.year, MONTHS.month]),
        pd.MultiIndex.from_product([range(2010, 2020), range(1, 5)]),
    ],
    ids=lambda index: str(index[1]),
)
def test_dates_are_checked_however_they_are_spelt(index):
    y = series(index)
    assert methods.Naive().forecast(y, 1)["mean"].item() == y.iloc[-1]
    with pytest.raises(UnusableSeriesError, match="oldest to newest"):
        methods.Naive().fit(y.iloc[::-1])
    with pytest.raises(UnusableSeriesError, match="the dates skip"):
        methods.Naive().fit(series(index.delete(20)))
