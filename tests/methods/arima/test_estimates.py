"""Given orders: the likelihood, estimates and standard errors, against independent truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from statsmodels.tsa.arima.model import ARIMA as Reference
from statsmodels.tsa.arima_process import arma_acovf

from simstudy import dgp
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import ARIMA
from simstudy.numerics import arma


def draw(n, seed=1, **process):
    return dgp.arima(np.random.default_rng(seed), n, **process)


def dense_loglik(y, fit):
    """The Gaussian density of the differences, from their whole covariance matrix."""
    model = fit.fits.process()
    w = np.diff(y, model.d)
    for _ in range(model.D):
        w = w[model.period :] - w[: -model.period]
    phi = arma.expand_ar(model.ar, model.sar, model.period)
    theta = arma.expand_ma(model.ma, model.sma, model.period)
    shape = linalg.toeplitz(arma_acovf(np.r_[1, -phi], np.r_[1, theta], len(w)))
    x = w - model.constant * model.period**model.D
    variance = x @ linalg.solve(shape, x) / len(x)
    return stats.multivariate_normal(cov=variance * shape).logpdf(x)


orders = st.integers(0, 3)
small = st.integers(0, 1)


@given(orders, small, orders, st.integers(0, 2), small, small, st.sampled_from([2, 4]), orders)
def test_the_likelihood_is_the_exact_gaussian_one(p, d, q, P, D, Q, period, seed):
    y = draw(90, seed, phi=0.5, d=d, theta=0.3, D=D, seasonal_theta=-0.4, period=period)
    fit = ARIMA((p, d, q), seasonal_order=(P, D, Q), period=period, constant=d + D < 2).fit(y)
    assert fit.outputs["loglik"] == pytest.approx(dense_loglik(y, fit), abs=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("order", "seasonal", "trend", "process"),
    [
        ((2, 0, 1), (0, 0, 0), "c", {"phi": (0.5, -0.3), "theta": 0.4, "mean": 5}),
        ((1, 1, 0), (0, 0, 0), "t", {"phi": 0.6, "d": 1, "drift": 0.5}),
        ((7, 0, 0), (0, 0, 0), "c", {"phi": (0.5, -0.3)}),
        ((0, 1, 1), (0, 1, 1), "n", {"d": 1, "theta": -0.4, "D": 1, "seasonal_theta": -0.6}),
        ((1, 0, 0), (1, 1, 0), "t", {"phi": 0.4, "D": 1, "seasonal_phi": -0.5, "drift": 0.2}),
    ],
)
def test_estimates_and_errors_agree_with_statsmodels(order, seasonal, trend, process):
    y = draw(240, period=4, **process)
    ours = ARIMA(order, seasonal_order=seasonal, period=4, constant=trend != "n")(y)
    season = (*seasonal, 4 * any(seasonal))
    theirs = Reference(y, order=order, seasonal_order=season, trend=trend).fit(cov_type="approx")
    assert ours["loglik"] == pytest.approx(theirs.llf, abs=0.01)
    for name, value, error in zip(theirs.param_names, theirs.params, theirs.bse, strict=True):
        if name != "sigma2":
            name = {"ar.S.L4": "sar1", "ma.S.L4": "sma1"}.get(name, name.replace(".L", ""))
            name = "constant" if name in ("const", "x1") else name
            assert ours[name] == pytest.approx(value, abs=0.02 * error)
            assert ours[f"{name}_se"] == pytest.approx(error, rel=0.02)


def test_a_walk_with_drift_has_its_closed_form():
    y = draw(50, d=1, drift=0.3)
    steps, n = np.diff(y), 49
    out = ARIMA((0, 1, 0), constant=True)(y)
    loglik = stats.norm(steps.mean(), steps.std()).logpdf(steps).sum()
    assert out["model"] == "ARIMA(0,1,0) with drift"
    assert out["drift"] and out["trend"]
    assert out["constant"] == pytest.approx(steps.mean())
    assert out["constant_se"] == pytest.approx(steps.std() / n**0.5, rel=1e-4)
    assert out["sigma2"] == pytest.approx(steps.var(ddof=1))
    assert out["loglik"] == pytest.approx(loglik)
    assert out["aic"] == pytest.approx(4 - 2 * loglik)
    assert out["aicc"] == pytest.approx(out["aic"] + 12 / (n - 3))
    assert out["bic"] == pytest.approx(2 * np.log(n) - 2 * loglik)


def test_fitted_moving_averages_are_invertible():
    rows = np.random.default_rng(1).normal(size=(100, 30))
    out = ARIMA((1, 1, 2))(rows)
    for theta in zip(out["ma1"], out["ma2"], strict=True):
        assert np.abs(np.roots([1, *theta])).max() <= 1 + 1e-6


def test_a_stationary_model_of_a_wandering_series_beats_the_models_inside_it():
    rows = np.random.default_rng(1).normal(size=(20, 400)).cumsum(axis=1).cumsum(axis=1)
    assert (ARIMA((2, 0, 2))(rows)["loglik"] > ARIMA((2, 0, 0))(rows)["loglik"] - 0.01).all()


def test_needless_terms_get_the_highest_peak_well_clear_of_the_unit_circle():
    rows, n = np.random.default_rng(1).normal(size=(60, 80)), 80
    grid, lags = np.tanh(np.linspace(-3, 3, 41)), np.arange(n - 1)
    highest, nearest = np.full(len(rows), -np.inf), np.zeros(len(rows))
    for phi in grid:
        for theta in -grid:
            later = (1 + phi * theta) * (phi + theta) * phi**lags
            shape = linalg.toeplitz(np.r_[1 + 2 * phi * theta + theta**2, later])
            root = linalg.cholesky(shape, lower=True)
            variance = np.square(linalg.solve_triangular(root, rows.T, lower=True)).mean(axis=0)
            loglik = -n / 2 * (np.log(2 * np.pi * variance) + 1) - np.log(root.diagonal()).sum()
            nearest[loglik > highest] = max(abs(phi), abs(theta))
            highest = np.maximum(highest, loglik)
    found, clear = ARIMA((1, 0, 1), constant=False)(rows)["loglik"], nearest < 0.95
    assert clear.sum() > 30
    assert (found - highest)[clear].min() > -0.01


def test_a_difference_too_many_is_cancelled_by_a_unit_ma_root():
    rows = dgp.arma(np.random.default_rng(1).spawn(20), 400, phi=0.6, theta=0.4)
    assert ARIMA((1, 1, 1))(rows)["ma1"] == pytest.approx(-1, abs=0.05)


@pytest.mark.parametrize("n", [80, 171, 420])
def test_a_curve_with_almost_no_noise_has_a_variance_and_intervals(n):
    t, rng = np.arange(n), np.random.default_rng(1)
    curves = (1 + 2 * t, 0.1 * t**2, 1.02**t)
    rows = np.array([y + rng.normal(0, noise, n) for y in curves for noise in (1e-9, 1e-6, 1e-4)])
    for order in ((2, 0, 1), (2, 0, 2), (2, 1, 2), (3, 0, 3)):
        forecasts = ARIMA(order).forecast(rows, 5)
        assert np.isfinite(forecasts["upper_95"]).all()
        assert forecasts["mean"][:, 0] == pytest.approx(2 * rows[:, -1] - rows[:, -2], rel=0.01)


@pytest.mark.parametrize("order", [(2, 0, 2), (3, 0, 3)])
def test_rounding_error_is_not_mistaken_for_a_good_fit(order):
    # No model predicts a line plus noise much better than the line itself does.
    rng, n = np.random.default_rng(1), 1500
    noise = rng.normal(size=(100, n))
    found = ARIMA(order)(rng.uniform(0.05, 1, (100, 1)) * np.arange(n) + noise)
    of_the_line = -n * (np.log(noise.std(axis=1)) + (1 + np.log(2 * np.pi)) / 2)
    assert (found["loglik"] < of_the_line + 10).all()
    assert found["sigma2"].min() > 0.8


def test_a_given_order_has_a_mean_but_no_drift_by_default():
    y = draw(60, d=1, drift=1)
    assert ARIMA((1, 0, 0))(y)["model"] == "ARIMA(1,0,0) with mean"
    assert ARIMA([1.0, 0, 0], constant=False)(y)["model"] == "ARIMA(1,0,0)"
    assert np.isnan(ARIMA((1, 1, 0))(y)["constant"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": (1, 1)}, r"order must be \(p, d, q\)"),
        ({"order": (1, -1, 0)}, "d in order must be at least 0"),
        ({"order": (1.5, 0, 0)}, "p in order must be a whole number"),
        ({"order": (0, 1, 1), "seasonal_order": (0, 1, 1, 12)}, "period is an option of its own"),
        ({"order": (0, 1, 1), "seasonal_order": (0, 1, 1)}, "needs a period above 1"),
        ({"order": (0, 2, 1), "constant": True}, r"needs d \+ D to be 0 or 1"),
        ({"order": (0, 1, 1), "d": 0}, "d guides the search"),
        ({"seasonal_order": (0, 1, 1), "period": 4}, "needs order"),
        ({"D": 1}, "needs a period above 1"),
        ({"criterion": "BIC"}, "Did you mean 'bic'"),
        ({"period": 10**6}, "period must be at most"),
        ({"max_p": 1000}, "max_p must be at most"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        ARIMA(**options)


def test_a_model_too_large_for_the_series_is_refused():
    with pytest.raises(UnusableSeriesError, match="needs at least 7 points, and it has 6"):
        ARIMA((2, 0, 2))([3, 5, 4, 6, 5, 7])
    with pytest.raises(UnusableSeriesError, match="needs at least 25 points"):
        ARIMA((0, 0, 0), seasonal_order=(0, 1, 1), period=12)(draw(24))
