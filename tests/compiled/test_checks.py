"""Comparing machine code with the plain function: real differences are found, and no others."""

import numpy as np
import pandas as pd
import psutil
import pytest

from simstudy import Grid, Study, compiled, load, numerics
from simstudy.numerics.compiled import verdicts
from simstudy.numerics.compiled.routines import Routine
from tests.compiled.plain import Y

SOURCE = """
import numpy as np
from simstudy import Grid, Study, compiled, dgp, measures

def lossy(y, above):
    odd = 2**53 + 1 if len(y) > above else 0.5  # one variable, so machine code holds a float
    total = 0.0
    for value in y:
        total += value
    return total + (odd - 2**53 if len(y) > above else 0)

@compiled
def mine(y, above=0):
    return {"value": lossy(y, above)}

@compiled
def under_python(y, above=0):
    return {"value": lossy(y, above) + len({*y}) * 0}
"""


def defined(name):
    members = {"__name__": "__main__"}
    exec(SOURCE, members)
    return members[name]


@pytest.mark.parametrize("name", ["mine", "under_python"])
def test_a_difference_is_told_and_remembered(name, no_verdicts, monkeypatch, capsys):
    assert defined(name)(Y)["value"] == pytest.approx(Y.sum() + 1)
    told = capsys.readouterr().err
    assert f"{name} runs as plain Python" in told
    assert f"{Y.sum():.6f}"[:-1] in told
    monkeypatch.setattr(verdicts, "_differences", {})
    monkeypatch.setattr(Routine, "check", None)
    again = defined(name).on_batch(np.array([Y, -Y]))
    assert again["value"] == pytest.approx([1 + Y.sum(), 1 - Y.sum()])


def test_checks_leave_the_data_and_the_generator_alone():
    def changing(y, rng):
        y += rng.normal()
        print("called")
        return y[0]

    ours, plain = ((Y.copy(), np.random.default_rng(1)) for _ in range(2))
    function = compiled(changing)
    assert [function(*ours) for _ in range(6)] == [changing(*plain) for _ in range(6)]


def near_tie(y):
    X = np.column_stack((np.ones(len(y)), np.arange(len(y))))
    forward, backward = (np.linalg.lstsq(X, z)[1][0] for z in (y, y[::-1].copy()))
    return {"first": forward < backward, "rest": (y - X @ np.linalg.solve(X.T @ X, X.T @ y)).sum()}


def poisson_loss(theta, y):
    rate = np.exp(theta[0] + theta[1] * np.sqrt(y[:-1]))
    return np.sum(rate - y[1:] * np.log(rate)) + (y[1:] @ rate) * 1e-9


def searching(y):
    found = numerics.minimize(poisson_loss, np.zeros(2), args=(y,))
    return {"slope": found.x[1], "variance": np.linalg.inv(found.hessian)[1, 1]}


@pytest.mark.parametrize(
    ("function", "kind"), [(near_tie, float), (searching, float), (searching, int)]
)
def test_honest_code_raises_no_alarm(function, kind):
    ours, rng = compiled(function), np.random.default_rng(2)
    for _ in range(30):
        ours(rng.poisson(3, 50).astype(kind))
        ours._dispatcher.routine.check_soon()
    (entry,) = ours._dispatcher.routine.entries.values()
    assert (entry.checks, ours._dispatcher.difference) == (30, None)


def test_a_difference_in_a_late_cell_recomputes_the_study_and_is_kept(project, monkeypatch):
    study = "study = Study(dgp.white_noise, Grid(n=range(5, 13)), {'m': partial(mine, above=11)})"
    file = project.folder / "late.py"
    file.write_text(f"{SOURCE}\nfrom functools import partial\n{study}")

    def run(cache):
        monkeypatch.setenv("SIMSTUDY_CACHE_DIR", str(project.folder / cache))
        return project.command("run", "late", "--replicates=30", "--jobs=1")

    assert "mine runs as plain Python" in run("one")
    ours = load(project.folder / "results" / "late").replicates()
    assert "nothing to compute" in run("another")
    file.write_text(file.read_text().replace("@compiled", ""))
    run("another")
    pd.testing.assert_frame_equal(ours, load(project.folder / "results" / "late").replicates())


@compiled
def endless(y):
    total = 0.0
    while y[0] > 0 and total >= 0:
        total += abs(np.sin(total + 1))
    return total


def test_a_check_does_not_lift_the_time_limit():
    def signed(rng, n, sign):
        return np.full(n, float(sign)) * rng.random()

    study = Study(signed, Grid(n=3, sign=[1, -1]), {"m": endless}, replicates=1, time_limit=1)
    failures = study.run(jobs=1, quiet=True).replicates()["failure"]
    assert ["time limit" in str(cause) for cause in failures] == [True, False]


def test_compiling_and_checking_are_not_taken_for_global_draws(project):
    project.write("""
        from simstudy import compiled

        @compiled
        def shaken(y, rng):
            return y[0] + rng.normal()

        study = Study(compiled(noise), Grid(n=30), {"own": shaken, "kpss": methods.KPSS()}, 50)
    """)
    assert "global" not in project.command("check", "demo", "--jobs", 1)


def refusing(y):
    if y[0] > 0:
        raise ValueError("too high")
    return 0.0


def wasteful(y, case):
    e, kept = y - y.mean(), [y * k for k in range(5)]
    X = np.ones((len(y), 2))
    found = refusing(e + 9) if case else numerics.ols(e, X).ssr
    return found + e[0] + kept[2][0] + X[0, 0]


def test_an_exception_frees_its_arrays():
    function, rows = compiled(wasteful), np.random.default_rng(0).normal(size=(200, 5000))

    def resident_after(rounds):
        for case in range(rounds):
            assert all(function.on_batch(rows, case % 2)["failure"])
            for y in rows:
                with pytest.raises(ValueError, match=r"too high|collinear"):
                    function(y.copy(), case % 2)
        return psutil.Process().memory_info().rss

    before = resident_after(2)
    assert resident_after(6) - before < 20e6  # they had 900 MB between them
