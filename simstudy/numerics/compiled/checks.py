"""Where machine code would carry on with another number than Python gives, raise.

The user's function is then called again in Python, which gives its own result or exception.
"""

import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from simstudy.core.adapters.for_numba import analysis, ir, register_pass
from simstudy.numerics.compiled import library, passing, rows
from simstudy.numerics.compiled.rewriting import Rewriter, assigned_by, attribute_of, is_op, read_by
from simstudy.numerics.compiled.verdicts import OnlyInPython
from simstudy.numerics.compiling import subroutine
from simstudy.numerics.lanes import borrowing
from simstudy.numerics.raw_memory import borrowed

_LARGEST_INTEGER = float(passing.LARGEST_INTEGER)
_SMALL_INTEGER = 2**20  # adding this much would take 2**42 steps to overflow
_REAL = (types.Float, types.Integer, types.Boolean)
_DOES_NOT_FIT = "operands could not be broadcast together"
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
def _sum(left: int, right: int) -> None:
    if abs(float(left)) + abs(float(right)) >= _LARGEST_INTEGER:
        raise OverflowError(_TOO_LARGE)


@subroutine
def _shift(value: int, places: int) -> None:
    if not 0 <= places < 62 or abs(value) >> (62 - places):
        raise OverflowError(_TOO_LARGE)


@subroutine
def _not_both(left: bool, right: bool) -> None:
    if left and right:  # NumPy's sum of them is True, and Python's is 2
        raise OnlyInPython


@subroutine
def _finite(value: float) -> None:
    if not math.isfinite(value):
        raise OnlyInPython


@subroutine
def _parameter(value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise OnlyInPython


@subroutine
def _divisor(left: int, right: int) -> None:
    if right == 0:
        raise ZeroDivisionError("division by zero")


@subroutine
def _whole(value: float) -> None:
    if math.isnan(value):
        raise ValueError("cannot convert float NaN to integer")
    if abs(value) >= _LARGEST_INTEGER:
        raise OverflowError("cannot convert so large a float to integer")


@subroutine
def _mask_fits(array: Any, mask: Any) -> None:
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[axis]:
            raise IndexError("boolean index did not match indexed array")


@subroutine
def _assigned(is_set: bool, message: str) -> None:
    if not is_set:
        raise UnboundLocalError(message)


@subroutine
def _not_none(value: Any) -> Any:
    """Passing it raises for None. Numba cannot itself index a tuple that started as None."""
    return value


@intrinsic
def _share_memory(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        owners = [context.make_helper(builder, kind, value).meminfo for kind, value in pairs]
        return builder.icmp_unsigned("==", *owners)

    return types.boolean(first, second), emit


@subroutine
def _operand_in_place(target: Any, operand: Any) -> Any:
    """The right side of `target += operand`: of a shape that fits, and not changing meanwhile."""
    for axis in range(1, operand.ndim + 1):
        size = operand.shape[-axis]
        if axis > target.ndim or (size != 1 and size != target.shape[-axis]):
            raise ValueError(_DOES_NOT_FIT)
    return operand.copy() if _share_memory(target, operand) else operand


@subroutine
def _transposed_operand_in_place(target: Any, operand: Any) -> Any:
    """The same for an operand that is stored by columns, as its copy must be too."""
    _operand_in_place(target, borrowed(operand))
    return operand.T.copy().T if _share_memory(target, operand) else operand


@subroutine(boundscheck=True)
def _set_vector(array: Any, index: Any, values: Any) -> None:
    """`array[index] = values`. Numba's own takes seconds to compile, and divides for each item."""
    shared, whole, source = _share_memory(array, values), borrowed(array), borrowed(values)
    view = whole[index]
    if len(source) != 1 and len(source) != len(view):
        raise ValueError(_DOES_NOT_FIT)
    _copy_vector(view, source.copy() if shared else source)


@subroutine(boundscheck=True)
def _set_matrix(array: Any, index: Any, values: Any) -> None:
    view = array[index]
    source = _operand_in_place(view, values)
    for row in range(len(view)):
        _copy_vector(view[row], source[row if len(source) > 1 else 0])


@borrowing
def _copy_vector(view: Any, values: Any) -> None:
    if len(values) == 1:
        for i in range(len(view)):
            view[i] = values[0]
    else:
        for i in range(len(view)):
            view[i] = values[i]


_FOR_INTEGERS = {
    operator.mul: _product,
    operator.pow: _power,
    operator.truediv: _divisor,
    operator.floordiv: _divisor,
    operator.mod: _divisor,
}
_FOR_USERS_INTEGERS = {
    operator.add: _sum,
    operator.sub: _sum,
    operator.lshift: _shift,
    operator.rshift: _shift,
}
"""The check that goes before an operator on two integers."""
_ROUNDING = (int, round, math.floor, math.ceil, math.trunc)
_DIVIDING = (operator.truediv, operator.floordiv, operator.mod)
_TINY = 5e-324
_RANGES = {
    **dict.fromkeys(("scale", "sigma", "shape", "lam", "nonc", "n"), (0.0, math.inf)),
    **dict.fromkeys(("df", "dfnum", "dfden", "a", "b", "kappa"), (_TINY, math.inf)),
    "p": (_TINY, 1.0),
}
"""Where a parameter of a generator's law is sure to be valid, by its name. Numba checks few."""
_PASSING_ON = ("getiter", "iternext", "pair_first", "exhaust_iter", "static_getitem", "getitem")


@register_pass(mutates_CFG=False, analysis_only=False)
class RequireAssigned(Rewriter):
    """Numba gives 0 for a variable that no branch has set, where Python raises."""

    _name = "simstudy_require_assigned"

    def run(self) -> None:
        first = self.code.blocks[min(self.code.blocks)]
        doubtful = sorted(name for name in self.read_before_set() if not name.startswith("$"))
        self.flags = {name: first.scope.redefine("$is_set", first.loc) for name in doubtful}
        super().run()
        first.body[:0] = [
            ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in self.flags.values()
        ]
        self.index()

    def read_before_set(self) -> set[str]:
        """The variables that are read, on some path from the start, before they are set."""
        blocks = self.code.blocks
        uses, sets = analysis.compute_use_defs(blocks)
        live, before = dict(uses), None
        while live != before:
            before = dict(live)
            for label, block in blocks.items():
                later = set().union(*(live[each] for each in block.terminator.get_targets()))
                live[label] = uses[label] | (later - sets[label])
        return live[min(blocks)]

    def rewrite(self, statement: Any) -> Any:
        if isinstance(assigned_by(statement), ir.Var) and statement.target.is_temp:
            return  # from Python 3.12 a comprehension puts its variable aside so, set or not
        for name in sorted({variable.name for variable in read_by(statement)} & self.flags.keys()):
            message = f"the variable {name.partition('.')[0]!r} was read before it had a value"
            self.add(self.call(_assigned, self.flags[name], self.literal(message)))
        if isinstance(statement, ir.Assign) and statement.target.name in self.flags:
            flag = self.flags[statement.target.name]
            self.block.body.append(ir.Assign(ir.Const(True, self.loc), flag, self.loc))


@register_pass(mutates_CFG=False, analysis_only=False)
class AddChecks(Rewriter):
    """Adds the checks that depend on types."""

    _name = "simstudy_add_checks"

    def run(self) -> None:
        self.numpys = self.numpy_values() if self.state.exact else set()
        super().run()

    def rewrite(self, statement: Any) -> Any:
        node = assigned_by(statement)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            return self.check_assignment(statement)
        if is_op(node, "getitem"):
            self.check_index(node.value, node.index)
        elif is_op(node, "static_getitem"):
            if isinstance(kind := self.type_of(node.value), types.Optional):
                node.value = self.typed_call(_not_none, [node.value], [kind.type], kind.type)
            self.check_index(node.value, node.index_var)
        elif is_op(node, "binop", "inplace_binop"):
            self.check_operator(node)
        elif is_op(node, "call"):
            self.check_call(node)
        elif is_op(node, "unary") and node.fn is not operator.not_ and self.state.exact:
            self.check_unary(node)
        if self.may_raise_in_python(statement):
            self.block.body.append(statement)
            self.typed_call(_finite, [statement.target], [types.float64])
            return self.block.body.pop()
        return None

    def check_unary(self, node: Any) -> None:
        is_negation = node.fn is operator.invert and node.value.name in self.numpys
        if self.are(types.Boolean, node.value) and not is_negation:
            self.refuse("Python and NumPy differ on this operation on a boolean. Use `not`.")

    def numpy_values(self) -> set[str]:
        """The variables that surely hold NumPy's numbers, which give NaN where Python's raise."""
        definitions = self.code._definitions
        arrays = {n for n in definitions if isinstance(self.state.typemap.get(n), types.Array)}
        found, before = set(definitions), None
        while found != before:
            before = found
            kept = {n for n in before if all(self.is_numpys(d, before) for d in definitions[n])}
            found = arrays | kept
        return found

    def is_numpys(self, node: Any, found: set[str]) -> bool:
        if isinstance(node, ir.Var):
            return node.name in found
        if is_op(node, "binop", "inplace_binop"):
            is_test = node.fn in (operator.contains, operator.is_, operator.is_not)
            return not is_test and bool({node.lhs.name, node.rhs.name} & found)
        if is_op(node, *_PASSING_ON) or (is_op(node, "unary") and node.fn is not operator.not_):
            return node.value.name in found
        return is_op(node, "call") and isinstance(self.known(node.func), np.ufunc)

    def may_raise_in_python(self, statement: Any) -> bool:
        """Whether a result that is not finite may be an exception, or complex, in Python."""
        node = assigned_by(statement)
        if is_op(node, "call"):
            is_doubtful = library.home_of(self.known(node.func)) == "math"
        else:
            is_power = is_op(node, "binop", "inplace_binop") and node.fn in (
                operator.pow,
                operator.ipow,
            )
            is_doubtful = is_power and statement.target.name not in self.numpys
        return self.state.exact and is_doubtful and self.are(types.Float, statement.target)

    def check_call(self, node: Any) -> None:
        callee, method = self.known(node.func), self.definition(node.func)
        if any(callee is each for each in _ROUNDING) and len(node.args) == 1:
            if self.are(types.Float, *node.args):
                self.typed_call(_whole, node.args, [types.float64])
        elif callee is divmod and self.are(_REAL, *node.args):
            self.typed_call(_divisor, node.args, [types.float64] * 2)
        elif attribute_of(method) and self.type_of(method.value) == rows.GENERATOR:
            names = self.state.calltypes[node].pysig.parameters
            for name, value in [*zip(names, node.args, strict=False), *node.kws]:
                if name in _RANGES and self.are(_REAL, value):
                    ends = [self.typed_literal(end) for end in _RANGES[name]]
                    self.typed_call(_parameter, [value, *ends], [types.float64] * 3)

    def check_assignment(self, statement: Any) -> Any:
        index, target = getattr(statement, "index_var", statement.index), statement.target
        self.check_index(target, index)
        dtype = self.type_of(target).dtype if self.are(types.Array, target) else None
        if isinstance(dtype, types.Integer) and self.are(types.Float, statement.value):
            self.typed_call(_whole, [statement.value], [types.float64])
        if setter := index and self.setter(target, index, statement.value):
            self.typed_call(setter, [target, index, statement.value])
            return self.block.body.pop()
        return None

    def setter(self, array: Any, index: Any, values: Any) -> Any:
        """Our own assignment, for a vector or matrix of real numbers into slices of its shape."""
        if not self.are(types.Array, array, values) or not self.type_of(array).mutable:
            return None
        target, kind, source = map(self.type_of, (array, index, values))
        parts = kind.types if isinstance(kind, types.BaseTuple) else [kind]
        if not all(isinstance(part, types.Integer | types.SliceType) for part in parts):
            return None
        ndim = target.ndim - sum(isinstance(part, types.Integer) for part in parts)
        if ndim != source.ndim or not isinstance(source.dtype, _REAL):
            return None
        return {1: _set_vector, 2: _set_matrix}.get(ndim)

    def check_index(self, array: Any, index: Any) -> None:
        if self.are(types.NumpyFlatType, array):
            self.refuse("An index of .flat is not checked. Use .ravel().")
        if (
            index
            and self.are(types.Array, array, index)
            and self.type_of(index).dtype == types.boolean
        ):
            self.typed_call(_mask_fits, [array, index])

    def check_operator(self, node: Any) -> None:
        in_place, operands = node.op == "inplace_binop", [node.lhs, node.rhs]
        operation = node.immutable_fn if in_place else node.fn
        are_whole = self.are(types.Integer | types.Boolean, *operands)
        if are_whole and operation in _FOR_INTEGERS:
            self.typed_call(_FOR_INTEGERS[operation], operands, [types.int64] * 2)
        elif in_place and self.are(types.Array, *operands):
            kinds = [self.type_of(node.lhs), self.type_of(node.rhs)]
            safe = _transposed_operand_in_place if kinds[1].layout == "F" else _operand_in_place
            node.rhs = self.typed_call(safe, operands, kinds, kinds[1])
        elif self.state.exact and self.are(_REAL, *operands):
            self.check_arithmetic(operation, operands, are_whole)

    def check_arithmetic(self, operation: Any, operands: list[Any], are_whole: bool) -> None:
        if self.are(types.Boolean, *operands) and operation in (operator.add, operator.sub):
            if operation is operator.sub:
                self.refuse("NumPy does not subtract booleans. Wrap one in int().")
            self.typed_call(_not_both, operands)
        elif are_whole and operation in _FOR_USERS_INTEGERS:
            is_step = operation in (operator.add, operator.sub) and any(
                map(self.is_small, operands)
            )
            if not is_step:
                self.typed_call(_FOR_USERS_INTEGERS[operation], operands, [types.int64] * 2)
        elif operation in _DIVIDING and not {each.name for each in operands} & self.numpys:
            self.typed_call(_divisor, operands, [types.float64] * 2)

    def is_small(self, variable: Any) -> bool:
        node = self.definition(variable)
        return isinstance(node, ir.Const) and abs(node.value) < _SMALL_INTEGER

    def typed_literal(self, value: float) -> Any:
        variable = self.literal(value)
        self.state.typemap[variable.name] = types.float64
        return variable

    def type_of(self, variable: Any) -> Any:
        return types.unliteral(self.state.typemap[variable.name])

    def are(self, kind: Any, *variables: Any) -> bool:
        return all(isinstance(self.type_of(variable), kind) for variable in variables)

    def typed_call(self, check: Any, arguments: Any, kinds: Any = None, gives: Any = None) -> Any:
        state, node = self.state, self.call(check, *arguments)
        callee = state.typemap[node.func.name] = types.Dispatcher(check)
        kinds = tuple(kinds or map(self.type_of, arguments))
        state.calltypes[node] = callee.get_call_type(state.typingctx, kinds, {})
        result = self.add(node)
        state.typemap[result.name] = gives or types.none
        return result
