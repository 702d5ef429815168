"""Handing a large named tuple from one subroutine to another by its address.

Numba passes a tuple as all its parts, and counts references to each array in it. In a deep chain of
calls, that code is much of what there is to compile. Only kernels can use these.
"""

from typing import Any

from numba import types
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
)

from simstudy.core.adapters.for_numba import AttributeTemplate, cgutils, imputils


class _Address(types.Type):
    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"Address({record})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "Address", (self.record,)


@register_model(_Address)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Address) -> None:
        super().__init__(manager, kind, manager.lookup(kind.record).get_value_type().as_pointer())


@intrinsic
def by_address(typing: Any, record: Any) -> Any:
    """A view with the named tuple's attributes, which ends with the calling function.

    It has no claim on the tuple's arrays, and Numba frees a variable after its last use. So the
    tuple must be an argument of the calling function, or be used again after the view is.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _Address(record)(record), emit


@intrinsic
def contents(typing: Any, address: Any) -> Any:
    """The named tuple itself, whose parts a hot loop can keep in registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return imputils.impl_ret_borrowed(context, builder, address.record, builder.load(values[0]))

    return address.record(address), emit


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Address

    def generic_resolve(self, address: _Address, name: str) -> Any:
        fields = address.record.fields
        return address.record[fields.index(name)] if name in fields else None


@lower_getattr_generic(_Address)
def _load_field(context: Any, builder: Any, kind: _Address, address: Any, name: str) -> Any:
    place = kind.record.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, address, 0, place))
    return imputils.impl_ret_borrowed(context, builder, kind.record[place], value)
