"""Daily sales as shops record them: with holidays, odd open days, and no row without a sale."""

import numpy as np
import pandas as pd
import pytest

from simstudy import methods, read_collection, read_series
from simstudy.core.errors import DataFileError, UnusableSeriesError

DAYS = pd.date_range("2022-01-03", periods=420, name="date")
USUAL = np.array([200, 220, 250, 270, 350, 600, 400])
SALES = pd.Series(np.random.default_rng(1).poisson(USUAL[DAYS.day_of_week]), DAYS, name="sales")
HOLIDAYS = DAYS[[50, 200, 415]]
SHOPS = {
    "five days": SALES[DAYS.day_of_week < 5].drop(HOLIDAYS),
    "six days": SALES[DAYS.day_of_week < 6].drop(HOLIDAYS),
    "a few Sundays": SALES[(DAYS.day_of_week < 6) | (DAYS.month == 12)],
}


@pytest.fixture
def saved(tmp_path):
    def write(data, **options):
        data.to_csv(tmp_path / "sales.csv", **options)
        return tmp_path / "sales.csv"

    return write


@pytest.mark.parametrize("shop", SHOPS)
def test_closed_days_never_shift_the_weekly_pattern(saved, shop):
    path = saved(SHOPS[shop])
    with pytest.raises(DataFileError, match=r"days of the week.*--missing keep"):
        read_series(path)
    y = read_series(path, missing="keep")
    forecast = methods.TrendSeason(period=y.attrs["period"]).forecast(y, 14)["mean"]
    np.testing.assert_allclose(forecast, USUAL[forecast.index.day_of_week], rtol=0.06)
    assert read_series(path, missing="drop").attrs["period"] == 1
    with pytest.raises(UnusableSeriesError, match="the dates skip"):
        methods.SeasonalNaive(y.attrs["period"]).fit(SHOPS[shop])


def test_prices_may_skip_holidays_and_each_series_is_judged_alone(saved):
    sales = SHOPS["five days"]
    steps = np.random.default_rng(2).normal(size=(len(sales), 100))
    frame = pd.DataFrame(np.hstack([steps[:, :50].cumsum(axis=0), steps[:, 50:]]), sales.index)
    found = read_collection(saved(frame.add_prefix("price ").assign(sales=sales)))
    assert (len(found), list(found.failures)) == (100, ["sales"])
    assert len(methods.Difference()(frame[0])) == len(sales) - 1


@pytest.mark.parametrize("share", [0.07, 0.2, 0.4, 0.8])
def test_days_without_a_sale_can_be_read_as_zero(saved, share):
    sold = SALES[np.random.default_rng(3).random(len(DAYS)) < share]
    with pytest.raises(DataFileError, match=r"is missing, between.*--missing zero"):
        read_series(saved(sold))
    y = read_series(saved(sold), missing="zero", exclude="2022-06")
    expected = sold.asfreq("D", fill_value=0)
    np.testing.assert_array_equal(y, expected.mask(expected.index.month == 6))
    assert y.attrs["period"] == 7


@pytest.mark.parametrize("option", ["start", "end", "exclude"])
@pytest.mark.parametrize("date", ["01/02/2022", "1.2.2022", "Mar-22", "01/02/22"])
def test_an_option_with_a_doubtful_date_is_refused(saved, option, date):
    with pytest.raises(DataFileError, match=f"--{option} takes a date such as"):
        read_series(saved(SALES, date_format="%d/%m/%Y"), **{option: date})


def test_an_option_may_put_the_day_first_where_that_is_plain(saved):
    assert read_series(saved(SALES), start="13/02/2022").index[0] == pd.Timestamp("2022-02-13")


@pytest.mark.parametrize(("amount", "nothing"), [(" $ {}.00 ", " $ -   "), ("{} €", "- €")])
def test_the_accounting_format_writes_zero_as_a_dash(saved, amount, nothing):
    closed = DAYS.day == 9
    path = saved(SALES.map(amount.format).mask(closed, nothing))
    with pytest.raises(DataFileError, match="--dash zero"):
        read_series(path)
    assert read_series(path, dash="zero").tolist() == SALES.mask(closed, 0).tolist()


def test_single_sales_are_not_to_be_deleted(saved):
    with pytest.raises(DataFileError, match="add them up"):
        read_series(saved(pd.concat([SALES, SALES[::3] + 1]).sort_index()))


def test_returns_may_be_regressed_on_weekday_dummies():
    days = SHOPS["five days"].index
    y = pd.Series(np.random.default_rng(4).normal(size=len(days)), days)
    monday = pd.Series(days.day_of_week == 0, days, dtype=float)
    effect = y[monday == 1].mean() - y[monday == 0].mean()
    assert methods.OLS()((y, monday))["slope"] == pytest.approx(effect)
