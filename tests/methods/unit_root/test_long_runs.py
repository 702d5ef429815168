"""KPSS and Phillips-Perron with other long-run variances than their papers'."""

import numpy as np
import pytest
from arch.covariance import kernel as arch_kernels

from simstudy.core.errors import OptionError
from simstudy.methods import KPSS, PhillipsPerron

TIME = np.arange(1.0, 81)
STATIONARY = np.sin(TIME**2) + 0.5 * np.sin((TIME - 1) ** 2)
ARCH = {"bartlett": "Bartlett", "parzen": "Parzen", "qs": "QuadraticSpectral"}


@pytest.mark.parametrize(
    ("kernel", "plain", "prewhitened"),
    [
        ("bartlett", 0.4163689598, 0.3007904775),
        ("parzen", 0.4021069896, 0.2975885103),
        ("qs", 0.3871629001, 0.2854151246),
    ],
)
def test_kpss_on_the_variance_of_sandwich(kernel, plain, prewhitened):
    """With R's `lrvar(y, type = "Andrews", prewhite, adjust = FALSE, kernel)`."""
    for prewhiten, expected in (False, plain), (True, prewhitened):
        found = KPSS(kernel=kernel, lags="andrews", prewhiten=prewhiten)(STATIONARY)
        assert found["statistic"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kernel", ARCH)
@pytest.mark.parametrize("lags", [6, "auto", "andrews", "newey-west"])
def test_on_the_variance_of_arch(kernel, lags):
    def long_run(e, bandwidth):
        estimator = getattr(arch_kernels, ARCH[kernel])(e, bandwidth=bandwidth, center=False)
        # arch leaves out the last lag of a bandwidth that is not whole.
        width = bandwidth + (kernel != "qs")
        z = np.arange(1, len(e)) / width
        weights = {
            "bartlett": np.maximum(1 - z, 0),
            "parzen": np.where(z < 0.5, 1 - 6 * z**2 * (1 - z), 2 * np.maximum(1 - z, 0) ** 3),
        }.get(kernel)
        if weights is None or isinstance(bandwidth, int):
            return estimator.cov.long_run.item()
        return (e @ e + 2 * weights @ np.correlate(e, e, "full")[len(e) :]) / len(e)

    found, e = KPSS(kernel=kernel, lags=lags)(STATIONARY), STATIONARY - STATIONARY.mean()
    expected = (e.cumsum() ** 2).sum() / 80**2 / long_run(e, found["lags"])
    assert found["statistic"] == pytest.approx(expected)
    assert isinstance(found["lags"], float) == (lags in ("andrews", "newey-west"))

    y = STATIONARY.cumsum()
    root, constant = np.polyfit(y[:-1], y[1:], 1)
    e = y[1:] - constant - root * y[:-1]
    found = PhillipsPerron(kernel=kernel, lags=lags, statistic="rho")(y)
    bias = (long_run(e, found["lags"]) - e.var()) / (2 * y[:-1].var() / 79)
    assert found["statistic"] == pytest.approx(79 * (root - 1) - bias)


def test_hobijns_rule_is_for_its_own_estimator():
    with pytest.raises(OptionError, match="Use 'newey-west'"):
        KPSS(lags="hobijn", kernel="qs")
