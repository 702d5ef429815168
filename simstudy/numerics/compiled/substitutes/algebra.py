"""Products of small matrices, least squares, and eigenvalues that may be complex."""

import sys
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from simstudy.core.arrays import Floats
from simstudy.numerics.compiled import objects
from simstudy.numerics.compiled.substitutes.summaries import total
from simstudy.numerics.compiled.substitutes.table import (
    is_array,
    is_floats,
    is_none,
    is_real,
    substitute,
)
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine

_EPSILON = sys.float_info.epsilon
_WORTH_BLAS = 400  # multiplications, below which calling BLAS takes longer than making them


def _floats(a: Any) -> Floats:
    raise NotImplementedError("for compiled code only")


@overload(_floats, strict=False)
def _(a: Any) -> Any:
    return (lambda a: a) if a.dtype == types.float64 else (lambda a: a.astype(np.float64))


def _product(a: Floats, b: Floats) -> Any:
    raise NotImplementedError("for compiled code only")


@subroutine
def _inner(a: Any, b: Any) -> float:
    if len(a) != len(b):
        raise OnlyInPython
    found = 0.0
    for i in range(len(a)):
        found += a[i] * b[i]
    return found


@overload(_product, strict=False)
def _(a: Any, b: Any) -> Any:
    def of_vectors(a: Floats, b: Floats) -> float:
        return _inner(a, b) if len(a) < 32 or len(a) != len(b) else total(a * b)

    def with_vector(a: Floats, b: Floats) -> Floats:
        if a.size > _WORTH_BLAS or not a.size:
            return a @ b
        found = np.empty(len(a))
        for i in range(len(a)):
            found[i] = _inner(a[i], b)
        return found

    def of_matrices(a: Floats, b: Floats) -> Floats:
        if a.size * b.shape[1] > _WORTH_BLAS or not a.size * b.size:
            return a @ b
        found = np.empty((len(a), b.shape[1]))
        for i in range(len(a)):
            for j in range(b.shape[1]):
                found[i, j] = _inner(a[i], b[:, j])
        return found

    if a.ndim == b.ndim == 1 and a.layout == b.layout == "C":
        return lambda a, b: _inner(a, b) if len(a) < 32 else a @ b
    by_dimensions = {(1, 1): of_vectors, (2, 1): with_vector, (2, 2): of_matrices}
    return by_dimensions.get((a.ndim, b.ndim), lambda a, b: _product(b.T, a))


def _multiplies(a: Any, b: Any) -> bool:
    return is_array(a, 1, 2) and is_array(b, 1, 2) and (is_floats(a) or is_floats(b))


@substitute(np.matmul, np.dot, "dot", when=_multiplies)
def _(a: Any, b: Any) -> Any:
    return _product(_floats(a), _floats(b))


def _is_problem(a: Any, b: Any, rcond: Any = None) -> bool:
    return is_array(a, 2) and is_array(b, 1, 2) and (is_none(rcond) or is_real(rcond))


@substitute(np.linalg.lstsq, when=_is_problem)
def _(a: Floats, b: Floats, rcond: Any = None) -> Any:
    cutoff = _EPSILON * max(a.shape) if rcond is None else rcond  # Numba's default is another
    return np.linalg.lstsq(_floats(a), _floats(b), cutoff)


def complex_eigenvalues(a: Any) -> Any:
    """NumPy's are real if they all can be. That makes no difference to their moduli or parts."""
    return np.linalg.eigvals(a).astype(complex)


def complex_roots(p: Any) -> Any:
    return np.roots(p).astype(complex)


AS_COMPLEX = {np.linalg.eigvals: complex_eigenvalues, np.roots: complex_roots}

_eigenvalues = objects.in_python(complex_eigenvalues, types.complex128[::1])
_roots = objects.in_python(complex_roots, types.complex128[::1])

substitute(complex_eigenvalues, when=lambda a: is_array(a, 2))(lambda a: _eigenvalues((a,)))


@substitute(complex_roots, when=lambda p: is_array(p, 1))
def _(p: Any) -> Any:
    if len(p) < 2 or p[0] == 0 or p[-1] == 0:
        return _roots((p,))
    companion = np.eye(len(p) - 1, k=-1)
    for j in range(1, len(p)):
        companion[0, j - 1] = -p[j] / p[0]
    return _eigenvalues((companion,))
