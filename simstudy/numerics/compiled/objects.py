"""Python objects inside compiled code, which holds the interpreter's lock while it runs.

Numba's own dict gives all its values one type. Here a dict is Python's own, so an integer stays an
integer; its Numba type only remembers what was put under each key, for code that reads it back.
"""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numba
import numpy as np
from numba import types
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_cast,
    models,
    register_model,
    unbox,
)

from simstudy.core.adapters.for_numba import Conversion, cpu_target
from simstudy.numerics.compiled import reclaiming
from simstudy.numerics.compiled.verdicts import OnlyInPython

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


class RandomState(Object):
    """NumPy's older kind of generator, such as the one behind `np.random.normal`."""

    def __init__(self) -> None:
        super().__init__("RandomState")


@register_model(RandomState)
@register_model(Object)
@register_model(Dict)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Object) -> None:
        members = [("owner", types.MemInfoPointer(types.voidptr)), ("address", types.voidptr)]
        super().__init__(manager, kind, members)


@unbox(Object)
def _unbox(kind: Object, address: Any, c: Any) -> NativeValue:
    held = c.context.make_helper(c.builder, kind)
    held.owner, held.address = c.pyapi.nrt_meminfo_new_from_pyobject(address, address), address
    return NativeValue(held._getvalue())


@box(Object)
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
        native = self.api.to_native_value(kind, reference)
        value = native.value
        if native.cleanup:  # or Numba would take the next list at this address for this one
            native.cleanup()
        self.release(reference)
        reclaiming.note(self.context, self.builder, kind, self.checked(value))
        return value

    def release(self, *references: Any) -> None:
        for reference in references:
            self.api.decref(reference)


class Giving:
    """A function for compiled code to call. Its result is made sure to be of this Numba type."""

    def __init__(self, function: Callable[..., Any], kind: Any) -> None:
        self.function, self.kind, self._conformed = function, kind, _conformer(kind)

    def __reduce__(self) -> Any:
        return Giving, (self.function, self.kind)

    def __call__(self, *arguments: Any) -> Any:
        return self._conformed(self.function(*arguments))


def _conformer(kind: Any) -> Callable[[Any], Any]:
    """Numba unboxes without looking, which could cut off a fraction or read out of bounds."""

    def misfit(value: Any) -> NoReturn:
        raise OnlyInPython(f"a call gave {value!r:.40} where {kind} was expected")

    if isinstance(kind, types.Number | types.Boolean):
        usual = {np.dtype(kind.name).type, type(np.zeros((), kind.name).item())}

        def number(value: Any) -> Any:
            if type(value) in usual:
                return value
            found = np.asarray(value)
            fits = not found.ndim and np.can_cast(found.dtype, kind.name, "same_kind")
            return found.astype(kind.name).item() if fits else misfit(value)

        return number
    if isinstance(kind, types.Array):
        dtype, order = np.dtype(kind.dtype.name), kind.layout.replace("A", "K")

        def array(value: Any) -> Any:
            if type(value) is not np.ndarray or value.ndim != kind.ndim or value.dtype != dtype:
                misfit(value)
            must_copy = kind.mutable and not value.flags.writeable
            return np.array(value, order=order, copy=must_copy or None)

        return array
    if isinstance(kind, types.BaseTuple):
        parts = [*map(_conformer, kind)]
        return lambda value: (
            tuple(map(operator.call, parts, value)) if len(value) == len(parts) else misfit(value)
        )
    if isinstance(kind, types.List):
        item = _conformer(kind.dtype)
        return lambda value: [*map(item, value)]
    if isinstance(kind, Dict):
        return lambda value: value if isinstance(value, dict) else misfit(value)
    if isinstance(kind, Object):
        return lambda value: value
    unify = cpu_target.typing_context.unify_types
    return lambda value: value if unify(numba.typeof(value), kind) == kind else misfit(value)


def emit_call(function: Callable[..., Any], kind: Any) -> Callable[..., Any]:
    """The code for an intrinsic whose one argument is the tuple to call `function` with."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = Emitter(context, builder)
        callee, given = python.constant(function), python.boxed(signature.args[0], values[0])
        result = python.api.call(callee, given)
        python.release(callee, given)
        return python.unboxed(kind, python.checked(result))

    return emit


def in_python(function: Callable[..., Any], gives: Any = None) -> Any:
    """For compiled code: `f(arguments)` has Python call `function` with that tuple.

    `gives` is the Numba type of the result, which is otherwise an `Object`.
    """
    kind = Object() if gives is None else gives

    @intrinsic
    def call(typing: Any, arguments: Any) -> Any:
        return kind(arguments), emit_call(Giving(function, kind), kind)

    return call


def constant(value: Any) -> Any:
    """For compiled code: `f()` gives this value, which is stored beside the machine code."""

    @intrinsic
    def load(typing: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            python = Emitter(context, builder)
            return python.unboxed(signature.return_type, python.constant(value))

        return constant_type(value)(), emit

    return load


def constant_type(value: Any) -> Any:
    """The type of a value that compiled code may read, but not change."""
    if isinstance(value, dict):
        return Dict({key: constant_type(each) for key, each in value.items()}, True)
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
