"""A digest of everything that decides what a process or method computes.

The user's code is read as it is in memory, never from its file, and followed through every helper,
class and constant that it names. Installed code counts by its version, and ours by its source.
"""

import copyreg
import functools
import hashlib
import importlib.util
import inspect
import itertools
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath, WindowsPath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from simstudy.core import sources
from simstudy.core.adapters import for_pandas
from simstudy.core.fingerprints import bytecode, packages, patches, recipes, releases
from simstudy.core.fingerprints.home import Home
from simstudy.core.fingerprints.packages import Namespace
from simstudy.core.fingerprints.reach import Reach
from simstudy.core.protocol import Unrepeatable

OWN_CODE = "its code or options"
NAMED_PIECES = ("the function", "the constant")
"""How the ingredients begin that are the user's own functions and constants."""

_SCALARS = (type(None), bool, int, float, complex, bytes, type(...))
_UNCHANGING = (
    *(tuple, frozenset, range, slice, PurePath, re.Pattern, np.generic, np.dtype),
    *(FunctionType, MethodType, ModuleType, type(functools.cache(len))),
)
_CONSTANTS = (*_SCALARS, str, tuple, list, dict, np.ndarray, np.generic, ModuleType)
# The compiler has its own forms of these, which their versions describe.
_NEVER_OPENED = {"simstudy", "numpy", "scipy", "numba", "statsmodels", *sys.stdlib_module_names}
# Half the bits of a float, so that a change in the last few seldom carries into those kept.
_BITS_KEPT, _NEGLIGIBLE = 26, 1e-14
_AT_A_TIME = 100_000  # so that a large array is never copied whole
_CLASS_PLUMBING = re.compile(
    r"__(module|qualname|doc|dict|weakref|annotat\w+|firstlineno|static_attributes|slotnames"
    r"|classdictcell|orig_bases|dataclass_\w+|signature|pydantic_(?!fields__)\w+)__|_abc_impl"
)
_DOTTED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
_EVALUATORS = {"eval", "query", "evaluate", "sql"}
_OPEN_NAMESPACES = {"f_globals", "__globals__", "getmodule"}
_UNSTEADY = ("pandas", "statsmodels", "sklearn", "scipy", "arch")
_WORKSPACES = "statsmodels.tsa.statespace._"  # compiled filters, whose buffers are never cleared
# These fill as a table or a fitted model is displayed, or a `singledispatch` function is called.
_CACHES = (*for_pandas.CACHES, "dispatch_cache", "cache_token")


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Fingerprint:
    """The fingerprint of an object. `texts` are strings that may reach it from the grid.

    A worker imports installed code afresh, so its files say all about it. Machine code is made from
    what this process holds: with `as_loaded`, the installed functions that a compiler would read
    are followed in memory too, and so are the constants that are taken from installed modules.
    Taken `roughly`, it leaves out the last bits of floats, in which machines differ.
    """

    def __init__(
        self,
        root: Any,
        home: Home | None = None,
        texts: Iterable[str] = (),
        *,
        as_loaded: bool = False,
        roughly: bool = False,
    ) -> None:
        self.reach = Reach()
        self._as_loaded, self._roughly = as_loaded, roughly
        self._opened = {_package_of(part) for part in root} - _NEVER_OPENED if as_loaded else set()
        self._home = home or Home()
        self._packages = {"python", "numpy"}
        self._seen: dict[int, tuple[Any, str]] = {}
        self._constants: dict[str, list[str]] = defaultdict(list)
        self._functions: dict[str, list[str]] = defaultdict(list)
        self._callers: dict[int, Namespace] = {}
        own = digest(self._visit(root), self._named_in_text(texts), self._patches())
        self.versions = {name: releases.version(name) for name in sorted(self._packages)}
        self.without_versions = digest(own, sorted(self._constants.items()))
        self.digest = digest(self.without_versions, self.versions)
        named = self._functions | self._constants
        self.ingredients = {label: digest(found) for label, found in named.items()}
        """A digest of each named piece, to say which one changed."""
        self.ingredients[OWN_CODE] = own

    @property
    def reached(self) -> list[Any]:
        """Every function, class and other object that was met on the way."""
        return [value for value, _ in self._seen.values()]

    def _visit(self, value: Any) -> str:
        value = self._undeclared(value)
        if type(value) in (float, complex):
            return repr(value) if (found := self._floats(value)) is value else found.tobytes().hex()
        if type(value) in _SCALARS:
            return repr(value)
        if type(value) is str:
            self.reach.texts.add(value)
            return repr(self._home.portable(value))
        if id(value) not in self._seen:
            if _can_change(value):
                self.reach.changeable[id(value)] = value
            self._seen[id(value)] = value, f"cycle {getattr(value, '__qualname__', '')}"
            try:
                self._seen[id(value)] = value, digest(self._contents(value))
            except Exception:
                del self._seen[id(value)]
                raise
        return self._seen[id(value)][1]

    def _undeclared(self, value: Any) -> Any:
        """Declaring a method unrepeatable changes none of its results."""
        if type(value) is Unrepeatable:
            self.reach.unrepeatable = True
            return value.method
        return value

    def _floats(self, values: Any) -> Any:
        self.reach.has_floats = True
        return _rounded(values) if self._roughly else values

    def _contents(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, [self._visit(part) for part in value]
        if kind in (set, frozenset):
            self.reach.uses_sets = True
            return "set", sorted(self._visit(part) for part in sorted(value, key=_set_order))
        if kind in (dict, MappingProxyType):
            return "dict", [(self._visit(k), self._visit(v)) for k, v in value.items()]
        if kind is np.ndarray and not value.dtype.hasobject:
            # Field by field, as the padding between them holds anything.
            fields = [value[name] for name in value.dtype.names or ()] or [value]
            fields = [self._floats(each) if each.dtype.kind in "fc" else each for each in fields]
            contents = [hashlib.sha256(field.tobytes()).hexdigest() for field in fields]
            return value.dtype.descr, value.shape, contents
        if isinstance(value, np.inexact):
            return kind.__name__, self._floats(value).tobytes()
        if kind is WindowsPath:  # the same study makes the other kind on other systems
            return "PosixPath", self._visit(value.as_posix())
        if isinstance(value, PurePath):
            return kind.__name__, self._visit(str(value))
        if isinstance(value, ModuleType):
            return self._module(value)
        if packages.is_library_name(value) and not self._opens(value):
            self._use(value.__module__)
            return value.__module__, value.__qualname__
        if isinstance(value, FunctionType):
            return self._function(value)
        if recipe := recipes.recipe(value):
            return self._special(value, recipe)
        return self._class(value) if isinstance(value, type) else self._instance(value)

    def _opens(self, value: Any) -> bool:
        """Whether this installed function is followed as the user's own would be."""
        if not self._as_loaded or (package := _package_of(value)) in _NEVER_OPENED:
            return False
        if recipes.is_numba(value) or recipes.overloads(value):
            self._opened.add(package)
        return package in self._opened and not isinstance(value, type)

    def _function(self, function: FunctionType) -> Any:
        code, namespace = function.__code__, function.__globals__
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        own = digest(bytecode.behaviour(code), [*map(self._visit, defaults)])
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                cells[name] = cell.cell_contents
        if namespace is vars(functools):
            cells = {name: value for name, value in cells.items() if name not in _CACHES}
        chains = list(bytecode.references(code))
        used: list[Any] = [self._follow(cells, c, is_global=False) for c in chains if c[0] in cells]
        outside = [chain for chain in chains if chain[0] not in code.co_freevars]
        if packages.is_library(namespace):
            self._use(namespace["__name__"])
        if not packages.is_library(namespace) or self._opens(function):
            self.reach.add_code(code)
            self._callers[id(namespace)] = namespace
            self._functions[f"the function {function.__name__}"].append(own)
            used += [self._follow(namespace, chain) for chain in outside if chain[0] in namespace]
            used += [self._import(namespace, *statement) for statement in bytecode.imports(code)]
            if _may_reach_any_global(code, outside):
                used.append(self._whole(namespace))
        attributes = {name: self._visit(value) for name, value in vars(function).items()}
        overloads = [*map(self._visit, recipes.overloads(function))]
        return own, [*(function.__kwdefaults__ or ())], used, attributes, overloads

    def _follow(self, namespace: Namespace, chain: list[str], *, is_global: bool = True) -> str:
        """For `helpers.scale`, only `scale` counts, and not the rest of `helpers`."""
        (name, *attributes), value = chain, self._undeclared(namespace[chain[0]])
        found = None
        if isinstance(value, ModuleType) and attributes:
            if packages.is_users(value) and attributes[0] in vars(value):
                found = self._follow(vars(value), attributes)
            elif packages.is_simstudy(value.__name__) and hasattr(value, attributes[0]):
                member = {attributes[0]: getattr(value, attributes[0])}
                found = self._follow(member, attributes, is_global=False)
            elif self._as_loaded and self._is_built_in(value, attributes[0]):
                found = digest(self._visit(value), self._follow(vars(value), attributes))
        if found is None:
            found = self._visit(value)
            if not (inspect.isroutine(value) or isinstance(value, type | ModuleType)):
                values = self._constants[f"the constant {name}"]
                values += [] if found in values else [found]
                found = f"constant {name} {values.index(found)}"
        if is_global:
            self.reach.add_global(namespace, name)
        return found

    def _is_built_in(self, module: ModuleType, name: str) -> bool:
        """Whether machine code would hold this member of an installed module as it is now."""
        if name not in vars(module) or _package_of(module) in _NEVER_OPENED:
            return False
        member = vars(module)[name]
        return isinstance(member, _CONSTANTS) or self._opens(member)

    def _whole(self, namespace: Namespace) -> list[tuple[str, str]]:
        """For code that picks members as it runs. What cannot be sent is refused on use."""
        found = []
        for name in sorted(name for name in namespace if name == "__getattr__" or name[:2] != "__"):
            if not packages.belongs_to_the_session(namespace, name):
                with suppress(Exception):
                    found.append((name, self._follow(namespace, [name])))
        return found

    def _named_in_text(self, from_grid: Iterable[str]) -> list[Any]:
        """The globals in formulas and queries, and the modules that are imported by a variable."""
        reach, found, done = self.reach, [], set[Any]()
        reach.texts.update(from_grid if self._callers else ())
        while chains := sorted(set(self._chains_in_text()) - done):
            done.update(chains)
            for namespace, chain in itertools.product(list(self._callers.values()), chains):
                if chain[0] in namespace and not packages.belongs_to_the_session(
                    namespace, chain[0]
                ):
                    with suppress(Exception):
                        found.append(self._follow(namespace, list(chain)))
        if reach.names & {"import_module", "__import__", "modules"}:
            modules = sorted(packages.users_modules(), key=lambda module: module.__name__)
            named = [m for m in modules if {m.__name__, m.__name__.split(".")[-1]} & reach.texts]
            found += [self._visit(module) for module in named]
        return found

    def _patches(self) -> list[str]:
        """The study's file may patch a library for code that is in another module."""
        if not self._callers:
            return []
        scripts = [sys.modules.get(name) for name in (packages.STUDY_MODULE, "__main__")]
        namespaces = [*self._callers.values(), *map(vars, filter(None, scripts))]
        found = {
            (id(patch.root), patch.path): patch
            for namespace in namespaces
            for patch in patches.patches_in(namespace, self.reach.libraries & self._packages)
        }
        self.reach.patches = [*found.values(), *patches.accessors(self.reach.names)]
        for _, path, value in self.reach.patches:
            self._constants[f"the value of {'.'.join(path)}"].append(self._visit(value))
        return [self._visit(patch.root) for patch in self.reach.patches]

    def _chains_in_text(self) -> Iterator[tuple[str, ...]]:
        texts = self.reach.texts
        if self._callers and (self.reach.names & _EVALUATORS or any("~" in t for t in texts)):
            for text in texts:
                # A bare word is mostly an output's name, unless it can be put into a formula.
                if not (text.isidentifier() and self._is_function(text)):
                    yield from (tuple(name.split(".")) for name in _DOTTED_NAME.findall(text))

    def _is_function(self, name: str) -> bool:
        return any(callable(namespace.get(name)) for namespace in self._callers.values())

    def _import(self, namespace: Namespace, name: str, members: tuple[str, ...]) -> list[str]:
        try:
            name = importlib.util.resolve_name(name, namespace.get("__package__"))
        except ImportError:  # a relative import outside its package, whose line may never run
            return [name]
        if packages.is_simstudy(name) and members:
            with suppress(ImportError, AttributeError):
                ours = __import__(name, fromlist=members)
                return [self._visit(getattr(ours, member)) for member in members]
        if not (modules := packages.import_users(name, members)):
            self._use(name)
            return [name]
        for module in modules:
            self.reach.add_global(vars(module), "__name__")
        last = vars(modules[-1])
        if members and all(member in last for member in members):
            return [self._follow(last, [member]) for member in members]
        return [self._visit(module) for module in modules]

    def _module(self, module: ModuleType) -> Any:
        if packages.is_library(vars(module)):
            self._use(module.__name__)
            return module.__name__
        self.reach.add_global(vars(module), "__name__")
        return self._whole(vars(module))

    def _class(self, cls: type) -> Any:
        if (home := sys.modules.get(cls.__module__)) and not packages.is_users(home):
            self._use(cls.__module__)
        else:
            self.reach.has_classes = True
        members = {n: self._visit(v) for n, v in vars(cls).items() if not _CLASS_PLUMBING.match(n)}
        if "__subclasses__" in self.reach.names:
            members["__subclasses__"] = self._visit(tuple(type.__subclasses__(cls)))
        return cls.__name__, self._visit(cls.__bases__), self._visit(type(cls)), members

    def _special(self, value: Any, recipe: recipes.Recipe) -> Any:
        if recipes.is_numba(value):
            self._use("numba")
            self.reach.has_kernels = True
        native = recipes.native_file(value)
        contents = native and os.sep in native and releases.file_digest(native)
        return recipe[0].__name__, self._visit(recipe[1:]), contents

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        if isinstance(value, staticmethod | classmethod):
            return kind.__name__, self._visit(value.__wrapped__)
        if isinstance(value, property):
            return self._visit((value.fget, value.fset))
        if kind.__name__ in ("member_descriptor", "getset_descriptor"):
            return value.__name__
        if kind.__module__.startswith(_WORKSPACES):
            return kind.__name__
        if kind.__module__.startswith("numba.core."):  # a type, which is numbered as it is made
            return str(value)
        reduce = copyreg.dispatch_table.get(kind)
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(recipe, str):
            self._use(getattr(value, "__module__", None) or kind.__module__)
            return recipe
        if len(recipe) > 2 and kind.__module__.startswith(_UNSTEADY):
            recipe = (*recipe[:2], _steady(recipe[2]), *recipe[3:])
        return self._visit((*recipe[:3], *(tuple(items or ()) for items in recipe[3:5])))

    def _use(self, module: str) -> None:
        if packages.is_simstudy(module):
            self._packages.add(module)
        else:
            self.reach.libraries.add(module.partition(".")[0])
        used = sources.libraries(module) if packages.is_simstudy(module) else [module]
        self._packages |= {name.partition(".")[0] for name in used} - sys.stdlib_module_names


def _rounded(values: Any) -> Any:
    """A digest of about eight digits, with zero for what is left of a sum that should be zero."""
    flat, found = np.ravel(values), hashlib.sha256()
    for start in range(0, len(flat), _AT_A_TIME):
        some = flat[start : start + _AT_A_TIME]
        some = np.array([some.real, some.imag] if some.dtype.kind == "c" else some, dtype=float)
        sizes = np.abs(some)
        some[sizes <= _NEGLIGIBLE * sizes[np.isfinite(sizes)].max(initial=0)] = 0
        fraction, exponent = np.frexp(some)
        with np.errstate(all="ignore"):
            rounded = np.ldexp(np.rint(fraction * 2**_BITS_KEPT), exponent - _BITS_KEPT)
        rounded[np.isnan(rounded)] = np.nan  # its sign differs by processor
        found.update(rounded.tobytes())
    return np.frombuffer(found.digest(), np.uint8)


def _package_of(value: Any) -> str:
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(module).partition(".")[0]


def _may_reach_any_global(code: CodeType, chains: list[list[str]]) -> bool:
    return bool(bytecode.names(code) & _OPEN_NAMESPACES) or any(
        chain[0] in ("globals", "eval", "exec") or chain[:2] == ["sys", "modules"]
        for chain in chains
    )


def _can_change(value: Any) -> bool:
    """Whether a call could leave a trace in it."""
    ours = packages.is_simstudy(type(value).__module__)
    fixed = ours or isinstance(value, _UNCHANGING) or recipes.is_numba(value)
    return not (fixed or packages.is_library_name(value))


def _set_order(member: Any) -> str:
    """Without addresses, which differ from run to run."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", repr([member, getattr(member, "__dict__", None)]))


def _steady(state: Any) -> Any:
    """A library object's state without its caches, and whatever the order of its attributes."""
    if type(state) is tuple:
        return tuple(part for part in map(_steady, state) if type(part) is not dict or part)
    if type(state) is dict and all(type(name) is str for name in state):
        return {name: state[name] for name in sorted(state) if name not in _CACHES}
    return state
