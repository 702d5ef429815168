import numpy as np
import pandas as pd
import pytest

from simstudy import dgp, methods
from simstudy.core.errors import UnusableSeriesError

N = 60
VALUES = 2.0 * np.arange(N) + np.random.default_rng(1).normal(size=N) + 10
MONTHS = pd.date_range("2001-01-01", periods=N, freq="MS")
INDEXES = {
    "dates": MONTHS,
    "zoned": pd.date_range("2021-03-27", periods=N, freq="h", tz="Europe/Berlin"),
    "periods": MONTHS.to_period(),
    "date objects": pd.Index(MONTHS.date),
    "arrow dates": pd.Index(MONTHS.date, dtype="date32[pyarrow]"),
    "years": pd.Index(np.arange(1950, 1950 + N)),
    "range of years": pd.RangeIndex(1950, 1950 + N),
    "fractions of years": pd.Index(1990 + np.arange(N) / 12),
    "durations": pd.to_timedelta(np.arange(N), "s"),
    "ISO text": MONTHS.strftime("%Y-%m"),
    "named months": MONTHS.strftime("%b %Y"),
    "quarters as text": pd.period_range("2001", periods=N, freq="Q").astype(str),
}


def frame(y):
    return pd.DataFrame({"a": y, "b": np.cos(y)})


USES = {
    "MannKendall": methods.MannKendall(),
    "TrendTest": methods.TrendTest(),
    "forecast": lambda y: methods.Drift().forecast(y, 1),
    "Granger": lambda y: methods.Granger()(frame(y)),
    "y of a pair": lambda y: methods.OLS()((y, np.cos(y.to_numpy()))),
    "X of a pair": lambda y: methods.OLS()((np.cos(y.to_numpy()), y)),
    "transform": methods.Difference(),
    "like": dgp.like,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_every_method_refuses_dates_that_run_backwards_or_skip(use, index):
    y = pd.Series(VALUES, index)
    with pytest.raises(UnusableSeriesError, match="oldest to newest"):
        use(y.iloc[::-1])
    with pytest.raises(UnusableSeriesError, match="the dates skip"):
        use(y.iloc[np.r_[:20, 30:N]])


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_sound_dates_change_nothing(index):
    assert methods.Drift()(pd.Series(VALUES, index)) == methods.Drift()(VALUES)


def test_row_numbers_and_names_are_no_dates():
    turned = pd.Series(VALUES[::-1]).iloc[::-1]
    named = pd.Series(VALUES, [f"x{N - i}" for i in range(N)])
    assert methods.Drift()(turned) == methods.Drift()(named) == methods.Drift()(VALUES)


def test_a_change_of_frequency_is_refused():
    years = pd.date_range("1950", periods=50, freq="YS")
    index = years.append(pd.date_range("2000-01", periods=10, freq="MS"))
    with pytest.raises(UnusableSeriesError, match="closer than the other dates"):
        methods.Drift()(pd.Series(VALUES, index))
