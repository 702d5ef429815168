import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.arima_process import arma_acovf
from statsmodels.tsa.stattools import acovf

from simstudy import dgp
from simstudy.core.errors import OptionError

FORMS = [e + t + s for e in "AM" for t in ("N", "A", "Ad") for s in "NAM"]


def test_a_damped_trend_is_an_arima_1_1_2():
    alpha, beta, phi = 0.5, 0.2, 0.85
    y = dgp.ets(np.random.default_rng(1), 200_000, "AAdN", alpha, beta, phi=phi, sigma=2)
    ma = [1, alpha + phi * beta - 1 - phi, (1 - alpha) * phi]
    theory = arma_acovf([1, -phi], ma, nobs=6, sigma2=4)
    assert_allclose(acovf(np.diff(y), nlag=5), theory, atol=0.06)


def test_a_seasonal_level_is_a_moving_average_of_order_m():
    y = dgp.ets(np.random.default_rng(2), 200_000, "ANA", alpha=0.3, gamma=0.4, period=4)
    theory = arma_acovf([1], [1, 0.3, 0.3, 0.3, 0.3 + 0.4 - 1], nobs=7)
    assert_allclose(acovf(y[4:] - y[:-4], nlag=6), theory, atol=0.02)


def test_relative_errors_have_the_stated_moments():
    rows = dgp.ets(
        np.random.default_rng(3).spawn(20_000), 10, "MNN", alpha=0.6, level=50, sigma=0.1
    )
    variance = 50**2 * (1.01 * (1 + 0.36 * 0.01) ** np.arange(10) - 1)
    assert_allclose(rows.mean(axis=0), 50, atol=0.3)
    assert_allclose(rows.var(axis=0), variance, rtol=0.04)


def test_without_noise_the_states_are_carried_forward():
    given = {"level": 10, "slope": 2, "sigma": 0}
    rng = np.random.default_rng()
    assert_allclose(dgp.ets(rng, 4, "AAA", seasons=(1, 0, -1), **given), [13, 14, 15, 19])
    assert_allclose(dgp.ets(rng, 3, "MAdM", phi=0.5, seasons=[2, 1], **given), [22, 11.5, 23.5])
    assert_allclose(dgp.ets(rng, 2, "ANN", phi=0.5, period=12, **given), [10, 10])


@pytest.mark.parametrize("model", FORMS)
def test_a_row_depends_only_on_its_generator(model):
    process = dgp.ets.using(model=model, period=5, slope=0.3, innovations="t5")
    rows = process([np.random.default_rng(seed) for seed in range(3)], 30)
    assert np.isfinite(rows).all()
    assert_array_equal(process.extended(np.random.default_rng(2), 7, 30)[:30], rows[2])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "AZN"}, "every part"),
        ({"model": "ANN", "alpha": 1.2}, "alpha must be at most 1"),
        ({"model": "AAN", "beta": 0.5}, "beta must be at most alpha = 0.3"),
        ({"model": "ANA", "period": 4, "gamma": 0.8}, "gamma must be at most 1 - alpha = 0.7"),
        ({"model": "AAdN", "phi": 1.1}, "phi must be at most 1"),
        ({"model": "ANN", "sigma": -1}, "sigma must be at least 0"),
        ({"model": "ANA"}, "needs a period"),
        ({"model": "ANA", "period": 4, "seasons": (1, -1)}, "seasons has 2 values"),
        ({"model": "MNM", "seasons": (2, 0)}, "must be positive"),
        ({"model": "MNN", "level": 0}, "level must be positive"),
    ],
)
def test_impossible_parameters_are_refused(parameters, message):
    with pytest.raises(OptionError, match=message):
        dgp.ets.check(n=10, **parameters)
