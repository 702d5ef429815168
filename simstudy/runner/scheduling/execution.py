"""Bringing a store up to a plan: find what is stored, and compute the rest."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from simstudy.core.arrays import Floats
from simstudy.core.errors import StoreError, StudyError
from simstudy.runner.planning.design import spread_over
from simstudy.runner.planning.plan import Plan
from simstudy.runner.provenance.inputs import file_digest
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.tasks import Outcome, Span, Task
from simstudy.store.parts import Footer
from simstudy.store.store import Store

_PILOT_CELLS = 12
_LAST_CHANCE_CELLS, _LAST_CHANCE_REPLICATES = 2000, 64


@dataclass(frozen=True)
class Resources:
    """Where and how a run computes. None of it changes a result."""

    time_limit: float
    jobs: int | None = None
    scheduler: Any = None
    probe_all: bool = False

    @property
    def workers(self) -> int:
        """How many run on this machine."""
        import joblib

        return self.jobs or joblib.cpu_count()


class Execution(ExitStack):
    """Workers start when they are first needed, and are released on exit."""

    def __init__(self, plan: Plan, store: Store, resources: Resources, progress: Progress) -> None:
        super().__init__()
        self.plan, self.store, self.progress = plan, store, progress
        self.resources = resources
        self.outdated: list[str] = []
        self.seconds: Counter[str] = Counter()
        self.seeded_globally: set[str] = set()
        self._rewritten: set[str] = set()
        self.callback(progress.close)

    def take_stock(self) -> dict[str, str]:
        """Index the stored parts that still hold. For each method, say which data file changed."""
        current, changed = functools.cache(file_digest), {}
        for name in self.store.names(self.plan.fingerprints.values()):
            try:
                footer = self.store.footer(name)
            except StoreError:
                self.progress.say(f"{self.store.path(name)} is damaged, and will be recomputed.")
                self.store.set_aside(name)
                continue
            if edited := edited_inputs(footer, current):
                self.outdated.append(name)
                changed[footer.method] = " and ".join(edited)
            else:
                self.store.include(name, footer)
        return {m: f"For the method {m}, the file {files} changed." for m, files in changed.items()}

    def require_steady_inputs(self, parts: list[str]) -> None:
        digests: dict[str, str | None] = {}
        for part in parts:
            footer = self.store.footers[part]
            for path, found in footer.inputs.items():
                if path not in self._rewritten and digests.setdefault(path, found) != found:
                    raise StudyError(f"{path} changed during the run. Run again.")

    def fill(self, counts: Sequence[int]) -> None:
        """Compute whatever is missing of the first `counts[cell]` replicates."""
        if spans := self.plan.missing(self.store, counts):
            self._scheduler.run(spans)

    def pilots(self, counts: Sequence[int]) -> Iterator[list[int]]:
        """Counts for a few replicates from all over the grid; then more, in case those all fail."""
        for cells, replicates in ((_PILOT_CELLS, 1), (_LAST_CHANCE_CELLS, _LAST_CHANCE_REPLICATES)):
            chosen = spread_over(len(counts), cells)
            each = -(-replicates // len(chosen))
            yield [min(count, each) if n in chosen else 0 for n, count in enumerate(counts)]

    def examples(self, wanted: dict[int, int]) -> dict[int, Floats]:
        """The first few series of some cells."""
        if not wanted:
            return {}
        spans = [Span(self.plan.design.cells[cell], {}, 0, count) for cell, count in wanted.items()]
        outcome = self._backend.submit(Task(spans)).result()
        if not isinstance(outcome, Outcome):
            raise StudyError(f"The sample paths could not be drawn: {outcome.cause}.")
        return {
            cell: rows for cell, rows in zip(wanted, outcome.examples, strict=True) if len(rows)
        }

    @functools.cached_property
    def _backend(self) -> Any:
        from simstudy.runner.scheduling import backends

        resources = self.resources
        job = self.plan.job(resources.time_limit, probe_all=resources.probe_all)
        if resources.scheduler is None:
            return self.enter_context(backends.local(job, resources.workers))
        return self.enter_context(backends.cluster(job, resources.scheduler))

    @functools.cached_property
    def _scheduler(self) -> Any:
        from simstudy.runner.scheduling.schedule import Scheduler

        return Scheduler(self._backend, self._keep)

    def _keep(self, outcome: Outcome) -> None:
        for method, part in outcome.parts.items():
            footer = self.store.add(self.plan.fingerprints[method], part)
            self.progress.advance(footer.rows)
        self.seconds.update(outcome.seconds)
        self._rewritten |= outcome.rewritten
        self.seeded_globally |= outcome.seeded_globally


def edited_inputs(footer: Footer, digest: Callable[[str], str | None] = file_digest) -> list[str]:
    return [path for path, then in footer.inputs.items() if digest(path) != then]
