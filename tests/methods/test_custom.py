import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from statsmodels.tsa.ar_model import AutoReg

from simstudy import evaluation
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import Custom, Difference, LagRegression, Log, Naive

Y = np.random.default_rng(0).normal(size=40).cumsum()
SPLIT = evaluation.ExpandingWindow(horizon=3, folds=4)


def last_value(y, h):
    return [y[-1]] * h


class Remembers:
    """Forecasts the last value only if it has been fitted just once."""

    def __init__(self):
        self.seen = []

    def fit(self, y):
        self.seen.append(y[-1])
        y[:] = 0

    def forecast(self, h):
        return np.full(h, sum(self.seen))


class FromStatsmodels:
    def fit(self, y):
        return AutoReg(y, 2).fit()


@pytest.mark.parametrize(
    ("own", "built_in"),
    [(last_value, Naive()), (Remembers(), Naive()), (FromStatsmodels(), LagRegression(lags=2))],
)
def test_functions_and_classes_backtest_as_built_ins_do(own, built_in):
    ours, theirs = (evaluation.backtest(each, Y, SPLIT) for each in (own, built_in))
    np.testing.assert_allclose(ours.forecasts["mean"], theirs.forecasts["mean"])
    assert np.isnan(ours.scores["coverage_80"])


def test_intervals_are_asked_for_by_level():
    def banded(y, h, level):
        bounds = {f"lower_{x}": np.full(h, -x) for x in level}
        return {"mean": np.zeros(h)} | bounds | {f"upper_{x}": np.full(h, x) for x in level}

    assert Custom(banded).forecast(Y, 1, (80, 99.5)).iloc[0].tolist() == [0, -80, 80, -99.5, 99.5]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda y, h: y[-1], "asked for 3 forecasts and gave shape ()"),
        (lambda y, h: None, "gave None"),
        (lambda y, h: [np.nan] * h, "NaN or infinite"),
        (lambda y, h: {"yhat": [0] * h}, "gave ['yhat'], and no 'mean'"),
        (lambda y, h: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_forecast_is_a_failure(function, cause):
    with pytest.raises(UnusableSeriesError) as error:
        Custom(function).forecast(Y, 3)
    assert cause in str(error.value)


def test_an_exception_fails_only_its_row():
    made = Custom(lambda y, h: [1 / int(y[0])] * h).forecast([[0, 1], [2, 3]], 1)
    assert "ZeroDivisionError" in made["failure"][0]
    assert (made["failure"][1], made["mean"][1, 0]) == (None, 0.5)


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        (Remembers, r"Remembers\(\.\.\.\)"),
        (Ridge(), "LagRegression"),
        (len, "f.y, h"),
        (3, "f.y, h"),
    ],
)
def test_what_is_not_a_forecaster_is_refused(given, remedy):
    with pytest.raises(OptionError, match=remedy):
        Custom(given)


def test_missing_verbs_are_named():
    model = Custom(last_value).fit(Y)
    with pytest.raises(UnusableSeriesError, match="last_value has no residuals"):
        evaluation.check_residuals(model)
    with pytest.raises(UnusableSeriesError, match="last_value has no simulate"):
        model.simulate(2)
    result = evaluation.backtest(last_value, Y, evaluation.ExpandingWindow(folds=3, refit=2))
    assert list(result.failures) == [2]
    assert "refit=1" in result.failures[2]


def next_months(y, h, dates):
    assert len(dates) == len(y)
    return [(dates[-1] + step).month for step in range(1, h + 1)]


class NextMonths:
    def fit(self, y, dates):
        self.seen = y, dates

    def forecast(self, h):
        return next_months(self.seen[0], h, self.seen[1])


@pytest.mark.parametrize(
    "own",
    [
        next_months,
        NextMonths(),
        Difference(order=0).then(next_months),
        evaluation.HorseRace([Naive(), NextMonths()], split=SPLIT),
    ],
)
def test_each_fold_gets_its_own_dates(own):
    months = pd.period_range("2020-01", periods=40, freq="M")
    y = pd.Series(months.month, index=months)
    split = evaluation.SlidingWindow(train=15, horizon=3, gap=1, folds=5)
    assert evaluation.backtest(own, y, split).scores["mae"] == 0
    race = evaluation.horse_race(y, 2, {"naive": Naive(), "own": own}, split=split)
    assert race.forecast["mean"].tolist() == [5, 6]


def test_a_series_without_dates_gives_positions_less_those_that_a_transform_drops():
    def first_position(y, h, dates):
        return [dates[0]] * h

    split = evaluation.SlidingWindow(train=10, folds=2)
    assert evaluation.backtest(first_position, Y, split).forecasts["mean"].tolist() == [28, 29]
    made = Difference(period=4).then(first_position).forecast(Y, 1)
    assert made["mean"].item() == pytest.approx(Y[-4] + 4)


def test_a_bias_adjustment_without_intervals_is_a_failure_and_not_a_silent_nan():
    adjusted = Log(bias_adjust=True).then(last_value)
    with pytest.raises(UnusableSeriesError, match="the interval that it needs"):
        adjusted.forecast(np.exp(Y), 2)
    assert all(adjusted.forecast(np.exp([Y, Y]), 2)["failure"])
