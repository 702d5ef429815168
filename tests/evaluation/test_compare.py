"""Forecast comparisons, the updating of least-squares forecasts, and AR as a forecaster."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.ar_model import AutoReg

from simstudy import dgp, evaluation, methods
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation import Compare, ExpandingWindow, SlidingWindow, origins
from simstudy.evaluation.folds import folds_of
from simstudy.evaluation.updating import updated_forecasts
from simstudy.methods import AR, ClarkWest, DieboldMariano, Mean

RNG = np.random.default_rng(1)
X = RNG.normal(size=(90, 2)) + np.array([0, 1000])
Y = 50 + dgp.ar(RNG, n=90, phi=0.6) + X[:, 0]
SEVERAL = dgp.var(RNG, n=90, coefs=[[0.5, 0.3], [0, 0.4]])


def errors(forecaster, data, split, column=0):
    """Fitted afresh at each origin, as a backtest with intervals is."""
    made = evaluation.backtest(forecaster, data, split).forecasts
    made = made[(made["h"] == made["h"].max()) & (made.get("variable", 0) == column)]
    return (made["actual"] - made["mean"]).to_numpy()


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("regressors", [False, True])
def test_ar_forecasts_as_statsmodels_does(trend, regressors):
    past, future = (X[:85], X[85:]) if regressors else (None, None)
    theirs = AutoReg(Y[:85], 2, trend=trend, exog=past).fit()
    model = AR(2, trend=trend).fit((Y[:85], past) if regressors else Y[:85])
    ours, expected = (
        model.forecast(5, 95, X_future=future),
        theirs.get_prediction(85, 89, False, None, future),
    )
    assert_allclose(ours["mean"], expected.predicted_mean, rtol=1e-8)
    # statsmodels divides the residuals' squares by their number, not their degrees of freedom.
    deviation = expected.se_mean * np.sqrt(83 / (83 - len(theirs.params)))
    assert_allclose(ours["upper_95"] - ours["mean"], 1.959964 * deviation, rtol=1e-6)
    assert_allclose(model.residuals, theirs.resid, atol=1e-7)
    paths = np.asarray(model.simulate(5, 4000, rng=1, X_future=future))
    assert_allclose(paths.std(axis=int(paths.shape[0] == 5)), deviation, rtol=0.05)
    if regressors:
        assert model.outputs["x2"] == pytest.approx(theirs.params[-1])


@pytest.mark.parametrize(
    "split",
    [
        ExpandingWindow(train=30),
        SlidingWindow(train=20, horizon=3, gap=1),
        SlidingWindow(train=20, step=25),
        evaluation.Blocked(3),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("forecaster", "data"),
    [
        (Mean(), Y),
        (methods.TrendSeason(), Y),
        (AR(2, trend="n"), Y - 50),
        (AR(3, trend="ct"), Y + 1e8),
        (AR(1), (Y, X)),
        (AR(1, regressors=False), (Y, X)),
        (methods.LagRegression(lags=2), Y),
        (methods.VAR(lags=2), SEVERAL),
        (AR(1), SEVERAL),
    ],
)
def test_updated_forecasts_are_those_of_fresh_fits(forecaster, data, split):
    y, given = (data[0], data[1][None]) if isinstance(data, tuple) else (data, None)
    updated = updated_forecasts(forecaster, y[None], given, folds_of(split, 90))
    data = pd.DataFrame(data) if y.ndim == 2 else data
    fresh = evaluation.backtest(forecaster, data, split).forecasts["mean"]
    assert_allclose(updated.ravel() - y.mean(), fresh - y.mean(), atol=1e-6)


def test_hard_rows_are_fitted_afresh_and_fail_as_they_would(monkeypatch):
    spike, flat = Y.copy(), Y.copy()
    spike[25], flat[:40] = 1e9, 3
    rows = np.array([Y, spike, flat, 1.5 ** np.arange(90) + Y, Y * 1e150, Y * 1e-160])
    method = evaluation.Backtest(AR(2), SlidingWindow(train=20), scores=["mae"])
    updated = method(rows)
    monkeypatch.setattr(origins, "updated_forecasts", lambda *_: None)
    fresh = method(rows)
    assert list(updated["failure"]) == list(fresh["failure"])
    assert "constant" in updated["failure"][2]
    assert_allclose(updated["mae_by_fold"], fresh["mae_by_fold"], rtol=1e-7)


def test_clark_west_equals_a_plain_loop():
    small = np.array([Y[t] - Y[:t].mean() for t in range(40, 90)])
    lines = [np.polyfit(Y[: t - 1], Y[1:t], 1) for t in range(40, 90)]
    large = Y[40:] - [np.polyval(line, y) for line, y in zip(lines, Y[39:], strict=False)]
    adjusted = small**2 - large**2 + (small - large) ** 2
    found = Compare(Mean(), AR(1), ExpandingWindow(train=40), test=ClarkWest())(Y)
    assert found["statistic"] == pytest.approx(adjusted.mean() / adjusted.std(ddof=1) * 50**0.5)
    assert found["rival_mse"] == pytest.approx(np.mean(large**2))


@pytest.mark.parametrize(
    ("split", "h"),
    [
        (ExpandingWindow(horizon=4), 4),
        (ExpandingWindow(gap=2), 3),
        (ExpandingWindow(horizon=4, step=2), 2),
        (ExpandingWindow(horizon=4, step=4), 1),
    ],
)
def test_the_test_allows_for_the_overlap_of_the_forecasts(split, h):
    pair = np.column_stack([errors(each, Y, split) for each in (methods.Naive(), AR(1))])
    found = Compare(methods.Naive(), AR(1), split)(Y)
    assert found["pvalue"] == pytest.approx(DieboldMariano(h)(pair)["pvalue"])


def test_one_of_several_series_goes_to_any_test():
    split, frame = ExpandingWindow(), pd.DataFrame(SEVERAL)
    found = Compare(AR(1), methods.VAR(lags=1), split, lambda e: {"last": e[-1, 1]}, column=1)(
        frame
    )
    assert found["last"] == pytest.approx(errors(methods.VAR(lags=1), frame, split, 1)[-1])


def test_what_cannot_be_compared_is_named():
    with pytest.raises(UnusableSeriesError, match="many origins"):
        Compare(Mean(), AR(1), evaluation.HoldOut(30))(Y)
    with pytest.raises(OptionError, match="horizon=2"):
        Compare(Mean(), AR(1), ExpandingWindow(horizon=6), DieboldMariano(2))(Y)
    with pytest.raises(UnusableSeriesError, match=r"the rival failed: fold 1: .*too short"):
        Compare(Mean(), AR(4), ExpandingWindow(train=5))(Y)


def test_a_negative_variance_gives_way_to_a_positive_estimate():
    pairs = np.random.default_rng(2).normal(size=(5000, 30, 2))
    d = pairs[:, :, 0] ** 2 - pairs[:, :, 1] ** 2
    d -= d.mean(axis=1, keepdims=True)
    negative = sum((d[:, abs(j) :] * d[:, : 30 - abs(j)]).sum(axis=1) for j in range(-5, 6)) < 0
    default, published = DieboldMariano(6)(pairs), DieboldMariano(6, variance="rectangular")(pairs)
    assert published["reject"][negative].mean() > 0.3
    assert default["reject"][negative].mean() < 0.15
    assert_allclose(default["statistic"][~negative], published["statistic"][~negative])


def test_a_log_link_or_target_sees_targets_of_the_right_sign():
    from sklearn import compose, linear_model, model_selection, pipeline

    class OnLogs(linear_model.LinearRegression):
        def fit(self, X, y):
            with np.errstate(invalid="ignore"):
                return super().fit(X, np.log(y))

        def predict(self, X):
            return np.exp(super().predict(X))

    tweedie = linear_model.TweedieRegressor(alpha=1e-8)
    for regressor in (
        linear_model.TweedieRegressor(link="log", alpha=1e-8),
        model_selection.GridSearchCV(tweedie, {"link": ["log"]}, cv=2),
        pipeline.make_pipeline(
            compose.TransformedTargetRegressor(func=np.log, inverse_func=np.exp)
        ),
        compose.TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1),
        OnLogs(),
    ):
        method = methods.LagRegression(regressor, lags=4)
        made = method.forecast(np.tile([60.0, 45, 52, 40], 12), 4, level=None)
        assert_allclose(made["mean"], [60, 45, 52, 40], rtol=0.005)


@pytest.mark.parametrize("smaller", [methods.Mean(), methods.AR(1), methods.LagRegression(lags=1)])
def test_clark_west_refuses_the_larger_model_as_its_benchmark(smaller):
    split, test = evaluation.ExpandingWindow(train=50), methods.ClarkWest()
    with pytest.raises(OptionError, match="smaller model first"):
        evaluation.Compare(methods.AR(2), smaller, split, test=test)
    y = dgp.ar(np.random.default_rng(1), n=200, phi=(0.2, 0.6))
    assert evaluation.Compare(smaller, methods.AR(2), split, test=test)(y)["reject"]
