import numpy as np
import pytest
from statsmodels.tsa.api import VAR
from statsmodels.tsa.stattools import adfuller

from simstudy import SimstudyError, compiled, numerics

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("search", ["fixed", "aic", "bic", "t-stat"])
def test_the_dickey_fuller_regression_is_statsmodels(trend, search):
    y = 50 + 7 * numerics.arma_filter(np.random.default_rng(1).normal(size=150), 0.6).cumsum()
    autolag = None if search == "fixed" else search
    store = adfuller(y, 6, trend, autolag, store=True, regresults=True)[-1]
    theirs, ours = store.resols, numerics.dickey_fuller(y, trend, 6, search)
    assert ours.lags == store.usedlag == numerics.dickey_fuller_lags(y, trend, 6, search)
    assert ours.df == theirs.df_resid
    phi_sum = theirs.params[1 : 1 + ours.lags].sum()
    expected = theirs.params[0], theirs.bse[0], theirs.tvalues[0], phi_sum, theirs.scale**0.5
    np.testing.assert_allclose(ours[:5], expected, 1e-9)
    np.testing.assert_allclose(ours.residuals, theirs.resid, atol=1e-9)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([5] * 8, {}, "constant"),
        (np.arange(1, 198, 2) + 1e-8, {}, "perfect fit"),
        ([1, 2, np.nan, 4, 2, 1], {}, "missing"),
        ([1, 3, 2, 5, 4, 6], {"lags": 2}, "too short"),
        ([1, 3, 2, 5, 4, 6], {"lags": 0.5}, "whole number"),
        ([1, 3, 2, 5, 4, 6], {"min_lags": 1}, "at most lags"),
        ([1, 3, 2, 5, 4, 6], {"search": "hqic"}, "search"),
        (np.ones((9, 2)), {}, "one series"),
    ],
)
def test_the_dickey_fuller_regression_refuses(y, options, cause):
    with pytest.raises(SimstudyError, match=cause):
        numerics.dickey_fuller(y, **options)


def three_series():
    shocks = np.random.default_rng(2).normal(size=(300, 3)) @ np.tri(3).T
    return (numerics.arma_filter(shocks, [0.5, -0.3]) + 4) * [1e-2, 1, 1e2]


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("search", ["aic", "bic", "hqic"])
def test_a_var_is_statsmodels(trend, search):
    y = three_series()
    lags = VAR(y).select_order(5, trend).selected_orders[search]  # `fit` would ignore the trend
    theirs, ours = VAR(y).fit(lags, trend=trend), numerics.fit_var(y, trend, 5, search)
    assert ours.lags == theirs.k_ar == numerics.var_lags(y, trend, 5, search)
    errors = np.outer(np.sum(ours.inverse_factor**2, axis=1), np.diag(ours.cov)) ** 0.5
    for found, expected in [
        (ours.coef, theirs.coefs),
        (ours.cov, theirs.sigma_u),
        (ours.residuals, theirs.resid),
        (errors, theirs.stderr_endog_lagged),
        (numerics.var_responses(ours.coef, ours.cholesky, 6), theirs.orth_ma_rep(6)),
        (numerics.largest_root(ours.coef), 1 / np.abs(theirs.roots).min()),
    ]:
        np.testing.assert_allclose(found, expected, 1e-7)
    path = ours.intercept + np.outer(np.arange(ours.lags + 1, 301), ours.slope)
    again = numerics.simulate_var(ours.coef, path + ours.residuals, y[: ours.lags])
    np.testing.assert_allclose(again, y, atol=1e-10)


def test_the_largest_root_is_that_of_the_eigenvalues():
    rng = np.random.default_rng(3)
    for lags, k in rng.integers(1, 5, (200, 2)):
        coef = rng.normal(0, rng.uniform(0.01, 1), (lags, k, k))
        companion = np.eye(lags * k, k=-k)
        companion[:k] = np.hstack(coef)
        expected = np.abs(np.linalg.eigvals(companion)).max()
        units = 10.0 ** rng.integers(-9, 9, k)
        for each in coef, coef * units / units[:, None], np.concatenate([coef, 0 * coef]):
            assert numerics.largest_root(each) == pytest.approx(expected, 1e-11)
    for period in range(2, 13):  # roots spread evenly round a circle make plain shifts cycle
        assert numerics.largest_root(np.eye(period)[-1, :, None, None]) == pytest.approx(1, 1e-13)
    assert numerics.largest_root([[[0, 1], [0, 0]]]) == numerics.largest_root(coef[:0]) == 0
    assert numerics.largest_root([[[2]], [[-1]]]) == pytest.approx(1, 1e-7)


def test_arrays_that_do_not_match_are_refused():
    coef = np.zeros((1, 2, 2))
    for call in (
        lambda: numerics.simulate_var(coef, np.ones((5, 3))),
        lambda: numerics.simulate_var(coef, np.ones((5, 2)), np.ones((2, 2))),
        lambda: numerics.var_responses(coef, np.eye(3), 4),
        lambda: numerics.var_responses(coef, np.eye(2), -1),
        lambda: numerics.largest_root(coef[0]),
        lambda: numerics.fit_var(three_series()[:8], lags=2),
    ):
        with pytest.raises(SimstudyError):
            call()


def test_compiled_code_gets_the_same_bits():
    def steps(y, trend):
        fit = numerics.fit_var(y, trend, 3, "bic")
        draw = numerics.simulate_var(fit.coef, fit.residuals[::-1], y[: fit.lags])
        response = numerics.var_responses(fit.coef, fit.cholesky, 3)[3, 2, 0]
        sums = numerics.partial_sums(numerics.differences(numerics.standardize(y, trend)[0]))
        t = numerics.dickey_fuller(draw[:, 0], trend, 4, "aic").t
        return response, numerics.largest_root(fit.coef), t, numerics.dot(sums[:, 0], y[1:, 1])

    assert compiled(steps)(three_series(), "ct") == steps(three_series(), "ct")


@pytest.mark.parametrize("step", ["dickey_fuller", "dickey_fuller_lags", "fit_var", "var_lags"])
def test_a_search_must_be_told_how_far_to_go(step):
    y = np.random.default_rng(1).normal(size=50)
    with pytest.raises(SimstudyError, match="A search needs `lags`"):
        getattr(numerics, step)(y, search="aic")
