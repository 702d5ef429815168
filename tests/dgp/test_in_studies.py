import numpy as np
import pytest

from simstudy import Grid, Param, SimstudyError, Study, dgp, measures, methods

A, B = [[0.5, 0], [0.3, 0.2]], [[0.1, 0], [-0.4, 0.6]]
SERIES = {"a": [1.0, 2, 6], "b": [4.0, np.nan, 1, 3], "c": [5.0, 1, 2, 0, 7], "d": [9.0]}


def mean(y):
    if np.isnan(y).any():
        raise ValueError("a gap")
    return y.mean()


def test_each_cells_matrix_gives_its_own_true_response():
    study = Study(
        dgp.with_future(dgp.var, 2),
        Grid(n=400, coefs=[A, B]),
        methods.VAR(lags=1, horizon=2, shock=0, response=1),
        replicates=300,
        measures={"bias": measures.Bias("irf", truth="irf"), "mean": measures.Mean("irf")},
    )
    summary = study.run(jobs=1, quiet=True).summary()
    found = {name: rows["estimate"].to_numpy() for name, rows in summary.groupby("measure")}
    assert found["mean"] - found["bias"] == pytest.approx([0, 0.3, 0.21, 0, -0.4, -0.28])
    assert np.abs(found["bias"]).max() < 0.015


def test_a_regressions_slopes_are_its_truths():
    process = dgp.regression.using(beta=(1, Param("b")), errors=dgp.ar.using(phi=0.5))
    measure = measures.Bias("slope2", truth="slope2")
    study = Study(process, Grid(n=100, b=[-2, 5]), methods.OLS(), 200, measures={"bias": measure})
    assert np.abs(study.run(jobs=1, quiet=True).summary()["estimate"]).max() < 0.04


def test_replicate_i_is_series_i_and_a_bad_one_fails_alone(tmp_path):
    study = Study(
        dgp=dgp.with_future(dgp.collection(SERIES), 1),
        methods={"mean": mean, "last": lambda y: y[-1]},
        measures={"gap": measures.Difference("value", baseline="last")},
    )
    study.run(replicates=2, jobs=1, quiet=True, out=tmp_path)
    results = study.run(jobs=1, quiet=True, out=tmp_path)
    means = results.replicates().query("method == 'mean'").sort_values("replicate")
    np.testing.assert_array_equal(means["value"], [1.5, np.nan, 2, np.nan])
    assert "too few to hold back 1" in means["failure"].iloc[3]
    assert results.summary()["estimate"].tolist() == [pytest.approx((-0.5 + 2) / 2)]
    with pytest.raises(SimstudyError, match="4"):
        study.run(replicates=5, jobs=1, quiet=True, out=tmp_path)


def test_a_fitted_process_needs_no_truths():
    y = dgp.random_walk(np.random.default_rng(1), 40)
    study = Study(dgp.like(y, "walk"), Grid(n=20), mean, 5, measures={"m": measures.Mean("value")})
    assert study.run(jobs=1, quiet=True).summary()["failed"].tolist() == [0]
