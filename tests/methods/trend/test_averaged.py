import numpy as np
import pytest
from scipy import linalg, signal, stats
from statsmodels.tsa.arima_process import arma_acovf

from simstudy import SimstudyError, methods
from simstudy.methods.hypothesis.trend import mixture
from simstudy.methods.hypothesis.trend.noise import LineFitter, Noises


def noise(rng, n, ar=(), ma=(), count=1000):
    shocks = rng.standard_normal((count, n + 200))
    return signal.lfilter([1, *ma], [1, *-np.array(ar)], shocks)[:, 200:]


def rate(rows, **options):
    return methods.TrendTest(**options)(rows)["reject"].mean()


@pytest.mark.parametrize("model", [(0, 0, 0), (0.9, -1, 0), (-0.3, 0.5, 0), (0.7, 0, 3)])
def test_each_fit_is_generalised_least_squares(model):
    phi, theta, white = model
    y = np.random.default_rng(1).normal(0.2, 1, 30).cumsum()
    covariances = arma_acovf([1, -phi], [1, theta], 29) + white * np.r_[2, -1, np.zeros(27)]
    inverse, steps = linalg.inv(linalg.toeplitz(covariances)), np.diff(y)
    slope = inverse.sum(axis=0) @ steps / inverse.sum()
    variance = (steps - slope) @ inverse @ (steps - slope) / 28
    loglik = (np.log(linalg.det(inverse) / inverse.sum()) - 28 * np.log(variance)) / 2
    fits = LineFitter(Noises(*np.array(model, float)[:, None]), 30).fit(y[None], 28)
    expected = slope, (variance / inverse.sum()) ** 0.5, variance**0.5, loglik
    assert np.ravel(fits) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("score", [0.0, -2.0, -6.0])
def test_quantiles_are_those_of_a_mixture_of_t_distributions(score):
    weights, centres, scales = np.array([[[0.9, 0.099, 0.001]], [[1, 1.5, 0]], [[0.01, 0.3, 5]]])
    (x,) = mixture.quantiles(weights, centres, scales, 58.0, score)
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
        noise(rng, n, [0.6]).cumsum(axis=1),
        noise(rng, n, ma=[0.8, 0.5]).cumsum(axis=1),
        noise(rng, n) + 2 * (np.arange(n) >= n // 2),
    ]
    assert max(map(rate, processes)) <= 0.08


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
    assert rate(noise(rng, 125, [0] * 11 + [0.6]).cumsum(axis=1), period=12) <= 0.08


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
