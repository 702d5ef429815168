"""The key under which each cell's replicates of each method are stored, and what is missing."""

import hashlib
import itertools
import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simstudy.core.errors import StudyError
from simstudy.core.grid import identity
from simstudy.runner.planning.design import Design
from simstudy.runner.provenance import packages
from simstudy.runner.provenance.fingerprints import Fingerprint, digest
from simstudy.runner.provenance.inputs import file_digest
from simstudy.runner.provenance.shipping import Parcel
from simstudy.runner.tasks import Job, Span
from simstudy.store.store import Store

# With all that it imports, it takes part in every number.
_RUNNER = "simstudy.runner.worker.evaluate"
_UNSENDABLE = (TypeError, AttributeError, RuntimeError, pickle.PicklingError)


class Plan:
    def __init__(self, design: Design) -> None:
        self.design = design
        self._processes = {name: _fingerprint(name, f) for name, f in design.processes.items()}
        self._methods = {name: _fingerprint(name, f) for name, f in design.methods.items()}
        self.versions = {_RUNNER: packages.version(_RUNNER)}
        for fingerprint in (*self._processes.values(), *self._methods.values()):
            self.versions |= fingerprint.versions
        self.ingredients: dict[str, dict[str, str]] = {}
        digests = {}
        for role, found in (("process", self._processes), ("method", self._methods)):
            for name, fingerprint in found.items():
                listed = design.depends_on.get(name, [])
                contents = [_required_digest(path) for path in listed]
                files = {f"the file {p}": found for p, found in zip(listed, contents, strict=True)}
                whole = digest(name, fingerprint.digest, contents, self.versions[_RUNNER])
                digests[role, name] = whole
                self.ingredients[f"{role} {name}"] = {"": whole, **files, **_named(fingerprint)}
        self.fingerprints = {name: digests["method", name] for name in design.methods}
        streams = digest(design.seed, design.common_random_numbers)
        self.ingredients["seed"] = {"": streams}
        bindings = design.process_bindings
        spellings = {name: _spelling(found) for name, found in self._processes.items()}
        data = [
            f"{streams} {digests['process', name]} {bindings[name].key(cell, spellings[name])}"
            for cell in design.cells
            for name in [design.process_of(cell)]
        ]
        self.keys = {name: self._keys(name, data) for name in design.methods}

    def _keys(self, method: str, data: list[str]) -> list[str]:
        """Cells that differ only in what neither the process nor the method takes share a key."""
        asking = [
            b for b in self.design.method_bindings[method] if b.names or b.options or b.takes_all
        ]
        spelling = _spelling(self._methods[method])
        texts = (
            f"{source} {self.fingerprints[method]} {[b.key(cell, spelling) for b in asking]}"
            for source, cell in zip(data, self.design.cells, strict=True)
        )
        return [hashlib.sha256(text.encode()).hexdigest()[:20] for text in texts]

    def missing(self, store: Store, counts: Sequence[int]) -> list[Span]:
        spans: list[Span] = []
        planned: dict[str, int] = {}
        for number, count in enumerate(counts):
            gaps = {}
            for method, keys in self.keys.items() if count else ():
                key = keys[number]
                if (first := planned.get(key, 0)) < count:
                    planned[key] = count
                    if found := store.missing(key, first, count):
                        gaps[method] = found
            spans += self._spans(number, gaps)
        return spans

    def _spans(self, number: int, gaps: dict[str, list[tuple[int, int]]]) -> Iterator[Span]:
        edges = sorted({edge for ranges in gaps.values() for gap in ranges for edge in gap})
        for start, stop in itertools.pairwise(edges):
            methods = [m for m, ranges in gaps.items() if any(a <= start < b for a, b in ranges)]
            if methods:
                keys = {method: self.keys[method][number] for method in methods}
                yield Span(self.design.cells[number], keys, start, stop)

    def job(self, time_limit: float, *, probe_all: bool) -> Job:
        design = self.design
        processes = {n: _pack(n, f, self._processes[n]) for n, f in design.processes.items()}
        methods = {n: _pack(n, f, self._methods[n]) for n, f in design.methods.items()}
        return Job(
            name=uuid.uuid4().hex,
            seed=design.seed,
            common_random_numbers=design.common_random_numbers,
            processes=processes,
            methods=methods,
            some_cells={name: design.some_cells(name) for name in processes},
            versions=self.versions,
            time_limit=time_limit,
            probe_all=probe_all,
        )

    def changes(self, before: Mapping[str, Mapping[str, str]], methods: set[str]) -> Iterator[str]:
        """A sentence for each process, and each of these methods, that has changed."""
        passed_over = {f"method {name}" for name in self.design.methods if name not in methods}
        for title, now in self.ingredients.items():
            then = before.get(title, now)
            if then[""] != now[""] and title not in passed_over:
                pieces = [
                    piece for piece in now if piece and then.get(piece, now[piece]) != now[piece]
                ]
                what = " and ".join(pieces) or "its code or options"
                yield (
                    "The seed changed." if title == "seed" else f"For the {title}, {what} changed."
                )


def _spelling(fingerprint: Fingerprint) -> Callable[[Any], str]:
    """Built-ins treat 1 and 1.0 alike. Other code may fail on one, or round with the other."""
    ours = any(map(packages.is_simstudy, fingerprint.versions))
    return identity if ours and not fingerprint.has_user_code else repr


def _named(fingerprint: Fingerprint) -> dict[str, str]:
    versions = fingerprint.versions
    ours = digest(
        [v for n, v in versions.items() if packages.is_simstudy(n)], packages.version(_RUNNER)
    )
    others = {f"the version of {n}": v for n, v in versions.items() if not packages.is_simstudy(n)}
    return fingerprint.ingredients | others | {"the simstudy code that it uses": ours}


def _required_digest(path: Path) -> str:
    if not (found := file_digest(path)):
        raise StudyError(f"depends_on names {path}, which cannot be read.")
    return found


def _fingerprint(name: str, function: Any) -> Fingerprint:
    try:
        return Fingerprint(function)
    except _UNSENDABLE as error:
        raise _unsendable(name, error) from error


def _pack(name: str, function: Any, fingerprint: Fingerprint) -> Parcel:
    try:
        return Parcel.pack(function, fingerprint)
    except _UNSENDABLE as error:
        raise _unsendable(name, error) from error


def _unsendable(name: str, error: Exception) -> StudyError:
    return StudyError(
        f"{name!r} uses an object that cannot be sent to a worker ({error}). "
        "Make such objects, like open files and connections, inside the function."
    )
