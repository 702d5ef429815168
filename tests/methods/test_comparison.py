import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import ETS, ClarkWest, Combination, DieboldMariano, Drift, Log, Naive, Theta

T = np.arange(40)
BENCHMARK = 2 * np.sin(T**2)
ERRORS = np.column_stack([BENCHMARK, 1.5 * np.cos(T**3) + 0.3 * BENCHMARK])
RISING = 100 + 2 * T + (7 * T**2) % 11


@pytest.mark.parametrize(
    ("test", "statistic", "pvalue"),
    [
        (DieboldMariano(), 3.270016857, 0.002252010164),
        (DieboldMariano(3, power=1, alternative="greater"), 3.265052865, 0.001141571298),
        (DieboldMariano(4, variance="bartlett", alternative="less"), 4.132912344, 0.9999081661),
    ],
)
def test_diebold_mariano_agrees_with_r(test, statistic, pvalue):
    """From dm.test of R's forecast 9.0.2."""
    found = test(ERRORS)
    assert (found["statistic"], found["pvalue"]) == pytest.approx((statistic, pvalue), rel=1e-8)


@pytest.mark.parametrize(("h", "n", "percent"), [(1, 8, 8.4), (3, 16, 18.5), (5, 32, 17.8)])
def test_its_size_is_that_of_harvey_leybourne_and_newbold(h, n, percent):
    """Their Table 1 (1997), from 10,000 replications."""
    errors = np.random.default_rng(0).normal(size=(20_000, n, 2))
    rate = DieboldMariano(h, level=0.1, variance="rectangular")(errors)["reject"].mean()
    assert 100 * rate == pytest.approx(percent, abs=1.4)


def test_clark_west_is_the_t_ratio_of_the_adjusted_differential():
    small, large = ERRORS.T
    t = stats.ttest_1samp(2 * small * (small - large), 0).statistic
    found = ClarkWest()(ERRORS)
    assert (found["statistic"], found["pvalue"]) == pytest.approx((t, stats.norm.sf(t)))


def test_clark_west_holds_its_size_where_a_needless_mean_is_estimated():
    y = np.random.default_rng(0).normal(size=(4000, 200))
    means = y.cumsum(axis=1)[:, 99:-1] / np.arange(100, 200)
    errors = np.stack([y[:, 100:], y[:, 100:] - means], axis=2)
    assert 0.02 < ClarkWest()(errors)["reject"].mean() < 0.06
    assert DieboldMariano(alternative="greater")(errors)["reject"].mean() < 0.02


@pytest.mark.parametrize("test", [DieboldMariano(), ClarkWest()])
def test_equal_forecasts_and_wrong_shapes_are_refused(test):
    with pytest.raises(UnusableSeriesError, match="same amount at every point"):
        test(ERRORS[:, [0, 0]])
    with pytest.raises(UnusableSeriesError, match=r"shape \(n, 2\)"):
        test(ERRORS.T)


@pytest.mark.parametrize(
    ("y", "period", "expected"),
    [
        (RISING - 50 - T, 1, [97.71564450, 98.22948128, 98.74331805]),
        (RISING * np.resize([1.2, 0.9, 0.8, 1.1], 40), 4, [228.8235298, 171.4973348, 152.7343986]),
        (RISING * np.resize([1.3, 0.9, 0.7, 1.1, 1], 40), 5, [247.8809351, 171.5478468]),
    ],
)
def test_theta_agrees_with_r(y, period, expected):
    """From thetaf of R's forecast 9.0.2, whose search stops a little short of the optimum."""
    assert_allclose(Theta(period).forecast(y, len(expected))["mean"], expected, rtol=2e-4)


def test_theta_subtracts_the_season_of_a_series_that_is_not_positive():
    pattern = np.resize([9.0, 0, -7, -2], 44)
    y = pattern[:40] + np.random.default_rng(0).normal(0, 0.1, 40)
    assert_allclose(Theta(4).forecast(y, 4)["mean"], pattern[40:], atol=0.15)


@pytest.mark.parametrize("forecaster", [Theta(4), Combination([Theta(4), ETS(4)])], ids=repr)
def test_paths_fill_the_intervals_and_residuals_are_one_step_errors(forecaster):
    walk = 100 + np.random.default_rng(0).normal(0.3, 1, 61).cumsum()
    y = walk * np.resize([1.2, 0.9, 0.8, 1.1], 61)
    model = forecaster.fit(y[:60])
    forecast, paths = model.forecast(6, 80), model.simulate(6, 10_000, 1)
    for column, share in [("lower_80", 0.1), ("mean", 0.5), ("upper_80", 0.9)]:
        assert_allclose((paths < forecast[column].to_numpy()).mean(axis=0), share, atol=0.02)
    error = model.fits.apply(y[None]).residuals()[0, 60]
    assert error == pytest.approx(y[60] - forecast["mean"].iloc[0])


def test_a_combination_weighs_forecasts_and_bounds_and_names_what_failed():
    mixed = Combination([Naive(), Log().then(Drift())], weights=[3, 1])
    expected = 0.75 * Naive().forecast(RISING, 3) + 0.25 * Log().then(Drift()).forecast(RISING, 3)
    assert_allclose(mixed.forecast(RISING, 3), expected)
    failure = mixed.forecast([RISING, -RISING], 3)["failure"]
    assert failure[0] is None
    assert failure[1].startswith("Log().then(Drift): a logarithm needs positive values")
    with pytest.raises(OptionError, match="one number for each"):
        Combination([Naive()], weights=[1, 2])
