"""Analysing stored or imported replicates anew."""

import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from simstudy import Finding, SimstudyError, from_table, load, measures, plots
from tests.analysis.z_study import MEASURES, run
from tests.results.test_format import STORED


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_new_measures_on_results_of_format_1_change_nothing_stored(tmp_path):
    folder = shutil.copytree(STORED / "results", tmp_path / "results")
    before, old = files(folder), load(folder)
    new = old.analyse({"rmse": measures.RMSE("mean", "level"), "up": measures.Rate("up")})
    rows = old.replicates().query("method == 'look'")
    squares = ((rows["mean"] - rows["truth.level"]) ** 2).to_numpy().reshape(6, 6)
    found = new.summary().query("measure == 'rmse'")["estimate"]
    np.testing.assert_allclose(found, np.sqrt(np.nanmean(squares, axis=1)))
    assert [type(plot) for plot in new.plots] == [plots.Heatmap, plots.SamplePaths]
    assert new.verdicts()["subject"].tolist() == old.verdicts()["subject"].tolist()[:1]
    with pytest.raises(SimstudyError, match=r"Give write.* a folder"):
        new.write()
    assert files(folder) == before
    # The stored estimates serve even where the measure's function is lost.
    claim = Finding("It is wide", "range", about=100)
    assert old.analyse(published=claim).verdicts()["verdict"].item() == "Does not hold"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"measures": {"it": measures.Mean("meen")}}, "Did you mean 'mean'"),
        ({"measures": {"it": measures.Mean("mean", where="rejcet")}}, "Did you mean 'reject'"),
        ({"measures": {"it": measures.Ratio("mean", "zz")}}, "Did you mean 'z'"),
        ({"plots": plots.Curves("bais", "mu")}, "Did you mean 'bias'"),
    ],
)
def test_a_mistake_is_refused(results, change, message):
    with pytest.raises(SimstudyError, match=message):
        results.analyse(**change)


def test_a_users_subclass_is_never_computed_again_as_its_base(tmp_path):
    class AbsoluteBias(measures.Bias):
        def terms(self, view, output):
            return abs(super().terms(view, output))

    run(tmp_path, measures={"it": AbsoluteBias("mean", "mu")}, replicates=3)
    assert str(load(tmp_path)._source.measure("it")).startswith("AbsoluteBias")
    (tmp_path / "replicates" / "summary.parquet").unlink()
    assert load(tmp_path).summary().empty


def test_a_table_of_a_runs_replicates_gives_its_summary(results):
    table = results.replicates().sample(frac=1, random_state=1).sort_values(["mu", "n"])
    table = table.sort_values("method", ascending=False, kind="stable").rename(
        columns={"replicate": "seed"}
    )
    table["seed"] = 1000 * table["seed"] + 7
    again = from_table(table, ["mu", "n"], replicate="seed", measures=MEASURES)
    assert_frame_equal(again.summary(), results.summary())
    assert again.failures()["count"].sum() == results.failures()["count"].sum()


def test_a_table_as_other_programs_write_it(tmp_path):
    table = pd.DataFrame(
        {
            "n": np.array([10, 10, 10, 10, 20, 20], dtype=np.int16),
            "rho": np.float32(0.1),
            "method": pd.Categorical(["ols", "ols", "gls", "gls", "ols", "ols"]),
            "replicate": ["r1", "r2", "r2", "r1", "r2", "r1"],
            "b": [1, 2, 5, 3, None, 6],
            "true": pd.array([1, 1, 1, 1, 2, 2], dtype="Int64"),
            "reject": np.array([0, 1, 1, 1, 0, 0], dtype=np.int8),
            "model": pd.Categorical(["a", "b", None, "a", "a", "a"]),
            "converged": [True, None, True, False, True, True],
        }
    )
    chosen = {
        "bias": measures.Bias("b", truth="true"),
        "more": measures.Difference("b", "ols"),
        "rejected": measures.Rate("reject", where="converged"),
        "a": measures.Rate("model", equals="a"),
    }
    results = from_table(table, ["n", "rho"], measures=chosen, plots=[])
    found = results.summary().groupby("measure")["estimate"].agg(list).to_dict()
    assert found == {"bias": [0.5, 3, 4], "more": [2.5], "rejected": [0, 1, 0], "a": [0.5, 1, 1]}
    assert set(results.summary()["rho"]) == {0.1}
    assert (tmp_path / "report.html") in results.write(tmp_path)


GOOD = {"n": [1, 1, 2], "method": "a", "replicate": [1, 2, 1], "x": [0.5, 1, 2]}


@pytest.mark.parametrize(
    ("table", "parameters", "message"),
    [
        (GOOD, [], "duplicates: replicate 1 of the method 'a'.*parameters="),
        (GOOD | {"replicate": 4}, ["n"], "replicate 4 of the method 'a' .* at n=1"),
        (GOOD, ["N"], "no column 'N'. Did you mean 'n'"),
        ({"n": [1], "replicate": 1, "x": 1}, ["n"], "no column 'method'"),
        (GOOD | {"method": ["a", None, "a"]}, ["n"], "'method' has missing values"),
        (GOOD | {"x": pd.Timestamp("2020")}, ["n"], "The column 'x' holds"),
        (GOOD, ["n", "x"], "no column left"),
        (GOOD | {"estimate": 1}, ["n", "estimate"], "cannot be called 'estimate'"),
        (pd.DataFrame(GOOD).head(0), ["n"], "no rows"),
        ("results.csv", [], "needs a DataFrame"),
    ],
)
def test_an_unsound_table_is_refused_by_name(table, parameters, message):
    with pytest.raises(SimstudyError, match=message):
        from_table(table, parameters)


def test_a_huge_cell_is_read_an_output_at_a_time(results, monkeypatch):
    chosen = MEASURES | {"less": measures.Difference("last", "z", common=True)}
    expected = results.analyse(chosen).summary()
    monkeypatch.setattr("simstudy.store.stored._VALUES_IN_A_BLOCK", 1)
    monkeypatch.setattr("simstudy.store.stored._VALUES_READ_AT_ONCE", 1)
    assert not results.stored.block([0]).methods["z"].outputs.loaded
    assert_frame_equal(results.analyse(chosen).summary(), expected)


STUDY = """
    from simstudy import measures
    def first(y):
        log("first")
        return y[0] + {shift}
    chosen = {{"it": measures.Bias("value", truth=lambda n: {truth})}}
    study = Study(noise, Grid(n=3), [first], replicates=20, measures=chosen, plots=[])
"""


def test_the_report_command_uses_the_present_measures_and_computes_nothing(project):
    def estimates():
        written = pd.read_csv(project.results / "summary.csv")["estimate"].item()
        return [written, load(project.results).summary()["estimate"].item()]

    project.write(STUDY.format(shift=0, truth=0))
    project.run()
    before, calls = estimates(), (project.folder / "calls.log").read_text()
    project.write(STUDY.format(shift=0, truth="n"))
    assert "changed" not in project.command("report", "demo")
    assert estimates() == pytest.approx(np.subtract(before, 3))
    assert (project.folder / "calls.log").read_text() == calls
    project.write(STUDY.format(shift=0, truth=0))
    project.run()
    assert estimates() == before
    project.write(STUDY.format(shift=1, truth=0))
    assert "has changed since these replicates" in project.command("report", "demo")
    assert "first" in load(project.results).notes[0]
    assert estimates() == before


@pytest.mark.parametrize(
    "heading", [lambda m, o: f"{m}.{o}", lambda m, o: f"{o}_{m}", lambda m, o: (o, m)]
)
def test_a_wide_table_gives_what_the_long_one_does(heading):
    rng, methods = np.random.default_rng(0), ["ols", "ols_hac"]
    design = {"n": np.repeat([10, 20], 6), "true": rng.normal(size=12)}
    outputs = {m: {"b": rng.normal(size=12), "se": rng.random(12)} for m in methods}
    long = pd.concat([pd.DataFrame(design | outputs[m]).assign(method=m) for m in methods])
    if isinstance(heading("m", "o"), tuple):
        design = {(name, ""): values for name, values in design.items()}
    wide = design | {heading(m, o): v for m in methods for o, v in outputs[m].items()}
    chosen = {
        "covers": measures.Coverage("b", se="se", truth="true"),
        "more": measures.Difference("b", "ols"),
    }
    assert_frame_equal(
        from_table(wide, ["n"], methods, None, measures=chosen).summary(),
        from_table(long, ["n"], replicate=None, measures=chosen).summary(),
    )
    with pytest.raises(SimstudyError, match="no column for the method 'gls'"):
        from_table(wide, ["n"], ["gls"], None)


def test_columns_named_after_methods_and_methods_numbered_as_stata_does():
    wide = from_table({"welch": [0.01, 0.5], "pooled": [0.2, 0.4]}, [], ["welch", "pooled"], None)
    assert wide.analyse({"r": measures.Rate("value", below=0.05)}).summary()[
        "estimate"
    ].tolist() == [0.5, 0]
    long = from_table({"method": np.float32([1, 2]), "replicate": 1, "b": [3, 4]})
    assert long.summary()["method"].tolist() == ["1", "2"]


def test_a_skipped_row_never_pairs_the_wrong_replicates():
    with pytest.raises(SimstudyError, match="different numbers of rows at n=1"):
        from_table({"n": 1, "method": list("ababa"), "x": range(5)}, ["n"], replicate=None)
    table = {"n": [1, 1, 1, 2, 2], "replicate": [1, 2, 3, 2, 3], "x": range(5)}
    found = from_table(table, ["n"], None, common_random_numbers=True)
    assert found.replicates()["replicate"].tolist() == [0, 1, 2, 1, 2]
    assert not found.unfinished
