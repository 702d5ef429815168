import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.model_selection import ShuffleSplit
from statsmodels.stats.diagnostic import acorr_ljungbox

from simstudy import evaluation, methods
from simstudy.core.errors import OptionError

WALK = np.random.default_rng(0).normal(size=120).cumsum()
INDEXES = [
    pd.period_range("2000-01", periods=120, freq="M"),
    pd.date_range("2020-01-01", periods=120, freq="h", tz="Europe/Paris"),
    pd.Index(range(1900, 2020)),
    pd.Index([f"week {week}" for week in range(120)]),
]


def texts(figure):
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return " ".join(text.get_text() for text in figure.findobj(lambda x: hasattr(x, "get_text")))


def test_the_residual_check_equals_statsmodels_and_counts_coefficients():
    model = methods.LagRegression(lags=1).fit(WALK)
    check = evaluation.check_residuals(model, period=6)
    expected = acorr_ljungbox(model.residuals, lags=[12], model_df=1).iloc[0]
    assert (check.ljung_box["lags"], check.ljung_box["df"]) == (12, 11)
    assert check.ljung_box["pvalue"] == pytest.approx(expected["lb_pvalue"])
    assert check.verdict in texts(check.plot())
    assert evaluation.check_residuals(WALK).verdict.startswith("Autocorrelation remains")


def test_the_chance_of_a_high_value_agrees_with_theory():
    model = methods.Naive().fit(WALK)
    chance = evaluation.probability_above(model, WALK[-1] + 2, 9, paths=40_000)
    exact = norm.sf(2, scale=model.outputs["sigma"] * np.sqrt(np.arange(1, 10)))
    assert (np.abs(chance["at"] - exact) < 4 * chance["at_mcse"]).all()
    # Sparre Andersen: a symmetric walk stays below its start for 3 steps with chance 5/16.
    ever = evaluation.probability_above(model, WALK[-1], 3, paths=40_000)["by"]
    np.testing.assert_allclose(ever, [1 / 2, 5 / 8, 11 / 16], atol=0.01)


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_the_forecast_follows_the_history(index):
    model = methods.Drift().fit(pd.Series(WALK, index=index))
    figure = evaluation.plot_forecast(model, 6, paths=3, above=1e6)
    history, forecast, *others = figure.axes[0].lines
    assert "above 1,000,000: under 1% at step 6" in texts(figure)
    assert len(others) == 3 + 1
    assert forecast.get_xdata()[0] == history.get_xdata()[-1] < forecast.get_xdata()[1]
    np.testing.assert_array_equal(forecast.get_ydata()[1:], model.forecast(6)["mean"])


def test_a_forecaster_without_paths_or_intervals_is_still_drawn():
    def own(y, h):
        return np.zeros(h)

    own.__name__ = r"$\cost$"
    drawn = texts(evaluation.plot_forecast(methods.Custom(own).fit(WALK), 3))
    assert r"$\cost$" in drawn
    assert "interval" not in drawn
    with pytest.raises(OptionError, match=r"forecaster\.fit\(y\)"):
        evaluation.plot_forecast(methods.Naive(), 3)


def test_the_split_plot_draws_each_run_of_points():
    figure = evaluation.plot_split(evaluation.KFold(3), 9)
    _, train, test = figure.axes[0].collections[3:6]
    assert [tuple(path.get_extents().intervalx) for path in train.get_paths()] == [
        (-0.5, 2.5),
        (5.5, 8.5),
    ]
    assert [tuple(path.get_extents().intervalx) for path in test.get_paths()] == [(2.5, 5.5)]
    dated = pd.Series(WALK, index=INDEXES[0])
    assert "2004" in texts(evaluation.plot_split(ShuffleSplit(3, random_state=0), dated))


def test_the_chance_of_a_high_value_is_a_method_in_a_study():
    rows = np.stack([WALK, WALK * np.nan, WALK[::-1]])
    method = evaluation.ProbabilityAbove(methods.Naive(), 3, 4, paths=500)
    batch = method(rows, [np.random.default_rng(seed) for seed in range(3)])
    alone = evaluation.probability_above(methods.Naive().fit(rows[2]), 3, 4, paths=500, rng=2)
    for name in ("at", "by"):
        assert batch[name].iloc[2].to_dict() == alone[name].to_dict()
        assert method(rows[2], 2)[name].to_dict() == alone[name].to_dict()
    assert [cause is None for cause in batch["failure"]] == [True, False, True]
    pathless = evaluation.ProbabilityAbove(lambda y, h: np.zeros(h), 3, 4)
    assert "has no simulate" in pathless(rows)["failure"][0]


def test_the_residual_check_seldom_faults_a_long_autoregression_that_is_right():
    fits = map(methods.LagRegression(lags=30).fit, np.random.default_rng(0).normal(size=(100, 240)))
    assert sum(evaluation.check_residuals(fit).ljung_box["reject"] for fit in fits) <= 10
