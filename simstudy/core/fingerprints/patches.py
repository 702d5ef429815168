"""Attributes of installed libraries that the user's code assigns to, as in `mpmath.mp.dps = 50`.

A worker imports libraries afresh, so these are sent with the code, and hold only while it runs.
"""

import ast
import functools
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from simstudy.core.adapters import for_pandas
from simstudy.core.fingerprints import packages
from simstudy.core.fingerprints.packages import Namespace

_ABSENT = object()


class Patch(NamedTuple):
    """`root` is a library's module, class or object, and `path` leads from it to the attribute."""

    root: Any
    path: tuple[str, ...]
    value: Any


def patches_in(namespace: Namespace, libraries: Collection[str]) -> Iterator[Patch]:
    """Those in this namespace's source, to these libraries, with the values that they have now."""
    for name, *path in _assignments(namespace):
        root = namespace.get(name)
        if (home := _home_of(root)) and home.__name__.partition(".")[0] in libraries:
            owner = root
            if not (isinstance(root, ModuleType) or packages.is_library_name(root)):
                owner, path = home, [name, *path]
            if path[0] != "options":  # those of pandas are settings, most of them for display
                with suppress(AttributeError):
                    value = _stored(functools.reduce(getattr, path[:-1], owner), path[-1])
                    if value is not _ABSENT:
                        yield Patch(owner, tuple(path), value)


def accessors(names: Collection[str]) -> Iterator[Patch]:
    """Those of these names that the user has registered with pandas."""
    if pandas := sys.modules.get("pandas"):
        for cls in (pandas.Series, pandas.DataFrame, pandas.Index):
            for name in sorted(for_pandas.accessor_names(cls) & set(names) & vars(cls).keys()):
                if not packages.is_library_name(getattr(cls, name)):
                    yield Patch(cls, (name,), vars(cls)[name])


@contextmanager
def applied(patches: Collection[Patch]) -> Iterator[None]:
    with ExitStack() as stack:
        for root, (*steps, name), value in patches:
            owner = functools.reduce(getattr, steps, root)
            before = _stored(owner, name)
            if before is _ABSENT:
                stack.callback(delattr, owner, name)
            else:
                stack.callback(setattr, owner, name, before)
            setattr(owner, name, value)
        yield


def _stored(owner: Any, name: str) -> Any:
    """Of a class, its own member as it was assigned, and not bound."""
    if isinstance(owner, type):
        return vars(owner).get(name, _ABSENT)
    return getattr(owner, name, _ABSENT)


def _home_of(value: Any) -> ModuleType | None:
    """The installed module that this is, or the package that offers it."""
    if isinstance(value, ModuleType):
        return None if packages.is_users(value) else value
    owner = value if callable(value) and hasattr(value, "__qualname__") else type(value)
    package = sys.modules.get(str(getattr(owner, "__module__", "")).partition(".")[0])
    if package is None or packages.is_users(package):
        return None
    offered = any(member is value for member in vars(package).values())
    return package if offered or packages.is_library_name(value) else None


def _assignments(namespace: Namespace) -> list[tuple[str, ...]]:
    texts = list(namespace.get("In", ())) if "get_ipython" in namespace else []
    with suppress(KeyError, OSError, TypeError):
        texts.append(Path(namespace["__file__"]).read_bytes())
    return sorted({chain for text in texts for chain in _assigned_attributes(text)})


@functools.lru_cache(maxsize=1024)
def _assigned_attributes(source: str | bytes) -> set[tuple[str, ...]]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return set()
    stored = (n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
    chains = (tuple(ast.unparse(node).split(".")) for node in stored)
    return {chain for chain in chains if all(step.isidentifier() for step in chain)}
