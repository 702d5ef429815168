import random
import time

import numba
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from simstudy import Grid, Sample, batched, dgp, methods
from simstudy.core.errors import StudyError
from simstudy.core.streams import Generators, stream
from tests.runner.helpers import average, distinct, fresh, make, noise, rows


def test_a_reused_generator_equals_a_new_philox_generator():
    pool, key = Generators(), stream(1, "p", "")
    pool.at([(key, 3)])[0].integers(10, size=3, dtype=np.uint32)  # leaves half a word buffered
    new = np.random.Generator(np.random.Philox(key=np.array(key, np.uint64), counter=[0, 0, 0, 7]))
    assert (pool.at([(key, 7)])[0].random(9, np.float32) == new.random(9, np.float32)).all()


def test_replicates_are_independent_draws():
    values = rows(grid=Grid(n=1, mu=[0, 1e-9]), replicates=4000)["mean"].to_numpy()
    assert stats.kstest(values, "norm").pvalue > 0.001
    assert abs(np.corrcoef(values[:4000], values[4000:])[0, 1]) < 0.06
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.05


def test_workers_grid_order_other_cells_and_the_count_change_nothing():
    def study(grid, replicates):
        given = {"ets": methods.ETS(), "adf": methods.ADF(), "draw": lambda y, rng: rng.random()}
        return make(dgp=dgp.random_walk, grid=grid, methods=given, replicates=replicates)

    small = fresh(study(Grid(mu=[0.1, 0.2], n=[30, 40]), 30)).replicates()
    large = fresh(study(Grid(n=[50, 40, 30], mu=[0.2, 0.1]), 70), jobs=2).replicates()
    keys = ["mu", "n", "replicate", "method"]
    assert_frame_equal(small[keys].merge(large)[list(small)], small, check_exact=True)


def test_only_the_seed_the_process_and_its_own_parameters_matter():
    base = rows()["mean"].tolist()
    assert rows(grid=Grid(n=[5, 8], mu=0))["mean"].tolist() == base
    assert (
        rows(grid=Grid(n=[5, 8], k=2), methods={"x": lambda y, k: average(y)})["mean"].tolist()
        == base
    )
    assert distinct([*base, *rows(seed=2)["mean"], *rows(dgp={"other": noise})["mean"]])


def test_common_random_numbers_share_draws_between_cells():
    table = rows(grid=Grid(n=5, mu=[0, 3]), common_random_numbers=True)
    assert np.diff(table["mean"].to_numpy().reshape(2, -1), axis=0) == pytest.approx(3)


def test_each_method_has_a_stream_of_its_own():
    def draw(y, rng):
        return {"data": y, "draw": rng.random()}

    table = rows(dgp=lambda rng: rng.random(), grid=None, methods={"a": draw, "b": draw})
    assert distinct([*table["draw"], *table["data"][::2]])


FROZEN = stats.norm()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: np.random.normal(),  # noqa: NPY002
        lambda rng: random.random(),
        lambda rng: FROZEN.rvs(),
        lambda rng: np.random.default_rng().normal(),
        lambda rng: rng.spawn(2)[1].normal(),
        lambda rng: np.random.default_rng(rng.bit_generator.seed_seq.entropy).normal(),
        lambda rng: int(rng.bit_generator.seed_seq.generate_state(1)[0]),
    ],
)
def test_draws_that_bypass_rng_are_still_distinct_and_repeatable(draw):
    study = make(dgp=draw, grid=None, methods={"m": lambda y, rng: {"y": y, "own": draw(rng)}})
    first, second = (fresh(study, jobs=jobs).replicates() for jobs in (1, 2))
    assert_frame_equal(first, second, check_exact=True)
    assert distinct([*first["y"], *first["own"]])
    assert study.replay("m", 7) == first.loc[7, ["y", "own"]].to_dict()


SHARED = np.random.default_rng(1)
TOTAL = np.zeros(1)


@numba.njit
def compiled_draw():
    return np.random.normal()  # noqa: NPY002


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: SHARED.normal(), "made outside it"),
        (lambda: np.random.default_rng(42).normal(), "same data for every replicate"),
        (lambda: FROZEN.rvs(random_state=42), "same data for every replicate"),
        (lambda: compiled_draw(), "differs between two calls"),
        (lambda rng: np.add(TOTAL, rng.normal(), out=TOTAL)[0], "differs between two calls"),
    ],
)
def test_draws_that_cannot_be_made_safe_are_refused(draw, message):
    with pytest.raises(StudyError, match=message):
        rows(dgp=draw, grid=None, methods={"m": float})


def test_a_method_may_keep_a_cache_but_nothing_that_changes_its_results():
    kept = {}
    assert set(rows(methods={"m": lambda y: kept.setdefault(len(y), len(y))})["value"]) == {5, 8}

    def warm_started(y):
        kept["last"] = (kept.get("last", 0) + y.mean()) / 2
        return kept["last"]

    with pytest.raises(StudyError, match="differs between two calls"):
        rows(methods={"m": warm_started})


def test_timings_and_rare_events_are_not_taken_for_mistakes():
    def rare(rng, n):
        return np.random.default_rng(rng.integers(2**32)).random(n) < 1e-9

    def timed(y, rng):
        return {"x": np.random.default_rng(rng).random(), "seconds": time.perf_counter()}

    assert rows(dgp=rare, methods={"m": timed})["failure"].isna().all()


@pytest.mark.parametrize(
    "given",
    [
        {"methods": {"m": batched(lambda y: (y - y.mean())[:, 0])}},
        {"dgp": batched(lambda rng, n: rng[0].normal(size=(len(rng), n)))},
    ],
)
def test_batched_code_whose_rows_depend_on_each_other_is_refused(given):
    with pytest.raises(StudyError, match="one result alone and another in a batch"):
        rows(**given)
    with pytest.raises(StudyError, match="one result alone and another in a batch"):
        make(**given).check(jobs=1)


def test_check_accepts_batched_code_that_works_row_by_row():
    process = batched(lambda rng, n: Sample(np.array([r.normal(size=n) for r in rng]), {"t": 1}))
    method = batched(lambda y: {"sum": y @ np.ones(y.shape[1]), "kind": ["a"] * len(y)})
    assert not make(dgp=process, methods={"m": method}).check(jobs=1).problems


def test_strings_hash_alike_in_every_worker(project):
    project.write('study = Study(noise, Grid(n=2), lambda y: hash("a"), replicates=1, plots=[])')
    project.run()
    here = rows(methods={"m": lambda y: hash("a")})["value"][0]
    assert project.replicates()["value"][0] == here


def test_one_methods_numpy_error_settings_do_not_reach_another():
    def strict(y):
        np.seterr(all="raise")
        return 1

    assert rows(methods={"a": strict, "b": lambda y: y[0] / 0})["failure"].isna().all()


def test_a_cell_without_noise_is_not_taken_for_a_fixed_seed():
    table = rows(
        dgp=lambda rng, n, sigma: stats.norm.rvs(0, sigma, n, random_state=rng),
        grid=Grid(n=4, sigma=[0, 1]),
    )
    assert table.groupby("sigma")["mean"].nunique().tolist() == [1, 20]
