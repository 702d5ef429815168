import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from simstudy import methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from tests.reference import FOLDER

# fmt: off
QUARTERS = np.array([12.1, 15.3, 9.8, 11.0, 13.4, 16.9, 10.2, 12.7, 14.8,
                     17.1, 12.5, 13.0, 15.2, 19.4, 12.9, 14.6, 17.3, 20.0])
# fmt: on
R_CALLS = {
    "meanf": methods.Mean(),
    "naive": methods.Naive(),
    "snaive": methods.SeasonalNaive(4),
    "rwf_drift": methods.Drift(),
    "tslm_trend": methods.TrendSeason(),
    "tslm_season": methods.TrendSeason(period=4, trend=False),
    "tslm_both": methods.TrendSeason(period=4.0),
}
ALL = R_CALLS | {
    "average": methods.MovingAverage(4),
    "recursive": methods.LagRegression(lags=3),
    "direct": methods.LagRegression(lags=3, horizon=4),
    "elastic net": methods.LagRegression(methods.ElasticNet(alpha=0.01), lags=3),
    "ridge": methods.LagRegression(Ridge(), lags=3, horizon=2),
}
every_forecaster = pytest.mark.parametrize("forecaster", ALL.values(), ids=ALL)


def walks(count, n, seed=0):
    return 50 + np.random.default_rng(seed).normal(size=(count, n)).cumsum(axis=1)


@pytest.mark.parametrize("call", R_CALLS)
def test_forecasts_and_intervals_equal_r(call):
    expected = pd.read_csv(FOLDER / "r_benchmarks.csv", comment="#", index_col="call").loc[call]
    found = R_CALLS[call].forecast(QUARTERS, 6)
    np.testing.assert_allclose(found[expected.columns], expected, rtol=0, atol=1e-9)


def test_moving_average_by_hand():
    model = methods.MovingAverage(2).fit([1, 3, 2, 6, 4])
    assert model.forecast(2)["mean"].tolist() == [5, 5]
    assert model.residuals.tolist() == [0, 3.5, 0]


@pytest.mark.parametrize("forecaster", [ALL["average"], ALL["recursive"], ALL["direct"]])
@pytest.mark.parametrize("wanders", [False, True])
def test_intervals_cover_as_the_exact_ones_do_on_noise_and_on_walks(forecaster, wanders):
    rows = walks(400, 606) if wanders else np.random.default_rng(0).normal(size=(400, 606))
    made, future = forecaster.forecast(rows[:, :600], 6, level=80), rows[:, 600:]
    covered = (made["lower_80"] <= future) & (future <= made["upper_80"])
    standardised = (future - rows[:, [599]]) / np.sqrt(np.arange(1, 7)) if wanders else future
    exact = np.abs(standardised) < 1.2816
    np.testing.assert_allclose(covered.mean(axis=0), exact.mean(axis=0), atol=0.05)


@every_forecaster
def test_a_short_forecast_is_a_prefix_of_a_long_one(forecaster):
    y = walks(1, 60)[0]
    assert forecaster.forecast(y, 1).equals(forecaster.forecast(y, 15).iloc[:1])


@every_forecaster
def test_a_row_is_the_same_alone_and_in_a_batch(forecaster):
    rows = walks(5, 203)
    rows[1, 7] = np.inf
    batch, outputs = forecaster.forecast(rows, 5), forecaster(rows)
    assert "position 7" in batch["failure"][1]
    for row in (0, 4):
        for name, column in forecaster.forecast(rows[row], 5).items():
            np.testing.assert_array_equal(batch[name][row], column)
        assert all(outputs[name][row] == value for name, value in forecaster(rows[row]).items())


@every_forecaster
def test_paths_agree_with_intervals(forecaster):
    model = forecaster.fit(walks(1, 25)[0])
    paths, made = model.simulate(9, 20_000, rng=1), model.forecast(9, level=80)
    np.testing.assert_allclose((paths > made["upper_80"].to_numpy()).mean(axis=0), 0.1, atol=0.012)
    np.testing.assert_allclose((paths < made["lower_80"].to_numpy()).mean(axis=0), 0.1, atol=0.012)


@every_forecaster
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_forecasts_scale_with_the_data(forecaster, factor):
    y = walks(1, 80)[0]
    np.testing.assert_allclose(
        forecaster.forecast(y * factor, 5), forecaster.forecast(y, 5) * factor
    )


@every_forecaster
def test_a_constant_is_forecast_exactly(forecaster):
    np.testing.assert_allclose(forecaster.forecast(np.full(100, 0.7), 3), 0.7)


@pytest.mark.parametrize("name", ["rwf_drift", "tslm_both", "recursive", "direct"])
def test_a_line_is_extended(name):
    made = ALL[name].forecast(np.arange(1, 101), 6)
    np.testing.assert_allclose(made["mean"], np.arange(101, 107))


@every_forecaster
def test_a_model_run_over_new_points_has_its_forecast_errors_as_residuals(forecaster):
    rows = walks(2, 41)
    fits = forecaster.fit_rows(rows[:, :30].copy())
    forecast = fits.apply(rows[:, :40].copy()).forecast(1, ()).mean[:, 0]
    np.testing.assert_allclose(fits.apply(rows).residuals()[:, -1], rows[:, -1] - forecast)
    np.testing.assert_array_equal(fits.apply(rows).outputs()["sigma"], fits.outputs()["sigma"])


@every_forecaster
def test_one_point_is_too_short(forecaster):
    with pytest.raises(UnusableSeriesError, match="needs at least"):
        forecaster.fit([1.0])


@pytest.mark.parametrize(
    "build",
    [
        lambda: methods.SeasonalNaive(0),
        lambda: methods.MovingAverage(2.5),
        lambda: methods.TrendSeason(trend="ct"),
        lambda: methods.LagRegression(Ridge, lags=2),
        lambda: methods.LagRegression(lags=0),
        lambda: methods.ElasticNet(l1_ratio=2),
        lambda: methods.ElasticNet(selection="random"),
    ],
)
def test_impossible_options_are_refused(build):
    with pytest.raises(OptionError):
        build()
