from dataclasses import dataclass

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from simstudy import methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation import ExpandingWindow, HorseRace, KFold, Tuned, backtest, horse_race

RNG = np.random.default_rng(0)
RISING = 50 + RNG.normal(2, 1, 80).cumsum()
NOISE = 50 + RNG.normal(size=80)
SPLIT = ExpandingWindow(horizon=3, folds=8, step=3)
FIELD = {"naive": methods.Naive(), "mean": methods.Mean(), "drift": methods.Drift()}


def test_the_race_ranks_refits_and_forecasts_with_dates():
    y = pd.Series(RISING, index=pd.period_range("2000Q1", periods=80, freq="Q"))
    finished = []
    race = horse_race(y, 3, FIELD, split=SPLIT, benchmark="mean", progress=finished.append)
    scores = {name: backtest(each, y, SPLIT).scores["rmse"] for name, each in FIELD.items()}
    assert race.ranking["rank"].to_dict() == {"drift": 1, "naive": 2, "mean": 3}
    assert race.ranking["score"].to_dict() == scores
    assert race.ranking.loc["drift", "relative"] == scores["drift"] / scores["mean"]
    assert race.ranking.loc["drift", "folds_won"] == 1
    assert race.forecast.equals(methods.Drift().forecast(y, 3))
    assert str(race.forecast.index[0]) == "2020Q1"
    assert race.check_residuals().residuals.equals(methods.Drift().fit(y).residuals)
    assert sorted(finished) == sorted(FIELD)


def test_the_standard_race_finds_a_season():
    race = horse_race(NOISE + np.tile([9, 0, -4, 2], 20), 4, period=4)
    assert (race.benchmark, race.failures) == ("seasonal naive", {})
    assert race.winner in ("regression", "ETS", "ARIMA")
    with pytest.raises(UnusableSeriesError, match="a horizon of at most 40"):
        horse_race(NOISE, 41)


def oracle_except_at(length):
    def oracle(y, h):
        if len(y) == length:
            raise RuntimeError("no answer")
        return RISING[len(y) : len(y) + h]

    return oracle


def test_a_forecaster_that_fails_on_one_fold_is_not_ranked_on_the_others():
    race = horse_race(RISING, 3, FIELD | {"oracle": oracle_except_at(59)}, split=SPLIT)
    assert race.failures == {"oracle": "fold 2: RuntimeError: no answer"}
    assert race.winner == "drift"
    assert "oracle" not in race.ranking.index
    assert "Not ranked: oracle" in str(race)


def test_a_winner_that_cannot_forecast_the_whole_series_gives_way():
    race = horse_race(RISING, 3, FIELD | {"oracle": oracle_except_at(80)}, split=SPLIT)
    assert race.failures == {"oracle": "on the whole series: RuntimeError: no answer"}
    assert race.winner == race.ranking.index[0] == "drift"


def test_a_race_without_a_finisher_fails():
    with pytest.raises(UnusableSeriesError, match="its mase is undefined"):
        horse_race(np.ones(80), 3, FIELD, score="mase")


def test_a_tie_goes_to_the_benchmark():
    race = horse_race(RISING, 3, {"a": methods.Naive(), "b": methods.Naive()}, benchmark="b")
    assert (race.winner, race.ranking["rank"].tolist()) == ("b", [1, 1])


@pytest.mark.parametrize("score", ["me", "r2", "mape", "coverage_80", "interval_score_90"])
def test_every_kind_of_score_is_ranked_the_right_way_round(score):
    field = {"low": methods.Mean(), "drift": methods.Drift()}
    field["high"] = lambda y, h: np.full(h, 1000)
    assert horse_race(RISING, 3, field, split=SPLIT, score=score).winner == "drift"


def test_each_row_of_a_batch_gets_its_own_winner():
    rows = np.stack([RISING, NOISE, -RISING, NOISE - 50])
    logged = {"log drift": methods.Log().then(methods.Drift())}
    race = cloudpickle.loads(cloudpickle.dumps(HorseRace(FIELD | logged, split=SPLIT)))
    outputs, made, residuals = race(rows), race.forecast(rows, 2), race.fit_rows(rows).residuals()
    assert outputs["winner"].tolist() == ["drift", "mean", "drift", "mean"]
    assert outputs["unranked"].tolist() == [0, 0, 1, 1]
    for row, winner in enumerate(outputs["winner"]):
        model = FIELD[winner].fit(rows[row])
        np.testing.assert_array_equal(made["upper_95"][row], model.forecast(2)["upper_95"])
        np.testing.assert_array_equal(residuals[row, -9:], model.residuals[-9:])


def test_a_race_on_differences_has_its_winners_intervals():
    rows = np.stack([RISING, NOISE]).cumsum(axis=1)
    made = methods.Difference().then(HorseRace(FIELD, split=SPLIT)).forecast(rows, 9)
    for row, winner in enumerate(["drift", "mean"]):
        alone = methods.Difference().then(FIELD[winner]).forecast(rows[row], 9)
        np.testing.assert_allclose(made["upper_95"][row], alone["upper_95"])


@pytest.mark.parametrize("draws", [None, 6])
def test_tuning_equals_scikit_learns_search(draws):
    net, table = ElasticNet(max_iter=10**6), sliding_window_view(RISING, 5)
    shared = {"cv": KFold(4), "scoring": "r2"}
    if draws:
        grid = {"alpha": stats.loguniform(0.01, 10), "l1_ratio": [0.2, 0.8]}
        search = RandomizedSearchCV(net, grid, n_iter=draws, random_state=3, **shared)
    else:
        grid = {"alpha": [0.1, 1, 10], "l1_ratio": [0.2, 0.8]}
        search = GridSearchCV(net, grid, **shared)
    search.fit(table[:, :4], table[:, 4])
    tuned = Tuned(
        methods.LagRegression(net, lags=4, scale=False),
        {f"regressor__{name}": values for name, values in grid.items()},
        split=KFold(4),
        score="r2",
        pooled=False,
        draws=draws,
        seed=3,
    ).fit(RISING)
    np.testing.assert_allclose(tuned.outputs["scores"], search.cv_results_["mean_test_score"])
    assert tuned.outputs["best_alpha"] == search.best_params_["alpha"]
    np.testing.assert_allclose(tuned.forecast(1)["mean"], search.predict(RISING[None, -4:]))


def average(y, h, window=1):
    return np.full(h, y[-window:].mean())


class Average:
    def __init__(self, window=1):
        self.window, self.last = window, slice(-window, None)

    def fit(self, y):
        return Level(y[self.last].mean())


@dataclass
class Level:
    value: float

    def forecast(self, h):
        return np.full(h, self.value)


@pytest.mark.parametrize("forecaster", [methods.MovingAverage(1), average, Average()])
def test_any_forecaster_is_tuned_inside_each_outer_fold(forecaster):
    y = np.append(NOISE, RISING)
    tuned = Tuned(forecaster, {"window": [1, 20]}, split=SPLIT)
    made = backtest(tuned, y, ExpandingWindow(train=79, step=80)).forecasts["mean"]
    np.testing.assert_allclose(made, [y[59:79].mean(), y[158]])


def test_lags_are_compared_on_the_same_targets():
    tuned = Tuned(methods.LagRegression(lags=1), {"lags": [2, 10]}, split=KFold())
    alone = backtest(methods.LagRegression(lags=2), NOISE[8:], KFold())
    assert tuned(NOISE)["scores"]["lags=2"] == pytest.approx(alone.scores["rmse"])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HorseRace(FIELD, split=SPLIT, benchmark="niave"), "Did you mean 'naive'"),
        (lambda: HorseRace([methods.Naive()] * 2, split=SPLIT), "name them in a dict"),
        (lambda: HorseRace(FIELD, split=5), "must be a splitter"),
        (lambda: Tuned(average, {"windw": [1]}, split=SPLIT), "Did you mean 'window'"),
        (lambda: Tuned(average, {"window": 3}, split=SPLIT), "lists of values"),
        (lambda: Tuned(average, {"window": range(10**6)}, split=SPLIT), "draws="),
        (
            lambda: Tuned(methods.LagRegression(Ridge(), lags=1), {"alpha": [1]}, split=SPLIT),
            "Did you mean 'regressor__alpha'",
        ),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(OptionError, match=message):
        build()


def test_a_benchmark_that_failed_is_neither_beaten_nor_unbeaten():
    race = HorseRace([methods.Log().then(methods.Mean()), methods.Drift()], split=SPLIT)
    beaten = race(np.stack([RISING, NOISE, -RISING]))["beats_benchmark"]
    np.testing.assert_array_equal(beaten, [1, 0, np.nan])


def test_a_wrapped_function_is_tuned_by_its_own_options():
    def recent_mean(y, h, last=1):
        return np.full(h, y[-last:].mean())

    for forecaster, option in [
        (methods.Custom(recent_mean), "last"),
        (methods.Log().then(recent_mean), "method__last"),
    ]:
        assert Tuned(forecaster, {option: [20, 2]}, split=SPLIT)(RISING)["best_last"] == 2
