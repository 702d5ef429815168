"""A digest of everything that decides what a process or method computes.

The user's code is read as it is in memory, never from its file, and followed through every helper,
class and constant that it names. Installed code counts by its version, and ours by its source.
"""

import copyreg
import functools
import hashlib
import importlib
import importlib.util
import re
import sys
from contextlib import suppress
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from simstudy.core import sources
from simstudy.runner.provenance import bytecode, global_random, packages

LRU_CACHE = type(functools.cache(len))

_SCALARS = (type(None), bool, int, float, complex, str, bytes, type(...))
_CLASS_PLUMBING = {
    *("__module__", "__qualname__", "__doc__", "__dict__", "__weakref__", "__annotations__"),
    *("__firstlineno__", "__static_attributes__", "__slotnames__", "__orig_bases__", "_abc_impl"),
    *("__dataclass_fields__", "__dataclass_params__", "__annotate_func__", "__annotations_cache__"),
}
_GENERATOR_MAKERS = {
    *("default_rng", "RandomState", "Generator", "SeedSequence", "Random", "SystemRandom"),
    *("seed", "urandom", "secrets", "torch", "jax"),
}
_SEED_KEYWORDS = ("seed", "random_state")
_CALLED_IN_FORMULA = re.compile(r"(?<![\w.])([^\W\d]\w*)[(.]")


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Fingerprint:
    """The fingerprint of an object, and what was learnt on the way."""

    def __init__(self, root: Any) -> None:
        self.ingredients: dict[str, str] = {}
        """A digest of each named piece, to say which one changed."""
        self.modules: dict[str, set[str]] = {}
        """The members that it uses of each of the user's modules."""
        self.imported: dict[str, ModuleType] = {}
        """The user's modules that it imports only when it runs."""
        self.quoted: list[tuple[FunctionType, dict[str, Any]]] = []
        """Functions, each with the globals that it names in a formula like "y ~ np.log(t)"."""
        self.has_user_code = False
        self.has_user_classes = False
        self.has_user_kernels = False
        self.makes_generators = False
        self.names_a_seed = False
        self._packages = {"python", "numpy"}
        self._seen: dict[int, tuple[Any, str]] = {}
        structure = self._visit(root)
        self.versions = {name: packages.version(name) for name in sorted(self._packages)}
        self.digest = digest(structure, self.versions)

    def _visit(self, value: Any) -> str:
        if type(value) in _SCALARS:
            self.names_a_seed |= type(value) is str and value in _SEED_KEYWORDS
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle {getattr(value, '__qualname__', '')}"
            self._seen[id(value)] = value, digest(self._contents(value))
        return self._seen[id(value)][1]

    def _contents(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, [self._visit(part) for part in value]
        if kind in (set, frozenset):
            return "set", sorted(self._visit(part) for part in sorted(value, key=repr))
        if kind in (dict, MappingProxyType):
            return "dict", [(self._visit(k), self._visit(v)) for k, v in value.items()]
        if kind is np.ndarray and not value.dtype.hasobject:
            return repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, ModuleType):
            return self._module(value)
        if is_library_name(value):
            self._use(value.__module__)
            return value.__module__, value.__qualname__
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        return global_random.library_of(value) or self._instance(value)

    def _function(self, function: FunctionType) -> Any:
        code, home = function.__code__, function.__globals__.get("__name__", "")
        own = digest(self._visit(bytecode.behaviour(code)))
        defaults = self._visit([function.__defaults__, function.__kwdefaults__])
        if _is_library(home):
            self._use(home)
        else:
            self.has_user_code = True
            self.makes_generators |= bool(bytecode.names(code) & _GENERATOR_MAKERS)
            self._note(f"the function {function.__name__}", digest(own, defaults))
        outside = function.__globals__.copy()
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                outside[name] = cell.cell_contents
        used: list[Any] = [
            self._follow(outside, c) for c in bytecode.references(code) if c[0] in outside
        ]
        used += [self._import(function, *statement) for statement in bytecode.imports(code)]
        return own, defaults, used, self._formulas(function), self._visit(vars(function))

    def _formulas(self, function: FunctionType) -> list[str]:
        """The helpers that it calls inside a formula, which is only a string to Python."""
        texts, members = bytecode.texts(function.__code__), function.__globals__
        called = (name for t in texts if "~" in t for name in _CALLED_IN_FORMULA.findall(t))
        if quoted := {name: members[name] for name in called if name in members}:
            self.quoted.append((function, quoted))
        return [self._follow(quoted, [name]) for name in quoted]

    def _follow(self, outside: dict[str, Any], chain: list[str]) -> str:
        """For `helpers.scale`, only `scale` counts, and not the rest of `helpers`."""
        name, value = chain[0], outside[chain[0]]
        for attribute in chain[1:]:
            if not isinstance(value, ModuleType):
                break
            users = not _is_library(value.__name__)
            if not (users or packages.is_simstudy(value.__name__)) or not hasattr(value, attribute):
                break
            if users:
                self.modules.setdefault(value.__name__, set()).add(attribute)
            name, value = attribute, getattr(value, attribute)
        found = self._visit(value)
        if not callable(value) and not isinstance(value, ModuleType):
            self._note(f"the constant {name}", digest(found))
        return found

    def _import(self, function: FunctionType, name: str, members: tuple[str, ...]) -> list[str]:
        name = importlib.util.resolve_name(name, function.__globals__.get("__package__"))
        top = name.partition(".")[0]
        spec = None if top in sys.modules else importlib.util.find_spec(top)
        if top in sys.modules:
            users = packages.is_users(sys.modules[top])
        else:
            places = (
                [spec.origin]
                if spec and spec.has_location
                else spec and spec.submodule_search_locations
            )
            users = any(place and not packages.is_installed(place) for place in places or ())
        if not users:
            self._use(name)
            return [name]
        with suppress(ImportError):  # the worker meets it too, and records it
            __import__(name, fromlist=members)
        steps = name.split(".")
        loaded = [".".join(steps[: depth + 1]) for depth in range(len(steps))]
        modules = {each: sys.modules[each] for each in loaded if each in sys.modules}
        self.imported |= modules
        return [self._visit(module) for module in modules.values()]

    def _module(self, module: ModuleType) -> Any:
        if _is_library(module.__name__):
            self._use(module.__name__)
            return module.__name__
        members = {name: v for name, v in vars(module).items() if not name.startswith("__")}
        self.modules.setdefault(module.__name__, set()).update(members)
        return [(name, self._follow(members, [name])) for name in sorted(members)]

    def _class(self, cls: type) -> Any:
        if _is_library(cls.__module__):
            self._use(cls.__module__)
        else:
            self.has_user_classes = True
        members = {name: v for name, v in vars(cls).items() if name not in _CLASS_PLUMBING}
        return cls.__name__, self._visit(cls.__bases__), self._visit(members)

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        if kind.__module__.startswith("numba.") and hasattr(value, "__wrapped__"):
            self._use("numba")
            self.has_user_kernels = True
            options = getattr(value, "targetoptions", None)
            return self._visit([value.__wrapped__, options])
        if isinstance(value, LRU_CACHE | staticmethod | classmethod):
            return kind.__name__, self._visit(value.__wrapped__)
        if isinstance(value, property):
            return self._visit([value.fget, value.fset])
        if isinstance(value, functools.cached_property):
            return self._visit(value.func)
        if kind.__name__ in ("member_descriptor", "getset_descriptor"):
            return value.__name__
        reduce = copyreg.dispatch_table.get(kind)
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(recipe, str):
            self._use(getattr(value, "__module__", None) or kind.__module__)
            return recipe
        if kind.__module__.startswith("pandas") and len(recipe) > 2:
            recipe = (*recipe[:2], _without_caches(recipe[2]), *recipe[3:])
        return self._visit([*recipe[:3], *(list(items or ()) for items in recipe[3:5])])

    def _use(self, module: str) -> None:
        if packages.is_simstudy(module):
            self._packages.add(module)
        used = sources.libraries(module) if packages.is_simstudy(module) else [module]
        self._packages |= {name.partition(".")[0] for name in used} - sys.stdlib_module_names

    def _note(self, label: str, found: str) -> None:
        earlier = self.ingredients.setdefault(label, found)
        if earlier != found:  # two pieces share a name
            self.ingredients[label] = digest(earlier, found)


def _without_caches(state: Any) -> Any:
    """pandas pickles caches that fill when a table is so much as displayed."""
    if isinstance(state, tuple):
        return [part for part in map(_without_caches, state) if type(part) is not dict or part]
    return {k: v for k, v in state.items() if k != "_cache"} if type(state) is dict else state


def is_library_name(value: Any) -> bool:
    """Whether the value is an installed module's function or class, found under its own name."""
    home, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(home, str) and isinstance(name, str) and _is_library(home)):
        return False
    found: Any = sys.modules[home]
    for step in name.split("."):
        found = getattr(found, step, None)
    return found is value


def _is_library(module: str) -> bool:
    return module in sys.modules and not packages.is_users(sys.modules[module])
