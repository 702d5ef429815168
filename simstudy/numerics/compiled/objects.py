"""Python objects inside compiled code, which holds the interpreter's lock while it runs.

Numba's own dict gives all its values one type. Here a dict is Python's own, so an integer stays an
integer; its Numba type only remembers what was put under each key, for code that reads it back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_cast,
    models,
    register_model,
    unbox,
)

OURS = "simstudy: "
"""Starts a typing error whose first line is already fit for the user."""


class Object(types.Type):
    """A Python object that compiled code can only pass on."""

    def __init__(self, name: str = "object") -> None:
        super().__init__(name)


class Dict(Object):
    """`values` has the type under each constant key, and under None that for any other key."""

    def __init__(self, values: dict[Any, Any], frozen: bool = False) -> None:
        self.values, self.frozen = values, frozen
        listed = ", ".join(sorted(f"{key!r}: {kind}" for key, kind in values.items()))
        super().__init__(f"{'frozen ' if frozen else ''}dict({listed})")

    def unify(self, context: Any, other: Any) -> Any:
        if not isinstance(other, Dict):
            return None
        shared = self.values.keys() & other.values.keys()
        both = {key: common_type(context, self.values[key], other.values[key]) for key in shared}
        return Dict(self.values | other.values | both, self.frozen or other.frozen)

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self.unify(context, other) == other else None


def common_type(context: Any, *kinds: Any) -> Any:
    return context.unify_types(*kinds) or Object()


@register_model(Object)
@register_model(Dict)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Object) -> None:
        members = [("owner", types.MemInfoPointer(types.voidptr)), ("address", types.voidptr)]
        super().__init__(manager, kind, members)


@unbox(Object)
@unbox(Dict)
def _unbox(kind: Object, address: Any, c: Any) -> NativeValue:
    held = c.context.make_helper(c.builder, kind)
    held.owner, held.address = c.pyapi.nrt_meminfo_new_from_pyobject(address, address), address
    return NativeValue(held._getvalue())


@box(Object)
@box(Dict)
def _box(kind: Object, value: Any, c: Any) -> Any:
    address = c.context.make_helper(c.builder, kind, value).address
    c.pyapi.incref(address)
    c.context.nrt.decref(c.builder, kind, value)
    return address


@box(types.RangeType)
def _box_range(kind: Any, value: Any, c: Any) -> Any:
    state = c.context.make_helper(c.builder, kind, value)
    ends = [c.box(kind.dtype, end) for end in (state.start, state.stop, state.step)]
    made = c.pyapi.call_function_objargs(c.pyapi.unserialize(c.pyapi.serialize_object(range)), ends)
    for end in ends:
        c.pyapi.decref(end)
    return made


@lower_cast(Dict, Dict)
def _cast(context: Any, builder: Any, source: Dict, target: Dict, value: Any) -> Any:
    return value


class Emitter:
    """Writes calls to Python's C interface. Each method gives a new reference."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        self.api = context.get_python_api(builder)
        self.constants = context.get_env_manager(builder)
        # Numba would unpickle an array's class each time that it boxes one.
        self.api.serialize_object, self.api.unserialize = self.constant, lambda found: found

    def constant(self, value: Any) -> Any:
        found = self.constants.read_const(self.constants.add_const(value))
        self.api.incref(found)
        return found

    def boxed(self, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.StringLiteral | types.IntegerLiteral):
            return self.constant(kind.literal_value)
        plain = types.unliteral(kind)
        value = self.context.cast(self.builder, value, kind, plain)
        self.context.nrt.incref(self.builder, plain, value)
        return self.checked(self.api.from_native_value(plain, value, self.constants))

    def checked(self, result: Any) -> Any:
        with self.builder.if_then(self.api.c_api_error(), likely=False):
            self.context.call_conv.return_exc(self.builder)
        return result

    def unboxed(self, kind: Any, reference: Any) -> Any:
        value = self.api.to_native_value(kind, reference).value
        self.release(reference)
        return self.checked(value)

    def release(self, *references: Any) -> None:
        for reference in references:
            self.api.decref(reference)


class RaisedInPython(Exception):
    """What compiled code raises, and can catch, when a call to Python has raised `last`."""

    last: BaseException


@dataclass(frozen=True)
class Giving:
    """A function for compiled code to call. Its result is made sure to be of this Numba type."""

    function: Callable[..., Any]
    kind: Any

    def __call__(self, *arguments: Any) -> Any:
        try:
            return _conformed(self.function(*arguments), self.kind)
        except BaseException as error:
            RaisedInPython.last = error
            raise


def _conformed(value: Any, kind: Any) -> Any:
    """Numba unboxes without looking, which could cut off a fraction or read out of bounds."""
    if isinstance(kind, Object):
        fits = isinstance(value, dict) or not isinstance(kind, Dict)
    elif isinstance(kind, types.Number | types.Boolean):
        found = np.asarray(value)
        fits = not found.ndim and np.can_cast(found.dtype, kind.name, "same_kind")
        value = found.item() if fits else value
    elif isinstance(kind, types.Array):
        fits = getattr(value, "ndim", None) == kind.ndim and value.dtype == kind.dtype.name
        if fits and kind.layout != "A":
            value = np.require(value, None, [kind.layout, "W"] if kind.mutable else [kind.layout])
    elif isinstance(kind, types.BaseTuple):
        return tuple(_conformed(*pair) for pair in zip(value, kind, strict=True))
    else:
        fits = cpu_target.typing_context.unify_types(numba.typeof(value), kind) == kind
    if not fits:
        raise TypeError(f"compiled code expected a value of type {kind}, and got {value!r:.50}")
    return value


def emit_call(function: Giving) -> Callable[..., Any]:
    """The code for an intrinsic whose one argument is the tuple to call `function` with."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = Emitter(context, builder)
        callee, given = python.constant(function), python.boxed(signature.args[0], values[0])
        result = python.api.call(callee, given)
        python.release(callee, given)
        with builder.if_then(python.api.c_api_error(), likely=False):
            python.api.err_clear()
            context.call_conv.return_user_exc(builder, RaisedInPython, ())
        return python.unboxed(function.kind, result)

    return emit


def in_python(function: Callable[..., Any], gives: Any = None) -> Any:
    """For compiled code: `f(arguments)` has Python call `function` with that tuple.

    `gives` is the Numba type of the result, which is otherwise an `Object`.
    """
    kind = Object() if gives is None else gives

    @intrinsic
    def call(typing: Any, arguments: Any) -> Any:
        return kind(arguments), emit_call(Giving(function, kind))

    return call


def constant(value: Any) -> Any:
    """For compiled code: `f()` gives this value, which is stored beside the machine code."""

    @intrinsic
    def load(typing: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            python = Emitter(context, builder)
            return python.unboxed(signature.return_type, python.constant(value))

        return _constant_type(typing, value)(), emit

    return load


def _constant_type(context: Any, value: Any) -> Any:
    if isinstance(value, dict):
        return Dict({key: _constant_type(context, each) for key, each in value.items()}, True)
    try:
        kind = numba.typeof(value)
    except ValueError:
        return Object()
    return kind.copy(readonly=True) if isinstance(kind, types.Array) else kind


@intrinsic
def as_object(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = Emitter(context, builder)
        return python.unboxed(Object(), python.boxed(value, values[0]))

    return Object()(value), emit


@intrinsic
def append(typing: Any, list_id: Any, item: Any) -> Any:
    """Add an object to the Python list that has this `id`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        address = context.make_helper(builder, item, values[1]).address
        api.list_append(builder.inttoptr(values[0], api.pyobj), address)
        return context.get_dummy_value()

    return types.none(types.intp, item), emit


_GENERATOR = numba.typeof(np.random.default_rng(0))
_BITGEN_FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")


@intrinsic
def generator(typing: Any, object_id: Any, bitgen: Any) -> Any:
    """The generator that has this `id` and this address of NumPy's C struct `bitgen_t`.

    Numba takes ten microseconds to find the same through ctypes. The caller keeps it alive.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bit_generator"))
        words = builder.inttoptr(values[1], values[1].type.as_pointer())
        for place, field in enumerate(_BITGEN_FIELDS):
            setattr(bits, field, builder.load(builder.gep(words, [values[1].type(place)])))
        bits.state_address = bits.state
        rng = context.make_helper(builder, _GENERATOR)
        rng.bit_generator = bits._getvalue()
        rng.parent = builder.inttoptr(values[0], context.get_python_api(builder).pyobj)
        return rng._getvalue()

    return _GENERATOR(types.uintp, types.uintp), emit
