"""Series with missing values, against dense Gaussian algebra, a general optimiser and R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import linalg, optimize, stats

from simstudy import dgp
from simstudy.methods import ARIMA, ETS
from tests.methods.ets.test_estimates import OPTIMIZERS, on_r_scale, sample
from tests.reference.gaps import r_gaps

GAPS = [3, 14, 15, 16, 17, 30, 52, 53, 54, 55, 56, 57]


def without(y, *places):
    y = np.array(y, dtype=float)
    y[..., list(places)] = np.nan
    return y


def dense_law(n, alpha, level, beta=0, gamma=0, phi=1, slope=0, seasons=(0,), **_):
    """The mean of an additive model's first n points, and their covariance over sigma squared."""
    t, damped = np.arange(1, n + 1), np.cumsum(phi ** np.arange(1, n + 1))
    responses = alpha + beta * damped + gamma * (t % len(seasons) == 0)
    root = np.tril(linalg.toeplitz(np.r_[1, responses[:-1]]))
    return level + slope * damped + np.resize(seasons, n), root @ root.T


def dense_loglik(y, **parameters):
    seen, (mean, shape) = ~np.isnan(y), dense_law(len(y), **parameters)
    errors, shape = (y - mean)[seen], shape[np.ix_(seen, seen)]
    variance = errors @ linalg.solve(shape, errors) / seen.sum()
    return stats.multivariate_normal(cov=variance * shape).logpdf(errors)


def plain_loglik(y, model, alpha, level, beta=0, gamma=0, phi=1, slope=0, seasons=(0,), **_):
    """A Kalman filter in matrices, which drops each season's covariances with other states."""
    relative, multiplicative, m = model[4] == "M", model[-2] == "M", len(seasons)
    seasons, of_seasons, of_trend, errors, scales = list(seasons), [0] * m, np.zeros((2, 2)), [], []
    move, smoothing = np.array([[1, phi], [0, phi]]), np.array([alpha, beta, gamma])
    for t, value in enumerate(y):
        (level, slope), season = move @ [level, slope], seasons[t % m]
        doubt = linalg.block_diag(move @ of_trend @ move.T, of_seasons[t % m])
        with_error, variance = doubt @ [1, 0, 1] + smoothing, 1 + doubt[0, 0] + doubt[2, 2]
        doubt += np.outer(smoothing, smoothing)
        if not np.isnan(value):
            forecast = level * season if multiplicative else level + season
            units = [season, season, level] if multiplicative else 1
            moves = with_error / variance * (value - forecast) / units
            level, slope, seasons[t % m] = moves + np.array([level, slope, season])
            doubt -= np.outer(with_error, with_error) / variance
            scales.append(np.sqrt(variance) * (forecast if relative else 1))
            errors.append((value - forecast) / scales[-1])
        of_trend, of_seasons[t % m] = doubt[:2, :2], doubt[2, 2]
    variance = np.mean(np.square(errors))
    return -len(errors) / 2 * (np.log(2 * np.pi * variance) + 1) - np.log(scales).sum()


@pytest.mark.parametrize("model", ["ANN", "AAN", "AAdN"])
@pytest.mark.parametrize("last", [[], [59]])
def test_without_a_season_the_likelihood_and_forecasts_are_exact(model, last):
    y = without(sample(model, beta=0.15), *GAPS, *last)
    fit, seen = ETS(model=model).fit(y), np.flatnonzero(~np.isnan(y))
    found = fit.fits.parameters()
    assert fit.outputs["loglik"] == pytest.approx(dense_loglik(y, **found), abs=1e-7)
    mean, shape = dense_law(65, **found)
    weights = linalg.solve(shape[np.ix_(seen, seen)], shape[seen, 60:]).T
    deviation = found["sigma"] * np.sqrt((shape[60:, 60:] - weights @ shape[seen, 60:]).diagonal())
    forecast = fit.forecast(5)
    assert_allclose(forecast["mean"], mean[60:] + weights @ (y[seen] - mean[seen]))
    assert_allclose(forecast["upper_95"] - forecast["mean"], stats.norm.ppf(0.975) * deviation)


def test_with_a_season_the_likelihood_is_close_to_the_exact_one():
    y = without(sample("AAA", n=120, beta=0.05, gamma=0.3), *GAPS)
    fit = ETS(4, model="AAA").fit(y)
    assert fit.outputs["gamma"] > 0.1
    assert fit.outputs["loglik"] == pytest.approx(dense_loglik(y, **fit.fits.parameters()), abs=0.5)


@pytest.mark.parametrize("model", ["AAdN", "MAdN", "AAdA", "MAdA", "MAdM"])
@pytest.mark.parametrize("missing", [3, 6])  # with few, the search starts on the filled series
def test_a_general_optimiser_cannot_improve_on_ml(model, missing):
    y = without(sample(model, n=40, seed=3, beta=0.15, gamma=0.3), *GAPS[:missing])
    fit = ETS(4, model=model).fit(y)
    found, names = fit.fits.parameters(), ("alpha", "beta", "gamma", "phi", "level", "slope")
    first, *others = found.get("seasons", (0,))

    def loss(x):
        seasons = first + sum(others) - sum(x[6:]), *x[6:]
        point = dict(zip(names, x, strict=False)) | {"gamma": x[2] * bool(others)}
        return -plain_loglik(y, found["model"], seasons=seasons, **point)

    start = [*(found.get(name, 1e-4) for name in names), *others]
    bounds = [(1e-4, 0.9999)] * 3 + [(0.8, 0.98)] + [(None, None)] * (2 + len(others))
    limits = {"type": "ineq", "fun": lambda x: [x[0] - x[1], 1 - x[0] - x[2]]}
    best = optimize.minimize(loss, start, method="SLSQP", bounds=bounds, constraints=limits)
    assert -loss(start) == pytest.approx(fit.outputs["loglik"], abs=1e-8)
    assert -best.fun < fit.outputs["loglik"] + 0.002


def test_classic_gives_r_s_model_and_aicc():
    agreed, sample = 0, r_gaps()[::3]
    for r in sample:
        out = ETS(r["period"], optimizer="classic")(r["y"])
        agreed += out["model"] == r["ets_model"]
        # With a season, the start rests on a robust STL, which in R differs at some even lengths.
        if np.isfinite(r["ets_aicc"]) and (r["period"] == 1 or len(r["y"]) % 2):
            assert on_r_scale(out["aicc"], len(r["y"])) == pytest.approx(r["ets_aicc"], abs=0.1)
    assert agreed >= 0.95 * len(sample)


def test_classic_fits_a_named_level_after_an_early_gap():
    y = without(sample("ANN"), 0, 4)
    assert ETS(optimizer="classic")(y)["trend"]  # as in R, which can fit no level here
    assert 0.1 < ETS(optimizer="classic", model="ANN")(y)["alpha"] < 0.7


@pytest.mark.parametrize("method", [ETS(), ARIMA()])
def test_a_gap_is_not_taken_for_a_trend(method):
    walks = dgp.random_walk(np.random.default_rng(1).spawn(1500), 120)
    rate = method(walks)["trend"].mean()
    assert method(without(walks, *range(50, 62)))["trend"].mean() == pytest.approx(rate, abs=0.025)


@pytest.mark.parametrize("model", ["AAN", "MNN", "AAA", "MAM"])
def test_simulated_futures_have_the_forecast_distribution(model):
    fit = ETS(4, model=model).fit(without(sample(model, beta=0.1, gamma=0.3), *GAPS, 59))
    paths, forecast = fit.simulate(8, 20_000, rng=1), fit.forecast(8)
    z = 1.96 * (paths - forecast["mean"].values) / (forecast["upper_95"] - forecast["mean"]).values
    assert_allclose(z.mean(axis=0), 0, atol=0.03)
    assert_allclose(z.std(axis=0), 1, atol=0.02)
    assert_equal(fit.forecast(1).values, forecast[:1].values)
    assert_equal(fit.simulate(2, 3, rng=1), fit.simulate(8, 3, rng=1)[:, :2])


def test_gaps_at_the_ends_only_move_the_horizon():
    y = sample("MAM", n=61)
    padded = ETS(4).fit(np.r_[[np.nan] * 3, y, [np.nan] * 2])
    assert_equal(padded.outputs | {"sigma": 0}, ETS(4)(y) | {"sigma": 0})
    assert_allclose(padded.forecast(4), ETS(4).forecast(y, 6)[2:])
    assert "61 points (and 5 missing)" in padded.summary()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_row_is_the_same_in_any_batch(optimizer):
    y, ets = sample("MAM"), ETS(4, optimizer=optimizer)
    rows = np.array([y, without(y, 0), without(y, *GAPS), without(y, 19, -1), without(y, 22)])
    batch = ets(rows) | ets.forecast(rows, 3)
    assert not batch["failure"].any()
    for row in range(len(rows)):
        alone = ets(rows[[row]]) | ets.forecast(rows[[row]], 3)
        assert_equal(alone, {name: values[[row]] for name, values in batch.items()})


@pytest.mark.parametrize("slope", [0, 0.5])
def test_a_constant_or_a_line_is_continued(slope):
    line = 7 + slope * np.arange(63.0)
    assert_allclose(ETS(4).forecast(without(line[:60], 0, *GAPS, 59), 3).T, [line[60:]] * 5)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_only_the_forms_that_the_observations_allow_are_fitted(optimizer):
    y = 2.0 * np.arange(20) + np.resize([0, 0.1, -0.1], 20)
    rows = [without(y, *range(6, 20)), without(y, *range(2, 18)), np.full(20, np.nan), y]
    fits = ETS(4, optimizer=optimizer).fit_rows(np.array(rows))
    assert fits.outputs()["trend"].tolist() == [False, False, False, True]
    assert "needs at least 5 points, and the series has 4" in fits.failure[1]
    assert fits.failure.astype(bool).tolist() == [False, True, True, False]
