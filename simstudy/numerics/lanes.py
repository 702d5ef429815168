"""Vectors of floats for kernels, so that many recursions run side by side in registers.

One recursion is a chain of dependent operations, which leaves most of a processor idle. `Lanes`
is a fixed number of floats with the usual arithmetic, which LLVM spreads over whatever vector
registers the machine has. Every lane gets the same operations, each rounded as IEEE 754 says, so no
result depends on its lane or on the processor.

A `Table` is an array of them: `table[row]` is a vector, and `table[row, i]` is the float that
lies `i` places from the start of that row. Only kernels can use either.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from simstudy.core.adapters.for_numba import cgutils, codegen
from simstudy.numerics.compiling import subroutine

borrowing = functools.partial(subroutine, _nrt=False)
"""For a subroutine that neither makes nor returns an array or table.

It is spared counting references to its arguments, which would take longer than a short series.
"""
inlined = subroutine(forceinline=True, _nrt=False)
"""The same for the hottest code, which is also spared the call, so that constants fold."""

Lanes = Any
Mask = Any
"""What comparing lanes gives: a boolean for each."""
Table = Any

_FLOAT, _BIT, _INDEX, _BITS = ir.DoubleType(), ir.IntType(1), ir.IntType(32), ir.IntType(64)
_CACHE_LINE = 64


def has_wide_registers() -> bool:
    """Whether Numba compiles for AVX-512, whose registers hold four times the floats of others."""
    given = config.CPU_FEATURES
    return "+avx512f" in (codegen.get_host_cpu_features() if given is None else given)


class _Sized(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class _Lanes(_Sized):
    pass


class _Mask(_Sized):
    pass


class _Table(_Sized):
    """A row holds `stride` floats, of which a vector takes the first `width`."""

    def __init__(self, width: int, stride: int | None = None) -> None:
        self.width, self.stride = width, stride or width
        types.Type.__init__(self, f"_Table{width}of{self.stride}")


@register_model(_Lanes)
@register_model(_Mask)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Sized) -> None:
        element = _BIT if isinstance(kind, _Mask) else _FLOAT
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


@register_model(_Table)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Table) -> None:
        owner, floats = types.MemInfoPointer(types.voidptr), types.CPointer(types.float64)
        super().__init__(manager, kind, [("owner", owner), ("floats", floats)])


def _common(*kinds: Any) -> Any:
    """The type of a result: lanes if any operand is, and otherwise a float."""
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), types.float64)


def _convert(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    """The value as the target type; a number goes to every lane."""
    if isinstance(kind, _Sized):
        return value
    value = context.cast(builder, value, kind, types.float64)
    if not isinstance(target, _Sized):
        return value
    blank = ir.VectorType(_FLOAT, target.width)(ir.Undefined)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, target.width)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    target = _common(*signature.args)
    pairs = zip(values, signature.args, strict=True)
    return [_convert(context, builder, value, kind, target) for value, kind in pairs]


def _define(operation: Any, emit: Callable[..., Any], takes: type, gives: type) -> None:
    """Give a binary operator its meaning for two vectors, or for a vector and a number."""

    @type_callable(operation)
    def typing(context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            widths = {kind.width for kind in (left, right) if isinstance(kind, takes)}  # type: ignore[attr-defined]
            return gives(*widths) if len(widths) == 1 else None

        return result

    @lower_builtin(operation, takes, takes)
    @lower_builtin(operation, takes, types.Number)
    @lower_builtin(operation, types.Number, takes)
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, values))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(
            getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction), _Lanes, _Lanes
        )
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _comparison(_symbol), _Lanes, _Mask)
_define(operator.and_, ir.IRBuilder.and_, _Mask, _Mask)
_define(operator.or_, ir.IRBuilder.or_, _Mask, _Mask)


@type_callable(operator.neg)
def _type_negation(context: Any) -> Any:
    return lambda kind: kind if isinstance(kind, _Lanes) else None


@lower_builtin(operator.neg, _Lanes)
def _negate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.fneg(values[0])


@intrinsic(prefer_literal=True)
def broadcast(typing: Any, value: Any, width: Any) -> Any:
    """`broadcast(value, width)`: the number in every lane. The width must be a constant."""
    lanes = _Lanes(width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], value, lanes)

    return lanes(value, width), emit


def _calling(name: str) -> Callable[..., Any]:
    """Code that calls one of LLVM's own functions, on lanes or floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, operands = signature.return_type, _operands(context, builder, signature, values)
        suffix = f"v{result.width}f64" if isinstance(result, _Lanes) else "f64"
        kind = ir.FunctionType(operands[0].type, [operands[0].type] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
        return builder.call(function, operands)

    return emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` for lanes or floats, rounded once.

    A processor without that instruction gets the same bits from the C library, far more slowly.
    """
    return _common(a, b, c)(a, b, c), _calling("fma")


@intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    """The square root of lanes or a float."""
    return _common(x)(x), _calling("sqrt")


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`where(mask, chosen, otherwise)`, as in NumPy, for lanes or floats."""
    result = _Lanes(mask.width) if isinstance(mask, _Mask) else types.float64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = (
            _convert(context, builder, values[i], signature.args[i], result) for i in (1, 2)
        )
        return builder.select(values[0], first, second)

    return result(mask, chosen, otherwise), emit


@intrinsic
def as_set(typing: Any, mask: Any) -> Any:
    """The lanes in which a mask holds, as the bits of an integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), _BITS)

    return types.int64(mask), emit


@intrinsic
def take_first(typing: Any, members: Any) -> Any:
    """The first of a set of lanes that is not empty, and the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rest = builder.and_(values[0], builder.sub(values[0], _BITS(1)))
        first = builder.cttz(values[0], _BIT(1))
        return context.make_tuple(builder, signature.return_type, (first, rest))

    return types.UniTuple(types.int64, 2)(types.int64), emit


@inlined
def any_lane(mask: Mask) -> bool:
    return as_set(mask) != 0


@intrinsic
def split_exponent(typing: Any, lanes: Any) -> Any:
    """The fraction from 1 to 2 and the power of two of a magnitude, for lanes or a float."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = values[0].type
        integers = ir.VectorType(_BITS, lanes.width) if isinstance(lanes, _Lanes) else _BITS

        def field(bits: Any, mask: int, exponent: int) -> Any:
            kept = builder.and_(bits, integers(mask))
            return builder.bitcast(builder.or_(kept, integers((1023 + exponent) << 52)), floats)

        bits = builder.bitcast(values[0], integers)
        shifted_power = field(builder.lshr(bits, integers(52)), 0x7FF, 52)
        parts = field(bits, 2**52 - 1, 0), builder.fsub(shifted_power, floats(2.0**52 + 1023))
        return context.make_tuple(builder, signature.return_type, parts)

    kind = _common(lanes)
    return types.UniTuple(kind, 2)(kind), emit


def _zeroed_table(
    context: Any, builder: Any, kind: _Table, owner: Any, start: Any, size: Any
) -> Any:
    table = cgutils.create_struct_proxy(kind)(context, builder)
    table.floats = builder.bitcast(start, _FLOAT.as_pointer())
    if owner is not None:
        table.owner = owner
    cgutils.memset(builder, start, size, 0)
    return table._getvalue()


@intrinsic(prefer_literal=True)
def new_table(typing: Any, rows: Any, width: Any) -> Any:
    """`new_table(rows, width)`: zeros. The width must be a constant."""
    kind = _Table(width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        size = builder.mul(values[0], _BITS(8 * kind.width))
        owner = context.nrt.meminfo_alloc_aligned(builder, size, _CACHE_LINE)
        start = context.nrt.meminfo_data(builder, owner)
        return _zeroed_table(context, builder, kind, owner, start, size)

    return kind(types.int64, width), emit


@intrinsic(prefer_literal=True)
def local_table(typing: Any, rows: Any, width: Any) -> Any:
    """A table of constant size that can live in registers, and ends with the calling function."""
    kind = _Table(width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = ir.ArrayType(ir.VectorType(_FLOAT, kind.width), rows.literal_value)
        start = builder.bitcast(cgutils.alloca_once(builder, vectors), cgutils.voidptr_t)
        size = _BITS(8 * kind.width * rows.literal_value)
        return _zeroed_table(context, builder, kind, None, start, size)

    return kind(rows, width), emit


@intrinsic(prefer_literal=True)
def some_lanes(typing: Any, table: Any, first: Any, width: Any) -> Any:
    """`some_lanes(table, first, width)`: a view of that many lanes. The width must be a constant.

    A loop that holds more vectors than the registers can is quicker on a few lanes at a time.
    """
    kind = _Table(width.literal_value, table.stride)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = cgutils.create_struct_proxy(table)(context, builder, value=values[0])
        view = cgutils.create_struct_proxy(kind)(context, builder)
        view.floats = builder.gep(whole.floats, [values[1]])
        return view._getvalue()

    return kind(table, types.int64, width), emit


def _item(table: _Table, index: Any) -> Any:
    return _Lanes(table.width) if isinstance(index, types.Integer) else types.float64


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, index = signature.args[:2]
    if isinstance(index, types.Integer):
        row, place = context.cast(builder, values[1], index, types.int64), _BITS(0)
    else:
        pair = context.cast(builder, values[1], index, types.UniTuple(types.int64, 2))
        row, place = cgutils.unpack_tuple(builder, pair)
    floats = cgutils.create_struct_proxy(table)(context, builder, value=values[0]).floats
    address = builder.gep(floats, [builder.add(builder.mul(row, _BITS(table.stride)), place)])
    return builder.bitcast(address, context.get_value_type(_item(table, index)).as_pointer())


@type_callable(operator.getitem)
def _type_load(context: Any) -> Any:
    return lambda table, index: _item(table, index) if isinstance(table, _Table) else None


@lower_builtin(operator.getitem, _Table, types.Any)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=8)


@type_callable(operator.setitem)
def _type_store(context: Any) -> Any:
    return lambda table, index, value: types.none if isinstance(table, _Table) else None


@lower_builtin(operator.setitem, _Table, types.Any, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, index, kind = signature.args
    value = _convert(context, builder, values[2], kind, _item(table, index))
    builder.store(value, _address(context, builder, signature, values), align=8)
    return context.get_dummy_value()
