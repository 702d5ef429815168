import numpy as np
import pytest
from scipy import stats
from scipy.special import kv
from statsmodels.tsa.stattools import kpss

from simstudy.methods import KPSS
from simstudy.methods.hypothesis.unit_root.kpss_limit import kpss_pvalue


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("trend", ["c", "ct"])
@pytest.mark.parametrize("lags", ["hobijn", 0, 17])
@pytest.mark.parametrize("n", [20, 100, 1000])
def test_equals_statsmodels(trend, lags, n):
    noise = np.random.default_rng(n).normal(size=n)
    for y in noise, noise.cumsum():
        statistic, _, used, _ = kpss(y, trend, "auto" if lags == "hobijn" else lags)
        ours = KPSS(trend=trend, lags=lags)(y)
        assert (ours["statistic"], ours["lags"]) == (pytest.approx(statistic, abs=1e-10), used)


@pytest.mark.parametrize("x", [0.02, 0.05, 0.2, 0.463, 1.5, 3.83])
def test_level_pvalues_equal_anderson_and_darlings_series(x):
    j = np.arange(30)
    binomial = np.r_[1, np.cumprod((j[1:] - 0.5) / j[1:])]
    a = (4 * j + 1) ** 2 / (16 * x)
    below = (binomial * np.sqrt(4 * j + 1) * np.exp(-a) * kv(0.25, a)).sum() / (np.pi * np.sqrt(x))
    assert kpss_pvalue(np.array(x), "c") == pytest.approx(1 - below, rel=1e-4)


@pytest.mark.parametrize(("trend", "mean"), [("n", 1 / 2), ("c", 1 / 6), ("ct", 1 / 15)])
def test_limits_have_their_known_means(trend, mean):
    x = np.linspace(0, 20, 200_001)
    tail = kpss_pvalue(x, trend)
    assert np.trapezoid(tail, x) == pytest.approx(mean, rel=1e-4)
    assert (np.diff(tail) <= 0).all()


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("n", [12, 20, 25, 43, 300])
def test_size_on_white_noise(trend, n):
    rows = np.random.default_rng(n).normal(size=(20_000, n))
    for lags in "auto", "hobijn", "l4", "l12", 0, n // 2:
        pvalues = KPSS(trend=trend, lags=lags)(rows)["pvalue"]
        assert (pvalues < 0.05).mean() == pytest.approx(0.05, abs=0.007), lags
        assert stats.kstest(pvalues, "uniform").statistic < 0.02, lags


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
def test_default_lags_leave_power_on_short_walks(trend):
    for n in range(20, 41):
        walks = np.random.default_rng(n).normal(size=(2000, n)).cumsum(axis=1)
        assert KPSS(trend=trend)(walks)["reject"].mean() > 0.3, n


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
def test_pvalues_tend_to_the_asymptotic_ones(trend):
    short = KPSS(trend=trend, pvalues="asymptotic")(np.random.default_rng(3).normal(size=(200, 20)))
    limit = kpss_pvalue(short["statistic"], trend)
    assert short["pvalue"].tolist() == limit.tolist()
    long = KPSS(trend=trend).null(10**6).pvalue(short["statistic"], "upper")
    assert long == pytest.approx(limit, abs=0.003)


@pytest.mark.parametrize("rule", ["hobijn", "l12"])
def test_rules_stop_short_of_the_lags_at_which_the_data_drop_out(rule):
    found = KPSS(lags=rule)(np.random.default_rng(2).normal(size=(500, 7)))
    assert found["lags"].max() == 4
    assert len(np.unique(found["statistic"].round(10))) == 500
