import numpy as np
import pandas as pd
import pytest

from simstudy import Grid, Param, Study, dgp, measures, methods
from simstudy.core.errors import OptionError, StudyError, UnusableSeriesError
from simstudy.evaluation import Backtest, HoldOut, accuracy, against_future, backtest


def test_scores_by_hand():
    forecast = {"mean": [12, 18, 25, 40], "lower_80": [9, 15, 20, 41], "upper_80": [13, 20, 28, 45]}
    # The errors are -2, 2, 5 and 0; the third value is 2 above its interval and the last 1 below.
    found = accuracy([10, 20, 30, 40], pd.DataFrame(forecast), train=[1, 5, 4, 10, 7], period=2)
    assert found.drop(["rmsse", "wape", "pinball_10", "pinball_90"]).to_dict() == pytest.approx(
        {
            "me": 5 / 4,
            "mse": 33 / 4,
            "rmse": (33 / 4) ** 0.5,
            "mae": 9 / 4,
            "mape": (20 + 10 + 100 / 6) / 4,
            "smape": (400 / 22 + 400 / 38 + 1000 / 55) / 4,
            "mase": (9 / 4) / (11 / 3),
            "r2": 1 - 33 / 500,
            "coverage_80": 0.5,
            "interval_score_80": (4 + 5 + 8 + 4 + 10 * 2 + 10 * 1) / 4,
        }
    )


def test_mape_of_zeros_is_undefined_and_counted():
    assert np.isnan(accuracy([0, 0, 10], [0, 1, 10])["mape"])
    summary = backtest(methods.Naive(), [1, 2, 0, 0, 10], HoldOut(3)).summary()
    assert np.isnan(summary.loc["mape", "score"])
    assert summary.loc["mape", "undefined"] == 2


@pytest.mark.parametrize("y", [np.tile([1, 5, 2, 8], 9), np.sin(np.pi / 2 * np.arange(36) + 1)])
def test_mase_of_periodic_training_data_is_undefined_and_counted(y):
    assert np.isnan(accuracy([1, 2], [1, 2], train=y, period=4)["mase"])
    summary = backtest(methods.Mean(), y, HoldOut(4), period=4).summary()
    assert np.isnan(summary.loc["mase", "score"])
    assert summary.loc["mase", "undefined"] == 4


def test_r2_of_constant_values_is_undefined():
    assert np.isnan(accuracy([0.1] * 3, [0, 1, 2])["r2"])


def test_forecasts_that_do_not_match_the_values_are_refused():
    y = pd.Series([1.0, 2, 3, 4], index=pd.period_range("2020", periods=4, freq="Y"))
    with pytest.raises(UnusableSeriesError, match="same dates"):
        accuracy(y[:2], y[2:])
    with pytest.raises(UnusableSeriesError, match="3 actual values and 1 forecasts"):
        accuracy([1, 2, 3], [2])
    with pytest.raises(OptionError, match="Did you mean 'rmse'"):
        Backtest(methods.Naive(), HoldOut(), scores=["RMSE"])


def summary_of(process, method, grid, replicates=2000, **named):
    study = Study(process, grid, {"m": method}, replicates=replicates, measures=named, plots=[])
    return study.run(jobs=1).summary().set_index("measure")


def test_the_naive_forecast_of_a_walks_future_scores_as_theory_says():
    summary = summary_of(
        dgp.with_future(dgp.random_walk, 4),
        against_future(methods.Naive(), Param("steps")),
        Grid(n=400, sigma=2, steps=3),
        mse=measures.Mean("mse_by_h"),
        coverage=measures.Mean("coverage_80"),
        sigma=measures.Mean("sigma"),
    )
    np.testing.assert_allclose(summary.loc["mse", "estimate"], [4, 8, 12], rtol=0.1)
    assert summary.loc["coverage", "estimate"] == pytest.approx(0.8, abs=0.025)
    assert summary.loc["sigma", "estimate"] == pytest.approx(2, abs=0.01)


def test_a_study_counts_undefined_scores():
    summary = summary_of(
        dgp.with_future(lambda rng, n: np.tile([1.0, 2.0 + rng.random()], n)[:n], 2),
        against_future(lambda y, h: y[-h:], 2, period=2),
        Grid(n=10),
        replicates=5,
        mase=measures.Mean("mase"),
        mae=measures.Mean("mae"),
    )
    assert summary["failed"].to_dict() == {"mase": 5, "mae": 0}


def test_a_future_that_is_too_short_is_refused():
    scored, rows = against_future(methods.Naive(), 3), np.ones((2, 5))
    with pytest.raises(StudyError, match=r"with_future\(process, 3\)"):
        scored.scorer(scored.method(rows), {"future": rows[:, :2]})


def test_timestamps_are_matched_with_periods():
    actual = pd.Series([1.0, 2], index=pd.to_datetime(["2020-01-31", "2020-02-29"]))
    forecast = pd.Series([1.0, 3], index=pd.period_range("2020-01", periods=2, freq="M"))
    assert accuracy(actual, forecast)["mae"] == 0.5
    with pytest.raises(UnusableSeriesError, match="the same dates"):
        accuracy(actual, forecast.shift(1, freq="M"))
