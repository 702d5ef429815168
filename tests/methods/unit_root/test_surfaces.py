import numpy as np
import pytest
from scipy import stats
from statsmodels.tsa.adfvalues import mackinnoncrit, mackinnonp

from simstudy.methods import (
    ADF,
    DFGLS,
    KPSS,
    NgPerron,
    PhillipsPerron,
    PointOptimal,
    VarianceRatio,
    ZivotAndrews,
)
from simstudy.methods.hypothesis.surfaces import TABLES, Adjusted
from simstudy.methods.hypothesis.unit_root.nulls import DickeyFullerNull


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("n", [25, 37, 100, 800, 100_000])
def test_agrees_with_mackinnon(trend, n):
    found = ADF(trend=trend, lags=0).null(n).pvalue(mackinnoncrit(1, trend, n - 1), "lower")
    assert found == pytest.approx([0.01, 0.05, 0.1], abs=0.001)


@pytest.mark.parametrize("test", [ADF, PhillipsPerron])
@pytest.mark.parametrize("trend", ["n", "c", "ct"])
def test_asymptotic_pvalues_are_mackinnons(test, trend):
    found = test(trend=trend, pvalues="asymptotic")(
        np.random.default_rng(1).normal(size=(30, 25)).cumsum(axis=1)
    )
    theirs = [mackinnonp(statistic, trend) for statistic in found["statistic"]]
    assert found["pvalue"] == pytest.approx(theirs, abs=0.012)


@pytest.mark.parametrize(
    "test",
    [
        ADF(),
        ADF(lags=0, trend="n"),
        ADF(lags=5, statistic="rho"),
        ADF(lags="t-stat", trend="ct"),
        ADF(lags="bic", max_lags=3, alternative="two-sided"),
        DFGLS(),
        DFGLS(trend="ct", lags=1),
        PhillipsPerron(),
        PhillipsPerron(lags=23),
        PhillipsPerron(trend="ct", statistic="rho", lags="l4"),
    ],
    ids=str,
)
@pytest.mark.parametrize("n", [25, 70])
def test_pvalues_are_uniform_under_the_null(test, n):
    walks = np.random.default_rng(n).normal(size=(20_000, n)).cumsum(axis=1)
    found = test(walks)
    assert stats.kstest(found["pvalue"], "uniform").statistic < 0.015
    assert found["reject"].mean() == pytest.approx(0.05, abs=0.006)


@pytest.mark.parametrize(
    "test",
    [
        ADF(lags="maic"),
        ADF(trend="ct", lags="bic", min_lags=3, max_lags=8),
        DFGLS(trend="ct", lags="maic"),
        DFGLS(cbar=-20),
        ADF(lags="t-stat", min_lags=3, statistic="rho"),
        NgPerron(),
        NgPerron(trend="ct", cbar=-5),
        PointOptimal(),
        PointOptimal(trend="ct", min_lags=1),
        ZivotAndrews(),
        ZivotAndrews(trend="ct", lags=1, trim=0.3),
        VarianceRatio(),
        VarianceRatio(12, robust=False, alternative="less"),
        PhillipsPerron(kernel="qs", lags="andrews", prewhiten=True),
        PhillipsPerron(kernel="parzen", trend="ct"),
        KPSS(kernel="qs", lags="newey-west", trend="ct"),
        KPSS(kernel="parzen", prewhiten=True),
    ],
    ids=str,
)
@pytest.mark.parametrize("n", [30, 75])
def test_size_is_from_4_to_6_percent(test, n):
    noise = np.random.default_rng(n).normal(size=(20_000, n))
    found = test(noise.cumsum(axis=1) if test.null_differences else noise)
    assert found["reject"].mean() == pytest.approx(0.05, abs=0.01)
    approximate = isinstance(test.null(n), Adjusted)
    assert stats.kstest(found["pvalue"], "uniform").statistic < (0.05 if approximate else 0.03)


def test_every_distribution_rises_steadily_through_both_tails():
    values = np.sinh(np.linspace(-12, 12, 400))
    for family in np.load(TABLES / "dickey_fuller.npz"):
        test, trend, statistic, search = family.split("-", 3)
        for lags in [0] if search == "plain" else [1, 7, 68, 250]:
            for df in (lags + 1 if test == "pp" else 3), lags + 17, 2 * lags + 400, 10**7:
                z = DickeyFullerNull(
                    size=df, test=test, trend=trend, statistic=statistic, search=search, lags=lags
                ).normal_score(values)
                assert (np.diff(z[np.abs(z) < 38]) > 0).all(), (family, lags, df)
                assert z[0] < -2 and z[-1] > 2


def test_pvalues_change_smoothly_with_the_length():
    nulls = [ADF(lags=0).null(n) for n in range(23, 2000)]
    found = np.array([null.pvalue(np.array(-3.0), "lower") for null in nulls])
    assert np.abs(np.diff(found)).max() < 0.001
    assert np.abs(np.diff(found, 2)).max() < 0.0001
