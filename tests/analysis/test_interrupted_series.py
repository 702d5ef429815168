"""The shipped study's process and methods, against statsmodels and dense matrices."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.linalg import toeplitz
from scipy.optimize import minimize_scalar

from simstudy import shipped
from simstudy.numerics.compiled.verdicts import as_python


@pytest.fixture(scope="module")
def its():
    with as_python():
        yield SimpleNamespace(**runpy.run_path(str(shipped.STUDIES / "interrupted_series.py")))


def design(n):
    time = np.arange(n)
    return np.c_[np.ones(n), time, time >= n // 2, np.maximum(time - n // 2, 0)]


def correlations(rho, n):
    return toeplitz(rho ** np.arange(n))


def test_the_process_has_its_changes_and_stationary_errors(its):
    rng = np.random.default_rng(1)
    y = np.array([its.interrupted(rng, 6, 0.6, 1, 0.5) for _ in range(4000)])
    np.testing.assert_allclose(y.mean(axis=0), [0, 0, 0, 1, 1.5, 2], atol=0.08)
    np.testing.assert_allclose(np.cov(y.T), correlations(0.6, 6) / (1 - 0.6**2), atol=0.14)


@pytest.mark.parametrize(("n", "rho"), [(12, 0), (25, 0.4), (96, 0.8)])
def test_the_four_methods(its, n, rho):
    y, X = its.interrupted(np.random.default_rng(n), n, rho, 1, 0.1), design(n)

    def deviance(rho):
        V = correlations(rho, n)
        determinants = np.linalg.slogdet(V)[1] + np.linalg.slogdet(X.T @ np.linalg.solve(V, X))[1]
        return determinants + (n - 4) * np.log(sm.GLS(y, X, V).fit().ssr)

    best = minimize_scalar(deviance, bounds=(-0.99, 0.99), options={"xatol": 1e-9}).x
    settled = its.prais_winsten(y)["autocorrelation"]
    fits = {
        its.ols: sm.OLS(y, X).fit(),
        its.newey_west: sm.OLS(y, X).fit(
            cov_type="HAC", cov_kwds={"maxlags": 1, "use_correction": True}
        ),
        its.prais_winsten: sm.GLS(y, X, correlations(settled, n)).fit(),
        its.reml: sm.GLS(y, X, correlations(best, n)).fit(),
    }
    for method, fit in fits.items():
        found = [method(y)[k] for k in ("level_change", "slope_change", "level_se", "slope_se")]
        np.testing.assert_allclose(found, [*fit.params[2:], *fit.bse[2:]], rtol=1e-4)
    e = fits[its.prais_winsten].resid
    assert settled == pytest.approx(sm.OLS(e[1:], e[:-1]).fit().params[0], abs=1e-5)
