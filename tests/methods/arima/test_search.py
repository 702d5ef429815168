"""The automatic search: R's choices, its options, and hard inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import dgp
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods import ARIMA, LjungBox
from tests.reference import r_fits


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape)


def test_it_chooses_and_forecasts_as_r_does():
    sample, agreed = r_fits()[::4], 0
    for r in sample:
        fit = ARIMA(period=r["period"]).fit(r["y"])
        out = fit.outputs
        agreed += (
            [out[name] for name in "pdqPDQ"] == r["arima_order"] + r["arima_seasonal_order"]
            and out["drift"] == r["arima_drift"]
            and abs(out["aicc"] - r["arima_aicc"]) < 0.1
            and np.abs(fit.forecast(6)["mean"] - r["arima_forecast"]).max()
            < 0.02 * out["sigma2"] ** 0.5
        )
    assert agreed >= 0.97 * len(sample)


@given(st.integers(0, 1000), st.sampled_from([3, 12, 60, 200]), st.sampled_from([1, 4]))
def test_a_row_gives_the_same_bits_alone_and_in_a_batch(seed, n, period):
    rows = np.random.default_rng(seed).normal(size=(3, n))
    rows[0], rows[2] = 7, rows[2].cumsum()
    batch = ARIMA(period=period)(rows)
    assert not batch.pop("failure").any()
    for position, y in enumerate(rows):
        alone = {name: values[position] for name, values in batch.items()}
        np.testing.assert_equal(ARIMA(period=period)(y), alone)


def test_each_coefficient_has_its_own_output():
    rows = dgp.arima(np.random.default_rng(1).spawn(20), 60, phi=0.5, seasonal_phi=0.5, period=4)
    fits = ARIMA(period=4, max_p=3).fit_rows(rows)
    out = fits.outputs()
    for row in range(len(rows)):
        for kind, largest in {"ar": 3, "ma": 5, "sar": 2, "sma": 2}.items():
            own = getattr(fits.process(row), kind)
            reported = [out[f"{kind}{lag + 1}"][row] for lag in range(largest)]
            np.testing.assert_equal(reported, [*own, *[np.nan] * (largest - len(own))])


def test_options_bound_the_search():
    rows = dgp.arima(np.random.default_rng(1).spawn(30), 80, phi=(0.5, 0.3), d=1, theta=0.5)
    out = ARIMA(d=1, D=1, period=4, max_p=1, max_q=0, max_P=0, max_Q=1)(rows)
    assert [set(out[name]) for name in "dDqP"] == [{1}, {1}, {0}, {0}]
    assert out["p"].max() == 1
    assert ARIMA(max_d=0)(rows)["d"].max() == 0
    assert ARIMA(d=1, constant=True)(rows)["drift"].all()
    assert not ARIMA(constant=False)(rows)["drift"].any()


def test_bic_is_the_most_frugal_criterion():
    rows = noise(300, 40)
    aic, aicc, bic = (
        sum(ARIMA(criterion=criterion)(rows)[name].sum() for name in "pq")
        for criterion in ("aic", "aicc", "bic")
    )
    assert aic > aicc > bic


@pytest.mark.parametrize("model", [ARIMA(), ARIMA(period=4), ARIMA((1, 1, 1), constant=True)])
@pytest.mark.parametrize(("start", "slope"), [(7, 0), (0, 0), (1, 1), (0.3, 0.1)])
def test_a_constant_or_a_line_is_continued(model, start, slope):
    line = start + slope * np.arange(103.0)
    fit = model.fit(line[:100])
    np.testing.assert_allclose(fit.forecast(3).T, [line[100:]] * 5, atol=1e-9)
    assert fit.outputs.keys() == model(noise(100)).keys()
    assert np.isfinite(fit.outputs["aicc"])
    if model.order is None:
        assert fit.outputs["trend"] == (slope != 0)


def test_an_exact_season_is_continued():
    fit = ARIMA(period=6).fit([0, 0, 5, 0, 3, 0] * 4)
    np.testing.assert_allclose(fit.forecast(6)["mean"], [0, 0, 5, 0, 3, 0], atol=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e9, 1e200])
@pytest.mark.parametrize("period", [1, 4])
def test_units_do_not_matter(scale, period):
    rows, model = 100 + 0.5 * np.arange(80) + noise(10, 80), ARIMA(period=period)
    assert list(model(rows * scale)["model"]) == list(model(rows)["model"])
    scaled, plain = model.forecast(rows * scale, 5), model.forecast(rows, 5)
    np.testing.assert_allclose(scaled["upper_95"] / scale, plain["upper_95"], rtol=1e-5)


def test_an_infinity_is_named_and_spoils_no_other_row():
    rows = noise(2, 50)
    rows[0, 17] = np.inf
    with pytest.raises(UnusableSeriesError, match="position 17"):
        ARIMA().fit(rows[0])
    out = ARIMA()(rows)
    assert "position 17" in out["failure"][0]
    assert out["aicc"][1] == ARIMA()(rows[1])["aicc"]


def test_a_weekly_season_is_fitted():
    season = 10 * np.sin(2 * np.pi * np.arange(260) / 52)
    fit = ARIMA(period=52).fit(season[:208] + noise(208))
    assert fit.outputs["D"] == 1
    assert np.abs(fit.forecast(52)["mean"] - season[208:]).mean() < 1.5


@pytest.mark.parametrize("n", [100, 200])
@pytest.mark.parametrize("largest", [1, 5])
def test_no_root_is_near_the_unit_circle_after_too_much_differencing(n, largest):
    fits = ARIMA(d=1, max_p=largest, max_q=largest).fit_rows(noise(50, n))
    for row in range(50):
        model = fits.process(row)
        for polynomial in (-model.ar, model.ma):
            assert (np.abs(np.roots([1, *polynomial])) < 1 / 1.01).all()


def test_ljung_box_gives_up_a_degree_of_freedom_for_each_arma_term():
    rows = dgp.ar(np.random.default_rng(1).spawn(1000), 200, phi=0.5, mean=10)
    tests = [LjungBox(lags=12)(ARIMA((1, 0, 0)).fit(y)) for y in rows]
    assert tests[0]["df"] == 11
    assert np.mean([test["reject"] for test in tests]) == pytest.approx(0.05, abs=0.025)


def test_a_tiny_series_keeps_its_mean():
    forecast = ARIMA().forecast([131000, 142000, 225000, 210000], 1)["mean"]
    assert forecast.item() == pytest.approx(177000)
    for n in range(2, 10):
        out = ARIMA()(np.exp(noise(100, n)))
        assert np.isfinite(out["constant"][out["d"] == 0]).all()
