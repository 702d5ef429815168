"""What a function's compiled code does and names, whatever its comments and layout."""

import bisect
import dis
import functools
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELLS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_ASSIGNMENTS = ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR")
_PADDING = ("NOP", "EXTENDED_ARG", "NOT_TAKEN")
_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD")
_IMPORTERS = ("import_module", "__import__")
_SIGNATURE_FLAGS = 0x2AC  # *args, **kwargs, and the kinds of generator
# Python fuses two of these into one when they stand on the same line.
_FUSED = {
    "LOAD_FAST_LOAD_FAST": ("LOAD_FAST", "LOAD_FAST"),
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}


class Step(NamedTuple):
    operation: str
    operand: Any
    offset: int
    jumps: bool = False


def behaviour(code: CodeType) -> list[Any]:
    """The instructions, without line numbers or docstrings."""
    steps = _steps(code)
    offsets = [step.offset for step in steps]

    def position(offset: int) -> int:
        """Joining or splitting lines adds and removes padding, which would move every jump."""
        return bisect.bisect_left(offsets, offset)

    def destination(step: Step) -> int:
        """Python shortens a jump to a jump only within one line."""
        passed = set()
        while (at := position(step.operand)) not in passed and steps[at].operation in _JUMPS:
            passed.add(at)
            step = steps[at]
        return at

    handlers = [
        (position(e.start), position(e.end), position(e.target))
        for e in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    flags = code.co_flags & _SIGNATURE_FLAGS
    arguments = (code.co_argcount, code.co_kwonlyargcount, code.co_varnames, flags)
    done = [(s.operation, destination(s) if s.jumps else _plain(s.operand)) for s in steps]
    return [arguments, handlers, *done]


def references(code: CodeType) -> Iterator[list[str]]:
    """Each outside name that the code loads, with the attributes taken straight from it."""
    for part in _nested(code):
        chain: list[str] | None = None
        chains = []
        for operation, name, *_ in _steps(part):
            if operation in _LOADS or (operation in _CELLS and name in code.co_freevars):
                chains.append(chain := [name])
            elif operation in _ATTRIBUTES and chain:
                chain.append(name)
            else:
                if chain and operation == "STORE_ATTR":
                    chain.append(name)
                chain = None
        yield from chains


def imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each module that the code imports when it runs, with the names that it takes from it."""
    for part in _nested(code):
        steps = [step for step in _steps(part) if step.operation not in ("PUSH_NULL", "PRECALL")]
        for first, second, third in zip(steps, steps[1:], steps[2:], strict=False):
            if third.operation == "IMPORT_NAME":
                yield "." * first.operand + third.operand, second.operand or ()
            elif (first.operand in _IMPORTERS and third.operation == "CALL") and (
                second.operation == "LOAD_CONST" and isinstance(second.operand, str)
            ):
                yield second.operand, ()


def names(code: CodeType) -> set[str]:
    """The globals, attributes and variables of enclosing functions that the code mentions."""
    return {name for part in _nested(code) for name in part.co_names} | set(code.co_freevars)


def assigned(code: CodeType) -> set[str]:
    """Those of them that it assigns to."""
    return {
        name
        for part in _nested(code)
        for operation, name, *_ in _steps(part)
        if operation in _ASSIGNMENTS or (operation == "STORE_DEREF" and name in code.co_freevars)
    }


def makes_sets(code: CodeType) -> bool:
    steps = (step for part in _nested(code) for step in _steps(part))
    return any(s.operation == "BUILD_SET" or isinstance(s.operand, frozenset) for s in steps)


def texts(code: CodeType) -> set[str]:
    """The strings and keywords that the code uses, which leaves out docstrings."""
    steps = (step for part in _nested(code) for step in _steps(part))
    constants = [s.operand for s in steps if s.operation in ("LOAD_CONST", "KW_NAMES")]
    parts = [p for c in constants for p in (c if isinstance(c, tuple | frozenset) else [c])]
    return {part for part in parts if isinstance(part, str)}


def _steps(code: CodeType) -> list[Step]:
    return _read(id(code), code)  # equal code objects may still differ in their constants' types


@functools.lru_cache(maxsize=4096)
def _read(identity: int, code: CodeType) -> list[Step]:
    steps: list[Step] = []
    for each in dis.get_instructions(code):
        operation = each.opname.replace("_BORROW", "").replace("_FAST_CHECK", "_FAST")
        operand = code.co_consts[each.arg or 0] if each.opcode in dis.hasconst else each.argval
        if operation in _FUSED:
            pairs = zip(_FUSED[operation], operand, strict=True)
            steps += [Step(half, name, each.offset) for half, name in pairs]
        elif operation == "STORE_NAME" and operand in ("__doc__", "__firstlineno__"):
            steps.pop()  # of a class that is defined inside the function
        elif operation not in _PADDING:
            steps.append(Step(operation, operand, each.offset, each.opcode in dis.hasjrel))
    return steps


def _plain(operand: Any) -> Any:
    if isinstance(operand, frozenset):
        return "set", sorted(map(repr, operand))
    return behaviour(operand) if isinstance(operand, CodeType) else operand


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
