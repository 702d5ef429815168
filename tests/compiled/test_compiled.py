"""A compiled function against the plain one that it was made from."""

import dataclasses
import gc
import sys
import types
import weakref

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy import Grid, Sample, Study, compiled
from simstudy.core import code_cache
from simstudy.core.errors import UnusableSeriesError
from simstudy.numerics import compiling
from simstudy.numerics.compiled import loops
from simstudy.numerics.compiled.verdicts import as_python

ROWS = np.random.default_rng(0).normal(size=(6, 12))
CRITICAL = {"c": -0.3, "ct": -0.6}
LAGS = [1, 2]


class NotConverged(Exception):
    pass


def first_and_count(y, start=2):
    return {"first": y[start], "count": len(y) - start}


@compiled
def everything(y, trend="c", *, scale=1.0):
    inner = first_and_count(y)
    out = dict(value=scale * inner["first"] * len(y) ** -1, count=inner["count"])  # noqa: C408
    out["reject"] = out["value"] < CRITICAL[trend] / 10
    out["side"] = "up" if y[0] > 0 else "down"
    out["squares"] = sum(y[lag] ** 2 for lag in LAGS)
    out["head"] = pd.Series(y[:2], index=pd.Index(range(1, 3), name="h"))
    return out


def test_outputs_keep_their_values_and_the_plain_functions_types():
    for y in ROWS:
        ours, plain = everything(y, "ct", scale=3.0), everything.__wrapped__(y, "ct", scale=3.0)
        pd.testing.assert_series_equal(ours.pop("head"), plain.pop("head"), check_index_type=False)
        assert ours == pytest.approx(plain)
        assert [*map(type, ours.values())] == [*map(type, plain.values())]


def test_a_batch_has_typed_columns_and_labelled_vectors():
    found = everything.on_batch(ROWS)
    assert [found[name].dtype.kind for name in ("value", "count", "reject", "side")] == [*"fibU"]
    assert found["head"].columns.name == "h"
    np.testing.assert_array_equal(found["head"], ROWS[:, :2])
    assert found["value"].tolist() == [everything(y)["value"] for y in ROWS]


@compiled
def troubled(y):
    case = int(y[0])
    if case == 1:
        raise UnusableSeriesError(f"case {y[0]} is no use")
    if case == 2:
        raise NotConverged("no luck")
    if case == 3:
        return {"failure": "declared"}
    if case == 4:
        return {"value": y[len(y)]}
    if case == 5:
        return {"value": 1 / (case - 5)}
    if case == 6:
        return {"value": int(y[1] * np.nan)}
    if case == 7:
        return {"value": CRITICAL["n"]}
    if case != 8:
        found = 1
    return {"value": found}


def test_an_error_fails_its_replicate_alone_as_in_python():
    rows = np.array([[case, 0.0] for case in [*range(9), 0]])
    found = troubled.on_batch(rows)
    with as_python():
        plain = troubled.on_batch(rows)
    for failures in (found["failure"], plain["failure"]):
        kinds = [cause and cause.partition(":")[0] for cause in failures]
        assert kinds == [
            *(None, "case 1.0 is no use", "NotConverged", "declared", "IndexError"),
            *("ZeroDivisionError", "ValueError", "KeyError", "UnboundLocalError", None),
        ]
    assert found["value"][[0, -1]].tolist() == [1, 1]
    with pytest.raises(NotConverged, match="no luck"):
        troubled(rows[2])


def test_an_error_does_not_keep_the_batch_in_memory():
    rows = np.array([[4.0, 0], [0, 0]])
    alive = weakref.ref(rows)
    troubled.on_batch(rows)
    del rows
    gc.collect()
    assert alive() is None


def test_what_machine_code_would_get_silently_wrong_is_right_or_raises():
    @compiled
    def risky(y, case):
        if case == 0:
            y[1:] -= y[:-1]
        elif case == 1:
            y += y[:2]
        elif case == 2:
            y[0] = y[y[:2] > 0][0]
        else:
            y[0] += 1
            y[1] = (1000 * case) ** 7

    y = np.array([1.0, 4, 9, 16])
    risky(y, 0)
    assert y.tolist() == [1, 3, 5, 7]
    for case, error in enumerate([ValueError, IndexError], 1):
        with pytest.raises(error):
            risky(y, case)
    risky(y, 3)  # Python takes over from the data as they were
    assert y.tolist() == [2, 3000.0**7, 5, 7]


def test_slices_are_assigned_as_numpy_assigns_them():
    def shifted(y, short):
        X = np.zeros((4, 3), dtype=int).astype(float)
        y[1:] = y[:-1]
        X[:, 0], X[0] = y[:short], y[-1:]
        X[1:, 1:] = X[:-1, :2]
        X[:2, ::2] = X[3:, :2]
        return X

    function = compiled(shifted)
    np.testing.assert_array_equal(function(ROWS[0].copy(), 4), shifted(ROWS[0].copy(), 4))
    with pytest.raises(ValueError, match="broadcast"):
        function(ROWS[0].copy(), 3)


@compiled
def threshold(rng, n, phi=0.5):
    y = rng.standard_normal(n)
    for t in range(1, n):
        y[t] += phi * abs(y[t - 1])
    return Sample(y, truth={"phi": phi, "u": rng.random()})


@compiled
def perturbed(y, rng):
    return {"value": y[-1] + rng.standard_normal(), "rises": int(y[-1] > y[0])}


def test_a_study_gives_the_same_with_and_without_the_decorator():
    def run(process, method):
        grid = Grid(n=[5, 9], phi=0.3)
        study = Study(dgp=process, grid=grid, methods={"m": method}, replicates=40, seed=1)
        return study.run(jobs=1, quiet=True).replicates()

    pd.testing.assert_frame_equal(
        run(threshold, perturbed), run(threshold.__wrapped__, perturbed.__wrapped__)
    )


def test_pairs_and_several_series_are_taken_apart_by_row():
    corner = compiled(lambda data: data[0][-1] * data[1][-1, 0])
    y, X = ROWS[:, :3], ROWS.reshape(6, 3, 4)
    np.testing.assert_array_equal(corner.on_batch((y, X)), y[:, -1] * X[:, -1, 0])
    assert corner((pd.Series(y[0]), pd.DataFrame(X[0]))) == y[0, -1] * X[0, -1, 0]


def test_library_calls_that_numba_lacks_give_the_librarys_answers():
    def borrowed(y, rng):
        try:
            slope = np.polyfit(np.arange(len(y) - int(y[0] > 0)), y, 1)[0]
        except Exception:
            slope = 99.0
        pair = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]])
        return slope, pair[1], stats.norm.ppf(0.9), np.arange(len(y)) @ y, rng.random()

    for y in ROWS:
        ours, plain = (f(y, np.random.default_rng(1)) for f in (compiled(borrowed), borrowed))
        assert ours == pytest.approx(plain, rel=1e-12)


SOURCE = """
import numpy as np
import settings
SHIFT, WEIGHTS, TABLE = 1.0, np.ones(2), {"a": [1.0]}
def helper(x, extra=0.0):
    return x + SHIFT + extra
def make(closed):
    return lambda y: helper(y[0]) + WEIGHTS[1] + TABLE["a"][0] + settings.scale(closed)
"""


@pytest.fixture
def users(monkeypatch):
    settings = types.ModuleType("settings")
    exec("FACTOR = 1.0\ndef scale(x):\n    return FACTOR * x", vars(settings))
    monkeypatch.setitem(sys.modules, "settings", settings)
    members = {"__name__": "__main__"}
    exec(SOURCE, members)
    return members


@pytest.mark.parametrize(
    "edit",
    [
        "SHIFT = 2.0",
        "WEIGHTS[1] = 5",
        "TABLE['a'][0] = 7.0",
        "def helper(x): return -x",
        "helper.__defaults__ = (3.0,)",
        "settings.FACTOR = 4.0",
        "settings.scale = lambda x: 0.5",
        "plain.__closure__[0].cell_contents = 6.0",
    ],
)
def test_machine_code_never_outlives_an_edit(users, edit):
    plain = users["plain"] = users["make"](1.0)
    function, y = compiled(plain), ROWS[0]
    before = function(y)
    exec(edit, users)
    assert function(y) == compiled(plain)(y) == plain(y) != before


def test_a_later_process_loads_the_code_even_with_a_large_array(tmp_path, monkeypatch, capsys):
    @dataclasses.dataclass
    class Settings:
        place: int = 150_000

    monkeypatch.setattr(code_cache, "folder", lambda: tmp_path)
    large, settings = np.arange(200_000.0), Settings()

    def applied(f, y):
        return f(y[0])

    def same(x):
        return x

    function = compiled(lambda y: {"value": large[settings.place] + applied(same, y)})
    for misses in (1, 0):
        monkeypatch.setattr(loops, "_loaded", {})
        monkeypatch.setattr(compiling, "_announced", set())
        assert cloudpickle.loads(cloudpickle.dumps(function))(np.ones(1)) == {"value": 150_001}
        assert len([*tmp_path.rglob("*.code")]) == 1
        assert capsys.readouterr().err.count("Compiling") == misses


def test_a_method_of_a_library_object_is_known_by_that_object():
    def tail(df):
        sf = stats.t(df).sf
        return compiled(lambda y: sf(y[0]))(np.ones(1))

    assert [tail(1), tail(5)] == pytest.approx([0.25, stats.t.sf(1, 5)])


def test_a_function_may_be_an_argument():
    applied = compiled(lambda y, loss: loss(y[0]))
    assert [applied(np.array([-3.0]), f) for f in (abs, lambda x: x * x)] == [3, 9]


def test_without_the_compiler_it_runs_as_python(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert compiled(lambda y: f"{y[0]:.1f}").on_batch(np.ones((2, 1))).tolist() == ["1.0", "1.0"]


def best_so_far(y):
    best = tail = None
    for lag in range(3):
        first, *_, last = y[lag:]
        slope, *_ = (last - first, "unused", lag)
        if best is None or slope < best[0]:
            best, tail = (slope, lag), y[lag:]
    return {"slope": best[0], "lag": best[1], "next": tail[1]}


def test_a_search_may_start_from_none_and_skip_items_with_a_star():
    function = compiled(best_so_far)
    assert [function(y) for y in ROWS] == [best_so_far(y) for y in ROWS]
    with pytest.raises(ValueError, match="unpack"):  # one item is not both the first and the last
        function(np.ones(3))
