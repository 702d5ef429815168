import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy import Param
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.core.protocol import resolve
from simstudy.methods import ETS

pytestmark = pytest.mark.filterwarnings("error")
both = pytest.mark.parametrize("optimizer", ["classic", "ml"])
NOISE = np.random.default_rng(1).normal(size=400)


@both
@pytest.mark.parametrize(
    ("y", "period", "model", "future"),
    [
        (np.full(100, 7), 1, "ETS(A,N,N)", [7, 7, 7]),
        (np.full(100, 7), 12, "ETS(A,N,N)", [7, 7, 7]),
        (np.zeros(30), 4, "ETS(A,N,N)", [0, 0, 0]),
        (np.arange(1, 101), 1, "ETS(A,A,N)", [101, 102, 103]),
        (np.arange(1, 101), 12, "ETS(A,A,N)", [101, 102, 103]),
        (1e6 - 0.1 * np.arange(2000), 1, "ETS(A,A,N)", [999800, 999799.9, 999799.8]),
        ([0, 0, 5, 0, 3, 0] * 4, 6, "ETS(A,N,A)", [0, 0, 5]),
        (np.tile([1, 2, 5, 3], 10) + np.arange(40), 4, "ETS(A,A,A)", [41, 43, 47]),
    ],
)
def test_exact_patterns_get_the_smallest_model_that_continues_them(
    y, period, model, future, optimizer
):
    fit = ETS(period, optimizer=optimizer).fit(y)
    assert fit.outputs["model"] == model
    assert np.isfinite([fit.outputs[name] for name in ("aicc", "loglik", "alpha")]).all()
    assert_allclose(fit.forecast(3).T, [future] * 5, atol=1e-6)


@both
def test_short_series_get_the_forms_that_they_allow(optimizer):
    six = [3, 5, 4, 6, 5, 7]
    assert ETS(4, optimizer=optimizer)(six)["model"] in ("ETS(A,N,N)", "ETS(M,N,N)")
    with pytest.raises(
        UnusableSeriesError, match=r"ETS\(A,Ad,N\) needs at least 8 points, and it has 6"
    ):
        ETS(model="AAdN", optimizer=optimizer)(six)
    with pytest.raises(UnusableSeriesError, match="needs at least 5 points"):
        ETS(optimizer=optimizer)(six[:4])


@pytest.mark.parametrize("period", [1, 4])
@pytest.mark.parametrize("unit", [1e-90, 1e-9, 1e9, 1e90])
def test_ml_does_not_depend_on_the_units(unit, period):
    y = 100 + 0.5 * np.arange(80) + NOISE[:80] + (period - 1) * np.tile([1, 0, -1, 0], 20)
    plain, scaled = ETS(period).fit(y), ETS(period).fit(y * unit)
    assert plain.outputs["trend"] and scaled.outputs["model"] == plain.outputs["model"]
    assert_allclose(scaled.forecast(8) / unit, plain.forecast(8), rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-90, 1, 1e90])
def test_classic_has_the_likelihood_of_its_own_errors_in_any_units(unit):
    y = (100 + NOISE[:79] + np.resize([9, 0, -9, 0], 79)) * unit
    fit = ETS(4, model="MNM", optimizer="classic").fit(y)
    forecasts = y - fit.residuals
    variance = np.square(fit.residuals / forecasts).mean()
    expected = -len(y) / 2 * (np.log(2 * np.pi * variance) + 1) - np.log(forecasts).sum()
    assert fit.outputs["loglik"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("model", "period"), [("AAN", 1), ("MAM", 4)])
def test_ml_finds_the_same_smoothing_in_tiny_units(model, period):
    y = 100 + NOISE[:80].cumsum() + NOISE[80:160]
    plain, tiny = (ETS(period, model=model)(y * unit) for unit in (1, 1e-60))
    assert tiny["alpha"] == pytest.approx(plain["alpha"], abs=1e-6)


def test_additive_ml_does_not_depend_on_the_origin():
    rows = np.random.default_rng(2).normal(0.1, 1.5, (100, 120)).cumsum(axis=1)
    plain, moved = ETS(model="AZN")(rows), ETS(model="AZN")(rows + 1e8)
    assert list(plain["model"]) == list(moved["model"])
    assert_allclose(plain["aicc"], moved["aicc"], atol=1e-3)


def test_growth_over_many_orders_of_magnitude_is_not_taken_for_a_perfect_fit():
    y = 1.5 ** np.arange(300) * np.exp(0.01 * NOISE[:300])
    assert y[-1] < ETS().fit(y).forecast(1)["mean"].item() < 1.5 * y[-1]


@both
def test_multiplicative_forms_need_positive_data(optimizer):
    y = np.array([0, 0, 5, 0, 3, 0] * 4) * (1 + 0.1 * NOISE[:24])
    assert "M" not in ETS(6, optimizer=optimizer)(y)["model"]
    for model in ("MNN", "MZZ", "ZZM"):
        with pytest.raises(UnusableSeriesError, match=r"needs positive data.* 0 at position 0"):
            ETS(6, model=model, optimizer=optimizer)(y)


@both
def test_a_weekly_season_is_fitted(optimizer):
    pattern = 5 * np.random.default_rng(3).normal(size=52)
    fit = ETS(52, optimizer=optimizer).fit(50 + np.tile(pattern, 4) + NOISE[:208])
    assert fit.outputs["seasonal"]
    assert np.std(fit.forecast(52)["mean"] - pattern) < 0.8


@both
def test_unusable_rows_fail_alone(optimizer):
    rows = np.tile(20 + NOISE[:40], (6, 1))
    rows[1, 17], rows[2, 3], rows[3, 9], rows[4] = -np.inf, np.inf, -1, rows[4] * 1e300
    ets = ETS(4, model="MZZ", optimizer=optimizer)
    outputs, forecasts = ets(rows), ets.forecast(rows, 2)
    causes = ["infinity at position 17", "infinity at position 3", "-1 at position 9", "rescale"]
    for row, cause in enumerate(causes, 1):
        assert cause in outputs["failure"][row] and cause in forecasts["failure"][row]
        assert outputs["model"][row] is None and np.isnan(outputs["aicc"][row])
        assert np.isnan(forecasts["mean"][row]).all()
    assert outputs["aicc"][0] == outputs["aicc"][5] == ets(rows[0])["aicc"]


@pytest.mark.parametrize("name", ["AAdN", "aadn", "ETS(A,Ad,N)", "ETS(A, Ad, N)", "A,Ad,N"])
def test_spellings_of_a_model(name):
    assert ETS(model=name)(NOISE[:30])["model"] == "ETS(A,Ad,N)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "AMN"}, "model cannot be 'AMN'"),
        ({"model": None}, "model cannot be None"),
        ({"model": "ANA"}, "needs a period of 2 or more"),
        ({"model": "AZM", "period": 4}, "additive errors with a multiplicative season"),
        ({"optimizer": "clasic"}, "Did you mean 'classic'"),
        ({"period": 0}, "period must be at least 1"),
        ({"period": 52.18}, "whole number"),
        ({"period": 8760}, "period must be at most 400"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        ETS(**options)


def test_options_may_come_from_the_grid():
    ets = cloudpickle.loads(cloudpickle.dumps(ETS(Param("m"), model=Param("form"))))
    assert resolve(ets, {"m": 4.0, "form": "ANA"})(NOISE[:30])["model"] == "ETS(A,N,A)"


def test_multiplicative_errors_need_positive_forecasts():
    y = [170, 31, 203, 24, 287, 35, 34, 93, 92, 15, 9, 81]
    y += [1, 13, 46, 107, 18, 232, 352, 9, 154, 16, 62, 30]
    np.testing.assert_allclose(ETS(period=12).forecast(y, 12)["mean"], 88, rtol=0.05)
    rows = np.random.default_rng(1).exponential(size=(300, 24)) ** 1.5
    for model in ("ZZZ", "MAN", "MZA", "MZM"):
        fits = ETS(period=4, model=model).fit_rows(rows)
        relative = fits.initial.relative & ~fits.failure.astype(bool)
        assert relative.sum() > 100 and (fits.fitted[relative] > 0).all()
