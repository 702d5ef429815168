import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.tsa.arima_process import arma2ma, arma_acovf

from simstudy.core.errors import OptionError
from simstudy.numerics import arma

coefficients = st.lists(st.integers(-150, 150).map(lambda k: k / 100), max_size=5)


def ar_polynomial(phi):
    return np.r_[1, -np.asarray(phi, float)]


@pytest.mark.parametrize(
    ("phi", "theta"),
    [
        ([], []),
        ([0.9], []),
        ([], [0.5, -2]),
        ([1.2, -0.5, 0.1], [0.4]),
        ([0.5], [-0.5]),
        ([0.5, 0, 0, 0.8, -0.4], [0.3, 0, 0, -0.6, -0.18, 0.1, 0.2]),
    ],
)
@pytest.mark.parametrize("lags", [0, 2, 30])
def test_autocovariances_and_weights_equal_statsmodels(phi, theta, lags):
    polynomials = ar_polynomial(phi), np.r_[1, theta]
    gamma, psi = arma_acovf(*polynomials, 31), arma2ma(*polynomials, 31)
    assert_allclose(arma.autocovariances(phi, theta, lags), gamma[: lags + 1], atol=1e-11)
    assert_allclose(arma.psi_weights(phi, theta, lags + 1), psi[: lags + 1], atol=1e-13)


@given(coefficients, coefficients, st.integers(1, 7))
def test_expansion_is_the_product_of_the_polynomials(ordinary, seasonal, period):
    spaced = np.zeros(period * len(seasonal))
    spaced[period - 1 :: period] = seasonal
    ar = np.convolve(ar_polynomial(ordinary), ar_polynomial(spaced))
    ma = np.convolve(np.r_[1, ordinary], np.r_[1, spaced])
    assert_allclose(arma.expand_ar(ordinary, seasonal, period), -ar[1:], atol=1e-14)
    assert_allclose(arma.expand_ma(ordinary, seasonal, period), ma[1:], atol=1e-14)


def test_differences_join_the_autoregression():
    assert arma.with_differences((), 2).tolist() == [2, -1]
    assert arma.with_differences(0.5, 0, 1, 3).tolist() == [0.5, 0, 1, -0.5]


@given(coefficients, st.sampled_from([0.5, 0.8, 1.0, 1.01]))
def test_root_check_agrees_with_the_roots(phi, radius):
    smallest = np.abs(np.roots(ar_polynomial(phi)[::-1])).min(initial=np.inf)
    assume(abs(smallest - radius) > 1e-6)
    assert arma.is_stationary(phi, radius) == (smallest > radius)
    assert arma.is_invertible(-np.array(phi), radius) == (smallest > radius)


def test_a_unit_root_is_one_however_it_rounds():
    assert not any(arma.is_stationary((k / 100, round(1 - k / 100, 2))) for k in range(1, 199))
    with pytest.raises(OptionError, match="not stationary"):
        arma.autocovariances(1.0, (), 3)
