"""The optimisers, against R, statsmodels and a plain search over the textbook likelihood."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from simstudy import dgp
from simstudy.core.errors import OptionError
from simstudy.methods import ETS
from simstudy.methods.forecasting.ets import classic
from tests.reference import r_ets_options, r_fits

OPTIMIZERS = ["classic", "ml"]
FORMS = [e + t + s for e in "AM" for t in ("N", "A", "Ad") for s in "NAM" if e + s != "AM"]


def on_r_scale(aicc, n):
    return aicc - n * (np.log(2 * np.pi / n) + 1)


def textbook_loglik(y, model, alpha, level, beta=0, gamma=0, phi=1, slope=0, seasons=(0,), **_):
    """Tables 2.2 and 2.3 of Hyndman et al. (2008), written in terms of the innovation."""
    error, _, season = model[4:-1].split(",")
    seasons, innovations, scales = list(seasons), [], []
    for value in y:
        trend, state = level + phi * slope, seasons.pop(0)
        forecast = trend * state if season == "M" else trend + state
        scale = forecast if error == "M" else 1
        e = (value - forecast) / scale
        if season == "M":
            level, slope = trend * (1 + alpha * e), phi * slope + beta * trend * e
            seasons.append(state * (1 + gamma * e))
        else:
            level, slope = trend + alpha * scale * e, phi * slope + beta * scale * e
            seasons.append(state + gamma * scale * e)
        innovations.append(e)
        scales.append(abs(scale))
    variance = np.mean(np.square(innovations))
    return -len(y) / 2 * (np.log(2 * np.pi * variance) + 1) - np.log(scales).sum()


def largest_root(period, alpha, beta, gamma, phi=1, **_):
    """Of the polynomial that decides admissibility (Hyndman et al. 2008, ch. 10)."""
    middle = alpha + beta - alpha * phi
    head = [1, alpha + beta - phi, *[middle] * (period - 2)]
    return abs(np.roots([*head, middle + gamma - 1, phi * (1 - alpha - gamma)])).max()


def sample(model, n=60, period=4, seed=1, **parameters):
    parameters = {"alpha": 0.4, "slope": 0.5} | parameters
    return dgp.ets(np.random.default_rng(seed), n, model, period=period, **parameters)


def test_classic_gives_r_s_model_aicc_and_forecasts():
    for r in r_fits()[::4]:
        fit = ETS(r["period"], optimizer="classic").fit(r["y"])
        assert fit.outputs["model"] == r["ets_model"]
        assert on_r_scale(fit.outputs["aicc"], len(r["y"])) == pytest.approx(
            r["ets_aicc"], abs=0.03
        )
        if r["ets_model"] != "ETS(M,Ad,M)":  # R leaves phi out of its first step
            assert_allclose(fit.forecast(6)["mean"], r["ets_forecast"], rtol=2e-3, atol=1e-3)


def test_damped_and_criterion_choose_as_in_r():
    for r in r_ets_options()[::3]:
        for column, option in (("undamped", {"damped": False}), ("bic", {"criterion": "bic"})):
            model = ETS(r["period"], optimizer="classic", **option)(r["y"])["model"]
            assert model.replace(",", "") == f"ETS({r[column]})"


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_the_choice_minimises_the_criterion(criterion):
    rows = dgp.random_walk(np.random.default_rng(1).spawn(100), 30, mu=0.3)
    charge = 2 if criterion == "aic" else np.log(30)
    sizes = {"ANN": 3, "AAN": 5, "AAdN": 6}
    named = [charge * k - 2 * ETS(model=model)(rows)["loglik"] for model, k in sizes.items()]
    found = ETS(model="AZN", criterion=criterion)(rows)[criterion]
    assert_allclose(found, np.min(named, axis=0), atol=0.01)


def test_damped_allows_only_damped_trends_and_must_suit_the_model():
    y = sample("ANN")
    assert ETS(damped=True)(y)["damped"]
    assert ETS(model="AAN", damped=True)(y)["model"] == "ETS(A,Ad,N)"
    for model, damped in (("ANN", True), ("ZAdZ", False)):
        with pytest.raises(OptionError, match=f"cannot go with damped={damped}"):
            ETS(model=model, damped=damped)


def test_ml_is_never_worse_than_r():
    for r in r_fits()[1::4]:
        assert on_r_scale(ETS(r["period"])(r["y"])["aicc"], len(r["y"])) < r["ets_aicc"] + 0.05


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("model", FORMS)
def test_the_likelihood_is_that_of_the_reported_parameters(model, optimizer):
    y = sample(model)
    fit = ETS(4, model=model, optimizer=optimizer).fit(y)
    parameters, outputs = fit.fits.parameters(), fit.outputs
    assert outputs["loglik"] == pytest.approx(textbook_loglik(y, **parameters), abs=1e-8)
    k = {"N": 3, "A": 5, "Ad": 6}[model[1:-1]] + 4 * (model[-1] != "N")
    assert outputs["aicc"] == pytest.approx(-2 * outputs["loglik"] + 2 * k * 60 / (59 - k))
    present = {"beta": model[1] == "A", "phi": "d" in model, "gamma": model[-1] != "N"}
    assert {name: not np.isnan(outputs[name]) for name in present} == present
    assert [outputs["trend"], outputs["damped"], outputs["seasonal"]] == list(present.values())


@pytest.mark.parametrize("model", ["AAdN", "MAN", "AAA", "MNA"])
def test_ml_matches_or_beats_statsmodels_on_the_same_likelihood(model):
    y = sample(model, seed=2)
    theirs = ETSModel(
        pd.Series(y),
        error={"A": "add", "M": "mul"}[model[0]],
        trend="add" if model[1] == "A" else None,
        damped_trend="d" in model,
        seasonal="add" if model[-1] == "A" else None,
        seasonal_periods=4,
    ).fit(disp=False)
    assert -0.01 < ETS(4, model=model)(y)["loglik"] - theirs.llf < 2


@pytest.mark.parametrize("model", ["AAdN", "MAdN", "AAdA", "MAdA", "MAdM"])
def test_a_general_optimiser_cannot_improve_on_ml(model):
    y = sample(model, n=40, seed=3, beta=0.15, gamma=0.3)
    fit = ETS(4, model=model).fit(y)
    found = fit.fits.parameters()
    seasons = found.get("seasons", (0,))

    def loss(x):
        alpha, beta, gamma, phi, level, slope, *others = x
        return -textbook_loglik(
            y,
            found["model"],
            alpha,
            level,
            beta,
            gamma * bool(others),
            phi,
            slope,
            (sum(seasons) - sum(others), *others),
        )

    start = [found.get(name, 1e-4) for name in ("alpha", "beta", "gamma", "phi", "level", "slope")]
    bounds = [(1e-4, 0.9999)] * 3 + [(0.8, 0.98)] + [(None, None)] * (1 + len(seasons))
    limits = {"type": "ineq", "fun": lambda x: [x[0] - x[1], 1 - x[0] - x[2]]}
    best = optimize.minimize(
        loss, [*start, *seasons[1:]], method="SLSQP", bounds=bounds, constraints=limits
    )
    assert -best.fun < fit.outputs["loglik"] + 0.002


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("period", [7, 12, 24])
def test_a_wild_slope_is_fitted_up_to_the_edge_of_admissibility(period, optimizer):
    y = sample("AAN", n=200, alpha=0.9, beta=0.9)
    y += 40 * np.cos(2 * np.pi * np.arange(200) / period)
    found = ETS(period, model="AAA", optimizer=optimizer).fit(y).fits.parameters()
    assert largest_root(period, **found) < 1 + 1e-9
    if optimizer == "ml":
        assert largest_root(period, **found | {"beta": 1.001 * found["beta"]}) > 1


@given(
    st.integers(0, 10**6), st.sampled_from(FORMS), st.sampled_from(OPTIMIZERS), st.integers(2, 13)
)
def test_estimates_keep_to_the_bounds(seed, model, optimizer, period):
    y = np.exp(np.random.default_rng(seed).normal(0.02, 0.1, 50).cumsum())
    found = ETS(period, model=model, optimizer=optimizer).fit(y).fits.parameters()
    assert found["model"].replace(",", "") == f"ETS({model})"
    assert 1e-4 <= found["alpha"] <= 0.9999
    assert 1e-4 <= found.get("beta", 1e-4) <= found["alpha"]
    assert 1e-4 <= found.get("gamma", 1e-4) <= 1 - found["alpha"] + 1e-15
    assert 0.8 <= found.get("phi", 0.9) <= 0.98
    if "beta" in found and "gamma" in found:
        assert largest_root(period, **found) < 1 + 1e-9


def test_the_choice_is_the_named_form_with_the_lowest_aicc():
    rows = np.array([sample(model, seed=4) for model in FORMS])
    for optimizer in OPTIMIZERS:
        named = [ETS(4, model=model, optimizer=optimizer)(rows)["aicc"] for model in FORMS]
        assert_allclose(ETS(4, optimizer=optimizer)(rows)["aicc"], np.min(named, axis=0), atol=0.01)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_large_beta_is_recovered(optimizer):
    y = sample("AAN", n=3000, alpha=0.7, beta=0.5)
    outputs = ETS(model="AAN", optimizer=optimizer)(y)
    assert_allclose(
        [outputs[name] for name in ("alpha", "beta", "sigma")], [0.7, 0.5, 1], atol=0.06
    )


@pytest.mark.parametrize("period", [1, 4])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_row_is_the_same_to_the_bit_in_any_batch(optimizer, period):
    rng = np.random.default_rng(5)
    rows = rng.normal(0.1, 1, (45, 40)).cumsum(axis=1) + rng.choice([0, 20], (45, 1))
    rows[:20] += 3 * np.sin(np.arange(40) * np.pi / 2)
    ets = ETS(period, optimizer=optimizer)
    whole, whole_forecasts = ets(rows), ets.forecast(rows, 5)
    for chosen in ([7], [30, 2], [3, 4, 5], np.arange(45)[::-1]):
        for name, values in (ets(rows[chosen]) | ets.forecast(rows[chosen], 5)).items():
            assert_array_equal(values, (whole | whole_forecasts)[name][chosen])


def test_long_series_taken_one_at_a_time_give_the_same(monkeypatch):
    rows = np.random.default_rng(6).normal(size=(3, 50)).cumsum(axis=1) + np.c_[[0, 30, 0]]
    ets = ETS(4, optimizer="classic")
    together = ets(rows)
    monkeypatch.setattr(classic, "LONGEST_SIDE_BY_SIDE", 10)
    assert_array_equal(ets(rows)["aicc"], together["aicc"])
