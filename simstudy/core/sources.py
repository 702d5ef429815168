"""Digests of simstudy's own source, which key both machine code and stored results.

Comments, docstrings and layout do not count, and neither do the modules that compute nothing.
"""

import ast
import functools
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simstudy.core import code_cache

_PACKAGE = Path(__file__).parents[1]
_NOT_DATA = (".py", ".pyc", ".pyi", ".typed", "")
_COMPUTE_NOTHING = re.compile(
    r"simstudy(\.core\.(code_cache|errors|fingerprints|locks|phrases|sources|terminal)\b.*)?"
)
"""The first is the package's own file, which holds the version number."""
_FROM_INSIDE = re.compile(r"^from \.([\w.]+) import \(?\s*(\w+) as \2\b", re.MULTILINE)
_FROM_OUTSIDE = re.compile(r"^(\w+) = (simstudy[\w.]+)\.\1$", re.MULTILINE)
_FOR_METHODS = ("core", "dgp", "evaluation", "files", "methods", "numerics")
"""The packages of which a process or method may use any part, if it holds simstudy as a whole."""


class Outline(NamedTuple):
    digest: str
    """Of a module's statements."""
    imports: list[str]
    """Every name that it imports, and every member that it takes from one of ours, in full."""
    without_messages: str
    """The digest without the wording of the errors that it raises, which changes no number."""


def outline(source: bytes) -> Outline:
    tree, imports = ast.parse(source), set()
    bound = {"simstudy": "simstudy"}
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
            bound |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            taken = {a.asname or a.name: f"{package}.{a.name}".lstrip(".") for a in node.names}
            imports |= {package, *taken.values()}
            bound |= taken
    imports.update(_members_taken(tree, bound))
    whole = _hash(ast.dump(tree).encode())
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc.args = [each for each in node.exc.args if not _is_text(each)]
    return Outline(whole, sorted(imports - {""}), _hash(ast.dump(tree).encode()))


@functools.cache
def digest(module: str) -> str:
    """The key of machine code: a simstudy module and every one that it imports, at any depth."""
    return _hash("".join(_outline(_path(name)).digest for name in sorted(closure(module))).encode())


def digest_of_results(modules: Iterable[str]) -> str:
    """A digest of what just these modules compute."""
    return _hash("".join(_outline(_path(n)).without_messages for n in sorted(modules)).encode())


@functools.cache
def digest_with_data(module: str) -> str:
    """The key of results: what a module computes with all that it imports, and their tables."""
    modules = _reached(module)
    paths = [path for name in modules if (path := _path(name))]
    files = {file for folder in {path.parent for path in paths} for file in _data_of(folder)}
    # A test names its own table of p-values, among the many that stand in one folder.
    text = b"".join(path.read_bytes() for path in paths) if files else b""
    used = [file for file in files if file.suffix != ".npz" or f'"{file.stem}"'.encode() in text]
    return _hash(repr([digest_of_results(modules), sorted(map(_file_digest, used))]).encode())


@functools.cache
def libraries(module: str) -> set[str]:
    """The top-level names of everything else that those modules import."""
    imported = (name for part in _reached(module) for name in _outline(_path(part)).imports)
    return {name.partition(".")[0] for name in imported} - {"simstudy", "lazy_loader"}


@functools.cache
def closure(module: str) -> frozenset[str]:
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found and not _COMPUTE_NOTHING.fullmatch(name):
            found.add(name)
            waiting += filter(None, map(_module_behind, _outline(_path(name)).imports))
    return frozenset(found)


@functools.cache
def _reached(module: str) -> frozenset[str]:
    """A package is taken whole: it loads its members lazily, so its imports do not show them."""
    path = _path(module)
    if not path or path.name != "__init__.py":
        return closure(module)
    folders = [_PACKAGE / n for n in _FOR_METHODS] if module == "simstudy" else [path.parent]
    files = (file.relative_to(_PACKAGE.parent) for each in folders for file in each.rglob("*.py"))
    names = (".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files)
    modules = [each for name in names for each in (name, *_offered_by(name).values())]
    return frozenset().union(*map(closure, modules))


@functools.cache
def _module_behind(name: str) -> str | None:
    """The simstudy module of this name, or the one from which a package loads it lazily."""
    if _path(name):
        return name
    package, _, member = name.rpartition(".")
    return _offered_by(package).get(member)


@functools.cache
def _offered_by(package: str) -> dict[str, str]:
    """The module of each member that a package lists in its stub."""
    if not ((path := _path(package)) and (stub := path.with_suffix(".pyi")).is_file()):
        return {}
    text = stub.read_text("utf-8")
    inside = {name: f"{package}.{home}" for home, name in _FROM_INSIDE.findall(text)}
    return inside | dict(_FROM_OUTSIDE.findall(text))


def _members_taken(tree: ast.AST, bound: dict[str, str]) -> Iterator[str]:
    """As `simstudy.numerics.ols`, from `numerics.ols` after `from simstudy import numerics`."""
    for node in ast.walk(tree):
        steps: list[str] = []
        while isinstance(node, ast.Attribute):
            steps.insert(0, node.attr)
            node = node.value
        if steps and isinstance(node, ast.Name) and bound.get(node.id, "").startswith("simstudy"):
            yield ".".join([bound[node.id], *steps])


@functools.cache
def _outline(path: Path | None) -> Outline:
    """Parsing is too slow to repeat in every worker, so outlines are kept with the machine code."""
    source = path.read_bytes() if path else b""
    name = f"{_hash(_own_source() + source)}.{sys.implementation.cache_tag}"
    kept = code_cache.folder() / "outlines" / name
    if stored := code_cache.read(kept):
        return Outline(*json.loads(stored))
    found = outline(source)
    with suppress(OSError):
        kept.parent.mkdir(exist_ok=True)
        code_cache.write(kept, json.dumps(found).encode())
    return found


@functools.cache
def _own_source() -> bytes:
    """Another release may outline the same text differently."""
    return Path(__file__).read_bytes()


@functools.cache
def _data_of(folder: Path) -> list[Path]:
    """The tables and templates in a package's folder, or in a folder of data inside it."""
    inner = [each for each in folder.glob("[!_]*/") if not (each / "__init__.py").exists()]
    files = (file for each in (folder, *inner) for file in each.iterdir())
    return [file for file in files if file.suffix not in _NOT_DATA]


@functools.cache
def _file_digest(file: Path) -> str:
    return _hash(file.read_bytes())


@functools.cache
def _path(module: str) -> Path | None:
    top, *steps = module.split(".")
    # Some file systems ignore case, and would take the class `methods.Calibrated` for a module.
    if top != "simstudy" or not module.islower():
        return None
    stem = _PACKAGE.joinpath(*steps)
    places = (stem / "__init__.py", stem.with_suffix(".py"))
    return next((place for place in places if place.is_file()), None)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
