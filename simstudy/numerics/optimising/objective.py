"""A user's function as a pair of addresses, so that one search is compiled for all functions.

Once the function has raised, it is not called again and every value is NaN, which ends the search.
The exception is raised afterwards, when the search has freed its arrays.
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import callconv, cgutils
from simstudy.core.arrays import Floats

Objective = tuple[int, int]
"""The addresses of the code to call, and of a frame with its status and arguments."""

_OBJECTIVE, _POINT = types.UniTuple(types.intp, 2), types.float64[::1]
_CODE, _EXCEPTION, _FUNCTION, _ARGUMENTS = range(4)  # the frame's fields
_STATUS = (ir.IntType(32), callconv.excinfo_ptr_t)
_CALLBACK = ir.FunctionType(ir.DoubleType(), [cgutils.intp_t, cgutils.voidptr_t])


def _apply(f: Any, x: Floats, args: Any) -> float:
    return f(x.copy(), *args)  # a copy, which the function may change or keep


@intrinsic
def as_objective(typing: Any, f: Any, args: Any) -> Any:
    """`f(x, *args)`, for use until the caller returns. It must end by asking `has_raised`."""
    called = typing.resolve_function_type(f, (_POINT, *args), {})
    number = getattr(called.return_type, "type", called.return_type)  # it may also give None
    if not isinstance(number, types.Integer | types.Float):
        raise TypeError("the function to minimize must return one real number")
    signature = types.float64(f, _POINT, args)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        layout = ir.LiteralStructType([*_STATUS, *(value.type for value in values)])
        frame = cgutils.alloca_once(builder, layout, zfill=True)
        if not isinstance(f, types.Dispatcher):  # its address would bar the code from the cache
            builder.store(values[0], _field(builder, frame, _FUNCTION))
        builder.store(values[1], _field(builder, frame, _ARGUMENTS))
        body = context.compile_subroutine(builder, _apply, signature, caching=False)
        callback = _callback(context, builder.module, layout, body)
        addresses = [builder.ptrtoint(each, cgutils.intp_t) for each in (callback, frame)]
        return context.make_tuple(builder, _OBJECTIVE, addresses)

    return _OBJECTIVE(f, args), emit


def _field(builder: Any, frame: Any, place: int) -> Any:
    return cgutils.gep_inbounds(builder, frame, 0, place)


def _callback(context: Any, module: Any, layout: Any, body: Any) -> Any:
    function = ir.Function(module, _CALLBACK, module.get_unique_name("objective"))
    function.linkage = "internal"
    builder, nan = ir.IRBuilder(function.append_basic_block()), ir.DoubleType()(math.nan)
    frame = builder.inttoptr(function.args[0], layout.as_pointer())
    with builder.if_then(cgutils.is_true(builder, builder.load(_field(builder, frame, _CODE)))):
        builder.ret(nan)
    x = builder.bitcast(function.args[1], context.get_value_type(_POINT).as_pointer())
    places = (_field(builder, frame, _FUNCTION), x, _field(builder, frame, _ARGUMENTS))
    given = [builder.load(place) for place in places]
    status, value = context.call_internal_no_propagate(builder, body.fndesc, body.signature, given)
    with builder.if_then(status.is_error, likely=False):
        builder.store(status.code, _field(builder, frame, _CODE))
        builder.store(status.excinfoptr, _field(builder, frame, _EXCEPTION))
        builder.ret(nan)
    builder.ret(value)
    return function


@intrinsic
def evaluate(typing: Any, objective: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        code, frame = cgutils.unpack_tuple(builder, values[0])
        point = builder.bitcast(cgutils.alloca_once_value(builder, values[1]), cgutils.voidptr_t)
        return builder.call(builder.inttoptr(code, _CALLBACK.as_pointer()), [frame, point])

    return types.float64(_OBJECTIVE, _POINT), emit


@intrinsic
def has_raised(typing: Any, objective: Any, f: Any, args: Any) -> Any:
    """Naming `f` and `args` keeps them alive until this call."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _status(context, builder, values[0]).is_error

    return types.boolean(_OBJECTIVE, f, args), emit


@intrinsic
def raise_again(typing: Any, objective: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.call_conv.return_status_propagate(builder, _status(context, builder, values[0]))
        return context.get_dummy_value()

    return types.none(_OBJECTIVE), emit


def _status(context: Any, builder: Any, objective: Any) -> Any:
    address = builder.extract_value(objective, 1)
    frame = builder.inttoptr(address, ir.LiteralStructType(_STATUS).as_pointer())
    code, exception = (builder.load(_field(builder, frame, i)) for i in (_CODE, _EXCEPTION))
    return context.call_conv._get_return_status(builder, code, exception)


@intrinsic
def call_python(typing: Any, function_id: Any) -> Any:
    """The float that the Python function with this `id` gives. The caller keeps it alive."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), [])
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        value = python.float_as_double(result)
        python.decref(result)
        python.gil_release(lock)
        return value

    return types.float64(types.intp), emit
