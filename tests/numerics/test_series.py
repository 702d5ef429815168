import numba
import numpy as np
import pytest
from arch.covariance import kernel as arch
from numpy.testing import assert_allclose
from scipy import signal, stats
from statsmodels.tsa import stattools, tsatools

from simstudy import numerics
from simstudy.core.errors import SimstudyError

E = signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(150, 3)), axis=0)
E = E * [1, 30, 0.2] + 1
KERNELS = {"bartlett": arch.Bartlett, "parzen": arch.Parzen, "qs": arch.QuadraticSpectral}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [0, 4, 6.5, 149, "andrews", "newey-west"])
@pytest.mark.parametrize("e", [E[:, 0], E])
def test_long_run_variances_agree_with_arch(kernel, bandwidth, e):
    by_rule = isinstance(bandwidth, str)
    theirs = KERNELS[kernel](e, **{"bandwidth_method" if by_rule else "bandwidth": bandwidth})
    ours = numerics.long_run_variance(e, kernel, bandwidth)
    assert_allclose(ours, np.squeeze(theirs.cov.long_run), rtol=1e-9)
    if by_rule:
        assert_allclose(numerics.automatic_bandwidth(e, kernel, bandwidth), theirs.bandwidth)


def test_prewhitening_with_no_lags_is_the_autoregressive_estimate():
    slopes = np.linalg.lstsq(E[:-1], E[1:])[0]
    u = (E[1:] - E[:-1] @ slopes) @ np.linalg.inv(np.eye(3) - slopes)
    ours = numerics.long_run_variance(E, bandwidth=0, prewhiten=True, demean=False)
    assert_allclose(ours, u.T @ u / len(E))


def test_lags_trends_and_filters_agree_with_statsmodels_and_scipy():
    y, n = E[:, 0], len(E)
    assert_allclose(numerics.lagged(E, 2), tsatools.lagmat(E, 2, trim="both"))
    assert numerics.lagged(y, 0).shape == (n, 0)
    assert_allclose(numerics.detrend(E, "ct"), tsatools.detrend(E, 1))
    assert_allclose(numerics.autocorrelations(y, 9), stattools.acf(y, nlags=9))
    for length in (1, 2, 3, n):
        theirs = signal.lfilter([1, 0.4], [1, -0.5, -0.2, 0.1], E[:length], axis=0)
        assert_allclose(numerics.arma_filter(E[:length], [0.5, 0.2, -0.1], 0.4), theirs)
    for terms, trend in enumerate(["c", "ct"], 1):
        Z = np.vander(np.arange(n), terms)
        quasi = signal.lfilter([1, -(1 - 7 / n)], 1, np.column_stack([y, Z]), axis=0)
        theirs = y - Z @ np.linalg.lstsq(quasi[:, 1:], quasi[:, 0])[0]
        assert_allclose(numerics.detrend(y, trend, cbar=-7), theirs)


@pytest.mark.parametrize("df", [0.3, 1, 2, 7.5, 99, 101, 5000, 1e6, 1e8])
def test_tails_agree_with_scipy(df):
    chances = np.array([1e-100, 1e-12, 1e-4, 0.05, 0.3, 0.5, 0.7, 0.95, 1 - 1e-9])
    for tail, law, shape in [
        (numerics.normal_tail, stats.norm, ()),
        (numerics.t_tail, stats.t, (df,)),
        (numerics.chi2_tail, stats.chi2, (df,)),
        (numerics.f_tail, stats.f, (3, df)),
        (numerics.f_tail, stats.f, (df, 40)),
    ]:
        x = np.append(law.isf(chances, *shape).clip(-1e100, 1e100), [0, -np.inf, np.inf, np.nan])
        assert_allclose(tail(x, *shape), law.sf(x, *shape), rtol=1e-8)


@pytest.mark.parametrize(
    ("cause", "call"),
    [
        ("too short", lambda: numerics.lagged([1, 2], 2)),
        ("whole number", lambda: numerics.lagged([1, 2], 0.5)),
        ("whole number", lambda: numerics.autocorrelations([1, 2], -1)),
        ("constant", lambda: numerics.autocorrelations([5] * 8, 1)),
        ("negative", lambda: numerics.detrend(E, cbar=7)),
        ("trend cannot be", lambda: numerics.detrend(E, "linear")),
        ("missing or infinite", lambda: numerics.detrend([1, np.inf, 2])),
        ("missing or infinite", lambda: numerics.long_run_variance([1, np.nan, 2])),
        ("greater than", lambda: numerics.long_run_variance(E, bandwidth=1e12)),
        ("at least 0", lambda: numerics.long_run_variance(E, bandwidth=-1)),
        ("at least 2", lambda: numerics.long_run_variance([])),
        ("degrees of freedom", lambda: numerics.t_tail(1, 0)),
    ],
)
def test_bad_input_is_refused(cause, call):
    with pytest.raises(SimstudyError, match=cause):
        call()


def test_compiled_code_gets_what_python_does():
    def statistics(e):
        y = numerics.arma_filter(e[:, 0], phi=(0.5, 0.2), theta=0.3)
        return (
            numerics.lagged(y, 2)[3, 1],
            numerics.detrend(y, "ct", cbar=-13.5)[7] + numerics.detrend(e)[3, 1],
            numerics.autocorrelations(y, 3)[2],
            numerics.long_run_variance(y, bandwidth="andrews", prewhiten=True),
            numerics.automatic_bandwidth(y),
            numerics.t_tail(y, df=5)[3] + numerics.f_tail(2, 3, 4),
        )

    assert numba.njit(statistics)(E) == statistics(E)


@pytest.mark.parametrize("n", [500, 509, 512, 1500])
def test_long_series_agree_with_arch(n):
    e = np.random.default_rng(n).normal(size=(n, 2))
    theirs = arch.Bartlett(e, bandwidth=12.5).cov.long_run
    assert_allclose(numerics.long_run_variance(e, bandwidth=12.5), theirs, rtol=1e-9)


def test_andrews_rule_gives_explosive_series_a_wide_bandwidth():
    for seed in range(20):
        y = numerics.arma_filter(np.random.default_rng(seed).normal(size=500), 1.05)
        assert numerics.automatic_bandwidth(y, rule="andrews") > 50
