import inspect

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

from simstudy import Grid, Param, Study, batched
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.core.protocol import resolve
from simstudy.evaluation.backtests import backtest
from simstudy.evaluation.held_back import against_future
from simstudy.evaluation.splits import ExpandingWindow
from simstudy.methods import (
    ADF,
    AR,
    ARIMA,
    ETS,
    KPSS,
    OLS,
    VAR,
    BoxCox,
    Detrend,
    DieboldMariano,
    Difference,
    Drift,
    FractionalDifference,
    Log,
    Mean,
    MovingAverage,
    Naive,
    SeasonalNaive,
)
from simstudy.methods.forecasting.custom import as_forecaster

TRANSFORMS = [
    Log(),
    Log(shift=3),
    BoxCox(0.5),
    BoxCox(period=4),
    BoxCox("ml"),
    Difference(),
    Difference(order=0),
    Difference(order=2, period=4),
    FractionalDifference(0.4),
    FractionalDifference(1.3, window=10),
    Detrend(),
    Detrend(3),
    Log().then(Difference(period=4)).then(Difference()),
]
each_transform = pytest.mark.parametrize("transform", TRANSFORMS, ids=repr)


def prices(*shape, seed=0):
    return 50 * np.exp(np.random.default_rng(seed).normal(0.004, 0.04, shape).cumsum(axis=-1))


@each_transform
@given(n=st.sampled_from([12, 13, 70, 700]), seed=st.integers(0, 99))
def test_the_inverse_gives_the_series_back(transform, n, seed):
    y = prices(n, seed=seed)
    fitted = transform.fit(y)
    assert_allclose(fitted.inverse(fitted.values), y, rtol=1e-8)


@each_transform
def test_a_batch_equals_its_rows(transform):
    rows = prices(5, 613)
    assert_array_equal(transform(rows), [transform(y) for y in rows])
    forecaster = transform.then(Drift())
    batch = forecaster.forecast(rows, 7)
    for row, y in enumerate(rows):
        for name, column in forecaster.forecast(y, 7).items():
            assert_array_equal(batch[name][row], column)


@pytest.mark.parametrize("lam", [-1, 0, 1e-12, 0.5, 2])
def test_box_cox_equals_scipy(lam):
    assert_allclose(BoxCox(lam)(prices(30)), special.boxcox(prices(30), lam), rtol=1e-13)


@given(st.integers(0, 999))
def test_estimates_of_lambda_are_the_optima(seed):
    y = prices(103, seed=seed)
    blocks = y[3:].reshape(-1, 4)

    def guerrero(lam):
        return stats.variation(blocks.std(axis=1) / blocks.mean(axis=1) ** (1 - lam))

    for transform, loss in [
        (BoxCox(period=4), guerrero),
        (BoxCox("ml"), lambda lam: -stats.boxcox_llf(lam, y)),
    ]:
        best = optimize.minimize_scalar(loss, bounds=(-1, 2))
        assert loss(transform.fit(y).outputs["lambda"]) <= best.fun + 1e-9


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("lam", [-1, 2, "guerrero", "ml"])
def test_box_cox_loses_nothing_in_extreme_units(lam, scale):
    y, forecaster = prices(80), BoxCox(lam).then(Drift())
    assert_allclose(forecaster.forecast(scale * y, 3) / scale, forecaster.forecast(y, 3), rtol=1e-7)


def test_differences_and_detrending_equal_numpy():
    y, t = prices(50), np.arange(50)
    assert_array_equal(Difference(order=2)(y), np.diff(y, 2))
    assert_array_equal(Difference(period=12)(y), y[12:] - y[:-12])
    assert_allclose(FractionalDifference(1)(y), np.diff(y))
    for degree in range(5):
        assert_allclose(Detrend(degree)(y), y - np.polyval(np.polyfit(t, y, degree), t), atol=1e-9)


@pytest.mark.parametrize("n", [40, 1500])
def test_fractional_differences_are_the_binomial_sum(n):
    y, weights = prices(n), special.binom(0.4, np.arange(n)) * (-1) ** np.arange(n)
    assert_allclose(FractionalDifference(0.4)(y), np.convolve(y - y[0], weights)[1:n], atol=1e-8)
    for window in (5, n // 2):
        expected = np.convolve(y, weights[: window + 1], "valid")
        assert_allclose(FractionalDifference(0.4, window=window)(y), expected, atol=1e-8)


@pytest.mark.parametrize("transform", [Difference(period=3), FractionalDifference(0.3), Log()])
def test_the_inverse_continues_the_series_with_its_dates(transform):
    y = pd.Series(prices(40), pd.period_range("2020-01", periods=40, freq="M"), name="price")
    future = transform.fit(y[:30]).inverse_future(transform(y)[-10:])
    pd.testing.assert_series_equal(future, y[30:])


@pytest.mark.parametrize(
    ("composed", "direct"),
    [
        (Difference().then(Mean()), Drift()),
        (FractionalDifference(1).then(Mean()), Drift()),
        (Difference(order=0).then(SeasonalNaive(4)), SeasonalNaive(4)),
    ],
)
def test_differencing_gives_the_intervals_of_the_integrated_model(composed, direct):
    y = prices(41)
    ours, theirs = (f.forecast(y, 15, 95) for f in (composed, direct))
    assert_allclose(ours["mean"], theirs["mean"])
    quantile = stats.t(39).ppf(0.975) / stats.norm.ppf(0.975) if direct == Drift() else 1
    assert_allclose(ours.upper_95 - ours["mean"], quantile * (theirs.upper_95 - theirs["mean"]))


def test_two_differences_are_a_second_difference():
    twice, second = Difference().then(Difference()).then(Mean()), Difference(order=2).then(Mean())
    assert_allclose(twice.forecast(prices(30), 12), second.forecast(prices(30), 12))


def test_differencing_an_arma_gives_the_arima():
    y = np.convolve(np.random.default_rng(2).normal(size=200), [1, -0.6, 0.3], "valid").cumsum()
    composed = Difference().then(ARIMA(order=(1, 0, 1), constant=False))
    direct = ARIMA(order=(1, 1, 1), constant=False)
    assert_allclose(composed.forecast(y, 12), direct.forecast(y, 12), atol=1e-4)


@each_transform
@pytest.mark.parametrize(
    "forecaster", [Naive(), Drift(), Mean(), MovingAverage(6), ETS(model="AAdN")], ids=repr
)
def test_intervals_hold_their_share_of_the_paths(transform, forecaster):
    fitted = transform.then(forecaster).fit(prices(150))
    forecast, paths = fitted.forecast(10, 80), fitted.simulate(10, 10_000, 1)
    for column, share in [("lower_80", 0.1), ("mean", 0.5), ("upper_80", 0.9)]:
        assert_allclose((paths < forecast[column].to_numpy()).mean(axis=0), share, atol=0.02)
    assert_allclose(fitted.forecast(3, 80), forecast[:3], rtol=1e-12)


@pytest.mark.parametrize("transform", [Log(bias_adjust=True), BoxCox(0.3, bias_adjust=True)])
def test_bias_adjustment_gives_the_mean_of_the_paths(transform):
    fitted = transform.then(Naive()).fit(prices(60) ** 4)
    paths = fitted.simulate(20, 40_000, 0)
    assert_allclose(fitted.forecast(20)["mean"], paths.mean(axis=0), rtol=0.012)


@each_transform
def test_residuals_are_one_step_errors_and_apply_keeps_the_estimates(transform):
    rows = prices(2, 61)
    fits = transform.then(Drift()).fit_rows(rows[:, :60].copy())
    longer = fits.apply(rows)
    assert_allclose(longer.residuals()[:, :60], fits.residuals(), atol=1e-10)
    assert_allclose(longer.residuals()[:, 60], rows[:, 60] - fits.forecast(1, ()).mean[:, 0])


def test_a_test_sees_the_transformed_series_and_failures_stay_in_their_rows():
    rows = prices(4, 90)
    rows[1, 7], rows[2] = -2, 3
    batch = Log().then(Difference()).then(ADF())(rows)
    logs = Log()(rows[3])  # its logarithm may differ from NumPy's in the last bit
    np.testing.assert_allclose(logs, np.log(rows[3]), rtol=5e-16)
    assert batch["statistic"][3] == ADF()(np.diff(logs))["statistic"]
    assert "-2 at position 7 (counting from 0): give a shift above 2" in batch["failure"][1]
    assert "after Difference(), the series is constant" in batch["failure"][2]
    forecasts = Log().then(Difference()).then(Mean()).forecast(rows, 2)
    assert_allclose(forecasts["upper_95"][2], 3)
    assert np.isnan(forecasts["mean"][1]).all()
    with pytest.raises(UnusableSeriesError, match="in row 1, a logarithm needs positive values"):
        Log()(rows)


@pytest.mark.parametrize(
    "transform", [Difference(), FractionalDifference(1), Detrend(), Detrend(4)]
)
@pytest.mark.parametrize("n", [99, 20_000])
def test_rounding_error_is_not_taken_for_noise(transform, n):
    with pytest.raises(UnusableSeriesError, match="constant"):
        transform.then(KPSS())(1000 + 0.1 * np.arange(n))


def test_options_come_from_the_grid():
    method = cloudpickle.loads(cloudpickle.dumps(FractionalDifference(Param("d")).then(AR(1))))
    assert resolve(method, {"d": 0.5}) == FractionalDifference(0.5).then(AR(1))
    with pytest.raises(OptionError, match="d must be at most 2"):
        resolve(method, {"d": 3})


def test_users_functions_and_forecasters_compose():
    y, last = prices(20), Log().then(lambda y, back: y[-back])
    assert last(y, back=2) == pytest.approx(np.log(y[-2]))
    assert list(inspect.signature(last).parameters) == ["y", "back"]
    with pytest.raises(OptionError, match="not a forecaster"):
        as_forecaster(Log().then(lambda y: y[-1]))
    growth = Log().then(Difference()).then(lambda y, h: np.full(h, np.log(2)))
    assert_allclose(growth.forecast(y, 2)["mean"], [2 * y[-1], 4 * y[-1]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BoxCox("mle"), "Did you mean 'ml'"),
        (lambda: BoxCox(bias_adjust=True), "has no mean"),
        (lambda: Log().then(ADF), "is a class"),
        (lambda: Difference(period=12)(np.ones(12)), "at least 13 points"),
        (lambda: BoxCox(2)([1e200, 1]), "overflows"),
        (lambda: Detrend()([1, np.inf, 3]), "position 1"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_box_cox_agrees_with_r():
    """From BoxCox.lambda and rwf(drift = TRUE, lambda = 0.3) of R's forecast 9.0.2."""
    y = [48.9, 51.8, 49.6, 60.6, 65.1, 62.5, 68.3, 76.5, 84.3, 85.1, 103.1, 111.5, 109.1, 91, 106]
    y += [109.8, 114.1, 130.5, 147.5, 162.9, 185.9, 209.2]
    assert BoxCox(period=4).fit(y).outputs["lambda"] == pytest.approx(-0.25736, abs=1e-4)
    assert BoxCox().fit(y).outputs["lambda"] == pytest.approx(0.22056, abs=1e-4)
    third = BoxCox(0.3).then(Drift()).forecast(y, 3, 95).loc[3]
    assert_allclose(third, [246.5276109, 191.1667499, 312.2378248], rtol=1e-9)


@each_transform
@pytest.mark.parametrize("refit", [1, 0])
def test_nothing_after_a_cutoff_reaches_its_forecasts(transform, refit):
    y, split = prices(70), ExpandingWindow(train=50, horizon=4, step=5, refit=refit)
    spoilt = np.where(np.arange(70) < 55, y, 1e9)
    clean, dirty = (backtest(transform.then(Drift()), s, split).forecasts for s in (y, spoilt))
    columns = ["mean", "lower_95", "upper_95"]
    assert_array_equal(clean[clean.fold <= 2][columns], dirty[dirty.fold <= 2][columns])


def test_a_function_is_a_method_or_a_forecaster_by_how_it_is_used():
    def smoothed(y, h):
        return {"mean": y[-h:].mean()}

    study = Study(
        dgp=lambda rng: np.arange(9.0) ** 2,
        grid=Grid(h=[1, 2]),
        methods={"smoothed": Difference().then(smoothed)},
        replicates=1,
    )
    assert study.run(jobs=1).replicates()["mean"].tolist() == [15, 14]
    doubling = Log().then(Difference()).then(lambda y, steps: np.full(steps, np.log(2)))
    made = backtest(doubling, 2.0 ** np.arange(9), ExpandingWindow(horizon=2, folds=2))
    assert made.scores["mae"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("wrap", [lambda f: f, batched])
def test_in_a_study_several_series_are_transformed_along_time(wrap):
    def last(y):
        return {"step": y[..., -1, 2], "points": np.full(y.shape[:-2], y.shape[-2])}

    study = Study(
        dgp=lambda rng, n: np.exp(np.outer(np.arange(n), [0.1, 0.2, 0.3])),
        grid=Grid(n=200),
        methods={"last": Log().then(Difference()).then(wrap(last))},
        replicates=2,
    )
    found = study.run(jobs=1).replicates()
    assert found["points"].tolist() == [199, 199]
    assert_allclose(found["step"], 0.3)


def test_then_takes_what_its_last_step_declares():
    y, X = prices(50), prices(2, 50, seed=1).T
    growth = Log().then(Difference())
    assert growth.then(OLS())((y, X[:, 0]))["slope"] == pytest.approx(
        np.polyfit(np.diff(np.log(X[:, 0])), np.diff(np.log(y)), 1)[0]
    )
    assert growth.then(DieboldMariano())(X) == DieboldMariano()(np.diff(Log()(X), axis=0))
    with pytest.raises(UnusableSeriesError, match="in column 1, a logarithm needs"):
        growth.then(OLS())((y, X * [1, -1]))
    tested = growth.then(KPSS())
    assert (tested.takes, tested.tail, tested.null_differences) == (("series",), "upper", 1)


def test_a_forecaster_of_several_series_is_undone_column_by_column():
    table = pd.DataFrame(
        prices(2, 120).T, pd.period_range("2020", periods=120, freq="M"), ["a", "b"]
    )
    growth = Log().then(Difference())
    model = growth.then(VAR(lags=1)).fit(table)
    forecast, paths = model.forecast(5, 80), model.simulate(5, 10_000, 1)
    steps = VAR(lags=1).forecast(np.log(table).diff()[1:], 5)["mean"]
    assert_allclose(forecast["mean"], table.iloc[-1] * np.exp(steps.cumsum()))
    assert list(forecast["mean"]) == list(model.residuals) == ["a", "b"]
    for column, share in [("lower_80", 0.1), ("upper_80", 0.9)]:
        assert_allclose((paths < forecast[column].to_numpy()).mean(axis=0), share, atol=0.02)
    scored, data = against_future(growth.then(VAR(lags=1)), 5), table.to_numpy()[None]
    found = scored.scorer(scored.method(data), {"future": paths[:1]})
    assert_allclose(found["me_by_variable"].iloc[0], (paths[0] - forecast["mean"]).mean())
