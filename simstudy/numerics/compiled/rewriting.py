"""What our passes over Numba's intermediate form share."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from simstudy.core.adapters.for_numba import FunctionPass, TypingError, ir, ir_utils
from simstudy.numerics.compiled.objects import OURS

UNKNOWN = object()


class Rewriter(FunctionPass):
    """Puts before each statement those that `rewrite` adds. It may also return a replacement."""

    state: Any
    code: Any

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        # Numba keeps one object for each pass, and typing a call may run it on another function.
        fresh = type(self)()
        fresh.state, fresh.code = state, state.func_ir
        fresh.index()
        fresh.run()
        return True

    def run(self) -> None:
        self.rewrite_each(self.rewrite)

    def rewrite_each(self, rewrite: Callable[[Any], Any]) -> None:
        for block in self.code.blocks.values():
            statements, block.body, self.block = block.body, [], block
            for statement in statements:
                self.loc = statement.loc
                replacement = rewrite(statement)
                block.body.append(replacement or statement)
        self.index()

    def rewrite(self, statement: Any) -> Any:
        raise NotImplementedError

    def refuse(self, reason: str) -> NoReturn:
        raise TypingError(OURS + reason, loc=self.loc)

    def statements(self) -> Iterator[Any]:
        return (statement for block in self.code.blocks.values() for statement in block.body)

    def index(self) -> None:
        self.code._definitions = ir_utils.build_definitions(self.code.blocks)
        self.statements_before = [*self.statements()]  # a block is empty while it is rewritten
        self.state.typingctx.refresh()  # for any intrinsics that were just made

    def add(self, value: Any) -> Any:
        variable = self.block.scope.redefine("$added", self.loc)
        self.block.body.append(ir.Assign(value, variable, self.loc))
        return variable

    def literal(self, value: Any) -> Any:
        return self.add(ir.Const(value, self.loc))

    def named(self, value: Any) -> Any:
        return self.add(ir.Global("added", value, self.loc))

    def tuple_of(self, items: Any) -> Any:
        return self.add(ir.Expr.build_tuple(list(items), self.loc))

    def call(self, function: Any, *arguments: Any) -> Any:
        return ir.Expr.call(self.named(function), arguments, (), self.loc)

    def definition(self, variable: Any) -> Any:
        """The one expression that a variable stands for, along whichever branch; else None."""
        found, seen, waiting = [], set(), [variable]
        while waiting:
            node = waiting.pop()
            if id(node) in seen or (isinstance(node, ir.Var) and node.name in seen):
                continue
            seen.add(node.name if isinstance(node, ir.Var) else id(node))
            if isinstance(node, ir.Var):
                waiting += self.code._definitions.get(node.name, [])
            elif is_op(node, "phi"):
                waiting += node.incoming_values
            else:
                found.append(node)
        return found[0] if len(found) == 1 else None

    def known(self, node: Any) -> Any:
        """The value of a global, or of an attribute of one at any depth."""
        node = self.definition(node) if isinstance(node, ir.Var) else node
        if isinstance(node, ir.Global | ir.FreeVar):
            return node.value
        if is_op(node, "getattr") and (owner := self.known(node.value)) is not UNKNOWN:
            return getattr(owner, node.attr, UNKNOWN)
        return UNKNOWN

    def users(self, variable: Any) -> Iterator[Any]:
        """The statements that read a variable, or another name for it."""
        for statement in self.statements_before:
            if variable.name in (each.name for each in read_by(statement)):
                is_renaming = (
                    isinstance(assigned_by(statement), ir.Var)
                    and statement.target.name != variable.name
                )
                yield from self.users(statement.target) if is_renaming else [statement]

    def drop_unused_names(self) -> None:
        """Numba would refuse `stats.norm`, although only its substitute is called."""
        used = {variable.name for each in self.statements() for variable in read_by(each)}
        unused = {id(each) for each in self.statements() if _is_unused_name(each, used)}
        for block in self.code.blocks.values():
            block.body = [each for each in block.body if id(each) not in unused]
        return self.drop_unused_names() if unused else self.index()


def is_op(node: Any, *operations: str) -> bool:
    return isinstance(node, ir.Expr) and node.op in operations


def attribute_of(node: Any) -> str | None:
    return node.attr if is_op(node, "getattr") else None


def assigned_by(statement: Any) -> Any:
    return statement.value if isinstance(statement, ir.Assign) else None


def read_by(statement: Any) -> list[Any]:
    node = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(node, ir.Var):
        return [node]
    return node.list_vars() if isinstance(node, ir.Inst) else []


def _is_unused_name(statement: Any, used: set[str]) -> bool:
    node = assigned_by(statement)
    is_name = isinstance(node, ir.Global | ir.FreeVar | ir.Var) or is_op(node, "getattr", "phi")
    return is_name and statement.target.name not in used
