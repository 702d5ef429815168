import statistics
from fractions import Fraction

import numpy as np
import pytest
import tsecon

from simstudy import SimstudyError, methods

TIME = np.arange(100)
X = np.cos(TIME**2 / 3)
Y = np.sin(TIME**2) + 0.8 * np.sin((TIME - 1) ** 2) + 0.5 * X + 0.4 * (TIME >= 60) * (1 + X)
FIXED_LAGS = {"errors": "hac", "bandwidth": 3, "prewhiten": False, "pvalues": "asymptotic"}


# From R's strucchange: Fstats, with sandwich's kernHAC and NeweyWest for the HAC errors.
@pytest.mark.parametrize(
    ("data", "options", "statistic", "date"),
    [
        (Y, {}, 16.6604573396, 53),
        ((Y, X), {}, 25.6292784703, 52),
        (Y, {"errors": "hac"}, 9.8152822056, 52),
        ((Y, X), {"errors": "hac"}, 11.7726770567, 52),
        (Y, FIXED_LAGS, 14.5515695444, 52),
        ((Y, X), FIXED_LAGS, 19.6236782737, 52),
    ],
)
def test_sup_wald_equals_r(data, options, statistic, date):
    found = methods.SupWald(**options)(data)
    assert (found["statistic"], found["date"]) == (pytest.approx(statistic, rel=1e-9), date)


# From R's strucchange: sctest(efp(...)).
@pytest.mark.parametrize(
    ("data", "statistic", "pvalue"),
    [(Y, 0.694680177617, 0.25637), ((Y, X), 1.05690024549, 0.02113)],
)
def test_cusum_equals_r(data, statistic, pvalue):
    found = methods.CUSUM(pvalues="asymptotic")(data)
    assert found["statistic"] == pytest.approx(statistic, rel=1e-9)
    assert found["pvalue"] == pytest.approx(pvalue, rel=0.005)


@pytest.mark.parametrize(("n", "slopes", "trim"), [(37, 0, 0.15), (61, 1, 0.1), (150, 4, 0.25)])
def test_sup_wald_equals_tsecon_wherever_the_break_is(n, slopes, trim):
    rng = np.random.default_rng(n)
    for date in (2, n // 2, n - 2):
        y, x = rng.normal(size=n) + 3 * (np.arange(n) >= date), rng.normal(size=(n, slopes))
        theirs = tsecon.sup_f_test(y, np.column_stack([np.ones(n), x]), trim=trim)
        found = methods.SupWald(trim=trim)((y, x) if slopes else y)
        assert found["statistic"] == pytest.approx(max(theirs["f_path"]), rel=1e-8)


@pytest.mark.parametrize("size", [10, 1e3, 1e6])
def test_sup_wald_keeps_its_digits_after_a_vast_break(size):
    y = np.random.default_rng(1).normal(size=100) + size * (np.arange(100) >= 40)
    before, after = ([*map(Fraction, part)] for part in (y[:40], y[40:]))
    explained = 24 * (statistics.mean(after) - statistics.mean(before)) ** 2
    ssr = 40 * statistics.pvariance(before) + 60 * statistics.pvariance(after)
    assert methods.SupWald()(y)["statistic"] == pytest.approx(98 * explained / ssr, rel=1e-10)


def test_ones_given_as_a_regressor_are_the_mean():
    for test in (methods.SupWald, methods.CUSUM):
        assert test(intercept=False)((Y, np.ones(100))) == pytest.approx(test()(Y))


@pytest.mark.parametrize("test", [methods.SupWald(), methods.SupWald(trim=0.05), methods.CUSUM()])
@pytest.mark.parametrize("slopes", [0, 2])
def test_size_in_a_short_sample(test, slopes):
    rng = np.random.default_rng(slopes)
    y, x = rng.normal(size=(8000, 30)), rng.normal(size=(8000, 30, slopes))
    assert 0.04 < test((y, x) if slopes else y)["reject"].mean() < 0.06


@pytest.mark.parametrize("test", [methods.SupWald, methods.CUSUM])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.full(50, 3.3), "constant"),
        ((2 * X + 1, X), "fits perfectly"),
        ((Y, np.column_stack([X, 2 * X])), "collinear"),
        ((Y, TIME >= 50), "collinear"),
        (Y[:4], "too short"),
    ],
)
def test_unusable_data(test, data, message):
    with pytest.raises(SimstudyError, match=message):
        test()(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trim": 0.5}, "at most 0.45"),
        ({"kernel": "qs"}, "errors='hac' alone"),
        ({"errors": "hac", "bandwidth": 4}, "pvalues='asymptotic'"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(SimstudyError, match=message):
        methods.SupWald(**options)
