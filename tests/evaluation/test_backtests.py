import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import model_selection
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from simstudy import evaluation, methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation import Backtest, ExpandingWindow, HoldOut, KFold, SlidingWindow, backtest

ROWS = 100 + np.random.default_rng(0).normal(0.2, 1, size=(4, 120)).cumsum(axis=1)
Y = ROWS[0]
CHRONOLOGICAL = [
    HoldOut(5, gap=1),
    ExpandingWindow(horizon=3, folds=3, step=2),
    ExpandingWindow(horizon=3, folds=3, refit=0),
    SlidingWindow(train=30, horizon=3, folds=3, gap=2),
    SlidingWindow(train=30, horizon=3, folds=3, refit=2),
    evaluation.TimeSeriesSplit(2),
    evaluation.Blocked(2, gap=1, between=2),
]
TRANSFORMS = [
    methods.Log(),
    methods.BoxCox(),
    methods.BoxCox(lam="ml"),
    methods.Difference(),
    methods.Difference(period=4),
    methods.FractionalDifference(0.4),
    methods.Detrend(),
]
REGRESSIONS = [
    methods.LagRegression(lags=3),
    methods.LagRegression(methods.ElasticNet(alpha=0.1), lags=4, horizon=3),
    methods.LagRegression(make_pipeline(MinMaxScaler(), Ridge()), lags=3, horizon=2, scale=False),
]
FORECASTERS = [
    methods.Mean(),
    methods.Naive(),
    methods.SeasonalNaive(4),
    methods.Drift(),
    methods.MovingAverage(5),
    methods.TrendSeason(period=4),
    methods.ETS(),
    methods.ARIMA(),
    *REGRESSIONS,
    *(transform.then(methods.Drift()) for transform in TRANSFORMS),
    evaluation.HorseRace([methods.Naive(), methods.Drift(), methods.Mean()], split=HoldOut(4)),
    evaluation.Tuned(methods.LagRegression(lags=1), {"lags": [1, 4]}, split=KFold(3)),
]


def made_in(result, fold):
    made = result.forecasts.drop(columns="actual").assign(scale=result.trial.outcomes.scale(1)[0])
    return made[made["fold"] == fold]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # later folds train on the 1e9s
@pytest.mark.parametrize("split", CHRONOLOGICAL, ids=str)
@pytest.mark.parametrize("forecaster", FORECASTERS, ids=lambda each: str(each)[:40])
def test_nothing_after_a_cutoff_reaches_its_fold(forecaster, split):
    clean = backtest(forecaster, Y, split, level=80)
    assert not clean.failures
    for fold, cutoff in clean.forecasts.groupby("fold")["origin"].first().iloc[:2].items():
        spoilt = backtest(forecaster, np.where(np.arange(len(Y)) > cutoff, 1e9, Y), split, level=80)
        pd.testing.assert_frame_equal(made_in(spoilt, fold), made_in(clean, fold), check_exact=True)


@pytest.mark.parametrize("split", [HoldOut(), *CHRONOLOGICAL[-2:]], ids=str)
@pytest.mark.parametrize("regression", REGRESSIONS)
def test_no_test_target_is_trained_on_when_lagged_rows_are_split(regression, split):
    clean = backtest(regression, Y, split, lagged_rows=True)
    cutoff = clean.forecasts["origin"][0]
    spoilt = backtest(
        regression, np.where(np.arange(120) > cutoff, 1e9, Y), split, lagged_rows=True
    )
    first_row = [made_in(result, 1).iloc[: regression.horizon] for result in (clean, spoilt)]
    pd.testing.assert_frame_equal(*first_row, check_exact=True)


@pytest.mark.parametrize(
    "split", [s for s in CHRONOLOGICAL if getattr(s, "refit", 1) == 1], ids=str
)
def test_a_backtest_equals_a_loop_over_its_folds(split):
    result = backtest(methods.Drift(), Y, split, period=4)
    for fold, (train, test) in enumerate(split.split(Y), 1):
        forecast = methods.Drift().forecast(Y[train], test[-1] - train[-1]).iloc[-len(test) :]
        expected = evaluation.accuracy(Y[test], forecast, train=Y[train], period=4)
        np.testing.assert_allclose(result.by_fold.loc[fold, expected.index], expected)
        assert made_in(result, fold)["h"].tolist() == forecast.index.tolist()


def test_scores_by_horizon_and_their_spread_by_hand():
    result = backtest(methods.Naive(), [0, 1, 3, 6, 10], ExpandingWindow(train=2, horizon=2))
    assert result.by_horizon["mae"].to_dict() == {1: 2.5, 2: 6}
    assert result.by_fold["mae"].to_dict() == {1: 3.5, 2: 5}
    assert result.scores["rmse"] == pytest.approx(np.sqrt((4 + 25 + 9 + 49) / 4))
    assert result.summary().loc["mae", "fold_sd"] == pytest.approx(1.5 / np.sqrt(2))


@pytest.mark.parametrize(("refit", "fitted_at"), [(0, [0] * 5), (2, [0, 0, 2, 2, 4])])
def test_estimates_are_kept_between_refits(refit, fitted_at):
    split = SlidingWindow(train=20, folds=5, step=3, refit=refit)
    ends = 107 + 3 * np.arange(5)
    slopes = (Y[ends - 1] - Y[ends - 20]) / 19
    made = backtest(methods.Drift(), Y, split).forecasts["mean"]
    np.testing.assert_allclose(made, Y[ends - 1] + slopes[fitted_at])


@pytest.mark.parametrize("split", [*CHRONOLOGICAL, KFold(shuffle=True)], ids=str)
def test_a_batch_equals_its_rows(split):
    method = Backtest(REGRESSIONS[0], split, scores=["mase", "r2", "interval_score_80"])
    batch = method(ROWS)
    for name, value in method(ROWS[2]).items():
        np.testing.assert_array_equal(np.asarray(batch[name])[2], value)


@pytest.mark.parametrize(
    "split",
    [
        KFold(),
        model_selection.KFold(4, shuffle=True, random_state=1),
        evaluation.HVBlock(h=3, v=5, step=20),
    ],
    ids=str,
)
def test_cross_validation_of_lagged_rows_equals_scikit_learns(split):
    table = sliding_window_view(Y, 7)
    expected = model_selection.cross_val_score(
        LinearRegression(), table[:, :5], table[:, 5:], cv=split, scoring="neg_mean_squared_error"
    )
    result = backtest(methods.LagRegression(lags=5, horizon=2), Y, split)
    np.testing.assert_allclose(result.by_fold["mse"], -expected)


@pytest.mark.parametrize("split", [KFold(), evaluation.HVBlock(h=2), model_selection.KFold()])
def test_holes_are_refused_by_name(split):
    with pytest.raises(
        OptionError, match=f"ETS needs an unbroken series .* {type(split).__name__}"
    ):
        backtest(methods.ETS(), Y, split)
    with pytest.raises(OptionError, match="unbroken"):
        Backtest(methods.Naive(), KFold())  # before any study runs


def test_a_failed_fold_is_reported_and_leaves_no_overall_score():
    y = np.where(np.arange(120) == 117, -1, Y)
    logged, split = methods.Log().then(methods.Naive()), ExpandingWindow(folds=4)
    result = backtest(logged, y, split)
    assert list(result.failures) == [3, 4]
    assert result.scores.isna().all()
    assert result.by_fold["mae"].notna().tolist() == [True, True, False, False]
    failure = Backtest(logged, split)(np.stack([Y, y]))["failure"]
    assert failure[0] is None
    assert failure[1].startswith("fold 3: ")
    with pytest.raises(UnusableSeriesError, match="every fold failed"):
        backtest(logged, -Y, split)


def test_dates_are_kept():
    y = pd.Series(Y, index=pd.date_range("2010-01-01", periods=120, freq="MS"))
    last = backtest(methods.Naive(), y, HoldOut(2, gap=1)).forecasts.iloc[-1]
    assert (str(last["origin"].date()), str(last["time"].date())) == ("2019-09-01", "2019-12-01")
    with pytest.raises(UnusableSeriesError, match="oldest to newest"):
        backtest(methods.Naive(), y[::-1], HoldOut())


def test_a_tuned_regression_under_k_fold_is_scikit_learns_nested_cross_validation():
    y, alphas = np.diff(Y), [0.1, 30, 1000]
    table, outer, inner = sliding_window_view(y, 7), KFold(4), KFold(3)
    search = model_selection.GridSearchCV(
        Ridge(), {"alpha": alphas}, cv=inner, scoring="neg_mean_squared_error"
    )
    expected = model_selection.cross_val_predict(search, table[:, :5], table[:, 5:], cv=outer)
    ridge = methods.LagRegression(Ridge(), lags=5, horizon=2, scale=False)
    grid = {"regressor__alpha": alphas}
    tuned = evaluation.Tuned(ridge, grid, split=inner, score="mse", pooled=False)
    np.testing.assert_allclose(backtest(tuned, y, outer).forecasts["mean"], expected.ravel())


def test_a_regression_on_growth_under_k_fold_by_hand():
    table = sliding_window_view(np.diff(np.log(Y)), 5)
    growth = model_selection.cross_val_predict(
        LinearRegression(), table[:, :3], table[:, 3:], cv=KFold()
    )
    logged = methods.Log().then(methods.Difference())
    made = backtest(logged.then(methods.LagRegression(lags=3, horizon=2)), Y, KFold()).forecasts
    expected = Y[3:-2, None] * np.exp(growth.cumsum(axis=1))
    np.testing.assert_allclose(made["mean"], expected.ravel())
    np.testing.assert_array_equal(made["actual"], sliding_window_view(Y[4:], 2).ravel())


WRAPPED_REGRESSIONS = [
    methods.BoxCox(0.5).then(REGRESSIONS[1]),
    methods.Difference(order=2, period=2).then(REGRESSIONS[0]),
    methods.FractionalDifference(0.4, window=3).then(REGRESSIONS[1]),
    evaluation.Tuned(REGRESSIONS[0], {"lags": [1, 2, 6]}, split=HoldOut()),
    methods.Log().then(evaluation.Tuned(REGRESSIONS[0], {"lags": [1, 2, 6]}, split=KFold(3))),
]


@pytest.mark.parametrize("forecaster", WRAPPED_REGRESSIONS, ids=lambda each: each.label)
def test_nothing_in_a_hole_reaches_the_model_that_forecasts_it(forecaster):
    split = evaluation.HVBlock(h=10, v=4, step=30)
    clean = made_in(backtest(forecaster, Y, split), 2)
    first_row = clean[clean["origin"] == clean["origin"].min()]
    spoilt = Y.copy()
    spoilt[clean["time"]] = 1e9
    made = backtest(forecaster, spoilt, split).forecasts
    np.testing.assert_allclose(made["mean"][first_row.index], first_row["mean"], rtol=1e-12)
    method = Backtest(forecaster, split, scores="mae")
    assert method(ROWS)["mae"][2] == method(ROWS[2])["mae"]


@pytest.mark.parametrize("forecaster", WRAPPED_REGRESSIONS[:3], ids=lambda each: each.label)
def test_the_last_lagged_row_is_an_ordinary_forecast(forecaster):
    made = backtest(forecaster, Y, HoldOut(1), lagged_rows=True).forecasts["mean"]
    expected = forecaster.forecast(Y[: -len(made)], len(made), level=None)["mean"]
    np.testing.assert_allclose(made, expected)


@pytest.mark.parametrize(
    "transform",
    [methods.Detrend(), methods.BoxCox(), methods.FractionalDifference(0.4)],
    ids=repr,
)
def test_a_transform_that_would_see_into_the_holes_refuses_them(transform):
    with pytest.raises(OptionError, match=r"\.then\(LagRegression\) needs an unbroken series"):
        Backtest(transform.then(REGRESSIONS[0]), KFold())


def test_scikit_learns_unseeded_splitters_repeat():
    shuffled = model_selection.KFold(shuffle=True)
    search = model_selection.GridSearchCV(
        Ridge(), {"alpha": np.logspace(-2, 3, 6)}, cv=model_selection.ShuffleSplit(1)
    )
    regression = methods.LagRegression(search, lags=3)
    first, second = (backtest(regression, np.diff(Y), shuffled).forecasts for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert shuffled.random_state is search.cv.random_state is None
