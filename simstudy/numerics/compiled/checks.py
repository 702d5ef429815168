"""Where Python would raise and machine code would carry on with a wrong number, raise too."""

import math
import operator
from typing import Any

from numba import types
from numba.extending import intrinsic

from simstudy.numerics.compiling import subroutine

_LARGEST_INTEGER = 2.0**63
_TOO_LARGE = "an integer is too large for compiled code: make one of its factors a float"


@subroutine
def _product(left: int, right: int) -> None:
    if abs(float(left) * float(right)) >= _LARGEST_INTEGER:
        raise OverflowError(_TOO_LARGE)


@subroutine
def _power(base: int, exponent: int) -> None:
    if exponent < 0:
        raise ValueError("compiled code cannot raise an integer to a negative power: use a float")
    if abs(float(base)) ** exponent >= _LARGEST_INTEGER:
        raise OverflowError(_TOO_LARGE)


@subroutine
def _divisor(left: int, right: int) -> None:
    if right == 0:
        raise ZeroDivisionError("integer division or modulo by zero")


@subroutine
def _whole(value: float) -> None:
    if math.isnan(value):
        raise ValueError("cannot convert float NaN to integer")
    if abs(value) >= _LARGEST_INTEGER:
        raise OverflowError("cannot convert so large a float to integer")


@subroutine
def _positive(value: float) -> None:
    if value <= 0:
        raise ValueError("math domain error")


@subroutine
def _not_negative(value: float) -> None:
    if value < 0:
        raise ValueError("math domain error")


@subroutine
def mask_fits(array: Any, mask: Any) -> None:
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[axis]:
            raise IndexError("boolean index did not match indexed array")


@subroutine
def assigned(is_set: bool, message: str) -> None:
    if not is_set:
        raise UnboundLocalError(message)


@intrinsic
def _share_memory(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        owners = [context.make_helper(builder, kind, value).meminfo for kind, value in pairs]
        return builder.icmp_unsigned("==", *owners)

    return types.boolean(first, second), emit


@subroutine
def operand_in_place(target: Any, operand: Any) -> Any:
    """The right side of `target += operand`: of a shape that fits, and not changing meanwhile."""
    for axis in range(1, operand.ndim + 1):
        size = operand.shape[-axis]
        if axis > target.ndim or (size != 1 and size != target.shape[-axis]):
            raise ValueError("operands could not be broadcast together")
    return operand.copy() if _share_memory(target, operand) else operand


FOR_INTEGERS = {
    operator.mul: _product,
    operator.pow: _power,
    operator.floordiv: _divisor,
    operator.mod: _divisor,
}
"""The check that goes before an operator on two integers."""
FOR_CALLS = {
    **dict.fromkeys((int, round, math.floor, math.ceil), _whole),
    **dict.fromkeys((math.log, math.log2, math.log10), _positive),
    math.sqrt: _not_negative,
}
"""The check that goes before a function of one number."""
