"""The arithmetic that processes do for themselves, against the libraries that would round it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simstudy.core.errors import OptionError
from simstudy.dgp import matrix_algebra, portable
from simstudy.dgp.innovations import burn_in


@given(st.integers(1, 5000))
def test_the_wave_is_a_cosine_with_exact_peaks_and_zeros(period):
    angles = 2 * np.pi * np.arange(period) / period
    assert_allclose(portable.cosine_wave(period), np.cos(angles), 0, 2e-15)
    assert portable.cosine_wave(4 * period)[::period].tolist() == [1, 0, -1, 0]


@given(st.lists(st.floats(0, 100), min_size=1, max_size=9), st.integers(1, 50))
def test_values_are_joined_by_lines(values, n):
    expected = np.interp(np.linspace(0, len(values) - 1, n), range(len(values)), values)
    assert_allclose(portable.joined_by_lines(np.array(values), n), expected, 0, 1e-13)


@given(st.floats(1e-4, 1e6), st.floats(-1, 1))
def test_powers_and_logarithms(x, exponent):
    assert_allclose(portable.power(x, exponent), x**exponent, 3e-16)
    assert_allclose(portable.log(x), math.log(x), 3e-16)


def test_a_burn_in_is_as_long_as_in_earlier_releases():
    """Another length would shift every draw. At 0.1 and 0.01 it hangs on the last bit."""
    rates = (0, 0.01, 0.1, 0.95, 0.9999, 1)
    assert [burn_in(rate) for rate in rates] == [1, 2, 4, 180, 20_000, 20_000]


@pytest.mark.parametrize("root", [0.5, -0.9, 1 - 2**-10])
def test_the_stationary_variance_of_a_repeated_root(root):
    transition = np.array([[2 * root, -root * root], [1, 0]])
    covariance = matrix_algebra.stationary_covariance(transition, np.diag([1.0, 0]))
    assert_allclose(covariance[0, 0], (1 + root**2) / (1 - root**2) ** 3, 1e-7)


def test_a_singular_covariance_is_refused():
    with pytest.raises(OptionError, match="singular"):
        matrix_algebra.cholesky(np.ones((2, 2)))
