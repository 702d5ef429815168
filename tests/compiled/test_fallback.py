"""What cannot be compiled runs in Python, with the functions that it calls as machine code."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from simstudy import Grid, SimstudyError, Study, compiled, dgp, methods
from simstudy.core.errors import StudyError
from simstudy.numerics.compiled.routines import Entry
from tests.compiled.plain import Y, assert_alike, outcome


def squared_errors(theta, y):
    total = 0.0
    for t in range(1, len(y)):
        total += (y[t] - theta[0] * y[t - 1]) ** 2
    return total


def under_scipy(y):
    return optimize.minimize(squared_errors, [0.0], args=(y,)).x[0]


def with_a_closure(y, weighted=False):
    if weighted:
        weights = np.arange(len(y))

    def smoothed(alpha):
        level = total = 0.0
        for t in range(len(y)):
            total += (y[t] - level) ** 2 * (weights[t] if weighted else 1)
            level += alpha * (y[t] - level)
        return total

    return optimize.minimize_scalar(smoothed, bounds=(0, 1)).x


def running_peak(values, peaks):
    for t in range(len(values)):
        peaks[t] = max(values[t], peaks[t - 1] if t else 0.0)
    return peaks[-1] > 0


def under_pandas(y):
    frame, peaks = pd.DataFrame({"y": y}), np.zeros(len(y))
    is_low = ~running_peak(frame["y"].to_numpy(), peaks)
    return (frame["y"] - peaks).rolling(3).mean().min(), is_low


class Model:
    def __init__(self, y):
        self._y = y

    def loss(self, phi):
        total = 0.0
        for t in range(1, len(self._y)):
            total += abs(self._y[t] - phi * self._y[t - 1])
        return total


def in_a_class(y):
    model = Model(y)
    return min(model.loss(phi) for phi in (0.1, 0.5)), isinstance(model, Model)


@pytest.mark.parametrize(
    ("function", "helper", "advice"),
    [
        (under_scipy, "squared_errors", "numerics.minimize"),
        (lambda y: with_a_closure(y, True), "smoothed", "scipy"),
        (under_pandas, "running_peak", "pandas"),
        (in_a_class, "loss", "Model"),
    ],
)
def test_helpers_are_machine_code_and_one_note_says_so(function, helper, advice, capsys):
    codes, ours = (squared_errors.__code__, Model.loss.__code__), compiled(function)
    for y in (Y, Y[::-1].copy()):
        assert_alike(outcome(ours, y), outcome(function, y), 1e-5)
    (note,) = (line for line in capsys.readouterr().err.splitlines() if line.startswith("Note"))
    assert f"{helper} ran as machine code" in note
    assert advice in note
    with mock.patch.object(Entry, "run", autospec=True, side_effect=Entry.run) as run:
        ours(Y)
    assert run.called
    assert (squared_errors.__code__, Model.loss.__code__) == codes


def test_a_variable_that_is_not_yet_assigned_does_no_harm():
    assert compiled(with_a_closure)(Y) == with_a_closure(Y)


SHARED, CALLS = np.zeros(3), []


def reads_shared(k):
    return sum([SHARED[i] for i in range(k)])


def changes_globals(y):
    SHARED[:] = y[:3]
    CALLS.append(None)
    return reads_shared(3)


def test_code_that_changes_globals_runs_once_and_sees_its_changes():
    function = compiled(changes_globals)
    CALLS.clear()
    assert [function(Y[t:]) for t in range(6)] == pytest.approx(
        [sum(Y[t : t + 3]) for t in range(6)]
    )
    assert len(CALLS) == 6


def with_a_plot(y, plot=False, **settings):
    total = 0.0
    for value in y:
        total += value * settings.get("scale", 1.0)
    if plot:
        total += pd.Series(y).ewm(span=3).mean().iloc[-1]
    return total


def test_a_branch_that_cannot_be_compiled_costs_only_the_calls_that_take_it(capsys):
    function = compiled(with_a_plot)
    assert function(Y, scale=2.0) == pytest.approx(2 * Y.sum())
    assert "Note" not in capsys.readouterr().err
    assert function(Y, True, scale=2.0) == pytest.approx(with_a_plot(Y, True, scale=2.0))
    assert "ewm(span=3)" in capsys.readouterr().err


def unpacks(y):
    first, *rest = y
    return first + len(rest)


def changes_type(y):
    total = 0.0
    for value in y:
        total = y * value
    return total


def is_even(y):
    return True if len(y) == 0 else is_odd(y[1:])


def is_odd(y):
    return False if len(y) == 0 else is_even(y[1:])


def misspells(y):
    return lenght(y)  # noqa: F821


def relative_import(y):
    if len(y) < 0:
        from . import nothing  # noqa: F401, TID252
    return y.max()


@pytest.mark.parametrize(
    "function",
    [
        unpacks,
        changes_type,
        is_even,
        misspells,
        relative_import,
        lambda y: methods.ADF()(y)["statistic"],
    ],
)
def test_nothing_is_refused(function):
    assert_alike(outcome(compiled(function), Y), outcome(function, Y))


@pytest.mark.parametrize(
    ("function", "data"),
    [
        (lambda y: y.std(), pd.Series(Y)),
        (lambda frame: frame[0].sum(), pd.DataFrame(Y.reshape(20, 2))),
        (lambda frame: frame.mean(), pd.DataFrame(Y.reshape(20, 2))),
        (lambda data: (data[0][1:] - data[0][:-1]).sum(), (pd.Series(Y), Y)),
    ],
)
def test_pandas_that_reads_otherwise_as_an_array_is_not_chosen_in_silence(function, data):
    with pytest.raises(SimstudyError, match=r"\.to_numpy\(\)"):
        compiled(function)(data)


def test_pandas_with_one_reading_gets_that_one():
    series, mean = pd.Series(Y), compiled(lambda y: y.mean())
    assert compiled(lambda y: y[-1])(series) == Y[-1]
    assert compiled(lambda y: y.diff().iloc[-1])(series) == Y[-1] - Y[-2]
    assert [mean(series + k) for k in range(9)] == pytest.approx(Y.mean() + np.arange(9))
    with pytest.raises(SimstudyError, match="to_numpy"):
        mean(series.where(series > -1))


def as_series(rng, n):
    return pd.Series(rng.normal(size=n))


def global_walk(n):
    y = [0] * n
    for t in range(1, n):
        y[t] = y[t - 1] + np.random.normal()  # noqa: NPY002
    return y


def replicates(process, method):
    study = Study(dgp=process, grid=Grid(n=[9, 12]), methods={"m": method}, replicates=12, seed=1)
    return study.run(jobs=1, quiet=True).replicates()


@pytest.mark.parametrize(
    ("process", "method"),
    [
        (global_walk, lambda y: {"length": len(y + y), "end": y[-1]}),
        (as_series, lambda y: {"change": y.diff().iloc[-1], "head": y[:2]}),
        (lambda rng, n: rng.normal(size=n), under_scipy),
    ],
)
def test_a_study_gives_the_same_with_and_without_the_decorator(process, method):
    ours = replicates(compiled(process), compiled(method))
    pd.testing.assert_frame_equal(ours, replicates(process, method), atol=1e-6)


def test_a_study_stops_for_pandas_with_two_readings_and_gives_its_note_once(capfd):
    with pytest.raises(StudyError, match="to_numpy"):
        replicates(as_series, compiled(lambda y: y.std()))
    replicates(dgp.white_noise, compiled(under_scipy))
    assert capfd.readouterr().err.count("under_scipy runs in Python") == 1
