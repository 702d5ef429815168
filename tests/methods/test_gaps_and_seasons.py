import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from simstudy import dgp, evaluation, methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import Deseasonalize, Fill
from simstudy.methods.transforms.seasonal_fit import waves

PATTERN = np.array([6.0, 1, -4, -3])
SIMPLE = [
    methods.Naive(),
    methods.SeasonalNaive(4),
    methods.Drift(),
    methods.MovingAverage(3),
    methods.Mean(),
    methods.TrendSeason(period=4),
    Fill(4).then(methods.Drift()),
    Deseasonalize((4, 26.5)).then(methods.Drift()),
    methods.BoxCox().then(methods.Detrend(2)).then(methods.Naive()),
]


def holed(rows, share, seed=0):
    return np.where(np.random.default_rng(seed).random(np.shape(rows)) < share, np.nan, rows)


def walks(count, n, seed=1):
    return 100 + np.random.default_rng(seed).normal(size=(count, n)).cumsum(axis=1)


@pytest.mark.parametrize("forecaster", SIMPLE, ids=repr)
def test_gaps_in_one_row_change_no_bit_of_another(forecaster):
    rows = walks(4, 60)
    rows[1], rows[2, 1:] = holed(rows[1], 0.2), np.nan
    batch = forecaster.forecast(rows, 5)
    assert [bool(cause) for cause in batch["failure"]] == [False, False, True, False]
    for row in (0, 1):
        for name, column in forecaster.forecast(rows[row], 5).items():
            assert_array_equal(batch[name][row], column)


@pytest.mark.parametrize("forecaster", SIMPLE[:6], ids=repr)
def test_a_gap_at_the_end_only_lengthens_the_horizon(forecaster):
    y = walks(1, 60)[0]
    ended = np.r_[np.full(4, np.nan), y, np.full(5, np.nan)]
    assert_allclose(forecaster.forecast(ended, 3), forecaster.forecast(y, 8)[5:])
    paths = forecaster.fit(ended).simulate(3, 4000, 0)
    wanted = forecaster.forecast(y, 8, level=80).iloc[-1]
    assert (paths[:, -1] > wanted["upper_80"]).mean() == pytest.approx(0.1, abs=0.02)


def test_drift_through_gaps_is_weighted_least_squares_on_the_changes():
    y = holed(walks(1, 80)[0], 0.3)
    t = np.flatnonzero(~np.isnan(y))
    truth = sm.WLS(np.diff(y[t]), np.diff(t), weights=1 / np.diff(t)).fit()
    wanted = {"slope": truth.params[0], "slope_se": truth.bse[0], "sigma": truth.scale**0.5}
    assert methods.Drift()(y) == pytest.approx(wanted)


def test_regression_through_gaps_is_that_of_statsmodels():
    y, t = holed(walks(1, 80)[0], 0.3), np.arange(83)
    X = np.column_stack([t, np.eye(4)[t % 4]])
    truth = sm.OLS(y, X[:80], missing="drop").fit().get_prediction(X[80:]).summary_frame()
    found = methods.TrendSeason(period=4).forecast(y, 3, level=95)
    assert_allclose(found, truth[["mean", "obs_ci_lower", "obs_ci_upper"]])
    line = sm.OLS(y, sm.add_constant(t[:80]), missing="drop").fit()
    assert_allclose(methods.Detrend()(y)[~np.isnan(y)], line.resid, atol=1e-10)


@pytest.mark.parametrize("rule", ["ml", "guerrero"])
def test_box_cox_skips_what_is_missing(rule):
    y = np.exp(walks(1, 80)[0] / 10)
    gappy = np.r_[y[:40], np.nan, np.nan, y[40:]]
    assert methods.BoxCox(rule).fit(gappy).outputs == methods.BoxCox(rule).fit(y).outputs


@given(st.lists(st.none() | st.integers(-99, 99), min_size=1).filter(any))
def test_fill_is_linear_interpolation(values):
    y = pd.Series(values, dtype=float)
    assert_allclose(Fill()(y), y.interpolate(limit_direction="both"), atol=1e-12)


def test_fill_allows_for_the_season_and_changes_no_real_value():
    y = np.arange(40) / 3 + np.resize(PATTERN, 40)
    gappy = np.where(np.isin(np.arange(40), [5, 17, 18, 19, 20, 21]), np.nan, y)
    assert_allclose(filled := Fill(4)(gappy), y, rtol=1e-5)
    assert_array_equal(filled[22:], y[22:])


def test_a_season_that_is_never_observed_is_given_little_effect():
    y = np.resize([np.nan] * 4 + [9, 30, 50, 40, 8] + [np.nan] * 3, 72)
    assert_allclose(Fill(12)(y)[np.isnan(y)], np.nanmean(y), atol=np.nanstd(y) / 2)


def test_the_advice_to_fill_works():
    y = holed(walks(1, 80)[0], 0.1)
    with pytest.raises(UnusableSeriesError, match=r"Fill\(\)\.then"):
        methods.Log().then(methods.ADF())(y)
    assert Fill().then(methods.ADF())(y) == methods.ADF()(Fill()(y))
    assert Fill().then(lambda y: y.sum())(y) == Fill()(y).sum()


def test_no_backtest_scores_what_fill_made_up():
    y = [1, 2, 3, 4, np.nan, 10]
    scored = evaluation.Backtest(methods.Naive(), evaluation.HoldOut(2), scores=["mae"])
    assert Fill().then(scored)(y)["mae"] == 6


def test_waves_are_sines_and_cosines():
    angles = 2 * np.pi * np.arange(9000, 9400) / 365.25
    assert_allclose(
        waves((365.25,), 9000, 400)[:, 4:6].T, [np.cos(3 * angles), np.sin(3 * angles)], atol=1e-12
    )


def two_seasons(n):
    t = np.arange(n)
    yearly = 20 * np.sin(2 * np.pi * t / 365.25) + 5 * np.cos(6 * np.pi * t / 365.25)
    return np.resize([3.0, 1, 0, -1, -2, 4, -5], n) + yearly


@pytest.mark.parametrize("missing", [0, 0.2])
def test_seasons_whole_or_not_are_removed_and_put_back(missing):
    line = 50 + np.arange(900) / 10
    y, remove = line + two_seasons(900), Deseasonalize((365.25, 7))
    past = holed(y[:800], missing)
    assert_allclose(remove(past), np.where(np.isnan(past), np.nan, line[:800]), rtol=1e-5)
    assert_allclose(remove.then(methods.Drift()).forecast(past, 100)["mean"], y[800:], rtol=1e-5)


def test_a_long_season_that_holds_a_short_one():
    t = np.arange(24 * 7 * 4)
    y = np.sin(2 * np.pi * t / 24) * (3 + np.cos(2 * np.pi * t / 168))
    assert_allclose(Deseasonalize((24, 168))(y + 5), 5)


@pytest.mark.parametrize(
    ("noise", "bound"), [(dgp.arima, 0.17), (dgp.arima.using(d=1, theta=-0.8), 1.0)]
)
def test_the_pattern_takes_up_little_of_the_noise(noise, bound):
    """Least squares on the 12 right terms would err by 0.1 in white noise, and on all by 0.23."""
    rows = noise([np.random.default_rng(seed) for seed in range(10)], n=1096)
    left = Deseasonalize((7, 365.25))(rows + two_seasons(1096))
    assert np.sqrt(np.mean((left - rows) ** 2)) < bound


def test_bad_periods_and_short_series_are_refused():
    for periods in (1, (), (7, "year")):
        with pytest.raises(OptionError, match="period"):
            Deseasonalize(periods)
    with pytest.raises(UnusableSeriesError, match="at least 347 points"):
        Deseasonalize((7, 365.25))(np.arange(200))


def test_theta_adjusts_just_where_bartletts_test_finds_a_season():
    rows = dgp.arima([np.random.default_rng(seed) for seed in range(200)], n=48, phi=0.7, mean=9)
    rows += 0.15 * np.resize(PATTERN, 48)
    r = np.array([sm.tsa.acf(y, nlags=4) for y in rows])
    variance = (1 + 2 * (r[:, 1] ** 2 + r[:, 2] ** 2 + r[:, 3] ** 2)) / 48
    wanted = (np.abs(r[:, 4]) > 1.64485 * np.sqrt(variance)).tolist()
    assert 0.2 < np.mean(wanted) < 0.8
    assert methods.Theta(4)(rows)["seasonal"].tolist() == wanted


def test_theta_through_gaps_is_near_theta_without_them():
    rows = walks(30, 96) * (1 + np.resize(PATTERN, 96) / 50)
    gappy = holed(rows, 0.1)
    gappy[:, -4:], gappy[0] = rows[:, -4:], rows[0]
    whole, found = (methods.Theta(4).forecast(each, 4)["mean"] for each in (rows, gappy))
    assert_array_equal(found[0], whole[0])
    assert_allclose(found, whole, rtol=0.01)


def test_a_gap_at_the_end_only_lengthens_thetas_horizon():
    y = walks(1, 60)[0]
    ended = methods.Theta().forecast(np.r_[y, np.full(5, np.nan)], 3)
    assert_allclose(ended, methods.Theta().forecast(y, 8)[5:], rtol=1e-6)


def test_a_race_and_a_likeness_work_through_gaps():
    walk = dgp.random_walk(np.random.default_rng(1), 200, mu=0.5, sigma=2, start=300)
    y = holed(walk, 0.15)
    race = evaluation.horse_race(y, 3)
    assert not race.failures
    assert 0 < race.check_residuals().ljung_box["pvalue"] < 1
    process = dgp.like(y)
    assert process.estimates["sigma"] == pytest.approx(np.diff(walk).std(), rel=0.1)
    assert not process.unlike


def test_a_difference_names_the_missing_end_that_it_cannot_start_from():
    rows = np.tile(np.arange(12.0), (2, 1))
    rows[1, -1] = np.nan
    found = methods.Difference().then(methods.Mean()).forecast(rows, 1)
    assert found["mean"][0, 0] == 12
    assert "a value at the end of the series is missing" in found["failure"][1]
