"""The machine code that writes a batch's results as `records`."""

from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.extending import intrinsic, models, register_model

from simstudy.core.adapters.for_numba import cgutils, ir, register_pass
from simstudy.numerics.compiled import records
from simstudy.numerics.compiled.objects import Emitter
from simstudy.numerics.compiled.rewriting import Rewriter, assigned_by, is_op

_WORD, _BYTE = llvm.IntType(64), llvm.IntType(8)
_PACKED = (types.float64, types.int64, types.boolean)


class Fields(types.Type):
    """A dict that is not made yet: these names, and a tuple of their values."""

    def __init__(self, names: tuple[str, ...], values: Any) -> None:
        self.names, self.values = names, values
        super().__init__(f"fields({names}, {values})")

    def unify(self, context: Any, other: Any) -> Any:
        """While types are inferred, a sum that starts from 0 is first taken for an integer."""
        if not isinstance(other, Fields) or other.names != self.names:
            return None
        both = [context.unify_pairs(*pair) for pair in zip(self.values, other.values, strict=True)]
        return None if None in both else Fields(self.names, types.Tuple(both))


@register_model(Fields)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Fields) -> None:
        super().__init__(manager, kind, [("values", kind.values)])


@register_pass(mutates_CFG=False, analysis_only=False)
class ReturnFields(Rewriter):
    """Puts `Fields` for a dict that is written out in a function's only return statement."""

    _name = "simstudy_return_fields"

    def run(self) -> None:
        casts = [node for node in map(assigned_by, self.statements()) if is_op(node, "cast")]
        if len(casts) != 1 or not casts[0].value.is_temp:
            return
        self.display, *others = self.code._definitions[casts[0].value.name]
        if others or not is_op(self.display, "build_map"):
            return
        keys = [self.definition(key) for key, _ in self.display.items]
        self.names: Any = tuple(key.value if isinstance(key, ir.Const) else None for key in keys)
        distinct = len(set(self.names) - {"failure"}) == len(keys)
        if distinct and set(map(type, self.names)) == {str}:
            self.state.returns_fields = True
            super().run()

    def rewrite(self, statement: Any) -> Any:
        if assigned_by(statement) is self.display:
            values = self.tuple_of(value for _, value in self.display.items)
            statement.value = self.call(_fields_named(self.names), values)


def _fields_named(names: tuple[str, ...]) -> Any:
    @intrinsic
    def fields(typing: Any, values: Any) -> Any:
        kind = Fields(names, types.Tuple([*map(types.unliteral, values)]))

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            made = context.make_helper(builder, kind)
            made.values = given[0]
            context.nrt.incref(builder, kind.values, given[0])
            return made._getvalue()

        return kind(kind.values), emit

    return fields


def append(
    context: Any, builder: Any, results: Any, kind: Fields, item: Any, in_batch: Any
) -> None:
    """Add the fields to a Python list: in a batch as a record if they allow, and else as a dict."""
    python = Emitter(context, builder)
    values = cgutils.unpack_tuple(builder, context.make_helper(builder, kind, item).values)
    fields = list(zip(kind.names, kind.values, values, strict=True))

    def add(write: Any) -> None:
        result = write(python, fields)
        python.api.list_append(results, result)
        python.release(result)

    if all(getattr(each, "dtype", each) in _PACKED and _is_plain(each) for each in kind.values):
        with builder.if_else(cgutils.is_not_null(builder, in_batch)) as (batch, alone):
            with batch:
                add(_record)
            with alone:
                add(_dict)
    else:
        add(_dict)


def _is_plain(kind: Any) -> bool:
    return kind in _PACKED or (type(kind) is types.Array and kind.ndim > 0)


def _dict(python: Emitter, fields: list[Any]) -> Any:
    made = python.checked(python.api.dict_new())
    for name, kind, value in fields:
        item = python.constant(name), python.boxed(kind, value)
        python.api.dict_setitem(made, *item)
        python.release(*item)
    return made


def _record(python: Emitter, fields: list[Any]) -> Any:
    context, builder = python.context, python.builder
    described, shapes, sizes = [], [], []
    for name, kind, value in fields:
        dtype, size = np.dtype(getattr(kind, "dtype", kind).name), _WORD(records.WORD)
        described.append((name, dtype.name, getattr(kind, "ndim", 0)))
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            shapes += cgutils.unpack_tuple(builder, array.shape)
            size = builder.add(builder.mul(array.nitems, array.itemsize), _WORD(records.WORD - 1))
            size = builder.and_(size, _WORD(-records.WORD))
        sizes.append(size)
    head = records.head_of(described)
    offsets = [_WORD(len(head) + records.WORD * len(shapes))]
    for size in sizes:
        offsets.append(builder.add(offsets[-1], size))

    blank = python.api.bytes_from_string_and_size(cgutils.voidptr_t(None), offsets[-1])
    start = python.api.bytes_as_string(record := python.checked(blank))

    def store(kind: Any, value: Any, offset: Any) -> None:
        address = builder.bitcast(
            builder.gep(start, [offset]), context.get_data_type(kind).as_pointer()
        )
        context.pack_value(builder, kind, value, address)

    constant = context.insert_const_bytes(builder.module, head)
    cgutils.raw_memcpy(builder, start, constant, _WORD(len(head)), 1)
    for place, length in enumerate(shapes):
        store(types.int64, length, _WORD(len(head) + records.WORD * place))
    for (_, kind, value), offset in zip(fields, offsets, strict=False):
        if not isinstance(kind, types.Array):
            store(kind, value, offset)
            continue
        array, cursor = (
            context.make_array(kind)(context, builder, value),
            cgutils.alloca_once(builder, _WORD),
        )
        builder.store(offset, cursor)
        with cgutils.loop_nest(builder, cgutils.unpack_tuple(builder, array.shape), _WORD) as index:
            source = cgutils.get_item_pointer(context, builder, kind, array, index)
            store(
                kind.dtype, context.unpack_value(builder, kind.dtype, source), builder.load(cursor)
            )
            builder.store(
                builder.add(builder.load(cursor), _WORD(np.dtype(kind.dtype.name).itemsize)), cursor
            )
    return record
