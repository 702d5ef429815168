import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize
from statsmodels.stats.stattools import durbin_watson

from simstudy import Param, numerics
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import LAD, OLS, TLS
from simstudy.numerics.svd import singular_values

LINES = [OLS(), OLS(errors="hc3"), OLS(errors="hac"), LAD(), TLS()]


def sample(n=60, k=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(2, 3, (n, k))
    return 1 + X @ np.linspace(0.5, 1, k) + rng.standard_t(4, n), X


def vector(outputs, end=""):
    names = ["intercept", "slope", *(f"slope{j}" for j in range(2, 20))]
    return np.array([outputs[name + end] for name in names if name in outputs])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("errors", ["ordinary", "hc0", "hc1", "hc2", "hc3", "hac"])
def test_least_squares_equals_statsmodels(errors, k, intercept):
    y, X = sample(k=k)
    ours = OLS(errors=errors, intercept=intercept, level=0.1)((y, X))
    theirs = sm.OLS(y, sm.add_constant(X) if intercept else X).fit(
        cov_type="nonrobust" if errors == "ordinary" else errors.upper(),
        cov_kwds={"maxlags": 3, "use_correction": True} if errors == "hac" else None,
        use_t=True,
    )
    expected = [theirs.params, theirs.bse, theirs.pvalues, *theirs.conf_int(0.1).T]
    for end, values in zip(["", "_se", "_pvalue", "_lower", "_upper"], expected, strict=True):
        assert_allclose(vector(ours, end), values, rtol=1e-8)
    assert_allclose(
        [ours[name] for name in ("statistic", "pvalue", "r2", "adjusted_r2")],
        [theirs.fvalue, theirs.f_pvalue, theirs.rsquared, theirs.rsquared_adj],
        rtol=1e-8,
    )
    assert ours["durbin_watson"] == pytest.approx(durbin_watson(theirs.resid))
    assert ours["sigma"] ** 2 == pytest.approx(theirs.scale)


def test_least_squares_keeps_its_digits_on_a_polynomial():
    x = np.arange(21.0)
    X = np.column_stack([x**power for power in range(1, 6)])
    assert_allclose(vector(OLS()((1 + X.sum(axis=1), X))), 1, rtol=1e-8)


def least_deviations(y, design):
    return -optimize.linprog(-y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=(-1, 1)).fun


@given(st.integers(0, 10**6), st.integers(8, 300), st.integers(1, 5), st.sampled_from([1, 3, 1e9]))
def test_least_deviations_equal_linear_programming_even_with_ties(seed, n, k, fineness):
    y, X = (np.round(part * fineness / 3) / fineness for part in sample(n, k, seed))
    design = np.column_stack([np.ones(n), X])
    assume(np.linalg.matrix_rank(design) == k + 1)
    deviations = np.abs(y - design @ vector(LAD()((y, X)))).sum()
    assert deviations == pytest.approx(least_deviations(y, design), rel=1e-9, abs=1e-9)


def test_least_deviations_have_the_standard_errors_of_statsmodels():
    y, X = sample(n=101)
    theirs = sm.QuantReg(y, sm.add_constant(X)).fit(vcov="iid", p_tol=1e-10, max_iter=10_000)
    assert_allclose(vector(LAD(errors="ordinary")((y, X)), "_se"), theirs.bse, rtol=1e-4)


def test_least_deviations_ignore_how_far_an_outlier_lies():
    y, X = sample()
    y[7] = 1e3
    near = LAD()((y, X))
    y[7] = 1e13
    assert_allclose(vector(LAD()((y, X))), vector(near), rtol=1e-9)
    assert_allclose(vector(LAD()((y, X)), "_se"), vector(near, "_se"), rtol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("k", "ratio"), [(1, 1), (1, 9), (4, 0.25)])
def test_total_least_squares_is_the_last_singular_vector(k, ratio, intercept):
    y, X = sample(k=k)
    points = np.column_stack([X, y / ratio**0.5])
    normal = np.linalg.svd(points - intercept * points.mean(axis=0))[2][-1]
    slopes = -normal[:-1] / normal[-1] * ratio**0.5
    expected = [y.mean() - X.mean(axis=0) @ slopes, *slopes] if intercept else slopes
    assert_allclose(vector(TLS(ratio=ratio, intercept=intercept)((y, X))), expected, rtol=1e-9)


def test_total_least_squares_errors_are_near_the_jackknife():
    y, X = sample(n=500, k=2)
    kept = np.array([np.delete(np.arange(500), t) for t in range(500)])
    jackknife = np.sqrt(499 * vector(TLS()((y[kept], X[kept]))).var(axis=1))
    assert_allclose(vector(TLS()((y, X)), "_se"), jackknife, rtol=0.01)


@pytest.mark.parametrize(
    ("line", "spread", "blur"),
    [(OLS(), 0, 0), (OLS(errors="hc3"), 1, 0), (LAD(), 0, 0), (LAD(), 1, 0), (TLS(), 0, 1)],
)
def test_intervals_cover_under_their_own_assumptions(line, spread, blur):
    x, e, u = np.random.default_rng(1).normal(size=(3, 4000, 200))
    fitted = line((2 * x + e * (1 + spread * np.abs(x)), x + blur * u))
    covered = (fitted["slope_lower"] < 2) & (fitted["slope_upper"] > 2)
    assert covered.mean() == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("line", LINES)
def test_a_batch_equals_its_rows_and_isolates_failures(line):
    y, X = map(np.stack, zip(*(sample(37, 2, seed) for seed in range(7)), strict=True))
    y[1, 4], X[2, 5, 1], y[3], X[4, :, 1] = np.nan, np.inf, 5, 3 * X[4, :, 0] + 1
    batch = line((y, X))
    causes = ["position 4", "position 5 of column 1", "constant", "collinear"]
    for row, cause in enumerate(causes, 1):
        assert cause in batch["failure"][row]
        with pytest.raises(UnusableSeriesError, match=cause):
            line((y[row], X[row]))
    for row in (0, 5, 6):
        alone = line((y[row], X[row]))
        assert alone == {name: batch[name][row] for name in alone}


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize(("scale", "level"), [(1e-170, 0), (1e170, 0), (1, 1e9)])
def test_units_and_levels_leave_slopes_alone(line, scale, level):
    y, X = sample()
    plain, moved = line((y, X)), line((scale * y + level, scale * X + level))
    for end in ("", "_se"):
        assert_allclose(vector(moved, end)[1:], vector(plain, end)[1:], rtol=1e-5)


@pytest.mark.parametrize("line", LINES)
def test_a_perfect_fit_has_coefficients_without_error(line):
    x = np.linspace(0, 1, 30)
    fitted = line((1 + 2 * x, x))
    assert_allclose(vector(fitted), [1, 2])
    assert (fitted["slope_se"], fitted["pvalue"]) == (0, 0)


def test_a_vertical_line_is_a_failure():
    with pytest.raises(UnusableSeriesError, match="vertical"):
        TLS()(([5, -5, 5, -5], [1, 1, -1, -1]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.arange(9.0), r"the pair \(y, X\)"),
        ((np.arange(9.0), np.ones((2, 9))), "X must have that shape"),
        (([1, 2], [3, 5]), "at least 3 points"),
        (([1, 2, 4], ["a", "b", "c"]), "not a series of numbers"),
        ((pd.Series([1, 2, 4]), pd.Series([1, 3, 2], index=[2, 1, 0])), "different indexes"),
    ],
)
def test_bad_data_are_named(data, message):
    with pytest.raises(UnusableSeriesError, match=message):
        OLS()(data)


@pytest.mark.parametrize(
    "bad", [{"errors": "HC4"}, {"level": 0.95}, {"lags": 4}, {"lags": -1}, {"kernel": "qs"}]
)
def test_bad_options_are_refused(bad):
    with pytest.raises(OptionError):
        OLS(**bad)
    OLS(**{name: Param(name) for name in bad})


@pytest.mark.parametrize("kernel", ["bartlett", "parzen", "qs"])
@pytest.mark.parametrize("lags", [4.5, "andrews", "newey-west"])
@pytest.mark.parametrize("prewhiten", [False, True])
def test_hac_options_are_those_of_numerics(kernel, lags, prewhiten):
    y, X = sample()
    ours = OLS(errors="hac", lags=lags, kernel=kernel, prewhiten=prewhiten)((y, X))
    fit = numerics.ols(y, sm.add_constant(X), "hac", kernel, lags, prewhiten)
    assert_allclose(vector(ours, "_se"), fit.se, rtol=1e-9)
    if isinstance(lags, str) and not prewhiten:
        lags = numerics.automatic_bandwidth(X * fit.residuals[:, None], kernel, lags)
    assert prewhiten or ours["lags"] == pytest.approx(lags)


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (3, 7)])
def test_singular_values_and_vectors_are_those_of_lapack(shape):
    rows, values = np.random.default_rng(0).normal(size=shape), np.empty(shape[0])
    _, wanted, vectors = np.linalg.svd(rows, full_matrices=False)
    singular_values(rows, values)
    assert_allclose(values, wanted)
    assert_allclose(np.abs(rows), np.abs(vectors) * wanted[:, None])
