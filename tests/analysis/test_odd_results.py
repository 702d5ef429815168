"""Every figure, table and report can be made from results that have little in them."""

import numpy as np
import pandas as pd
import pytest

from simstudy import Finding, Grid, Published, measures, plots
from simstudy.reporting.figures.style import render
from tests.analysis.z_study import run, sample, z_test

EVERY_PLOT = [
    plots.Heatmap("mean", "mu", "n"),
    plots.Heatmap("kind", "mu", "n"),
    plots.Curves("mean", "n", log_y=True),
    plots.Shares("kind", "mu"),
    plots.NestedLoop("covered"),
    plots.Distribution("x", density="normal", where={"mu": 0}),
    plots.Zip("covered", where={"mu": 0}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "grid"),
    [
        ([0.0], Grid(mu=0, n=4)),
        ([np.inf, 1e100], Grid(mu=[0, 1], n=4)),
        ([np.nan, 0.1], Grid(mu=[0, 1], n=[4, 5])),
    ],
    ids=["one constant", "infinite", "missing"],
)
def test_degenerate_outputs(values, grid, tmp_path):
    def method(y, mu):
        return {"x": values[mu], "se": abs(values[mu]), "kind": None if mu else "a"}

    results = run(
        grid=grid,
        methods={"m": method},
        replicates=len(values),
        measures={
            "mean": measures.Mean("x"),
            "median": measures.Median("x"),
            "kind": measures.Share("kind"),
            "covered": measures.Coverage("x", se="se", truth=0),
        },
        published=[
            Published({"value": [0]}, "mean", source="A", replicates=5, where={"mu": 0, "n": 4}),
            Finding("It rises", "mean", rises_with="mu"),
            Finding("It is one", "median", about=1),
        ],
    )
    for plot in EVERY_PLOT[: None if values == [0.0] else -2]:
        render(results.plot(plot), "png")
    results.table().to_latex()
    results.write(tmp_path)
    assert "Holds" not in set(results.verdicts()["verdict"])


def test_outputs_that_are_all_text_have_an_empty_summary(tmp_path):
    results = run(tmp_path, methods={"m": lambda y: "text"}, measures=None, plots=None)
    assert results.summary().empty
    assert (tmp_path / "report.html").is_file()


def test_a_method_that_always_fails_keeps_its_rows():
    results = run(methods={"z": z_test, "broken": lambda y: 1 / 0}, replicates=3)
    working, broken = (rows for _, rows in results.summary().groupby("method", sort=False))
    assert len(broken) == len(working)
    assert (broken["failed"] == 3).all()
    assert dict(results.findings().to_numpy())["rejected, broken"] == "no replicate gave a value"


def test_processes_with_different_parameters(tmp_path):
    def other(rng, n, sigma):
        return rng.normal(0, sigma, n)

    grid = Grid(dgp="shifted", mu=[0, 1], n=[4, 8]) + Grid(dgp="wide", sigma=[1, 2], n=[4, 8])
    results = run(dgp={"shifted": sample, "wide": other}, grid=grid, methods={"z": z_test})
    figure = results.plot(plots.Curves("rejected", "n", colour="method"))
    titles = [axes.get_title() for axes in figure.axes]
    assert titles[1:3] == ["shifted, mu = 1", "wide, sigma = 1"]
    assert len(results.table("bias").rows) == 4


def test_a_trend_is_judged_only_where_other_things_are_equal():
    grid = Grid(mu=0, n=[4, 8]) + Grid(mu=5, n=8)
    results = run(
        grid=grid, methods={"z": z_test}, published=Finding("", "rejected", rises_with="n")
    )
    assert results.verdicts()["verdict"].item() == "Unclear"


def test_parameters_and_labels_may_share_the_names_of_our_columns():
    def method(y, category, z):
        return {
            "x": category + z,
            "tails": pd.Series([1, 2], pd.Index([0.1, 0.9], name="quantile")),
        }

    chosen = {"x": measures.Mean("x"), "tails": measures.Quantile("tails", 0.5)}
    table = Published(
        {"value": [2]}, "x", source="A", replicates=None, where={"category": 1, "z": 1}
    )
    grid = Grid(mu=0, n=4, category=[0, 1], z=[0, 1])
    results = run(grid=grid, methods={"m": method}, measures=chosen, published=table, replicates=2)
    tails = results.summary().query("measure == 'tails'")[["out.quantile", "quantile", "estimate"]]
    assert tails.to_numpy()[:2].tolist() == [[0.1, 0.5, 1], [0.9, 0.5, 2]]
    assert results.comparison()[["grid.z", "z"]].to_numpy().tolist() == [[1, 0]]
    panels = results.plot(plots.Heatmap("x", "z", "n")).axes
    assert [axes.get_title() for axes in panels[:2]] == ["category = 0", "category = 1"]


def test_methods_get_the_colours_before_processes_do():
    results = run(dgp={"a": sample, "b": sample}, grid=Grid(mu=[0, 1], n=4), replicates=2)
    legend = results.plot(plots.Curves("bias", "mu")).legends[0]
    assert [text.get_text() for text in legend.texts] == ["z", "fragile"]


def test_printed_results_say_what_is_missing():
    chosen = {"less": measures.Difference("mean", "fragile")}
    assert "Skipped the measure 'less'" in repr(run(only="z", measures=chosen, replicates=2))


def test_values_that_give_no_estimate_are_not_called_missing():
    results = run(
        methods={"z": z_test}, measures={"sd": measures.EmpiricalSE("mean")}, replicates=1
    )
    assert results.findings()["finding"].item() == "the values give no estimate"
