"""Our own logarithms and angles, against NumPy's."""

import numba
import numpy as np
from numpy.testing import assert_allclose

from simstudy.numerics import elementary


@numba.njit
def values_at(positive, real, share, angle):
    sine, cosine = elementary.sine_and_cosine(angle)
    return (
        elementary.log(positive),
        elementary.tanh(real),
        elementary.artanh(share),
        sine,
        cosine,
        elementary.angle_of(positive * abs(cosine), positive * abs(sine)),
    )


def test_each_function_is_right_to_rounding_error():
    rng = np.random.default_rng(1)
    real = rng.normal(size=2000) * 10 ** rng.uniform(-3, 1.5, 2000)
    positive, share = np.exp(real), rng.uniform(-1, 1, 2000)
    angle = np.pi * share
    found = np.array([values_at(*at) for at in zip(positive, real, share, angle, strict=True)]).T
    assert_allclose(found[:2], [np.log(positive), np.tanh(real)], rtol=2e-15)
    acute = np.arctan(np.abs(np.tan(angle)))
    assert_allclose(found[2:], [np.arctanh(share), np.sin(angle), np.cos(angle), acute], 0, 2e-15)


def test_a_logarithm_that_does_not_exist_is_nan():
    assert np.isnan([values_at(x, 0.0, 0.0, 0.0)[0] for x in (0.0, -1.0, np.inf, np.nan)]).all()
