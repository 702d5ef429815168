import numpy as np
import pytest
from arch import unitroot
from scipy.signal import lfilter

from simstudy.core.errors import UnusableSeriesError
from simstudy.methods import VarianceRatio


@pytest.mark.parametrize("lags", [2, 5, 30])
@pytest.mark.parametrize("robust", [True, False])
def test_equals_arch(lags, robust):
    y = np.random.default_rng(lags).standard_t(4, size=61).cumsum() + 0.4 * np.arange(61)
    theirs = unitroot.VarianceRatio(y, lags, robust=robust)
    ours = VarianceRatio(lags, robust=robust, pvalues="asymptotic")(y)
    found = ours["statistic"], ours["pvalue"], ours["ratio"]
    assert found == pytest.approx((theirs.stat, theirs.pvalue, theirs.vr), abs=1e-10)


def test_each_alternative_finds_its_own_side():
    noise = np.random.default_rng(1).normal(size=300)
    reverting, persistent = noise, lfilter([1], [1, -0.5], noise).cumsum()
    for side, expected in ("less", [True, False]), ("greater", [False, True]):
        found = VarianceRatio(4, alternative=side)([reverting, persistent])
        assert found["reject"].tolist() == expected


def test_the_robust_form_keeps_its_size_when_the_variance_breaks():
    steps = np.random.default_rng(2).normal(size=(4000, 400)) * np.repeat([1, 1, 1, 5], 100)
    assert VarianceRatio()(steps.cumsum(axis=1))["reject"].mean() == pytest.approx(0.05, abs=0.015)
    assert VarianceRatio(robust=False)(steps.cumsum(axis=1))["reject"].mean() > 0.2


def test_series_without_an_answer():
    with pytest.raises(UnusableSeriesError, match="with 5 lags needs at least 11 points"):
        VarianceRatio(5)(np.arange(10) ** 2)
    with pytest.raises(UnusableSeriesError, match="moves too seldom"):
        VarianceRatio()([0, 0, 1, 1, 1, 1, 0, 0])
