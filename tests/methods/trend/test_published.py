import numpy as np
import pymannkendall
import pytest
import statsmodels.api as sm
from arch.covariance.kernel import QuadraticSpectral
from scipy import stats

from simstudy import SimstudyError, methods, numerics


def awkward_series(n):
    rng, time = np.random.default_rng(n), np.arange(n)
    return [
        rng.normal(size=n),
        1e9 + rng.normal(size=n).cumsum(),
        rng.standard_cauchy(n) ** 3 - 0.1 * time,
        rng.poisson(0.7, n) + (time == 1),
        rng.poisson(1 + time / 3),
        time // 3,
        0.1 * time,
        np.where(rng.random(n) < 0.2, rng.normal(size=n), 2.0 * time),
        np.exp(30 * time / n),
    ]


@pytest.mark.parametrize("n", [4, 7, 26, 97, 300])
def test_mann_kendall_equals_pymannkendall(n):
    for y in awkward_series(n):
        found, theirs = methods.MannKendall(pvalues="asymptotic")(y), pymannkendall.original_test(y)
        ours = [found[name] for name in ("s", "statistic", "pvalue", "tau", "slope")]
        assert ours == pytest.approx([theirs.s, theirs.z, theirs.p, theirs.Tau, theirs.slope], 1e-9)


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"correction": "hamed-rao"}, pymannkendall.hamed_rao_modification_test),
        (
            {"correction": "hamed-rao", "lags": 3},
            lambda y: pymannkendall.hamed_rao_modification_test(y, lag=3),
        ),
        ({"correction": "prewhiten"}, pymannkendall.pre_whitening_modification_test),
        ({"period": 12}, pymannkendall.seasonal_test),
    ],
)
@pytest.mark.parametrize("n", [50, 131])
def test_its_variants_equal_pymannkendall(options, peer, n):
    for y in awkward_series(n)[:5]:
        found, theirs = methods.MannKendall(**options)(y), peer(y)
        assert (found["statistic"], found["slope"]) == pytest.approx((theirs.z, theirs.slope), 1e-9)


@pytest.mark.parametrize("n", [12, 40, 130])
def test_mann_kendall_leaves_out_missing_values_and_keeps_the_dates(n):
    rng = np.random.default_rng(n)
    rows = np.array(awkward_series(n)[:5], float)
    rows[rng.random(rows.shape) < 0.2] = rows[0, 0] = np.nan
    found = methods.MannKendall()(rows)
    for row, y in enumerate(rows):
        times = np.flatnonzero(~np.isnan(y))
        closed = methods.MannKendall()(y[times])
        assert (found["s"][row], found["pvalue"][row]) == (closed["s"], closed["pvalue"])
        assert found["slope"][row] == pytest.approx(stats.theilslopes(y[times], times).slope)
    theirs, ours = pymannkendall.seasonal_test(rows[1], 4), methods.MannKendall(period=4)(rows[1])
    assert (ours["statistic"], ours["slope"]) == pytest.approx((theirs.z, theirs.slope))


@pytest.mark.parametrize("correction", ["hamed-rao", "prewhiten"])
def test_the_corrections_pass_over_missing_ends(correction):
    y, test = (
        np.random.default_rng(1).normal(size=60).cumsum(),
        methods.MannKendall(correction=correction),
    )
    assert test(np.r_[np.nan, np.nan, y, np.nan]) == pytest.approx(test(y))


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_a_short_series_gets_the_exact_p_value(alternative):
    for y in np.random.default_rng(1).normal(size=(20, 9)):
        theirs = stats.kendalltau(np.arange(9), y, method="exact", alternative=alternative)
        assert methods.MannKendall(alternative=alternative)(y)["pvalue"] == pytest.approx(theirs[1])


def test_vogelsang_follows_its_formula():
    y, time = 50 + np.random.default_rng(1).normal(size=80).cumsum(), np.arange(1, 81)
    line, curve = (sm.OLS(y, np.vander(time / 40 - 1, terms)).fit().ssr for terms in (2, 10))
    fit = sm.OLS(y.cumsum(), sm.add_constant(time).cumsum(axis=0)).fit()
    for options, b in (({}, 0.995), ({"alternative": "less"}, 0.716)):
        found = methods.Vogelsang(**options)(y)
        statistic = fit.tvalues[1] * np.exp(-b * (line - curve) / curve) / 80**0.5
        assert (found["statistic"], found["slope"]) == pytest.approx((statistic, fit.params[1]))
    with pytest.raises(SimstudyError, match="tabled at the levels"):
        methods.Vogelsang(level=0.01)


@pytest.mark.parametrize(
    ("options", "critical"),
    [
        ({}, 2.152),
        ({"level": 0.2}, 1.331),
        ({"level": 0.02}, 2.647),
        ({"alternative": "greater"}, 1.720),
    ],
)
def test_vogelsang_rejects_at_the_published_critical_value(options, critical):
    y, test = np.random.default_rng(1).normal(size=80), methods.Vogelsang(**options)
    at_zero, at_one = (test(y + slope * np.arange(80))["statistic"] for slope in (0, 1))
    for target in (critical - 0.0005, critical + 0.0005):  # the statistic is linear in the slope
        slope = (target - at_zero) / (at_one - at_zero)
        assert test(y + slope * np.arange(80))["reject"] == (target > critical)


@pytest.mark.parametrize("root", [0.3, 0.8, 1])
def test_harvey_leybourne_taylor_follows_its_formula(root):
    y = numerics.arma_filter(np.random.default_rng(1).normal(size=150), root)
    fit, steps = sm.OLS(y, sm.add_constant(np.arange(150))).fit(), np.diff(y)
    of_levels, of_steps = (QuadraticSpectral(e).cov.long_run.item() for e in (fit.resid, steps))
    z0 = fit.params[1] / (of_levels * fit.normalized_cov_params[1, 1]) ** 0.5
    z1 = steps.mean() / (of_steps / 149) ** 0.5
    kpss = (fit.resid.cumsum() ** 2).sum() / 150**2 / of_levels
    dfgls = methods.DFGLS(trend="ct", lags="maic")(y)["statistic"]
    weight = np.exp(-0.00025 * (dfgls / kpss) ** 2)
    found = methods.HarveyLeybourneTaylor()(y)
    assert found["statistic"] == pytest.approx((1 - weight) * z0 + weight * z1, rel=1e-6)
    assert found["pvalue"] == pytest.approx(2 * stats.norm.sf(abs(found["statistic"])))


@pytest.mark.parametrize(
    "test", [methods.MannKendall(), methods.Vogelsang(), methods.HarveyLeybourneTaylor()]
)
def test_unusable_series(test):
    for y, message in ((np.full(40, 0.3), "constant"), ([1, 3, 2], "too short")):
        with pytest.raises(SimstudyError, match=message):
            test(y)
