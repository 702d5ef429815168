"""The key under which each cell's replicates of each method are stored, and what is missing."""

import hashlib
import itertools
import json
import uuid
from collections.abc import Iterator, Mapping, Sequence

from simstudy.core.fingerprints import releases
from simstudy.core.fingerprints.fingerprint import digest
from simstudy.core.grid import Cell
from simstudy.numerics.compiled import verdicts
from simstudy.runner.planning.codes import RUNNER, Code
from simstudy.runner.planning.design import Design
from simstudy.runner.provenance.shipping import Packer
from simstudy.runner.tasks import Job, Span
from simstudy.store.store import Store


class Plan:
    def __init__(self, design: Design) -> None:
        self.design = design
        self._processes = {name: Code(design, "process", name) for name in design.processes}
        self._methods = {name: Code(design, "method", name) for name in design.methods}
        self.all_codes = [*self._processes.values(), *self._methods.values()]
        self.has_user_code = any(code.is_users for code in self.all_codes)
        any_process = any(code.reach.unrepeatable for code in self._processes.values())
        self.unrepeatable = [
            name for name, code in self._methods.items() if any_process or code.reach.unrepeatable
        ]
        self.in_python = {k: v for code in self.all_codes for k, v in code.in_python.items()}
        self.versions = {RUNNER: releases.version(RUNNER)}
        for code in self.all_codes:
            self.versions |= code.versions
        self._make_keys()

    def codes(self, method: str, cell: Cell) -> tuple[Code, Code]:
        """The process and the method behind a replicate."""
        return self._processes[self.design.process_of(cell)], self._methods[method]

    def adopt(self, digests: Mapping[Code, str]) -> None:
        """Keep the digests that these had in an earlier run, and with them their stored work."""
        for code, earlier in digests.items():
            code.digest = earlier
        self._make_keys()

    def remember_difference(self, place: str, sentence: str) -> None:
        """Later plans will run this function as plain Python, and so have other keys."""
        users = [code for code in self.all_codes if code.is_users]
        reaching = [code for code in users if place in (each.place for each in code.compiled)]
        for code in reaching or users:  # it may lie deep in an installed package
            found = json.dumps(code.in_python | {place: sentence})
            verdicts.remember_difference(code.as_written, found)

    def _make_keys(self) -> None:
        design, bindings = self.design, self.design.process_bindings
        streams = digest(design.seed, design.common_random_numbers)
        self.ingredients = {c.entry: {"": c.digest, **c.ingredients} for c in self.all_codes}
        self.ingredients["seed"] = {"": streams}
        self.fingerprints = {name: code.digest for name, code in self._methods.items()}
        data = [
            f"{streams} {process.digest} {bindings[process.name].key(cell, process.spelling)}"
            for cell in design.cells
            for process in [self._processes[design.process_of(cell)]]
        ]
        self.keys = {name: self._keys(name, data) for name in design.methods}

    def _keys(self, method: str, data: list[str]) -> list[str]:
        """Cells that differ only in what neither the process nor the method takes share a key."""
        asking = [
            b for b in self.design.method_bindings[method] if b.names or b.options or b.takes_all
        ]
        code, texts = self._methods[method], []
        for number, (source, cell) in enumerate(zip(data, self.design.cells, strict=True)):
            applies = self.design.applies(method, number)
            arguments = [binding.key(cell, code.spelling) for binding in asking if applies]
            texts.append(f"{source} {code.digest} {arguments}" if applies else "")
        return [text and hashlib.sha256(text.encode()).hexdigest()[:20] for text in texts]

    def missing(self, store: Store, counts: Sequence[int]) -> list[Span]:
        spans: list[Span] = []
        planned: dict[str, int] = {}
        limits = self.design.limits
        for number, asked in enumerate(counts):
            gaps = {}
            for method, keys in self.keys.items() if asked else ():
                key = keys[number]
                count = min(asked, limits[method][number]) if method in limits else asked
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

    def job(self, time_limit: float) -> Job:
        name, packer, processes = uuid.uuid4().hex, Packer(), [*self._processes.values()]
        return Job(
            name=name,
            seed=self.design.seed,
            common_random_numbers=self.design.common_random_numbers,
            processes={code.name: code.pack(packer, []) for code in processes},
            methods={n: code.pack(packer, processes) for n, code in self._methods.items()},
            versions=self.versions,
            watched_libraries={
                n for code in self.all_codes if code.is_users for n in code.versions
            },
            home=self.design.home,
            time_limit=time_limit,
            in_python=frozenset(self.in_python),
        )
