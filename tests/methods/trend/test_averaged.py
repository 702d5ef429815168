import numpy as np
import pytest
from scipy import linalg, signal, special, stats
from statsmodels.datasets import macrodata
from statsmodels.tsa.arima_process import arma_acovf

from simstudy import SimstudyError, dgp, methods
from simstudy.methods.hypothesis.trend import mixture
from simstudy.methods.hypothesis.trend.noise import Noises, fit_lines

# The US census in millions, 1790 to 1970, and US airlines' passenger miles, 1937 to 1960, from R's
# `uspop` and `airmiles`.
US_POPULATION = [3.93, 5.31, 7.24, 9.64, 12.9, 17.1, 23.2, 31.4, 39.8, 50.2, 62.9, 76, 92, 105.7]
US_POPULATION += [122.8, 131.7, 151.3, 179.3, 203.2]
AIR_MILES = [412, 480, 683, 1052, 1385, 1418, 1634, 2178, 3362, 5948, 6109, 5981, 6753, 8003, 10566]
AIR_MILES += [12528, 14760, 16769, 19819, 22362, 25340, 25343, 29269, 30514]


def noise(rng, n, ar=(), ma=(), count=1000):
    shocks = rng.standard_normal((count, n + 200))
    return signal.lfilter([1, *ma], [1, *-np.array(ar)], shocks)[:, 200:]


def rate(rows, **options):
    return methods.TrendTest(**options)(rows)["reject"].mean()


@pytest.mark.parametrize("model", [(0, 0, 0), (0.9, -1, 0), (-0.3, 0.5, 0), (0.7, 0, 3)])
@pytest.mark.parametrize("missing", [[], [0, 4, 9, 10, 11, 12, 28]])
def test_each_fit_is_generalised_least_squares(model, missing):
    phi, theta, white = model
    y = np.random.default_rng(1).normal(0.2, 1, 30).cumsum()
    y[missing], times = np.nan, np.delete(np.arange(30), missing)
    covariances = arma_acovf([1, -phi], [1, theta], 29) + white * np.r_[2, -1, np.zeros(27)]
    spans = (times[:-1, None] <= np.arange(29)) & (np.arange(29) < times[1:, None])
    inverse = linalg.inv(spans @ linalg.toeplitz(covariances) @ spans.T)
    x, changes, df = np.diff(times), np.diff(y[times]), len(times) - 2
    precision = x @ inverse @ x
    slope = x @ inverse @ changes / precision
    variance = (changes - slope * x) @ inverse @ (changes - slope * x) / df
    loglik = (np.log(linalg.det(inverse) / precision) - df * np.log(variance)) / 2
    fits = fit_lines(y, Noises(*np.array(model, float)[:, None]))
    expected = slope, (variance / precision) ** 0.5, variance**0.5, loglik
    assert np.ravel(fits) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("score", [0.0, -2.0, -6.0])
def test_quantiles_are_those_of_a_mixture_of_t_distributions(score):
    weights, centres, scales = np.array([[0.9, 0.099, 0.001], [1, 1.5, 0], [0.01, 0.3, 5]])
    x = mixture.quantile(weights, centres, scales, 58.0, score, 1)
    area = (weights * stats.t.cdf(x, 58, centres, scales)).sum()
    assert area == pytest.approx(stats.norm.cdf(score), rel=0.02)


@pytest.mark.parametrize("n", [20, 60, 1000])
def test_few_false_trends_whatever_the_noise(n):
    rng = np.random.default_rng(n)
    processes = [
        noise(rng, n, [0.95]),
        noise(rng, n).cumsum(axis=1),
        noise(rng, n).cumsum(axis=1) + 2 * noise(rng, n),
        noise(rng, n).cumsum(axis=1) + 10**0.5 * noise(rng, n),
        noise(rng, n).cumsum(axis=1) + n / 15 * noise(rng, n),
        noise(rng, n) + 2 * (np.arange(n) >= n // 2),
    ]
    assert max(map(rate, processes)) <= 0.08
    assert rate(noise(rng, n, [0.5]).cumsum(axis=1)) <= (0.15 if n < 60 else 0.08)
    for steps in (noise(rng, n, [0.6]), noise(rng, n, ma=[0.8, 0.5])):
        assert (
            methods.TrendTest()(steps.cumsum(axis=1))["pvalue_persistent"] < 0.05
        ).mean() <= 0.08


def test_real_trends_are_found():
    rng, time = np.random.default_rng(2), np.arange(60)
    assert rate(noise(rng, 60).cumsum(axis=1) + 0.3 * time) >= 0.45
    assert rate(noise(rng, 60) - 0.1 * time) >= 0.95


def test_a_fixed_pattern_changes_nothing_and_a_moving_one_makes_no_trend():
    rng, test = np.random.default_rng(3), methods.TrendTest(period=12)
    walks = noise(rng, 125).cumsum(axis=1) + 0.3 * np.arange(125)
    plain, seasonal = test(walks), test(walks + np.resize(rng.normal(0, 20, 12), 125))
    assert seasonal["pvalue"] == pytest.approx(plain["pvalue"], rel=1e-6)
    assert seasonal["reject"].mean() >= 0.7
    assert seasonal["slope"].mean() == pytest.approx(0.3, abs=0.01)
    assert rate(walks - 0.3 * np.arange(125) + noise(rng, 125, [0] * 11 + [1]), period=12) <= 0.08
    # Over ten cycles, these steps persist for most of the series.
    lasting = test(noise(rng, 125, [0] * 11 + [0.6]).cumsum(axis=1))
    assert (lasting["pvalue_persistent"] < 0.05).mean() <= 0.08


@pytest.mark.parametrize(("n", "period"), [(108, 12), (180, 12), (60, 4), (140, 7)])
def test_steps_that_are_correlated_a_cycle_apart_make_few_false_trends(n, period):
    rng, time = np.random.default_rng(n), np.arange(n)
    steps = noise(rng, n, [0] * (period - 1) + [0.5])
    assert rate(steps.cumsum(axis=1), period=period) <= 0.09
    growth = np.exp(2 * time / n + 0.2 * np.cos(2 * np.pi * time / period) + 0.02 * steps[:100])
    assert rate(growth, period=period) >= 0.95


def test_a_given_movement_decides_how_a_series_is_tested():
    y = np.random.default_rng(1).normal(0.1, 1, 240).cumsum()
    by_month, by_year = (methods.TrendTest(period=12, movement=each)(y) for each in (0, 2))
    assert by_year["pvalue_persistent"] == pytest.approx(
        methods.TrendTest()(y.reshape(20, 12).mean(1))["pvalue_persistent"]
    )
    assert by_month["pvalue"] == methods.TrendTest(period=12)(y)["pvalue"] != by_year["pvalue"]


@pytest.mark.parametrize(("n", "period"), [(5, 1), (40, 1), (61, 4), (700, 7)])
def test_the_p_value_and_the_interval_agree_at_any_level(n, period):
    rng = np.random.default_rng(n)
    rows = (noise(rng, n, count=200) + rng.normal(0, 0.6, (200, 1))).cumsum(axis=1)
    for level in (1e-12, 1e-4, 0.05, 0.5, 0.99):
        found = methods.TrendTest(period=period, level=level)(rows)
        lower, slope, upper = found["slope_lower"], found["slope"], found["slope_upper"]
        assert (found["reject"] == (found["pvalue"] < level)).all()
        assert (found["reject"] == ((lower > 0) | (upper < 0))).all()
        assert ((lower < slope) & (slope < upper)).all()
        assert (np.sign(slope) == np.sign(found["statistic"])).all()
        for bound in (lower, upper):
            at_bound = methods.TrendTest(period=period)(rows - bound[:, None] * np.arange(n))
            assert at_bound["pvalue"] == pytest.approx(level, rel=1e-3)


@pytest.mark.parametrize(
    ("y", "period", "message"),
    [
        (np.zeros(30), 1, "constant"),
        (7 + 0.1 * np.arange(300), 1, "exact line"),
        (np.resize([1, 5.3, 2, 0], 40) + 0.1 * np.arange(40), 4, "exact line or pattern"),
        ([1, 3, 2, 5], 1, "at least 5 points"),
        (np.sin(np.arange(23)), 12, "at least 24 points"),
    ],
)
def test_refusals(y, period, message):
    with pytest.raises(SimstudyError, match=message):
        methods.TrendTest(period=period)(y)


def test_prices_that_rose_every_year_have_a_trend():
    quarters = macrodata.load_pandas().data["cpi"].to_numpy()
    assert methods.TrendTest()(quarters[::4])["verdict"] == "trend"
    assert methods.TrendTest()(np.log(quarters))["verdict"] == "trend"
    assert methods.TrendTest(period=4)(quarters)["reject"]


@pytest.mark.parametrize("y", [US_POPULATION, AIR_MILES])
def test_short_series_that_grew_many_times_over_have_a_trend(y):
    assert methods.TrendTest()(y)["reject"]


@pytest.mark.parametrize("n", [40, 75, 120, 201, 500])
def test_rises_that_are_not_lines_are_found(n):
    rng, t = np.random.default_rng(n), np.linspace(0, 1, n)
    for shape in (special.expit(10 * (t - 0.5)), np.maximum(t - 0.5, 0), np.exp(3 * t)):
        for rise in (50, -100):
            assert rate(rise * shape / np.ptp(shape) + noise(rng, n, count=200)) >= 0.95
    for shape in (special.expit(40 * (t - 0.5)), np.maximum(t - 0.8, 0), np.exp(8 * t)):
        found = methods.TrendTest()(50 * shape / np.ptp(shape) + noise(rng, n, count=50))
        assert (found["verdict"] != "none").mean() >= 0.95


@pytest.mark.parametrize("n", [30, 60, 120, 160])
def test_tenfold_growth_is_found(n):
    errors = 0.02 * noise(np.random.default_rng(n), n, count=100)
    assert rate(np.geomspace(1, 10, n) * (1 + errors)) == 1


def test_the_verdict_follows_the_three_p_values():
    rng = np.random.default_rng(4)
    found = methods.TrendTest(level=0.1)((noise(rng, 40, [0.4]) + 0.3).cumsum(axis=1))
    moved, clear = found["pvalue_stationary"] < 0.1, found["pvalue_persistent"] < 0.1
    for verdict, meant in {
        "clear trend": found["reject"] & clear,
        "trend": found["reject"] & ~clear,
        "moved": ~found["reject"] & moved,
        "none": ~moved,
    }.items():
        assert meant.any() and ((found["verdict"] == verdict) == meant).all()
    for phi in (0, 0.5, 0.9):
        assert (methods.TrendTest()(noise(rng, 100, [phi]))["verdict"] != "none").mean() <= 0.06


@pytest.mark.parametrize("period", [1, 12])
@pytest.mark.parametrize("gap", [6, 12])
def test_a_gap_makes_no_false_trends(gap, period):
    whole, broken = (
        process(np.random.default_rng(gap).spawn(1000), 120)
        for process in (dgp.random_walk, dgp.with_gaps(dgp.random_walk, gap / 120, gap))
    )
    assert rate(broken, period=period) == pytest.approx(rate(whole, period=period), abs=0.02)


@pytest.mark.parametrize(("n", "period"), [(60, 1), (30, 12), (100, 12), (900, 7)])
def test_gaps_change_neither_the_slope_nor_the_allowance_for_a_season(n, period):
    rng, test = np.random.default_rng(n), methods.TrendTest(period=period)
    rows = 3 * np.arange(n) + 0.01 * noise(rng, n, count=20)
    rows[:, n // 2 :][rng.random((20, n - n // 2)) < 0.15] = np.nan
    if period == 7:
        rows[:, 5::7] = rows[:, 6::7] = np.nan  # no weekend is ever seen
    rows = rows[np.isfinite(rows).sum(axis=1) >= 2 * period]
    found, seasonal = test(rows), test(rows + np.resize(rng.normal(0, 50, period), n))
    assert found["slope"] == pytest.approx(3, abs=0.005)
    assert seasonal["statistic"] == pytest.approx(found["statistic"], rel=1e-4)
    assert test(rows[3]) == {name: found[name][3] for name in found if name != "failure"}
    padded = test(np.r_[[np.nan] * 9, rows[3], np.nan])
    assert padded["statistic"] == pytest.approx(found["statistic"][3], rel=1e-4)


def test_too_few_observed_points_fail_alone():
    rows = noise(np.random.default_rng(1), 30, count=2)
    rows[0, 3:] = np.nan
    failure = methods.TrendTest()(rows)["failure"]
    assert "too many values are missing" in failure[0] and failure[1] is None
