"""Simulating the laws that methods ask for, in tasks and parts like those of any other work."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from simstudy.core.errors import StudyError
from simstudy.core.fingerprints.fingerprint import digest
from simstudy.core.laws import Law
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.scheduling.stock import Stock
from simstudy.runner.tasks import Need, Span, StoredLaw, Task
from simstudy.store.gathering import MethodReader
from simstudy.store.store import Store

_MOST_SENT = 8
"""Laws for each method and cell of a task, unless one replicate needs more. Workers keep them."""
_MOST_IN_MEMORY = 256


class Laws:
    """`simulate` computes and stores these draws of the law that a need names."""

    def __init__(
        self,
        store: Store,
        stock: Stock,
        progress: Progress,
        simulate: Callable[[Need, list[Span]], None],
    ) -> None:
        self._store, self._stock, self._progress, self._simulate = store, stock, progress, simulate
        self._draws: dict[str, int] = {}
        self._asked: dict[str, list[str]] = defaultdict(list)
        """For the key of a method in a cell, the keys of the laws that it last asked for."""
        self._asked_by_replicate: dict[tuple[str, int], set[str]] = defaultdict(set)
        self._left_to_the_method: set[str] = set()
        self._read = functools.lru_cache(_MOST_IN_MEMORY)(self._stored)

    def sent_with(self, task: Task) -> Task:
        """The task, with the laws that its methods have asked for in its cells."""
        if not self._asked:
            return task
        laws: dict[str, dict[str, StoredLaw | None]] = defaultdict(dict)
        for span in [task.needed_by.span] if task.needed_by else task.spans:
            for method, key in span.keys.items():
                for law in self._asked.get(key, ()):
                    own = law in self._left_to_the_method
                    if own or law in self._draws:
                        laws[method][law] = None if own else self._read(law)
        return replace(task, laws=dict(laws))

    def provide(self, needs: Iterable[Need]) -> None:
        for need in needs:
            (key,) = need.span.keys.values()
            wanted = self._asked_by_replicate[key, need.span.start]
            wanted.add(need.key)
            others = [law for law in self._asked[key] if law != need.key]
            self._asked[key] = [*others[-max(_MOST_SENT, len(wanted)) :], need.key]
            if need.key in self._draws and need.refuted == self._read(need.key).version:
                self._withdraw(need)
            if need.key not in self._draws and need.key not in self._left_to_the_method:
                self._complete(need)

    def _withdraw(self, need: Need) -> None:
        """A worker's draws differ from those that are stored."""
        del self._draws[need.key]
        self._read.cache_clear()
        parts = self._store.parts_with(need.key)
        if all(map(self._store.is_new, parts)):  # so it depends on more than its name says
            self._left_to_the_method.add(need.key)
        else:
            self._progress.say(f"For the method {need.method}, a null law has changed unseen.")
            self._stock.set_aside([*parts, *self._made_with(need.key)])

    def _complete(self, need: Need) -> None:
        store, key, accidents_before = self._store, need.key, self._accidents(need)
        cell = need.span.cell
        spans = [Span(cell, {need.method: key}, *gap) for gap in store.missing(key, 0, need.draws)]
        if spans:
            self._progress.also_expect(sum(span.work for span in spans))
            self._simulate(need, spans)
        if store.missing(key, 0, need.draws):  # the replicate did not ask for it a second time
            self._left_to_the_method.add(key)
            return
        if 2 * (accidents := self._accidents(need)) > need.draws:
            raise StudyError(
                f"Most draws of a null law of the method {need.method!r} could not be computed "
                f"here: {self._stored(key, need.draws).law.causes[0]}. The next run tries again."
            )
        if accidents < accidents_before and (judged := self._made_with(key)):
            self._progress.say(
                f"For the method {need.method}, a null law has gained draws that had failed, so "
                "the replicates that were judged without them are computed again."
            )
            self._stock.set_aside(judged)
        self._draws[key] = need.draws

    def _accidents(self, need: Need) -> int:
        located = self._store.locate(need.key, need.draws)
        return sum(segment.stop - segment.start for _, segment in located if segment.accident)

    def _made_with(self, key: str) -> list[str]:
        return [name for name, footer in self._store.footers.items() if key in footer.laws]

    def _stored(self, key: str, draws: int | None = None) -> StoredLaw:
        reader = MethodReader(self._store, [key], [draws or self._draws[key]])
        columns = sorted(reader.types, key=lambda column: column.entry)
        read = reader.read(reader.select([0]), ["failure", *columns])
        values = np.column_stack([read[c] for c in columns] or [np.full(reader.stored, np.nan)])
        footers = [self._store.footers[name] for name in reader.parts]
        return StoredLaw(
            Law(values, read["failure"].dropna().tolist()),
            digest(reader.parts),
            {footer.machine for footer in footers if footer.failed < footer.rows},
            {label: found for footer in footers for label, found in footer.inputs.items()},
        )
