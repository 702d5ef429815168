"""Steps added to Numba's pipeline, so that compiled code means what the Python meant.

They work on Numba's intermediate form, which comes from bytecode, so no source file is needed.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.core import analysis, compiler, ir, ir_utils, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.extending import is_jitted

from simstudy.numerics import compiling
from simstudy.numerics.compiled import checks, objects, substitutes
from simstudy.numerics.compiled.outputs import WithKeywords

_UNKNOWN = object()


@dataclass(frozen=True, eq=False)
class Stored:
    """A constant that Numba cannot put into machine code, such as a dict or a large array."""

    value: Any


def checked(function: Callable[..., Any], *, outermost: bool = False) -> Any:
    """A function of the user's, for compiled code to call. The outermost gives a Python object."""
    passes = _OutermostPipeline if outermost else Pipeline
    return compiling.Function(function, passes, boundscheck=True, no_cpython_wrapper=True)


def is_foreign(value: Any) -> bool:
    """Whether it is a function under Numba's own decorator, and so without our checks."""
    return is_jitted(value) and not isinstance(value, compiling.Function)


class _Rewriter(FunctionPass):
    """Replaces each statement by those that `rewrite` adds, followed by itself."""

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        # Numba keeps one object for each pass, and typing a call may run it on another function.
        type(self)().run_on(state)
        return True

    def run_on(self, state: Any) -> None:
        self.state, self.code = state, state.func_ir
        self.index()
        for block in self.code.blocks.values():
            statements, block.body, self.block = block.body, [], block
            for statement in statements:
                self.loc = statement.loc
                replacement = self.rewrite(statement)
                block.body.append(replacement or statement)
        self.index()

    def rewrite(self, statement: Any) -> Any:
        raise NotImplementedError

    def index(self) -> None:
        self.code._definitions = ir_utils.build_definitions(self.code.blocks)

    def add(self, value: Any) -> Any:
        variable = self.block.scope.redefine("$added", self.loc)
        self.block.body.append(ir.Assign(value, variable, self.loc))
        return variable

    def literal(self, value: Any) -> Any:
        return self.add(ir.Const(value, self.loc))

    def call(self, function: Any, *arguments: Any) -> Any:
        callee = self.add(ir.Global("added", function, self.loc))
        return ir.Expr.call(callee, arguments, (), self.loc)

    def definition(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self.code, variable)

    def known(self, node: Any) -> Any:
        """The value of a global, or of an attribute of one at any depth."""
        node = self.definition(node) if isinstance(node, ir.Var) else node
        if isinstance(node, ir.Global | ir.FreeVar):
            return node.value
        if _is(node, "getattr") and (owner := self.known(node.value)) is not _UNKNOWN:
            return getattr(owner, node.attr, _UNKNOWN)
        return _UNKNOWN


def _is(node: Any, *operations: str) -> bool:
    return isinstance(node, ir.Expr) and node.op in operations


@register_pass(mutates_CFG=False, analysis_only=False)
class _AsInPython(_Rewriter):
    """Dicts, stored constants, and our substitutes for library functions."""

    _name = "simstudy_as_in_python"

    def run_on(self, state: Any) -> None:
        self.code = state.func_ir
        self.index()
        definitions = self.code._definitions
        self.dicts = {name for name in definitions if self.is_dict(name, definitions[name])}
        super().run_on(state)
        self.drop_unused_names()
        state.typingctx.refresh()  # for the intrinsics that were just made

    def is_dict(self, name: str, definitions: list[Any]) -> bool:
        nodes = [self.definition(d) if isinstance(d, ir.Var) else d for d in definitions]
        return all(
            _is(node, "build_map") or (_is(node, "call") and self.known(node.func) is dict)
            for node in nodes
        )

    def rewrite(self, statement: Any) -> Any:
        if isinstance(statement, ir.SetItem) and statement.target.name in self.dicts:
            item = self.call(objects.with_item, statement.target, statement.index, statement.value)
            return ir.Assign(item, statement.target, self.loc)
        if isinstance(statement, ir.Assign) and (value := self.expression(statement.value)):
            return ir.Assign(value, statement.target, self.loc)
        return None

    def expression(self, node: Any) -> Any:
        if _is(node, "build_map"):
            return self.dict_of(node.items)
        if _is(node, "call"):
            return self.called(node)
        if _is(node, "getitem") and (function := substitutes.for_index(self.known(node.value))):
            return self.call(function, node.index)
        if _is(node, "binop") and node.fn is operator.pow:
            exponent = self.definition(node.rhs)
            if (
                isinstance(exponent, ir.Const)
                and type(exponent.value) is int
                and exponent.value < 0
            ):
                node.rhs = self.literal(float(exponent.value))  # or n ** -1 would be 0
        elif not isinstance(node, ir.Var) and isinstance(value := self.known(node), Stored):
            return self.call(objects.constant(value.value))
        return None

    def dict_of(self, items: Any) -> Any:
        made = self.add(self.call(objects.new_dict))
        for key, value in items:
            made = self.add(self.call(objects.with_item, made, key, value))
        return made

    def called(self, node: Any) -> Any:
        callee = self.known(node.func)
        if callee is dict and not node.args and not node.vararg:
            return self.dict_of([(self.literal(key), value) for key, value in node.kws])
        if maker := substitutes.for_object(callee):
            names, values = [name for name, _ in node.kws], [value for _, value in node.kws]
            given = self.add(ir.Expr.build_tuple([*node.args, *values], self.loc))
            return self.call(objects.in_python(WithKeywords(maker, tuple(names))), given)
        if reason := substitutes.refusal(callee):
            raise TypingError(objects.OURS + reason, loc=self.loc)
        method = self.definition(node.func)
        keywords = [name for name, _ in node.kws]
        if callee is _UNKNOWN and _is(method, "getattr"):
            if function := substitutes.for_method(method.attr, len(node.args), keywords):
                node.args = [method.value, *node.args]
        else:
            function = substitutes.for_function(callee, len(node.args), keywords)
        if function:
            node.func = self.add(ir.Global("added", function, self.loc))
        return None

    def drop_unused_names(self) -> None:
        """Numba would refuse `stats.norm`, although only its substitute is called."""
        while True:
            used = {
                variable.name
                for block in self.code.blocks.values()
                for statement in block.body
                for variable in _read_by(statement)
            }
            count = sum(len(block.body) for block in self.code.blocks.values())
            for block in self.code.blocks.values():
                block.body = [s for s in block.body if not _is_unused_name(s, used)]
            if count == sum(len(block.body) for block in self.code.blocks.values()):
                return self.index()


def _read_by(statement: Any) -> list[Any]:
    if not isinstance(statement, ir.Assign):
        return statement.list_vars()
    value = statement.value
    return (
        [value] if isinstance(value, ir.Var) else value.list_vars() if hasattr(value, "op") else []
    )


def _is_unused_name(statement: Any, used: set[str]) -> bool:
    if not isinstance(statement, ir.Assign) or statement.target.name in used:
        return False
    return isinstance(statement.value, ir.Global | ir.FreeVar) or _is(statement.value, "getattr")


@register_pass(mutates_CFG=False, analysis_only=False)
class _RequireAssigned(_Rewriter):
    """Numba gives 0 for a variable that no branch has set, where Python raises."""

    _name = "simstudy_require_assigned"

    def run_on(self, state: Any) -> None:
        blocks = state.func_ir.blocks
        uses = analysis.compute_use_defs(blocks)
        graph = analysis.compute_cfg_from_blocks(blocks)
        live = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
        first = blocks[min(blocks)]
        doubtful = sorted(name for name in live[min(blocks)] if name[0].isalpha())
        self.flags = {name: first.scope.redefine("$is_set", first.loc) for name in doubtful}
        super().run_on(state)
        first.body[:0] = [
            ir.Assign(ir.Const(False, first.loc), flag, first.loc) for flag in self.flags.values()
        ]
        self.index()

    def rewrite(self, statement: Any) -> Any:
        for name in sorted({variable.name for variable in _read_by(statement)} & self.flags.keys()):
            message = f"the variable {name.partition('.')[0]!r} was read before it had a value"
            self.add(self.call(checks.assigned, self.flags[name], self.literal(message)))
        if isinstance(statement, ir.Assign) and statement.target.name in self.flags:
            flag = self.flags[statement.target.name]
            self.block.body.append(ir.Assign(ir.Const(True, self.loc), flag, self.loc))


@register_pass(mutates_CFG=False, analysis_only=False)
class _CheckInnerFunctions(_Rewriter):
    """Numba compiles a lambda that is passed on without our checks."""

    _name = "simstudy_check_inner_functions"

    def rewrite(self, statement: Any) -> Any:
        node = getattr(statement, "value", None)
        if isinstance(node, ir.Global) and is_foreign(node.value):
            node.value = checked(node.value.py_func)


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReturnObjects(_Rewriter):
    """Each return statement keeps its own types."""

    _name = "simstudy_return_objects"

    def rewrite(self, statement: Any) -> Any:
        if isinstance(statement, ir.Assign) and _is(statement.value, "cast"):
            statement.value.value = self.add(self.call(objects.as_object, statement.value.value))


@register_pass(mutates_CFG=False, analysis_only=False)
class _AddChecks(_Rewriter):
    """Adds the calls to `checks` that depend on types."""

    _name = "simstudy_add_checks"

    def rewrite(self, statement: Any) -> Any:
        node = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(statement, ir.SetItem):
            self.check_index(statement.target, statement.index)
        elif _is(node, "getitem"):
            self.check_index(node.value, node.index)
        elif _is(node, "binop", "inplace_binop"):
            self.check_operator(node)
        elif _is(node, "call") and len(node.args) == 1 and self.are(types.Number, *node.args):
            callee = self.known(node.func)
            check = next((c for f, c in checks.FOR_CALLS.items() if f is callee), None)
            if check and not self.are(types.Complex, *node.args):
                self.typed_call(check, node.args, [types.float64])

    def check_index(self, array: Any, index: Any) -> None:
        if self.are(types.Array, array, index) and self.type_of(index).dtype == types.boolean:
            self.typed_call(checks.mask_fits, [array, index])

    def check_operator(self, node: Any) -> None:
        in_place, operands = node.op == "inplace_binop", [node.lhs, node.rhs]
        check = checks.FOR_INTEGERS.get(node.immutable_fn if in_place else node.fn)
        if check and all(self.type_of(each) == types.int64 for each in operands):
            self.typed_call(check, operands)
        elif in_place and self.are(types.Array, *operands):
            kinds = [self.type_of(node.lhs), self.type_of(node.rhs)]
            if kinds[1].layout != "F":  # whose copy would have another type
                node.rhs = self.typed_call(checks.operand_in_place, operands, kinds, kinds[1])

    def type_of(self, variable: Any) -> Any:
        return types.unliteral(self.state.typemap[variable.name])

    def are(self, kind: type, *variables: Any) -> bool:
        return all(isinstance(self.type_of(variable), kind) for variable in variables)

    def typed_call(self, check: Any, arguments: Any, kinds: Any = None, gives: Any = None) -> Any:
        state, node = self.state, self.call(check, *arguments)
        callee = state.typemap[node.func.name] = types.Dispatcher(check)
        kinds = tuple(kinds or map(self.type_of, arguments))
        state.calltypes[node] = callee.get_call_type(state.typingctx, kinds, {})
        result = self.add(node)
        state.typemap[result.name] = gives or types.none
        return result


class Pipeline(compiler.CompilerBase):
    def additions(self) -> Iterator[tuple[type, type]]:
        """Each of our passes, and the one that it follows."""
        yield _AsInPython, untyped_passes.InlineClosureLikes
        yield _CheckInnerFunctions, untyped_passes.MakeFunctionToJitFunction
        yield _RequireAssigned, untyped_passes.LiteralUnroll
        yield _AddChecks, typed_passes.PreLowerStripPhis

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        for ours, before in self.additions():
            pipeline.add_pass_after(ours, before)
        pipeline.finalize()
        return [pipeline]


class _OutermostPipeline(Pipeline):
    def additions(self) -> Iterator[tuple[type, type]]:
        yield from super().additions()
        yield _ReturnObjects, _AsInPython
