"""One process or method of a plan: what decides its results, and how it is sent to workers."""

import functools
import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from simstudy.core import sources
from simstudy.core.binding import is_compiled
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import packages
from simstudy.core.fingerprints.fingerprint import Fingerprint, digest
from simstudy.core.fingerprints.releases import file_digest
from simstudy.core.grid import identity
from simstudy.numerics.compiled import verdicts
from simstudy.numerics.compiled.function import Compiled
from simstudy.runner.planning.design import Design
from simstudy.runner.provenance.settings import Settings
from simstudy.runner.provenance.shipping import Packer, Shipment

RUNNER = "simstudy.runner.worker.evaluate"
"""With all that it imports, it must be the same in every worker."""

_IN_EVERY_NUMBER = (
    *(f"simstudy.core.{name}" for name in ("binding", "fingerprints.global_random", "streams")),
    *(f"simstudy.runner.worker.{name}" for name in ("applying", "batches", "calling")),
    *(f"simstudy.runner.worker.{name}" for name in ("outputs", "sampling")),
)
"""They give a call its random numbers, data and arguments, and read its outputs."""

_UNSENDABLE = (TypeError, ValueError, AttributeError, RuntimeError, pickle.PicklingError)


class Code:
    def __init__(self, design: Design, role: str, name: str) -> None:
        self.role, self.name, self.title = role, name, f"{role} {name!r}"
        self.entry = f"{role} {name}"
        """Its name among a manifest's ingredients."""
        if role == "process":
            self.function: Any = design.processes[name]
            bindings = [design.process_bindings[name]]
        else:
            self.function, bindings = design.methods[name], design.method_bindings[name]
        self.batched = all(binding.batched for binding in bindings) and not is_compiled(bindings)
        self._fingerprint = functools.partial(
            Fingerprint, self.function, design.home, design.texts_for(bindings)
        )
        with self._refusing():
            fingerprint = self._fingerprint()
        self._exact = fingerprint.without_versions
        self.reach, self.versions = fingerprint.reach, fingerprint.versions
        ours = {n: v for n, v in self.versions.items() if packages.is_simstudy(n)}
        self.is_users = self.reach.has_code or self.reach.has_classes or not ours
        """False for a pure built-in, which needs neither watching nor an audit."""
        self.settings = Settings.capture(self.versions, self.reach.texts) if self.is_users else None
        pieces = {
            **{f"the version of {n}": v for n, v in self.versions.items() if n not in ours},
            "the simstudy code that it uses": (ours, sources.digest_of_results(_IN_EVERY_NUMBER)),
            **(self.settings.deciding() if self.settings else {}),
        }
        listed = design.depends_on.get(name, [])
        files = {f"the file {design.home.portable_path(p)}": _required_digest(p) for p in listed}
        self.as_written = digest(name, fingerprint.digest, [*files.values()], pieces)
        """Its digest, whichever of its `@compiled` functions run as plain Python."""
        self.compiled = [each for each in fingerprint.reached if isinstance(each, Compiled)]
        self.in_python = self._differences() if self.is_users else {}
        """What differed in each of those, by its place."""
        pieces["what runs as plain Python"] = sorted(self.in_python)
        self.ingredients = (
            fingerprint.ingredients | files | {n: digest(v) for n, v in pieces.items()}
        )
        """A digest of each named piece, to say which one changed."""
        self.digest = digest(self.as_written, sorted(self.in_python))

    def _differences(self) -> dict[str, str]:
        """Those that a study has met in this code, and those that any call has."""
        found = {each.place: verdicts.difference(each.digest()) for each in self.compiled}
        in_a_study = json.loads(verdicts.difference(self.as_written) or "{}")
        return {place: sentence for place, sentence in found.items() if sentence} | in_a_study

    @functools.cached_property
    def rough_digest(self) -> str:
        """Of its code and constants. It is the same where those constants round differently."""
        return (
            self._fingerprint(roughly=True).without_versions
            if self.reach.has_floats
            else self._exact
        )

    @property
    def is_suspect(self) -> bool:
        """Whether its results could depend on earlier calls, or on the other rows of a batch."""
        return self.is_users and (
            self.batched or self.reach.may_keep_state or self.reach.has_kernels
        )

    @property
    def spelling(self) -> Callable[[Any], str]:
        """Built-ins treat 1 and 1.0 alike. Other code may fail on one, or round with the other."""
        return repr if self.is_users else identity

    def pack(self, packer: Packer, processes: list["Code"]) -> Shipment:
        """With its own copy of each of these processes with which it shares objects."""
        met = [process for process in processes if process.reach.meets(self.reach)]
        reaches, settings = [code.reach for code in (self, *met)], self.settings
        if met:
            libraries = {name for code in (self, *met) for name in code.versions}
            settings = Settings.capture(libraries, set().union(*(r.texts for r in reaches)))
        with self._refusing():
            return packer.pack(
                self.function,
                {process.name: process.function for process in met},
                reaches,
                self.digest,
                settings,
            )

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except _UNSENDABLE as error:
            raise StudyError(
                f"The {self.title} uses an object that cannot be sent to a worker ({error}). "
                "Make such objects, like open files and generators, inside the function."
            ) from error


def _required_digest(path: Path) -> str:
    if not (found := file_digest(path)):
        raise StudyError(f"depends_on names {path}, which cannot be read.")
    return found
