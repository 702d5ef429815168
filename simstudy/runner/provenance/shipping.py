"""Packing a process or method for workers, with the user's code by value.

A worker then runs just what was fingerprinted, and needs none of the user's files.
"""

import functools
import hashlib
import importlib
import io
import marshal
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from simstudy.runner.provenance import global_random, packages
from simstudy.runner.provenance.fingerprints import LRU_CACHE, Fingerprint, is_library_name


@dataclass(frozen=True)
class Parcel:
    pickled: bytes
    has_user_code: bool
    has_user_kernels: bool
    makes_generators: bool
    names_a_seed: bool
    shares_state: bool
    """Functions get their own copy of their globals, but classes and imports are one a worker."""

    @classmethod
    def pack(cls, function: Any, fingerprint: Fingerprint) -> "Parcel":
        stream = io.BytesIO()
        pickler = _Pickler(stream, fingerprint.modules)
        already = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in packages.users_modules() if module.__name__ not in already]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler.dump((function, fingerprint.imported, fingerprint.quoted))
            pickler.dump(pickler.generators[:])
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return cls(
            stream.getvalue(),
            has_user_code=fingerprint.has_user_code,
            has_user_kernels=fingerprint.has_user_kernels,
            makes_generators=fingerprint.makes_generators,
            names_a_seed=fingerprint.names_a_seed,
            shares_state=fingerprint.has_user_classes or bool(fingerprint.imported),
        )

    def unpack(self) -> tuple[Any, list[Any]]:
        """The function, and the random generators that it holds on to."""
        unpickler = pickle.Unpickler(io.BytesIO(self.pickled))
        function, imported, quoted = unpickler.load()
        sys.modules.update(imported)
        for each, members in quoted:
            each.__globals__.update(members)
        return function, unpickler.load()


def state_of(value: Any) -> str | None:
    """A digest of all that a function or other value holds on to; None if that cannot be told."""
    stream = io.BytesIO()
    try:
        _Pickler(stream, {}).dump(value)
    except Exception:
        return None
    return hashlib.sha256(stream.getbuffer()).hexdigest()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, members: dict[str, set[str]]) -> None:
        super().__init__(stream)
        self.members = members
        self.generators: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if library := global_random.library_of(value):
            # A copy, as inside a frozen SciPy distribution, would repeat itself in every worker.
            return global_random.global_generator, (library,)
        if isinstance(value, CodeType):
            # cloudpickle would drop the file's name, and tracebacks their lines. Marshal's second
            # version is the last whose bytes do not vary with reference counts.
            return marshal.loads, (marshal.dumps(value, 2),)
        if isinstance(value, global_random.GENERATOR_TYPES):
            self.generators.append(value)
        elif isinstance(value, ModuleType) and value.__name__ in self.members:
            names = (*self.members[value.__name__], "__file__", "__path__", "__package__")
            state = {name: getattr(value, name) for name in names if hasattr(value, name)}
            return ModuleType, (value.__name__,), state
        elif isinstance(value, ModuleType) and type(value) is not ModuleType:
            return importlib.import_module, (value.__name__,)  # a lazily loaded package
        elif type(value).__name__ == "CPUDispatcher":
            if is_library_name(value):  # by name, it keeps its cached machine code
                return getattr, (sys.modules[value.__module__], value.__qualname__)
        elif isinstance(value, LRU_CACHE) and not is_library_name(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**options)(function)
