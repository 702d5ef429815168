import itertools

import numba
import numpy as np

from simstudy.numerics.arguments import stack_rows


def test_compiled_stacking_is_pythons_for_any_shape_and_strides():
    stacked = numba.njit(lambda X, y: stack_rows(X, y))
    whole = np.random.default_rng(1).normal(size=(70, 16))
    for n, k, down, across in itertools.product(range(1, 26), range(8), (2, -1), (1, 2, -1)):
        X, y = whole[::down, ::across][:n, :k], whole[:n, 0].copy()
        rows, *sizes = stacked(X, y)
        expected, *expected_sizes = stack_rows(X, y)
        assert np.array_equal(rows, expected)
        assert sizes == expected_sizes
