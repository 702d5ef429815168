"""Code whose results depend on history is refused, and nothing else is."""

import functools
import os
import random
import subprocess
import time
import timeit
from time import time as now

import numpy as np
import pytest
from scipy import special, stats

import simstudy
from simstudy import Grid, batched, dgp, methods
from simstudy.core.errors import StudyError
from simstudy.core.forks import CAN_FORK
from simstudy.runner.scheduling import backends
from tests.projects import WINDOWS
from tests.runner.helpers import fresh, make, rows


def simulating_once(draws):
    kept = {}

    def test(y, rng):
        if len(y) not in kept:
            kept[len(y)] = np.quantile(rng.normal(size=(draws, len(y))).mean(axis=1), 0.95)
        return bool(y.mean() > kept[len(y)])

    return test


def warm_start(name, only_at=None):
    kept = [0.0]

    def method(y):
        if only_at in (None, len(y)):
            kept[0] = (kept[0] + y.mean()) / 2
        return {name: kept[0]}

    return method


def after_many_calls():
    calls = []
    return lambda y: calls.append(1) or len(calls) > 1500


@pytest.mark.parametrize(
    "given",
    [
        {"methods": {"m": simulating_once(200)}, "replicates": 1000},
        {"methods": {"m": simulating_once(200_000)}},
        {"methods": {"m": warm_start("break_time")}},
        {"methods": {"m": warm_start("x", 17)}, "grid": Grid(n=range(1, 40)), "replicates": 5},
        {"methods": {"m": after_many_calls()}, "replicates": 2000},
    ],
)
def test_history_is_refused_and_what_it_gave_is_never_read(given, tmp_path):
    with pytest.raises(StudyError, match="method 'm' differs between two calls"):
        fresh(make(**given), out=tmp_path)
    assert not any(reader.stored for reader in simstudy.load(tmp_path).stored.readers.values())


def test_a_cache_that_lacks_a_parameter_in_its_key_is_refused():
    kept = {}
    with pytest.raises(StudyError, match="differs between two calls"):
        rows(grid=Grid(n=3, k=[1, 2]), methods={"m": lambda y, k: kept.setdefault(len(y), k)})


def test_pure_caches_and_real_timings_are_accepted():
    critical = functools.cache(lambda n: np.random.default_rng(n).normal())
    varying = "echo %RANDOM%" if WINDOWS else "echo $$"
    given = {
        "cache": lambda y: y.mean() > critical(len(y)),
        "clock": lambda y: {"fit_time": time.perf_counter()},
        "renamed_clock": lambda y: {"seconds": now()},
        "library": lambda y: {"seconds": timeit.Timer().timeit(1)},
        "program": lambda y: {"solver_seconds": int(subprocess.check_output(varying, shell=True))},
        "rounding": batched(lambda y: y @ np.linspace(0, 1, y.shape[1])),
    }
    assert rows(methods=given, replicates=10)["failure"].isna().all()


@pytest.mark.parametrize("name", ["estimate", "elapsed", "duration", "break_time", "seconds_left"])
def test_only_the_declared_names_are_timings(name):
    with pytest.raises(StudyError, match=f"{name} was .* must be named `seconds`"):
        rows(methods={"m": lambda y: {"seconds": now(), name: time.perf_counter()}})


@pytest.mark.parametrize(
    "fixed",
    [
        lambda n: stats.t.rvs(3, size=n, random_state=1),
        lambda n: np.random.default_rng(1).normal(size=n),
        lambda n: np.random.seed(1) or np.random.normal(size=n),  # noqa: NPY002
        lambda n: np.full(n, random.Random(1).random()),
    ],
)
def test_a_fixed_seed_is_refused_in_whichever_cell_it_is(fixed):
    def process(rng, n):
        errors = rng.normal(size=n)
        return fixed(n) if n == 17 else errors

    with pytest.raises(StudyError, match="same data for every replicate of the cell n=17"):
        rows(dgp=process, grid=Grid(n=range(1, 40)), replicates=5)


def test_a_fixed_design_and_a_cell_without_noise_are_accepted():
    def process(rng, n, kind):
        if kind == "trend":
            return np.sin(np.arange(n))
        if kind == "rare":
            return np.random.RandomState(rng.integers(2**31)).random(n) < 1e-9
        return np.random.default_rng(1).normal(size=n) + rng.normal(size=n)

    assert len(rows(dgp=process, grid=Grid(n=4, kind=["trend", "rare", "design"]))) == 60


@pytest.mark.skipif(not CAN_FORK, reason="needs fork")
def test_a_setting_that_workers_lack_is_a_refusal():
    def method(y):
        return special.geterr()["singular"]

    with special.errstate(singular="raise"), pytest.raises(StudyError, match="where the study was"):
        rows(methods={"m": method})


def test_rerunning_pure_built_ins_starts_no_worker(monkeypatch):
    study = make(dgp=dgp.random_walk, grid=Grid(n=30), methods={"m": methods.DriftTest()})
    fresh(study)
    monkeypatch.setattr(backends, "local", None)
    assert len(study.run(jobs=1).replicates()) == 20


def test_an_unseen_change_in_one_cell_recomputes_for_good(tmp_path, monkeypatch, capsys):
    def method(y):
        return int(dict(os.environ)["hidden".upper()]) if len(y) == 17 else 0

    study = make(methods={"m": method, "other": len}, grid=Grid(n=range(1, 40)), replicates=5)
    for hidden, said in (("1", "390 fits"), ("2", "195 fits"), ("2", "nothing to compute")):
        monkeypatch.setenv("HIDDEN", hidden)
        table = study.run(tmp_path, jobs=1).replicates()
        assert set(table.query("n == 17 and method == 'm'")["value"]) == {int(hidden)}
        output = capsys.readouterr().err
        assert said in output
        assert ("of the cell n=17, value was 1 and then 2" in output) == (said == "195 fits")
