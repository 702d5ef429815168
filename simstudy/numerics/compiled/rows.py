"""What a compiled loop does with the leaves that Python hands it."""

import functools
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import cgutils
from simstudy.numerics.compiled import objects, recording
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine

GENERATOR = numba.typeof(np.random.default_rng(0))
BITGEN_FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
"""NumPy's public C struct `bitgen_t`."""

_ALIGNMENT = 32  # as Numba's own arrays


@intrinsic
def unclaimed(typing: Any, array: Any) -> Any:
    """The array without a claim on its memory, which an exception would never give up."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_helper(builder, array, values[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), emit


@intrinsic
def array_at(typing: Any, array: Any, row: Any, by_row: Any) -> Any:
    """The array itself or, if it is the first row of a batch, a copy of this row.

    Either has a new claim on its memory, which `reclaiming` can give up after an exception.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        data = builder.bitcast(view.data, cgutils.voidptr_t)
        with builder.if_else(cgutils.is_not_null(builder, values[2])) as (batch, alone):
            with batch:
                size = builder.mul(view.nitems, view.itemsize)
                view.meminfo = context.nrt.meminfo_alloc_aligned(builder, size, _ALIGNMENT)
                copy = context.nrt.meminfo_data(builder, view.meminfo)
                source = builder.gep(data, [builder.mul(size, values[1])])
                cgutils.raw_memcpy(builder, copy, source, size, 1)
                view.data, view.parent = (
                    builder.bitcast(copy, view.data.type),
                    view.parent.type(None),
                )
            with alone:
                api = context.get_python_api(builder)
                view.meminfo = api.nrt_meminfo_new_from_pyobject(data, view.parent)
        return view._getvalue()

    return array(array, types.intp, types.intp), emit


@subroutine
def unchanged(items: list[Any], array: Any) -> None:
    """Machine code has only a copy of a list, so a function that changes one is left to Python."""
    if len(items) != len(array):
        raise OnlyInPython
    for place, value in enumerate(array):
        if items[place] != value and (value == value or items[place] == items[place]):
            raise OnlyInPython


@intrinsic
def generator_at(typing: Any, list_id: Any, row: Any, by_row: Any) -> Any:
    """A generator in the list that has this `id`. Numba itself would take ten microseconds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        place = builder.select(cgutils.is_null(builder, values[2]), values[2], values[1])
        generator = api.list_getitem(builder.inttoptr(values[0], api.pyobj), place)
        bit_generator = api.object_getattr_string(generator, "bit_generator")
        capsule = api.object_getattr_string(bit_generator, "capsule")
        kind = ir.FunctionType(values[0].type.as_pointer(), [api.pyobj, api.cstring])
        opening = cgutils.get_or_insert_function(builder.module, kind, "PyCapsule_GetPointer")
        name = context.insert_const_string(builder.module, "BitGenerator")
        words = builder.call(opening, [capsule, name])
        api.decref(capsule)
        api.decref(bit_generator)
        bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bit_generator"))
        for place, field in enumerate(BITGEN_FIELDS):
            setattr(bits, field, builder.load(builder.gep(words, [values[0].type(place)])))
        bits.state_address = bits.state
        rng = context.make_helper(builder, GENERATOR)
        rng.bit_generator, rng.parent = bits._getvalue(), generator
        return rng._getvalue()

    return GENERATOR(types.intp, types.intp, types.intp), emit


@functools.cache
def object_of(kind: Any, in_list: bool = False) -> Any:
    """`f(id)` gives the object that has this `id`, or is first in that list, under this type."""

    @intrinsic
    def load(typing: Any, object_id: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            api, held = context.get_python_api(builder), context.make_helper(builder, kind)
            address = builder.inttoptr(values[0], api.pyobj)
            held.address = api.list_getitem(address, values[0].type(0)) if in_list else address
            return held._getvalue()

        return kind(types.intp), emit

    return load


@functools.cache
def record_of(fields: tuple[str, ...]) -> Any:
    """`f(values)` gives something that has these attributes, as the user's object did."""
    names = type("Record", (tuple,), {"_fields": fields, "__module__": __name__})

    @intrinsic
    def make(typing: Any, values: Any) -> Any:
        kind = types.NamedTuple([*values], names)

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            made = context.make_tuple(builder, kind, cgutils.unpack_tuple(builder, given[0]))
            context.nrt.incref(builder, kind, made)
            return made

        return kind(values), emit

    return make


@intrinsic
def append(typing: Any, list_id: Any, item: Any, by_row: Any) -> Any:
    """Add a result to the Python list that has this `id`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        results = builder.inttoptr(values[0], api.pyobj)
        if isinstance(item, recording.Fields):
            recording.append(context, builder, results, item, *values[1:])
        else:
            api.list_append(results, context.make_helper(builder, item, values[1]).address)
        return context.get_dummy_value()

    kind = item if isinstance(item, recording.Fields) else objects.Object()
    return types.none(types.intp, kind, types.intp), emit
