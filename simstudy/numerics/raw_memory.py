"""What compiled code cannot say in Python about an array's memory.

In a small regression, copying the data and counting references would take longer than the fit.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import cgutils, errors
from simstudy.numerics.lanes import _Lanes

LINE = 8
"""The floats in a cache line."""

_FLOAT, _INDEX, _SIZE = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_FLOAT, LINE)


@intrinsic
def borrowed(typing: Any, array: Any) -> Any:
    """The array without a claim on its memory, which the caller keeps alive."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_helper(builder, array, values[0])
        view.meminfo, view.parent = view.meminfo.type(None), view.parent.type(None)
        return view._getvalue()

    return array(array), emit


def finder(words: Sequence[str]) -> Any:
    """For compiled code: `f(text)` is the position of text among these ASCII words, or -1.

    Numba's own comparison of strings is slow, both to compile and to run.
    """

    @intrinsic
    def find(typing: Any, text: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = context.make_helper(builder, types.unicode_type, values[0])
            position = cgutils.alloca_once(builder, _SIZE)
            builder.store(_SIZE(-1), position)
            for i, word in enumerate(words):
                bits = ir.IntType(8 * len(word))
                letters = bits(int.from_bytes(word.encode("ascii"), sys.byteorder))
                as_long = builder.icmp_signed("==", given.length, _SIZE(len(word)))
                narrow = builder.icmp_signed("==", given.kind, _INDEX(1))  # a byte for each letter
                with builder.if_then(builder.and_(as_long, narrow)):
                    found = builder.load(builder.bitcast(given.data, bits.as_pointer()), align=1)
                    with builder.if_then(builder.icmp_unsigned("==", found, letters)):
                        builder.store(_SIZE(i), position)
            return builder.load(position)

        return types.int64(types.unicode_type), emit

    return find


@intrinsic
def never_inline(typing: Any) -> Any:
    """In a loop that many others call. LLVM would copy and unroll it again in each of them."""
    return types.none(), _keep_apart


@intrinsic
def short_loops(typing: Any) -> Any:
    """In a function whose loops run over a few regressors, or seldom run at all.

    LLVM would unroll and vectorise each, which takes long to compile and slows a loop of few steps.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("optsize")
        return _keep_apart(context, builder)

    return types.none(), emit


def _keep_apart(context: Any, builder: Any, *_: Any) -> Any:
    builder.function.attributes.discard("alwaysinline")  # which a caller may have passed on
    builder.function.attributes.add("noinline")
    return context.get_dummy_value()


@intrinsic
def aligned_rows(typing: Any, count: Any, length: Any) -> Any:
    """`np.empty((count, length))`, starting on a cache line."""
    kind = types.float64[:, ::1]

    def emit(context: Any, builder: Any, signature: Any, shape: Any) -> Any:
        strides = [builder.mul(shape[1], _SIZE(8)), _SIZE(8)]
        size = builder.mul(shape[0], strides[0])
        owner = context.nrt.meminfo_alloc_aligned(builder, size, 8 * LINE)
        start = builder.bitcast(context.nrt.meminfo_data(builder, owner), _FLOAT.as_pointer())
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array, data=start, shape=list(shape), strides=strides, itemsize=_SIZE(8), meminfo=owner
        )
        return array._getvalue()

    return kind(types.int64, types.int64), emit


@intrinsic(prefer_literal=True)
def transpose_tile(
    typing: Any, data: Any, t: Any, column: Any, rows: Any, row: Any, width: Any
) -> Any:
    """`rows[row : row + width, t : t + LINE] = data[t : t + LINE, column : column + width].T`.

    It is unchecked. Both arrays must hold floats, side by side along their last axis, and the width
    must be the constant 2 or 4.
    """
    count = width.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, t, column, target, row, _ = values

        def vectors(kind: Any, value: Any, corner: list[Any], down: int, along: int) -> list[Any]:
            array = context.make_array(kind)(context, builder, value)
            first = cgutils.get_item_pointer(context, builder, kind, array, corner)
            start = builder.bitcast(first, cgutils.voidptr_t)
            step = builder.extract_value(array.strides, 0)
            starts = (builder.gep(start, [builder.mul(step, _SIZE(i))]) for i in range(down))
            return [builder.bitcast(s, ir.VectorType(_FLOAT, along).as_pointer()) for s in starts]

        def joined(parts: list[Any]) -> Any:
            if (half := len(parts) // 2) == 0:
                return parts[0]
            left, right = joined(parts[:half]), joined(parts[half:])
            return _pick(builder, left, right, [*range(2 * left.type.count)])

        places, lines = (
            vectors(data, source, [t, column], LINE, count),
            vectors(rows, target, [row, t], count, LINE),
        )
        times, each = [builder.load(place, align=1) for place in places], 2 * LINE // count
        groups = [times[i : i + each] for i in range(0, LINE, each)]
        halves = [(joined(group[::2]), joined(group[1::2])) for group in groups]
        # Two times are put side by side first, and then these pairs: processors do each in a step.
        for side in range(2):
            order = [i + side + offset for i in range(0, LINE, 2) for offset in (0, LINE)]
            pairs = [_pick(builder, even, odd, order) for even, odd in halves]
            for j in range(0, count, 2):
                order = [
                    i + j + offset for i in range(0, LINE * len(pairs), count) for offset in (0, 1)
                ]
                builder.store(_pick(builder, pairs[0], pairs[-1], order), lines[j + side], align=8)
        return context.get_dummy_value()

    return types.none(data, types.int64, types.int64, rows, types.int64, width), emit


@intrinsic
def adjacent(typing: Any, vector: Any) -> Any:
    """A borrowed vector whose items the caller knows to lie side by side, for faster loops."""
    kind = vector.copy(layout="C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_helper(builder, kind, values[0])
        view.meminfo, view.parent = view.meminfo.type(None), view.parent.type(None)
        return view._getvalue()

    return kind(vector), emit


def arrays_in(kind: Any) -> list[Any]:
    """The types in a tuple, at any depth; or this one."""
    is_tuple = isinstance(kind, types.BaseTuple)
    return [each for part in kind for each in arrays_in(part)] if is_tuple else [kind]


@intrinsic
def as_tables(typing: Any, data: Any) -> Any:
    """A flat tuple of the arrays in the data, borrowed, each with two axes and no known layout.

    Code that takes these is compiled once for each dtype, and not for each form of the data.
    """
    given = arrays_in(data)
    if not all(isinstance(each, types.Array) and each.ndim in (1, 2) for each in given):
        return None
    kinds = types.Tuple([types.Array(each.dtype, 2, "A", readonly=True) for each in given])

    def tables(context: Any, builder: Any, kind: Any, value: Any) -> Iterator[Any]:
        if isinstance(kind, types.BaseTuple):
            for part in zip(kind, cgutils.unpack_tuple(builder, value), strict=True):
                yield from tables(context, builder, *part)
            return
        array = context.make_array(kind)(context, builder, value)
        table = context.make_array(kind.copy(ndim=2, layout="A"))(context, builder)
        shape = [*cgutils.unpack_tuple(builder, array.shape), _SIZE(1)][:2]
        strides = [*cgutils.unpack_tuple(builder, array.strides), array.itemsize][:2]
        memory = {"data": array.data, "meminfo": None, "itemsize": array.itemsize}
        context.populate_array(table, shape=shape, strides=strides, **memory)
        yield table._getvalue()

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, kinds, [*tables(context, builder, data, values[0])])

    return kinds(data), emit


@intrinsic
def holds_floats(typing: Any, array: Any) -> Any:
    """Whether its dtype is float64."""
    return types.boolean(array), lambda *_: ir.IntType(1)(array.dtype == types.float64)


@intrinsic
def flat(typing: Any, rows: Any) -> Any:
    """A borrowed `rows.ravel()`, for rows of floats that lie one after another."""
    kind = types.float64[::1]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = context.make_array(rows)(context, builder, values[0])
        vector = context.make_array(kind)(context, builder)
        memory = {"data": given.data, "meminfo": None, "itemsize": _SIZE(8)}
        context.populate_array(vector, shape=[given.nitems], strides=[_SIZE(8)], **memory)
        return vector._getvalue()

    return kind(types.float64[:, ::1]), emit


@intrinsic
def as_one_row(typing: Any, x: Any) -> Any:
    """`x[None]`, which Numba would no longer know to lie side by side."""
    kind = types.float64[:, ::1]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = context.make_array(x)(context, builder, values[0])
        row, n = context.make_array(kind)(context, builder), given.nitems
        strides = [builder.mul(n, _SIZE(8)), _SIZE(8)]
        memory = {"data": given.data, "meminfo": given.meminfo, "itemsize": _SIZE(8)}
        context.populate_array(row, shape=[_SIZE(1), n], strides=strides, **memory)
        context.nrt.incref(builder, x, values[0])
        return row._getvalue()

    return kind(_of_floats(x)), emit


@intrinsic
def line_at(typing: Any, x: Any, t: Any, stop: Any = None) -> Any:
    """`x[t : t + LINE]` as lanes, unchecked. Zeros stand for any items from `stop` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _line_address(context, builder, x, *values[:2])
        if not isinstance(stop, types.Integer):
            return builder.load(address, align=8)
        places = ir.VectorType(_SIZE, LINE)
        count = builder.insert_element(places(None), builder.sub(values[2], values[1]), _INDEX(0))
        wanted = builder.icmp_signed(
            "<", places([*range(LINE)]), _pick(builder, count, count, [0] * LINE)
        )
        operands = address, _INDEX(8), wanted, _VECTOR(None)
        kind = ir.FunctionType(_VECTOR, [operand.type for operand in operands])
        load = cgutils.get_or_insert_function(builder.module, kind, f"llvm.masked.load.v{LINE}f64")
        return builder.call(load, operands)

    last = types.int64 if isinstance(stop, types.Integer) else types.none
    return _Lanes(LINE)(_of_floats(x), types.int64, last), emit


@intrinsic
def store_line(typing: Any, x: Any, t: Any, lanes: Any) -> Any:
    """`x[t : t + LINE] = lanes`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _line_address(context, builder, x, *values[:2]), align=8)
        return context.get_dummy_value()

    return types.none(_of_floats(x), types.int64, lanes), emit


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """The line 0, 1, 2 and so on."""
    return _Lanes(LINE)(), lambda *_: _VECTOR([*map(float, range(LINE))])


@intrinsic
def line_sum(typing: Any, lanes: Any) -> Any:
    """The sum of a line, by adding its halves until one float is left."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        line = values[0]
        while half := line.type.count // 2:
            parts = (_pick(builder, line, line, [*range(i, i + half)]) for i in (0, half))
            line = builder.fadd(*parts)
        return builder.extract_element(line, _INDEX(0))

    return types.float64(lanes), emit


@intrinsic
def running_sums(typing: Any, lanes: Any) -> Any:
    """The partial sums of a line, from three additions, and the last of them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        line = values[0]
        # Adding -0.0 changes nothing. For 0.0, LLVM picks an instruction that is slow on AMD.
        nothing = _VECTOR([-0.0] * LINE)
        for half in 1, 2, 4:  # the later half of each group gains the total of its earlier half
            places = [i // half * half - 1 if i & half else LINE + i for i in range(LINE)]
            line = builder.fadd(line, _pick(builder, line, nothing, places))
        last = builder.extract_element(line, _INDEX(LINE - 1))
        return context.make_tuple(builder, signature.return_type, (line, last))

    return types.Tuple((lanes, types.float64))(lanes), emit


def _of_floats(x: Any) -> Any:
    if (x.dtype, x.ndim) != (types.float64, 1) or x.layout == "A":
        raise errors.TypingError(f"a line needs floats that lie side by side, not {x}")
    return x


def _line_address(context: Any, builder: Any, kind: Any, x: Any, t: Any) -> Any:
    start = context.make_array(kind)(context, builder, x).data
    return builder.bitcast(builder.gep(start, [t]), _VECTOR.as_pointer())


def _pick(builder: Any, left: Any, right: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, len(places))(places))
