"""Series with missing values, against dense Gaussian algebra, statsmodels and R."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal
from scipy import linalg
from statsmodels.tsa.arima_process import arma_acovf
from statsmodels.tsa.statespace.sarimax import SARIMAX

from simstudy import dgp
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods import ARIMA
from simstudy.numerics import arma
from tests.reference.gaps import r_gaps

MODELS = [
    ARIMA((2, 0, 1)),
    ARIMA((0, 1, 0), constant=True),
    ARIMA((1, 2, 2)),
    ARIMA((4, 1, 0)),
    ARIMA((1, 0, 1), seasonal_order=(1, 1, 1), period=4, constant=True),
    ARIMA((0, 1, 1), seasonal_order=(0, 1, 1), period=4),
]


def without(y, *places):
    y = np.array(y, dtype=float)
    y[..., list(places)] = np.nan
    return y


def walk(n=50, seed=1):
    return 3 + np.random.default_rng(seed).normal(0.2, 1, n).cumsum()


def dense(fit, y):
    """The log-likelihood of y, and the means and standard deviations of its gaps.

    Each gap is a dummy regressor with a flat prior. The likelihood is up to a constant that
    depends on the differences and the gaps alone.
    """
    m, gaps = fit.fits.process(), np.isnan(y)
    differencing = np.diff(np.eye(len(y)), m.d, axis=0)
    for _ in range(m.D):
        differencing = differencing[m.period :] - differencing[: -m.period]
    phi, theta = arma.expand_ar(m.ar, m.sar, m.period), arma.expand_ma(m.ma, m.sma, m.period)
    shape = linalg.toeplitz(arma_acovf(np.r_[1, -phi], np.r_[1, theta], len(differencing)))
    root = linalg.cholesky(shape, lower=True)
    w = differencing @ np.nan_to_num(y) - m.constant * m.period**m.D
    w, dummies = linalg.solve(root, w), linalg.solve(root, differencing[:, gaps])
    means, information = -np.linalg.lstsq(dummies, w)[0], dummies.T @ dummies
    n = len(w) - gaps.sum()
    variance = np.square(w + dummies @ means).sum() / n
    logs = 2 * np.log(root.diagonal()).sum() + np.linalg.slogdet(information)[1]
    loglik = -(n * (np.log(2 * np.pi * variance) + 1) + logs) / 2
    return loglik, means, m.sigma * np.sqrt(linalg.inv(information).diagonal())


@given(st.sampled_from(MODELS), st.sets(st.integers(1, 49), min_size=1, max_size=10))
def test_the_likelihood_and_forecasts_are_the_exact_gaussian_ones(model, places):
    y = without(walk(), *places, 20)
    fit = model.fit(y)
    loglik, means, deviations = dense(fit, np.r_[y, [np.nan] * 6])
    # Where the first points have gaps, that constant is the log of a ratio of whole numbers.
    lost = fit.outputs["d"] + 4 * fit.outputs["D"]
    if min(places) >= lost or fit.outputs["d"] + fit.outputs["D"] < 2:
        assert fit.outputs["loglik"] == pytest.approx(loglik, abs=1e-4)
    forecast = fit.forecast(6)
    assert_allclose(forecast["mean"], means[-6:], atol=1e-4)
    assert_allclose(forecast["upper_95"] - forecast["mean"], 1.959964 * deviations[-6:], rtol=1e-4)


@pytest.mark.parametrize("n", [99, 100])
@pytest.mark.parametrize("places", [[70], [3, 50, 51, 52, 97], range(20, 90, 2)])
@pytest.mark.parametrize("orders", [((0, 0, 1), (0, 1, 1)), ((2, 0, 0), (2, 1, 0))])
def test_long_lags_have_the_exact_likelihood_with_few_gaps_or_many(orders, places, n):
    y = without(walk(n) + np.resize(walk(12, 2), n), *places)
    fit = ARIMA(orders[0], seasonal_order=orders[1], period=12, constant=True).fit(y)
    assert fit.outputs["loglik"] == pytest.approx(dense(fit, y)[0], abs=1e-6)


def test_a_gap_that_dwarfs_the_noise_costs_the_likelihood_no_digits():
    noise, model = np.random.default_rng(1).normal(size=(100, 80)), ARIMA((4, 0, 0), constant=False)
    rows = without(1e5 * np.sin(0.3 * np.arange(80)) + noise, 40)
    # A stationary Gaussian series is as likely backwards as forwards.
    assert np.median(abs(model(rows)["loglik"] - model(rows[:, ::-1])["loglik"])) < 0.003


def test_it_chooses_and_forecasts_as_r_does():
    sample, agreed = [r for r in r_gaps()[::3] if len(r["y"]) <= 150], 0
    for r in sample:
        fit = ARIMA(period=r["period"]).fit(r["y"])
        out, last = fit.outputs, fit.forecast(6).iloc[-1]
        width = r["upper_95_6"] - r["mean_6"]
        agreed += (
            [out[name] for name in "pdqPDQ"] == r["order"]
            and abs(out["aicc"] - r["aicc"]) < 0.1
            and abs(last["mean"] - r["mean_6"]) < 0.02 * width
            and abs(last["upper_95"] - r["upper_95_6"]) < 0.02 * width
        )
    assert agreed >= 0.9 * len(sample)


def test_regressors_residuals_and_errors_are_those_of_statsmodels():
    rng = np.random.default_rng(1)
    X = rng.normal(5, 2, (120, 2))
    y = without(3 + X @ [1, -2] + dgp.arma(rng, 120, phi=0.6, theta=0.3), 3, 40, 41, 42, 90)
    fit = ARIMA((1, 0, 1)).fit((y, X))
    out, names = fit.outputs, ["constant", "slope", "slope2", "ar1", "ma1"]
    model = SARIMAX(y, np.column_stack([np.ones(120), X]), order=(1, 0, 1), concentrate_scale=True)
    theirs = model.filter([out[name] for name in names], cov_type="approx")
    assert out["loglik"] == pytest.approx(theirs.llf, abs=1e-6)
    assert out["loglik"] >= model.fit(disp=False).llf - 1e-6
    assert_allclose(fit.residuals, theirs.resid, atol=1e-6)
    assert_allclose([out[f"{name}_se"] for name in names], theirs.bse, rtol=2e-3)
    assert ARIMA()((y, X))["slope2"] == pytest.approx(-2, abs=0.15)


@pytest.mark.parametrize("model", MODELS)
def test_simulated_futures_have_the_forecast_distribution(model):
    fit = model.fit(without(walk(30), 2, 11, 26, 29))
    paths, forecast = fit.simulate(8, 20_000, rng=1), fit.forecast(8)
    z = 1.96 * (paths - forecast["mean"].values) / (forecast["upper_95"] - forecast["mean"]).values
    assert_allclose(z.mean(axis=0), 0, atol=0.03)
    assert_allclose(z.std(axis=0), 1, atol=0.02)
    assert_equal(fit.forecast(1).values, forecast[:1].values)


@pytest.mark.parametrize("model", [ARIMA(period=4), MODELS[2]])
def test_gaps_at_the_ends_only_move_the_horizon(model):
    y = walk()
    padded = model.fit(np.r_[[np.nan] * 3, y, [np.nan] * 2])
    assert_equal(padded.outputs, model(y))
    assert_allclose(padded.forecast(4), model.forecast(y, 6)[2:], rtol=1e-7)
    assert "n 50 (and 5 missing)" in padded.summary()


@pytest.mark.parametrize("n", [40, 200])
def test_a_row_is_the_same_in_any_batch(n):
    y, model = walk(n), ARIMA(period=4)
    rows = np.array([y, without(y, 0), without(y, 5, 6), without(y, 9, -1), without(y, 12)])
    batch = model(rows) | model.forecast(rows, 3)
    assert not batch.pop("failure").any()
    for row in range(len(rows)):
        for name, alone in (model(rows[[row]]) | model.forecast(rows[[row]], 3)).items():
            assert name == "failure" or np.array_equal(alone[0], batch[name][row], name != "model")


def test_a_long_series_is_ranked_by_all_its_stretches():
    # R's conditional sum of squares stops at the first gap for a model with MA terms.
    rows = without(dgp.arima(np.random.default_rng(1).spawn(60), 400, d=1, theta=0.6), 8, 9, 200)
    out = ARIMA(d=1, criterion="bic")(rows)
    assert np.mean(out["model"] == "ARIMA(0,1,1)") > 0.85


@pytest.mark.parametrize("model", [ARIMA(), ARIMA(period=4), ARIMA((1, 1, 1), constant=True)])
@pytest.mark.parametrize(("start", "slope"), [(7, 0), (1e9, 1), (0.3, 0.1)])
def test_a_constant_or_a_line_is_continued(model, start, slope):
    line = start + slope * np.arange(63.0)
    fit = model.fit(without(line[:60], 1, 20, 21, 22, 59))
    assert_allclose(fit.forecast(3).T, [line[60:]] * 5, rtol=1e-12)


def test_a_season_that_is_never_observed_has_no_seasonal_difference():
    y = without(np.resize([9, 2, 5, 0], 60) + 0.1 * walk(60), *range(3, 60, 4))
    assert ARIMA(period=4)(y)["D"] == 0
    with pytest.raises(UnusableSeriesError, match="some season is observed too seldom"):
        MODELS[-1](y)


def test_too_few_observations_spoil_no_other_row():
    rows = np.array([walk(12), without(walk(12), *range(1, 9)), np.full(12, np.nan)])
    found = MODELS[0].forecast(rows, 2)
    assert "needs at least 6 points, and the series has 4" in found["failure"][1]
    assert_equal(np.isfinite(found["mean"][:, 0]), [True, False, False])
    assert np.isnan(MODELS[0].fit_rows(rows).residuals()[1:]).all()


@given(st.integers(0, 1000), st.integers(4, 30), st.sampled_from([1, 2, 4]))
def test_a_series_that_is_mostly_gaps_is_fitted(seed, n, period):
    rng = np.random.default_rng(seed)
    y = without(walk(n, seed).cumsum(), *rng.choice(n, n // 2, replace=False))
    assert np.isfinite(ARIMA(period=period).forecast(y, 3).values).all()
