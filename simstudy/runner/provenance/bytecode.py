"""What a function's compiled code does and names, whatever its comments and layout."""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_CELLS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_PADDING = ("NOP", "EXTENDED_ARG")


def behaviour(code: CodeType) -> list[Any]:
    """The instructions, without line numbers or docstrings."""
    instructions = list(dis.get_instructions(code))
    # Joining or splitting lines adds and removes padding, which would move every jump.
    position: dict[int, int] = {}
    steps: list[dis.Instruction] = []
    for instruction in instructions:
        position[instruction.offset] = len(steps)
        if instruction.opname not in _PADDING:
            steps.append(instruction)
    handlers = [
        (position[e.start], position.get(e.end), position[e.target])
        for e in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    arguments = (code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_flags & 0x2AC)
    return [arguments, handlers, *((s.opname, _operand(code, s, position)) for s in steps)]


def references(code: CodeType) -> Iterator[list[str]]:
    """Each outside name that the code loads, with the attributes taken straight from it."""
    for part in _nested(code):
        chain: list[str] | None = None
        chains = []
        for step in dis.get_instructions(part):
            if step.opname in _LOADS or (step.opname in _CELLS and step.argval in code.co_freevars):
                chains.append(chain := [step.argval])
            elif step.opname in _ATTRIBUTES and chain:
                chain.append(step.argval)
            elif step.opname not in _PADDING:
                chain = None
        yield from chains


def imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each module that the code imports when it runs, with the names that it takes from it."""
    for part in _nested(code):
        steps = [step for step in dis.get_instructions(part) if step.opname not in _PADDING]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                yield "." * level.argval + step.argval, names.argval or ()


def names(code: CodeType) -> set[str]:
    return {name for part in _nested(code) for name in part.co_names}


def texts(code: CodeType) -> list[str]:
    """The strings that the code uses, which leaves out docstrings."""
    steps = (step for part in _nested(code) for step in dis.get_instructions(part))
    return [s.argval for s in steps if s.opname == "LOAD_CONST" and isinstance(s.argval, str)]


def _operand(code: CodeType, step: dis.Instruction, position: dict[int, int]) -> Any:
    if step.opcode in dis.hasjrel or step.opcode in dis.hasjabs:
        return position[step.argval]
    value = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
    return behaviour(value) if isinstance(value, CodeType) else value


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
