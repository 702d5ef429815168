import functools
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, signal, special, stats
from statsmodels.tsa.arima_process import arma_acovf

from simstudy import Param, Sample, batched, dgp
from simstudy.core.errors import OptionError
from simstudy.core.protocol import is_batched, resolve

RESIDUALS = np.random.default_rng(0).exponential(7, 200)
INNOVATIONS = [
    "normal",
    "t9",
    dgp.Skewed(-1),
    dgp.GARCH(0.1, 0.6),
    dgp.Resampled(RESIDUALS),
    lambda rng, size: rng.choice([-1, 1], size),
]
PROCESSES = [
    dgp.white_noise,
    dgp.random_walk.using(mu=0.1, start=5),
    dgp.walk_plus_noise,
    dgp.ar.using(phi=(0.5, 0.2)),
    dgp.ma.using(theta=0.4),
    dgp.arma.using(phi=1, theta=0.4, start=2),
    dgp.arima.using(phi=0.3, d=1, D=1, seasonal_theta=-0.5, period=4, drift=1),
    dgp.near_unit_root.using(c=5),
    dgp.explosive_ar.using(rho=1.05),
    dgp.trend_stationary.using(slope=1, phi=0.5),
    dgp.level_break.using(shift=4),
    dgp.trend_break.using(shift=1, phi=1),
    dgp.seasonal.using(period=4),
    dgp.arfima.using(d=0.8, phi=0.3, theta=0.2),
    dgp.bubble.using(ends=1),
]


def generators(count):
    return [np.random.default_rng(seed) for seed in range(count)]


def many(process, count=20_000, **parameters):
    return process([np.random.default_rng(1)] * count, **parameters)


def assert_moments(rows, mean, covariance):
    """Each mean and covariance is within 4.5 of its own standard error."""
    centred = rows - mean
    products = centred[:, :, None] * centred[:, None, :] - covariance
    for errors in (centred, products):
        allowed = 4.5 * errors.std(axis=0) / len(rows) ** 0.5 + 1e-12
        assert (np.abs(errors.mean(axis=0)) <= allowed).all()


def stationary(phi, theta, n):
    return linalg.toeplitz(arma_acovf(np.r_[1, -np.array(phi)], np.r_[1, theta], 30)[:n])


def test_a_walk_is_the_sum_of_its_steps_and_needs_no_numba():
    steps = np.random.default_rng(3).normal(0.1, 2, 50)
    assert_allclose(dgp.random_walk(np.random.default_rng(3), 50, 0.1, 2, 7), 7 + steps.cumsum())
    script = "import sys, simstudy; simstudy.dgp.random_walk.check(n=9); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.mark.parametrize("innovations", INNOVATIONS)
def test_stationary_moments_hold_from_the_first_point(innovations):
    phi, theta = (1.2, -0.4), (0.5, 0.3)
    rows = many(dgp.arma, n=6, phi=phi, theta=theta, mean=3, sigma=2, innovations=innovations)
    assert_moments(rows, 3, 4 * stationary(phi, theta, 6))


@pytest.mark.parametrize(
    ("process", "mean", "phi", "theta"),
    [
        (dgp.white_noise.using(mean=2), 2, [], []),
        (dgp.ar.using(phi=0.999), 0, [0.999], []),
        (dgp.ar.using(phi=(0, 0, -0.8)), 0, [0, 0, -0.8], []),
        (dgp.ma.using(theta=(-1, 2)), 0, [], [-1, 2]),
        (dgp.arma.using(phi=0.9, theta=-0.9), 0, [], []),
        (dgp.near_unit_root.using(c=2), 0, [0.75], []),
        (
            dgp.arima.using(phi=0.5, seasonal_phi=0.6, seasonal_theta=0.4, period=3, mean=1),
            1,
            [0.5, 0, 0.6, -0.3],
            [0, 0, 0.4],
        ),
        (dgp.trend_stationary.using(slope=2, intercept=1, phi=0.7), np.arange(3, 19, 2), [0.7], []),
    ],
    ids=repr,
)
def test_moments_match_theory(process, mean, phi, theta):
    assert_moments(many(process, n=8), mean, stationary(phi, theta, 8))


def test_integrated_moments_match_theory():
    t = np.arange(1, 9)
    walk = np.minimum.outer(t, t)
    rows = many(dgp.walk_plus_noise, 5000, n=8, mu=1, sigma=2, noise=3, start=4)
    assert_moments(rows, 4 + t, 4 * walk + 9 * np.eye(8))
    assert_moments(many(dgp.near_unit_root, n=8, c=0), 0, walk)
    sums = signal.lfilter([1], [1, -1, 0, -1, 1], np.eye(8), axis=0)
    rows = many(dgp.arima, n=8, phi=0.6, theta=0.3, d=1, D=1, period=3, drift=2, start=5)
    assert_moments(rows, 5 + 2 * t, sums @ stationary([0.6], [0.3], 8) @ sums.T)


def test_a_given_start_follows_the_recursion():
    e, y = np.r_[0, 0, 2 * np.random.default_rng(5).normal(size=20)], [7, 7]
    for t in range(2, 22):
        y.append(1 + 0.9 * (y[-1] - 1) + 0.2 * (y[-2] - 1) + e[t] + 0.5 * e[t - 1])
    assert_allclose(dgp.arma(np.random.default_rng(5), 20, (0.9, 0.2), 0.5, 1, 2, 7), y[2:])


def test_the_first_point_has_the_stationary_shape():
    first = many(dgp.ar, 60_000, n=1, phi=0.8, innovations="skewed")[:, 0]
    assert stats.skew(first) == pytest.approx(2 * (1 - 0.8**2) ** 1.5 / (1 - 0.8**3), abs=0.06)
    first = many(dgp.white_noise, 60_000, n=1, innovations=dgp.GARCH(0.2, 0.6))[:, 0]
    assert stats.kurtosis(first) == pytest.approx(6 * 0.04 / (1 - 0.64 - 0.08), abs=0.3)


def test_innovations_have_their_laws():
    def shocks(innovations):
        return dgp.white_noise(np.random.default_rng(2), 200_000, innovations=innovations)

    assert stats.kstest(shocks("t3"), stats.t(3, scale=3**-0.5).cdf).pvalue > 0.001
    assert stats.kstest(shocks(dgp.Skewed(-0.7)), stats.pearson3(-0.7).cdf).pvalue > 0.001
    assert_allclose(np.unique(shocks(dgp.Resampled(RESIDUALS))), np.sort(stats.zscore(RESIDUALS)))
    squares = shocks(dgp.GARCH(0.1, 0.8)) ** 2
    assert np.corrcoef(squares[1:], squares[:-1])[0, 1] == pytest.approx(0.14, abs=0.015)


@pytest.mark.parametrize(
    ("process", "expected"),
    [
        (dgp.level_break.using(shift=3, intercept=1), [1, 1, 1, 4, 4, 4]),
        (dgp.level_break.using(shift=3, at=1), [0] * 6),
        (dgp.trend_break.using(shift=-3, slope=1, at=0.7), [1, 2, 3, 4, 2, 0]),
        (dgp.trend_stationary.using(slope=1, phi=0.5, start=8), [5, 4, 4, 4.5, 5.25, 6.125]),
        (dgp.seasonal.using(pattern=(1, 2, 3, 4), amplitude=2), [2, 4, 6, 8, 2, 4]),
        (dgp.seasonal.using(period=4), [0, -1, 0, 1, 0, -1]),
        (dgp.explosive_ar.using(rho=2, start=1), [2, 4, 8, 16, 32, 64]),
    ],
    ids=repr,
)
def test_deterministic_parts(process, expected):
    assert_allclose(process(np.random.default_rng(), n=6, sigma=0), expected, atol=1e-12)


def test_a_break_falls_on_its_fraction_whatever_the_rounding():
    y = dgp.level_break(np.random.default_rng(), 100, 1, at=0.29, sigma=0)
    assert (y == 0).sum() == 29


@pytest.mark.parametrize("innovations", [*INNOVATIONS, dgp.VarianceBreak(shocks="garch")])
@pytest.mark.parametrize("process", PROCESSES, ids=repr)
def test_a_row_depends_on_its_generator_alone_and_not_on_the_future(process, innovations):
    rows = process(generators(4), n=30.0, innovations=innovations)
    assert rows.shape == (4, 30)
    assert_array_equal(rows, [process(rng, n=30, innovations=innovations) for rng in generators(4)])
    sample = dgp.with_future(process, 5)(generators(4), n=30, innovations=innovations)
    assert_array_equal(sample.data, rows)
    assert sample.truth["future"].shape == (4, 5)


def test_a_fixed_series_holds_back_its_end():
    process = dgp.fixed_series.using(values=pd.Series([3, 1, 4, 1, 5]))
    assert process(generators(2), n=2).tolist() == [[3, 1], [3, 1]]
    sample = dgp.with_future(process, 2)(np.random.default_rng())
    assert (sample.data.tolist(), sample.truth["future"].tolist()) == ([3, 1, 4], [1, 5])
    with pytest.raises(OptionError, match="has 5 values, and 6 are needed"):
        dgp.with_future(process, 2).check(n=4)


def test_fixed_arguments_leave_the_signature_and_take_params():
    process = dgp.ar.using(phi=Param("rho"), innovations=dgp.StudentT(Param("df")))
    assert str(inspect.signature(process)) == "(rng, n, *, mean=0, sigma=1, start=None)"
    held = pickle.loads(pickle.dumps(dgp.with_future(process, Param("h"))))
    resolved = resolve(held, {"rho": 0.5, "df": 4, "h": 2})
    assert (resolved.__name__, is_batched(resolved)) == ("ar", True)
    assert repr(resolved) == (
        "dgp.with_future(dgp.ar.using(phi=0.5, innovations=StudentT(df=4)), h=2)"
    )
    assert_array_equal(
        resolved(generators(1), n=9).data, dgp.ar(generators(1), 9, 0.5, innovations="t4")
    )


def test_a_partial_of_a_built_in_keeps_its_break():
    process = dgp.with_future(functools.partial(dgp.level_break, shift=1, sigma=0), 4)
    assert process(rng=np.random.default_rng(), n=4).data.tolist() == [0, 0, 1, 1]


def test_users_processes_get_a_future():
    def count(n=3):
        return Sample(pd.Series(range(n)), {"step": 1})

    def step(n, future=0):
        return np.arange(n + future) >= n / 2

    @batched
    def pairs(rng, n):
        return np.ones((len(rng), n)), np.ones((len(rng), n, 2))

    sample = dgp.with_future(count, 2)()
    assert (list(sample.data), list(sample.truth["future"])) == ([0, 1, 2], [3, 4])
    assert sample.truth["step"] == 1
    assert dgp.with_future(step, 9)(n=4).data.tolist() == [0, 0, 1, 1]
    assert str(inspect.signature(dgp.with_future(step, 9))) == "(n)"
    sample = dgp.with_future(pairs, 2)(generators(3), n=5)
    assert (sample.data[1].shape, sample.truth["future"][0].shape) == ((3, 5, 2), (3, 2))
    with pytest.raises(OptionError, match=r"must return n \+ 2, but it returned 9"):
        dgp.with_future(lambda n: np.ones(9), 2)(n=5)
    with pytest.raises(OptionError, match="no parameter n"):
        dgp.with_future(lambda rng: [1], 2)


@pytest.mark.parametrize(
    ("process", "parameters", "message"),
    [
        (dgp.random_walk, {"sigma": -1}, "sigma must be at least 0"),
        (dgp.random_walk, {"sigm": 1}, "Did you mean 'sigma'"),
        (dgp.random_walk, {"n": 10**12}, "n must be at most"),
        (dgp.random_walk, {"innovations": "t2"}, "df must be above 2"),
        (dgp.random_walk, {"innovations": "gach"}, "Did you mean 'garch'"),
        (dgp.random_walk, {"innovations": RESIDUALS}, r"Resampled\(residuals\)"),
        (dgp.ar, {}, "missing a required argument: 'phi'"),
        (dgp.ar, {"phi": (0.7, 0.3)}, "not stationary"),
        (dgp.ar, {"phi": "0.5"}, "phi must be a number"),
        (dgp.ma, {"theta": (1, np.nan)}, "position 1"),
        (dgp.arima, {"d": 1, "mean": 2}, "has no mean"),
        (dgp.arima, {"seasonal_phi": 0.5}, "need a period"),
        (dgp.near_unit_root, {"rho": 1, "c": 0}, "either rho"),
        (dgp.explosive_ar, {"rho": 0.5}, "not explosive"),
        (dgp.explosive_ar, {"rho": 1.5, "n": 5000}, "explodes"),
        (dgp.level_break, {"shift": 1, "at": 25}, "at must be at most 1"),
        (dgp.seasonal, {"period": 4, "pattern": (1, 2)}, "each of 4 seasons"),
        (dgp.arfima, {"d": 0.2, "phi": 1}, "not stationary"),
        (dgp.bubble, {"begins": 0.7}, "holds none of the 50 points"),
        (dgp.bubble, {"begins": (0.1, 0.3), "ends": (0.4, 0.5)}, "after the one before"),
        (dgp.bubble, {"rho": 3, "n": 5000}, "explodes"),
        (dgp.white_noise, {"innovations": dgp.VariancePath(lambda s: s - 0.1)}, "negative"),
    ],
)
def test_impossible_parameters_are_refused_without_drawing(process, parameters, message):
    with pytest.raises(OptionError, match=message):
        process.check(**{"n": 50} | parameters)


def test_other_refusals():
    with pytest.raises(OptionError, match="takes a generator first"):
        dgp.random_walk(100, 5)
    with pytest.raises(OptionError, match=r"alpha \+ beta must be below 1"):
        dgp.GARCH(0.2, 0.8)
    with pytest.raises(OptionError, match="must return 5 numbers"):
        dgp.white_noise(np.random.default_rng(), 5, innovations=lambda rng, size: rng.normal())


def fractional(d, n):
    """Hosking's (1981) autocovariances of ARFIMA(0, d, 0)."""
    lags = np.arange(1, n)
    first = special.gamma(1 - 2 * d) / special.gamma(1 - d) ** 2
    return np.cumprod(np.r_[first, (lags - 1 + d) / (lags - d)])


def exact_covariance(process, size, **parameters):
    """A linear process's covariance, from its response to each shock in turn."""
    unit = iter(np.eye(size))
    rows = process(generators(1) * size, innovations=lambda _, m: next(unit)[:m], **parameters)
    return rows.T @ rows


@pytest.mark.parametrize("d", [-1, -0.5, -0.2, 0, 0.3, 0.499])
def test_fractional_noise_has_exactly_its_covariances(d):
    found = exact_covariance(dgp.arfima, 300, n=300, d=d, sigma=2)
    assert_allclose(found, 4 * linalg.toeplitz(fractional(d, 300)), rtol=1e-10, atol=1e-12)


def test_arfima_has_exactly_its_covariances():
    noise, short = fractional(0.4, 600), arma_acovf([1, -0.7], [1, 0.5], 200)
    lags = np.arange(-199, 200)
    expected = [short[abs(lags)] @ noise[abs(lag - lags)] for lag in range(20)]
    found = exact_covariance(dgp.arfima, 200, n=20, d=0.4, phi=0.7, theta=0.5)
    assert_allclose(found, linalg.toeplitz(expected), rtol=1e-10)


@pytest.mark.parametrize("d", [0.5, 1, 1.3])
def test_a_nonstationary_arfima_sums_a_stationary_one(d):
    steps = dgp.arfima(generators(2), 30, d - 1, 0.3)
    assert_allclose(dgp.arfima(generators(2), 30, d, 0.3, mean=5), 5 + steps.cumsum(axis=1))


@pytest.mark.parametrize("collapse", [0, 0.5, 1])
def test_bubbles_follow_their_recursion(collapse):
    y, before = [100.0], None
    for t, shock in enumerate(2 * np.random.default_rng(4).normal(size=20), 1):
        last = y[-1] - collapse * (y[-1] - before) if t in (6, 16) else y[-1]
        before = last if t in (1, 11) else before
        y.append((1.1 if t <= 5 or 10 < t <= 15 else 1) * last + shock)
    found = dgp.bubble(np.random.default_rng(4), 20, 1.1, (0, 0.5), (0.25, 0.75), collapse, 2)
    assert_allclose(found, y[1:])


@pytest.mark.parametrize(
    ("innovations", "scales"),
    [
        (dgp.VarianceBreak(3, at=0.4), [1, 1, 3, 3, 3, 3, 3]),
        (dgp.VarianceBreak(0.5, at=1), [1, 1, 1, 1, 1, 0.5, 0.5]),
        (dgp.VariancePath(lambda s: 2 if s < 0.5 else 5 * s), [2, 2, 3, 4, 5, 5, 5]),
        (dgp.VariancePath((1, 3, 2)), [1, 2, 3, 2.5, 2, 2, 2]),
    ],
    ids=repr,
)
def test_a_variance_follows_its_path_in_the_sample_whatever_is_drawn_around_it(innovations, scales):
    found = dgp.white_noise.extended(generators(1), 2, n=5, innovations=innovations)
    assert_allclose(found, scales * dgp.white_noise(generators(1), n=7))
    variances = [scales[0] ** 2 / 0.75]
    for scale in scales[1:5]:
        variances.append(0.25 * variances[-1] + scale**2)
    rows = many(dgp.ar, n=5, phi=0.5, innovations=innovations)
    assert_allclose(rows.var(axis=0), variances, rtol=0.05)
    rows = many(dgp.walk_plus_noise, n=5, sigma=0, innovations=innovations)
    assert_allclose(rows.std(axis=0), scales[:5], rtol=0.03)
