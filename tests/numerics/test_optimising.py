import math

import numba
import numpy as np
import pytest
import statsmodels.api as sm
from arch import arch_model
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.tools.numdiff import approx_hess_cs

from benchmarks.accuracy import likelihoods
from benchmarks.speed.likelihoods import BOUNDS, loss, returns
from simstudy import SimstudyError, compiled
from simstudy.numerics import minimize, minimize_scalar, root
from studies import volatility

FREE = (None, None)


def powell_singular(x):
    a, b, c, d = x
    return (a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4


def brown_badly_scaled(x):
    return (x[0] - 1e6) ** 2 + (x[1] - 2e-6) ** 2 + (x[0] * x[1] - 2) ** 2


def beale(x):
    return sum((c - x[0] * (1 - x[1] ** i)) ** 2 for i, c in enumerate([1.5, 2.25, 2.625], 1))


def bowl(x):
    return np.sum((x - 1) ** 2)


MINIMA = {
    "Rosenbrock": (optimize.rosen, [-1.2, 1], None, [1, 1]),
    "in 20 dimensions": (optimize.rosen, np.zeros(20), None, np.ones(20)),
    "Brown": (brown_badly_scaled, [1, 1], None, [1e6, 2e-6]),
    "Beale": (beale, [1, 1], None, [3, 0.5]),
    "tiny values": (lambda x: 1e-20 * (1 + optimize.rosen(x)), [-1.2, 1], None, [1, 1]),
    "a huge parameter": (lambda x: (x[0] / 1e12 - 1) ** 2, 0, None, [1e12]),
    "a tiny parameter": (lambda x: (x[0] * 1e12 - 1) ** 2 + 1, 0, None, [1e-12]),
    "from the minimum": (bowl, [1, 1], None, [1, 1]),
    "from a maximum on a bound": (lambda x: -(x[0] ** 2), 0, [(0, 1)], [1]),
    "from outside the bounds": (bowl, [9, -9], [(2, 3), (-np.inf, None)], [2, 1]),
    "from an infeasible point": (lambda x: x[0] - math.log(x[0]), 0, [(0, None)], [1]),
    "from a plateau": (lambda x: 1 + (np.exp(x[0]) - np.e) ** 2, -60, None, [1]),
    "a corner": (np.sum, [2, 2], [(1, 3)] * 2, [1, 1]),
    "a fixed parameter": (optimize.rosen, [0, 0], [(0.5, 0.5), FREE], [0.5, 0.25]),
    "a wall": (lambda x: bowl(x) if x.sum() < 1 else np.inf, [0, 0.3], None, [0.5, 0.5]),
    "a wall of -inf": (lambda x: bowl(x) if x[0] < 0.5 else -np.inf, 0, None, [0.5]),
    "a penalty": (lambda x: bowl(x) if x.sum() < 1 else 1e10, [0, 0.3], None, [0.5, 0.5]),
    "a curved kink": (lambda x: 10 * abs(x[1] - x[0] ** 2) + bowl(x[:1]), [-1, 1], None, [1, 1]),
    "a kink and a bound": (lambda x: np.abs(x - 1).sum(), [0, 3], [FREE, (2, 4)], [1, 2]),
}


@pytest.mark.parametrize("name", MINIMA)
def test_known_minima(name):
    f, start, bounds, expected = MINIMA[name]
    fit = minimize(f, start, bounds=bounds)
    assert fit.converged
    np.testing.assert_allclose(fit.x, expected, rtol=1e-5)
    assert fit.fun == f(fit.x)


@pytest.mark.parametrize(
    ("f", "start", "least"),
    [
        (powell_singular, [3, -1, 0, 1], 0),
        (lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, [0, 0], 0),  # a saddle
        (lambda x: 1 + (x[0] * x[1] - 2) ** 2, [1, 3], 1),
        (lambda x: 1 + (x[0] - 1) ** 2, [0, 7], 1),
        (lambda x: np.abs(x).max(), [1, 2, 3, 4], 0),
        (lambda x: np.float32(1 + optimize.rosen(x)), [-1.2, 1], 1),
    ],
)
def test_saddles_flat_directions_and_noise(f, start, least):
    fit = minimize(f, start)
    assert fit.converged
    assert fit.fun == pytest.approx(least, abs=1e-10)


@pytest.mark.parametrize(
    ("f", "start"),
    [
        (lambda x: np.nan, [0, 0]),
        (lambda x: -x[0], 0),
        (lambda x: -x @ x, [1, 1]),
        (lambda x: np.log(x[0]) + x[1] ** 2, [1, 1]),
        (lambda x: np.log(abs(x[0] - 0.3)), 1),
        (lambda x: np.exp(-x[0]), 0),
        (lambda b: np.logaddexp(0, [b[0] - b[1], -b[0] - 2 * b[1]]).sum(), [0, 0]),
    ],
)
def test_no_minimum_is_no_convergence(f, start):
    fit = minimize(f, start)
    assert not fit.converged
    assert np.isnan(fit.hessian).all()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 8), st.integers(0, 10**6))
def test_bounded_least_squares_in_any_units(k, seed):
    rng = np.random.default_rng(seed)
    X, y, units = rng.normal(size=(30, k)), rng.normal(size=30), 10.0 ** rng.integers(-6, 7, k)
    low, high = rng.choice([-np.inf, -0.1, 0], k), rng.choice([0.05, np.inf], k)

    def squares(b):
        assert ((low * units <= b) & (b <= high * units)).all()
        return np.sum((y - X @ (b / units)) ** 2)

    fit = minimize(squares, np.zeros(k), bounds=np.column_stack([low * units, high * units]))
    assert fit.converged
    exact = optimize.lsq_linear(X, y, (low, high), "bvls").x
    np.testing.assert_allclose(fit.x / units, exact, atol=1e-6)
    np.testing.assert_allclose(fit.hessian * np.outer(units, units), 2 * X.T @ X, atol=0.05)


def test_least_absolute_deviations_match_the_linear_programme():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(100, 6)), rng.standard_t(3, 100)
    exact = -optimize.linprog(-y, A_eq=X.T, b_eq=np.zeros(6), bounds=(-1, 1)).fun
    fit = minimize(lambda b: np.abs(y - X @ b).sum(), np.zeros(6))
    assert fit.converged
    assert fit.fun == pytest.approx(exact, rel=1e-9)
    assert np.isnan(fit.hessian).all()


CASES = likelihoods.cases(np.random.default_rng(1))


@pytest.mark.parametrize("name", CASES)
def test_likelihoods_reach_scipys_best(name):
    is_as_good, converged, calls = likelihoods.trial(CASES[name])
    assert is_as_good and converged
    assert calls < 60 * len(CASES[name].start)


@pytest.mark.parametrize("name", ["GARCH", "GARCH in decimals", "ARMA(1,1)", "Whittle"])
def test_standard_errors_match_complex_steps(name):
    f, start, args, bounds = CASES[name]
    fit = minimize(f, start, args, bounds)
    exact = approx_hess_cs(np.ones(len(start)), lambda u: f(u * fit.x, *args), 1e-5)
    relative = fit.hessian * np.outer(fit.x, fit.x)
    np.testing.assert_allclose(*(np.diag(np.linalg.inv(h)) for h in (relative, exact)), rtol=2e-3)


def test_logit_matches_statsmodels():
    f, start, args, _ = CASES["logit, 15 regressors"]
    fit, theirs = minimize(f, start, args), sm.Logit(*args).fit(disp=False)
    np.testing.assert_allclose((fit.x - theirs.params) / theirs.bse, 0, atol=1e-5)
    np.testing.assert_allclose(np.sqrt(np.diag(np.linalg.inv(fit.hessian))), theirs.bse, rtol=1e-4)


def test_a_minimum_of_zero_by_cancellation_has_its_hessian():
    assert minimize(lambda x: 1 - np.cos(x[0]), 1).hessian.item() == pytest.approx(1, rel=1e-4)


def test_the_function_may_change_its_argument_and_the_start_is_left_alone():
    def spoiling(x):
        x -= 1
        return x @ x

    start = np.zeros(2)
    np.testing.assert_allclose(minimize(spoiling, start, bounds=[(0.5, 2)] * 2).x, 1)
    assert not start.any()


@pytest.mark.parametrize("kind", [KeyError, ValueError, KeyboardInterrupt])
def test_an_exception_ends_the_search(kind):
    calls = []

    def failing(x):
        calls.append(x)
        if len(calls) == 5:
            raise kind("mine")
        return bowl(x)

    with pytest.raises(kind, match="mine"):
        minimize(failing, [0, 0])
    assert len(calls) == 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minimize(bowl, []), "x0"),
        (lambda: minimize(bowl, [np.nan]), "x0"),
        (lambda: minimize(bowl, [[0, 1]]), "x0"),
        (lambda: minimize(bowl, [0, 0], bounds=[(0, 1)]), "bounds"),
        (lambda: minimize(bowl, [0, 0], bounds=(0, 1)), "bounds"),
        (lambda: minimize(bowl, [0], bounds=[(1, 0)]), "bounds"),
        (lambda: minimize(bowl, [0], bounds=[(np.nan, 0)]), "bounds"),
        (lambda: minimize(lambda x: x, [0, 0]), "one real number"),
        (lambda: minimize(lambda x: None, [0]), "one real number"),
        (lambda: minimize_scalar(abs, 0, np.inf), "finite"),
        (lambda: root(abs, 1, 0), "low at most high"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(SimstudyError, match=message):
        call()


@pytest.mark.parametrize(
    ("f", "low", "high", "expected"),
    [
        (lambda x: np.cosh(x - 0.3), -1, 2, 0.3),
        (lambda x: abs(x - 0.3) ** 0.5, 0, 1, 0.3),
        (lambda x: math.log(x) + 1e-9 / x, 0, 1, 1e-9),
        (lambda x: np.cosh(x - 1e9), 1e9 - 1, 1e9 + 2, 1e9),
        (lambda x: 1 + x * x + 0.5 * x * (x * x - 1), -4 / 3, 4 / 3, (7**0.5 - 2) / 3),
        (lambda x: 1 + x**4 + 0.1 * x * (x * x - 1), -4, 4, optimize.brentq(
            lambda x: 4 * x**3 + 0.3 * x * x - 0.1, 0, 1)),  # level neighbours about 0
        (lambda x: (x - 0.31) ** 2 if 0.3 < x < 0.32 else np.nan, 0, 1, 0.31),
        (lambda x: np.cos(x) + x / 100, -4, 4, -np.pi - np.arcsin(0.01)),  # the deeper valley
    ],
)  # fmt: skip
def test_scalar_minima(f, low, high, expected):
    fit = minimize_scalar(f, low, high)
    assert fit.converged
    assert fit.x == pytest.approx(expected, rel=1e-6, abs=0)


def test_scalar_minimum_at_an_end_or_nowhere():
    assert minimize_scalar(np.exp, 0, 1) == (0, 1, True)
    assert minimize_scalar(np.negative, 0.1, 0.7) == (0.7, -0.7, True)
    assert minimize_scalar(np.exp, 0, 0) == (0, 1, True)
    assert not minimize_scalar(np.log, 0, 1).converged
    assert not minimize_scalar(lambda x: np.inf, 0, 1).converged


@pytest.mark.parametrize(
    ("f", "low", "high", "expected"),
    [
        (lambda x: x * x - 2, 0, 5, 2**0.5),
        (lambda x: stats.chi2.sf(x, 3) - 1e-30, 0, 500, stats.chi2.isf(1e-30, 3)),
        (np.log, 0, 3, 1),
        (lambda x: np.cbrt(x - 0.3), 0, 1, 0.3),
        (lambda x: x - 1e-15, -1, 1e9, 1e-15),
        (lambda x: x - 1, 0, 1, 1),
    ],
)
def test_roots(f, low, high, expected):
    found = root(f, low, high)
    assert found.converged
    assert found.x == pytest.approx(expected, rel=1e-13, abs=0)


def test_what_is_no_root():
    assert np.isnan(root(np.exp, 0, 1).x)
    assert not root(np.exp, 0, 1).converged
    assert not root(np.tan, 1, 2).converged
    assert not root(lambda x: np.nan if 0.2 < x < 0.8 else x - 0.5, 0, 1).converged
    jump = root(lambda x: x + np.sign(x - 0.3) - 0.1, -1e9, 1e9)
    assert not jump.converged
    assert jump.x == pytest.approx(0.3)


def shifted(x, y, power, name):
    return np.sum(np.abs(y - x) ** power) + len(name)


def balance(x, y):
    return np.tanh(y - x).sum()


def all_three(y):
    v = np.var(y)
    fit = minimize(loss, [0.1 * v, 0, 0.8], (y, v), [(1e-8, None), (0, 1), (0, np.inf)])
    same = minimize(loss, (v, 0, 0.5), args=(y, v), bounds=BOUNDS)
    centre = minimize_scalar(shifted, -1, 1, (y, 4, "name"))
    return fit.x, fit.hessian, same.fun, centre.x, root(balance, -1, 1, y).x, fit.converged


def test_compiled_code_gives_the_same():
    y = returns(np.random.default_rng(2), 1)[0]
    for ours, plain in zip(compiled(all_three)(y), all_three(y), strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-5)


def test_an_exception_passes_through_machine_code():
    @numba.njit
    def failing(x, limit):
        if x[0] > limit:
            raise KeyError("too far")
        return (x[0] - 5) ** 2

    @numba.njit
    def fit(limit):
        return minimize(failing, np.zeros(1), (limit,)).x[0]

    with pytest.raises(KeyError, match="too far"):
        fit(1.0)
    assert fit(100.0) == pytest.approx(5)


def test_the_volatility_study_fits_as_arch_does():
    y = returns(np.random.default_rng(3), 1)[0]
    x, _, sandwich = volatility.fit_garch(y)
    theirs = arch_model(y).fit(disp="off", backcast=np.mean((y - x[0]) ** 2), tol=1e-10)
    # arch holds the presample variance fixed, where the study lets it move with the mean.
    np.testing.assert_allclose((x - theirs.params) / sandwich, 0, atol=0.02)
    np.testing.assert_allclose(sandwich, theirs.std_err, rtol=0.01)
