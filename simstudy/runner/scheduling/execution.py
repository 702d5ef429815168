"""Bringing a store up to a plan: find what is stored, and compute the rest."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, Self, TypeVar

from simstudy.core.arrays import Floats
from simstudy.core.errors import StudyError
from simstudy.core.interrupts import insisting_on_ctrl_c
from simstudy.core.phrases import counted
from simstudy.numerics.compiled import verdicts
from simstudy.runner.planning.design import spread_over
from simstudy.runner.planning.plan import Plan
from simstudy.runner.scheduling import refusals
from simstudy.runner.scheduling.auditing import Auditor, Finding, Least
from simstudy.runner.scheduling.laws import Laws
from simstudy.runner.scheduling.progress import Progress
from simstudy.runner.scheduling.stock import Stock
from simstudy.runner.tasks import DiffersError, Need, Outcome, Span, Task
from simstudy.store import parts
from simstudy.store.store import Store

_PILOT_CELLS = 12
_LAST_CHANCE_CELLS, _LAST_CHANCE_REPLICATES = 2000, 64
_EARLY_SECONDS, _EARLY_REPLICATES = 0.6, 100
_PROOF_SECONDS = 2.0
_CLOSING_SECONDS, _CLOSING_SECONDS_WITH_SUSPECTS = 0.2, 1.0
_SHARE_OF_THE_TIME = 0.01


@dataclass(frozen=True)
class Resources:
    """Where and how a run computes. None of it changes a result."""

    time_limit: float
    jobs: int | None = None
    scheduler: Any = None

    @property
    def workers(self) -> int:
        """How many run on this machine."""
        import joblib

        return self.jobs or joblib.cpu_count()


P = ParamSpec("P")
R = TypeVar("R")


def again_after_a_difference(function: Callable[P, R]) -> Callable[P, R]:
    """For what makes a plan and executes it. The next plan runs that function as plain Python."""

    @functools.wraps(function)
    def repeated(*arguments: P.args, **named: P.kwargs) -> R:
        while True:
            with suppress(DiffersError):
                return function(*arguments, **named)

    return repeated


class Execution(ExitStack):
    """Workers start when they are first needed, and are released on exit."""

    def __init__(self, plan: Plan, store: Store, resources: Resources, progress: Progress) -> None:
        super().__init__()
        self.plan, self.store, self.progress = plan, store, progress
        self.resources = resources
        declared = {plan.fingerprints[method] for method in plan.unrepeatable}
        self.stock = Stock(store, plan.design.home, declared)
        self._laws = Laws(store, self.stock, progress, self._simulate)
        self.auditor = Auditor(plan, store, lambda t: self._backend.submit(t), self._laws.provide)
        self.seconds: Counter[str] = Counter()
        self.fits: Counter[str] = Counter()
        self.seeded_globally: set[str] = set()
        self.seconds_for_laws = 0.0
        self._schedulers_of_laws: dict[str, Any] = {}
        self._simulating: Need | None = None
        self._out_of_order: dict[str, str] = {}
        """The methods that fail here on what they once computed, each with the cause."""
        self._rarely_differing: list[str] = []
        """Earlier parts that were set aside for a few replicates. A refusal would explain those."""
        self._computed: list[str] = []
        self._audited = 0
        """How many of the computed parts have had an audit."""
        self.callback(progress.close)
        self._told: set[str] = set()
        self._tell(set(plan.in_python.values()))

    def __enter__(self) -> Self:
        self.enter_context(insisting_on_ctrl_c())
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        if isinstance(error, DiffersError):
            self.plan.remember_difference(*error.args)
        return super().__exit__(kind, error, traceback)

    def _tell(self, notes: set[str]) -> None:
        for note in sorted(notes - self._told):
            verdicts.tell(note)
        self._told |= notes

    def take_stock(self, timings: Mapping[str, float]) -> dict[str, str]:
        """Index the stored parts that still hold. For each method with others, say why.

        `timings` are the seconds that the stored work took.
        """
        causes = self.stock.take(self.plan.fingerprints.values(), self.progress.say)
        from_elsewhere = []
        for witness, earlier in self.stock.earlier_work(self.plan.fingerprints.values()):
            if any(map(self.stock.is_set_aside, earlier.parts_with(witness.key))):
                if same := self.auditor.comes_out_as_in(earlier, witness):
                    self.stock.take_back(witness, earlier)
                elif same is None:
                    from_elsewhere.append((witness, earlier))
        stored: Counter[str] = Counter()
        for footer in self.store.footers.values():
            stored[footer.method] += 0 if footer.is_law else footer.rows
        costs = {method: timings.get(method, 0) / max(fits, 1) for method, fits in stored.items()}
        seconds = max(_PROOF_SECONDS, _SHARE_OF_THE_TIME * timings.get("total", 0))
        differing = self.auditor.audit(list(self.store.footers), seconds, costs, least=Least(1, 1))
        changed: dict[str, str] = {}
        for method, finding in differing.items():
            if finding.failure:
                self._out_of_order[method] = finding.failure
                self.progress.say(f"{self._cannot_compute(method)} They could not be checked.")
            else:
                changed |= self._set_aside_as_changed(method, finding)
        # A second change may have undone the first, which only a whole sample can show.
        for witness, earlier in from_elsewhere:
            methods, auditor = (
                {f.method for f in earlier.footers.values()},
                self.auditor.of(earlier),
            )
            if methods <= changed.keys() and not auditor.audit(
                list(earlier.footers), seconds, costs, least=Least(1, 1)
            ):
                self.stock.take_back(witness, earlier)
                changed = {m: cause for m, cause in changed.items() if m not in methods}
        return causes | changed

    def fill(self, counts: Sequence[int], meanwhile: Callable[[], None] | None = None) -> None:
        """Compute whatever is missing of the first `counts[cell]` replicates."""
        set_aside = None
        while set_aside != self.stock.times_set_aside:  # as when a law has changed on the way
            set_aside = self.stock.times_set_aside
            self._compute(self.plan.missing(self.store, counts), meanwhile)

    def audit_early(self, counts: Sequence[int]) -> None:
        """Compute a little of what is missing, and refuse code that depends on its history."""
        if self.plan.has_user_code:
            missing = self.plan.missing(self.store, counts)
            chosen = [missing[n] for n in sorted(spread_over(len(missing), _PILOT_CELLS))]
            cost = sum(self._costs().values()) * len(chosen) / self.resources.workers
            count = int(min(max(_EARLY_SECONDS / cost, 2), _EARLY_REPLICATES)) if cost else 8
            self._compute([s._replace(stop=min(s.stop, s.start + count)) for s in chosen])
            self._audit(_EARLY_SECONDS, Least(suspect=2, other=0))
            if self.resources.scheduler is None and (
                differing := self.auditor.compare_with_here(self._computed, self._costs())
            ):
                self.stock.set_aside(self._parts_of([differing[0]], self._computed), refused=True)
                refusals.refuse_as_different_here(self.plan, *differing)

    def audit_at_the_end(self) -> None:
        """Trouble may come only in one cell, or after many calls."""
        if not (self._computed and self.plan.has_user_code):
            return
        spent = self.seconds.total() / self.resources.workers
        suspects = any(code.is_suspect for code in self.plan.all_codes)
        shortest = _CLOSING_SECONDS_WITH_SUSPECTS if suspects else _CLOSING_SECONDS
        self._audit(max(shortest, _SHARE_OF_THE_TIME * spent), Least(0, 0))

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
        job = self.plan.job(resources.time_limit)
        if resources.scheduler is None:
            plain = self.enter_context(backends.local(job, resources.workers))
        else:
            plain = self.enter_context(backends.cluster(job, resources.scheduler))
        return plain._replace(submit=lambda task: plain.submit(self._laws.sent_with(task)))

    @functools.cached_property
    def _scheduler(self) -> Any:
        from simstudy.runner.scheduling.schedule import Scheduler

        return Scheduler(self._backend, self._keep)

    def _compute(self, spans: list[Span], meanwhile: Callable[[], None] | None = None) -> None:
        for method in self._out_of_order:
            if any(method in span.keys for span in spans):
                raise StudyError(
                    f"{self._cannot_compute(method)} Mend the cause to compute the rest, or name "
                    "the other methods with --method."
                )
        if spans:
            self._scheduler.run(spans, meanwhile)

    def _cannot_compute(self, method: str) -> str:
        return (
            f"The method {method} now fails on replicates that had worked "
            f"({self._out_of_order[method]}). Its stored results are kept."
        )

    def _set_aside_as_changed(self, method: str, finding: Finding) -> dict[str, str]:
        """Gives a sentence for each method that must be computed again."""
        if unsteady := self.auditor.unsteadiness(finding):
            own_parts = self._parts_of([method], self.store.footers)
            self.stock.set_aside(own_parts, finding.witness, refused=True)
            refusals.refuse(self.plan, method, unsteady)
        process, own = self.plan.codes(method, finding.span.cell)
        # When a built-in differs, its data do.
        methods = [method] if own.is_users else list(self.plan.keys)
        changed = self._parts_of(methods, self.store.footers)
        self.stock.set_aside(changed, finding.witness)
        self._rarely_differing += changed if finding.rare and own.is_users else []
        user = "it" if own.is_users else f"the {process.title}"
        cause = f"something that {user} uses has changed unseen: {finding}."
        return {each: f"For the method {each}, {cause}" for each in methods}

    def _keep(self, outcome: Outcome) -> None:
        self.stock.rewritten |= outcome.rewritten
        self.fits.update(self._store_parts(outcome))
        self.seconds.update(outcome.seconds)
        self.seeded_globally |= outcome.seeded_globally
        self._tell(outcome.notes)
        self._laws.provide(outcome.needs)

    def _store_parts(self, outcome: Outcome) -> dict[str, int]:
        """Gives the number of rows of each method."""
        rows = {}
        for method, part in outcome.parts.items():
            if self.resources.scheduler is not None:
                self.stock.require_same_inputs(parts.read_footer(part))
            name = self.store.add(self.plan.fingerprints[method], part)
            self.stock.confirm(name)
            self._computed.append(name)
            rows[method] = self.store.footers[name].rows
            self.progress.advance(rows[method])
        return rows

    def _simulate(self, need: Need, spans: list[Span]) -> None:
        from simstudy.runner.scheduling.schedule import Scheduler

        def keep(outcome: Outcome) -> None:
            self._store_parts(outcome)
            self.seconds_for_laws += sum(outcome.seconds.values())

        def submit(task: Task) -> Any:
            return self._backend.submit(replace(task, needed_by=self._simulating))

        if need.method not in self._schedulers_of_laws:
            draws = counted(need.draws, "draw")
            self.progress.say(f"The method {need.method} simulates each null law, with {draws}.")
            backend = self._backend._replace(submit=submit)
            self._schedulers_of_laws[need.method] = Scheduler(backend, keep)
        self._simulating = need
        self._schedulers_of_laws[need.method].run(spans)

    def _costs(self) -> dict[str, float]:
        """Seconds for one fit of each method, with its draw."""
        draw = self.seconds[""] / max(self.fits.values(), default=1)
        return {method: draw + self.seconds[method] / fits for method, fits in self.fits.items()}

    def _audit(self, seconds: float, least: Least) -> None:
        new, self._audited = self._computed[self._audited :], len(self._computed)
        differing = self.auditor.audit(new, seconds, self._costs(), least=least)
        refused = self._parts_of(differing, [*self._rarely_differing, *self._computed])
        if refused:
            self.stock.set_aside(refused, refused=True)
        for method, finding in differing.items():
            refusals.refuse(self.plan, method, finding)

    def _parts_of(self, methods: Iterable[str], among: Iterable[str]) -> list[str]:
        folders = tuple(f"{self.plan.fingerprints[method]}/" for method in methods)
        return [name for name in among if name.startswith(folders)]
