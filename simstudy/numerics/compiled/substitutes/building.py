"""Making arrays from lists, ranges and other arrays."""

import itertools
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from simstudy.core.adapters.for_numba import as_dtype, from_dtype
from simstudy.numerics.compiled import objects
from simstudy.numerics.compiled.substitutes.table import is_array, is_floats, is_real, substitute
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine


def is_sequence(kind: Any) -> bool:
    """Whether `as_array` has work to do: a range, or a list or tuple of numbers at any depth."""
    if isinstance(kind, types.Optional):
        return isinstance(kind.type, types.Array)
    return isinstance(kind, types.RangeType) or (_items(kind) is not None and bool(_dtype(kind)))


def _items(kind: Any) -> list[Any] | None:
    if isinstance(kind, types.List):
        return [kind.dtype]
    return [*kind] if isinstance(kind, types.BaseTuple) and len(kind) else None


def _dtype(kind: Any) -> Any:
    """What NumPy would hold all its numbers in, or None."""
    if isinstance(kind, types.RangeType | types.Array):
        return as_dtype(kind.dtype).type
    if isinstance(kind, types.Number | types.Boolean):
        return as_dtype(types.unliteral(kind)).type
    found = [*map(_dtype, _items(kind) or [])]
    return np.result_type(*found).type if found and all(found) else None


def array_type(kind: Any) -> Any:
    """The type of what `as_array` makes of it, or None if its parts are not alike."""
    if isinstance(kind, types.Optional):
        return kind.type
    dimensions = _dimensions(kind)
    return (
        types.Array(from_dtype(np.dtype(_dtype(kind))), *dimensions, "C")
        if len(dimensions) == 1
        else None
    )


def _dimensions(kind: Any) -> set[int]:
    if items := _items(kind):
        return {1 + count for item in items for count in _dimensions(item)}
    return {1 if isinstance(kind, types.RangeType) else getattr(kind, "ndim", 0)}


def as_array(values: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(as_array, strict=False)
def _(values: Any) -> Any:
    if isinstance(values, types.Array):
        return lambda values: values
    if isinstance(values, types.Optional):
        return lambda values: _present(values)
    if isinstance(values, types.RangeType):
        return lambda values: np.arange(values.start, values.stop, values.step)
    items, dtype = _items(values) or [], _dtype(values)
    if all(isinstance(item, types.Number | types.Boolean) for item in items):
        return lambda values: np.array(values, dtype)
    if len(set(items)) > 1:
        return lambda values: _stacked(_as_arrays(values, dtype), dtype)
    return lambda values: _stacked(values, dtype)


@intrinsic
def _present(typing: Any, value: Any) -> Any:
    """An array that might have been None. Numba raises as it passes None for one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, value.type, values[0])
        return values[0]

    return value.type(value.type), emit


def _as_arrays(parts: Any, dtype: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_as_arrays, strict=False)
def _(parts: Any, dtype: Any) -> Any:
    """A tuple of sequences of any kinds, as one of arrays of one type."""
    if len(parts) == 0:
        return lambda parts, dtype: ()
    if is_real(parts[0]):
        return lambda parts, dtype: (np.full(1, parts[0], dtype),) + _as_arrays(parts[1:], dtype)  # noqa: RUF005
    return lambda parts, dtype: (_own(parts[0], dtype),) + _as_arrays(parts[1:], dtype)  # noqa: RUF005


@subroutine
def _own(values: Any, dtype: Any) -> Any:
    return np.ascontiguousarray(as_array(values).astype(dtype))


@subroutine(boundscheck=True)
def _stacked(parts: Any, dtype: Any) -> Any:
    shape = as_array(parts[0]).shape
    stacked = np.empty((len(parts),) + shape, dtype)  # noqa: RUF005
    flat, place = stacked.ravel(), 0
    for part in parts:
        row = as_array(part)
        if row.shape != shape:
            raise OnlyInPython
        for value in row.flat:
            flat[place] = value
            place += 1
    return stacked


@subroutine(boundscheck=True)
def _end_to_end(parts: Any) -> Any:
    """Arrays of one type, joined along their first axis."""
    shape, length, place = parts[0].shape[1:], 0, 0
    for part in parts:
        length += len(part)
        if part.shape[1:] != shape:
            raise OnlyInPython
    joined = np.empty((length,) + shape, parts[0].dtype)  # noqa: RUF005
    flat = joined.ravel()
    for part in parts:
        for value in part.flat:
            flat[place] = value
            place += 1
    return joined


def _joined(parts: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_joined, strict=False)
def _(parts: Any) -> Any:
    dtype = _dtype(parts)
    if isinstance(parts, types.List):
        return lambda parts: _end_to_end(parts)
    return lambda parts: _end_to_end(_as_arrays(parts, dtype))


def _is_list_of(parts: Any, *dimensions: int) -> bool:
    return isinstance(parts, types.List) and is_array(parts.dtype, *dimensions)


def _is_vector(kind: Any) -> bool:
    is_flat = isinstance(kind, types.RangeType) or is_real(*(_items(kind) or [None]))
    return is_flat or is_array(kind, 1)


def _are_vectors(parts: Any, numbers: bool = False) -> bool:
    is_tuple = isinstance(parts, types.BaseTuple) and len(parts) > 0
    mixed = is_tuple and all(_is_vector(each) or (numbers and is_real(each)) for each in parts)
    return mixed or _is_list_of(parts, 1)


def _join(parts: Any) -> Any:
    return _joined(parts)


substitute(np.array, np.asarray, when=lambda a: is_sequence(a) and bool(array_type(a)))(
    lambda a: as_array(a)
)
substitute(np.array, when=lambda a: is_array(a))(lambda a: a.copy())
substitute(np.concatenate, when=lambda parts: _are_vectors(parts) or _is_list_of(parts))(_join)
substitute(np.hstack, np.r_.__getitem__, when=lambda parts: _are_vectors(parts, True))(_join)
substitute(np.vstack, when=lambda parts: _is_list_of(parts, 2))(_join)
substitute(np.vstack, np.stack, when=lambda parts: _are_vectors(parts))(lambda a: as_array(a))
substitute(np.column_stack, np.c_.__getitem__, when=lambda parts: _are_vectors(parts))(
    lambda parts: as_array(parts).T.copy()
)
substitute(np.c_.__getitem__, when=lambda parts: isinstance(parts, types.BaseTuple))(
    lambda parts: np.column_stack(parts)
)
substitute(abs, when=lambda x: isinstance(x, types.Array))(lambda x: np.abs(x))


@substitute(np.squeeze, "squeeze", when=lambda a: is_array(a, 1, 2))
def _(a: Any) -> Any:
    """The number of dimensions must be known in advance, so this is the usual result or none."""
    if a.size == 1 or (a.ndim == 2 and min(a.shape) != 1):
        raise OnlyInPython
    return a.ravel()


def _in_blocks(rows: Any) -> Any:
    """`calls` has made tuples of the lists, whose arrays may differ in type."""
    return np.block([list(row) if type(row) is tuple else row for row in rows])


def _are_blocks(rows: Any) -> bool:
    parts = [part for row in _items(rows) or [] for part in _items(row) or [row]]
    return any(is_floats(part, 2) for part in parts) and all(map(is_array, parts))


_blocks = objects.in_python(_in_blocks, types.float64[:, ::1])
substitute(np.block, when=_are_blocks)(lambda rows: _blocks((rows,)))


def _is_bound(kind: Any) -> bool:
    return is_real(kind) or is_array(kind)


@substitute(np.clip, "clip", when=lambda a, low, high: all(map(_is_bound, (a, low, high))))
def _(a: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(a, low), high)


@substitute(itertools.product, when=lambda a, b: _is_vector(a) and _is_vector(b))
def _(a: Any, b: Any) -> Any:
    return [(x, y) for x in as_array(a) for y in as_array(b)]


@substitute(itertools.product, when=lambda a, b, c: all(map(_is_vector, (a, b, c))))
def _(a: Any, b: Any, c: Any) -> Any:
    return [(x, y, z) for x in as_array(a) for y in as_array(b) for z in as_array(c)]


@substitute(itertools.combinations, when=lambda iterable, r: _is_vector(iterable))
def _(iterable: Any, r: int) -> Any:
    if r != 2:
        raise OnlyInPython("only pairs from itertools.combinations are compiled")
    values = as_array(iterable)
    return [(values[i], later) for i in range(len(values)) for later in values[i + 1 :]]
