"""The pass that rewrites, before types are known, the calls and dicts that Numba does not know."""

import builtins
import functools
import operator
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

from simstudy.core.adapters.for_numba import TypingError, ir, register_pass
from simstudy.core.adapters.for_numpy import GLOBAL_GENERATOR
from simstudy.core.protocol import Sample
from simstudy.numerics.compiled import bytecode, choices, dicts, library, objects
from simstudy.numerics.compiled.choices import Pending
from simstudy.numerics.compiled.collecting import Deferred, WithKeywords
from simstudy.numerics.compiled.refusals import UNPACKS_WITH_STAR
from simstudy.numerics.compiled.rewriting import UNKNOWN, Rewriter, assigned_by, attribute_of, is_op
from simstudy.numerics.compiled.substitutes import algebra, draws
from simstudy.numerics.compiled.substitutes.table import Method
from simstudy.numerics.compiled.unpacking import STARRED

_TAKE_A_TUPLE = (
    *(np.column_stack, np.concatenate, np.hstack, np.stack, np.vstack),
    *(np.zeros, np.ones, np.empty, np.full),
)
"""As their first argument, for which users often write a list."""
_INDEX_TRICKS = (type(np.r_), type(np.c_))
_PARTS_OF_A_COMPLEX = (abs, np.abs, np.real, np.imag, np.angle)
_SILENCING = (np.errstate, warnings.catch_warnings, warnings.simplefilter, warnings.filterwarnings)
_PANDAS_RESULTS = ("Series", "DataFrame", "Index", "RangeIndex", "MultiIndex.from_product")
_INSTEAD = {
    "scipy.optimize": "numerics.minimize, minimize_scalar and root can",
    "statsmodels": "only its OLS with default errors can; see also simstudy.numerics",
    "pandas": "NumPy on arrays can",
    "sklearn": "NumPy and simstudy.numerics can",
    "arch": "a likelihood of your own under numerics.minimize can",
    "random": "draws from an argument named rng can",
    "simstudy.methods": "simstudy.numerics can",
    "simstudy.dgp": "simstudy.numerics can",
}
"""What cannot be compiled, and what can."""


@dataclass(frozen=True, eq=False)
class Stored:
    """A constant that Numba cannot put into machine code, such as a dict or a large array."""

    value: Any


@register_pass(mutates_CFG=False, analysis_only=False)
class AsInPython(Rewriter):
    _name = "simstudy_as_in_python"

    def run(self) -> None:
        self.rewrite_each(self.imported)
        definitions = self.code._definitions
        self.dicts = {name for name in definitions if all(map(self.is_dict, definitions[name]))}
        super().run()
        self.drop_unused_names()
        for statement in self.statements():
            if isinstance(node := assigned_by(statement), ir.Global) and node.value is STARRED:
                raise TypingError(objects.OURS + UNPACKS_WITH_STAR, loc=statement.loc)

    def imported(self, statement: Any) -> None:
        node = assigned_by(statement)
        if isinstance(node, ir.Const | ir.Global) and isinstance(node.value, bytecode.Named):
            statement.value = ir.Global("imported", node.value.value, self.loc)

    def is_dict(self, node: Any) -> bool:
        node = self.definition(node) if isinstance(node, ir.Var) else node
        return is_op(node, "build_map") or (is_op(node, "call") and self.known(node.func) is dict)

    def rewrite(self, statement: Any) -> Any:
        if isinstance(statement, ir.SetItem) and statement.target.name in self.dicts:
            item = self.call(dicts.with_item, statement.target, statement.index, statement.value)
            return ir.Assign(item, statement.target, self.loc)
        if isinstance(statement, ir.Assign) and (value := self.expression(statement)):
            return ir.Assign(value, statement.target, self.loc)
        return None

    def expression(self, statement: Any) -> Any:
        node = statement.value
        if isinstance(node, ir.Global) and node.value is ir.UNDEFINED:
            self.refuse(f"The name {node.name} is not defined.")
        if is_op(node, "build_map"):
            return self.dict_of(node.items)
        if is_op(node, "call"):
            return self.silenced(node) or self.built_in(node) or self.called(node, statement.target)
        if is_op(node, "getitem") and type(owner := self.known(node.value)) in _INDEX_TRICKS:
            return self.call(self.pending(owner.__getitem__), node.index)
        if is_op(node, "binop") and node.fn is operator.matmul:
            return self.call(self.pending(np.matmul), node.lhs, node.rhs)
        if is_op(node, "binop") and node.fn is operator.pow:
            return self.power(node.lhs, node.rhs)
        value = UNKNOWN if isinstance(node, ir.Var) else self.known(node)
        return self.call(objects.constant(value.value)) if isinstance(value, Stored) else None

    def pending(self, callee: Any) -> Pending:
        return Pending(callee, self.state.exact)

    def constant(self, variable: Any) -> Any:
        node = self.definition(variable)
        return node.value if isinstance(node, ir.Const) else self.known(variable)

    def power(self, base: Any, exponent: Any) -> Any:
        if type(known := self.constant(exponent)) is int and known < 0:
            exponent = self.literal(float(known))  # or n ** -1 would be 0
        elif type(known) is int and known == 2 and not self.state.exact:
            return ir.Expr.binop(operator.mul, base, base, self.loc)  # which compiles sooner
        return ir.Expr.binop(operator.pow, base, exponent, self.loc)

    def dict_of(self, items: Any) -> Any:
        made = self.add(self.call(dicts.new_dict))
        for key, value in items:
            made = self.add(self.call(dicts.with_item, made, key, value))
        return made

    def silenced(self, node: Any) -> Any:
        """Machine code gives no warnings, so silencing them, or ending that, does nothing."""
        made = self.definition(node.func)
        node = made if is_op(made, "call") else node
        if not any(self.known(node.func) is each for each in _SILENCING):
            return None
        settings = [*map(self.constant, (*node.args, *dict(node.kws).values()))]
        if not all(each == "ignore" or isinstance(each, type) for each in settings):
            self.refuse("Warnings can only be ignored in compiled code.")
        return ir.Const(None, self.loc)

    def built_in(self, node: Any) -> Any:
        callee: Any = self.known(node.func)
        given, named = node.args, dict(node.kws)
        if node.vararg or getattr(builtins, getattr(callee, "__name__", ""), None) is not callee:
            return None
        if callee is dict and not given:
            return self.dict_of((self.literal(name), value) for name, value in named.items())
        if callee is pow and len(given) == 2:
            return self.power(*given)
        # `bytecode` writes an f-string's format as a slice. Numba's str gives "<object type:...>".
        is_format = callee is slice and len(given) == 2 and type(self.constant(given[1])) is str
        if is_format or callee in (str, repr):
            making: Any = format if is_format else callee
            text = objects.in_python(making, types.unicode_type)
            return self.call(text, self.tuple_of(given))
        if callee is zip and self.constant(named.get("strict", node.func)) is False:
            node.kws = []
        if callee is enumerate and "start" in named:
            node.args, node.kws = [*given, named["start"]], []
        return None

    def called(self, node: Any, target: Any) -> Any:
        callee, attribute = self.known(node.func), attribute_of(self.definition(node.func))
        if library.can_call(callee) or attribute == "astype":
            node.args = [self.as_dtype(each) for each in node.args]
        node.kws = [(n, self.as_dtype(each) if n == "dtype" else each) for n, each in node.kws]
        if attribute == "choice":  # which is compiled only with its default of replacement
            node.kws = [
                (n, v) for n, v in node.kws if n != "replace" or self.constant(v) is not True
            ]
        if maker := _maker_of(callee):
            if callee.__name__ == "from_product" and node.args:
                self.list_to_tuple(node.args[0])
            making = objects.in_python(WithKeywords(maker, tuple(dict(node.kws))))
            return self.call(making, self.tuple_of([*node.args, *dict(node.kws).values()]))
        if node.vararg:
            return None
        if callee is np.array and len(node.args) == 1 and self.is_empty_list(node.args[0]):
            return ir.Expr.call(self.named(np.empty), [self.literal(0)], node.kws, self.loc)
        if (
            callee is np.block
            and node.args
            and is_op(rows := self.definition(node.args[0]), "build_list")
        ):
            for each in (*rows.items, node.args[0]):
                self.list_to_tuple(each)
        if node.args and (attribute == "reshape" or any(callee is each for each in _TAKE_A_TUPLE)):
            self.list_to_tuple(node.args[0])
        if callee is not UNKNOWN:
            self.call_known(node, callee, target)
        elif attribute and choices.is_special(Method(attribute)):
            node.args = [self.definition(node.func).value, *node.args]
            node.func = self.named(self.pending(Method(attribute)))
        return None

    def call_known(self, node: Any, callee: Any, target: Any) -> None:
        if getattr(callee, "__self__", None) is GLOBAL_GENERATOR or callee is np.random.seed:
            node.args = [self.add(self.call(draws.global_state)), *node.args]
            callee = Method(callee.__name__)
        elif any(callee is each for each in algebra.AS_COMPLEX) and self.only_gives_parts(target):
            callee = algebra.AS_COMPLEX[callee]
        elif isinstance(getattr(callee, "__self__", None), np.ndarray):  # of a constant
            node.args, callee = [self.named(callee.__self__), *node.args], Method(callee.__name__)
        elif not choices.is_special(callee):
            self.require_compilable(callee)
            has_output = isinstance(callee, np.ufunc) and len(node.args) > callee.nin
            if not library.can_call(callee) or (self.is_known_to_numba(callee) and not has_output):
                return
        node.func = self.named(self.pending(callee))

    def only_gives_parts(self, variable: Any) -> bool:
        """Whether it makes no difference if real numbers in this variable are held as complex."""
        nodes = map(assigned_by, self.users(variable))
        return all(
            attribute_of(node) in ("real", "imag")
            or (is_op(node, "call") and _callee_of(self.known(node.func)) in _PARTS_OF_A_COMPLEX)
            for node in nodes
        )

    def require_compilable(self, callee: Any) -> None:
        home = library.home_of(callee).removeprefix("_")
        for package, instead in _INSTEAD.items():
            if f"{home}.".startswith(f"{package}.") and not is_jitted(callee):
                self.refuse(f"The module {package} cannot be compiled: {instead}.")

    def as_dtype(self, variable: Any) -> Any:
        """Numba takes np.int64 for a dtype, and not int."""
        given = self.known(variable)
        is_python = any(given is each for each in (bool, int, float, complex))
        return self.named(np.dtype(given).type) if is_python else variable

    def is_known_to_numba(self, callee: Any) -> bool:
        try:
            return bool(self.state.typingctx.resolve_value_type(callee))
        except ValueError:
            return False

    def is_empty_list(self, variable: Any) -> bool:
        """As in `np.array([])`. Numba could not tell what it holds, so it is made a tuple."""
        listed = self.definition(variable)
        is_empty = is_op(listed, "build_list") and not listed.items and variable.is_temp
        if (
            is_empty := is_empty
            and len([*self.users(variable)]) == 1
            and listed in self.code._definitions[variable.name]
        ):
            listed.op = "build_tuple"
        return is_empty

    def list_to_tuple(self, variable: Any) -> None:
        """For a list that is written in the call, whose items may differ in type."""
        if variable.is_temp and is_op(
            listed := self.code._definitions[variable.name][0], "build_list"
        ):
            listed.op = "build_tuple" if listed.items else listed.op


def _callee_of(value: Any) -> Any:
    return value.callee if isinstance(value, Pending) else value


def _maker_of(callee: Any) -> Any:
    """What Python calls for compiled code, where the result is only passed on."""
    if callee is Sample:
        return Sample
    for name in _PANDAS_RESULTS if (pandas := sys.modules.get("pandas")) else ():
        if callable(callee) and callee == operator.attrgetter(name)(pandas):
            return functools.partial(Deferred, callee)
    return None
