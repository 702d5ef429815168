"""Telling the user's modules from installed packages."""

import functools
import importlib.machinery
import importlib.util
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import simstudy

Namespace = dict[str, Any]
"""The globals of a module, a script or a notebook."""

STUDY_MODULE = "__study__"
"""The name under which the command line runs a study's file."""

_SESSION = ("simstudy.api", "simstudy.analysis", "simstudy.reporting", "IPython", "distributed")
_NOTEBOOK_HISTORY = re.compile(r"In|Out|_+|_i+|_i?\d+|_[iod]h|exit|quit|get_ipython|open")


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), *simstudy.__path__]
    return tuple(os.path.realpath(folder) + os.sep for folder in folders)


@functools.cache
def is_installed(path: str) -> bool:
    """Whether a file belongs to Python, an installed package or simstudy."""
    real = Path(path).resolve()
    if str(real).startswith(_installed_folders()) or "site-packages" in real.parts:
        return True
    searched = (folder for folder in map(_resolved, sys.path) if folder in real.parents)
    return any(real.relative_to(folder).parts[0] in _installed_in(folder) for folder in searched)


@functools.cache
def _resolved(folder: str) -> Path:
    return Path(folder).resolve()


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """The files and folders that an installer put there, as `pip install --target` does."""
    records = (file.read_text("utf-8") for file in folder.glob("*.dist-info/RECORD"))
    return {re.split("[/,]", line)[0] for record in records for line in record.splitlines()}


def is_users(module: ModuleType | None) -> bool:
    """Whether this is the user's own Python code, which may change without a new version."""
    members = getattr(module, "__dict__", {})
    if members.get("__name__") in ("__main__", STUDY_MODULE):
        return True
    if file := members.get("__file__"):
        return isinstance(file, str) and file.endswith(".py") and not is_installed(file)
    folders = getattr(members.get("__spec__"), "submodule_search_locations", None) or ()
    return any(Path(folder).is_dir() and not is_installed(folder) for folder in folders)


def is_library(namespace: Namespace) -> bool:
    """Whether these are the globals of an installed module, which a worker can import."""
    module = sys.modules.get(namespace.get("__name__", ""))
    if getattr(module, "__dict__", None) is namespace:
        return not is_users(module)
    # A module may put another object in its own place.
    return bool(
        module and namespace.get("__spec__") and is_installed(namespace.get("__file__", ""))
    )


def is_library_name(value: Any) -> bool:
    """Whether the value is an installed module's function or class, found under its own name."""
    if not callable(value):
        return False
    home, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(home, str) and isinstance(name, str) and home in sys.modules):
        return False
    found: Any = sys.modules[home]
    if is_users(found):
        return False
    for step in name.split("."):
        found = getattr(found, step, None)
    return found is value


def runs_studies(value: Any) -> bool:
    """Whether it is a study, its results or the like, for which no method has a use."""
    if isinstance(value, ModuleType):
        return value.__name__ in ("simstudy.measures", "simstudy.plots")
    owner = value if isinstance(value, type | FunctionType) else type(value)
    return str(owner.__module__).startswith(_SESSION)


def belongs_to_the_session(namespace: Namespace, name: str) -> bool:
    history = "get_ipython" in namespace and _NOTEBOOK_HISTORY.fullmatch(name)
    return bool(history) or runs_studies(namespace[name])


def users_modules() -> list[ModuleType]:
    loaded = list(sys.modules.items())
    return [m for name, m in loaded if is_users(m) and m.__name__ == name != "__main__"]


def import_users(name: str, members: tuple[str, ...]) -> list[ModuleType]:
    """Import a module if it is the user's own, and give it after the packages that hold it."""
    steps = name.split(".")
    if steps[0] in sys.modules:
        users = is_users(sys.modules[steps[0]])
    elif spec := importlib.util.find_spec(steps[0]):
        places = [spec.origin] if spec.has_location else spec.submodule_search_locations
        users = any(place and not is_installed(place) for place in places or ())
    else:
        users = False
    if not users:
        return []
    with suppress(Exception), without_bytecode():  # if the line runs, its error is met then
        __import__(name, fromlist=members)
    names = [".".join(steps[: depth + 1]) for depth in range(len(steps))]
    return [sys.modules[each] for each in names if each in sys.modules]


@contextmanager
def without_bytecode() -> Iterator[None]:
    """Python trusts a .pyc by its size and second, so a quick edit of a helper could be missed."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def keep_from_numba() -> None:
    """Numba imports `coverage` if it can, and would take a study of that name for the package."""
    path = sys.path[:]
    sys.path[:] = [folder for folder in path if not Path(folder, "coverage.py").is_file()]
    try:
        if sys.path != path:
            import numba  # noqa: F401
    finally:
        sys.path[:] = path


def is_simstudy(module: str) -> bool:
    return module.partition(".")[0] == "simstudy"
