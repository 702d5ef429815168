"""--set and --seed."""

import html
import pickle
import shlex

import pandas as pd
import pytest

from simstudy import Grid, SimstudyError, load
from simstudy.cli import values
from tests.projects import Project

STUDY = """
from simstudy import Finding, measures, plots

def mean(y):
    if y[0] > 2:
        raise ValueError(f"began at {y[0]}")
    return y.mean()

study = Study(
    noise,
    Grid(n=%s, mu=[0.0, 1.0]),
    {"mean": mean, "short": lambda y: y[0]},
    replicates=30,
    seed=%s,
    where={"short": lambda n: n < 8},
    measures={"bias": measures.Bias("value", "mu")},
    plots=[plots.SamplePaths(where={"n": 5})],
    published=Finding("No bias", "bias", where={"n": 5}, about=0, within=0.5),
)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("settings"))
    project.write(STUDY % ([5, 10], 1))
    project.run()
    return project


def files(folder):
    return {path: path.read_bytes() for path in folder.glob("*.*")}


def test_a_run_with_set_reuses_cells_and_leaves_the_studys_report(project):
    before = files(project.results)
    output = project.run("--set", "n=10,20", "--set", "mu=1")
    assert "2 cells, 60 replicates, 30 fits to compute" in output
    assert "Skipped figure 1" in output
    assert "n is never 5" in output
    assert files(project.results) == before
    variant = project.results / "variants" / "mu=1_n=10,20"
    page = html.unescape((variant / "report.html").read_text(encoding="utf-8"))
    assert "simstudy run demo --set=mu=1 --set=n=10,20" in page

    project.write(STUDY % ([10, 20, 5], 1))
    assert "6 cells, 180 replicates, 30 fits to compute" in project.run()
    same = load(project.results).summary().query("n > 5 and mu == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(load(variant).summary(), same)


def test_another_seed_is_as_if_written_and_its_failures_replay(project):
    project.run("--seed", 2, "--set", "n=5", "--out", "other")
    project.write(STUDY % ([5], 2), name="studies/edited.py")
    project.command("run", "edited", "--jobs", 1)
    other = load(project.folder / "other")
    pd.testing.assert_frame_equal(
        other.replicates(), load(project.folder / "results/edited").replicates()
    )
    failure = other.failures().iloc[0]
    assert failure["cause"] in project.command(*shlex.split(failure["replay"])[1:], fails=True)


@pytest.mark.parametrize(
    ("text", "had", "expected"),
    [
        ("60,120", [30], [60, 120]),
        (" 60, 120 ", [30], [60, 120]),
        ("[60, 120]", [30], [60, 120]),
        ("1,2", [1.0, 1.5], [1.0, 2.0]),
        ("30.0,-0.5,1e-3,inf", [30], [30, -0.5, 0.001, float("inf")]),
        ("(0.5, 0.2),(0.9,)", [0], [(0.5, 0.2), (0.9,)]),
        ("auto,4,None,false", [0], ["auto", 4, None, False]),
        ("none,1", ["none", "1"], ["none", "1"]),
        ("errors in x,'a, b',Student's t", ["c"], ["errors in x", "a, b", "Student's t"]),
        ("OLS, HAC", ["OLS, HAC"], ["OLS, HAC"]),
        ("range(10, 40, 10),100", [30], [10, 20, 30, 100]),
        ("range(2)", [0.5], [0.0, 1.0]),
        ("'1/2'", [30], ["1/2"]),
        ("1/4", ["1/2"], ["1/4"]),
    ],
)
def test_values_are_read_as_they_are_typed(text, had, expected):
    assert repr(values.axis("p", text, [{"p": level} for level in had])) == repr(expected)


@pytest.mark.parametrize(
    "text",
    [
        *("", "1,,2", "1,000", "(1,2", "nan", "{1: 2}"),
        *("1/2", "10:50", "40 60", "5%", "np.arange(3)", "range(0.5)", "range(10000000000)"),
    ],
)
def test_doubtful_values_are_refused(text):
    with pytest.raises(SimstudyError):
        values.axis("n", text, [{"n": 1}])


@pytest.mark.parametrize("given", [["n"], ["=1"], ["n=1", "n=2"]])
def test_an_axis_is_named_once(given):
    with pytest.raises(SimstudyError):
        values.pairs("--set", given)


def test_a_replaced_axis_gives_the_grid_that_writing_it_would():
    def grid(n, **more):
        crossed = Grid(n=n, lags=[1, 10, 40], **more).where(lambda n, lags: lags < n / 4)
        return crossed + Grid(lags=0, **more)

    assert grid([20, 100]).with_axes({"n": [8, 500]}).cells == grid([8, 500]).cells
    assert grid([20]).with_axes({"sigma": [1, 2]}).cells == grid([20], sigma=[1, 2]).cells
    table = Grid(pd.DataFrame({"n": [5, 9], "phi": [0.5, 0.5]})).with_axes({"n": [7]})
    assert table.cells == [{"n": 7, "phi": 0.5}]
    assert pickle.loads(pickle.dumps(grid([20]))).cells == grid([20]).cells


def test_a_filter_that_has_changed_its_mind_is_not_applied_again():
    most = 2
    grid = Grid(n=[1, 2, 3]).where(lambda n: n < most)
    most = 9
    with pytest.raises(SimstudyError, match="no longer keeps the same cells"):
        grid.with_axes({"n": [5]})
