"""Backtests and races of several series, against forecasts made fold by fold."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simstudy import Grid, Study, dgp, measures, methods
from simstudy.core.errors import UnusableSeriesError
from simstudy.evaluation import (
    Backtest,
    ExpandingWindow,
    HorseRace,
    Tuned,
    against_future,
    backtest,
    horse_race,
)

CYCLE = dgp.var.using(coefs=[[0.5, 0.7], [-0.7, 0.5]])
DATA = CYCLE(np.random.default_rng(1), n=120) * [1, 100] + [0, 5000]
MONTHS = pd.period_range("2010-01", periods=120, freq="M")
FRAME = pd.DataFrame(DATA, MONTHS, ["rate", "output"])
SPLIT = ExpandingWindow(horizon=3, folds=4, step=2, gap=1)
VAR = methods.VAR(lags=1)


def least_squares_var(y, h):
    coefs = np.linalg.lstsq(np.column_stack([np.ones(len(y) - 1), y[:-1]]), y[1:])[0]
    path = [y[-1]]
    for _ in range(h):
        path.append(np.r_[1, path[-1]] @ coefs)
    return np.array(path[1:])


@pytest.mark.parametrize("forecaster", [VAR, methods.Custom(least_squares_var, several=True)])
def test_a_backtest_equals_a_loop_over_its_folds(forecaster):
    folds = list(SPLIT.split(DATA))
    errors = np.array([DATA[test] - least_squares_var(DATA[train], 4)[1:] for train, test in folds])
    scales = np.array([np.abs(np.diff(DATA[train], axis=0)).mean(axis=0) for train, _ in folds])
    scaled = np.abs(errors) / scales[:, None]
    result = backtest(forecaster, FRAME, SPLIT)
    assert_allclose(result.by_fold["mase"], scaled.mean(axis=(1, 2)))
    assert_allclose(result.by_horizon["mase"], scaled.mean(axis=(0, 2)))
    assert_allclose(result.by_variable.loc[["rate", "output"], "me"], errors.mean(axis=(0, 1)))
    actual = np.array([DATA[test] for _, test in folds])
    variance = actual.var(axis=(0, 1)).mean()  # about each series' own mean
    assert_allclose(result.scores["r2"], 1 - np.square(errors).mean() / variance)


def test_each_forecast_and_bound_is_labelled_with_its_series_and_date():
    made = backtest(VAR, FRAME, SPLIT).forecasts.set_index(["fold", "variable", "time"])
    direct = VAR.forecast(FRAME[:-4], 4).xs("output", axis=1, level="variable")[1:]
    last = made.sort_index().loc[4, "output"]
    assert last.index.equals(direct.index)
    assert_allclose(last[direct.columns], direct)
    assert_array_equal(last["actual"], DATA[-3:, 1])


@pytest.mark.parametrize("refit", [1, 2])
def test_a_forecaster_of_one_series_is_backtested_on_each(refit):
    split, drift = ExpandingWindow(horizon=2, folds=5, refit=refit), methods.Drift()
    together = backtest(drift, FRAME, split).by_variable
    for name in FRAME:
        assert_allclose(together.loc[name], backtest(drift, FRAME[name], split).scores)
    assert "variable" not in backtest(drift, FRAME[["rate"]], split).forecasts


def test_a_bad_replicate_spoils_only_itself():
    rows = np.stack([DATA, DATA, DATA[::-1]])
    rows[1, :, 0] = 3
    method = Backtest(methods.Combination([VAR, methods.Naive()]), SPLIT)
    found = method(rows)
    assert "column 0 (counting from 0) is constant" in found["failure"][1]
    assert found["mase"][2] == method(rows[2])["mase"]


def test_a_var_beats_forecasters_that_ignore_the_other_series():
    field = {"naive": methods.Naive(), "mean": methods.Mean(), "VAR": VAR}
    race = horse_race(FRAME, 2, field, score="mase")
    assert race.contenders == ["VAR"]
    pd.testing.assert_frame_equal(race.forecast, VAR.forecast(FRAME, 2))


def test_a_winner_of_one_series_forecasts_them_all():
    model = HorseRace([methods.Naive(), methods.VAR(lags=200)], split=SPLIT).fit(FRAME)
    assert_array_equal(model.forecast(2)["mean"], DATA[[-1, -1]])
    assert model.simulate(2, 5).shape == (5, 2, 2)
    assert_allclose(model.residuals, np.diff(DATA, axis=0))


def test_a_tuned_var_keeps_its_intervals_behind_a_difference():
    tuned, change = Tuned(VAR, {"lags": [1, 200]}, split=SPLIT), methods.Difference()
    walks = DATA.cumsum(axis=0)
    assert_allclose(change.then(tuned).forecast(walks, 3), change.then(VAR).forecast(walks, 3))


def test_in_a_study():
    split = ExpandingWindow(folds=20)
    study = Study(
        dgp=CYCLE,
        grid=Grid(n=100),
        methods={"VAR": Backtest(VAR, split), "mean": Backtest(methods.Mean(), split)},
        measures={"mse": measures.Mean("mse_by_variable")},
        replicates=50,
    )
    mse = study.run(jobs=1).summary().set_index("method")["estimate"]
    assert_allclose(mse["VAR"], [1, 1], rtol=0.2)
    assert_allclose(mse["mean"], [1 / (1 - 0.74)] * 2, rtol=0.3)


def test_r2_does_not_count_the_gap_between_two_series_as_explained():
    scored = against_future(methods.Mean(), 20, scores=["r2"])
    found = scored.scorer(scored.method(DATA[None, :100]), {"future": DATA[None, 100:]})
    assert found["r2"][0] <= 0


def test_one_series_is_refused():
    with pytest.raises(UnusableSeriesError, match="several series"):
        backtest(VAR, DATA[:, 0], SPLIT)
