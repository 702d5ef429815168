from fractions import Fraction

import numba
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from simstudy import numerics
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics.factors import triangular_factor

# Standard errors from R's sandwich::kernHAC(lm(y ~ x1 + x2), kernel, bw, prewhite, tol = 0).
SANDWICH = {
    ("bartlett", "andrews", False): [0.264158226591, 0.173595449436, 0.0254870046198],
    ("bartlett", "andrews", True): [0.274870134449, 0.172320175268, 0.0283755003572],
    ("bartlett", "newey-west", False): [0.265140915166, 0.173881229199, 0.0257352934262],
    ("bartlett", "newey-west", True): [0.275285384607, 0.177522481002, 0.0288655799181],
    ("parzen", "andrews", False): [0.270000083566, 0.176584595808, 0.027154825312],
    ("parzen", "andrews", True): [0.270101367605, 0.171625645109, 0.028023241694],
    ("parzen", "newey-west", False): [0.27031508591, 0.17684859103, 0.027057342976],
    ("parzen", "newey-west", True): [0.27115587408, 0.175437168576, 0.0288472146955],
    ("qs", "andrews", False): [0.278681786079, 0.182574785109, 0.027001200882],
    ("qs", "andrews", True): [0.267707286353, 0.167999830332, 0.0277951182162],
    ("qs", "newey-west", False): [0.277355553213, 0.181671505143, 0.0269179955966],
    ("qs", "newey-west", True): [0.282352582965, 0.18275790281, 0.0293925929596],
}


def sample(n=80, k=4, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(n), rng.normal(size=(n, k - 1)).cumsum(axis=0)])
    return X @ rng.normal(size=k) + rng.normal(size=n) * (1 + np.arange(n) / n), X


def explosive(n=400):
    y = numerics.arma_filter(np.random.default_rng(1).normal(size=n), phi=1.05)
    return y[3:], np.column_stack([np.ones(n - 3), numerics.lagged(y, 3)])


def exact_fit(y, X):
    """Coefficients and standard errors by elimination in rational arithmetic."""
    n, k = X.shape
    data = np.vectorize(Fraction)(np.column_stack([X, y]))
    a = data.T @ data
    for p in range(k):
        pivot, column, row = a[p, p], a[:, p].copy(), a[p].copy()
        a -= np.outer(column, row) / pivot
        a[p], a[:, p], a[p, p] = row / pivot, -column / pivot, 1 / pivot
    return a[:k, k].astype(float), np.sqrt((np.diag(a)[:k] * a[k, k] / (n - k)).astype(float))


@pytest.mark.parametrize("errors", ["ordinary", "hc0", "hc1", "hc2", "hc3", "hac"])
def test_ols_agrees_with_statsmodels(errors):
    y, X = sample()
    keywords = {"maxlags": 3, "use_correction": True} if errors == "hac" else None
    kind = "nonrobust" if errors == "ordinary" else errors.upper()
    theirs = sm.OLS(y, X).fit(cov_type=kind, cov_kwds=keywords)
    ours = numerics.ols(y, X, errors, bandwidth=3)
    wanted = theirs.params, theirs.bse, theirs.tvalues, theirs.resid, theirs.ssr
    for value, right in zip(ours, (*wanted, theirs.cov_params(), theirs.df_resid), strict=True):
        assert_allclose(value, right, rtol=1e-8)
    several = numerics.ols(np.column_stack([y[::-1], y, y]), X, errors, bandwidth=3)
    assert_allclose(several.t[:, 2], ours.t)
    assert_allclose(several.residuals[:, 1], ours.residuals)
    assert_allclose(several.cov[1], ours.cov)


@pytest.mark.parametrize("case", SANDWICH)
def test_hac_errors_agree_with_r(case):
    t = np.arange(1.0, 61)
    X = np.column_stack([t**0, np.sin(t * t / 7) + t / 30, 10 * np.cos(t / 3)])
    y = np.sin(t / 2) + np.cos(t * t / 5) + X[:, 1]
    assert_allclose(numerics.ols(y, X, "hac", *case).se, SANDWICH[case], rtol=1e-9)


@pytest.mark.parametrize("gap", [1, 1e-1, 1e-2, 1e-3, 1e-6])
def test_nearly_collinear_data_keep_their_digits(gap):
    y, X = sample(40)
    X[:, 3] = X[:, 2] + gap * X[:, 3]
    coef, se = exact_fit(y, X)
    assert_allclose(numerics.ols(y, X).t, coef / se, rtol=1e-8)


def test_explosive_data_keep_their_digits():
    y, X = explosive()
    coef, se = exact_fit(y, X)
    assert_allclose(numerics.ols(y, X).t, coef / se, rtol=1e-6)
    assert_allclose(numerics.nested_ols(y, X).t[-1], coef / se, rtol=1e-6)
    assert_allclose(numerics.recursive_ols(y, X).t[-1], coef / se, rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e9, 1e200])
def test_units_do_not_matter(unit):
    y, X = sample()
    for errors in ("ordinary", "hac"):
        assert_allclose(numerics.ols(y * unit, X, errors).t, numerics.ols(y, X, errors).t)
        assert_allclose(numerics.ols(y, X * unit, errors).t, numerics.ols(y, X, errors).t)


def test_a_perfect_fit_has_no_t_ratio_and_no_regressors_leave_y():
    y, X = sample()
    fit = numerics.ols(X @ [0.1, 0.7, 0, 0], X)
    assert fit.ssr == 0 and not fit.residuals.any() and np.isnan(fit.t).all()
    assert_allclose(numerics.ols(y, X[:, :0]).residuals, y)


@pytest.mark.parametrize("fit", ["ols", "nested_ols", "recursive_ols", "break_ols"])
def test_bad_data_are_refused(fit):
    y, X = sample()
    more = (np.ones(80),) if fit == "break_ols" else ()
    for cause, data in {
        "collinear": (y, np.column_stack([X, X @ [0.1, 0.7, 0.3, 0]])),
        "missing or infinite": (np.append(y[1:], np.nan), X),
        "differ in length": (y[1:], X),
        "more regressors": (y, np.random.default_rng(0).normal(size=(80, 81))),
        "shape": (y, X[None]),
    }.items():
        with pytest.raises(UnusableSeriesError, match=cause):
            getattr(numerics, fit)(*data, *more)


def test_each_nested_and_recursive_fit_is_the_plain_one():
    y, X = sample(30)
    X[:, 3] = np.arange(30) < 10  # the same as the constant at first
    nested, recursive = numerics.nested_ols(y, X), numerics.recursive_ols(y, X)
    for name in ("coef", "se", "t", "ssr"):
        for j in range(5):
            row = getattr(nested, name)[j]
            plain = getattr(numerics.ols(y, X[:, :j]), name)
            assert_allclose(row if name == "ssr" else row[:j], plain)
        assert np.isnan(getattr(recursive, name)[:11]).all()
        for t in range(11, 31):
            assert_allclose(getattr(recursive, name)[t], getattr(numerics.ols(y[:t], X[:t]), name))
    theirs = sm.stats.recursive_olsresiduals(sm.OLS(y, X).fit(), skip=11)[4]
    assert_allclose(recursive.residuals[11:], theirs[11:])
    assert np.isnan(recursive.residuals[:11]).all()


@pytest.mark.parametrize("data", [sample(40), explosive(300)])
@pytest.mark.parametrize("p", [1, 3])
def test_each_break_is_the_plain_fit(data, p):
    y, X = data
    fits, n = numerics.break_ols(y, X, X[:, :p]), len(y)
    assert np.isnan(fits.ssr[:p]).all() and np.isnan(fits.ssr[n - p + 1 :]).all()
    for date in range(p + 1, n - p + 1):
        plain = numerics.ols(y, np.column_stack([X, X[:, :p] * (np.arange(n) >= date)[:, None]]))
        assert_allclose(fits.t[date], plain.t[-p:], rtol=1e-7, atol=1e-9)
        assert_allclose(fits.se[date], plain.se[-p:], rtol=1e-7)
        assert_allclose(fits.ssr[date], plain.ssr, rtol=1e-8)


def test_compiled_code_gets_what_python_does():
    def statistics(y, X, kernel):
        return (
            numerics.ols(y[::2], X[::2, 1:]).t[0],
            numerics.ols(X[:, 2:], X[:, 1] > 0, errors="hac", kernel=kernel, bandwidth=2).se[0, 1],
            numerics.nested_ols(y, X).ssr[2],
            numerics.break_ols(y, X, X[:, 0], trim=0.1).t[40, 0],
        )

    y, X = sample()
    X, fast = (10 * X).astype(int), numba.njit(statistics)
    assert fast(y, X, "parzen") == statistics(y, X, "parzen")
    with pytest.raises(OptionError, match="kernel must be one of 'bartlett'"):
        fast(y, X, "daniell")
    with pytest.raises(UnusableSeriesError, match="differ in length"):
        fast(y[:50], X, "qs")


@pytest.mark.parametrize("data", [sample(), explosive()])
def test_the_triangular_factor_is_that_of_qr(data):
    both = np.column_stack(data[::-1])
    r = np.empty((5, 5))
    assert triangular_factor(both.T.copy(), r, np.empty(5)) == 0
    assert_allclose(np.diag(r), np.abs(np.diag(np.linalg.qr(both, mode="r"))), rtol=1e-6)


def blocks_of_regressors():
    rng = np.random.default_rng(7)
    Z = rng.normal(size=(90, 3))
    return Z[:, 0] + rng.standard_t(5, 90), numerics.trend_terms(90, "ct"), Z


def test_a_tuple_of_arrays_stands_for_their_columns():
    y, X, Z = blocks_of_regressors()
    joined = numerics.ols(np.c_[y, Z[:, 2]], np.c_[X, Z[:, :2]])
    apart = numerics.ols((y, Z[:, 2]), (X, (Z[:, 0], Z[:, 1:2], Z[:, :0])))
    for ours, expected in zip(apart, joined, strict=True):
        np.testing.assert_array_equal(ours, expected)
    with pytest.raises(ValueError, match="differ in length"):
        numerics.ols(y, (X, Z[1:]))


@pytest.mark.parametrize(("errors", "name"), [("ordinary", "nonrobust"), ("hc3", "HC3")])
def test_walds_statistic_is_statsmodels_however_the_regressors_are_mixed(errors, name):
    y, X, Z = blocks_of_regressors()
    theirs = sm.OLS(y, np.c_[X, Z]).fit(cov_type=name)
    expected = theirs.wald_test(np.eye(5)[2:], use_f=False, scalar=True).statistic
    test = numerics.wald_test(y, X, Z, errors)
    assert test.statistic == pytest.approx(expected, 1e-10)
    assert test.r2 == pytest.approx(1 - theirs.ssr / sm.OLS(y, X).fit().ssr, 1e-10)
    assert test.sigma == pytest.approx(theirs.scale**0.5, 1e-10)
    nearly_alike = Z[:, :1] + Z * [0, 1e-8, 1e-8]
    assert numerics.wald_test(y, X, nearly_alike, errors).statistic == pytest.approx(expected, 1e-6)


def test_reduced_rank_solves_the_eigenvalue_problem():
    y, Z, X = blocks_of_regressors()
    Y = np.c_[y, np.random.default_rng(8).normal(size=90)]
    R0, R1 = (part - Z @ np.linalg.lstsq(Z, part)[0] for part in (Y, X))
    problem = np.linalg.solve(R1.T @ R1, R1.T @ R0) @ np.linalg.solve(R0.T @ R0, R0.T @ R1)
    found = numerics.reduced_rank(Y, X, Z)
    np.testing.assert_allclose(found.eigenvalues, np.sort(np.linalg.eigvals(problem).real)[:0:-1])
    np.testing.assert_allclose(problem @ found.vectors.T, found.vectors.T * found.eigenvalues)
    np.testing.assert_allclose(found.statistics, -90 * np.log1p(-found.eigenvalues), 1e-13)
