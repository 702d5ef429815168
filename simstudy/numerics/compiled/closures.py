"""Inner functions that are handed to another function, as an objective is to `minimize`.

Numba can inline an inner function where it is called, but cannot pass on one that reads variables.
Here it becomes a `Closure`: the values of those variables at the call that takes it, and a function
that gets them along with its first argument. One that assigns to a `nonlocal` is left as it is.
"""

from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any

from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model

from simstudy.core.adapters.for_numba import impl_ret_borrowed, ir, register_pass, typing
from simstudy.numerics.compiled import bytecode
from simstudy.numerics.compiled.rewriting import Rewriter, assigned_by, is_op, read_by


@dataclass(frozen=True)
class Captured:
    """Stands in a cell for the variable at this place among those captured."""

    place: int


class Closure(types.Callable):
    def __init__(self, function: Any, captured: Any) -> None:
        self.function, self.captured = function, captured
        super().__init__(f"closure({function.dispatcher.py_func.__qualname__}, {captured})")

    @property
    def key(self) -> Any:
        return self.function, self.captured

    def inner_signature(self, context: Any, arguments: Any) -> Any:
        first = types.Tuple([self.captured, types.unliteral(arguments[0])])
        return self.function.get_call_type(context, (first, *arguments[1:]), {})

    def get_call_type(self, context: Any, arguments: Any, named: Any) -> Any:
        if named or len(arguments) != self.function.dispatcher.py_func.__code__.co_argcount:
            return None
        inner = self.inner_signature(context, arguments)
        return typing.signature(inner.return_type, inner.args[0][1], *inner.args[1:], recvr=self)

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return Closure


@register_model(Closure)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Closure) -> None:
        super().__init__(manager, kind, [("captured", kind.captured)])


@lower_builtin(Closure, Closure, types.VarArg(types.Any))
def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    inner = kind.inner_signature(context.typing_context, signature.args[1:])
    captured = context.make_helper(builder, kind, values[0]).captured
    first = context.make_tuple(builder, inner.args[0], [captured, values[1]])
    return context.get_function(kind.function, inner)(builder, [first, *values[2:]])


def _closing(function: Any) -> Any:
    """For compiled code: `f(captured)` gives the closure."""

    @intrinsic
    def close(typing: Any, captured: Any) -> Any:
        kind = Closure(types.Dispatcher(function), captured)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            closure = context.make_helper(builder, kind)
            closure.captured = values[0]
            return impl_ret_borrowed(context, builder, kind, closure._getvalue())

        return kind(captured), emit

    return close


@register_pass(mutates_CFG=False, analysis_only=False)
class ReadCaptured(Rewriter):
    """Inside a closure's function, unpack the first argument. It goes before any inlining."""

    _name = "simstudy_read_captured"

    def run(self) -> None:
        cells = self.code.func_id.func.__closure__ or ()
        if any(isinstance(cell.cell_contents, Captured) for cell in cells):
            super().run()

    def rewrite(self, statement: Any) -> Any:
        node = assigned_by(statement)
        if isinstance(node, ir.Arg) and node.index == 0:
            pair = self.add(node)
            self.captured = self.add(self.item(pair, 0))
            return ir.Assign(self.item(pair, 1), statement.target, self.loc)
        if isinstance(node, ir.FreeVar) and isinstance(node.value, Captured):
            return ir.Assign(self.item(self.captured, node.value.place), statement.target, self.loc)
        return None

    def item(self, variable: Any, place: int) -> Any:
        return ir.Expr.static_getitem(variable, place, self.literal(place), self.loc)


@register_pass(mutates_CFG=False, analysis_only=False)
class PassClosures(Rewriter):
    """Make a `Closure` of each inner function among a call's arguments. It goes after inlining."""

    _name = "simstudy_pass_closures"

    def run(self) -> None:
        self.functions: dict[int, Any] = {}
        self.open: set[int] = set()
        super().run()
        if self.functions:
            self.drop_unused_functions()

    def rewrite(self, statement: Any) -> None:
        if is_op(node := assigned_by(statement), "call"):
            node.args = [*map(self.closed, node.args)]
            node.kws = [(name, self.closed(value)) for name, value in node.kws]

    def closed(self, variable: Any) -> Any:
        made = self.definition(variable)
        if not is_op(made, "make_function") or not made.closure or id(made) in self.open:
            return variable
        if made.defaults or not made.code.co_argcount or bytecode.assigns_outside(made.code):
            return variable
        self.open.add(id(made))  # it may name itself
        captured = [self.closed(self.current(cell)) for cell in self.definition(made.closure).items]
        self.open.remove(id(made))
        if id(made) not in self.functions:
            self.functions[id(made)] = _closing(self.state.checked(self.function_of(made.code)))
        return self.add(self.call(self.functions[id(made)], self.tuple_of(captured)))

    def current(self, cell: Any) -> Any:
        """The variable that a cell was read from. It may have been assigned since."""
        (source, *others) = self.code._definitions[cell.name]
        return source if cell.is_temp and isinstance(source, ir.Var) and not others else cell

    def function_of(self, code: CodeType) -> FunctionType:
        cells = tuple(CellType(Captured(place)) for place in range(len(code.co_freevars)))
        return FunctionType(code, self.code.func_id.func.__globals__, None, None, cells)

    def drop_unused_functions(self) -> None:
        """Numba would refuse the definitions, and the tuples of cells, that are left behind."""
        while True:
            used = {v.name for s in self.statements() for v in read_by(s)}
            unused = {
                id(each)
                for each in self.statements()
                if isinstance(node := assigned_by(each), ir.Var)
                or is_op(node, "make_function", "build_tuple")
                if each.target.name not in used
            }
            if not unused:
                return self.index()
            for block in self.code.blocks.values():
                block.body = [each for each in block.body if id(each) not in unused]
