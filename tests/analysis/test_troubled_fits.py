"""Methods that fail, and fits that are wild."""

import numpy as np
import pandas as pd
import pytest

from simstudy import Grid, Sample, SimstudyError, Study, from_table, load, measures, plots
from tests.analysis.test_plots import words
from tests.analysis.z_study import fragile, run, z_test


def never(y):
    raise ValueError("never works")


def test_failed_is_the_share_of_replicates_with_a_failure():
    results = run(
        grid=Grid(mu=[0, 1], n=[4, 16]),
        methods={"z": z_test, "fragile": fragile, "never": never},
        measures={
            "lost": measures.Failed(),
            "more": measures.Difference(measures.Failed(), "z"),
            "mean": measures.Mean("mean"),
        },
    )
    keys = ["mu", "n", "method"]
    counted = results.replicates().groupby(keys)["failure"].agg(lambda own: own.notna().mean())
    found = {name: own.set_index(keys) for name, own in results.summary().groupby("measure")}
    assert found["lost"]["estimate"].to_dict() == counted.to_dict()
    assert found["more"]["estimate"].to_dict() == counted.drop("z", level="method").to_dict()
    assert set(found["lost"]["replicates"]) == {200}
    p = counted[0, 4, "fragile"]
    assert found["lost"]["mcse"][0, 4, "fragile"] == pytest.approx(np.sqrt(p * (1 - p) / 200))
    assert str(measures.Failed(methods="z")) == "Failed(methods='z')"


@pytest.mark.parametrize(
    "plot",
    [
        plots.Curves("b", "method"),
        plots.Heatmap("b", "method", "n"),
        plots.Lollipop("b"),
        plots.Distribution("b"),
    ],
)
def test_a_figure_names_the_method_that_fails(plot):
    table = pd.DataFrame({"n": 1, "method": ["ols"] * 100 + ["gee"] * 100, "b": np.arange(200.0)})
    table["failure"] = [None] * 163 + ["singular"] * 37
    figure = from_table(table, ["n"], replicate=None).plot(plot)
    assert "Up to 37% of replicates failed or were left out for gee" in " ".join(
        words(figure).split()
    )


TWO = pd.DataFrame(
    {
        "method": ["ml"] * 4 + ["ols"] * 4,
        "b": [1.0, 2, 4, 8, 10, 20, 40, 90],
        "se": [1, 2, 500, None, 1, 1, 1, 300],
        "converged": [True, False, True, True, *[None] * 4],
    }
)


def measured(where):
    return from_table(TWO, replicate=None, measures={"b": measures.Mean("b", where=where)})


@pytest.mark.parametrize(
    ("where", "estimates", "failed"),
    [
        ("converged", [13 / 3, 40], [1, 0]),
        (lambda se: se < 100, [1.5, 70 / 3], [2, 1]),
        (lambda se, most=400: 1 < se < most, [2, 90], [3, 3]),
        (lambda converged, se: converged and se < 100, [1, 40], [3, 0]),
        (lambda converged: ~converged, [2, 40], [3, 0]),
        ({"ml": "converged", "ols": lambda b: b < 30}, [13 / 3, 15], [1, 2]),
    ],
)
def test_where_chooses_among_the_replicates_of_the_methods_that_it_can_judge(
    where, estimates, failed
):
    summary = measured(where).summary()
    assert summary["estimate"].tolist() == pytest.approx(estimates)
    assert summary["failed"].tolist() == failed


def test_a_method_that_where_cannot_judge_is_named():
    assert measured("converged").notes == [
        "ols does not give 'converged', so where= keeps all its replicates in 'b'."
    ]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (lambda ses: ses < 1, "gives 'ses'. Did you mean 'se'"),
        (lambda se: se - 1, "true or false"),
        (lambda se: se.upper(), r"lambda se: se.upper\(\) raised AttributeError"),
    ],
)
def test_a_wrong_function_for_where_is_refused(where, message):
    with pytest.raises(SimstudyError, match=message):
        measured(where).summary()


def marked(rng, n, law, flip=False):
    level = rng.normal()
    return Sample(rng.normal(level, 1, n), truth={"level": level, "high": level > 0})


def ends(y):
    return {"b": y.mean(), "end": pd.Series(y[:2], pd.Index([1, 2], name="h"))}


def test_where_may_ask_for_parameters_truths_and_labels():
    grid = Grid(n=[4, 16], law=["a", "b"], cut=1)  # which only a condition uses
    asked = {
        "near": measures.Mean("b", where=lambda b, level, n, cut: abs(b - level) < cut / n**0.5),
        "high": measures.Mean("b", where="high"),
        "low": measures.Mean("b", where=lambda high, flip: ~high & ~flip),
        "text": measures.Mean("b", where=lambda b, law: b > 0 or law == "a"),
        "label": measures.Mean("end", where=lambda end, h: end < h),
    }
    results = Study(marked, grid, {"ends": ends}, 40, 1, asked, []).run(jobs=1, quiet=True)
    rows, summary = results.replicates(), results.summary()
    level = rows["truth.level"]
    for name, output, kept in [
        ("near", "b", abs(rows["b"] - level) < rows["n"] ** -0.5),
        ("high", "b", level > 0),
        ("low", "b", level <= 0),
        ("text", "b", (rows["b"] > 0) | (rows["law"] == "a")),
        ("label", "end[h=2]", rows["end[h=2]"] < 2),
    ]:
        found = summary[(summary["measure"] == name) & (summary["h"].fillna(2) == 2)]
        expected = rows[kept].groupby(["n", "law"])[output]
        assert found["estimate"].tolist() == pytest.approx(expected.mean().tolist())
        assert found["replicates"].tolist() == expected.count().tolist()
    assert not results.notes


def test_no_failure_in_a_few_replicates_is_not_called_exact():
    found = from_table(TWO, replicate=None, measures={"lost": measures.Failed()}).findings()
    assert set(found["finding"]) == {"0% (95% interval 0% to 49%)"}  # Wilson: 3.84 / 7.84


def counts(rng, mean):
    return rng.poisson(mean, (2, 10)).sum(axis=1)


def poisson_fit(totals):
    """With no events in a group, an iterative fit stops at a tiny rate."""
    control, treated = np.maximum(totals, 1e-8)
    return {"b": np.log(treated / control), "se": np.sqrt(1 / control + 1 / treated)}


def test_separated_fits_are_pointed_to_and_can_be_left_out(tmp_path):
    asked = {"model se": measures.ModelSE("se"), "rmse": measures.RMSE("b", truth=0)}
    tame = {"tame": measures.ModelSE("se", where=lambda se: se < 100)}
    study = Study(counts, Grid(mean=[0.5, 5]), {"ml": poisson_fit}, 500, 1, asked | tame, [])
    results = study.run(tmp_path, jobs=1, quiet=True)
    fits = results.replicates().query("mean == 0.5")
    wild, sound = fits.query("se > 100"), fits.query("se < 100")
    without = np.sqrt(np.mean(sound["se"] ** 2))
    [note] = results.notes
    assert note.startswith("A few replicates make most of 'model se' and 'rmse' for ml, in 1 cell.")
    assert f"but {without:.3g} without {len(wild)} of its 500 replicates" in note
    for line in note.splitlines()[1:4]:
        assert eval(line, {"study": study})["se"] > 1000
    assert results.summary()["estimate"][2] == pytest.approx(without)
    assert load(tmp_path).notes == [note]
    assert load(tmp_path).analyse(plots=[]).summary().equals(results.summary())


def test_separated_fits_that_make_a_bias_are_pointed_to():
    events = np.random.default_rng(1).poisson(3.5, 1000)
    fits = pd.DataFrame(poisson_fit(np.array([np.full(1000, 3.5), events])))
    asked = {"bias": measures.Bias("b", truth=0), "model se": measures.ModelSE("se")}
    [note] = from_table(fits, [], None, None, measures=asked).notes
    assert "make most of 'bias' and 'model se'" in note
    assert f"without {np.sum(events == 0)} of its 1,000" in note


def noted(values, measure):
    table = {"cell_": np.repeat(range(len(values)), values.shape[1]), "x": values.ravel()}
    return from_table(table, ["cell_"], None, None, measures={"it": measure}).notes


def test_wild_and_infinite_estimates_that_make_a_bias_are_noted():
    values = np.random.default_rng(1).normal(0, 0.5, (1, 1000))
    values[0, [7, 70, 700, 701, 702]] = -25, -22, -21, -20, -20
    assert "replicate 7\n  replicate 70\n" in noted(values, measures.Bias("x", 0))[0]
    assert not noted(values + 5, measures.Bias("x", 0))  # of which they make a small part
    values[0, 9] = np.inf
    assert "is inf" in noted(values + 5, measures.Bias("x", 0))[0]


@pytest.mark.parametrize(
    "measure", [measures.Mean("x"), measures.MSE("x", 0), measures.EmpiricalSE("x")]
)
def test_ordinary_tails_are_not_called_wild(measure):
    rng, shape = np.random.default_rng(2), (20, 500)
    for values in (
        rng.normal(size=shape),
        rng.standard_t(8, shape),
        rng.exponential(size=shape),
        rng.poisson(0.02, shape),
    ):
        assert not noted(values, measure)
    assert not noted(rng.random(shape) ** 200, measures.Mean("x"))  # a powerful test's p-values
