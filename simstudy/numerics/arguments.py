"""How one function serves both Python and compiled code.

A `public` function is a thin shell: it turns its arguments into plain arrays and numbers with the
helpers here, and calls a kernel. Each helper has a body for Python and one for Numba. So a kernel
is compiled once, whatever the types and layouts of the callers' arrays.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.extending import overload

from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.raw_memory import (
    LINE,
    adjacent,
    aligned_rows,
    arrays_in,
    as_one_row,
    as_tables,
    borrowed,
    finder,
    holds_floats,
    never_inline,
    transpose_tile,
)
from simstudy.numerics.sums import CAUSES, NOT_FINITE

F = TypeVar("F", bound=Callable[..., Any])

NOT_FINITE_MESSAGE = str(CAUSES[NOT_FINITE])
_WRONG_SHAPE = "the data must be an array of real numbers, of shape (n,) or (n, columns)"
_NOT_A_SERIES = "the data must be one series of real numbers, of shape (n,)"
_LENGTHS_DIFFER = "y and its regressors differ in length: each must have a row for each time"


def public(function: F) -> F:
    """Leave a function as it is for Python, and let Numba compile calls to it."""
    if not numba.config.DISABLE_JIT:
        twin = subroutine(forceinline=True)(function)  # inlined, to count fewer references
        # Numba asks an object for its type by this name, and holds the twin only weakly.
        function.__dict__.update(_numba_type_=numba.typeof(twin), _twin=twin)
    return function


def chooser(option: str, names: Sequence[str], plain: str = "") -> Callable[[Any], int]:
    """A function that gives the position of an option's value among `names`.

    Where compiled code spells out the `plain` value, it gets None. A test for None is settled when
    compiling, so that it does not wait for the code of the other values.
    """
    names, find = tuple(names), finder(names)
    refusal = f"{option} must be one of {', '.join(map(repr, names))}."

    def position(value: Any) -> int:
        options.one_of(option, value, names)
        return names.index(value)

    @overload(position, prefer_literal=True, strict=False)
    def _(value: Any) -> Any:
        if isinstance(value, types.StringLiteral) and value.literal_value in names:
            if value.literal_value == plain:
                return lambda value: None
            known = names.index(value.literal_value)
            return lambda value: np.int64(known)

        def search(value: Any) -> int:
            found = find(value)
            if found < 0:
                raise OptionError(refusal)
            return found

        return search

    return position


def as_rows(data: Any) -> Floats:
    """A new array of floats with a row for each column of the data; one row for a series."""
    try:
        if np.iscomplexobj(data) or np.ndim(data) not in (1, 2):
            raise ValueError(_WRONG_SHAPE)
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(float), np.nan)
        return np.array(np.asarray(data, dtype=np.float64).T, order="C", ndmin=2)
    except (TypeError, ValueError):
        raise UnusableSeriesError(_WRONG_SHAPE) from None


def stack_rows(X: Any, y: Any) -> tuple[Floats, int, int]:
    """The rows of X and then of y in one new array; how many are X's; and their length.

    Each may be a tuple of arrays. Zeros, which change no fit, pad each row to whole cache lines.
    Sums then take half the time.
    """
    regressors = [*map(as_rows, _blocks(X))]
    blocks = [*regressors, *map(as_rows, _blocks(y))]
    size, n = sum(map(len, blocks)), blocks[-1].shape[1]
    if any(block.shape[1] != n for block in blocks):
        raise UnusableSeriesError(_LENGTHS_DIFFER)
    rows = np.zeros((size, n + -n % LINE))
    np.concatenate(blocks, out=rows[:, :n])
    return rows, sum(map(len, regressors)), n


def count_columns(X: Any, n: int) -> int:
    """Of an array or a tuple of them, which must have n rows."""
    return sum(len(as_rows(block)) for block in _blocks(X))


def _blocks(X: Any) -> list[Any]:
    """A tuple that holds arrays gives them. One of plain numbers is the data themselves."""
    if isinstance(X, tuple):
        blocks = [block for part in X for block in _blocks(part)]
        if any(getattr(block, "ndim", 0) or isinstance(block, list) for block in blocks):
            return blocks
    return [X]


def rows_to_read(data: Any) -> Floats:
    """Like `as_rows`, but compiled code gets a view of data that already lie so."""
    return as_rows(data)


def as_series(y: Any) -> Floats:
    """One series as adjacent floats, to be read only. It is copied only if it must be."""
    if np.ndim(y) != 1:
        raise UnusableSeriesError(_NOT_A_SERIES)
    return as_rows(y)[0]


def unstack(y: Any, rows: Floats, n: int) -> Floats:
    """Padded rows in the shape of y."""
    return per_series(y, rows[:, :n].copy()).T


def as_vector(coefficients: Any) -> Floats:
    """None, a number or a sequence as a new vector of floats."""
    return np.empty(0) if coefficients is None else as_rows(np.ravel(coefficients))[0]


def per_series(data: Any, values: Any) -> Any:
    """The values for the rows of `as_rows(data)`, without that axis if the data are one series."""
    return values[0] if is_series(data) else values


def is_series(data: Any) -> bool:
    return _blocks(data)[0] is data and np.ndim(data) == 1


def only_read(data: Any) -> Any:
    """An argument of which no view is kept. Compiled code need not count references to it."""
    return data


def _copy_columns(data: Any, rows: Floats, first: int) -> int:
    """Into the rows from `first` on. Returns the row after them."""
    raise NotImplementedError("for compiled code only")


@overload(only_read, strict=False)
def _(data: Any) -> Any:
    return (lambda data: borrowed(data)) if isinstance(data, types.Array) else only_read


@overload(count_columns, strict=False, jit_options={"_nrt": False})
def _(X: Any, n: Any) -> Any:
    real = (types.Integer, types.Float, types.Boolean)
    for block in arrays_in(X):
        if not (
            isinstance(block, types.Array)
            and block.ndim in (1, 2)
            and isinstance(block.dtype, real)
        ):
            raise numba.TypingError(_WRONG_SHAPE)
    if _is_of_one_dtype(X):
        return _count_tables
    if len(X) == 1:
        return lambda X, n: count_columns(X[0], n)
    return lambda X, n: count_columns(X[0], n) + count_columns(X[1:], n)


@overload(_copy_columns, strict=False, jit_options={"_nrt": False})
def _(data: Any, rows: Any, first: Any) -> Any:
    if getattr(data, "ndim", 2) == 1:
        return lambda data, rows, first: _copy_column(as_tables(data)[0], 0, rows, first)
    if _is_of_one_dtype(data):
        return _copy_tables
    if len(data) == 1:
        return lambda data, rows, first: _copy_columns(data[0], rows, first)
    return lambda data, rows, first: _copy_columns(
        data[1:], rows, _copy_columns(data[0], rows, first)
    )


def _is_of_one_dtype(data: Any) -> bool:
    return len({block.dtype for block in arrays_in(data)}) == 1


def _count_tables(X: Any, n: int) -> int:
    count = 0
    for table in as_tables(X):
        if len(table) != n:
            raise UnusableSeriesError(_LENGTHS_DIFFER)
        count += table.shape[1]
    return count


def _copy_tables(data: Any, rows: Floats, first: int) -> int:
    for table in as_tables(data):
        _copy_table(table, rows, first)
        first += table.shape[1]
    return first


@borrowing
def _copy_table(table: Any, rows: Floats, first: int) -> None:
    never_inline()
    n, k = table.shape
    if n < LINE or k < 2 or table.strides[1] != table.itemsize or not holds_floats(table):
        for j in range(k):
            _copy_column(table, j, rows, first + j)
        return
    j = 0
    while j < k:
        wide = k - j > 2 and k >= 4
        # The last tile in either direction may overlap the one before.
        stop = j + 2 + 2 * wide if j + 2 + 2 * wide < k else k
        for line in range(0, n, LINE):
            t = line if line + LINE < n else n - LINE
            if wide:
                transpose_tile(table, t, stop - 4, rows, first + stop - 4, 4)
            else:
                transpose_tile(table, t, stop - 2, rows, first + stop - 2, 2)
        j = stop


@borrowing
def _copy_column(table: Any, j: int, rows: Floats, row: int) -> int:
    never_inline()
    column = table[:, j]
    if column.strides[0] == column.itemsize:
        source = adjacent(column)
        for t in range(len(column)):
            rows[row, t] = source[t]
    else:
        for t in range(len(column)):
            rows[row, t] = column[t]
    return row + 1


@overload(as_rows, strict=False)
def _(data: Any) -> Any:
    def compiled(data: Any) -> Floats:
        rows = aligned_rows(count_columns(data, len(data)), len(data))
        _copy_columns(data, rows, np.int64(0))  # type: ignore[arg-type]
        return rows

    return compiled


@overload(rows_to_read, strict=False)
def _(data: Any) -> Any:
    if data == types.float64[::1]:
        return lambda data: as_one_row(data)
    return (lambda data: data.T) if data == types.float64[::1, :] else rows_to_read


@overload(as_series, strict=False)
def _(y: Any) -> Any:
    if not isinstance(y, types.Array) or y.ndim != 1:
        raise numba.TypingError(_NOT_A_SERIES)
    return (lambda y: y) if y == types.float64[::1] else (lambda y: as_rows(y)[0])


@overload(stack_rows, strict=False)
def _(X: Any, y: Any) -> Any:
    def compiled(X: Any, y: Any) -> tuple[Floats, int, int]:
        n = len(as_tables(y)[0])
        size, padded = count_columns(X, n) + count_columns(y, n), n + -n % LINE
        rows = aligned_rows(size, padded)
        for j in range(size if padded > n else 0):
            for t in range(LINE):
                rows[j, np.uint64(padded - LINE + t)] = 0.0
        k = _copy_columns(X, rows, np.int64(0))  # type: ignore[arg-type]
        _copy_columns(y, rows, k)
        return rows, k, n

    return compiled


@overload(unstack, strict=False)
def _(y: Any, rows: Any, n: Any) -> Any:
    if getattr(y, "ndim", 2) == 1:
        return lambda y, rows, n: rows[0, :n]
    return lambda y, rows, n: as_rows(rows[:, :n].T).T


@overload(as_vector, strict=False)
def _(coefficients: Any) -> Any:
    if coefficients == types.none or coefficients == types.Tuple(()):
        return lambda coefficients: np.empty(0)
    if isinstance(coefficients, types.Number):
        return lambda coefficients: np.full(1, float(coefficients))
    return lambda coefficients: as_rows(np.asarray(coefficients).ravel())[0]


@overload(per_series, strict=False)
def _(data: Any, values: Any) -> Any:
    return (
        (lambda data, values: values[0])
        if getattr(data, "ndim", 2) == 1
        else (lambda data, values: values)
    )
