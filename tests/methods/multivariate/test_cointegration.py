from dataclasses import replace

import numpy as np
import pytest
from arch.unitroot.cointegration import phillips_ouliaris
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.tsa.stattools import coint
from statsmodels.tsa.vector_ar.vecm import coint_johansen

from simstudy import dgp, methods
from simstudy.core.errors import UnusableSeriesError
from tests.methods.multivariate.data import FOR_R, walks

TRENDS = st.sampled_from(["n", "c", "ct"])


def system(seed, k, n=90):
    return dgp.cointegrated(np.random.default_rng(seed), n, k=k, gamma=0.4 * np.eye(k), speed=0.1)


@given(st.integers(0, 10**6), st.integers(2, 5), TRENDS, st.sampled_from(["aic", "bic", "t-stat"]))
def test_engle_granger_agrees_with_statsmodels(seed, k, trend, search):
    y = system(seed, k)
    statistic, pvalue, _ = coint(y[:, 0], y[:, 1:], trend, autolag=search)
    ours = methods.EngleGranger(trend=trend, lags=search, pvalues="asymptotic")(y)
    assert ours["statistic"] == pytest.approx(statistic, rel=1e-8)
    assert ours["pvalue"] == pytest.approx(pvalue, abs=0.02)


@given(st.integers(0, 10**6), st.integers(2, 5), TRENDS, st.sampled_from(["auto", 0, 4]))
def test_phillips_ouliaris_agrees_with_arch(seed, k, trend, lags):
    y, bandwidth = system(seed, k), None if lags == "auto" else lags
    for statistic, kind in (("tau", "Zt"), ("rho", "Za")):
        theirs = phillips_ouliaris(y[:, 0], y[:, 1:], trend, test_type=kind, bandwidth=bandwidth)
        ours = methods.PhillipsOuliaris(trend=trend, lags=lags, statistic=statistic)(y)
        assert_allclose([ours["statistic"], ours["lags"]], [theirs.stat, theirs.bandwidth])
        assert ours["slope"] == pytest.approx(-theirs.cointegrating_vector.iloc[1])


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 3), st.sampled_from(["n", "c"]))
def test_johansen_agrees_with_statsmodels(seed, k, lags, trend):
    y = system(seed, k)
    theirs = coint_johansen(y, 0 if trend == "c" else -1, lags)
    ours = methods.Johansen(lags=lags, trend=trend)(y)
    assert_allclose(ours["trace"], theirs.trace_stat, rtol=1e-7, atol=1e-9)
    assert_allclose(ours["max_eigenvalue"], theirs.max_eig_stat, rtol=1e-7, atol=1e-9)
    assert_allclose(ours["eigenvalue"], theirs.eig, atol=1e-10)
    assert_allclose(ours["beta"][0], theirs.evec[:, 0] / theirs.evec[0, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("trend", "trace", "vector"),
    [
        ("c", [19.45983442412, 5.18465882888, 0.09487830148], [-0.5537341467, 1.8959983058]),
        ("rc", [22.772637044, 6.227315378, 1.028913856], [-0.5509968871, 2.0289373989]),
        ("rt", [36.544302730, 16.496420665, 4.898201061], [0.02335376134, 0.15939495095]),
    ],
)
def test_johansen_agrees_with_r(trend, trace, vector):
    """urca 1.3-4: ca.jo(y, type = "trace", K = 3), with ecdet "none", "const" and "trend"."""
    found = methods.Johansen(lags=2, trend=trend)(FOR_R)
    assert_allclose(found["trace"], trace)
    assert_allclose(found["beta"][0], [1, *vector])


def test_johansen_without_lags_is_a_canonical_correlation():
    t = np.vander(np.arange(59), 2)
    parts = (
        part - t @ np.linalg.lstsq(t, part)[0] for part in (FOR_R[:-1], np.diff(FOR_R, axis=0))
    )
    levels, steps = (np.linalg.qr(part)[0] for part in parts)
    expected = np.linalg.svd(levels.T @ steps)[1] ** 2
    assert_allclose(methods.Johansen(lags=0, trend="ct")(FOR_R)["eigenvalue"], expected)


@pytest.mark.parametrize(
    "test",
    [
        methods.EngleGranger(),
        methods.EngleGranger(trend="ct", lags=2),
        methods.PhillipsOuliaris(),
        methods.PhillipsOuliaris(trend="n", statistic="rho", lags=3),
        methods.Johansen(),
        methods.Johansen(trend="rt", lags=2, statistic="max"),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("n", "k"), [(50, 2), (60, 5)])
def test_the_size_is_right_on_short_walks(test, n, k):
    assert 0.04 < test(walks(10_000, n, k))["reject"].mean() < 0.06


def test_johansens_default_does_not_over_reject_with_drift_or_without():
    level = walks(10_000, 80, 2)
    drifting = level + np.arange(80)[:, None] * [2, -1]
    assert methods.Johansen()(drifting)["reject"].mean() < 0.04
    assert 0.04 < methods.Johansen(drift=True)(drifting)["reject"].mean() < 0.06
    assert methods.Johansen(drift=True)(level)["reject"].mean() > 0.08


@pytest.mark.parametrize("rank", range(4))
def test_the_rank_is_found_with_the_tests_own_error_rate(rank):
    y = dgp.cointegrated([np.random.default_rng(1)] * 4000, n=150, k=3, rank=rank, speed=0.6)
    found = methods.Johansen()(y)["rank"]
    assert (found == rank).mean() == pytest.approx(0.95 if rank < 3 else 1, abs=0.012)


SYSTEM_METHODS = [
    methods.VAR(lags=1),
    methods.Granger(lags=1),
    methods.LocalProjection(),
    methods.EngleGranger(),
    methods.PhillipsOuliaris(),
    methods.Johansen(),
]


@pytest.mark.parametrize("method", SYSTEM_METHODS, ids=lambda method: type(method).__name__)
def test_bad_systems_are_refused_with_their_cause(method):
    y = walks(1, 80, 3)[0]
    for data, cause in [
        (np.c_[y, np.full(80, 0.1)], r"column 3 \(counting from 0\) is constant"),
        (np.c_[y, y[:, 1]], "collinear"),
        (np.c_[1e6 + 0.3 * y[:, 0] - y[:, 2], y], "collinear"),
        (y.T, "3 points. Time must run down the rows"),
        (y[:6], "too short"),
        (walks(1, 400, 101)[0], r"to (16|100) series, not 101"),
    ]:
        with pytest.raises(UnusableSeriesError, match=cause):
            method(data)
        assert all(method(np.array([data, data]))["failure"])
    with pytest.raises(UnusableSeriesError, match=r"too short.* (with 78 lags|lags=78)"):
        replace(method, lags=78)(y)
