import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.stattools import zivot_andrews

from simstudy.core.errors import UnusableSeriesError
from simstudy.methods import ZivotAndrews

TRENDS = ["c", "t", "ct"]


def by_regressions(y, trend, lags, dates):
    """The lowest t ratio and its date, from a QR at each date that the regression identifies."""
    steps, time, found = np.diff(y), np.arange(lags + 1, len(y)), {}
    lagged = [steps[lags - j : -j] for j in range(1, lags + 1)]
    for date in dates:
        dummies = [time > date] * ("c" in trend) + [np.maximum(time - date, 0)] * ("t" in trend)
        fixed = np.column_stack([time**0, time, *dummies]).astype(float)
        if np.linalg.matrix_rank(fixed) == fixed.shape[1]:
            r = np.linalg.qr(np.column_stack([fixed, *lagged, y[lags:-1], steps[lags:]]), mode="r")
            df = len(time) - len(r) + 1
            found[date] = np.sign(r[-2, -2]) * r[-2, -1] / abs(r[-1, -1]) * np.sqrt(df)
    date = min(found, key=found.get)
    return pytest.approx(found[date], rel=1e-6), date


@pytest.mark.parametrize("trend", TRENDS)
@pytest.mark.parametrize("rule", ["aic", "bic", "t-stat"])
def test_equals_statsmodels(trend, rule):
    for y in lfilter([1, 0.5], [1, -1], np.random.default_rng(1).normal(size=(4, 130))):
        statistic, _, _, lags, date = zivot_andrews(y, regression=trend, autolag=rule)
        ours = ZivotAndrews(trend=trend, lags=rule)(y)
        assert (ours["statistic"], ours["lags"]) == (pytest.approx(statistic, abs=1e-8), lags)
        assert ours["date"] == date - (trend == "t")  # where it reports the point after the kink


@pytest.mark.parametrize(
    ("trend", "statistic", "position"),
    [("c", -2.8612351936, 53), ("t", -3.7246764914, 46), ("ct", -4.1738404607, 53)],
)
def test_equals_urca(trend, statistic, position):
    """`ur.za(y, model, lag = 2)` in urca 1.3-4, which trims nothing and counts from 1."""
    time = np.arange(1.0, 81)
    y = np.sin(time**2).cumsum() + 0.5 * np.cos(time**3)
    found = ZivotAndrews(trend=trend, lags=2, trim=0)(y)
    assert (found["statistic"], found["date"]) == (pytest.approx(statistic, abs=1e-8), position - 1)


@pytest.mark.parametrize("trend", TRENDS)
def test_dates_that_the_lags_use_up_are_passed_over(trend):
    for y in np.random.default_rng(2).normal(size=(10, 24)).cumsum(axis=1):
        found = ZivotAndrews(trend=trend, lags=5, trim=0)(y)
        expected, date = by_regressions(y, trend, 5, range(24))
        assert found["statistic"] == expected
        assert by_regressions(y, trend, 5, [found["date"]])[0] == expected.expected, date


@pytest.mark.parametrize("trend", ["c", "ct"])
@pytest.mark.parametrize(("root", "shift"), [(1.04, 0), (0.5, 1e4), (0.5, 1e7)])
def test_explosions_and_huge_breaks_keep_their_digits(trend, root, shift):
    y = lfilter([1], [1, -root], np.random.default_rng(3).normal(size=400))
    y[150:] += shift
    found = ZivotAndrews(trend=trend, lags=1)(y)
    assert (found["statistic"], found["date"]) == by_regressions(y, trend, 1, range(60, 340))


def test_a_break_without_noise_is_a_perfect_fit():
    with pytest.raises(UnusableSeriesError, match="perfect fit"):
        ZivotAndrews(lags=0)(np.arange(50) > 20)


@pytest.mark.parametrize("trend", TRENDS)
def test_defaults_work_on_any_short_series(trend):
    for n in range(7, 46):
        found = ZivotAndrews(trend=trend)(np.random.default_rng(n).normal(size=(20, n)))
        assert ((found["pvalue"] >= 0) & (found["pvalue"] <= 1)).all(), n


@pytest.mark.parametrize(
    ("trend", "published"),
    [("c", [-5.34, -4.80, -4.58]), ("t", [-4.93, -4.42, -4.11]), ("ct", [-5.57, -5.08, -4.82])],
)
def test_limits_agree_with_zivot_and_andrews(trend, published):
    limit = ZivotAndrews(trend=trend).null(100).limit()
    assert limit.quantile([-2.326, -1.645, -1.282]) == pytest.approx(published, abs=0.12)
