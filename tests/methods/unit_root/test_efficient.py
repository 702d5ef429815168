import tracemalloc

import numpy as np
import pytest
import tsecon
from scipy.signal import lfilter

from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods import ADF, DFGLS, NgPerron, PointOptimal, VarianceRatio, ZivotAndrews

TIME = np.arange(1.0, 81)
FIXED_SERIES = np.sin(TIME**2).cumsum() + 0.5 * np.cos(TIME**3)


def ima(seed, n, count=12):
    return lfilter([1, -0.6], [1, -1], np.random.default_rng(seed).normal(size=(count, n)))


def quasi_differenced(y, trend, cbar):
    """The series and its deterministic terms, before and after."""
    terms = np.vander(np.arange(1.0, len(y) + 1), len(trend))
    both = np.column_stack([y, terms])
    return terms, lfilter([1, -(1 + cbar / len(y))], 1, both, axis=0)


def gls_residuals(y, trend, cbar):
    terms, after = quasi_differenced(y, trend, cbar)
    return y - terms @ np.linalg.lstsq(after[:, 1:], after[:, 0])[0]


def lags_by_definition(y, terms, rule, least, most):
    steps = np.diff(y)
    target, count = steps[most:], len(steps) - most
    trend = np.vander(np.arange(count, dtype=float), terms)
    level = y[most:-1] - trend @ np.linalg.lstsq(trend, y[most:-1])[0]
    criteria = {}
    for k in range(least, most + 1):
        X = np.column_stack([level, trend, *(steps[most - j : -j] for j in range(1, k + 1))])
        b, (squares,), *_ = np.linalg.lstsq(X, target)
        last = b[-1] / np.sqrt(np.linalg.inv(X.T @ X)[-1, -1] * squares / (count - X.shape[1]))
        tau = b[0] ** 2 * (level @ level) / (squares / count)
        penalty = {"aic": 2 * k, "bic": np.log(count) * k, "maic": 2 * (k + tau)}.get(rule)
        if penalty is None:
            criteria[k] = -k if k == least or abs(last) >= 1.6448536 else 0
        else:
            criteria[k] = np.log(squares / count) + penalty / count
    return min(criteria, key=criteria.get)


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
@pytest.mark.parametrize("rule", ["aic", "bic", "maic", "t-stat"])
@pytest.mark.parametrize("least", [0, 3])
def test_searches_follow_their_definitions(trend, rule, least):
    rows, terms = ima(1, 90), len(trend.strip("n"))
    found = ADF(trend=trend, lags=rule, min_lags=least, max_lags=8)(rows)
    assert found["lags"].tolist() == [lags_by_definition(y, terms, rule, least, 8) for y in rows]
    for y, lags, statistic in zip(rows, found["lags"], found["statistic"], strict=True):
        assert statistic == pytest.approx(ADF(trend=trend, lags=lags)(y)["statistic"])


def test_a_search_over_one_number_is_that_number():
    rows = ima(2, 40)
    fixed, searched = ADF(lags=5)(rows), ADF(min_lags=5, max_lags=5)(rows)
    assert searched["pvalue"] == pytest.approx(fixed["pvalue"], abs=1e-3)
    assert set(ADF(min_lags=5)(ima(2, 20))["lags"]) == {5}
    with pytest.raises(UnusableSeriesError, match="ADF with 5 lags needs at least 14 points"):
        ADF(min_lags=5)(rows[0, :13])


@pytest.mark.parametrize("trend", ["c", "ct"])
@pytest.mark.parametrize("lags", ["maic", 0, 3])
@pytest.mark.parametrize("n", [50, 200])
def test_ng_perron_equals_tsecon(trend, lags, n):
    for y in ima(n, n):
        theirs, ours = (
            tsecon.ng_perron(y, trend=trend, lags=lags),
            NgPerron(trend=trend, lags=lags)(y),
        )
        assert (ours["lags"], ours["statistic"]) == (theirs["used_lag"], ours["mza"])
        for name in "mza", "mzt", "msb", "mpt":
            assert ours[name] == pytest.approx(theirs[name], rel=1e-8)


@pytest.mark.parametrize(("lags", "urca"), [(0, 9.1554979080), (1, 16.2925265008)])
def test_point_optimal_equals_urca(lags, urca):
    """`ur.ers(y, "P-test", "constant", lag.max = lags)` in urca 1.3-4."""
    assert PointOptimal(lags=lags)(FIXED_SERIES)["statistic"] == pytest.approx(urca, abs=1e-8)


@pytest.mark.parametrize("trend", ["c", "ct"])
@pytest.mark.parametrize("cbar", [-2, -20])
def test_cbar_follows_the_paper(trend, cbar):
    y = FIXED_SERIES + 0.3 * TIME * (trend == "ct")
    on_residuals = ADF(trend="n", lags=2)(gls_residuals(y, trend, cbar))["statistic"]
    assert DFGLS(trend=trend, cbar=cbar, lags=2)(y)["statistic"] == pytest.approx(on_residuals)

    def squares(c):
        after = quasi_differenced(y, trend, c)[1]
        return np.linalg.lstsq(after[:, 1:], after[:, 0])[1][0]

    X = np.column_stack([y[:-1], np.vander(TIME[1:], len(trend))])
    variance = np.linalg.lstsq(X, np.diff(y))[1][0] / (len(X) - X.shape[1])
    expected = (squares(cbar) - (1 + cbar / len(y)) * squares(0)) / variance
    assert PointOptimal(trend=trend, cbar=cbar, lags=0)(y)["statistic"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("test", "published"),
    [
        (NgPerron(), [-13.8, -8.1, -5.7]),  # Ng and Perron (2001), Table 1
        (NgPerron(trend="ct"), [-23.8, -17.3, -14.2]),
        (PointOptimal(), [1.99, 3.26, 4.48]),  # Elliott, Rothenberg and Stock (1996), Table 1
        (PointOptimal(trend="ct"), [3.96, 5.62, 6.89]),
    ],
)
def test_limits_agree_with_the_published_critical_values(test, published):
    found = test.null(100).limit().pvalue(np.array(published), "lower")
    assert found == pytest.approx([0.01, 0.05, 0.1], rel=0.2)


def test_maic_keeps_the_size_under_a_negative_moving_average():
    rows = lfilter([1, -0.8], [1, -1], np.random.default_rng(3).normal(size=(2000, 100)))
    assert DFGLS(lags="bic")(rows)["reject"].mean() > 0.4
    assert DFGLS(lags="maic")(rows)["reject"].mean() < 0.2
    assert NgPerron()(rows)["reject"].mean() < 0.08


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (ADF, {"min_lags": 5, "max_lags": 4}, "min_lags must be at most 4"),
        (ADF, {"max_lags": "l12"}, "max_lags cannot be"),
        (ADF, {"pvalues": "exact"}, "pvalues cannot be"),
        (DFGLS, {"cbar": 7}, "cbar must be at most 0"),
        (NgPerron, {"cbar": -50}, "cbar must be at least -30"),
        (NgPerron, {"trend": "n"}, "needs a trend"),
        (PointOptimal, {"cbar": 0}, "cbar must be at most -1"),
    ],
)
def test_bad_options(test, options, message):
    with pytest.raises(OptionError, match=message):
        test(**options)


@pytest.mark.parametrize("test", [NgPerron(), PointOptimal(), ZivotAndrews(), VarianceRatio()])
def test_series_that_fail_leave_no_memory_behind(test):
    rows = np.tile([np.arange(2000.0), np.zeros(2000)], (25, 1))
    test(rows)
    tracemalloc.start()
    causes = test(rows)["failure"]
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 50_000
    assert "perfect fit" in causes[0] and "constant" in causes[1]
