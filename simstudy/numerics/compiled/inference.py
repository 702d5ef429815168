"""Type inference that mends what Numba cannot type, or would type so as to lose a fraction."""

import functools
import operator
import re
import sys
from collections.abc import Iterator
from typing import Any

from numba import types

from simstudy.core.adapters.for_numba import (
    NumbaError,
    TypingError,
    ir,
    register_pass,
    typed_passes,
)
from simstudy.numerics.compiled import library
from simstudy.numerics.compiled.choices import Pending
from simstudy.numerics.compiled.rewriting import Rewriter, assigned_by, is_op, read_by
from simstudy.numerics.compiled.substitutes.building import as_array, is_sequence
from simstudy.numerics.compiled.substitutes.table import Method
from simstudy.numerics.compiling import subroutine

_BY_WIDTH = (types.Boolean, types.Integer, types.Float, types.Complex)


@register_pass(mutates_CFG=True, analysis_only=False)
class InferTypes(Rewriter):
    """Numba's type inference, tried again after each round of mending."""

    _name = "simstudy_infer_types"

    def run(self) -> None:
        while True:
            self.mended, failure = False, None
            self.to_widen: set[int] = set()
            try:
                typed_passes.NopythonTypeInference().run_pass(self.state)
            except NumbaError as error:
                typed_passes.PartialTypeInference().run_pass(self.state)
                failure = error
            self.rewrite_each(self.mend if failure else self.keep_fractions)
            self.rewrite_each(self.widened)
            if failure and not self.mended:
                raise self.at_assignment(failure) from None
            if not self.mended:
                self.rewrite_each(self.settle)
            if not self.mended:
                return
            self.drop_unused_names()

    def at_assignment(self, error: Exception) -> Exception:
        """Numba puts a clash of types where branches meet. The user needs the line that set it."""
        clash = re.search(r"Cannot unify .* for '([\w.]+)'", str(error).partition("\n")[0])
        nodes = self.code._definitions.get(clash[1], []) if clash else []
        values = [each for node in nodes if is_op(node, "phi") for each in node.incoming_values]
        places = [each.loc for each in values if isinstance(each, ir.Var)]
        if not clash or not places:
            return error
        return TypingError(clash[0], loc=max(places, key=lambda place: place.line))

    def mend(self, statement: Any) -> None:
        node = assigned_by(statement)
        if is_op(node, "call") and not node.vararg:
            self.mend_call(node)
        elif is_op(node, "binop", "inplace_binop"):
            for side, other in (("lhs", node.rhs), ("rhs", node.lhs)):
                if isinstance(self.type_of(other), types.Array):
                    self.as_array(node, side)
        elif is_op(node, "getiter", "getitem") and isinstance(
            self.type_of(node.value), types.Tuple
        ):
            self.as_array(node, "value")
        elif is_op(node, "getitem", "static_getitem") and isinstance(
            self.type_of(node.value), types.Array
        ):
            index = "index" if node.op == "getitem" else "index_var"
            if not isinstance(self.type_of(getattr(node, index)), types.BaseTuple):
                self.as_array(node, index)
        elif is_op(node, "build_list"):
            self.match_rows(node)

    def match_rows(self, listed: Any) -> None:
        """As in `[[a, b], [1, 0]]`."""
        rows = [item for item in listed.items if self.lists([item])]
        if len({_width(self.type_of(row)) for row in rows}) > 1:
            self.hold_floats(rows)

    def mend_call(self, node: Any) -> None:
        callee, method = self.known(node.func), self.definition(node.func)
        kinds, named = [*map(self.type_of, node.args)], {n: self.type_of(v) for n, v in node.kws}
        if isinstance(callee, Pending) or None in (*kinds, *named.values()):
            return
        is_method = is_op(method, "getattr") and library.can_call_method(
            self.type_of(method.value), method.attr
        )
        if (is_method or library.can_call(callee)) and not self.fits(node.func, kinds, named):
            node.func = self.named(
                Pending(Method(method.attr) if is_method else callee, self.state.exact)
            )
            node.args = [method.value, *node.args] if is_method else node.args
            self.mended = True

    def as_array(self, node: Any, field: str) -> None:
        variable = getattr(node, field)
        if variable is not None and is_sequence(self.type_of(variable)):
            setattr(node, field, self.add(self.call(as_array, variable)))
            self.mended = True

    def keep_fractions(self, statement: Any) -> None:
        """Numba cuts a float down to an integer wherever it wants one, as for `[0] * n`."""
        node = assigned_by(statement)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            if self.is_narrower(statement.target, statement.value):
                self.widen(statement.target)
        elif is_op(node, "build_list"):
            self.match_rows(node)
        elif is_op(node, "inplace_binop") and isinstance(self.type_of(node.lhs), types.Array):
            floats = _BY_WIDTH.index(types.Float)
            widest = floats if node.fn is operator.itruediv else _width(self.type_of(node.rhs))
            if _width(self.type_of(node.lhs)) < widest:
                self.refuse("NumPy does not allow that on this kind of array. Use one of floats.")
        elif is_op(node, "call", "binop", "inplace_binop") and self.state.calltypes.get(node):
            given = node.args if node.op == "call" else [node.lhs, node.rhs]
            owner = node.lhs if node.op == "inplace_binop" else self.receiver(node)
            if given and self.is_narrower(owner, given[-1]):
                return self.widen(owner)
            for variable, wanted in zip(given, self.state.calltypes[node].args, strict=False):
                if isinstance(wanted, types.Integer) and isinstance(
                    self.type_of(variable), types.Float
                ):
                    self.refuse("A float stands where an integer is needed. Wrap it in int().")

    def is_narrower(self, items: Any, value: Any) -> bool:
        kind = self.type_of(items)
        return isinstance(kind, types.List) and _width(kind) < _width(self.type_of(value))

    def widen(self, items: Any) -> None:
        self.hold_floats([items])
        if not self.mended:
            self.refuse("It stores a float in a list of integers. Start the list with 0.0.")

    def hold_floats(self, lists: list[Any]) -> None:
        """Make the lists of integers from which these came hold floats from the start."""
        for statement in self.origins(lists):
            kind, node = self.type_of(statement.target), statement.value
            if is_op(node, "build_list", "call") and isinstance(
                kind.dtype, types.Boolean | types.Integer
            ):
                self.to_widen.add(id(statement))
                self.mended = True

    def origins(self, lists: list[Any]) -> Iterator[Any]:
        """Where each list starts that is linked to these: by a name, a copy, or holding another."""
        linked, starts = {each.name for each in lists}, []
        groups = []
        for statement in self.statements_before:
            if (node := assigned_by(statement)) is not None:
                inputs = self.lists([*read_by(statement), self.receiver(node)])
                groups.append(inputs | self.lists([statement.target]))
                starts += [] if inputs else [statement]
        while more := set().union(*(group for group in groups if group & linked)) - linked:
            linked |= more
        return (statement for statement in starts if statement.target.name in linked)

    def lists(self, variables: list[Any]) -> set[str]:
        return {each.name for each in variables if isinstance(self.type_of(each), types.List)}

    def receiver(self, node: Any) -> Any:
        """The object whose method an expression calls, if it does."""
        method: Any = self.definition(node.func) if is_op(node, "call") else None
        return method.value if is_op(method, "getattr") else None

    def widened(self, statement: Any) -> Any:
        if id(statement) in self.to_widen:
            node = statement.value
            is_empty = is_op(node, "build_list") and not node.items
            statement.value = self.call(
                _floats, self.add(self.call(range, self.literal(0)) if is_empty else node)
            )

    def settle(self, statement: Any) -> None:
        """Put in the call that was chosen for each that is pending."""
        node = assigned_by(statement)
        if not (is_op(node, "call") and isinstance(pending := self.known(node.func), Pending)):
            return
        typemap, self.mended = self.state.typemap, True
        named = tuple((name, typemap[value.name]) for name, value in node.kws)
        given = [typemap[each.name] for each in node.args]
        choice = pending.choose(tuple(given), named)
        if choice is None:
            self.refuse(f"{pending.name} cannot take these arguments in compiled code.")

        def passed(place: int | str, value: Any) -> Any:
            return self.add(self.call(as_array, value)) if place in choice.arrays else value

        node.args = [passed(*pair) for pair in enumerate(node.args)]
        node.kws = [(name, passed(name, value)) for name, value in node.kws]
        if choice.in_python:
            everything = self.tuple_of([*node.args, *(value for _, value in node.kws)])
            statement.value = self.call(choice.target, everything)
            _announce(self.loc.filename, self.loc.line, pending.name)
        elif choice.target is None and isinstance(pending.callee, Method):
            node.func = self.add(ir.Expr.getattr(node.args.pop(0), pending.name, self.loc))
        else:
            node.func = self.named(pending.callee if choice.target is None else choice.target)

    def type_of(self, variable: Any) -> Any:
        kind = self.state.typemap.get(variable.name) if variable else None
        return kind if kind is not None and kind != types.unknown and kind.is_precise() else None

    def fits(self, function: Any, kinds: list[Any], named: dict[str, Any]) -> bool:
        try:
            callee, context = self.type_of(function), self.state.typingctx
            return bool(callee and context.resolve_function_type(callee, tuple(kinds), named))
        except NumbaError:
            return False


@functools.cache  # so that it is said once
def _announce(file: str, line: int, name: str) -> None:
    print(f"  Line {line}: {name} will run at its usual speed.", file=sys.stderr)


def _width(kind: Any) -> int:
    """The rank of a number's type, or of the numbers in a container; -1 for anything else."""
    if isinstance(kind, types.List | types.Array | types.UniTuple):
        return _width(kind.dtype)
    return next((rank for rank, each in enumerate(_BY_WIDTH) if isinstance(kind, each)), -1)


@subroutine
def _floats(values: Any) -> list[float]:
    return [value * 1.0 for value in values]
