import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import Grid
from simstudy.core.errors import StudyError
from simstudy.core.grid import cell_frame


def axis(values):
    return [cell["x"] for cell in Grid(x=values)]


def test_axes_are_crossed_with_the_last_one_fastest():
    assert Grid(a=range(2), b=["u", "v"], c=0.5).cells == [
        {"a": a, "b": b, "c": 0.5} for a in (0, 1) for b in "uv"
    ]


def test_joining_drops_repeats_and_keeps_absent_parameters_absent():
    grid = Grid(a=[1, 2], b=0) + Grid(b=0.0, a=[2.0, 3]) + Grid(c="x")
    assert grid.cells == [{"a": 1, "b": 0}, {"a": 2, "b": 0}, {"b": 0, "a": 3}, {"c": "x"}]
    assert cell_frame(grid.cells, grid.parameters)["a"].isna().tolist() == [False] * 3 + [True]


def test_where_fills_arguments_by_name():
    grid = Grid(n=[10, 100], lags=[1, 20]).where(lambda lags, n: lags < n)
    assert [tuple(cell.values()) for cell in grid] == [(10, 1), (100, 1), (100, 20)]
    with pytest.raises(StudyError, match="Did you mean 'lags'"):
        grid.where(lambda lag: lag > 0)


def test_values_may_be_mixed_and_true_is_not_one():
    values = [1, True, "1", None, (1,), (0.5, 0.2)]
    assert list(map(repr, axis([*values, 1.0, [1.0], np.True_]))) == list(map(repr, values))


def test_rounding_dust_goes_and_real_digits_stay():
    assert axis([0.1 + 0.2, 1 / 3, 1 - 1e-13, 1e-20]) == [0.3, 1 / 3, 1 - 1e-13, 1e-20]
    assert axis(np.array([0.1, 0.7], dtype=np.float32)) == [0.1, 0.7]
    assert repr(axis(np.arange(-0.5, 0.51, 0.1))[5]) == "0.0"


@given(st.integers(-500, 500), st.integers(1, 50), st.integers(3, 60), st.integers(0, 6))
def test_an_even_axis_holds_the_decimals_that_one_would_type(first, step, count, places):
    typed = [float(f"{first + step * k}e-{places}") for k in range(count)]
    assert axis(np.linspace(typed[0], typed[-1], count)) == typed


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"phi": (0.5, 0.2)}, "ambiguous"),
        ({"n": []}, "empty"),
        ({"mu": [np.nan]}, "NaN"),
        ({"f": [np.sin]}, "holds a ufunc"),
        ({"method": "a"}, "cannot be called 'method'"),
        ({"a": range(1001), "b": range(1000)}, "1,001,000 cells"),
        ({"a": range(10**12)}, "limit is 1,000,000"),
    ],
)
def test_bad_axes_are_refused(axes, message):
    with pytest.raises(StudyError, match=message):
        Grid(**axes)


def test_a_table_gives_a_cell_for_each_distinct_row():
    table = pd.DataFrame({"phi": [0.1 * 3, 0.3, 1], "lags": [2, 2, None], "kind": ["a", "a", "b"]})
    cells = [{"phi": 0.3, "lags": 2, "kind": "a"}, {"phi": 1, "kind": "b"}]
    assert Grid(table).cells == cells
    assert type(Grid(table).cells[0]["lags"]) is int
    assert Grid(table, n=[5, 9]).cells == [cell | {"n": n} for cell in cells for n in (5, 9)]
    for wrong, cause in ((table[:0], "empty"), ([1, 2], "by name"), (pd.DataFrame([[1]]), "names")):
        with pytest.raises(ValueError, match=cause):
            Grid(wrong)
