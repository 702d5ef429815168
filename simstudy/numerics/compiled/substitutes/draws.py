"""The draws that Numba lacks for a `Generator`, and the usual ones of `np.random` itself.

They follow NumPy's algorithms step by step on NumPy's own state, so the numbers are the same.
"""

import functools
import math
import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from simstudy.core.adapters.for_numpy import (
    BITS_BEFORE_SPARE,
    FLAG_BEFORE_SPARE,
    GLOBAL_GENERATOR,
    spare_offset,
)
from simstudy.core.arrays import Floats
from simstudy.numerics.compiled import objects, rows
from simstudy.numerics.compiled.substitutes.table import (
    is_array,
    is_none,
    is_real,
    is_whole,
    substitute,
)
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine

_PROBABILITY_TOLERANCE = math.sqrt(sys.float_info.epsilon)  # as in NumPy
_COVARIANCE_TOLERANCE = 1e-8  # as in NumPy
_WORD, _INT, _FLOAT = ir.IntType(64), ir.IntType(32), ir.DoubleType()


class _TheGlobal(list[Any]):
    """Holds NumPy's global generator: that of whichever process unpickles it."""

    def __init__(self) -> None:
        super().__init__([GLOBAL_GENERATOR])

    def __reduce__(self) -> Any:
        return _TheGlobal, ()


@intrinsic
def global_state(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = objects.Emitter(context, builder)
        held, holder = (
            context.make_helper(builder, signature.return_type),
            python.constant(_TheGlobal()),
        )
        held.address = python.api.list_getitem(holder, _WORD(0))
        python.release(holder)
        return held._getvalue()

    return objects.RandomState()(), emit


def _field(context: Any, builder: Any, state: Any, before_spare: int, kind: Any) -> Any:
    address = context.make_helper(builder, objects.RandomState(), state).address
    offset = _WORD((spare_offset() or 0) - before_spare)
    return builder.bitcast(builder.gep(address, [offset]), kind.as_pointer())


def _next(name: str, kind: Any) -> Any:
    @intrinsic
    def draw(typing: Any, state: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            words = builder.load(
                _field(context, builder, values[0], BITS_BEFORE_SPARE, _WORD.as_pointer())
            )
            address = builder.load(builder.gep(words, [_WORD(rows.BITGEN_FIELDS.index(name))]))
            function = ir.FunctionType(context.get_value_type(kind), [_WORD]).as_pointer()
            return builder.call(builder.inttoptr(address, function), [builder.load(words)])

        return kind(state), emit

    return draw


_next_double = _next("fnptr_next_double", types.float64)
_next_uint32 = _next("fnptr_next_uint32", types.uint32)


@intrinsic
def _swap_spare(typing: Any, state: Any, has_spare: Any, spare: Any) -> Any:
    """Set the flag and the spare normal, and give what they were."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = [
            _field(context, builder, values[0], *each)
            for each in ((FLAG_BEFORE_SPARE, _INT), (0, _FLOAT))
        ]
        before = [builder.load(field) for field in fields]
        for field, value in zip(fields, values[1:], strict=True):
            builder.store(value, field)
        return context.make_tuple(builder, signature.return_type, before)

    return types.Tuple([types.int32, types.float64])(state, types.int32, types.float64), emit


@subroutine
def _normal(state: Any, loc: float, scale: float) -> float:
    """Marsaglia's polar method."""
    has_spare, z = _swap_spare(state, 0, 0.0)
    while not has_spare:
        x, y = 2 * _next_double(state) - 1, 2 * _next_double(state) - 1
        square = x * x + y * y
        if 0 < square < 1:
            factor = math.sqrt(-2 * math.log(square) / square)
            _swap_spare(state, 1, factor * x)
            return loc + scale * (factor * y)
    return loc + scale * z


@subroutine
def _uniform(state: Any, low: float, width: float) -> float:
    return low + width * _next_double(state)


@subroutine
def _integer(state: Any, low: int, largest: int) -> int:
    """From low to low + largest, by rejecting masked bits."""
    mask = largest
    for shift in (1, 2, 4, 8, 16):
        mask |= mask >> shift
    while largest:
        value = _next_uint32(state) & mask
        if value <= largest:
            return low + value
    return low


def _repeated(draw: Any, state: Any, a: Any, b: Any, size: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_repeated, strict=False)
def _(draw: Any, state: Any, a: Any, b: Any, size: Any) -> Any:
    def several(draw: Any, state: Any, a: Any, b: Any, size: Any) -> Any:
        values = np.full(size, a)
        flat = values.ravel()
        for i in range(len(flat)):
            flat[i] = draw(state, a, b)
        return values

    is_one = is_none(size) or size == types.Tuple(())
    return (lambda draw, state, a, b, size: draw(state, a, b)) if is_one else several


def _is_state(kind: Any) -> bool:
    return isinstance(kind, objects.RandomState) and spare_offset() is not None


def _is_size(kind: Any) -> bool:
    return is_none(kind) or is_whole(*(kind if isinstance(kind, types.BaseTuple) else [kind]))


def _takes_size(state: Any, size: Any = None) -> bool:
    return _is_state(state) and _is_size(size)


def _takes_shape(state: Any, *shape: Any) -> bool:
    return _is_state(state) and is_whole(*shape)


@substitute("random", "random_sample", when=_takes_size)
def _(state: Any, size: Any = None) -> Any:
    return _repeated(_uniform, state, 0.0, 1.0, size)


@substitute("standard_normal", when=_takes_size)
def _(state: Any, size: Any = None) -> Any:
    return _repeated(_normal, state, 0.0, 1.0, size)


substitute("rand", when=_takes_shape)(
    lambda state, *size: _repeated(_uniform, state, 0.0, 1.0, size)
)
substitute("randn", when=_takes_shape)(
    lambda state, *size: _repeated(_normal, state, 0.0, 1.0, size)
)


@substitute(
    "normal", when=lambda s, loc=0, scale=1, size=None: _takes_size(s, size) and is_real(loc, scale)
)
def _(state: Any, loc: float = 0.0, scale: float = 1.0, size: Any = None) -> Any:
    if not scale >= 0:
        raise OnlyInPython
    return _repeated(_normal, state, float(loc), float(scale), size)


@substitute(
    "uniform", when=lambda s, low=0, high=1, size=None: _takes_size(s, size) and is_real(low, high)
)
def _(state: Any, low: float = 0.0, high: float = 1.0, size: Any = None) -> Any:
    if not math.isfinite(high - low):
        raise OnlyInPython
    return _repeated(_uniform, state, float(low), float(high - low), size)


def _takes_bounds(rng: Any, low: Any, high: Any = None, size: Any = None) -> bool:
    is_generator = rng == rows.GENERATOR or _is_state(rng)
    return is_generator and is_whole(low) and (is_none(high) or is_whole(high)) and _is_size(size)


def _integers(rng: Any, low: int, high: int, size: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_integers, strict=False)
def _(rng: Any, low: Any, high: Any, size: Any) -> Any:
    def of_state(rng: Any, low: int, high: int, size: Any) -> Any:
        if not 0 < high - low <= 2**32:
            raise OnlyInPython
        return _repeated(_integer, rng, np.int64(low), high - low - 1, size)

    if rng != rows.GENERATOR:
        return of_state
    if is_none(size):
        return lambda rng, low, high, size: rng.integers(low, high)
    return lambda rng, low, high, size: rng.integers(low, high, size)


def _between(rng: Any, low: int, high: Any = None, size: Any = None) -> Any:
    return _integers(rng, 0, low, size) if high is None else _integers(rng, low, high, size)


substitute(
    "integers", when=lambda rng, *a, **k: rng == rows.GENERATOR and _takes_bounds(rng, *a, **k)
)(_between)
substitute("randint", when=lambda rng, *a, **k: _is_state(rng) and _takes_bounds(rng, *a, **k))(
    _between
)


def _standard(rng: Any, size: Any, normal: bool) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_standard, strict=False)
def _(rng: Any, size: Any, normal: Any) -> Any:
    """Standard normal or uniform draws from either kind of generator."""
    if rng == rows.GENERATOR:
        return lambda rng, size, normal: rng.standard_normal(size) if normal else rng.random(size)
    return lambda rng, size, normal: (
        _repeated(_normal, rng, 0.0, 1.0, size)
        if normal
        else _repeated(_uniform, rng, 0.0, 1.0, size)
    )


def _population(a: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_population, strict=False)
def _(a: Any) -> Any:
    return (lambda a: np.arange(a)) if is_whole(a) else (lambda a: a)


def _can_choose(rng: Any, a: Any, size: Any = None, *, p: Any = None) -> bool:
    is_population = is_whole(a) or is_array(a, 1)
    return _takes_bounds(rng, 0, None, size) and is_population and (is_none(p) or is_array(p, 1))


def _chosen(rng: Any, values: Any, size: Any, p: Any) -> Any:
    raise NotImplementedError("for compiled code only")


@overload(_chosen, strict=False)
def _(rng: Any, values: Any, size: Any, p: Any) -> Any:
    def by_chances(rng: Any, values: Any, size: Any, p: Any) -> Any:
        cumulative = np.cumsum(p)
        if len(p) != len(values) or not (
            p.min() >= 0 and abs(cumulative[-1] - 1) <= _PROBABILITY_TOLERANCE
        ):
            raise OnlyInPython
        uniform = _standard(rng, size, False)
        return values[np.searchsorted(cumulative / cumulative[-1], uniform, side="right")]

    if is_none(p):
        return lambda rng, values, size, p: values[_integers(rng, 0, len(values), size)]
    return by_chances


@substitute("choice", when=_can_choose)
def _(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
    return _chosen(rng, _population(a), size, p)


@functools.lru_cache(maxsize=64)
def _root_of(covariance: bytes, k: int, is_state: bool) -> Floats:
    matrix = np.frombuffer(covariance).reshape(k, k)
    u, s, vh = np.linalg.svd(matrix)
    if not np.allclose((vh.T * s) @ vh, matrix, _COVARIANCE_TOLERANCE, _COVARIANCE_TOLERANCE):
        raise OnlyInPython
    return np.sqrt(s)[:, None] * vh if is_state else (u * np.sqrt(s)).T


def _root(covariance: Any, is_state: bool) -> Floats:
    """NumPy's own factor, which is not the same for its two kinds of generator."""
    return _root_of(covariance.astype(float).tobytes(), len(covariance), is_state)


_factor = objects.in_python(_root, types.float64[:, :])


@subroutine(boundscheck=True)
def _correlated(rng: Any, mean: Any, cov: Any, count: int, is_state: bool) -> Floats:
    k = len(mean)
    if cov.shape != (k, k):
        raise OnlyInPython
    root, z, draws = (
        _factor((cov, is_state)),
        _standard(rng, (count, k), True),
        np.zeros((count, k)),
    )
    for t in range(count):
        for j in range(k):
            for i in range(k):
                draws[t, j] += z[t, i] * root[i, j]
            draws[t, j] += mean[j]
    return draws


def _for_correlated(is_kind: Any, is_state: bool) -> None:
    def is_law(rng: Any, mean: Any, cov: Any) -> bool:
        return is_kind(rng) and is_array(mean, 1) and is_array(cov, 2)

    one = substitute("multivariate_normal", when=is_law)
    one(lambda rng, mean, cov: _correlated(rng, mean, cov, 1, is_state)[0])
    several = substitute(
        "multivariate_normal",
        when=lambda rng, mean, cov, size: is_law(rng, mean, cov) and is_whole(size),
    )
    several(lambda rng, mean, cov, size: _correlated(rng, mean, cov, size, is_state))


_for_correlated(lambda rng: rng == rows.GENERATOR, False)
_for_correlated(_is_state, True)
