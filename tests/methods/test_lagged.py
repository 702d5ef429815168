import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import ks_2samp
from sklearn import linear_model
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.svm import SVR
from statsmodels.tsa.ar_model import AutoReg

from simstudy import dgp
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods import ElasticNet, LagRegression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
Y = 100 + np.random.default_rng(0).normal(0, 3, 200).cumsum()


def centred_table(lags, horizon, y=Y):
    table = sliding_window_view(y, lags + horizon)
    table = table - table.mean(axis=0)
    return table[:, :lags].copy(), table[:, lags:].copy()


def test_recursive_least_squares_is_an_autoregression():
    theirs, ours = AutoReg(Y, 5).fit(), LagRegression(lags=5).fit(Y)
    np.testing.assert_allclose(ours.forecast(10)["mean"], theirs.forecast(10))
    np.testing.assert_allclose(ours.residuals, theirs.resid, atol=1e-9)


def test_an_explosive_series_keeps_its_digits():
    y = dgp.explosive_ar(np.random.default_rng(0), n=400, rho=1.05)
    basis = np.linalg.qr(np.column_stack([np.ones(396), sliding_window_view(y[:-1], 4)])).Q
    expected = y[4:] - basis @ (basis.T @ y[4:])
    np.testing.assert_allclose(LagRegression(lags=4).fit(y).residuals, expected, atol=1e-4)


@pytest.mark.parametrize("regressor", [linear_model.Ridge(5), SVR(tol=1e-10)])
def test_direct_forecasts_are_one_scaled_regression_for_each_step(regressor):
    table = sliding_window_view(Y, 64 + 8)
    centre, spread = table[:, :64].mean(), table[:, :64].std()
    table, last = (table - centre) / spread, (Y[None, -64:] - centre) / spread
    steps = [regressor.fit(table[:, :64], target).predict(last)[0] for target in table[:, 64:].T]
    made = LagRegression(regressor, lags=64, horizon=8).forecast(Y, 8, level=None)
    np.testing.assert_allclose(made["mean"], centre + spread * np.array(steps))


def test_a_forest_repeats_and_its_intervals_are_not_its_tiny_residuals():
    noise = np.random.default_rng(0).normal(size=200)
    forest = LagRegression(ExtraTreesRegressor(5), lags=3)
    made = forest.forecast(noise, 1, level=95)
    assert made.equals(forest.forecast(noise, 1, level=95))
    assert forest(noise)["sigma"] < 1e-9
    assert 3.5 < (made["upper_95"] - made["lower_95"]).item() < 5.5


def test_a_regressor_that_raises_fails_only_its_row():
    poisson = LagRegression(linear_model.PoissonRegressor(), lags=1, scale=False)
    failure = poisson(np.stack([Y / 100, -Y / 100]))["failure"]
    assert failure[0] is None
    assert failure[1].startswith("ValueError")


def test_a_batch_too_large_to_hold_at_once_equals_its_rows():
    rows = np.random.default_rng(0).normal(size=(12, 3000))
    regression = LagRegression(lags=30, horizon=2)
    batch = regression.forecast(rows, 3, level=80)
    for row in (0, 6, 11):
        alone = regression.forecast(rows[row], 3, level=80)
        np.testing.assert_array_equal(batch["upper_80"][row], alone["upper_80"])


@pytest.mark.parametrize("alpha", [0, 0.01, 1, 30, 1e5])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_the_exact_elastic_net_equals_a_converged_scikit_learn(alpha, l1_ratio):
    options = {"alpha": alpha, "l1_ratio": l1_ratio}
    features, targets = centred_table(12, 3)
    weights, failure = ElasticNet(**options).solve(features[None], targets[None])
    if alpha * l1_ratio:
        theirs = linear_model.ElasticNet(**options, tol=1e-13, max_iter=10**6, precompute=True)
    else:
        theirs = linear_model.Ridge(alpha * len(features))
    assert failure[0] is None
    np.testing.assert_allclose(weights[0].T, theirs.fit(features, targets).coef_, atol=1e-7)


def test_the_exact_elastic_net_has_more_lags_than_rows():
    features, targets = centred_table(64, 1, Y[:90])
    weights = ElasticNet().solve(features[None], targets[None])[0]
    theirs = linear_model.ElasticNet(tol=1e-13, max_iter=10**6).fit(features, targets)
    np.testing.assert_allclose(weights.ravel(), theirs.coef_, atol=1e-7)
    with pytest.raises(UnusableSeriesError, match="lower l1_ratio"):
        LagRegression(ElasticNet(l1_ratio=1), lags=64).fit(Y[:90])


@pytest.mark.parametrize(("max_iter", "tol"), [(3, 0.1), (16, 0.1), (1000, 1e-3)])
def test_coordinate_descent_stops_where_scikit_learn_does(max_iter, tol):
    options = {"alpha": 0.3, "max_iter": max_iter, "tol": tol}
    features, targets = centred_table(64, 8)
    weights = ElasticNet(**options).solve(features[None], targets[None])[0]
    theirs = linear_model.ElasticNet(**options).fit(features, targets)
    np.testing.assert_allclose(weights[0].T, theirs.coef_, atol=1e-9)


def test_random_descent_is_as_variable_as_scikit_learns():
    options = {"alpha": 0.3, "max_iter": 16, "tol": 0.1, "selection": "random"}
    features, targets = centred_table(64, 1)
    ours, theirs = [], []
    for seed in range(300):
        weights = ElasticNet(**options, seed=seed).solve(features[None], targets[None])[0][0]
        ours.append(np.std(targets - features @ weights))
        fitted = linear_model.ElasticNet(**options, random_state=seed + 1).fit(features, targets)
        theirs.append(np.std(targets[:, 0] - fitted.predict(features)))
    assert ks_2samp(ours, theirs).pvalue > 0.001


@pytest.mark.parametrize("drift", [10, 50, 100, 1000])  # too steep for cross-products alone
def test_a_strong_trend_costs_least_squares_no_digits(drift):
    y = np.random.default_rng(0).normal(drift, 1, 1000).cumsum()
    table = sliding_window_view(y, 14)
    means = table.mean(axis=0)
    weights = np.linalg.lstsq(*np.hsplit(table - means, [12]))[0]
    expected = means[12:] + (y[-12:] - means[:12]) @ weights
    made = LagRegression(lags=12, horizon=2).forecast(y, 2, level=None)["mean"]
    np.testing.assert_allclose(made, expected, rtol=1e-14)


@pytest.mark.parametrize("horizon", [1, 3])
def test_stacks_and_pipelines_that_select_features_work(horizon):
    from sklearn import ensemble, feature_selection, linear_model, pipeline

    y, line = np.tile([1.0, 5, 2, 8], 12), linear_model.LinearRegression()
    selecting = feature_selection.SelectKBest(feature_selection.f_regression, k=3)
    for regressor in (
        ensemble.StackingRegressor([("line", line)], line),
        ensemble.StackingRegressor([("line", line)]),
        pipeline.make_pipeline(selecting, line),
    ):
        made = LagRegression(regressor, lags=4, horizon=horizon).forecast(y, 4, level=None)
        penalised = getattr(regressor, "final_estimator", line) is None  # by default, a ridge
        np.testing.assert_allclose(made["mean"], [1, 5, 2, 8], atol=0.05 if penalised else 1e-6)


@pytest.mark.parametrize("horizon", [1, 3])
def test_regressors_of_counts_get_positive_targets(horizon):
    from sklearn import linear_model, pipeline, tree

    for regressor in (
        linear_model.PoissonRegressor(alpha=1e-6),
        pipeline.make_pipeline(linear_model.GammaRegressor(alpha=1e-6)),
        tree.DecisionTreeRegressor(criterion="poisson"),
    ):
        method = LagRegression(regressor, lags=4, horizon=horizon)
        made = method.forecast(np.tile([1.0, 5, 2, 8], 12), 4, level=None)
        np.testing.assert_allclose(made["mean"], [1, 5, 2, 8], rtol=0.01)
