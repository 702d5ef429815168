"""Bootstrap, its schemes, warp speed and Calibrated, against theory and other implementations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.tsa.api import VAR

from simstudy import Grid, Param, Study, dgp, from_table, measures, methods, resampling
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.dgp.resampling import fitting
from simstudy.dgp.resampling.base import Purpose
from simstudy.methods import Bootstrap, Calibrated

SCHEMES = [resampling.Sieve, resampling.Wild, resampling.SieveWild, resampling.Blocks]


def generators(count, seed=0):
    return np.random.default_rng(seed).spawn(count)


def drawn(scheme, *data, count=200, trend="c"):
    world, _ = scheme.fit(tuple(part[None] for part in data), Purpose(trend))
    batch, _ = world.draw(generators(1), count)
    return batch if len(batch) > 1 else batch[0]


def mean(y):
    return y.mean()


def t_ratio(y):
    return {"statistic": y.mean() / y.std(ddof=1) * np.sqrt(len(y))}


def test_the_sieve_chooses_and_fits_as_statsmodels_does():
    coefs = [[[0.5, 0.1], [0.0, 0.3]], [[-0.3, 0.0], [0.2, 0.2]]]
    for rng in generators(5):
        u = dgp.var(rng, n=120, coefs=coefs)
        order = VAR(u).select_order(5, trend="n").aic
        units = np.array([1, 1e6])
        found = fitting.autoregression(u * units, 5, "aic", 0, False)
        fitted = found["coefs"][: found["order"]] * units / units[:, None]
        np.testing.assert_allclose(fitted, VAR(u).fit(order, trend="n").coefs, atol=1e-10)


def test_a_parametric_var_gives_the_errors_of_least_squares():
    y = dgp.var(generators(1)[0], n=400, coefs=[[0.5, 0.1], [0.3, 0.2]], cov=[[1, 1], [1, 4]])
    y += np.arange(400)[:, None] * [0.1, -0.2]
    model = methods.VAR(lags=1, trend="ct", horizon=0, intervals=False)
    scheme = resampling.Parametric(methods.VAR(lags="bic", trend="ct"))
    found = Bootstrap(model, scheme, draws=999, output="coef")(y)
    expected = VAR(y).fit(1, trend="ct").stderr[2:].T.ravel()
    np.testing.assert_allclose(found["coef_se"], expected, rtol=0.1)
    assert (drawn(scheme, y)[:, 0] == y[0]).all()


@pytest.mark.parametrize(
    ("scheme", "kept"),
    [
        (resampling.Sieve(d=0), 0.6),
        (resampling.Wild(d=0), 0),
        (resampling.Blocks(d=0, length=4), 0.45),
    ],
)
def test_a_scheme_keeps_the_autocorrelation_that_it_should(scheme, kept):
    rows = drawn(scheme, 7 + dgp.ar(np.random.default_rng(1), n=5000, phi=0.6), count=20)
    assert np.corrcoef(rows[:, 1:].ravel(), rows[:, :-1].ravel())[0, 1] == pytest.approx(
        kept, abs=0.03
    )
    assert rows.mean() == pytest.approx(7, abs=0.1)


@pytest.mark.parametrize(("weights", "skew"), [("rademacher", 0), ("normal", 0), ("mammen", 1)])
def test_wild_weights_have_their_moments_and_follow_the_variance(weights, skew):
    steps = np.resize([1.0, -1.0], 100) * np.repeat([1, 5], 50)
    rows = drawn(resampling.Wild(d=1, weights=weights), np.r_[0, steps].cumsum(), count=1000)
    found = np.diff(rows) / steps / np.sqrt(100 / 99)
    assert [np.mean(found**power) for power in (1, 2, 3)] == pytest.approx([0, 1, skew], abs=0.05)


@pytest.mark.parametrize("stationary", [False, True])
def test_the_automatic_block_length_is_near_the_best_for_an_autoregression(stationary):
    phi, n = 0.5, 20_000
    y = dgp.ar(np.random.default_rng(2), n=n, phi=phi)
    best = ((1 if stationary else 1.5) * n * (2 * phi / (1 - phi**2)) ** 2) ** (1 / 3)
    assert fitting.block_length(y - y.mean(), stationary, False) == pytest.approx(best, rel=0.15)


@pytest.mark.parametrize(("phi", "factor"), [(0.5, 2), (-0.5, 1)])
def test_an_interval_gets_longer_blocks_only_where_short_ones_would_narrow_it(phi, factor):
    y = dgp.ar(np.random.default_rng(2), n=2000, phi=phi)
    usual, for_interval = (fitting.block_length(y - y.mean(), False, way) for way in (False, True))
    assert for_interval == factor * usual


def test_an_intervals_blocks_span_the_lags_that_matter_even_where_their_effects_cancel():
    e = np.random.default_rng(2).normal(size=(100, 20_002))
    rows = e[:, 2:] + 2 * e[:, 1:-1] - 0.5 * e[:, :-2]  # gamma(1) + 2 gamma(2) = 0
    rows = (rows - rows.mean(axis=1, keepdims=True))[:, :, None]
    usual, for_interval = (fitting.longest_block.on_batch(rows, False, w) for w in (False, True))
    assert usual.min() < 2
    assert for_interval.min() >= 4


def test_a_pair_keeps_its_regressors_or_is_drawn_by_rows():
    X = np.random.default_rng(3).normal(size=(60, 1))
    y = 2 * X[:, 0] + np.random.default_rng(4).normal(size=60)
    _, same = drawn(resampling.Wild(d=0), y, X)
    assert (same == X).all()
    ys, Xs = drawn(resampling.Blocks(d=0, length=5), y, X, count=1)
    places = np.abs(Xs[0] - X.T).argmin(axis=1)
    np.testing.assert_allclose(ys[0], y[places])


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_bootstrap_unit_root_test_has_its_size_and_power(scheme):
    test = Bootstrap(methods.ADF(trend="ct"), scheme(d=1), draws=19)
    walks = dgp.random_walk(generators(2000, seed=5), n=400, mu=0.3)
    assert test(walks, generators(2000))["reject"].mean() == pytest.approx(0.05, abs=0.015)
    stationary = dgp.ar(generators(50, seed=6), n=400, phi=0.8)
    assert test(stationary, generators(50))["reject"].mean() > 0.9


def test_the_sieve_wild_test_has_its_size_after_a_fall_in_variance():
    fall = dgp.VarianceBreak(scale=0.2, at=0.2)
    rows = dgp.arima(generators(2000, seed=7), n=200, d=1, theta=0.5, innovations=fall)
    test = Bootstrap(methods.ADF(), resampling.SieveWild(d=1), draws=19)
    assert test(rows, generators(2000))["reject"].mean() == pytest.approx(0.05, abs=0.015)


def test_a_replicate_is_the_same_alone_and_in_a_batch_and_around_a_plain_function():
    rows = np.random.default_rng(6).normal(size=(4, 40)).cumsum(axis=1)
    rows[2] = 1.0
    adf, scheme = methods.ADF(lags=1), resampling.Sieve(d=1)
    test = Bootstrap(adf, scheme, draws=39)
    together = test(rows, generators(4))
    plain = Bootstrap(lambda y: adf(y), scheme, draws=39, tail="lower")(rows, generators(4))
    np.testing.assert_array_equal(together["pvalue"], plain["pvalue"])
    assert together["pvalue"][3] == test(rows[3], generators(4)[3])["pvalue"]
    assert [bool(cause) for cause in together["failure"]] == [False, False, True, False]


def test_the_pvalue_and_interval_are_the_textbook_order_statistics():
    def with_known_draws(**options):
        values = iter(range(1, 100))
        return Bootstrap(mean, lambda rng, y: y * 0 + next(values), draws=99, **options)

    y = np.full(3, 40.0)
    assert with_known_draws(tail="lower")(y)["pvalue"] == 0.41
    assert with_known_draws(tail="upper")(y)["pvalue"] == 0.61
    assert with_known_draws(tail="both")(y)["pvalue"] == 0.82
    basic = with_known_draws(output="m", level=0.1, interval="basic")(y)
    assert (basic["m_lower"], basic["m_upper"]) == pytest.approx((80 - 95, 80 - 5))
    assert "pvalue" not in basic
    found = with_known_draws(output="m", level=0.1, interval="percentile", null_value=4.5)(y)
    assert (found["m_lower"], found["m_upper"], found["pvalue"]) == pytest.approx((5, 95, 0.1))
    assert found["reject"]


def test_failed_draws_are_counted_and_too_many_fail_the_replicate():
    def fussy(y, limit):
        if abs(y[0]) > limit:
            raise ValueError("too large")
        return y[0]

    test = Bootstrap(fussy, lambda rng, y: rng.uniform(size=2), draws=999, tail="lower")
    found = test([0.08, 0], 1, limit=0.8)
    assert (found["failed_draws"] / 999, found["pvalue"]) == pytest.approx((0.2, 0.1), abs=0.04)
    with pytest.raises(UnusableSeriesError, match="most bootstrap draws: ValueError: too large"):
        test([0.08, 0], 1, limit=0.1)


def test_an_estimate_that_the_scheme_destroys_gets_no_interval():
    y = dgp.ar(np.random.default_rng(7), n=500, phi=0.8)
    with pytest.raises(OptionError, match="nowhere near"):
        Bootstrap(lambda y: np.corrcoef(y[1:], y[:-1])[0, 1], resampling.Wild(d=0), output="r")(y)
    found = Bootstrap(methods.ACF(), resampling.Sieve(d=0), output="acf")(y)
    assert found["acf_se"][1] == pytest.approx(np.sqrt((1 - 0.8**2) / 500), rel=0.25)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bootstrap(methods.ADF(), resampling.Sieve(d=0)), "unit root.*d=1"),
        (lambda: Bootstrap(methods.KPSS(), resampling.Wild(d=1)), "stationary.*d=0"),
        (lambda: Bootstrap(methods.ADF(), resampling.Parametric("arima")), "unit root"),
        (lambda: Bootstrap(methods.LjungBox(), resampling.Sieve(d=0)), "hardly ever reject"),
        (lambda: Bootstrap(methods.Panel(methods.LjungBox()), resampling.Sieve(d=0)), "hardly"),
        (lambda: Bootstrap(methods.Granger(), resampling.Parametric(methods.VAR())), "hardly"),
        (lambda: Bootstrap(methods.Johansen(), resampling.Parametric(methods.VAR())), "unit root"),
        (lambda: Bootstrap(methods.OLS(), resampling.Wild(d=0)), "hardly ever reject"),
        (lambda: Bootstrap(t_ratio, resampling.Wild(d=0)), "give tail="),
        (lambda: Bootstrap(methods.ADF(), resampling.Wild(d=1), draws=18), "needs 19 draws"),
        (lambda: Bootstrap(methods.ADF(), resampling.Wild), "takes a scheme"),
        (lambda: Calibrated(t_ratio, null=dgp.white_noise), "give tail="),
        (lambda: Calibrated(methods.ADF(), null=lambda rng, n, phi: 0), "needs phi"),
    ],
)
def test_what_would_mislead_is_refused(make, message):
    with pytest.raises(OptionError, match=message):
        make()


def test_warp_speed_has_the_rate_and_the_error_that_theory_gives():
    cells, replicates, rng = 300, 400, np.random.default_rng(8)
    table = pd.MultiIndex.from_product(
        [range(cells), ["test"], range(replicates)], names=["repeat", "method", "replicate"]
    ).to_frame(index=False)
    table["statistic"], table["bootstrap_statistic"] = rng.normal([[1], [0]], size=(2, len(table)))
    rate = {"rate": measures.WarpSpeed(tail="upper")}
    summary = from_table(table, parameters=["repeat"], measures=rate).summary()
    assert summary["estimate"].mean() == pytest.approx(stats.norm.sf(0.645), abs=0.01)
    assert summary["mcse"].mean() == pytest.approx(summary["estimate"].std(), rel=0.15)


@pytest.mark.parametrize("tail", ["lower", "upper", "both"])
def test_a_calibrated_t_ratio_has_students_pvalues(tail):
    def batch_of_ratios(y):
        return y.mean(axis=1) / y.std(axis=1, ddof=1) * np.sqrt(y.shape[1])

    batch_of_ratios.batched = True
    rows = np.random.default_rng(9).normal(size=(20, 6))
    found = Calibrated(batch_of_ratios, null=dgp.white_noise, tail=tail)(rows)
    side = {"lower": "less", "upper": "greater", "both": "two-sided"}[tail]
    exact = stats.ttest_1samp(rows, 0, axis=1, alternative=side).pvalue
    assert (np.abs(found["pvalue"] - exact) < 4 * found["pvalue_mcse"]).all()


def test_calibrated_takes_pairs_and_several_series_of_the_nulls_shape():
    def pair(rng, n):
        return rng.normal(size=n), rng.normal(size=n)

    test = Calibrated(lambda data: data[0] @ data[1], null=pair, draws=99, tail="upper")
    assert test((np.ones(30), np.ones(30)))["pvalue"] == 0.01
    test = Calibrated(np.sum, null=lambda rng, n: rng.normal(size=(n, 2)), draws=99, tail="upper")
    assert test(pd.DataFrame(np.ones((30, 2))))["pvalue"] == 0.01
    with pytest.raises(UnusableSeriesError, match=r"shape \(30, 2\).*\(30, 3\)"):
        test(pd.DataFrame(np.ones((30, 3))))


def test_in_a_study_the_null_takes_only_what_it_is_given_and_its_error_is_counted():
    def null(sigma):
        process = dgp.white_noise.using(**sigma)
        return Calibrated(mean, null=process, draws=199, tail="both")

    study = Study(
        dgp=dgp.white_noise,
        grid=Grid(n=10, sigma=3),
        methods={"named": null({}), "given": null({"sigma": Param("sigma")})},
        replicates=2000,
        seed=1,
        measures={"rate": measures.Rate("reject")},
    )
    summary = study.run(jobs=1, quiet=True).summary().set_index("method")
    assert summary.loc["named", "estimate"] > 0.4
    assert abs(summary.loc["given", "estimate"] - 0.05) < 3 * summary.loc["given", "mcse"]
    assert summary.loc["given", "mcse"] > 2 * np.sqrt(0.05 * 0.95 / 2000)
