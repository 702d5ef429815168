import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg
from statsmodels.tsa.vector_ar.var_model import VARProcess

from simstudy import Param, Sample, batched, compiled, dgp
from simstudy.core.errors import OptionError
from simstudy.core.protocol import resolve
from tests.dgp.test_processes import assert_moments, generators, many, stationary

COEFS = np.array([[[0.5, 0.3], [-0.2, 0.9]], [[0.2, -0.1], [0.1, -0.3]]])
COV = np.array([[2, -0.7], [-0.7, 1]])


def own_walk(rng, n, step=1):
    return Sample(step * rng.normal(size=n).cumsum(), {"step": step})


@batched
def own_pair_of_series(rngs, n):
    return np.array([rng.normal(size=(n, 2)) for rng in rngs])


def theory(coefs, cov):
    return VARProcess(coefs, None, cov)


def stacked_covariance(coefs, cov, n):
    lagged = theory(coefs, cov).acf(n)
    return np.block(
        [[lagged[s - t] if s >= t else lagged[t - s].T for t in range(n)] for s in range(n)]
    )


@pytest.mark.parametrize("innovations", ["normal", "t9", dgp.GARCH(0.1, 0.5)])
def test_a_var_is_stationary_from_its_first_point(innovations):
    rows = many(dgp.var, 10_000, n=4, coefs=COEFS, cov=COV, mean=(1, 5), innovations=innovations)
    assert_moments(rows.reshape(-1, 8), np.tile([1, 5], 4), stacked_covariance(COEFS, COV, 4))


@given(st.integers(1, 4), st.integers(1, 3), st.integers(0, 10**6))
def test_any_stable_var_has_exactly_its_covariances_and_responses(k, lags, seed):
    rng = np.random.default_rng(seed)
    coefs, root = rng.uniform(-1, 1, (lags, k, k)) / (k * lags), rng.normal(size=(k, k + 2))
    cov, size = root @ root.T, (3 + lags) * k

    class EachInTurn(dgp.Normal):
        def draw(self, rngs, size):
            return np.eye(size)

    rows = dgp.var([rng] * size, 3, coefs, cov, innovations=EachInTurn()).reshape(size, -1)
    assert_allclose(rows.T @ rows, stacked_covariance(coefs, cov, 3), atol=1e-9)
    truths, known = dgp.var.truths(3, coefs, cov, horizon=6), theory(coefs, cov)
    assert_allclose(truths["irf"], known.orth_ma_rep(6).ravel(), atol=1e-12)
    assert_allclose(truths["reduced_irf"], known.ma_rep(6).ravel(), atol=1e-12)
    assert truths["unit_irf"][0, k - 1, k - 1] == 1
    assert truths["coef"][lags, 0, k - 1] == coefs[-1, 0, -1]


def test_a_var_follows_the_units_of_its_series():
    units = np.array([1e-6, 1e6])
    scaled = dgp.var(generators(2), 9, COEFS * units[:, None] / units, COV * np.outer(units, units))
    assert_allclose(scaled / units, dgp.var(generators(2), 9, COEFS, COV), rtol=1e-9)


def test_error_correction_follows_its_recursion():
    alpha, beta = np.array([[-0.3, 0], [0.1, -0.4], [0, 0]]), np.array([[1, 0], [-1, 1], [0, -2]])
    gamma, cov = [0.2 * np.eye(3), 0.1 * np.eye(3, k=1)], np.eye(3) + 0.5
    y = [np.array([1.0, 2, 3])] * 3
    for e in np.random.default_rng(2).normal(size=(30, 3)) @ linalg.cholesky(cov):
        short_run = gamma[0] @ (y[-1] - y[-2]) + gamma[1] @ (y[-2] - y[-3])
        y.append(y[-1] + 0.1 + alpha @ beta.T @ y[-1] + short_run + e)
    process = dgp.cointegrated.using(n=30, alpha=alpha, beta=beta, gamma=gamma, cov=cov)
    assert_allclose(process(np.random.default_rng(2), drift=0.1, start=(1, 2, 3)), y[3:])
    assert process.truths()["rank"] == 2


@pytest.mark.parametrize("rank", range(4))
def test_a_rank_leaves_that_many_stationary_directions(rank):
    last = many(dgp.cointegrated, 400, n=400, k=3, rank=rank, speed=0.5)[:, -1]
    assert (np.linalg.eigvalsh(np.cov(last.T)) < 20).sum() == rank
    assert dgp.cointegrated.truths(n=9, k=3, rank=rank)["rank"] == rank


def test_a_regression_joins_independent_processes():
    process = dgp.regression.using(x=dgp.ar.using(phi=0.5), errors=dgp.ma.using(theta=0.8))
    y, X = many(process, 5000, n=3, beta=(2, -1), intercept=4)
    parts = np.hstack([y - X @ [2, -1], X[..., 0], X[..., 1]])
    x, u = stationary([0.5], [], 3), stationary([], [0.8], 3)
    assert_moments(parts, np.repeat([4, 0, 0], 3), linalg.block_diag(u, x, x))
    assert process.truths(n=3, beta=(2, -1)) == {"intercept": 0, "slope": 2, "slope2": -1}


def test_a_predictive_regression_has_its_moments_and_stambaughs_bias():
    process = dgp.predictive_regression.using(rho=0.8, beta=0.5, correlation=-0.6, sigma=2)
    y, X = many(process, n=100, intercept=1, sigma_x=3)
    x = X[..., 0]
    parts = np.c_[x[:, 0], y[:, 0] - 0.5 * x[:, 0], x[:, 1] - 0.8 * x[:, 0]]
    assert_moments(parts, [0, 1, 0], [[25, 0, 0], [0, 4, -3.6], [0, -3.6, 9]])
    x = x - x.mean(axis=1, keepdims=True)
    bias = ((x * y).sum(axis=1) / (x * x).sum(axis=1)).mean() - 0.5
    assert bias == pytest.approx(process.truths(n=100, sigma_x=3)["stambaugh_bias"], rel=0.1)
    assert dgp.predictive_regression(generators(1), 5, rho=1, start=7)[1][0, 0] == 7


@pytest.mark.parametrize(
    ("factor", "common"),
    [(None, np.zeros((2, 2))), (2, 4 * stationary([0.5], [], 2)), (own_walk, [[1, 1], [1, 2]])],
)
def test_a_panels_units_share_only_the_factor(factor, common):
    loadings = np.array([1, -0.5, 2] if factor else [1, 1, 1])
    rows = many(dgp.panel(dgp.ar, 3, factor, loadings), 4000, n=2, phi=0.5, mean=0)
    own = np.kron(stationary([0.5], [], 2), np.eye(3))
    assert_moments(rows.reshape(-1, 6), 0, own + np.kron(common, np.outer(loadings, loadings)))


@pytest.mark.parametrize(
    "process",
    [
        dgp.var.using(coefs=COEFS, cov=COV),
        dgp.var.using(coefs=COEFS, innovations=dgp.VarianceBreak(shocks="garch")),
        dgp.cointegrated.using(k=3, innovations="skewed"),
        dgp.predictive_regression.using(c=2),
        dgp.regression.using(beta=(1, 2), x=dgp.var.using(coefs=COEFS), errors=own_walk),
        dgp.regression.using(beta=(1, 2, 3), x=[dgp.random_walk, own_pair_of_series]),
        dgp.panel(dgp.level_break.using(shift=3), 4, factor=dgp.random_walk),
        dgp.panel(own_walk, 2, factor=0.5).using(step=2),
    ],
)
def test_a_replicate_depends_on_its_generator_alone_and_not_on_the_future(process):
    def joined(data):
        return np.concatenate([data[0][..., None], data[1]], -1) if type(data) is tuple else data

    process = pickle.loads(pickle.dumps(process))
    process.check(n=12)
    rows = joined(process(generators(3), n=12))
    assert_array_equal(rows, [joined(process(rng, n=12)) for rng in generators(3)])
    held = dgp.with_future(process, 4)
    sample, one = held(generators(3), n=12), held(generators(1)[0], n=12)
    assert_array_equal(joined(sample.data), rows)
    assert joined(sample.truth["future"]).shape == (3, 4, rows.shape[2])
    assert_array_equal(joined(one.truth["future"]), joined(sample.truth["future"])[0])
    assert held.truths(n=12).keys() == process.truths(n=12).keys()


def test_a_compiled_process_works_inside_others_as_the_plain_one_does():
    fast = compiled(own_walk)
    for build in (lambda inner: dgp.panel(inner, 2), lambda inner: inner):
        found = dgp.with_future(build(fast), 2)(generators(3), n=5)
        for row, rng in enumerate(generators(3)):
            expected = dgp.with_future(build(own_walk), 2)(rng, n=5)
            assert_allclose(found.data[row], expected.data)
            assert_allclose(found.truth["future"][row], expected.truth["future"])
    assert dgp.with_future(fast, 2)(generators(1)[0], n=5).data.shape == (5,)


def test_params_reach_a_process_inside_another():
    process = dgp.panel(dgp.ar.using(phi=Param("rho")), Param("N"), factor=Param("common"))
    resolved = resolve(process, {"rho": 0.5, "N": 3, "common": 1})
    assert repr(resolved) == "dgp.panel(dgp.ar.using(phi=0.5), units=3, factor=1, loadings=1)"
    assert resolved(generators(1), 7).shape == (1, 7, 3)


@pytest.mark.parametrize(
    ("process", "message"),
    [
        (dgp.var.using(coefs=COEFS, cov=[[1, 2], [2, 4]]), "cov is singular"),
        (dgp.var.using(coefs=COEFS, cov=[[1, 2], [2, 1]]), "negative variance"),
        (dgp.var.using(coefs=COEFS, cov=[[1, 0.5], [0, 1]]), "symmetric"),
        (dgp.var.using(coefs=COEFS, cov=np.eye(3)), "2 by 2"),
        (dgp.var.using(coefs=COEFS, mean=(1, 2, 3)), "each of the 2 series"),
        (dgp.var.using(coefs=[[0.7, 0.3], [0.3, 0.7]]), "no stationary distribution"),
        (dgp.var.using(coefs=[[1e9]], start=0), "explodes"),
        (dgp.var.using(coefs=[[0.5, 0.1], [0.2]]), "same length"),
        (dgp.var.using(coefs=np.hstack(COEFS)), "square matrix, or one for each lag"),
        (dgp.var.using(coefs=np.zeros((101, 101))), "at most 100 series"),
        (dgp.cointegrated.using(alpha=(0.2, 0), beta=(1, -1)), "explosive"),
        (dgp.cointegrated.using(alpha=(1, 1), beta=(1, -1)), "integrated twice"),
        (dgp.cointegrated.using(rank=0, gamma=np.eye(2)), "integrated twice"),
        (dgp.cointegrated.using(alpha=(-0.2, 0), beta=(1, -1), rank=0), "or else k, rank"),
        (dgp.cointegrated.using(alpha=[[-0.2, 0]], beta=[[1, -1]]), "a row for each series"),
        (dgp.regression.using(x=dgp.var.using(coefs=COEFS)), "2 regressors, and beta has 1"),
        (dgp.regression.using(errors=dgp.ar.using(phi=2)), "not stationary"),
        (dgp.regression.using(errors=dgp.cointegrated), "errors must give one series"),
        (dgp.regression.using(x=np.arange(50)), "x must be a process"),
        (dgp.predictive_regression.using(rho=0.5, correlation=1), "between -1 and 1"),
        (dgp.panel(dgp.regression, 3), r"not the pair \(y, X\)"),
        (dgp.panel(dgp.white_noise, 3, loadings=2), "need a factor"),
        (dgp.panel(dgp.white_noise, 10**6), "at most 10,000"),
    ],
)
def test_impossible_parameters_are_refused_without_drawing(process, message):
    with pytest.raises(OptionError, match=message):
        process.check(n=50)
