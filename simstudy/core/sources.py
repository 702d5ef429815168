"""Digests of simstudy's own source, which key both machine code and stored results.

Comments, docstrings and layout do not count.
"""

import ast
import functools
import hashlib
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simstudy.core import code_cache

_PACKAGE = Path(__file__).parents[1]
_NOT_DATA = (".py", ".pyc", ".pyi", ".typed", "")


class Outline(NamedTuple):
    """A digest of a module's statements, and every name that it imports, in full."""

    digest: str
    imports: list[str]


def outline(source: bytes) -> Outline:
    tree, imports = ast.parse(source), set()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            imports |= {package, *(f"{package}.{alias.name}".lstrip(".") for alias in node.names)}
    return Outline(_hash(ast.dump(tree).encode()), sorted(imports - {""}))


@functools.cache
def digest(module: str) -> str:
    """A digest of a simstudy module and of every simstudy module that it imports, at any depth."""
    return _hash("".join(_outline(_path(name)).digest for name in sorted(closure(module))).encode())


@functools.cache
def digest_with_data(module: str) -> str:
    """Like `digest`, with the tables and templates beside those modules. A package is taken whole.

    Packages load their members lazily, so their imports do not show what they may reach.
    """
    folders = {path.parent for name in closure(module) if (path := _path(name))} - {_PACKAGE}
    code = [digest(module)]
    if (path := _path(module)) and path.name == "__init__.py":
        folders = {_PACKAGE}
        code += [_outline(file).digest for file in sorted(_PACKAGE.rglob("*.py"))]
    tables = sorted({table for folder in folders for table in _tables(folder)})
    return _hash(repr([code, [found for _, found in tables]]).encode())


def libraries(module: str) -> set[str]:
    """The top-level names of everything else that those modules import."""
    imported = (name for part in closure(module) for name in _outline(_path(part)).imports)
    return {name.partition(".")[0] for name in imported} - {"simstudy"}


@functools.cache
def closure(module: str) -> frozenset[str]:
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += filter(_path, _outline(_path(name)).imports)
    return frozenset(found)


@functools.cache
def _outline(path: Path | None) -> Outline:
    """Parsing is too slow to repeat in every worker, so outlines are kept with the machine code."""
    source = path.read_bytes() if path else b""
    kept = code_cache.folder() / "outlines" / f"{_hash(source)}.{sys.implementation.cache_tag}"
    with suppress(OSError, ValueError, TypeError):
        return Outline(*json.loads(kept.read_bytes()))
    found = outline(source)
    with suppress(OSError):
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(found))
    return found


@functools.cache
def _tables(folder: Path) -> list[tuple[Path, str]]:
    files = (file for file in folder.rglob("*") if file.suffix not in _NOT_DATA)
    return [(file, _hash(file.read_bytes())) for file in files if "__pycache__" not in file.parts]


@functools.cache
def _path(module: str) -> Path | None:
    top, *steps = module.split(".")
    stem = _PACKAGE.joinpath(*steps)
    places = (stem / "__init__.py", stem.with_suffix(".py")) if top == "simstudy" else ()
    return next((place for place in places if place.is_file()), None)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
