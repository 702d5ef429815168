import numpy as np
import pytest
from arch import unitroot
from scipy.signal import lfilter
from statsmodels.tsa.stattools import adfuller

from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import ADF, DFGLS, JointVerdict, PhillipsPerron
from simstudy.methods.hypothesis.unit_root.kpss import KPSS

pytestmark = pytest.mark.filterwarnings("ignore:adfuller currently returns")


def arima(seed, n):
    noise = np.random.default_rng(seed).normal(size=n)
    return lfilter([1, 0.4], [1, -0.5, 0.3], noise).cumsum()


def by_qr(y, lags):
    steps = np.diff(y)
    lagged = [steps[lags - j : len(steps) - j] for j in range(1, lags + 1)]
    columns = np.column_stack([np.ones(len(steps) - lags), *lagged, y[lags:-1], steps[lags:]])
    r = np.linalg.qr(columns, mode="r")
    return np.sign(r[-2, -2]) * r[-2, -1] / abs(r[-1, -1]) * np.sqrt(len(columns) - lags - 2)


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("rule", ["aic", "bic", "t-stat"])
@pytest.mark.parametrize("n", [15, 25, 60, 200])
def test_adf_and_its_lags_equal_statsmodels(trend, rule, n):
    y = arima(n, n)
    statistic, _, lags, *_ = adfuller(y, regression=trend, autolag=rule)
    ours = ADF(trend=trend, lags=rule, max_lags="schwert")(y)
    assert (ours["statistic"], ours["lags"]) == (pytest.approx(statistic, abs=1e-8), lags)


@pytest.mark.parametrize("n", [20, 21, 25, 30, 40])
def test_default_lags_leave_power_on_a_short_series(n):
    noise = np.random.default_rng(n).normal(size=(2000, n))
    assert ADF()(noise)["reject"].mean() > 0.8
    assert DFGLS()(noise)["reject"].mean() > 0.7
    assert (JointVerdict()(noise)["verdict"] == "stationary").mean() > 0.75


def test_default_lags_are_those_of_statsmodels_from_45_points():
    for n in range(45, 300):
        assert ADF().null(n) == ADF(max_lags="schwert").null(n)


def test_max_lags_bounds_the_search():
    y = arima(1, 300)
    assert ADF()(y)["lags"] > 1
    assert ADF(max_lags=1)(y)["statistic"] == pytest.approx(adfuller(y, maxlag=1)[0])


@pytest.mark.parametrize("trend", ["c", "ct"])
@pytest.mark.parametrize("lags", [None, 0, 3])
def test_dfgls_equals_arch(trend, lags):
    theirs = unitroot.DFGLS(y := arima(2, 150), trend=trend, lags=lags)
    ours = DFGLS(trend=trend, lags="aic" if lags is None else lags)(y)
    assert (ours["statistic"], ours["lags"]) == (pytest.approx(theirs.stat, abs=1e-8), theirs.lags)


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("statistic", ["tau", "rho"])
@pytest.mark.parametrize("lags", [None, 0, 60])
def test_phillips_perron_equals_arch(trend, statistic, lags):
    theirs = unitroot.PhillipsPerron(y := arima(3, 90), lags, trend, statistic)
    ours = PhillipsPerron(trend=trend, statistic=statistic, lags="auto" if lags is None else lags)(
        y
    )
    assert (ours["statistic"], ours["lags"]) == (pytest.approx(theirs.stat, abs=1e-8), theirs.lags)


def test_coefficient_statistic():
    y = arima(4, 50)
    root = np.polyfit(y[:-1], y[1:], 1)[0]
    plain = ADF(lags=0, statistic="rho")(y)
    assert (plain["root"], plain["statistic"]) == pytest.approx((root, 50 * (root - 1)))
    gamma, *short_run, _ = unitroot.ADF(y, lags=2).regression.params
    expected = 48 * gamma / (1 - sum(short_run))
    assert ADF(lags=2, statistic="rho")(y)["statistic"] == pytest.approx(expected)


@pytest.mark.parametrize(("rule", "n", "lags"), [("l4", 100, 4), ("l4", 99, 3), ("l12", 50, 10)])
@pytest.mark.parametrize("test", [ADF, DFGLS, PhillipsPerron, KPSS])
def test_schwerts_rules(test, rule, n, lags):
    assert test(lags=rule)(arima(5, n)) == test(lags=lags)(arima(5, n))


@pytest.mark.parametrize(("trend", "value"), [("n", -0.7057), ("c", -4.8071), ("ct", -4.1835)])
def test_nine_points(trend, value):
    found = ADF(trend=trend, lags=0)([1, 2, 1, 2.1, 2, 2, 1, 2, 1])
    assert found["statistic"] == pytest.approx(value, abs=5e-5)


@pytest.mark.parametrize("seed", range(5))
def test_an_explosive_series_gets_the_statistic_of_qr(seed):
    y = lfilter([1], [1, -1.05], np.random.default_rng(seed).normal(size=400))
    assert ADF(lags=4)(y)["statistic"] == pytest.approx(by_qr(y, 4), rel=1e-5)
    assert ADF(alternative="explosive", lags=0)(y)["reject"]


@pytest.mark.parametrize("position", [0, 1, 3, -2, -1])
def test_a_huge_outlier_at_either_end_costs_no_digits(position):
    y = arima(6, 100)
    y[position] += 1e8
    assert ADF(lags=4)(y)["statistic"] == pytest.approx(by_qr(y, 4), rel=1e-6)


def test_dfgls_chooses_lags_on_ols_detrended_data():
    rows = np.random.default_rng(7).normal(size=(10, 100))
    rows[:, 0] = 5
    on_ols = ADF(trend="n")(rows - rows.mean(axis=1, keepdims=True))["lags"]
    assert DFGLS()(rows)["lags"].tolist() == on_ols.tolist()
    assert on_ols.tolist() == [unitroot.DFGLS(y).lags for y in rows]


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("rule", ["aic", "bic", "t-stat", "l12"])
def test_automatic_lags_leave_degrees_of_freedom(trend, rule):
    terms = len(trend.strip("n"))
    for n in range(terms + 3, 24):
        found = ADF(trend=trend, lags=rule, max_lags="schwert")(
            np.random.default_rng(n).normal(size=(20, n))
        )
        assert (n - 2 - 2 * found["lags"] - terms >= 1).all()
        assert ((found["pvalue"] > 0) & (found["pvalue"] < 1)).all()


def test_too_many_lags_are_refused():
    with pytest.raises(UnusableSeriesError, match="ADF with 2 lags needs at least 8 points"):
        ADF(lags=2)(arima(8, 7))


def test_a_search_passes_over_lags_that_are_collinear():
    y = np.r_[arima(9, 3), np.zeros(40), 1, 3, 2]
    with pytest.raises(UnusableSeriesError, match="collinear"):
        ADF(lags=1)(np.r_[np.zeros(40), 1, 3])
    assert np.isfinite(ADF()(y)["statistic"])


def test_alternatives_share_one_distribution():
    rows = np.random.default_rng(10).normal(size=(50, 40)).cumsum(axis=1)
    left, right, both = (
        ADF(alternative=side)(rows)["pvalue"] for side in ("stationary", "explosive", "two-sided")
    )
    assert left + right == pytest.approx(1)
    assert both == pytest.approx(2 * np.minimum(left, right))


def test_joint_verdict_names_all_four_cases():
    rows = lfilter([1], [1, -0.85], np.random.default_rng(11).normal(size=(300, 80)))
    found = JointVerdict(level=0.1)(rows)
    adf, kpss = ADF(level=0.1)(rows)["reject"], KPSS(level=0.1)(rows)["reject"]
    assert set(zip(adf, kpss, found["verdict"], found["stationary"], strict=True)) == {
        (True, False, "stationary", True),
        (False, True, "unit root", False),
        (True, True, "conflicting", False),
        (False, False, "undecided", False),
    }


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (ADF, {"lags": "AIC"}, "Did you mean 'aic'"),
        (ADF, {"lags": -1}, "at least 0"),
        (ADF, {"lags": 1.5}, "whole number"),
        (ADF, {"max_lags": 10**6}, "at most 250"),
        (ADF, {"level": 5}, "between 0 and 1"),
        (DFGLS, {"trend": "n"}, "needs a trend"),
        (PhillipsPerron, {"lags": "aic"}, "lags cannot be 'aic'"),
        (JointVerdict, {"trend": "t"}, "trend cannot be"),
    ],
)
def test_bad_options(test, options, message):
    with pytest.raises(OptionError, match=message):
        test(**options)
