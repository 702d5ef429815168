"""Outputs and truths with several labels, from a method to the summary."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from simstudy import Grid, Sample, SimstudyError, Study, batched, from_table, load, measures

H, VARIABLES = pd.Index([1, 2, 3], name="h"), pd.Index(["y", "x"], name="variable")
TRUE = pd.DataFrame([[10.0, 20], [30, 40], [50, 60]], H, VARIABLES)
BIAS = np.arange(6.0)


def process(rng, n):
    # The truths have their labels in another order, or only one of them.
    by_variable = pd.Series([100.0, 200], VARIABLES)
    return Sample(rng.normal(size=n), {"true": TRUE.T.stack(), "scale": by_variable})


def as_frame(y):
    return {"response": TRUE + BIAS.reshape(3, 2), "noise": TRUE * y[0]}


def as_series(y):
    return {name: frame.stack() for name, frame in as_frame(y).items()}


@batched
def as_batch(y):
    return {name: pd.DataFrame([as_series(row)[name] for row in y]) for name in as_frame(y[0])}


def run(methods, folder=None, dgp=process, replicates=5, **options):
    study = Study(dgp, Grid(n=3), methods, replicates, plots=[], **options)
    return study.run(folder, jobs=1, quiet=True)


def test_a_frame_a_multiindex_and_a_batch_give_the_same_rows(tmp_path):
    chosen = {
        "bias": measures.Bias("response", "true"),
        "scaled": measures.Bias("response", lambda scale, h: scale * h),
        "noise": measures.Mean("noise"),
    }
    run({"frame": as_frame, "series": as_series, "batch": as_batch}, tmp_path, measures=chosen)
    results = load(tmp_path)
    summary = results.summary()
    first, *others = (r.drop(columns="method") for _, r in summary.groupby("method", sort=False))
    for other in others:
        assert_frame_equal(other.reset_index(drop=True), first)
    bias, scaled = (first[first["measure"] == name] for name in ("bias", "scaled"))
    assert list(zip(bias["h"], bias["variable"], strict=True)) == TRUE.stack().index.tolist()
    assert bias["estimate"].tolist() == BIAS.tolist()
    assert scaled["estimate"].tolist() == [-90, -179, -168, -357, -246, -535]
    replicates = results.replicates()
    assert set(replicates["response[h=2, variable=x]"]) == {43}
    assert_frame_equal(from_table(replicates, ["n"], measures=chosen).summary(), summary)


def test_an_unnamed_index_gets_a_default_label():
    def with_truth(rng, n):
        truth = {"beta": pd.Series({"const": 1, "x1": 2}), "state": pd.Series(np.zeros(500))}
        return Sample(rng.normal(size=n), truth)

    def method(y):
        return {"est": pd.Series({"const": 1.5, "x1": 1}), "cov": pd.DataFrame(np.eye(2))}

    chosen = {"bias": measures.Bias("est", "beta"), "cov": measures.Mean("cov")}
    results = run({"m": method}, dgp=with_truth, measures=chosen)
    bias, cov = (rows for _, rows in results.summary().groupby("measure"))
    assert dict(bias[["label", "estimate"]].to_numpy()) == {"const": 0.5, "x1": -1}
    assert (cov["estimate"] == (cov["row"] == cov["column"])).all()
    assert not results.replicates().columns.str.contains("state").any()


def test_a_label_that_no_replicate_could_be_used_for_keeps_its_row():
    table = {"b[h=1]": [1.0, 2], "b[h=2]": [1.0, 2], "ok[h=1]": True, "ok[h=2]": False}
    found = from_table(table, [], None, None, measures={"b": measures.Mean("b", where="ok")})
    assert found.summary()[["h", "replicates", "failed"]].to_numpy().tolist() == [
        [1, 2, 0],
        [2, 0, 2],
    ]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (pd.DataFrame(np.eye(2), VARIABLES, VARIABLES), "need names that differ"),
        (pd.Series([1, 2], ["a", "a"]), "must be distinct"),
    ],
)
def test_labels_that_do_not_tell_values_apart_are_refused(value, message):
    with pytest.raises(SimstudyError, match=message):
        run({"m": lambda y: value})


def test_labels_that_differ_in_every_replicate_are_refused():
    def method(y):
        return pd.Series(y, pd.Index(y, name="at"))

    with pytest.raises(SimstudyError, match="'value' differ from replicate to replicate"):
        run({"m": method}, replicates=5000)


def test_so_are_they_when_each_part_holds_few(monkeypatch):
    monkeypatch.setattr("simstudy.store.importing._ROWS_IN_A_PART", 600)
    table = pd.DataFrame(np.where(np.eye(1200), 1, np.nan)).add_prefix("x[at=").add_suffix("]")
    with pytest.raises(SimstudyError, match="'x' differ from replicate to replicate"):
        from_table(table, [], None, None)
