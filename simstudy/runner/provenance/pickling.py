"""A pickler that sends the user's functions, classes and modules by value, with Python's meaning.

Functions are tied to a copy of their module, and closures keep sharing their variables. Every
unpickling makes new classes. A module arrives empty: `shipping` sends its members.
"""

import abc
import builtins
import enum
import importlib
import inspect
import marshal
import operator
import sys
import types
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle
import numpy as np

from simstudy.core.adapters import for_cloudpickle
from simstudy.core.fingerprints import bytecode, global_random, packages, recipes
from simstudy.core.fingerprints.packages import Namespace

_FUNCTION_ATTRIBUTES = (
    *("__name__", "__qualname__", "__module__", "__doc__"),
    *("__defaults__", "__kwdefaults__", "__dict__"),
)

_kernels: dict[str, Any] = {}


class Call:
    """Unpickles as `function(*arguments)`."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.recipe = function, arguments

    def __reduce__(self) -> recipes.Recipe:
        return self.recipe


class Pickler(cloudpickle.Pickler):
    def __init__(self, stream: IO[bytes], kernel_key: Callable[[Any], str] | None = None) -> None:
        """Copies of a Numba function that have one `kernel_key` share their machine code."""
        super().__init__(stream)
        self.modules: dict[int, tuple[Namespace, Call]] = {}
        """Each of the user's namespaces that was met, with what unpickles as its module."""
        self.generators: list[Any] = []
        self.afterwards: list[Call] = []
        self._kernel_key = kernel_key
        self._shared_memory: set[int] = set()

    def keep_views_of(self, values: Iterable[Any]) -> None:
        """Arrays among these that share their memory will still do so."""
        arrays = [value for value in values if type(value) is np.ndarray]
        owners = Counter(id(array if array.base is None else array.base) for array in arrays)
        self._shared_memory = {owner for owner, count in owners.items() if count > 1}

    def module_of(self, namespace: Namespace) -> Call:
        name = namespace.get("__name__", "")
        if packages.is_library(namespace):
            return Call(importlib.import_module, name)
        if id(namespace) not in self.modules:
            importable = getattr(sys.modules.get(name), "__dict__", None) is namespace
            self.modules[id(namespace)] = namespace, Call(_module, name, importable)
            if importable and (package := sys.modules.get(name.rpartition(".")[0])):
                self.module_of(vars(package))
        return self.modules[id(namespace)][1]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return _same, (self.module_of(vars(value)),)
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name from tracebacks
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is np.ndarray and id(value.base) in self._shared_memory:
            return _view_recipe(value, value.base)
        if isinstance(value, CellType):  # filled by a function that has it
            return _cell, ()
        if packages.is_library_name(value):
            if isinstance(value, type | FunctionType | types.BuiltinFunctionType):
                return super().reducer_override(value)
            return _library_member, (value.__module__, value.__qualname__)
        if isinstance(value, FunctionType):
            return self._function(value)
        if recipe := recipes.recipe(value):
            if self._kernel_key and recipes.is_numba(value):
                return _shared_kernel, (self._kernel_key(value), *recipe)
            return recipe
        if isinstance(value, global_random.GENERATOR_TYPES):
            self.generators.append(value)
        return self._class(value) if isinstance(value, type) else super().reducer_override(value)

    def _function(self, function: FunctionType) -> recipes.Recipe:
        cells = function.__closure__ or ()
        filled = {}
        for position, cell in enumerate(cells):
            with suppress(ValueError):  # not yet assigned
                filled[position] = cell.cell_contents
        attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES}
        attributes |= _annotations(function)
        state = attributes, filled, recipes.overloads(function), _submodules(function)
        arguments = function.__code__, self.module_of(function.__globals__), cells
        return _function, arguments, state, None, None, _fill_function

    def _class(self, cls: type) -> Any:
        """Hooks of the user's own ran when the class was made, and must not run again."""
        home = sys.modules.get(cls.__module__)
        if home and not packages.is_users(home):
            return super().reducer_override(cls)
        if home:
            self.module_of(vars(home))
        make, arguments, state, *rest = for_cloudpickle.class_recipe(cls)
        if hook := state[0].pop("__init_subclass__", None):
            self.afterwards.append(Call(setattr, cls, "__init_subclass__", hook))
        state[0]["__qualname__"] = cls.__qualname__
        state[0].update(_annotations(cls))
        if issubclass(cls, enum.Enum):
            self.afterwards += [Call(_fill_member, member, _own(member)) for member in cls]
        elif not packages.is_library_name(type(cls)):
            make, arguments = _class_without_hooks, arguments[:-2]
        return make, arguments, state, *rest


def _annotations(value: Any) -> Namespace:
    """As an attribute to set, unless they are undefined or cannot be sent."""
    with suppress(Exception):
        found = inspect.get_annotations(value)
        if not all(isinstance(each, str | type) for each in found.values()):
            cloudpickle.dumps(found)
        return {"__annotations__": found} if found else {}
    return {}


def _submodules(function: FunctionType) -> list[ModuleType]:
    """`scipy.stats.norm` names only `scipy`, but needs `import scipy.stats` to have run."""
    found = []
    for name, *attributes in bytecode.references(function.__code__):
        value = function.__globals__.get(name)
        for attribute in attributes:
            value = vars(value).get(attribute) if isinstance(value, ModuleType) else None
            if isinstance(value, ModuleType) and packages.is_library(vars(value)):
                found.append(value)
    return found


def _view_recipe(view: Any, base: Any) -> Any:
    if type(base) is not np.ndarray or not base.flags.c_contiguous or base.dtype.hasobject:
        return NotImplemented
    offset = view.ctypes.data - base.ctypes.data
    return np.ndarray, (view.shape, view.dtype, base, offset, view.strides)


def _same(value: Any) -> Any:
    return value


def _cell() -> CellType:
    return CellType()


def _module(name: str, importable: bool) -> ModuleType:
    module = ModuleType(name)
    if importable:
        sys.modules[name] = module
    return module


def _library_member(module: str, name: str) -> Any:
    return operator.attrgetter(name)(importlib.import_module(module))


def _function(code: CodeType, module: ModuleType, cells: tuple[CellType, ...]) -> FunctionType:
    vars(module).setdefault("__builtins__", builtins)
    return FunctionType(code, vars(module), closure=cells)


def _fill_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    attributes, filled, overloads, _ = state
    for name, value in attributes.items():
        setattr(function, name, value)
    for position, cell in enumerate(function.__closure__ or ()):
        if position in filled:
            cell.cell_contents = filled[position]
    recipes.register_overloads(function, overloads)


def _own(member: enum.Enum) -> Namespace:
    """What the `__init__` of an enumeration gave it, which cloudpickle leaves out."""
    return {name: value for name, value in vars(member).items() if not name.endswith("_")}


def _fill_member(member: enum.Enum, attributes: Namespace) -> None:
    vars(member).update(attributes)


def _class_without_hooks(meta: type, name: str, bases: Any, members: Namespace) -> Any:
    make: Any = abc.ABCMeta if issubclass(meta, abc.ABCMeta) else type
    return make.__new__(meta, name, types.resolve_bases(bases), members)


def _shared_kernel(key: str, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    if key not in _kernels:
        _kernels[key] = make(*arguments)
    return _kernels[key]
