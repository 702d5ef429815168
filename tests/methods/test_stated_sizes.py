"""The manual's statements on where tests lose their size."""

import numpy as np
import pytest

from simstudy import dgp, methods

SERIES = 1000


def size(test, process, n):
    return test(process(np.random.default_rng(2).spawn(SERIES), n=n))["reject"].mean()


def about(rate):
    return pytest.approx(rate, abs=0.01 + 3 * np.sqrt(rate * (1 - rate) / SERIES))


@pytest.mark.parametrize(("phi", "stated"), [(0, 0.05), (0.5, 0.14), (0.8, 0.44)])
def test_johansen_on_four_short_series(phi, stated):
    assert size(methods.Johansen(), dgp.panel(dgp.arima.using(d=1, phi=phi), 4), 50) == about(
        stated
    )


@pytest.mark.parametrize(
    ("test", "null", "process", "stated"),
    [
        (methods.GSADF(), "unit root", "AR(0.3) steps", 0.27),
        (methods.GSADF(lags=1), "unit root", "AR(0.3) steps", 0.09),
        (methods.SADF(), "unit root", "suddenly larger steps", 0.36),
        (methods.ADF(), "unit root", "MA(-0.8) steps", 0.4),
        (methods.ADF(), "unit root", "suddenly smaller steps", 0.3),
        (methods.KPSS(), "stationary", "AR(0.9)", 0.4),
        (methods.SupWald(), "stationary", "AR(0.5)", 0.46),
    ],
)
def test_on_the_batteries(test, null, process, stated):
    assert size(test, dgp.battery(null)[process], 100) == about(stated)
