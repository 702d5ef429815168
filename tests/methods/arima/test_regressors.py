"""Regression with ARIMA errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.tsa.statespace.sarimax import SARIMAX

from simstudy import dgp
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods import ARIMA, OLS
from tests.reference.regressors import r_regressions

SLOPES = ["slope", "slope2", "slope3"]


def sample(n=120, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(5, 2, (n, 2))
    return 3 + X @ [1, -2] + dgp.arma(rng, n, phi=0.6, theta=0.3), X


def test_it_chooses_estimates_and_forecasts_as_r_does():
    agreed = 0
    for r in r_regressions():
        fit = ARIMA(period=r["period"]).fit((r["y"], r["X"]))
        out, ahead = fit.outputs, fit.forecast(6, X_future=r["X_future"])
        names, close = SLOPES[: len(r["slopes"])], 0.03 * out["sigma2"] ** 0.5
        agreed += (
            [out[name] for name in "pdqPDQ"] == r["order"] + r["seasonal_order"]
            and abs(out["aicc"] - r["aicc"]) < 0.1
            and np.allclose([out[name] for name in names], r["slopes"], atol=0.01)
            and np.allclose([out[f"{name}_se"] for name in names], r["slopes_se"], rtol=0.03)
            and np.allclose(ahead["mean"], r["forecast"], atol=close)
            and np.allclose(ahead["upper_95"], r["upper_95"], atol=close)
        )
    assert agreed >= 0.9 * len(r_regressions())


@pytest.mark.parametrize("constant", [True, False])
def test_the_likelihood_and_residuals_are_those_of_statsmodels(constant):
    y, X = sample()
    fit = ARIMA((1, 0, 1), constant=constant).fit((y, X))
    out = fit.outputs
    names = ["constant", "slope", "slope2", "ar1", "ma1"][not constant :]
    design = np.column_stack([np.ones(len(y)), X]) if constant else X
    model = SARIMAX(y, design, order=(1, 0, 1), concentrate_scale=True)
    theirs = model.filter([out[name] for name in names], cov_type="approx")
    assert out["loglik"] == pytest.approx(theirs.llf, abs=1e-6)
    assert out["loglik"] >= model.fit(disp=False).llf - 1e-6
    assert_allclose(fit.residuals, theirs.resid, atol=1e-6)
    assert_allclose([out[f"{name}_se"] for name in names], theirs.bse, rtol=2e-3)


def test_each_slope_has_a_wald_test_of_the_right_size():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2000, 150, 2))
    out = ARIMA((1, 0, 0))((0.3 * X[..., 0] + dgp.ar(rng.spawn(2000), 150, phi=0.7), X))
    assert_allclose(out["slope_pvalue"], stats.chi2.sf((out["slope"] / out["slope_se"]) ** 2, 1))
    assert np.mean(out["slope_pvalue"] < 0.05) > 0.95
    assert np.mean(out["slope2_pvalue"] < 0.05) == pytest.approx(0.05, abs=0.02)


def test_white_noise_errors_give_least_squares():
    ours, line = ARIMA((0, 0, 0))(sample()), OLS()(sample())
    assert_allclose([ours["constant"], ours["slope2"]], [line["intercept"], line["slope2"]])
    assert ours["model"] == "Regression with ARIMA(0,0,0) errors and mean"


@pytest.mark.parametrize("model", [ARIMA(), ARIMA((1, 1, 1), constant=True)])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_regressors_units_do_not_matter(model, unit):
    y, X = sample()
    plain, scaled = model((y, X)), model((y, X * [unit, 1]))
    assert scaled["model"] == plain["model"]
    for name in ("slope", "slope_se"):
        assert scaled[name] * unit == pytest.approx(plain[name], rel=1e-4)


@pytest.mark.parametrize("model", [ARIMA(), ARIMA((1, 0, 1))])
def test_a_batch_equals_its_rows_and_collinearity_spoils_one(model):
    y, X = map(np.stack, zip(*(sample(60, seed) for seed in range(3)), strict=True))
    X[1, :, 1] = 0.1 * X[1, :, 0]
    batch = model((y, X))
    assert "collinear" in batch.pop("failure")[1]
    np.testing.assert_equal(model((y[2], X[2])), {name: batch[name][2] for name in batch})


def test_a_regressor_that_differencing_removes_is_refused_or_kept_whole():
    y, time = sample()[0].cumsum(), 0.1 * np.arange(120) + 1e3
    for model in (ARIMA((0, 1, 1), constant=True), ARIMA((0, 2, 1))):
        with pytest.raises(UnusableSeriesError, match="after any differencing"):
            model((y, time))
    assert ARIMA(max_d=1)((y, time))["d"] == 0


def test_the_search_leaves_the_constant_to_a_column_of_ones():
    y, X = sample()
    own, given = ARIMA()((y, X)), ARIMA()((y, np.column_stack([X, np.ones(120)])))
    assert given["slope3"] == pytest.approx(own["constant"], rel=1e-3)


@pytest.mark.parametrize("model", [ARIMA(), ARIMA((1, 0, 1))])
def test_an_exact_relation_is_continued(model):
    _, X = sample()
    y = 3 + X @ [1, -2]
    fit = model.fit((y[:-2], X[:-2]))
    assert_allclose(fit.forecast(2, X_future=X[-2:]).T, [y[-2:]] * 5)
    assert_allclose(fit.simulate(2, X_future=X[-2:], rng=1)[0], y[-2:])


@pytest.mark.parametrize("n", range(2, 12))
def test_a_tiny_sample_is_fitted_or_refused(n):
    y, X = sample(n)
    if n < 4:
        with pytest.raises(UnusableSeriesError, match="too short"):
            ARIMA()((y, X))
    else:
        assert np.isfinite(ARIMA(period=2)((y, X))["slope"])
