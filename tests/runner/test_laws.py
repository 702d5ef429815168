"""In a study, the null law of `Calibrated` is work like any other."""

import functools
import os
import time

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import Grid, Param, dgp
from simstudy.api import cleaning
from simstudy.core.errors import StudyError
from simstudy.methods import Calibrated
from simstudy.store.store import Store
from tests.projects import WINDOWS
from tests.runner.helpers import fresh, make, noise, rows


def mean(y):
    return y.mean()


def calibrated(statistic=mean, null=noise, draws=199):
    return Calibrated(statistic, null=null, draws=draws, tail="upper")


def stored_draws(folder):
    store = Store(folder)
    names = store.names([path.name for path in folder.glob("replicates/*/")])
    return sum(footer.rows for footer in map(store.footer, names) if footer.is_law)


def test_wherever_the_test_stands_a_study_gives_what_a_direct_call_does():
    plain, other = calibrated(), calibrated(lambda y: y.max())
    twin = calibrated(lambda y: y.min())  # it has the same description as the one before

    def careless(y):
        try:
            return plain(y[1:])
        except:  # noqa: E722
            return {"pvalue": -1.0}

    given = {
        "plain": plain,
        "careless": careless,
        "made inside": lambda y: calibrated(null=functools.partial(noise, mu=round(y[0])))(y),
        "twins": lambda y: {"pvalue": other(y)["pvalue"] - twin(y)["pvalue"]},
        "labelled": calibrated(lambda y: pd.Series(y[:2])),
        "from the grid": calibrated(null=functools.partial(noise, mu=Param("n"))),
    }
    study = make(methods=given, replicates=6)
    for row in fresh(study, jobs=2).replicates().to_dict("records"):
        direct = study.replay(row["method"], row["replicate"], n=row["n"])
        assert {name: row[name] for name in direct} == direct


def test_a_law_is_spread_over_workers_shown_and_stored_once(tmp_path, capsys):
    def slow(y):
        time.sleep(0.03 if WINDOWS else 0.004)  # long enough for a second worker to start
        with (tmp_path / f"{os.getpid()}.worker").open("a") as file:
            file.write(".")
        return y.mean()

    out = tmp_path / "out"
    study = functools.partial(make, methods={"m": calibrated(slow, draws=999)}, grid=Grid(n=4))
    fresh(study(replicates=2), out=out, jobs=2, quiet=False)
    assert "1,001 of 1,001 fits" in capsys.readouterr().err
    assert sorted(file.stat().st_size > 100 for file in tmp_path.glob("*.worker")) == [True, True]
    manifest = fresh(study(replicates=4), out=out).manifest
    assert stored_draws(out) == 999
    assert cleaning.leftovers(out, manifest, None) == []


def test_a_killed_run_keeps_the_draws_that_it_had_made(project):
    project.write("""
        def slow(y):
            time.sleep(float(dict(os.environ).get("pause".upper(), 0)))
            return y.mean()
        test = methods.Calibrated(slow, null=noise, draws=999, tail="upper")
        study = Study(noise, Grid(n=3), test, replicates=3, plots=[])
    """)
    run = project.start("run", "demo", "--jobs", 1, env=os.environ | {"PAUSE": "0.05"})
    while len(list(project.results.glob("replicates/*/*.parquet"))) < 2:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.01)
    run.kill()
    run.wait()
    kept = stored_draws(project.results)
    assert 0 < kept < 999
    assert f"{1002 - kept:,} fits (100%)" in project.run()
    assert stored_draws(project.results) == 999


def test_a_draw_that_hangs_fails_and_is_tried_again_in_a_later_run(tmp_path, capsys):
    def statistic(y):
        if y[0] == -7 and dict(os.environ).get("hang".upper()):
            time.sleep(600)
        return y.mean()

    def null(rng, n):
        return np.full(n, -7.0) if rng.random() < 0.03 else rng.normal(size=n)

    test = calibrated(statistic, null, draws=39)
    study = make(methods={"m": test}, grid=Grid(n=3), replicates=5, time_limit=1.5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANG", "1")
        first = fresh(study, out=tmp_path).replicates()
    assert first["failure"].isna().all()
    used = first["pvalue"] * (1 - first["pvalue"]) / first["pvalue_mcse"] ** 2
    assert 35 < used.dropna().max() < 38.5
    whole = [test(study.sample(replicate))["pvalue"] for replicate in range(5)]
    assert fresh(study, out=tmp_path, quiet=False).replicates()["pvalue"].tolist() == whole
    assert "a null law has gained draws" in "".join(capsys.readouterr())


@pytest.mark.parametrize("seen", [True, False])
def test_a_changed_null_is_never_stale(tmp_path, monkeypatch, seen):
    def null(rng, n):
        shift = os.environ["SHIFT"] if seen else dict(os.environ)["shift".upper()]
        return rng.normal(float(shift), size=n)

    study = make(methods={"m": calibrated(null=null)})
    for shift, pvalue in (("-99", 0.005), ("99", 1)):
        monkeypatch.setenv("SHIFT", shift)
        assert set(fresh(study, out=tmp_path).replicates()["pvalue"]) == {pvalue}


def test_outside_a_study_a_law_is_simulated_once_and_never_stale():
    calls, shift = [], [0.0]

    def null(rng, n):
        calls.append(n)
        return rng.normal(shift[0], size=n)

    def simulates(n):
        calls.clear()
        test(np.zeros(n))
        return len(calls) >= 99

    test = calibrated(null=null, draws=99)
    assert [simulates(5), simulates(5), simulates(6)] == [True, False, True]
    shift[0] = -10.0
    assert test(np.zeros(5))["pvalue"] == 0.01


def test_a_statistic_with_no_one_law_or_that_mostly_fails_says_so():
    def random(y):
        return np.random.default_rng().random()

    def failing(y):
        return 1 / int(y[0] > 1.5 or len(set(y)) == 1)

    for statistic, cause in ((random, "no one law"), (failing, "failed on most draws")):
        with pytest.raises(StudyError, match=cause):
            rows(dgp=lambda n: np.ones(n), methods={"m": calibrated(statistic)}, grid=Grid(n=3))


def test_a_law_is_verified_and_a_check_counts_its_time(tmp_path):
    test = calibrated(lambda y: time.sleep(0.005) or y.mean(), dgp.white_noise)
    study = make(methods={"m": test}, grid=Grid(n=3), replicates=3)
    fresh(study, out=tmp_path)
    found = study.verify(tmp_path, jobs=1, quiet=True)
    assert (found.verdict, found.fits) == ("identical", 3)
    assert len(simstudy.load(tmp_path).replicates()) == 3
    assert study.check(jobs=1).seconds > 199 * 0.005
