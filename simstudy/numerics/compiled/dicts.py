"""Making, changing and reading a Python dict in compiled code."""

import operator
from typing import Any

import numba
from numba import types
from numba.extending import (
    intrinsic,
    overload,
    overload_method,
)

from simstudy.core.adapters.for_numba import TypingError, cpu_target
from simstudy.numerics.compiled.objects import OURS, Dict, Emitter, common_type, in_python

_ANY_KEY = None


@intrinsic
def new_dict(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = Emitter(context, builder)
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
        kind = common_type(typing, kind, target.values[known])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = Emitter(context, builder)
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
    kind = common_type(cpu_target.typing_context, *kinds)
    if isinstance(kind, types.List) and not target.frozen:
        raise TypingError(f"{OURS}It takes a list out of a dict. Keep the list in a variable.")
    read = in_python(operator.getitem, kind)

    def get_item(target: Any, key: Any) -> Any:
        return read((target, key))

    return get_item


@overload_method(Dict, "get", prefer_literal=True, strict=False)
def _overload_get(target: Any, key: Any, default: Any = None) -> Any:
    if target.frozen and _key(key) not in (_ANY_KEY, *target.values):
        return lambda target, key, default=None: default
    if target.frozen and _key(key) in target.values.keys() - {_ANY_KEY}:
        return lambda target, key, default=None: target[key]
    return lambda target, key, default=None: target[key] if key in target else default  # noqa: SIM401


def _listing(method: str) -> None:
    """`keys`, `values` and `items` as lists, for a dict whose keys are written out."""

    def listed(target: dict[Any, Any]) -> list[Any]:
        return list(getattr(target, method)())

    @overload_method(Dict, method, strict=False)
    def _(target: Any) -> Any:
        if len(keys := {numba.typeof(key) for key in target.values}) != 1 or types.none in keys:
            return None
        key, value = keys.pop(), common_type(cpu_target.typing_context, *target.values.values())
        item = {"keys": key, "values": value, "items": types.Tuple([key, value])}[method]
        read = in_python(listed, types.List(item))

        def as_list(target: Any) -> Any:
            return read((target,))

        as_list.__qualname__ = f"dict_{method}"  # see `substitutes.table`
        return as_list


for _method in ("keys", "values", "items"):
    _listing(_method)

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
