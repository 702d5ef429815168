"""What every public method must do. A new one is found here by its export."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import evaluation, methods
from simstudy.core.binding import Binding, name_of
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.hypothesis.base import TabulatedTest

N = 90
# The methods that cannot be made without options.
EXAMPLES = {
    "Backtest": lambda kind: kind(methods.Drift(), evaluation.HoldOut(6)),
    "Bootstrap": lambda kind: kind(methods.ADF(lags=1), simstudy.resampling.Wild(d=1), draws=19),
    "Calibrated": lambda kind: kind(methods.ADF(lags=1), null=simstudy.dgp.random_walk, draws=200),
    "Combination": lambda kind: kind([methods.Naive(), methods.Drift()]),
    "Compare": lambda kind: kind(methods.Drift(), methods.AR(1), evaluation.ExpandingWindow()),
    "Custom": lambda kind: kind(last_value),
    "HorseRace": lambda kind: kind([methods.Drift(), methods.Naive()], split=evaluation.HoldOut(6)),
    "LagRegression": lambda kind: kind(lags=2),
    "MovingAverage": lambda kind: kind(4),
    "Panel": lambda kind: kind(methods.ADF(lags=1)),
    "ProbabilityAbove": lambda kind: kind(methods.Naive(), 100, 3),
    "SeasonalNaive": lambda kind: kind(4),
    "Tuned": lambda kind: kind(
        methods.MovingAverage(2), {"window": [2, 5]}, split=evaluation.HoldOut(6)
    ),
}


def last_value(y, h):
    return np.full(h, y[-1])


def public_methods():
    for face in (methods, evaluation):
        for name in face.__all__:
            kind = getattr(face, name)
            is_method = isinstance(kind, type) and issubclass(kind, methods.Method)
            if is_method and not inspect.isabstract(kind):
                yield kind


def made(kind):
    return EXAMPLES[kind.__name__](kind) if kind.__name__ in EXAMPLES else kind()


def cases():
    for method in map(made, public_methods()):
        for kind in method.takes:
            yield pytest.param(method, kind, id=f"{type(method).__name__}-{kind}")


every_case = pytest.mark.parametrize(("method", "kind"), list(cases()))


def batch_of(kind, count=5):
    """The arrays of a batch: positive walks, seen with noise."""
    rng = np.random.default_rng(3)
    walks = 100 + rng.normal(size=(count, N, 3)).cumsum(axis=1) + rng.normal(size=(count, N, 3))
    parts = {"series": [walks[..., 0]], "several": [walks[..., :2]]}
    return [part.copy() for part in parts.get(kind, [walks[..., 0], walks[..., 1:]])]


def as_data(parts, row=slice(None)):
    return parts[0][row] if len(parts) == 1 else tuple(part[row] for part in parts)


def in_batch(method, parts):
    return method.on_batch(as_data(parts), list(range(len(parts[0]))))


def row_of(outputs, row):
    return {name: np.asarray(values)[row] for name, values in outputs.items()}


@every_case
def test_alone_equals_batch(method, kind):
    parts = batch_of(kind)
    batch = in_batch(method, parts)
    assert list(batch["failure"]) == [None] * 5
    for row in (0, 3):
        alone = method.on_batch(as_data(parts, slice(row, row + 1)), [row])
        np.testing.assert_equal(row_of(alone, 0), row_of(batch, row))
        if kind == "several" and "series" in method.takes:
            continue  # called directly, two axes are a batch of series
        single = method(as_data(parts, row), row)
        assert single.keys() == batch.keys() - {"failure"}
        for name, value in single.items():
            np.testing.assert_array_equal(value, row_of(batch, row)[name], name)


@every_case
@pytest.mark.parametrize("bad", [np.nan, np.inf, "constant", 1e308])
def test_a_bad_row_spoils_only_itself(method, kind, bad):
    parts = batch_of(kind)
    clean = in_batch(method, parts)
    if bad == "constant":
        parts[0][1] = 7
    else:
        parts[-1][1, 17] = bad
    with np.errstate(all="ignore"):
        spoilt = in_batch(method, parts)
    for row in (0, 2, 4):
        np.testing.assert_equal(row_of(spoilt, row), row_of(clean, row))
    if bad == np.inf or (bad is np.nan and not method.takes_gaps):
        assert "position 17" in spoilt["failure"][1]
    elif "pvalue" in spoilt and not spoilt["failure"][1]:
        assert 0 <= spoilt["pvalue"][1] <= 1


@every_case
def test_input_is_left_unchanged(method, kind):
    parts = batch_of(kind)
    in_batch(method, parts)
    method(as_data(parts, 0))
    np.testing.assert_equal(parts, batch_of(kind))


@every_case
@pytest.mark.parametrize("factor", [2.0**-30, 2.0**30])
def test_outputs_follow_the_units(method, kind, factor):
    """Each output stays, or grows with a power of the factor, or is a log-likelihood."""
    if hasattr(method, "x"):
        pytest.skip("its threshold is in the data's units")
    parts = batch_of(kind, 2)
    usual, scaled = in_batch(method, parts), in_batch(method, [factor * part for part in parts])
    for name in usual.keys() - {"loglik", "aic", "aicc", "bic"}:
        before, after = np.asarray(usual[name]), np.asarray(scaled[name])
        if before.dtype.kind != "f":
            np.testing.assert_array_equal(before, after, name)
            continue
        powers = [0] if name == "pvalue" else [0, 1, 2]
        # An error that multiplies has no units, so the power may differ by row.
        fits = [np.isclose(after / factor**p, before, 2e-3, 1e-4, equal_nan=True) for p in powers]
        assert np.any(fits, axis=0).all(), name


@every_case
def test_a_tiny_series_gets_an_answer_or_a_cause(method, kind):
    for n in (1, 2, 3, 5):
        found = in_batch(method, [part[:, :n] for part in batch_of(kind, 2)])
        for row in range(2):
            if cause := found["failure"][row]:
                assert isinstance(cause, str)
            elif "pvalue" in found:
                assert 0 <= found["pvalue"][row] <= 1


@pytest.mark.parametrize("method", list(map(made, public_methods())), ids=name_of)
class TestDeclarations:
    def test_the_wrong_shape_is_named(self, method):
        for kind in {"series", "several", "pair"} - set(method.takes):
            with pytest.raises(UnusableSeriesError, match=r"takes .*, and was given"):
                in_batch(method, batch_of(kind))
        for wrong in (np.ones((2, 3, 4, 5)), 1.0, [["a", "b"]]):
            with pytest.raises(UnusableSeriesError):
                method(wrong)

    def test_a_study_gives_rng_only_where_it_is_declared(self, method):
        binding = Binding(method, takes_data=True)
        assert binding.batched
        assert (binding.generator == "rng") == method.random
        assert not binding.takes_all

    def test_a_test_declares_its_tail(self, method):
        outputs = in_batch(method, batch_of(method.takes[0], 1))
        if {"statistic", "reject"} <= outputs.keys():
            assert method.tail in ("lower", "upper", "both")

    def test_it_survives_the_trip_to_a_worker(self, method):
        assert repr(pickle.loads(pickle.dumps(method))) == repr(method)


def test_a_table_of_several_series_is_one_replicate():
    class Widths(methods.Method):
        takes = ("several",)

        def compute(self, rows):
            return {"k": np.full(len(rows), rows.shape[2])}

    assert Widths()(pd.DataFrame(np.ones((9, 3)))) == {"k": 3}
    assert Widths()(np.ones((4, 9, 3)))["k"].tolist() == [3] * 4


def test_without_rng_each_series_has_its_own_repeatable_draws():
    class Draws(methods.Method):
        random = True

        def compute(self, rows, rngs):
            return {"u": np.array([rng.random() for rng in rngs])}

    first, second = Draws()(batch_of("series", 2)[0])["u"]
    assert first != second
    assert Draws()(batch_of("series", 2)[0][1]) == {"u": second}


def test_data_given_in_place_of_options_are_named_as_such():
    with pytest.raises(ValueError, match=r"ADF\(\.\.\.\)\(y\)"):
        methods.ADF(np.arange(30.0))


@pytest.mark.parametrize(("n", "count"), [(37, 3000), (1200, 300)])
@pytest.mark.parametrize("kind", [k for k in public_methods() if issubclass(k, TabulatedTest)])
def test_shipped_pvalues_are_uniform_under_the_null(kind, n, count):
    """This fails for a table that is out of date, and for a statistic without a limit."""
    test = kind()
    shape = (count, n) if "series" in test.takes else (count, n, 2)
    data = np.random.default_rng(n).normal(size=shape)
    pvalues = test.on_batch(data.cumsum(axis=1) if test.null_differences else data)["pvalue"]
    for level in (0.05, 0.5):
        error = np.sqrt(level * (1 - level) / count)
        assert np.mean(pvalues < level) == pytest.approx(level, abs=3.5 * error)
