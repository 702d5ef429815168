"""Numba's pipeline, with the steps that make compiled code mean what the Python meant.

They work on Numba's intermediate form, which comes from bytecode, so no source file is needed.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.extending import is_jitted

from simstudy.core.adapters.for_numba import (
    compiler,
    inline_closure_call,
    ir,
    ir_utils,
    register_pass,
    typed_passes,
    untyped_passes,
)
from simstudy.numerics import compiling
from simstudy.numerics.compiled import bytecode, closures, objects, recording
from simstudy.numerics.compiled.calls import AsInPython
from simstudy.numerics.compiled.checks import AddChecks, RequireAssigned
from simstudy.numerics.compiled.inference import InferTypes
from simstudy.numerics.compiled.rewriting import Rewriter, assigned_by, is_op
from simstudy.numerics.compiled.unpacking import ReadBytecode

_REPLACED = {
    untyped_passes.TranslateByteCode: ReadBytecode,
    typed_passes.NopythonTypeInference: InferTypes,
}


def checked(function: Callable[..., Any], *, exact: bool, outermost: bool = False) -> Any:
    """A function for compiled code to call. The outermost gives a Python object.

    An `exact` one is the user's: it raises wherever Python might give something else.
    """
    passes = _pipeline(exact, outermost)
    return compiling.Function(function, passes, boundscheck=True, no_cpython_wrapper=True)


def is_foreign(value: Any) -> bool:
    """Whether it is a function under Numba's own decorator, and so without our checks."""
    return is_jitted(value) and not isinstance(value, compiling.Function)


@register_pass(mutates_CFG=True, analysis_only=False)
class _ListGenerators(Rewriter):
    """Numba has no generator expressions, so each becomes a list comprehension."""

    _name = "simstudy_list_generators"

    def run(self) -> None:
        for block in list(self.code.blocks.values()):
            for place, statement in enumerate(block.body):
                node = assigned_by(statement)
                made: Any = self.definition(node.func) if is_op(node, "call") else None
                if is_op(made, "make_function") and made.code.co_name.startswith("<genexpr>"):
                    names = self.code.func_id.func.__globals__
                    inline_closure_call(
                        self.code, names, block, place, made, callee_validator=self.collect
                    )
                    ir_utils.remove_dels(self.code.blocks)
                    for each in self.code.blocks.values():
                        each.body = [s for s in each.body if assigned_by(s) is not made]
                    self.index()
                    return self.run()

    def collect(self, generator: Any) -> None:
        """Make it append what it yields to a list, and return that."""
        first = generator.blocks[min(generator.blocks)]
        items, append = (first.scope.redefine(name, first.loc) for name in ("$items", "$append"))
        for block in generator.blocks.values():
            for statement in block.body:
                if isinstance(node := assigned_by(statement), ir.Yield):
                    statement.value = ir.Expr.call(append, [node.value], (), node.loc)
                elif is_op(node, "cast"):
                    node.value = items
        first.body[:0] = [
            ir.Assign(ir.Expr.build_list([], first.loc), items, first.loc),
            ir.Assign(ir.Expr.getattr(items, "append", first.loc), append, first.loc),
        ]


@register_pass(mutates_CFG=False, analysis_only=False)
class _HideArray(Rewriter):
    """Numba's shortcut for `np.array` of a comprehension fails unless the items are numbers."""

    _name = "simstudy_hide_array"

    def rewrite(self, statement: Any) -> Any:
        if is_op(node := assigned_by(statement), "call") and self.known(node.func) is np.array:
            node.func = self.named(bytecode.Named(np.array))


@register_pass(mutates_CFG=False, analysis_only=False)
class _CheckInnerFunctions(Rewriter):
    """Numba compiles a lambda that is passed on without our checks."""

    _name = "simstudy_check_inner_functions"

    def rewrite(self, statement: Any) -> Any:
        node = assigned_by(statement)
        if isinstance(node, ir.Global) and is_foreign(node.value):
            node.value = self.state.checked(node.value.py_func)


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReturnObjects(Rewriter):
    """Each return statement keeps its own types."""

    _name = "simstudy_return_objects"

    def rewrite(self, statement: Any) -> Any:
        if is_op(assigned_by(statement), "cast") and "returns_fields" not in self.state:
            statement.value.value = self.add(self.call(objects.as_object, statement.value.value))


def _additions(outermost: bool) -> Iterator[tuple[type, type]]:
    """Each of our passes, and the one that it follows."""
    yield closures.ReadCaptured, untyped_passes.IRProcessing
    yield _ListGenerators, untyped_passes.WithLifting
    yield _HideArray, _ListGenerators
    yield AsInPython, untyped_passes.InlineClosureLikes
    yield closures.PassClosures, AsInPython
    yield _CheckInnerFunctions, untyped_passes.MakeFunctionToJitFunction
    yield RequireAssigned, untyped_passes.LiteralUnroll
    yield AddChecks, typed_passes.PreLowerStripPhis
    if outermost:
        yield recording.ReturnFields, untyped_passes.InlineClosureLikes
        yield _ReturnObjects, AsInPython


@functools.cache
def _pipeline(exact: bool, outermost: bool) -> type:
    class Pipeline(compiler.CompilerBase):
        def define_pipelines(self) -> list[Any]:
            self.state.exact, self.state.checked = exact, functools.partial(checked, exact=exact)
            pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            pipeline.passes = [
                (_REPLACED.get(step, step), title) for step, title in pipeline.passes
            ]
            for ours, before in _additions(outermost):
                pipeline.add_pass_after(ours, before)
            pipeline.finalize()
            return [pipeline]

    return Pipeline
