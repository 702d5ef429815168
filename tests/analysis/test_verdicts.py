"""A verdict must have been able to fail, and a range must be more than noise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy import Finding, Published, from_table, measures


def tosses(hits, of, failed=0, **cell):
    values = [1.0] * hits + [0.0] * (of - hits) + [np.nan] * failed
    return pd.DataFrame({**cell, "x": values})


def analysed(table, measure=None, **others):
    parameters = [name for name in table if name != "x"]
    chosen = {"it": measure or measures.Rate("x", above=0.5)}
    return from_table(table, parameters, None, None, measures=chosen, **others)


def both(table, about, measure=None, where=None):
    claims = [
        Finding("A claim", "it", about=about, where=where),
        Published({"value": [about]}, "it", source="A table", replicates=None, where=where),
    ]
    found = analysed(table, measure, published=claims).verdicts().set_index("subject")
    return found.loc[sorted(found.index)]


@pytest.mark.parametrize(
    ("table", "about", "verdicts"),
    [
        (tosses(3, 20), 0.05, ["Unclear", "Unclear"]),
        (tosses(17, 20), 0.95, ["Unclear", "Unclear"]),
        (tosses(0, 20), 0.05, ["Unclear", "Unclear"]),
        (tosses(104, 2000), 0.05, ["Holds", "Agrees"]),
        (tosses(104, 2000, failed=3), 0.05, ["Holds", "Agrees"]),
        (tosses(1896, 2000), 0.95, ["Holds", "Agrees"]),
        (tosses(1600, 2000), 0.95, ["Does not hold", "Differs"]),
        (tosses(130, 2000), 0.05, ["Unclear", "Differs"]),
        (tosses(1300, 20_000), 0.05, ["Holds", "Differs"]),
    ],
)
def test_a_verdict_needs_enough_replicates(table, about, verdicts):
    found = both(table, about)
    assert list(found["verdict"]) == verdicts
    assert not found["detail"].str.contains("failed").any()


@pytest.mark.parametrize(("hits", "of", "failed"), [(1, 10, 1990), (0, 1, 1999), (100, 2000, 200)])
def test_failures_that_could_matter_are_named(hits, of, failed):
    found = both(tosses(hits, of, failed), 0.05)
    assert list(found["verdict"]) == ["Unclear", "Unclear"]
    assert found["detail"].str.contains(f"{failed:,} of {of + failed:,} replicates failed").all()


def test_cells_that_go_against_an_average_are_named():
    def said(hits, **claim):
        cells = [(n, phi) for phi in (0, 1) for n in (20, 50)]
        parts = [tosses(k, 4000, n=n, phi=phi) for k, (n, phi) in zip(hits, cells, strict=True)]
        found = analysed(pd.concat(parts), published=Finding("", "it", **claim)).verdicts()
        assert found["verdict"].item() == "Holds"
        return found["detail"].item()

    turned = "the other way in 1 of 2 settings, most of all at phi = 1."
    assert said([800, 3600, 1200, 400], rises_with="n").endswith(turned)
    assert said([3600, 800, 400, 1200], falls_with="|n|").endswith(turned)
    assert "average" not in said([800, 3600, 1200, 1180], rises_with="n")
    apart = said([40, 200, 180, 400], about=0.05)
    assert "in 2 of 4 cells, and is 10.0% at n = 50, phi = 1" in apart
    assert "average" not in said([190, 200, 180, 310], about=0.05)


def test_failures_can_make_a_rise():
    def verdict(failed):
        table = pd.concat([tosses(200, 1000, failed, n=10), tosses(300, 1000, n=20)])
        claim = Finding("", "it", rises_with="n")
        return analysed(table, published=claim).verdicts()["verdict"].item()

    assert (verdict(5), verdict(200)) == ("Holds", "Unclear")


def test_zero_can_be_contradicted_but_holds_only_within_a_margin():
    noise, bias = np.resize([-1.0, 1.0], 400), measures.Bias("x", 0)
    wild = pd.DataFrame({"x": 20_000 + 200_000 * noise})
    assert list(both(wild, 0, bias)["verdict"]) == ["Unclear", "Unclear"]
    assert list(both(wild + 50_000, 0, bias)["verdict"]) == ["Does not hold", "Differs"]
    claims = [
        Finding("", "it", about=0, within=0.2),
        Published({"value": [0]}, "it", source="", replicates=None, tolerance=0.2),
    ]
    verdicts = analysed(pd.DataFrame({"x": noise}), bias, published=claims).verdicts()
    assert set(verdicts["verdict"]) == {"Holds", "Agrees"}


def test_whatever_must_hold_at_every_level():
    def verdict(counts, of):
        table = pd.concat([tosses(hits, of, n=n) for n, hits in enumerate(counts)])
        claim = Finding("", "it", about=0.05, within=0.01, whatever="n")
        return analysed(table, published=claim).verdicts()["verdict"].item()

    assert verdict([12, 45, 18, 25, 25, 25, 25, 25], 500) == "Unclear"
    assert verdict([490, 510, 500], 10_000) == "Holds"


def test_a_size_adjusted_power_is_not_judged_in_its_null_cell():
    x = np.random.default_rng(1).normal(size=2000)
    table = pd.DataFrame({"shift": np.repeat([0, 1.645], 2000), "x": np.r_[x, x - 1.645]})
    power = measures.SizeAdjustedPower("x", null={"shift": 0}, tail="lower")
    assert set(both(table, 0.05, power, {"shift": 0})["verdict"]) == {"Not judged"}
    everywhere = analysed(table, power, published=Finding("", "it", about=0.5, within=0.1))
    assert everywhere.verdicts()["verdict"].item() == "Holds"


def finding(rate):
    rng = np.random.default_rng(1)
    cells = [{"mu": mu, "n": n, "s": s} for mu in (0, 1) for n in range(4) for s in range(11)]
    table = pd.concat([tosses(rng.binomial(100, rate(**cell)), 100, **cell) for cell in cells])
    return analysed(table).findings()["finding"].item(), table.query("mu == 0")["x"].mean()


def test_findings_pool_cells_that_differ_by_noise_alone():
    said, size = finding(lambda mu, n, s: 0.075 + mu * (0.3 + 0.1 * n + 0.02 * s))
    assert said.startswith(f"{size:.1%} ± 0.4% at mu = 0, pooled over n and s; elsewhere from")
    assert said.count("pooled") == 1


def test_findings_keep_a_parameter_that_has_a_small_effect():
    said, _ = finding(lambda mu, n, s: 0.05 + 0.025 * n)
    assert "(n = 0) to" in said and said.endswith("(n = 3), pooled over mu and s")


@pytest.mark.parametrize(("hits", "of"), [(3, 6), (6, 6), (0, 12), (1, 8)])
def test_the_mean_of_zeros_and_ones_has_the_interval_of_a_rate(hits, of):
    wilson = stats.binomtest(hits, of).proportion_ci(method="wilson")
    for others in ([0, 1, 1], [0, 1, 5]):
        table = pd.concat([tosses(hits, of, n=1), pd.DataFrame({"n": 2, "x": others})])
        summary = analysed(table, measures.Mean("x")).summary()
        assert tuple(summary.loc[0, ["lower", "upper"]]) == pytest.approx(tuple(wilson))
    assert summary.loc[1, "upper"] == pytest.approx(
        stats.ttest_1samp(others, 0).confidence_interval().high
    )


def test_paired_rates_have_the_interval_of_bonett_and_price():
    # Of 40 pairs, 20 are gains and 2 are losses.
    table = pd.DataFrame({"method": np.repeat(["a", "b"], 40), "replicate": [*range(40)] * 2})
    table["x"] = np.r_[np.repeat([0, 1, 1], [20, 2, 18]), np.repeat([1, 0, 1], [20, 2, 18])]
    found = from_table(table, measures={"gain": measures.Difference("x", "a")}).summary()
    gains, losses = 21 / 42, 3 / 42
    margin = stats.norm.ppf(0.975) * np.sqrt((gains + losses - (gains - losses) ** 2) / 42)
    expected = gains - losses - margin, gains - losses + margin
    assert tuple(found.loc[0, ["lower", "upper"]]) == pytest.approx(expected)
