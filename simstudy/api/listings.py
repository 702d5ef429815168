"""The processes and methods as a report shows them: their options, and the user's own source."""

import ast
import dataclasses
import functools
import inspect
import linecache
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from tokenize import TokenError
from types import CodeType, FunctionType, ModuleType
from typing import Any

from simstudy.analysis.descriptions import function_name
from simstudy.analysis.levels import is_number
from simstudy.core.binding import description
from simstudy.core.fingerprints import packages
from simstudy.core.protocol import Scored
from simstudy.runner.planning.design import Design

_LONGEST_CONSTANT = 20
"""A list of more numbers than this is data."""
_NO_SOURCE = (OSError, TypeError, SyntaxError, TokenError)
"""What `inspect` raises for code that was typed at a prompt, or whose file has since changed."""


def as_written(value: Any) -> str:
    """A process or method with the options that were given to it, and none of its defaults."""
    if isinstance(value, Scored):
        return f"{as_written(value.method)}, scored by {as_written(value.scorer)}"
    if isinstance(value, functools.partial):
        return as_written(value.func) + _call(value.args, value.keywords).removesuffix("()")
    if type(value) is dict and len(value) <= _LONGEST_CONSTANT:
        return f"{{{', '.join(f'{name!r}: {as_written(own)}' for name, own in value.items())}}}"
    kind = type(value).__name__
    # A class that has chosen another way to show itself, as processes have, keeps it.
    if not (dataclasses.is_dataclass(value) and repr(value).startswith(f"{kind}(")):
        return " ".join(description(value).split())
    required, named = [], {}
    for field in (field for field in dataclasses.fields(value) if field.init and field.repr):
        own = getattr(value, field.name)
        if field.default is dataclasses.MISSING and not field.kw_only:
            required.append(own)
        elif repr(own) != repr(field.default):
            named[field.name] = own
    return kind + _call(required, named)


def _call(given: Iterable[Any], named: Mapping[str, Any]) -> str:
    options = (f"{name}={as_written(value)}" for name, value in named.items())
    return f"({', '.join([*map(as_written, given), *options])})"


def listings(design: Design) -> dict[str, str]:
    """The source of the user's functions and classes, and of those that they name, by name.

    A constant is shown if it is written out as numbers in the function's own file. Any other may
    be a password, a path, or private data.
    """
    found: dict[str, str] = {}
    seen: dict[int, Any] = {}  # holding each value keeps its id from being used again
    waiting = [*design.processes.items(), *design.methods.items()]
    for name, value in waiting:  # which grows, so that helpers come after what calls them
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, FunctionType | type) and _is_users(value):
            title = name if value.__name__ == "<lambda>" else value.__name__
            _add(found, title, _source(value))
            literals = _written_out(value)
            for used, part in _named_in(value):
                if not _is_constant(part):
                    waiting.append((used, part))
                elif used in literals:
                    _add(found, used, f"{used} = {part!r}")
        waiting += [(name, part) for part in _inside(value)]
    return found


def _add(found: dict[str, str], name: str, text: str) -> None:
    """Two functions of one name, from different modules, are shown together."""
    if text not in found.get(name, ""):
        found[name] = f"{found[name]}\n\n{text}" if name in found else text


def _is_users(value: FunctionType | type) -> bool:
    if isinstance(value, FunctionType):
        made_by_a_library = value.__code__.co_filename == "<string>"
        return not (made_by_a_library or packages.is_library(value.__globals__))
    return packages.is_users(sys.modules.get(value.__module__))


def _source(value: FunctionType | type) -> str:
    if value.__name__ == "<lambda>":
        return function_name(value).replace("<lambda>", "")
    with suppress(*_NO_SOURCE):
        if isinstance(value, FunctionType) and _is_edited(value.__code__):
            return f"# {value.__name__} is not shown: its file was edited after it was loaded."
        return textwrap.dedent(inspect.getsource(getattr(value, "__code__", value))).rstrip()
    return ""


def _is_edited(code: CodeType) -> bool:
    """Whether the file holds other code than this, as it does when a notebook has not reloaded it.
    Instructions are not compared, since a notebook compiles its cells a statement at a time."""

    def outline(own: CodeType) -> tuple[Any, ...]:
        constants = {repr(c) for c in own.co_consts if not isinstance(c, CodeType | frozenset)}
        return own.co_name, own.co_firstlineno, own.co_names, own.co_varnames, constants

    linecache.checkcache(code.co_filename)
    if not (text := "".join(linecache.getlines(code.co_filename))):
        return False
    with warnings.catch_warnings(action="ignore"):  # they were given when it was loaded
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        held = [compile(text, code.co_filename, "exec", flags, dont_inherit=True)]
    for own in held:  # which grows
        held += [each for each in own.co_consts if isinstance(each, CodeType)]
    return outline(code) not in map(outline, held)


def _written_out(value: FunctionType | type) -> set[str]:
    """The globals that its file sets to literals."""
    found: set[str] = set()
    with suppress(*_NO_SOURCE):
        for line in ast.parse("".join(linecache.getlines(inspect.getfile(value)))).body:
            if isinstance(line, ast.Assign | ast.AnnAssign):
                names = [node for node in ast.walk(line) if isinstance(node, ast.Name)]
                if line.value and not any(node in names for node in ast.walk(line.value)):
                    found.update(node.id for node in names)
    return found


def _named_in(value: FunctionType | type) -> Iterator[tuple[str, Any]]:
    """What a function, or the methods of a class, take from their module and their closure."""
    if isinstance(value, type):
        yield from ((base.__name__, base) for base in value.__bases__)
        for method in filter(inspect.isfunction, vars(value).values()):
            yield from _named_in(method) if _is_users(method) else ()
        return
    names = dict.fromkeys(_names(value.__code__))
    for name, part in ((n, value.__globals__[n]) for n in names if n in value.__globals__):
        if not isinstance(part, ModuleType):
            yield name, part
        elif packages.is_users(part):
            yield from ((n, vars(part)[n]) for n in names if n in vars(part))
    for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
        with suppress(ValueError):  # an empty cell
            if not _is_constant(cell.cell_contents):  # copies of the function may differ in it
                yield name, cell.cell_contents


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names(inner) if isinstance(inner, CodeType) else ()


def _is_constant(value: Any) -> bool:
    if type(value) in (tuple, list):
        return 0 < len(value) <= _LONGEST_CONSTANT and all(map(is_number, value))
    return is_number(value) or isinstance(value, bool)


def _inside(value: Any) -> list[Any]:
    """What a wrapper, such as a `partial`, `compiled` or `Bootstrap`, or a collection holds."""
    if isinstance(value, functools.partial):
        parts = [value.func, *value.args, *value.keywords.values()]
    elif type(value) in (dict, list, tuple):
        parts = list(value.values() if isinstance(value, Mapping) else value)
    elif inspect.ismethod(value):
        return [type(value.__self__)]
    elif isinstance(value, type) or packages.runs_studies(value):
        return []
    else:
        parts = [type(value), inspect.getattr_static(value, "__wrapped__", None)]
        if dataclasses.is_dataclass(value):
            parts += [getattr(value, field.name, None) for field in dataclasses.fields(value)]
            return parts
    return [part for part in parts if callable(part)]
