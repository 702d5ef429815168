"""Forecasters that ask for regressors or random numbers, take gaps, or come from statsforecast."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simstudy import Grid, Study, dgp, evaluation, methods
from simstudy.core.errors import UnusableSeriesError
from simstudy.evaluation import Backtest, ExpandingWindow, against_future, backtest, horse_race

RNG = np.random.default_rng(0)
X = RNG.normal(size=(43, 2))
EXACT = X @ [2, -1]
WALK = 50 + RNG.normal(size=40).cumsum()
SPLIT = ExpandingWindow(horizon=3, folds=4, gap=1)


def regression(y, h, X, X_future):
    return X_future @ np.linalg.lstsq(X, y)[0]


class Regression:
    def fit(self, y, X):
        self.slopes = np.linalg.lstsq(X, y)[0]

    def forecast(self, h, X_future):
        return X_future @ self.slopes

    def apply(self, y):
        return self


class Library:
    """The interface of statsforecast's models."""

    alias, uses_exog = "Last", False

    def __init__(self, intervals=True):
        self.intervals = intervals

    def fit(self, y, X=None):
        self.y = y
        return self

    def predict(self, h, X=None, level=None):
        return self.forward(self.y, h, level=level)

    def predict_in_sample(self):
        return {"fitted": np.append(np.nan, self.y[:-1])}

    def forward(self, y, h, X=None, X_future=None, level=None):
        if level is not None and not self.intervals:
            raise Exception("You must pass `prediction_intervals` to compute them.")
        mean = np.full(h, y[-1])
        sides = {"lo": -1, "hi": 1}.items()
        return {"mean": mean} | {f"{s}-{x}": mean + k * x for s, k in sides for x in level or ()}

    forecast = forward


@pytest.mark.parametrize(
    "forecaster",
    [
        regression,
        Regression(),
        methods.Difference(period=2).then(regression),
        methods.Detrend().then(Regression()),
        methods.Combination([regression, Regression()]),
        evaluation.HorseRace([methods.Naive(), regression], split=SPLIT),
    ],
)
def test_regressors_reach_each_fold_and_the_forecast(forecaster):
    pair = EXACT[:40], X[:40]
    for split in (SPLIT, evaluation.SlidingWindow(train=20, horizon=2, folds=3)):
        assert backtest(forecaster, pair, split).scores["mae"] < 1e-9
    race = horse_race(pair, 3, {"naive": methods.Naive(), "own": forecaster}, X_future=X[40:])
    assert race.contenders == ["own"]
    assert_allclose(race.forecast["mean"], EXACT[40:])


def test_regressors_that_the_user_has_fixed_are_left_alone():
    def by_position(y, h, X=X):
        return regression(y, h, X[: len(y)], X[len(y) : len(y) + h])

    for own in (by_position, functools.partial(by_position, X=2 * X)):
        assert backtest(own, EXACT, SPLIT).scores["mae"] < 1e-9


def test_a_model_that_is_not_refitted_gets_the_later_regressors():
    split = ExpandingWindow(horizon=2, folds=5, refit=0)
    assert backtest(Regression(), (EXACT, X), split).scores["mae"] < 1e-9


def test_a_logarithm_leaves_a_forecasters_regressors_alone():
    made = methods.Log().then(regression).forecast((np.exp(EXACT[:40]), X[:40]), 3, X_future=X[40:])
    assert_allclose(made["mean"], np.exp(EXACT[40:]))


def test_future_regressors_are_checked():
    table = pd.DataFrame(X, pd.period_range("2020", periods=43, freq="M"), ["a", "b"])
    model = methods.Custom(regression).fit((table[:40] @ [2, -1], table[:40]))
    assert_allclose(model.forecast(3, X_future=table[40:][["b", "a"]])["mean"], EXACT[40:])
    for future, message in [
        (None, "give X_future"),
        (X, r"must have shape \(3, 2\)"),
        (table[:3], "the first forecast is for 2023-05"),
        (table[40:].rename(columns={"a": "c"}), "and X had"),
        (X[40:] * np.nan, "X_future has a missing value"),
    ]:
        with pytest.raises(UnusableSeriesError, match=message):
            model.forecast(3, X_future=future)


def replicates(process, **forecasters):
    scored = {name: against_future(each, 2) for name, each in forecasters.items()}
    study = Study(dgp=dgp.with_future(process, 2), grid=Grid(n=20), methods=scored, replicates=3)
    return study.run(jobs=1).replicates().set_index("method")


def test_a_held_back_future_of_a_pair_and_of_several_series():
    def pair(rng, n):
        X = rng.normal(size=(n, 2))
        return X @ [2, -1], X

    def lines(rng, n):
        return np.outer(np.arange(n), [1.0, 10])

    found = replicates(pair, own=regression, naive=methods.Naive())
    assert found.loc["own", "mae"].max() < 1e-9 < found.loc["naive", "mae"].min()
    scored = against_future(methods.Naive(), 2)
    data = lines(None, 22)[None]
    outputs = scored.scorer(scored.method(data[:, :20]), {"future": data[:, 20:]})
    assert outputs["mae_by_variable"].to_numpy().tolist() == [[1.5, 15]]
    assert outputs["mase_by_h"].to_numpy().tolist() == [[1, 2]]
    assert replicates(lines, naive=methods.Naive())["mae"].tolist() == [8.25] * 3


def noisy(y, h, rng):
    return y[-1] + rng.normal(size=h)


class Noisy:
    def fit(self, y, rng):
        self.level = y[-1] + rng.normal()

    def forecast(self, h, rng):
        return self.level + rng.normal(size=h)


class MakesNoisy:
    def fit(self, y):
        model = Noisy()
        model.level = y[-1]
        return model


@pytest.mark.parametrize(
    "forecaster", [noisy, Noisy(), MakesNoisy(), methods.Difference().then(noisy)]
)
def test_a_forecaster_draws_from_its_own_replicates_generator(forecaster):
    method, rows = Backtest(forecaster, SPLIT), np.stack([WALK] * 3)
    batch = method.on_batch(rows, [1, 2, 3])["me"]
    assert len(set(batch)) == 3
    assert (
        batch[2] == method(WALK, 3)["me"] == backtest(forecaster, WALK, SPLIT, rng=3).scores["me"]
    )
    assert horse_race(WALK, 2, [forecaster]).forecast.equals(
        horse_race(WALK, 2, [forecaster]).forecast
    )


def test_in_a_study_a_forecaster_gets_the_generator_that_a_method_would():
    def flat(rng, n):
        return np.zeros(n)

    def plain(y, rng):
        return {"me": -noisy(y, 2, rng).mean()}

    study = Study(dgp=dgp.with_future(flat, 2), grid=Grid(n=20), methods={"a": plain}, replicates=3)
    assert_allclose(replicates(flat, a=noisy)["me"], study.run(jobs=1).replicates()["me"])


def test_gaps_reach_a_users_forecaster_and_are_never_scored():
    def last_known(y, h):
        return np.full(h, y[~np.isnan(y)][-1])

    def average(y, h):
        return np.full(h, y.mean())

    y, split = np.where(np.isin(np.arange(40), [5, 37]), np.nan, WALK), ExpandingWindow(folds=4)
    expected = np.abs(np.diff(WALK[[35, 36, 38, 39]]))
    found = Backtest(last_known, split)(y)
    assert (found["mae"], found["mae_sd"]) == pytest.approx((expected.mean(), expected.std(ddof=1)))
    assert np.isfinite(found["mase"])
    lagged = methods.LagRegression(lags=1)
    race = horse_race(y, 1, [lagged, average, last_known, methods.Naive()], split=split)
    assert race.ranking["mae"].to_dict() == dict.fromkeys(["last_known", "Naive"], found["mae"])
    assert all(
        "missing value (NaN) at position 5" in race.failures[n] for n in (lagged.label, "average")
    )
    with pytest.raises(UnusableSeriesError, match="missing value"):
        backtest(lagged, y, split)


def test_a_model_of_statsforecasts_kind_plugs_in_with_its_intervals():
    race = horse_race(WALK, 2, [Library(), methods.Naive()], level=(80, 99.5))
    assert race.ranking["score"].nunique() == 1
    assert_allclose(race.forecast.iloc[0], WALK[-1] + np.array([0, -80, 80, -99.5, 99.5]))
    assert race.winner == "Last"
    assert_allclose(race.model.residuals, np.diff(WALK))
    once = ExpandingWindow(folds=3, refit=0)
    ours, theirs = (backtest(each, WALK, once).scores for each in (Library(False), methods.Naive()))
    assert ours["mae"] == theirs["mae"]
    assert np.isnan(ours["coverage_80"])


def test_the_default_race_hands_regressors_to_arima():
    y = 100 + 5 * EXACT[:40] + RNG.normal(0, 0.1, 40)
    race = horse_race((y, X[:40]), 3, X_future=X[40:])
    assert race.contenders == [race.chosen] == ["ARIMA"]
    assert_allclose(race.forecast["mean"], 100 + 5 * EXACT[40:], atol=0.15)
    composed = methods.Difference().then(methods.ARIMA((0, 0, 0), constant=False))
    ours, direct = (
        each.forecast((y, X[:40]), 3, X_future=X[40:])
        for each in (composed, methods.ARIMA((0, 1, 0)))
    )
    assert_allclose(ours, direct, rtol=1e-5)


@pytest.mark.parametrize("transform", [methods.Log(), methods.BoxCox(0.5), methods.Difference()])
def test_gaps_pass_through_a_transform_that_estimates_nothing(transform):
    def last(y, h):
        assert np.isnan(y).any()
        return np.full(h, y[-1])

    y = np.where(np.arange(40) == 7, np.nan, WALK)
    expected = backtest(transform.then(methods.Naive()), WALK, SPLIT).scores["mae"]
    assert backtest(transform.then(last), y, SPLIT).scores["mae"] == pytest.approx(expected)


def test_a_gap_does_not_hide_a_value_that_has_no_logarithm():
    with pytest.raises(UnusableSeriesError, match="has -1 at position 2"):
        methods.Log().then(lambda y, h: np.ones(h)).forecast([1, np.nan, -1, 2], 1)


def test_no_forecaster_is_scored_on_a_gap_in_the_held_back_future():
    scored = against_future(methods.Naive(), 2)
    future = np.array([[np.nan, 7], [np.nan, np.nan], [np.inf, 7]])
    found = scored.scorer(scored.method(np.tile([1.0, 2, 4], (3, 1))), {"future": future})
    assert found["mae"][0] == 3
    assert [bool(cause) for cause in found["failure"]] == [False, True, True]


def test_filled_values_of_a_collection_neither_are_scored_nor_reveal_the_future():
    y = pd.Series([1.0, 2, 4, 6, 8, 9])
    y.attrs["filled"] = [2, 3]
    sample = dgp.with_future(dgp.collection([y]), 3)(replicate=0)
    assert_allclose(sample.data, [1, 2, 2])
    assert_allclose(sample.truth["future"], [np.nan, 8, 9])


@pytest.mark.parametrize(
    ("rows", "cause"), [([39, 40], "starts at"), ([41, 42], "starts at"), ([41, 40], "oldest")]
)
def test_future_regressors_must_have_the_dates_of_the_forecast(rows, cause):
    frame = pd.DataFrame(X, pd.date_range("2020-01-01", periods=43, freq="MS"))
    model = methods.Custom(regression).fit((frame[:40] @ [2, -1], frame[:40]))
    with pytest.raises(UnusableSeriesError, match=cause):
        model.forecast(2, X_future=frame.iloc[rows])


def test_future_regressors_may_skip_a_holiday():
    frame = pd.DataFrame(X, pd.bdate_range("2020-01-01", periods=43))
    model = methods.Custom(regression).fit((frame[:40] @ [2, -1], frame[:40]))
    assert_allclose(model.forecast(2, X_future=frame[41:])["mean"], EXACT[41:])


def test_a_score_that_raises_on_one_series_spoils_no_other():
    def log_error(actual, forecast):
        if (actual <= 0).any():
            raise ValueError("not positive")
        return np.abs(np.log(actual / forecast)).mean()

    series = {"good": WALK, "bad": -WALK}
    result = evaluation.race_collection(series, 2, [methods.Naive()], score=log_error)
    assert list(result.series.index) == ["good"]
    assert result.failures == {"bad": "ValueError: not positive"}


def test_a_combinations_paths_agree_with_its_intervals():
    members = [methods.Naive(), methods.Mean(), methods.LagRegression(lags=1)]
    model = methods.Combination(members).fit(WALK)
    _, lower, upper = model.forecast(4, level=80).to_numpy().T
    rng = np.random.default_rng(1)
    singly = np.vstack([model.simulate(4, 1, rng) for _ in range(600)])
    for paths, error in ((model.simulate(4, 10_000, rng), 0.02), (singly, 0.06)):
        assert_allclose(((lower < paths) & (paths < upper)).mean(axis=0), 0.8, atol=error)


def test_a_combination_of_walks_simulates_walks():
    paths = methods.Combination([methods.Naive()] * 2).fit(WALK).simulate(4, 10_000, 1)
    assert np.corrcoef(paths[:, 0], paths[:, 3])[0, 1] == pytest.approx(0.5, abs=0.03)


def with_filled(values, filled):
    y = pd.Series(values, dtype=float)
    y.attrs["filled"] = filled
    return y


MENDED = with_filled([1, 2, 4, 5, 6, 7, 12, 13], [4])
LAST_FOUR = evaluation.ExpandingWindow(folds=4)


def test_a_backtest_called_on_a_series_does_not_score_its_filled_values():
    method = evaluation.Backtest(methods.Naive(), LAST_FOUR, scores=["mae"])
    assert method(MENDED)["mae"] == pytest.approx((2 + 5 + 1) / 3)
    # The changes are 1, 2, 1, two that involve the filled value, 5 and 1.
    assert methods.Difference().then(method)(MENDED)["mae"] == (4 + 4) / 2


def test_a_study_of_a_collection_does_not_score_filled_values(tmp_path):
    whole, holed = [*MENDED, 20], [1, np.nan, *MENDED[2:], 20]
    series = [with_filled(whole, [4]), whole, with_filled(holed, [6]), with_filled(whole, [4])]
    backtest = evaluation.Backtest(methods.Naive(), LAST_FOUR, scores=["mae"])
    race = evaluation.HorseRace([methods.Naive()], split=LAST_FOUR, score="mae")
    field = {"backtest": backtest, "race": race, "kept": methods.Difference(order=0).then(race)}
    process = dgp.with_future(dgp.collection(series), 1)
    field["future"] = evaluation.against_future(methods.Naive(), 1, scores=["mase"])
    results = Study(dgp=process, methods=field).run(tmp_path, jobs=1)
    found = results.replicates().set_index("method")
    for name, output in {"backtest": "mae", "race": "score", "kept": "score"}.items():
        assert_allclose(found.loc[name, output], [8 / 3, 2, 8 / 3, 8 / 3])
    assert_allclose(found.loc["future", "mase"][:2], [7 / (10 / 5), 7 / (12 / 7)])
