import itertools

import numba
import numpy as np

from simstudy.numerics.arguments import stack_rows


def test_compiled_stacking_is_pythons_for_any_shape_and_strides():
    stacked = numba.njit(lambda X, y: stack_rows(X, y))
    whole = np.random.default_rng(1).normal(size=(70, 16))
    for n, k, down, across in itertools.product(range(1, 26), range(12), (2, -1), (1, 2, -1)):
        X, y = whole[::down, ::across][:n, :k], whole[:n, 0].copy()
        rows, *sizes = stacked(X, y)
        expected, *expected_sizes = stack_rows(X, y)
        assert np.array_equal(rows, expected)
        assert sizes == expected_sizes


def test_compiled_stacking_takes_nested_blocks_of_several_dtypes():
    rng = np.random.default_rng(2)
    floats, whole = rng.normal(size=(19, 6)), rng.integers(9, size=(19, 5))
    X, y = (whole, (floats[:, 0], floats[:, 1:]), whole[:, 2] > 4), floats[:, 2:4]
    rows, k, n = numba.njit(lambda X, y: stack_rows(X, y))(X, y)
    assert np.array_equal(rows[:, :n].T, np.column_stack([whole, floats, X[2], y]))
    assert (k, n) == (12, 19)
