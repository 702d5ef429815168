"""The processes and methods as a report shows them: their options, and the user's own source."""

import dataclasses
import functools
import inspect
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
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


def as_written(value: Any) -> str:
    """A process or method with the options that were given to it, and none of its defaults."""
    if isinstance(value, functools.partial):
        given = [
            *map(as_written, value.args),
            *(f"{n}={as_written(v)}" for n, v in value.keywords.items()),
        ]
        return as_written(value.func) + (f"({', '.join(given)})" if given else "")
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Scored):
        shown = [
            (f, getattr(value, f.name)) for f in dataclasses.fields(value) if f.init and f.repr
        ]
        given = [
            f"{field.name}=" * bool(field.kw_only or field.default is not dataclasses.MISSING)
            + as_written(own)
            for field, own in shown
            if repr(own) != repr(field.default)
        ]
        return f"{type(value).__name__}({', '.join(given)})"
    if isinstance(value, Scored):
        return f"{as_written(value.method)}, scored by {as_written(value.scorer)}"
    return " ".join(description(value).split())


def listings(design: Design) -> dict[str, str]:
    """The source of the user's functions and classes, and of those that they name, by name.

    Constants are shown if they are numbers. Text is not, since it may be a password or a path.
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
            for used, part in _named_in(value):
                if _is_constant(part):
                    _add(found, used, f"{used} = {part!r}")
                else:
                    waiting.append((used, part))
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
    """Empty for code that was typed at a prompt."""
    if value.__name__ == "<lambda>":
        return function_name(value).replace("<lambda>", "")
    with suppress(OSError, TypeError):
        return textwrap.dedent(inspect.getsource(getattr(value, "__code__", value))).rstrip()
    return ""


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
            if not _is_constant(cell.cell_contents):  # it may differ between copies of the function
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
