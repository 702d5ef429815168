"""The bootstrap's intervals, bands and refusals, against theory and plain loops."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from simstudy import Grid, Study, batched, dgp, measures, methods
from simstudy.core.errors import InvalidSchemeError, OptionError, StudyError
from simstudy.dgp.resampling.base import Purpose
from simstudy.methods import AR, VAR, Bootstrap, LocalProjection
from simstudy.methods.simulated.var_draws import responses_alone
from simstudy.resampling import Blocks, Parametric, ResidualBlocks, Sieve, SieveWild, Wild

MILD, PERSISTENT = [[0.5, 0], [0.3, 0.4]], [[0.8, 0], [0.3, 0.5]]
SECOND_TO_FIRST = {"lags": 1, "shock": 0, "response": 1}
Y = 10 + dgp.ar(np.random.default_rng(1), n=200, phi=0.5)
SYSTEM = pd.DataFrame(dgp.var(np.random.default_rng(2), n=200, coefs=MILD))


def generators(count, seed=0):
    return np.random.default_rng(seed).spawn(count)


def covered(bootstrap, data, truth):
    found = bootstrap.on_batch(data, generators(len(data), 1))
    lower, upper = (np.asarray(found[f"{bootstrap.output}_{end}"]) for end in ("lower", "upper"))
    return (lower <= truth) & (truth <= upper)


def responses(coefs, horizon):
    return np.array([np.linalg.matrix_power(coefs, h)[1, 0] for h in range(horizon + 1)])


def world_of(scheme, data):
    return scheme.fit((np.asarray(data)[None],), Purpose("c", estimate=True))[0]


@batched
def sd(y):
    return y.std(axis=1, ddof=1)


@batched
def own_projection(y):
    """The response of the second series at h = 6, without standard errors."""
    ones = np.ones((*y[:, 1:-6].shape[:2], 1))
    X = np.concatenate([y[:, 1:-6, :1], y[:, :-7], ones], axis=2)
    return np.linalg.solve(X.mT @ X, X.mT @ y[:, 7:, 1:])[:, 0, 0]


@pytest.mark.parametrize(
    ("scheme", "interval"),
    [
        (Sieve(d=0), "auto"),
        (Parametric(VAR(lags=1)), "auto"),
        (Blocks(d=0), "auto"),
        (Sieve(d=0), "percentile"),
    ],
    ids=str,
)
def test_a_local_projections_interval_covers(scheme, interval):
    method = LocalProjection(horizon=6, level=0.1, **SECOND_TO_FIRST)
    bootstrap = Bootstrap(method, scheme, 59, output="unit_irf", interval=interval)
    rates = covered(bootstrap, dgp.var(generators(400), 240, MILD), responses(MILD, 6)).mean(0)
    assert rates[[1, 3, 6]] == pytest.approx([0.9] * 3, abs=0.05)


def test_so_does_a_users_own_under_any_scheme():
    def own_var(rngs, y):
        return world_of(Sieve(d=0, lags=1), y).draw(rngs[:1], len(rngs))[0][0]

    data = dgp.var(generators(200), 240, MILD)
    for scheme in (Sieve(d=0), batched(own_var)):
        bootstrap = Bootstrap(own_projection, scheme, 59, output="b", level=0.1)
        assert covered(bootstrap, data, responses(MILD, 6)[6]).mean() == pytest.approx(
            0.9, abs=0.06
        )


@pytest.mark.parametrize(
    ("scheme", "interval", "floor"),
    [(Sieve(d=0), "auto", 0.84), (Blocks(d=0), "auto", 0.84), (Sieve(d=0), "bias-corrected", 0.89)],
    ids=str,
)
def test_a_persistent_response_is_covered(scheme, interval, floor):
    method = VAR(horizon=12, **SECOND_TO_FIRST)
    bootstrap = Bootstrap(method, scheme, 199, output="irf", interval=interval)
    held = covered(bootstrap, dgp.var(generators(250), 200, PERSISTENT), responses(PERSISTENT, 12))
    assert floor <= held[:, 12].mean() <= 0.99


def test_a_joint_band_holds_the_whole_response():
    data, truth = dgp.var(generators(300), 200, MILD), responses(MILD, 12)
    method = LocalProjection(horizon=12, level=0.1, **SECOND_TO_FIRST)
    bootstrap = Bootstrap(method, Sieve(d=0), 99, output="unit_irf", joint=True)
    assert 0.83 <= covered(bootstrap, data, truth).all(axis=1).mean() <= 0.96


def test_a_band_over_independent_means_has_sidaks_width():
    def scheme(rng, y):
        return y + rng.normal(size=y.shape)

    y = pd.DataFrame([[0.0, 0, 0, 0, 2.1, 3.5]])
    options = {"output": "m", "level": 0.1, "interval": "basic", "null_value": 0, "joint": True}
    found = Bootstrap(lambda y: y[0], scheme, 4999, **options)(y, rng=1)
    width = stats.norm.isf((1 - 0.9 ** (1 / 6)) / 2)
    np.testing.assert_allclose(found["m_upper"] - found["m"], width, rtol=0.06)
    assert found["reject"].tolist() == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("function", "spread"),
    [
        (np.sum, 200**0.5),
        (lambda y: np.polyfit(np.arange(len(y)), y, 1)[0], (12 / 200**3) ** 0.5),
        (lambda y: np.polyfit(np.arange(len(y)), y, 1)[1], 2 / 200**0.5),
        (np.mean, 200**-0.5),
    ],
    ids=["sum", "slope", "intercept", "mean"],
)
@pytest.mark.parametrize("slope", [0, 0.001, 0.1])
def test_sums_and_trends_are_centred_on_the_estimate(function, spread, slope):
    y = np.random.default_rng(3).normal(size=200)
    y += slope * np.arange(200) - np.polyval(np.polyfit(np.arange(200), y, 1), np.arange(200))
    found = Bootstrap(function, Sieve(d=0, lags=0), output="x", interval="basic")(y, rng=1)
    assert (found["x_lower"] + found["x_upper"]) / 2 == pytest.approx(found["x"], abs=0.45 * spread)


def test_a_date_is_centred_on_the_estimate():
    def step(y):
        return lambda rng, n: rng.normal(size=n) + 3.0 * (np.arange(n) >= 0.3 * n)

    def date(y):
        return np.abs(np.cumsum(y - y.mean())).argmax()

    y = step(None)(np.random.default_rng(1), 200)
    found = Bootstrap(date, Parametric(step), output="t")(y, rng=1)
    assert 50 < found["t_lower"] <= 59 <= found["t_upper"] < 70


def test_the_studentized_interval_of_a_normal_mean_is_students():
    def mean(y):
        return {"m": y.mean(axis=1), "m_se": y.std(axis=1, ddof=1) / 5**0.5}

    def normal(rngs, y):
        return rngs[0].normal(y.mean(), y.std(), (len(rngs), 5))

    found = Bootstrap(batched(mean), batched(normal), 19_999, output="m", interval="studentized")(
        Y[:5]
    )
    exact = stats.t.interval(0.95, 4, Y[:5].mean(), stats.sem(Y[:5]))
    assert (found["m_lower"], found["m_upper"]) == pytest.approx(exact, abs=0.15 * stats.sem(Y[:5]))


def test_kilians_correction_removes_kendalls_bias_and_stays_stationary():
    y = dgp.ar(np.random.default_rng(4), n=100, phi=0.7)
    world = world_of(Sieve(d=0, lags=1), y)
    corrected, _ = world.without_bias(generators(1), 4000)
    rho, better = world.coefs.item(), corrected.coefs.item()
    assert better - rho == pytest.approx((1 + 3 * rho) / 100, abs=0.004)
    (drawn,), _ = corrected.draw(generators(1), 4000)
    assert AR(1)(drawn)["ar1"].mean() == pytest.approx(better, abs=0.006)
    walks = dgp.random_walk(generators(40), n=60)
    worlds, _ = Sieve(d=0, lags=1).fit((walks,), Purpose("c"))
    before, after = worlds.coefs.ravel(), worlds.without_bias(generators(40), 99)[0].coefs.ravel()
    assert np.where(before < 1, (before <= after) & (after < 1), after == before).all()
    assert after.max() > 0.999


def test_residual_blocks_keep_clusters_of_volatility_and_a_mean_of_zero():
    rng = np.random.default_rng(5)
    y = rng.normal(size=2000) * rng.choice([1, 4], 100).repeat(20)

    def clustering(rows):
        return np.corrcoef(np.abs(rows[:, 1:]).ravel(), np.abs(rows[:, :-1]).ravel())[0, 1]

    (blocks,), _ = world_of(ResidualBlocks(d=0), y).draw(generators(1), 50)
    assert clustering(blocks) == pytest.approx(clustering(y[None]), abs=0.03)
    ramp = np.arange(20.0) ** 2  # uncentred blocks would start low and end high
    (short,), _ = world_of(ResidualBlocks(d=0, lags=0, length=10), ramp).draw(generators(1), 20_000)
    np.testing.assert_allclose(short.mean(axis=0), ramp.mean(), atol=3)


@pytest.mark.parametrize(
    ("method", "output", "scheme", "data", "advice"),
    [
        (VAR(lags=1), "irf", SieveWild(d=0), SYSTEM, "ResidualBlocks"),
        (VAR(lags=1), "cov", SieveWild(d=0, weights="normal"), SYSTEM, "ResidualBlocks"),
        (LocalProjection(), "unit_irf", SieveWild(d=0), SYSTEM, "ResidualBlocks"),
        (VAR(lags=1), "coef", Wild(d=0), SYSTEM, "Sieve"),
        (methods.Log().then(AR(1)), "ar1", Blocks(d=0, length=1), Y, "Sieve"),
        (methods.Mean(), "level", Sieve(d=1), Y, "d=0"),
        (np.mean, "m", Sieve(d=1), Y, "random walks.*d=0"),
        (lambda y: np.quantile(y, [0.1, 0.9]), "q", Blocks(d=1), Y.cumsum(), "random walks.*d=0"),
        (AR(1), "ar1", Sieve(d=1), Y, "ADF"),
        (methods.TLS(), "slope", Wild(d=0), (Y[:100], Y[100:]), "Blocks"),
        (sd, "sd", SieveWild(d=0), Y, "ResidualBlocks"),
        (np.var, "v", Wild(d=0, weights="normal"), Y, "ResidualBlocks"),
        (lambda y: stats.iqr(y), "range", Wild(d=0), Y, "ResidualBlocks"),
        (stats.kurtosis, "k", Wild(d=0), Y, "ResidualBlocks"),
        (lambda y: np.corrcoef(y.T)[0, 1], "r", SieveWild(d=0), SYSTEM, "ResidualBlocks"),
        (
            lambda y: np.corrcoef(y[1:], y[:-1])[0, 1],
            "r",
            Wild(d=1),
            np.tile(Y, 20),
            "d=0",
        ),
    ],
)
def test_an_invalid_pair_is_refused_unless_it_is_the_subject(method, output, scheme, data, advice):
    with pytest.raises(InvalidSchemeError, match=f"{advice}.*strict=False"):
        Bootstrap(method, scheme, 99, output=output)(data, rng=1)
    found = Bootstrap(method, scheme, 99, output=output, strict=False)(data, rng=1)
    assert np.all(found[f"{output}_lower"] <= found[f"{output}_upper"])


def test_a_cointegrating_slope_is_not_refused_under_a_wild_sieve():
    x = dgp.random_walk(generators(1000, 2), 200)
    data = np.stack([2 * x + dgp.ar(generators(1000, 3), 200, phi=0.5), x], axis=2)
    method = methods.EngleGranger(lags=0)
    bootstrap = Bootstrap(method, SieveWild(d=0), 39, output="slope", level=0.1)
    assert covered(bootstrap, data, 2).mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("scheme", [Parametric(VAR(lags=1)), Sieve(d=1), Blocks(d=0)], ids=str)
def test_a_cointegrating_slope_is_sent_to_the_scheme_that_covers_it(scheme):
    with pytest.raises(InvalidSchemeError, match=r"Use Sieve\(d=0\)"):
        Bootstrap(methods.EngleGranger(), scheme, output="slope")


def test_what_a_random_walk_has_is_not_refused():
    walk = 100 + dgp.random_walk(np.random.default_rng(6), n=200, mu=0.2)
    for growth in (lambda y: y[-1] - y[0], lambda y: 100 * np.diff(np.log(y)).mean()):
        found = Bootstrap(growth, Sieve(d=1), 99, output="g")(walk, rng=1)
        assert found["g_lower"] < found["g"] < found["g_upper"]


def test_a_gap_between_an_unsettled_estimate_and_its_draws_is_not_counted_twice():
    y = np.random.default_rng(7).normal(size=200)
    y[150:] += 0.15 - y[150:].mean()  # its sum lies one spread from that of the draws
    y[:150] -= 0.05 + y[:150].mean()
    bootstrap = Bootstrap(
        lambda y: y[3 * len(y) // 4 :].sum(), Sieve(d=0, trend="c"), 1999, output="s"
    )
    found = bootstrap(y, rng=1)
    middle = (found["s_lower"] + found["s_upper"]) / 2
    assert middle == pytest.approx(found["s"], abs=0.5 * found["s_se"])


@pytest.mark.parametrize("n", [15, 200])
def test_valid_wild_pairs_are_not_refused_on_rough_data(n):
    rough = dgp.var(generators(150), n, MILD, innovations=dgp.StudentT(3))
    pairs = [
        (VAR(lags=1, impulse="reduced", horizon=8), "reduced_irf", rough),
        (VAR(lags=1, horizon=0), "coef", rough @ [[1, 1], [0, 0.001]]),
        (LocalProjection(lags=1, horizon=2), "unit_irf", rough[:, :, :1]),
        (batched(lambda y: np.median(y, axis=1)), "median", rough[:, :, 0]),
        (methods.OLS(), "slope", (rough[:, :, 0], rough[::-1, :, 0])),
    ]
    for method, output, data in pairs:
        found = Bootstrap(method, SieveWild(d=0), 39, output=output).on_batch(data, generators(150))
        assert np.isfinite(np.asarray(found[f"{output}_se"])).mean() > 0.95


def test_a_projection_far_beyond_its_draws_is_not_refused():
    t = np.arange(240)
    rows = dgp.random_walk(generators(5), n=240) + 0.4 * np.maximum(t - 150, 0)
    method = LocalProjection(lags=1, horizon=60)
    for each in (method, batched(lambda y: method.on_batch(y))):
        found = Bootstrap(each, Sieve(d=0, lags=1, trend="ct"), 99, output="unit_irf")(
            rows[:, :, None]
        )
        assert not found["failure"].any()


@pytest.mark.parametrize(
    "scheme", [Sieve(d=0), Blocks(d=0), ResidualBlocks(d=0), Parametric(VAR(lags="aic"))], ids=str
)
def test_a_row_that_the_scheme_cannot_fit_spoils_only_itself(scheme):
    rows = dgp.var(generators(3), 60, MILD)
    interval = "bias-corrected" if scheme.fits_autoregression else "auto"
    mean = batched(lambda y: y[:, :, 0].mean(axis=1))
    bootstrap = Bootstrap(mean, scheme, 39, output="m", interval=interval)
    clean = bootstrap(rows, generators(3))
    rows[1] = 7
    spoilt = bootstrap(rows, generators(3))
    np.testing.assert_array_equal(spoilt["m_lower"][[0, 2]], clean["m_lower"][[0, 2]])
    assert spoilt["m_lower"][1] == 7 or "the scheme failed" in spoilt["failure"][1]


@pytest.mark.parametrize(
    ("var", "output"),
    [
        (VAR(lags="aic", trend="ct"), "irf"),
        (VAR(lags=2, impulse="unit", shock=0), "unit_irf"),
        (VAR(lags=1, impulse="reduced", response=1), "reduced_irf"),
    ],
)
def test_the_quick_responses_of_draws_are_the_methods_own(var, output):
    rows = dgp.var(generators(4), 60, MILD)
    np.testing.assert_array_equal(responses_alone(var, rows), var(rows)[output])
    rows[1] = 7
    assert responses_alone(var, rows) is None


def test_a_refusal_stops_a_study():
    study = Study(dgp.white_noise, Grid(n=200), Bootstrap(sd, Wild(d=0), output="sd"), replicates=5)
    with pytest.raises(StudyError, match="strict=False"):
        study.run(jobs=1, quiet=True)


def test_several_outputs_share_their_draws():
    walk, names, calls = Y.cumsum(), ["mza", "mzt", "msb"], []

    def counted(y):
        calls.append(len(y))
        return methods.NgPerron()(y)

    together = Bootstrap(methods.NgPerron(), Sieve(d=1), 99, output=names)(walk, rng=1)
    for name in names:
        alone = Bootstrap(methods.NgPerron(), Sieve(d=1), 99, output=name)(walk, rng=1)
        assert (together[name], together[f"{name}_pvalue"]) == (alone["statistic"], alone["pvalue"])
    Bootstrap(batched(counted), Sieve(d=1), 99, output=names, tail="lower")(walk, rng=1)
    assert sum(calls) == 100
    both = Bootstrap(AR(1), Sieve(d=0), output=["sigma", "ar1"], null_value=1)(Y, rng=1)
    assert both["ar1_upper"] == Bootstrap(AR(1), Sieve(d=0), output="ar1")(Y, rng=1)["ar1_upper"]
    assert both["ar1_reject"]


@settings(max_examples=25)
@given(
    interval=st.sampled_from(["auto", "studentized", "bias-corrected", "percentile", "basic"]),
    output=st.sampled_from(["ar1", "constant"]),
    scheme=st.sampled_from([Sieve(d=0), SieveWild(d=0), ResidualBlocks(d=0, length=5)]),
    seed=st.integers(0, 100),
)
def test_an_interval_is_the_same_in_any_batch_and_agrees_with_its_test(
    interval, output, scheme, seed
):
    rows = dgp.ar(generators(3, seed), n=60, phi=0.5)
    rows[0] = 1
    options = {"output": output, "interval": interval}
    together = Bootstrap(AR(1), scheme, 99, **options)(rows, generators(3))
    lower, upper = together[f"{output}_lower"][2], together[f"{output}_upper"][2]
    for share, outside in ((-0.3, True), (0.2, False), (0.8, False), (1.3, True)):
        null = lower + share * (upper - lower)
        alone = Bootstrap(AR(1), scheme, 99, null_value=null, **options)(rows[2], generators(3)[2])
        assert (alone[f"{output}_lower"], alone["reject"]) == (lower, outside)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "sigma", "interval": "studentized"}, "needs the output sigma_se"),
        ({"output": "ar1", "interval": "bias-corrected"}, "fits an autoregression"),
        ({"output": "ar1", "joint": True, "null_value": 0, "tail": "upper"}, "two-sided"),
        ({"output": ["ar1", "ar1"]}, "each once"),
        ({"output": []}, "list of names"),
        ({"output": "ar1", "level": 0.95}, "give level=0.05"),
    ],
)
def test_options_that_cannot_be_met_are_named(options, message):
    with pytest.raises(OptionError, match=message):
        Bootstrap(AR(1), Blocks(d=0), **options)(Y)


def test_warp_speed_takes_the_level_of_its_test():
    tests = {
        "its own": Bootstrap(methods.ADF(lags=0), Wild(d=1), 1, level=0.1),
        "the method's": Bootstrap(methods.ADF(lags=0, level=0.1), Wild(d=1), 1),
    }
    rates = {"usual": measures.WarpSpeed(), "asked": measures.WarpSpeed(level=0.3)}
    study = Study(dgp.random_walk, Grid(n=50), tests, replicates=4000, seed=1, measures=rates)
    found = study.run(jobs=1, quiet=True).summary()
    np.testing.assert_allclose(
        found["estimate"], np.where(found["measure"] == "usual", 0.1, 0.3), atol=0.025
    )


def test_warp_speed_measures_an_estimates_error_from_its_worlds_value():
    data, truth = dgp.var(generators(500), 240, MILD), responses(MILD, 6)[6]
    warp = Bootstrap(own_projection, Sieve(d=0), 1, output="b", null_value=truth)
    found = warp.on_batch(data, generators(500, 1))
    assert found["bootstrap_statistic"].std() == pytest.approx(found["statistic"].std(), rel=0.12)


def test_a_note_names_the_labels_that_a_response_lacks():
    def by_h(y):
        return {"irf": pd.Series([1, 0.5], pd.RangeIndex(2, name="h"))}

    bias = {"bias": measures.Bias("irf", truth="irf")}
    study = Study(dgp.var.using(coefs=MILD), Grid(n=20), by_h, replicates=3, measures=bias)
    notes = " ".join(study.run(jobs=1, quiet=True).notes)
    assert "each response and shock" in notes
    assert "no truth" not in notes
