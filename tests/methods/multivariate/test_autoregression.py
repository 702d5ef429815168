import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.tsa.tsatools import add_trend, lagmat

from simstudy import dgp, methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from tests.methods.multivariate.data import FOR_R

COEFS = [[[0.5, 0.1, 0], [0.3, 0.4, 0.1], [0, -0.2, 0.6]], [[-0.3, 0, 0], [0, 0.2, 0], [0.1, 0, 0]]]
SYSTEM = dgp.var.using(coefs=COEFS, cov=np.eye(3) + 0.5, mean=(1, 20, -3))
Y = SYSTEM(np.random.default_rng(1), n=120) * [1, 100, 0.01]


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
def test_a_var_agrees_with_statsmodels(trend):
    method, theirs = methods.VAR(lags=3, trend=trend), sm.tsa.VAR(Y).fit(3, trend=trend)
    ours, responses = method(Y), theirs.irf(10)
    assert_allclose(ours["coef"], theirs.coefs.ravel(), rtol=1e-8)
    errors = theirs.stderr[theirs.k_trend :].reshape(3, 3, 3).transpose(0, 2, 1)
    assert_allclose(ours["coef_se"], errors.ravel(), rtol=1e-8)
    assert_allclose(ours["cov"], theirs.sigma_u.ravel(), rtol=1e-8)
    for name, values in zip(["intercept", "slope"], theirs.params[: theirs.k_trend], strict=False):
        assert_allclose(ours[name], values, rtol=1e-8)
    assert_allclose(ours["irf"], responses.orth_irfs.ravel(), rtol=1e-7, atol=1e-13)
    assert_allclose(ours["irf_se"], responses.stderr(orth=True).ravel(), rtol=1e-7, atol=1e-12)
    reduced = methods.VAR(lags=3, trend=trend, impulse="reduced", level=0.1)(Y)
    upper = responses.irfs + stats.norm.ppf(0.95) * responses.stderr()
    assert_allclose(reduced["reduced_irf_upper"], upper.ravel(), rtol=1e-7)
    model = method.fit(Y)
    assert_allclose(model.residuals, theirs.resid, rtol=1e-6)
    forecasts = model.forecast(5, level=95)
    expected = theirs.forecast_interval(Y, 5)
    for name, values in zip(["mean", "lower_95", "upper_95"], expected, strict=True):
        assert_allclose(forecasts[name], values, rtol=1e-8)


def test_a_var_agrees_with_r():
    """vars 1.6.1: VAR(y, p = 2, type = "both"), then irf, Bcoef and predict."""
    method = methods.VAR(lags=2, trend="ct", horizon=3, shock=1, response=2)
    found = method(FOR_R)
    assert_allclose(found["irf"], [-0.14588148517, -0.09584084201, -0.06275014113, -0.02672609215])
    assert_allclose([found["intercept"][0], found["slope"][0]], [0.685606619760, 0.026060178118])
    assert_allclose(method.forecast(FOR_R, 2, 95)["upper_95"][0], [7.493662356, 7.661277369])


@given(st.integers(0, 10**6), st.sampled_from(["aic", "bic", "hqic"]))
def test_a_criterion_chooses_the_lags_that_statsmodels_does(seed, criterion):
    y = SYSTEM(np.random.default_rng(seed), n=70)
    scores = sm.tsa.VAR(y).select_order(5).ics[criterion][1:]
    ours = methods.VAR(lags=criterion, max_lags=5)(y)
    assert ours["lags"] == np.argmin(scores) + 1
    assert_allclose(ours["irf_se"], methods.VAR(lags=ours["lags"])(y)["irf_se"])


@pytest.mark.parametrize(
    "method",
    [
        methods.VAR(lags=2, impulse="unit", horizon=3),
        methods.LocalProjection(lags=2, shock=None, horizon=3),
    ],
)
def test_unit_responses_find_the_truth_and_their_errors_match_their_spread(method):
    found = method(SYSTEM([np.random.default_rng(2)] * 1500, n=800))
    estimates = found["unit_irf"]
    assert_allclose(estimates.mean(), SYSTEM.truths(n=1)["unit_irf"][estimates.columns], atol=0.015)
    assert_allclose(found["unit_irf_se"].mean(), estimates.std(), rtol=0.07, atol=1e-12)


def test_simulated_futures_match_the_forecasts_and_keep_names_and_dates():
    dated = pd.DataFrame(Y, pd.period_range("2000Q1", periods=120, freq="Q"), [*"abc"])
    model = methods.VAR(lags=2).fit(dated)
    forecasts, paths = model.forecast(4, level=80), model.simulate(4, 20_000, rng=1)
    assert (str(forecasts.index[0]), list(forecasts["mean"])) == ("2030Q1", [*"abc"])
    covered = paths < forecasts["upper_80"].to_numpy()
    assert_allclose(covered.mean(axis=0), 0.9, atol=0.01)
    assert model.summary().startswith("VAR(2)\n")


def test_an_explosive_var_keeps_its_digits():
    y = dgp.var(np.random.default_rng(3), 200, [[1.1, 0], [0.2, 0.5]], start=0)
    expected = np.linalg.lstsq(y[:-1], y[1:])[0].T
    assert_allclose(methods.VAR(lags=1, trend="n")(y)["coef"], expected.ravel(), rtol=1e-5)


@pytest.mark.parametrize("errors", ["lag-augmented", "hac"])
@pytest.mark.parametrize("trend", ["n", "ct"])
def test_a_local_projection_is_a_regression_for_each_step(errors, trend):
    found = methods.LocalProjection(lags=2, shock=1, errors=errors, trend=trend, horizon=6)(Y)
    X = add_trend(np.c_[Y[:, 1], Y[:, 0], lagmat(Y, 2)][2:], trend)
    for h, response in [(0, 2), (1, 0), (3, 1), (6, 2)]:
        hac = {"cov_type": "HAC", "cov_kwds": {"maxlags": h + 1, "use_correction": True}}
        robust = hac if errors == "hac" else {"cov_type": "HC1"}
        theirs = sm.OLS(Y[2 + h :, response], X[: len(X) - h]).fit(use_t=True, **robust)
        ours = [found[f"unit_irf{part}"][h, response, 1] for part in ("", "_se", "_lower")]
        assert_allclose(ours, [theirs.params[0], theirs.bse[0], theirs.conf_int()[0, 0]], rtol=1e-7)
    impact = methods.VAR(lags=2, impulse="unit", trend=trend, shock=1, horizon=0)(Y)["unit_irf"]
    assert_allclose(found["unit_irf"][0], impact)


def test_granger_agrees_with_statsmodels():
    for cause, causing in ((None, [0, 2]), (2, [2])):
        theirs = sm.tsa.VAR(Y).fit(3).test_causality(1, causing).test_statistic
        assert methods.Granger(lags=3, effect=1, cause=cause)(Y)["statistic"] == pytest.approx(
            theirs
        )
    fit = sm.OLS(Y[3:, 0], add_trend(lagmat(Y, 3)[3:], "c")).fit()
    theirs = fit.f_test(np.eye(10)[[1, 4]])
    ours = methods.Granger(lags=2, extra_lags=1, cause=1)(Y)
    assert_allclose([ours["statistic"], ours["pvalue"]], [theirs.fvalue, theirs.pvalue])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: methods.VAR(level=95), "the chance that an interval misses"),
        (lambda: methods.VAR(lags=0), "at least 1"),
        (lambda: methods.VAR(horizon=10**6), "at most 200"),
        (lambda: methods.Granger(cause=0), "other than the effect"),
        (lambda: methods.LocalProjection(errors="hc1"), "errors cannot be"),
    ],
)
def test_impossible_options_are_refused(build, message):
    with pytest.raises(OptionError, match=message):
        build()


@pytest.mark.parametrize(
    "method",
    [methods.VAR(shock=3), methods.Granger(cause=(1, 3)), methods.LocalProjection(shock=3)],
)
def test_a_column_that_the_data_lack_is_refused(method):
    with pytest.raises(UnusableSeriesError, match="column 3, and the data have columns 0 to 2"):
        method(Y)
