"""No number from the wrong null or tail, no average of unlike things, no silent omission."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy import Finding, Grid, SimstudyError, Study, dgp, from_table, measures, methods
from simstudy.api.results import Results
from simstudy.store.stored import StoredRun
from tests.analysis.z_study import run


def shifted(shifts, replicates=1000, **signs):
    """A normal statistic for each method, which moves with the shift times the method's sign."""
    rng = np.random.default_rng(1)
    return pd.concat(
        pd.DataFrame({"t": rng.normal(sign * shift, 1, replicates), "shift": shift, "method": name})
        for shift in shifts
        for name, sign in signs.items()
    )


def power(table, output="t", **options):
    chosen = {"power": measures.SizeAdjustedPower(output, null={"shift": 0}, **options)}
    results = from_table(table, ["shift"], replicate=None, measures=chosen)
    return results.summary().set_index(["method", "shift"])["estimate"], results.notes


def test_a_built_in_test_has_its_own_tail_in_any_later_analysis(tmp_path):
    def walk_in_noise(rng, step):
        return rng.normal(size=100) + step * rng.normal(size=100).cumsum()

    study = Study(walk_in_noise, Grid(step=[0, 0.03]), {"kpss": methods.KPSS()}, 1000, plots=[])
    study.run(tmp_path, jobs=1, quiet=True)
    chosen = {
        "raw": measures.Rate("reject"),
        "own": measures.SizeAdjustedPower("statistic", null={"step": 0}),
        "upper": measures.SizeAdjustedPower("statistic", null={"step": 0}, tail="upper"),
        "lower": measures.SizeAdjustedPower("statistic", null={"step": 0}, tail="lower"),
    }
    results = Results(StoredRun.open(tmp_path)).analyse(chosen)
    found = results.summary().query("step > 0").set_index("measure")["estimate"]
    assert found["own"] == found["upper"] == pytest.approx(found["raw"], abs=0.05)
    assert found["lower"] < 0.05 < found["own"]


def test_a_statistic_that_plainly_rejects_in_the_other_tail_gets_no_figure():
    table = shifted([0, 0.1, 2], down=-1, up=1)
    found, [note] = power(table)
    assert found["up"].isna().all()
    assert found["down", 2] == pytest.approx(stats.norm.sf(1.645 - 2), abs=0.07)
    assert "up's 't'" in note
    assert "tail=" in note
    found, notes = power(table, tail={"up": "upper"})
    assert found["up", 2] == pytest.approx(found["down", 2], abs=0.1)
    assert not notes


def test_a_lower_tail_keeps_its_figures_where_it_has_power():
    found, _ = power(shifted([0, 2, -2], m=-1))
    assert found["m"].isna().to_dict() == {0: False, 2: False, -2: True}


def test_a_methods_own_verdicts_show_its_tail_where_the_alternatives_do_not():
    table = shifted([0, 2], m=-1)
    assert power(table.assign(reject=table["t"] < -1.645))[0].notna().all()
    assert power(table.assign(reject=abs(table["t"]) > 1.96))[0].isna().all()


def test_a_p_value_is_always_lower_even_for_a_biased_test():
    table = shifted([0, 2], m=1)
    found, notes = power(table.assign(pvalue=stats.norm.cdf(table["t"])), "pvalue")
    assert found["m", 2] < 0.01
    assert not notes


def test_a_cell_takes_no_critical_value_from_a_null_with_other_parameters():
    def rho(y):
        return (y[1:] @ y[:-1]) / (y[:-1] @ y[:-1])

    def arma(rng, phi, theta=()):
        return dgp.arma(rng, 50, phi=phi, theta=theta) if phi < 1 else rng.normal(size=50).cumsum()

    def study(null):
        grid = Grid(phi=1) + Grid(phi=0.9, theta=[0, -0.8])
        chosen = {"power": measures.SizeAdjustedPower("value", null=null)}
        return Study(arma, grid, [rho], 200, 1, chosen, []).run(jobs=1, quiet=True)

    results = study({"phi": 1})
    assert results.summary()["estimate"].isna().tolist() == [False, False, True]
    assert results.summary()["failed"].sum() == 0
    assert "at phi=0.9, theta=-0.8: no null cell" in results.notes[0]
    assert study({"phi": 1, "theta": None}).summary()["estimate"].notna().all()


def test_a_null_process_need_not_take_the_alternatives_parameters():
    table = shifted([0, 2], m=-1)
    table = table.assign(dgp=np.where(table["shift"] > 0, "shifted", "flat"))
    table["shift"] = table["shift"].replace(0, np.nan)
    chosen = {"power": measures.SizeAdjustedPower("t", null={"dgp": "flat"})}
    found = from_table(table, ["dgp", "shift"], replicate=None, measures=chosen).summary()
    assert found["estimate"].tolist() == pytest.approx([0.05, 0.64], abs=0.07)


def test_findings_keep_size_apart_from_power(results):
    rates = results.summary().query("measure == 'rejected' and method == 'z'")
    size, others = (100 * rates.query(f"mu {sign} 0")["estimate"] for sign in ("==", ">"))
    findings = dict(results.findings().to_numpy())
    assert findings["rejected, z"] == (
        f"{size.mean():.1f}% ± 0.9% at mu = 0, pooled over n; elsewhere from "
        f"{others.min():.0f}% (mu = 0.25, n = 4) to {others.max():.0f}% (mu = 0.5, n = 64)"
    )
    assert "% left out" in findings["rejected, fragile"]


def test_findings_never_average_estimands_or_categories():
    table = pd.DataFrame({"n": np.repeat([10, 20], 100), "b[of=x]": 0.3, "b[of=z]": -0.3})
    table["choice"] = np.repeat(["none", "trend"], 100)
    chosen = {"bias": measures.Bias("b", 0), "choice": measures.Share("choice")}
    claim = Finding("There is no bias", "bias", about=0)
    results = from_table(table, ["n"], None, None, measures=chosen, published=claim)
    bias, choice, verdict = results.findings()["finding"]
    assert bias == "from -0.3 (n = 10, of = z) to 0.3 (n = 10, of = x)"
    assert choice == "most often none in 1 setting (100%) and trend in 1 setting (100%)"
    assert verdict.startswith("Does not hold")


def test_a_method_that_lacks_an_output_is_named():
    table = [
        {"method": "a", "reject": True, "b": 1.0, "se": 1.0},
        {"method": "b", "Reject": True, "b": 1.0},
    ]
    chosen = {"r": measures.Rate("reject"), "c": measures.Coverage("b", se="se", truth=0)}
    results = from_table(table, replicate=None, measures=chosen)
    assert results.summary()["method"].tolist() == ["a", "a"]
    [note] = results.notes
    assert "Left b out of 'r' and 'c'" in note
    assert "'reject' (there is 'Reject') and the output 'se'" in note
    assert not results.analyse({"r": measures.Rate("reject", methods="a")}).notes


def test_a_number_that_is_sometimes_text_is_named():
    results = run(
        methods={"m": lambda y: {"lag": "NA" if y[0] > 1 else 2.5, "x": 1}},
        measures=None,
        replicates=20,
    )
    assert "'lag' has no default measure: it is text, such as 'NA'," in results.notes[0]
    with pytest.raises(SimstudyError, match=r"'NA', in some replicates.*None or NaN"):
        results.analyse({"lag": measures.Mean("lag")})


def test_a_relative_bias_at_a_truth_of_zero_keeps_its_row_and_says_why(results):
    found = results.analyse({"it": measures.RelativeBias("last", "mu", methods="z")})
    summary = found.summary()
    assert len(summary) == 27
    assert (summary["estimate"].isna() == (summary["mu"] == 0)).all()
    assert not summary["failed"].any()
    assert "3 cells, such as mu=0, n=4: the truth is zero" in found.notes[0]
    assert "no figure in 3 cells" in found.findings()["finding"][0]


def test_a_cell_without_the_truth_is_named():
    table = {"phi": [0.5, None], "b": [0.4, 0.1], "n": 9}
    results = from_table(
        table, ["n", "phi"], None, None, measures={"it": measures.Bias("b", "phi")}
    )
    assert "at n=9: there is no truth 'phi'" in results.notes[0]


def test_an_unfinished_run_says_so(results, tmp_path):
    stored = results.stored
    manifest = replace(stored.manifest, complete=False, replicates=[1000] * 9)
    partial = Results(StoredRun(manifest, None, stored.readers["z"].store))
    assert "3,600 of its 18,000" in partial.unfinished
    assert partial.findings()["finding"][0] == partial.notes[0] == partial.unfinished
    partial.write(tmp_path)
    assert pd.read_csv(tmp_path / "summary.csv")["unfinished"].all()
    assert not results.unfinished
    assert "unfinished" not in results.summary()


@pytest.mark.parametrize(("sides", "shift"), [(1, 0), (1, 1.5), (2, 0), (2, 2)])
def test_a_rate_has_the_error_of_the_null_law_that_its_replicates_share(sides, shift):
    rng, draws, n, repeats = np.random.default_rng(5), 500, 1000, 600
    statistic, laws = rng.normal(shift, 1, (repeats, n)), np.sort(rng.normal(size=(repeats, draws)))
    above = 1 - np.array(list(map(np.searchsorted, laws, statistic))) / draws
    tail = (above if sides == 1 else np.minimum(above, 1 - above)).ravel()
    table = {"repeat": np.arange(repeats).repeat(n), "statistic": statistic.ravel(), "level": 0.05}
    table |= {"pvalue": sides * tail, "pvalue_mcse": sides * np.sqrt(tail * (1 - tail) / draws)}
    table["reject"] = table["pvalue"] <= 0.05
    chosen = {"reject": measures.Rate("reject"), "p": measures.Rate("pvalue", below=0.1)}
    results = from_table(table, ["repeat"], None, None, measures=chosen)
    for _, rows in results.summary().groupby("measure"):
        assert np.sqrt((rows["mcse"] ** 2).mean()) == pytest.approx(
            rows["estimate"].std(), rel=0.12
        )
    if (sides, shift) == (1, 0):  # one law may serve every cell, so no fit averages its error away
        fit = results.surface("reject", "1", where={"repeat": list(range(30))})
        assert fit.predict(repeat=0)["se"].item() > 0.8 * np.sqrt(0.05 * 0.95 / draws)


def test_a_statistic_that_plainly_rejects_in_both_tails_gets_no_figure_from_one():
    sd = np.repeat([1, 4], 1000)
    table = {"sd": sd, "t": sd * np.random.default_rng(0).normal(size=2000)}
    measure = measures.SizeAdjustedPower("t", null={"sd": 1})
    results = from_table(table, ["sd"], None, None, measures={"power": measure})
    assert np.isnan(results.summary()["estimate"].iloc[1])
    assert "both tails" in results.notes[0]


def test_the_findings_keep_a_warp_speed_size_apart_from_its_power():
    table = [
        {"shift": shift, "statistic": r + shift, "bootstrap_statistic": r}
        for shift in (0, 50, 100)
        for r in range(200)
    ]
    rate = {"warp": measures.WarpSpeed(tail="upper")}
    [finding] = from_table(table, ["shift"], None, None, measures=rate).findings()["finding"]
    assert finding.startswith("5% at shift = 0; elsewhere from 30% (shift = 50) to 55%")
