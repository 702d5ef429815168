"""Python objects inside compiled code, which holds the interpreter's lock while it runs.

Numba's own dict gives all its values one type. Here a dict is Python's own, so an integer stays an
integer; its Numba type only remembers what was put under each key, for code that reads it back.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_cast,
    models,
    overload,
    overload_method,
    register_model,
    unbox,
)

OURS = "simstudy: "
"""Starts a typing error whose first line is already fit for the user."""

_ANY_KEY = None


class Object(types.Type):
    """A Python object that compiled code can only pass on."""

    def __init__(self, name: str = "object") -> None:
        super().__init__(name)


class Dict(Object):
    def __init__(self, values: dict[Any, Any], frozen: bool = False) -> None:
        self.values, self.frozen = values, frozen
        listed = ", ".join(sorted(f"{key!r}: {kind}" for key, kind in values.items()))
        super().__init__(f"{'frozen ' if frozen else ''}dict({listed})")

    def unify(self, context: Any, other: Any) -> Any:
        if not isinstance(other, Dict):
            return None
        shared = self.values.keys() & other.values.keys()
        both = {key: _common(context, self.values[key], other.values[key]) for key in shared}
        return Dict(self.values | other.values | both, self.frozen or other.frozen)

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return numba.core.typeconv.Conversion.safe if self.unify(context, other) == other else None


def _common(context: Any, *kinds: Any) -> Any:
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


@lower_cast(Dict, Dict)
def _cast(context: Any, builder: Any, source: Dict, target: Dict, value: Any) -> Any:
    return value


class _Emitter:
    """Writes calls to Python's C interface. Each method gives a new reference."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        self.api = context.get_python_api(builder)
        self.constants = context.get_env_manager(builder)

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


def in_python(function: Callable[..., Any], gives: Any = None) -> Any:
    """For compiled code: `f(arguments)` has Python call `function` with that tuple.

    `gives` is the Numba type of the result, which is otherwise an `Object`.
    """

    @intrinsic
    def call(typing: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            python = _Emitter(context, builder)
            callee, given = python.constant(function), python.boxed(arguments, values[0])
            result = python.api.call(callee, given)
            python.release(callee, given)
            return python.unboxed(signature.return_type, python.checked(result))

        return (Object() if gives is None else gives)(arguments), emit

    return call


def constant(value: Any) -> Any:
    """For compiled code: `f()` gives this value, which is stored beside the machine code."""

    @intrinsic
    def load(typing: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            python = _Emitter(context, builder)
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
        python = _Emitter(context, builder)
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


@intrinsic
def new_dict(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = _Emitter(context, builder)
        return python.unboxed(signature.return_type, python.api.dict_new())

    return Dict({})(), emit


@intrinsic(prefer_literal=True)
def with_item(typing: Any, target: Any, key: Any, value: Any) -> Any:
    """Set an item, and give the same dict under a type that knows of it."""
    if target.frozen:
        raise TypingError(
            f"{OURS}It changes a dict that was made outside the function. Make the dict inside."
        )
    known, kind = _key(key), types.unliteral(value)
    if known is _ANY_KEY and known in target.values:
        kind = _common(typing, kind, target.values[known])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = _Emitter(context, builder)
        item = python.boxed(key, values[1]), python.boxed(value, values[2])
        python.api.dict_setitem(context.make_helper(builder, target, values[0]).address, *item)
        python.release(*item)
        python.checked(None)
        context.nrt.incref(builder, target, values[0])
        return values[0]

    return Dict(target.values | {known: kind})(target, key, value), emit


def _key(kind: Any) -> Any:
    return kind.literal_value if isinstance(kind, types.Literal) else _ANY_KEY


@overload(operator.setitem)
@overload_method(Dict, "__setitem__")
def _setitem(target: Any, key: Any, value: Any) -> Any:
    def set_item(target: Any, key: Any, value: Any) -> None:
        with_item(target, key, value)

    return set_item if isinstance(target, Dict) else None


@overload(operator.getitem, prefer_literal=True)
def _getitem(target: Any, key: Any) -> Any:
    if not isinstance(target, Dict):
        return None
    known = _key(key)
    kinds = [target.values[known]] if known in target.values else [*target.values.values()]
    if not kinds:
        raise TypingError(f"{OURS}It reads from a dict that is still empty. Use an array instead.")
    kind = _common(numba.core.registry.cpu_target.typing_context, *kinds)
    read = in_python(_Reader(kind), kind)

    def get_item(target: Any, key: Any) -> Any:
        return read((target, key))

    return get_item


@dataclass(frozen=True)
class _Reader:
    """Gets an item, and makes sure of its type: another name for the dict may have changed it."""

    kind: Any

    def __call__(self, target: dict[Any, Any], key: Any) -> Any:
        value, kind = target[key], self.kind
        if isinstance(kind, Object):
            fits = isinstance(value, dict) or not isinstance(kind, Dict)
        elif isinstance(kind, types.Number | types.Boolean):
            fits = isinstance(value, int | np.integer) or (
                isinstance(value, float) and not isinstance(kind, types.Integer | types.Boolean)
            )
        else:
            context = numba.core.registry.cpu_target.typing_context
            fits = context.unify_types(numba.typeof(value), kind) == kind
        if not fits:
            raise TypeError(f"compiled code expected the item {key!r} to be of type {kind}")
        return value


_contains = in_python(operator.contains, types.boolean)
_update = in_python(dict.update)


@overload(operator.contains)
def _overload_contains(target: Any, key: Any) -> Any:
    def contains(target: Any, key: Any) -> Any:
        return _contains((target, key))

    return contains if isinstance(target, Dict) else None


@overload_method(Dict, "update")
def _overload_update(target: Any, other: Any) -> Any:
    def update(target: Any, other: Any) -> None:
        _update((target, other))

    return None if target.frozen else update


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
