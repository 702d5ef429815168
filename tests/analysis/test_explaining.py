"""Effects and response surfaces, on estimates whose true pattern is known."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

from simstudy import Grid, SimstudyError, from_table, measures


def made(grid, mean, replicates=100, sd=1.0, methods="m", common=False, seed=1):
    """Every method sees the same noise, and with `common` so does every cell."""
    rng, cells = np.random.default_rng(seed), pd.DataFrame(grid.cells)
    noise = rng.normal(0, sd, (1 if common else len(cells), replicates))
    table = cells.loc[cells.index.repeat(replicates)]
    x = (cells.eval(f"{mean} + 0 * {cells.columns[0]}").to_numpy()[:, None] + noise).ravel()
    table = pd.concat([table.assign(x=x, method=name) for name in methods])
    return from_table(table, grid.parameters, replicate=None, common_random_numbers=common)


@pytest.mark.parametrize(
    "grid", [Grid(a=range(4), b=range(3)), Grid(a=range(4), b=range(3)).where(lambda a, b: a >= b)]
)
def test_without_noise_effects_are_an_analysis_of_variance(grid):
    found = made(grid, "a**2 + 3 * b + a * b**2", 2, sd=0)
    table = sm.stats.anova_lm(smf.ols("estimate ~ C(a) + C(b)", found.summary()).fit())["sum_sq"]
    shares = found.effects("x").set_index("term")["share"]
    np.testing.assert_allclose(shares[["a", "b", "a:b"]], table / table.sum(), rtol=1e-6)
    assert found.effects("x", order=1)["term"].tolist()[-1] == "higher interactions"


@pytest.mark.parametrize("methods", ["m", "mnop"])
def test_noise_is_no_effect_even_where_methods_share_it(methods):
    # The estimates' noise is as large as the effect, so raw shares would give `a` a half.
    found = made(Grid(a=[-1, 1], idle=range(300)), "0.1 * a", methods=methods).effects("x")
    assert found["term"][0] == "a"
    assert found["share"][0] > 0.85
    assert found["sd"][0] == pytest.approx(0.1, rel=0.1)


def test_variation_that_is_all_noise_is_not_shared_out():
    assert not made(Grid(a=range(5), b=range(5)), "0").effects("x")["share"].any()


def test_a_surface_is_weighted_least_squares_with_known_errors():
    found = made(Grid(n=[10, 20, 40, 80, 160]), "2 - 30 / n")
    fit, summary = found.surface("x", "x ~ I(n**-1)"), found.summary()
    model = smf.wls("estimate ~ I(1 / n)", summary, weights=summary["mcse"] ** -2).fit()
    np.testing.assert_allclose(fit.coefficients["estimate"], model.params)
    np.testing.assert_allclose(fit.coefficients["se"], model.bse / np.sqrt(min(model.scale, 1)))
    assert fit.lack_of_fit[:2] == pytest.approx((model.ssr, 3))
    limit = fit.predict(n=np.inf).drop(columns="n").iloc[0]
    np.testing.assert_allclose(limit, fit.coefficients.loc["Intercept"])
    assert found.surface("x", "n").lack_of_fit.pvalue < 1e-6 < fit.lack_of_fit.pvalue


def test_a_rates_surface_is_logistic_and_takes_rates_of_one():
    mu = np.repeat([0, 1, 2, 3, 9], 400)
    table = pd.DataFrame(
        {"mu": mu, "reject": np.random.default_rng(1).random(2000) < expit(2 * mu - 3)}
    )
    fit = from_table(table, ["mu"], None, None).surface("reject", "mu")
    expected = smf.logit("reject ~ mu", table.astype(float)).fit(disp=False)
    np.testing.assert_allclose(fit.coefficients["estimate"], expected.params, rtol=1e-6)
    [row] = fit.predict({"mu": [1.5]}).itertuples()
    assert row.lower < 0.5 < row.upper < 0.6


def test_a_surfaces_errors_allow_for_common_random_numbers():
    found = made(Grid(a=range(-5, 6)), "a", 400, common=True)
    errors = found.surface("x", "a").coefficients["se"]
    assert errors["Intercept"] == pytest.approx(400**-0.5, rel=0.25)
    assert errors["a"] < 1e-9


@pytest.mark.parametrize(
    ("formula", "where", "message"),
    [
        ("mu", None, "an estimate for each method"),
        ("muu + method", None, "Did you mean 'mu'"),
        ("mu +", {"method": "z"}, "Cannot fit"),
        ("I(1 / mu)", {"method": "z"}, "Cannot fit"),
        ("mu + I(mu**2) + I(mu**3)", {"method": "z"}, "cannot tell the formula's terms apart"),
        ("mu", {"method": "zz"}, "Did you mean 'z'"),
    ],
)
def test_a_surface_that_cannot_be_fitted_is_refused(formula, where, message):
    found = made(Grid(mu=[0, 1, 2]), "mu", methods="yz")
    with pytest.raises(SimstudyError, match=message):
        found.surface("x", formula, where=where)


def test_a_surface_predicts_for_a_method():
    fit = made(Grid(n=[10, 20, 40]), "n", methods="ab").surface("x", "n + method")
    found = fit.predict(n=[30, 50], method="b")
    np.testing.assert_allclose(found["estimate"], [30, 50], atol=0.5)


def test_a_surface_of_size_adjusted_power_is_logistic_and_keeps_powers_of_one():
    power = measures.SizeAdjustedPower("x", null={"mu": 0}, tail="upper")
    results = made(Grid(mu=[0, 1, 2, 3, 9]), "mu", replicates=1000).analyse({"power": power})
    with pytest.warns(UserWarning, match="leaves out 1 estimate"):
        fit = results.surface("power", "mu")
    assert fit.fitted["mu"].tolist() == [1, 2, 3, 9]
    np.testing.assert_allclose(fit.predict(mu=[1.645, 20])["estimate"], [0.5, 1], atol=0.07)
