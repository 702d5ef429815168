"""Packing a process or method for workers, with whole copies of the user's modules.

A worker then runs just what was fingerprinted, and needs none of the user's files. First come the
globals that the fingerprint reached. The other members follow, for code that finds them in ways
that cannot be foreseen, unless they are large or cannot be sent.
"""

import importlib.util
import io
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from simstudy.core.fingerprints import packages, recipes
from simstudy.core.fingerprints.fingerprint import Fingerprint
from simstudy.core.fingerprints.packages import Namespace
from simstudy.core.fingerprints.patches import Patch
from simstudy.core.fingerprints.reach import Reach
from simstudy.runner.provenance import commands
from simstudy.runner.provenance.pickling import Call, Pickler
from simstudy.runner.provenance.settings import Settings

_LARGEST_SPARE = 1_000_000
_NOT_MEMBERS = {
    *("__builtins__", "__loader__", "__cached__", "__warningregistry__"),
    *("__annotations__", "__annotate__", "__conditional_annotations__"),
}


@dataclass(frozen=True)
class Shipment:
    """`pickled` holds the function and its processes, their generators, and the other members."""

    pickled: bytes
    key: str
    modules: list[str]
    left_out: dict[str, str]
    """For each global that stayed behind, why."""
    settings: Settings | None
    """None for a pure built-in."""
    processes: list[str]
    """Those of which a method has its own copy, since they share objects with it."""
    seeds_natively: bool
    may_keep_state: bool
    unrepeatable: bool
    variables: list[str]
    """The words in its code that look like environment variables."""

    @property
    def is_users(self) -> bool:
        return self.settings is not None

    def unpack(self) -> tuple[Any, dict[str, Any], list[Patch], list[Any]]:
        """The function, the processes that share its modules, their patches and generators."""
        unpickler = pickle.Unpickler(io.BytesIO(self.pickled))
        _, function, processes, patches = unpickler.load()
        generators, _ = unpickler.load()
        with suppress(Exception):  # this machine may lack a library that only they need
            while unpickler.load() is not None:
                pass
        return function, processes, patches, generators


class Packer:
    """Packs the functions of one study, and remembers which of its globals can be sent."""

    def __init__(self) -> None:
        self._obstacles: dict[int, str | None] = {}

    def pack(
        self,
        function: Any,
        processes: dict[str, Any],
        reaches: list[Reach],
        key: str,
        settings: Settings | None,
    ) -> Shipment:
        stream = io.BytesIO()
        # Numba freezes the globals that it finds, so code that assigns to them compiles for itself.
        assigns = any(reach.assigned for reach in reaches)
        pickler = Pickler(stream, lambda kernel: _kernel_key(kernel, key if assigns else ""))
        pickler.keep_views_of(value for reach in reaches for value in reach.changeable.values())
        reached = {place: names for reach in reaches for place, names in reach.globals.items()}
        members = [_member(pickler, names, name) for (_, name), names in reached.items()]
        pickler.dump((members, function, processes, [p for r in reaches for p in r.patches]))
        pickler.dump((pickler.generators[:], pickler.afterwards[:]))
        left_out: dict[str, str] = {}
        for namespace in _namespaces(pickler):
            spare = [name for name in namespace if (id(namespace), name) not in reached]
            pickler.dump(list(self._spare(pickler, namespace, spare, left_out)))
        pickler.dump(pickler.afterwards[:])
        pickler.dump(None)
        return Shipment(
            stream.getvalue(),
            key,
            [namespace.get("__name__", "") for namespace, _ in pickler.modules.values()],
            left_out,
            settings,
            list(processes),
            reaches[0].seeds_natively,
            settings is not None and reaches[0].may_keep_state,
            reaches[0].unrepeatable,
            [text for reach in reaches for text in reach.texts if commands.is_variable(text)],
        )

    def _spare(
        self, pickler: Pickler, namespace: Namespace, names: list[str], left_out: dict[str, str]
    ) -> Iterator[Call]:
        for name in names:
            value = namespace[name]
            if name in _NOT_MEMBERS or packages.belongs_to_the_session(namespace, name):
                continue
            if _is_submodule(value, namespace) and id(vars(value)) not in pickler.modules:
                continue
            if name == "__spec__" and value:
                yield Call(_give_spec, pickler.module_of(namespace), value.origin)
            elif name == "__path__":
                yield Call(setattr, pickler.module_of(namespace), name, list(value))
            elif obstacle := self._obstacle(value):
                left_out[name] = obstacle
            else:
                yield _member(pickler, namespace, name)

    def _obstacle(self, value: Any) -> str | None:
        if id(value) not in self._obstacles:
            self._obstacles[id(value)] = None
            try:
                _Trial(_Limited()).dump(value)  # type: ignore[arg-type]
            except Exception as error:
                self._obstacles[id(value)] = str(error)
        return self._obstacles[id(value)]


class _Trial(Pickler):
    def reducer_override(self, value: Any) -> Any:
        if packages.runs_studies(value) or recipes.has_side_effects(value):
            raise TypeError(f"it holds a {type(value).__name__}")
        return super().reducer_override(value)


class _Limited:
    """A stream that keeps nothing, and refuses to grow large."""

    size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes
        if self.size > _LARGEST_SPARE:
            raise OverflowError("it is large")


def _namespaces(pickler: Pickler) -> Iterator[Namespace]:
    """Each one that the pickler has met, even while they are being gone through."""
    done = 0
    while done < len(pickler.modules):
        yield list(pickler.modules.values())[done][0]
        done += 1


def _member(pickler: Pickler, namespace: Namespace, name: str) -> Call:
    return Call(setattr, pickler.module_of(namespace), name, namespace[name])


def _is_submodule(value: Any, package: Namespace) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith(
        f"{package.get('__name__')}."
    )


def _give_spec(module: ModuleType, origin: str | None) -> None:
    module.__spec__ = importlib.util.spec_from_file_location(module.__name__, origin or "")


def _kernel_key(kernel: Any, owner: str) -> str:
    return Fingerprint(kernel).digest + owner
