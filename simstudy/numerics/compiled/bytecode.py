"""Changes to a function's instructions, for what Numba cannot read. No source file is needed.

An instruction is only ever written over with others that take the same room, so no jump moves.
"""

import dis
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

_STARS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_HAS_FORMAT = 4  # the argument of FORMAT_VALUE, up to Python 3.12
_EXIT = 1  # the argument of LOAD_SPECIAL for `__exit__`, from Python 3.14
_MOST_CONSTANTS = 256  # that one instruction can name

Import = Callable[[str, Any, int], Any]
"""Gives what `__import__` does for a name, its members and its level, or None."""


@dataclass(frozen=True, eq=False)
class Named:
    """A constant that a later pass turns into a global with this value."""

    value: Any


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def steps(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of the code, and of the functions inside it."""
    return (step for part in nested(code) for step in dis.get_instructions(part))


def catches(code: CodeType) -> bool:
    """A handler starts with this step. A generator has an exception table without one."""
    return any(step.opname == "PUSH_EXC_INFO" for step in dis.get_instructions(code))


def assigns_outside(code: CodeType) -> bool:
    """Whether it assigns to a variable of a function around it."""
    return any(s.opname == "STORE_DEREF" and s.argval in code.co_freevars for s in steps(code))


def with_inner(code: CodeType, change: Callable[[CodeType], CodeType]) -> CodeType:
    constants = [change(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return code.replace(co_consts=tuple(constants))


def parameters(code: CodeType) -> tuple[str, ...]:
    stars = (code.co_flags & _STARS).bit_count()
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


def positional(code: CodeType) -> CodeType:
    """It takes its `parameters` in that order: `*args` as a tuple, and `**named` as a dict."""
    count, flags = len(parameters(code)), code.co_flags & ~_STARS
    return code.replace(co_argcount=count, co_kwonlyargcount=0, co_flags=flags)


def call_with_values(function: FunctionType, values: Sequence[Any]) -> Any:
    """Call a function with the value of each of its `parameters`."""
    code = function.__code__
    if code.co_argcount < len(values):
        function = FunctionType(
            positional(code), function.__globals__, None, None, function.__closure__
        )
    return function(*values)


def stand_in(code: CodeType, target: Callable[..., Any] | None = None) -> CodeType:
    """Code with the same signature, which gives the tuple of its `parameters`.

    With a `target`, it has the same free variables too, and gives `target(that tuple, cells)`.
    """
    names = parameters(code)
    words = [f"a{place}" for place in range(len(names))]
    values = f"({''.join(f'{word}, ' for word in words)})"
    free = [f"f{place:03}" for place in range(len(code.co_freevars))] if target else []
    cells = f"(lambda: ({', '.join(free)},)).__closure__" if free else "()"
    body = f"'target'.__call__({values}, {cells})" if target else values
    source = f"def outer({', '.join(free)}):\n def inner({', '.join(words)}): return {body}"
    *_, made = (c for c in nested(compile(source, __file__, "exec")) if c.co_name == "inner")
    return made.replace(
        co_argcount=code.co_argcount,
        co_posonlyargcount=code.co_posonlyargcount,
        co_kwonlyargcount=code.co_kwonlyargcount,
        co_flags=made.co_flags | code.co_flags & _STARS,
        co_varnames=names,
        co_freevars=code.co_freevars if target else (),
        co_consts=tuple(target if each == "target" else each for each in made.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
    )


def renamed(code: CodeType, suffix: str) -> CodeType:
    """The code with a suffix on the name of each function inside it."""

    def change(inner: CodeType) -> CodeType:
        name = inner.co_name + suffix
        return renamed(inner.replace(co_name=name, co_qualname=name), suffix)

    return with_inner(code, change)


def simplified(code: CodeType, imported: Import, cuts: dict[int, type]) -> CodeType:
    """The code with its imports done, no exception handlers, and a `raise` on the lines of `cuts`.

    Whatever raises is done again in Python, which then runs the handlers.
    """
    editor = _Editor(with_inner(code, lambda inner: simplified(inner, imported, cuts)))
    editor.resolve_imports(imported)
    for step in editor.steps:
        has_format = step.opname == "FORMAT_VALUE" and step.arg == _HAS_FORMAT
        if has_format or step.opname == "FORMAT_WITH_SPEC":
            editor.write(step, "BUILD_SLICE", 2)  # as it takes two values; see `calls`
        elif step.opname == "BEFORE_WITH" or (step.opname == "LOAD_SPECIAL" and step.arg == _EXIT):
            editor.skip_entering(step)
    for line, error in cuts.items():
        editor.cut(line, error)
    return editor.finished()


def can_cut(code: CodeType, line: int) -> bool:
    """Whether the line is on a branch: each loop around it can go round, and the function end."""
    part = next((each for each in nested(code) if line in {at[2] for at in each.co_lines()}), code)
    instructions = list(dis.get_instructions(part))
    before, after = _reached(instructions, None), _reached(instructions, line)
    start = next((step.offset for step in before if _line(step) == line), None)
    if start is None or not any(step.opname.startswith("RETURN") for step in after):
        return False
    repeats = [step for step in before if "BACKWARD" in step.opname]
    around = {step.argval for step in repeats if step.argval <= start < step.offset}
    return around <= {step.argval for step in repeats if step in after}


def _line(step: dis.Instruction) -> int | None:
    return step.positions.lineno if step.positions else None


def _reached(instructions: Sequence[dis.Instruction], barred: int | None) -> list[dis.Instruction]:
    """The instructions that can run without an exception, and without passing the barred line."""
    places = {step.offset: place for place, step in enumerate(instructions)}
    found, waiting = set(), [0]
    while waiting:
        step = instructions[place := waiting.pop()]
        if place not in found and (barred is None or _line(step) != barred):
            found.add(place)
            if step.opcode in dis.hasjrel:
                waiting.append(places[step.argval])
            if step.opname not in (*_ENDS, *_JUMPS):
                waiting.append(place + 1)
    return [instructions[place] for place in sorted(found)]


class _Editor:
    def __init__(self, code: CodeType) -> None:
        self.code, self.steps = code, list(dis.get_instructions(code))
        self.units, self.constants = bytearray(code.co_code), list(code.co_consts)

    def finished(self) -> CodeType:
        table = b"" if catches(self.code) else self.code.co_exceptiontable
        return self.code.replace(
            co_code=bytes(self.units), co_consts=tuple(self.constants), co_exceptiontable=table
        )

    def write(self, step: dis.Instruction, name: str, argument: int = 0) -> None:
        """What is left of the old instruction, such as its cache, does nothing."""
        end = next((s.offset for s in self.steps if s.offset > step.offset), len(self.units))
        padding = [dis.opmap["NOP"], 0] * ((end - step.offset) // 2 - 1)
        self.units[step.offset : end] = [dis.opmap[name], argument, *padding]

    def load(self, step: dis.Instruction, value: Any) -> None:
        if len(self.constants) >= _MOST_CONSTANTS:
            raise OverflowError("the function has too many constants")
        self.write(step, "LOAD_CONST", len(self.constants))
        self.constants.append(value)

    def resolve_imports(self, imported: Import) -> None:
        """An import that fails stays as it is, for Numba to refuse."""
        module = None
        for level, members, step in zip(self.steps, self.steps[1:], self.steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                if module := imported(step.argval, members.argval, level.argval):
                    self.write(level, "NOP")
                    self.write(members, "NOP")
                    self.load(step, Named(module))
            elif step.opname == "IMPORT_FROM" and hasattr(module, step.argval):
                self.load(step, Named(member := getattr(module, step.argval)))
                is_dotted = self.steps[self.steps.index(step) + 1].opname == "SWAP"
                module = member if is_dotted else module  # as in `import a.b.c as d`

    def skip_entering(self, step: dis.Instruction) -> None:
        """A context manager stays in the place of its `__exit__`, for `calls` to judge."""
        if step.opname == "LOAD_SPECIAL":
            place = self.steps.index(step)
            self.write(self.steps[place - 1], "PUSH_NULL")
            for later in self.steps[place + 1 : place + 5]:  # which find `__enter__` and call it
                self.write(later, "NOP")
        self.load(step, None)

    def cut(self, line: int, error: type) -> None:
        """Raise wherever the code comes to this line from another."""
        own = [step for step in self.steps if _line(step) == line]
        for before, first, second in zip(self.steps, self.steps[1:], self.steps[2:], strict=False):
            if first in own and _line(before) != line and not second.is_jump_target:
                self.load(first, error)
                self.write(second, "RAISE_VARARGS", 1)
