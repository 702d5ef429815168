"""Methods with their own replicates or cells, collections, and the truths of a whole cell."""

import json

import numpy as np
import pytest

from simstudy import Grid, Param, Precision, Study, compiled, dgp, measures, methods, plots
from simstudy.core.errors import StudyError
from tests.runner.helpers import average, fresh, make, rows


def test_a_slow_method_gets_the_first_replicates_of_the_others():
    table = rows(methods={"m": average, "slow": average}, replicates={"m": 9, "slow": 4})
    slow, first = table.query("method == 'slow'"), table.query("method == 'm' and replicate < 4")
    assert len(table) == 26
    assert slow["mean"].tolist() == first["mean"].tolist()


def test_a_method_that_is_left_out_of_a_cell_has_not_failed_there():
    grid = Grid(n=30) + Grid(n=[40, 50], lags=2)
    given = {"m": average, "kpss": methods.KPSS(lags=Param("lags"))}
    results = fresh(make(grid=grid, methods=given, where={"kpss": lambda n: n == 40}))
    summary = results.summary()
    assert set(summary.query("method == 'kpss'")["n"]) == {40}
    assert set(summary["failed"]) == {0} and set(summary["replicates"]) == {20}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"replicates": {"mm": 3}}, "replicates names 'mm'"),
        ({"replicates": {"m": 0}}, "at least 1"),
        ({"where": {"m": lambda n: n > 99}}, "out of every cell"),
        ({"where": {"m": {"n": 5}}}, "a function such as"),
    ],
)
def test_an_uneven_design_that_makes_no_sense_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        make(**given)


def test_precision_grows_a_null_cell_with_the_cells_that_it_serves():
    study = make(
        grid=Grid(n=4, mu=[0, 1, 9]),
        methods={"m": lambda y: {"statistic": y.mean()}},
        measures={"power": measures.SizeAdjustedPower("statistic", null={"mu": 0}, tail="upper")},
        replicates=Precision("power", mcse=0.03),
    )
    summary = fresh(study).summary().set_index("mu")
    assert (summary["mcse"] <= 0.03).all()
    assert summary["replicates"][0] >= summary["replicates"][1] > summary["replicates"][9]


def test_replicate_i_of_a_collection_is_series_i():
    series = dgp.collection([np.arange(float(n)) for n in (5, 6, 7)])
    study = Study(dgp.with_future(series, 1), methods=len, plots=[])
    assert fresh(study).replicates()["value"].tolist() == [4, 5, 6]
    assert len(study.sample(2)) == 6
    with pytest.raises(StudyError, match="has 3 series"):
        study.run(replicates=4)


def test_the_truths_of_a_cell_reach_each_replicate():
    process = dgp.predictive_regression
    table = rows(dgp=process, grid=Grid(n=50, rho=[0.5, 0.9]), methods={"m": len}, replicates=2)
    expected = [process.truths(n=50, rho=rho)["stambaugh_bias"] for rho in (0.5, 0.5, 0.9, 0.9)]
    assert table["truth.stambaugh_bias"].tolist() == expected


def test_sample_paths_are_kept_for_several_series_pairs_and_unequal_lengths():
    processes = {
        "var": dgp.var.using(coefs=[[0.5, 0], [0, 0.5]]),
        "pair": dgp.regression,
        "ragged": lambda rng, n: np.ones(rng.integers(2, n)),
    }
    study = make(
        dgp=processes, grid=Grid(n=9), methods={"m": len}, plots=[plots.SamplePaths(paths=4)]
    )
    several, pair, ragged = fresh(study).stored.examples().values()
    assert (several[1] == study.sample(1, dgp="var")).all()
    assert (pair[1] == np.column_stack(study.sample(1, dgp="pair"))).all()
    assert np.nansum(ragged, axis=1).tolist() == [
        len(study.sample(r, dgp="ragged")) for r in range(4)
    ]


def loops(y):
    total = 0.0
    for _ in range(300):
        for value in y:
            total += np.sqrt(abs(value))
    return total


def test_check_says_where_the_time_goes_and_what_to_compile():
    checkup = make(methods={"slow": loops, "m": average}, replicates=16).check(jobs=1)
    assert checkup.shares["slow"] > 0.5
    assert sum(checkup.shares.values()) == pytest.approx(1)
    assert [note for note in checkup.notes if "worth compiling" in note and "on loops" in note]


def as_text(y):
    return len(json.dumps(y.tolist()))


def test_a_compiled_method_runs_and_one_that_cannot_be_compiled_runs_in_python(capsys):
    table = rows(methods={"plain": loops, "fast": compiled(loops)}, replicates=3)
    assert table["value"][::2].tolist() == pytest.approx(table["value"][1::2].tolist())
    table = rows(methods={"plain": as_text, "slow": compiled(as_text)}, replicates=3)
    assert table["failure"].isna().all()
    assert table["value"][::2].tolist() == table["value"][1::2].tolist()
    assert "as_text runs in Python" in capsys.readouterr().err


@pytest.mark.parametrize(("replicate", "line"), [(0, "total = 5"), (1, "raise ValueError")])
def test_the_debugger_follows_the_python_of_a_compiled_method(project, replicate, line):
    project.write("""
        from simstudy import compiled
        @compiled
        def method(y):
            total = 5
            if y[0] > 1:
                raise ValueError("second")
            return total
        study = Study(dgp.collection([np.ones(3), np.ones(3) * 2]), methods=method)
    """)
    words = ("replay", "demo", "--method=method", f"--replicate={replicate}", "--pdb")
    typed = "p y.sum() + 100\n" + ("q\n" if replicate else "n\nc\n")
    output = project.command(*words, typed=typed, fails=bool(replicate))
    assert f"-> {line}" in output
    assert str(103.0 + 3 * replicate) in output
