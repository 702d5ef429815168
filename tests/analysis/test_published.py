from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy import Finding, Grid, Published, SimstudyError, measures
from simstudy.analysis.agreement import compare
from tests.analysis.z_study import run, z_test

Z = {"method": "z"}


def power_table(grid):
    table = pd.DataFrame(grid.cells)
    shift = table["mu"] * np.sqrt(table["n"])
    return table.assign(value=stats.norm.sf(1.959964 - shift) + stats.norm.cdf(-1.959964 - shift))


GRID = Grid(mu=[0, 0.25, 0.5], n=[4, 16, 64])
EXACT = Published(power_table(GRID), "rejected", source="Theory", replicates=None, where=Z)


def verdict(*published, **changes):
    return run(published=list(published), **changes).verdicts().iloc[0]


def test_the_right_table_agrees_and_a_misprint_is_named():
    assert verdict(EXACT)["verdict"] == "Agrees"
    table = EXACT.table.copy()
    table.loc[4, "value"] += 0.2
    results = run(published=replace(EXACT, table=table))
    assert "at mu = 0.25, n = 16" in results.verdicts()["detail"].item()
    assert results.comparison()["verdict"].tolist() == ["agrees"] * 4 + ["differs"] + ["agrees"] * 4


def test_their_error_and_rounding_are_allowed_for():
    off = replace(
        EXACT, table=EXACT.table.assign(value=(EXACT.table["value"] + 0.12).clip(0, 0.98))
    )
    assert verdict(off)["verdict"] == "Differs"
    assert verdict(replace(off, replicates=3))["verdict"] == "Unclear"
    assert verdict(replace(off, rounding=0.25))["verdict"] == "Agrees"


def test_z_is_the_likelihood_ratio_test_for_rates_and_the_t_test_for_means(results):
    ours = results.summary().query("mu == 0.25 and n == 16 and method == 'z'").set_index("measure")
    where = Z | {"mu": 0.25, "n": 16}
    rate = Published({"value": [9]}, "rejected", source="", replicates=80, out_of=80, where=where)
    mean = Published({"value": [0.05]}, "bias", source="", replicates=None, where=where)
    z = run(published=[rate, mean]).comparison()["z"]
    hits = round(200 * ours["estimate"]["rejected"])
    test = stats.chi2_contingency([[hits, 200 - hits], [9, 71]], False, "log-likelihood")
    assert z[0] ** 2 == pytest.approx(test.statistic)
    t = (ours["estimate"]["bias"] - 0.05) / ours["mcse"]["bias"]
    assert stats.norm.cdf(z[1]) == pytest.approx(stats.t.cdf(t, 199))


def test_right_tables_seldom_differ_and_a_small_shift_in_every_cell_does():
    grid = Grid(mu=np.linspace(0, 1, 21), n=range(4, 64, 6))
    source = run(grid=grid, methods={"z": z_test}, replicates=100)._source
    table, rng = power_table(grid), np.random.default_rng(1)

    def differs(shift):
        counts = table.assign(value=rng.binomial(100, table["value"] * (1 - shift)))
        compact = source.compact.query("measure == 'rejected'")
        fresh = compact.assign(estimate=rng.binomial(100, table["value"]) / 100)
        published = replace(EXACT, table=counts, out_of=100, replicates=100)
        return compare(published, replace(source, compact=fresh)).verdict.verdict == "Differs"

    assert sum(differs(0) for _ in range(100)) <= 5
    assert all(differs(0.03) for _ in range(5))


def test_a_file_is_matched_by_the_text_of_its_values(tmp_path):
    (file := tmp_path / "table.csv").write_text(
        "# A note\nkind,quantile,value\n"
        + "".join(f"{kind},0.5,0\n" for kind in ("aic", "4.0", '"(1, 2)"', "None", "bic"))
    )
    published = Published(file, "q", source="A", replicates=50, rename={"kind": "shape"}, where=Z)
    grid = Grid(mu=0, n=9, shape=["aic", 4, (1, 2), None, "other"])
    results = run(
        grid=grid, published=published, measures={"q": measures.Quantile("mean", [0.1, 0.5])}
    )
    assert results.comparison()["shape"].tolist() == ["aic", 4, (1, 2), None]
    assert "1 value had no cell" in results.verdicts()["detail"].item()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (EXACT.table.query("n == 4").drop(columns="n"), "does not say which n"),
        (pd.DataFrame({"mu": 0, "n": [4, "4.0"], "value": 0}), "several values for mu = 0, n = 4"),
        (EXACT.table.assign(n=EXACT.table["n"] + 1), "None of its values"),
    ],
)
def test_a_table_that_cannot_be_matched_gets_no_verdict(table, message):
    results = run(published=replace(EXACT, table=table))
    assert results.verdicts().empty
    assert message in results.notes[0]


def test_a_table_without_its_column_is_refused():
    with pytest.raises(SimstudyError, match=r"no column 'valu'\. Did you mean 'value'"):
        replace(EXACT, value="valu")


def test_a_comparison_that_needs_a_method_which_was_left_out_is_skipped():
    results = run(only="fragile", published=EXACT)
    assert "It needs z" in results.notes[0]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ({"where": Z | {"mu": 0}, "about": 0.05, "within": 0.03}, "Holds"),
        ({"where": Z | {"mu": 0}, "about": 0.05, "within": 0.03, "whatever": "n"}, "Unclear"),
        ({"where": Z | {"mu": 0}, "about": 0.05, "within": 0.001}, "Unclear"),
        ({"where": Z | {"mu": 0}, "about": 0.15, "within": 0.03}, "Does not hold"),
        ({"where": Z | {"mu": 0.5}, "about": 0.55, "within": 0.1}, "Holds"),
        (
            {"where": Z | {"mu": 0.5}, "about": 0.55, "within": 0.1, "whatever": "n"},
            "Does not hold",
        ),
        ({"where": Z, "rises_with": ["|mu|", "n"]}, "Holds"),
        ({"where": Z, "rises_with": "mu"}, "Does not hold"),
        ({"where": Z, "falls_with": "n"}, "Does not hold"),
        ({"where": Z | {"mu": 0}, "rises_with": "n"}, "Unclear"),
    ],
)
def test_findings_in_words(claim, expected):
    grid = Grid(mu=[-0.25, 0, 0.5], n=[4, 16, 64])
    assert (
        verdict(Finding("It", "rejected", **claim), grid=grid, replicates=500)["verdict"]
        == expected
    )


@pytest.mark.parametrize(
    "measure",
    [measures.Mean("reject"), measures.SizeAdjustedPower("mean", null={"mu": 0}, tail="upper")],
    ids=str,
)
def test_an_estimate_of_one_is_not_taken_for_exact(measure):
    table = {"mu": [0.5], "value": [0.995]}
    close = Published(table, "it", source="", replicates=1000, where=Z)
    study = {"grid": Grid(mu=[0, 0.5], n=400), "measures": {"it": measure}}
    assert verdict(close, **study)["verdict"] == "Agrees"
    assert verdict(replace(close, table=table | {"value": [0.8]}), **study)["verdict"] == "Differs"


def test_values_for_another_setting_of_a_default_parameter_are_passed_over():
    table = pd.concat([EXACT.table.assign(shape="flat"), EXACT.table.assign(shape="U", value=1)])
    found = verdict(replace(EXACT, table=table))
    assert found["verdict"] == "Agrees"
    assert "9 values had no cell here" in found["detail"]


def test_a_level_may_hold_whatever_an_absolute_value_is():
    finding = Finding("", "covered", where=Z, about=0.95, within=0.07, whatever="|mu|")
    assert verdict(finding, grid=Grid(mu=[-1, 0, 1], n=4))["verdict"] == "Holds"
