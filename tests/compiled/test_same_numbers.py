"""Code on which Numba alone would give other numbers than Python, or none."""

# ruff: noqa: NPY002
import itertools
import math
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.special
import statsmodels.api as sm
from scipy import stats

from simstudy import compiled
from tests.compiled.plain import Y, agrees, assert_alike

RNG = np.random.default_rng(3)


def list_of_zeros(rng, n):
    y = [0] * n
    for t in range(1, n):
        y[t] = 0.9 * y[t - 1] + rng.normal()
    y = np.array(y)
    return y[1:] @ y[:-1] / (y[:-1] @ y[:-1])


def test_floats_in_a_list_of_zeros_are_not_cut():
    function, rng = compiled(list_of_zeros), np.random.default_rng(0)
    assert np.mean([function(rng, 200) for _ in range(2000)]) == pytest.approx(0.892, abs=0.003)
    agrees(list_of_zeros, (RNG, 50), all_in_machine_code=True)


def lists_of_integers(y):
    table = [[0] * 2 for _ in range(3)]
    counted, started, flags = [0 for _ in range(3)], list(range(3)), [False] * 2
    table[1][0], counted[2], started[0], flags[1] = y[0], y[1], y[2], y[3]
    counted[0] += y[4]
    a, b = y[:2]
    return table, counted, started, flags, np.array([[a, b], [1, 0]])


def transposed(y):
    G = y[:4].copy().reshape(2, 2)
    G += G.T
    return G


def building(y):
    rows = [y[j : j + 3] for j in range(4)]
    return (
        np.zeros([len(y), 2]),
        np.squeeze(y[:, None]),
        abs(y),
        np.array(range(3)) + np.mean([1, 2.5]) + np.array(rows) - [1, 2, 3],
        np.hstack([0, y[:2], [1, 2]]),
        np.r_[1, -y[:2]],
        np.column_stack([range(3), y[:3]]),
        np.vstack(rows).std(axis=0, ddof=1),
        np.concatenate(rows)[[0, 5]],
        np.clip(np.arange(3), 0.5, 1.5).sum(),
        np.percentile(y, [2.5, 50]),
        [a * b for a, b in itertools.product(range(2), [0.5, 2])],
    )


def roots(y):
    A = np.array([[y[0], -1.0], [1, 0]])
    return np.abs(np.linalg.eigvals(A)).max(), abs(np.roots([1, y[0], 2])).min()


def imports(y):
    from math import erf

    import scipy.stats as st

    with np.errstate(divide="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {f"p{len(y):03d}": erf(y[0]) + st.norm.cdf(y[1])}


def halving(y, depth):
    return y[0] if depth == 0 else halving(y[1:], depth - 1) / 2


def containers(y):
    path, penalties = np.array([]), {"aic": 2, "bic": np.log(len(y))}
    rows = np.array([y[j : j + 2] for j in range(2)]).T
    for name, penalty in penalties.items():
        path = np.append(path, penalty * len(name))
    total = 0
    for value in y:
        total += value
    blocks = np.block([[rows.T], [np.eye(1), np.zeros((1, 1))]]) @ np.linalg.matrix_power(rows, 2)
    return {"path": path, "blocks": blocks, "sum": sum(penalties.values()), "total": total}


def several_labels(y):
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["shock", "h"])
    table = pd.DataFrame(y[:4].reshape(2, 2), index=pd.Index([1, 2], name="h"), columns=["a", "b"])
    return {"irf": pd.Series(y[:4], index=index), "table": table}


def laws(y):
    x, q = y[0], 0.3
    return (
        np.log(stats.chi2.cdf(1e-3, 14)),
        stats.f.cdf(1e-9, 3, 9) + stats.f.sf(abs(x), dfn=3, dfd=9) + stats.f.ppf(q, 3, 9),
        stats.norm.logpdf(y, 1, scale=np.exp(y)) + stats.norm.ppf(q) + stats.norm.logcdf(-40),
        stats.t.logpdf(y, df=4.5, loc=x) + stats.t.isf(q, 3) + stats.t.sf(x, 7),
        stats.chi2.pdf(y, 3) + stats.chi2.ppf(q, 2) + stats.gamma.cdf(y, 2, scale=3),
        scipy.special.gammaln(abs(x)) + scipy.special.digamma(3) + scipy.special.beta(2, q),
    )


def global_draws(n):
    np.random.randn()  # which leaves the second of a pair
    return (
        np.random.normal(1, 2) + np.random.rand() + np.random.uniform(-1, 1),
        np.random.standard_t(5) + np.random.randn(n, 2) + np.random.standard_normal((n, 2)),
        np.random.randint(n) + np.random.randint(-3, 300, size=n) + np.random.choice([-1, 1], n),
        np.random.choice(3, p=[0.2, 0.5, 0.3]) + np.random.permutation(n),
        np.random.multivariate_normal([0, 1], [[1, 0.5], [0.5, 2]], n),
    )


def own_draws(rng, n):
    seeded, old = np.random.default_rng(n), np.random.RandomState(n)
    return (
        rng.integers(n) + rng.integers(n, size=3) + rng.choice([1, 5], p=[0.5, 0.5]),
        rng.choice(n, 3, replace=False) + rng.choice(n, size=3, replace=True),
        rng.multivariate_normal(np.zeros(2), [[1, 0.5], [0.5, 2]]),
        stats.norm.rvs(1, 2, random_state=rng) + stats.t.rvs(4, size=3, random_state=rng),
        stats.chi2.rvs(3, scale=2, random_state=rng)
        + stats.gamma.rvs(2)
        + stats.f.rvs(3, 5, random_state=rng),
        seeded.normal() + old.normal() + old.gamma(2) + old.normal(),
    )


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        *((f, (Y,)) for f in (lists_of_integers, transposed, building, roots, imports, laws)),
        *((f, (Y,)) for f in (several_labels, containers)),
        (halving, (Y, 3)),
        (global_draws, (5,)),
        (own_draws, (RNG, 7)),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_common_code_is_machine_code_with_pythons_numbers(function, arguments):
    agrees(function, arguments, all_in_machine_code=True)


def test_outputs_with_several_labels_are_collected_from_a_batch():
    found = compiled(several_labels).on_batch(Y.reshape(4, 10))
    assert found["irf"].columns.names == ["shock", "h"]
    assert found["table"].columns.tolist() == [(1, "a"), (1, "b"), (2, "a"), (2, "b")]
    assert_alike(found["table"].to_numpy(), Y.reshape(4, 10)[:, :4])


def doubtful(y, rng, case, k):
    whole = np.zeros(2, dtype=int)
    y[1] += rng.normal()
    if case == 0:
        y[0] = np.median(np.array([np.nan, 1, 2]))
    elif case == 1:
        y[0] = pow(4, -k)
    elif case == 2:
        y[0] = (k << 61) + (k << 61) + (k << 61) + (k << 61) + (k << 70)
    elif case == 3:
        y[0] = rng.normal(0, -k)
    elif case == 4:
        whole[0] = y[0] * np.nan
    elif case == 5:
        y[0] = 1.5 / (k - 1.0)
    elif case == 6:
        y[0] = abs((-2.0 * k) ** 0.5)
    elif case == 7:
        y[0] = math.exp(1000 * k)
    elif case == 8:
        y[0] = (y[0] > -9) + (y[1] > -9)
    elif case == 9:
        y[:4].reshape(4, 1)[:] += y[:4].reshape(4, 1).T
    elif case == 10:
        y[0] = np.linalg.eigvals(np.array([[0, -1.0], [k, 0]]))[0] == 1j
    else:
        try:
            y[0] = y[99]
        except IndexError as error:
            y[0] = len(str(error))


def test_python_answers_where_machine_code_could_be_wrong():
    assert agrees(doubtful, *((Y, RNG, case, 1) for case in range(12))) == 12


def awkward_data(y):
    return np.histogram(y[:3], 5)[0], sorted(y)[2], np.nanmean(y), np.argsort(y)


def test_constant_data_ties_and_nan_are_treated_as_in_python():
    assert agrees(awkward_data, (np.ones(40),), (np.r_[Y[:3], np.nan, Y],)) == 1


def with_a_list(values, grow):
    if grow:
        values.append(1.5)
    return sum(values + values) / len(values)


def test_a_list_is_a_list_and_python_makes_any_change_to_it():
    assert agrees(with_a_list, ([1, 2.5], False), ([np.nan], False), ([0.5], True)) == 1


def float_as_an_end(y):
    return y[: len(y) / 2].sum()


def fraction_in_place(y):
    counts = np.arange(3)
    counts += y[:3]
    return counts


@pytest.mark.parametrize("function", [float_as_an_end, fraction_in_place])
def test_what_python_refuses_is_refused(function):
    with pytest.raises(TypeError):
        compiled(function)(Y)


def regression(y, X, constant):
    fit = sm.OLS(y, sm.add_constant(X) if constant else X).fit()
    return (
        (fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.resid, fit.fittedvalues, fit.ssr),
        (fit.rsquared, fit.rsquared_adj, fit.fvalue, fit.f_pvalue, fit.llf, fit.aic, fit.bic),
        (fit.nobs, fit.df_resid, fit.df_model, fit.mse_resid, fit.mse_total, fit.ess, fit.scale),
        (fit.conf_int(0.1), fit.cov_params()),
    )


def test_least_squares_is_that_of_statsmodels():
    X = np.random.default_rng(1).normal(size=(40, 2))
    dummies = np.column_stack([X[:, 0] > 0, X[:, 0] <= 0, X[:, 1]]) * 1.0
    full = [(Y, X, True), (Y, X, False), (Y, dummies, False), (Y, sm.add_constant(X), True)]
    agrees(regression, *full, all_in_machine_code=True)
    assert agrees(regression, (Y, dummies, True), (Y, X * np.nan, True)) == 2
