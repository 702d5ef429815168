"""Digests of simstudy's own source, which key both machine code and stored results."""

import functools
import hashlib
import re
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_LIBRARY = re.compile(r"^\s*(?:from(?= [\w.]+ import )|import) (\w+)", re.MULTILINE)
_IMPORT = re.compile(
    r"^\s*(?:from (simstudy[\w.]*) import (\([^)]*\)|.*)|import (simstudy[\w.]*))", re.MULTILINE
)


@functools.cache
def digest(module: str) -> str:
    """A digest of a simstudy module and of every simstudy module that it imports, at any depth."""
    text = "".join(source(name) for name in sorted(closure(module)))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def digest_with_data(module: str) -> str:
    """Like `digest`, with the tables and templates beside those modules. A package is taken whole.

    Packages load their members lazily, so their imports do not show what they may reach.
    """
    folders = {path.parent for name in closure(module) if (path := _path(name))}
    files = {file for folder in folders - {_PACKAGE} for file in folder.rglob("*")}
    whole = bool((path := _path(module)) and path.name == "__init__.py")
    if whole:
        files = set(_PACKAGE.rglob("*"))
    skipped = {".pyc", ".pyi", ".typed", ""} | (set() if whole else {".py"})
    contents = b"".join(file.read_bytes() for file in sorted(files) if file.suffix not in skipped)
    return hashlib.sha256(digest(module).encode() + contents).hexdigest()[:16]


def libraries(module: str) -> set[str]:
    """The top-level names of everything else that those modules import."""
    return {name for part in closure(module) for name in _LIBRARY.findall(source(part))} - {
        "simstudy"
    }


def closure(module: str) -> set[str]:
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _imports(name)
    return found


@functools.cache
def source(module: str) -> str:
    path = _path(module)
    return path.read_text(encoding="utf-8") if path else ""


@functools.cache
def _imports(module: str) -> list[str]:
    candidates = []
    for package, names, plain in _IMPORT.findall(source(module)):
        candidates += [plain or package, *(f"{package}.{n}" for n in re.findall(r"\w+", names))]
    return [name for name in candidates if _path(name)]


@functools.cache
def _path(module: str) -> Path | None:
    stem = _PACKAGE.parent.joinpath(*module.split("."))
    return next((p for p in (stem.with_suffix(".py"), stem / "__init__.py") if p.is_file()), None)
