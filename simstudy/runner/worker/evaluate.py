"""Computing one task: draw its replicates, apply each method, and hand back what is left."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from simstudy.core.code_cache import clock
from simstudy.core.errors import StudyError
from simstudy.core.fingerprints import global_random
from simstudy.core.grid import Cell, describe, process_of
from simstudy.core.laws import Simulation
from simstudy.numerics.compiled import verdicts
from simstudy.runner.provenance import watching
from simstudy.runner.tasks import DiffersError, Job, Need, Outcome, Span, Task
from simstudy.runner.worker import applying, fixed_seeds
from simstudy.runner.worker.calling import data_and_truth
from simstudy.runner.worker.guard import USE_RNG, Guard
from simstudy.runner.worker.laws import Laws
from simstudy.runner.worker.notes import Notes
from simstudy.runner.worker.sampling import Drawn, draw

Guards = Mapping[str, Guard]

_MOST_LONG_SPANS = 8


class Evaluator:
    """A job, unpacked in a worker."""

    def __init__(self, job: Job) -> None:
        self.job = job
        watching.prepare(job.watched_libraries)
        self.processes = {name: Guard(job, "process", name) for name in job.processes}
        self.methods = {name: Guard(job, "method", name) for name in job.methods}
        self._laws = {name: Laws(shipment) for name, shipment in job.methods.items()}
        self._simulating: tuple[Need, Simulation] | None = None

    def run(self, task: Task) -> Outcome:
        try:
            with verdicts.in_a_study(study := verdicts.InStudy(self.job.in_python)):
                outcome = self._run(task)
        except verdicts.Differs as found:
            raise DiffersError(*found.args) from None
        outcome.notes = study.notes
        return outcome

    def _run(self, task: Task) -> Outcome:
        for method, laws in task.laws.items():
            self._laws[method].receive(laws)
        with global_random.entropy_from_global():
            if task.needed_by:
                return self._simulate(task.needed_by, task.spans)
            self._simulating = None  # a call may change what the simulation reads
            if task.afresh is not None:
                return self._compute_afresh(task, task.afresh)
            outcome = self._compute(task, self.processes, self.methods, self.job.budget)
            for guard in self.processes.values():
                while guard.repeats.suspects:
                    self._refuse_fixed_seed(guard.callee.name, guard.repeats.suspects.popitem()[1])
        guards = [*self.processes.values(), *self.methods.values()]
        outcome.seeded_globally = {guard.title for guard in guards if guard.callee.seed_globals}
        outcome.rewritten = {label for guard in guards for label in guard.copy.inputs.rewritten}
        return outcome

    def _compute(self, task: Task, processes: Guards, methods: Guards, budget: float) -> Outcome:
        while True:
            with suppress(verdicts.NeedsRows):  # that function takes rows from now on
                return self._attempt(task, processes, methods, budget)

    def _attempt(self, task: Task, processes: Guards, methods: Guards, budget: float) -> Outcome:
        outcome, began = Outcome(), clock()
        batching = any(guard.callee.batched for guard in methods.values())
        drawn = draw(self.job, processes, task.spans, began + budget / 2, batching)
        outcome.seconds[""] = clock() - began
        # Slow draws get more time, as what is handed back must be drawn again.
        deadline = clock() + max(budget, outcome.seconds[""])
        asked = {name for each in drawn.spans for name in each.span.keys}
        done: dict[str, set[int]] = {name: set() for name in asked}
        for name in methods:
            began = clock()
            if name in asked and (began < deadline or not outcome.parts):
                application = applying.Application(methods[name], drawn, self._laws[name])
                if part := application.run(deadline):
                    outcome.parts[name] = part
                done[name] = application.done
                outcome.needs += application.needs
                outcome.seconds[name] = clock() - began
        outcome.left = _left(drawn, done) + task.spans[len(drawn.spans) :]
        if not asked:
            outcome.examples = [drawn.series(each.rows) for each in drawn.spans]
        return outcome

    def _simulate(self, need: Need, spans: list[Span]) -> Outcome:
        """Draws of a law. Calling the method again gives its simulation, wherever that is made."""
        laws = self._laws[need.method]
        if not (self._simulating and self._simulating[0] == need):
            laws.forget(need.key)
            self._simulating = None
            self._compute(Task([need.span]), self.processes, self.methods, 0)
            if not (laws.awaited and laws.awaited[0] == need.key):
                return Outcome()
            self._simulating = need, laws.awaited[1]
        began, guard = clock(), self.methods[need.method]
        part, left = applying.simulate(guard, self._simulating[1], spans, began + self.job.budget)
        return Outcome({need.method: part}, left, {need.method: clock() - began})

    def _compute_afresh(self, task: Task, seconds: float) -> Outcome:
        """Each span from new copies of the user's code, a replicate at a time, as time allows.

        The clock starts after the first span, which pays for imports.
        """
        outcome, deadline = Outcome(), None
        first_span, drawn_alone = task.spans[0], None
        for span in task.spans:
            if deadline and clock() > deadline:
                break
            (method,), process = span.keys, process_of(span.cell, self.processes)
            processes = {process: self._fresh(self.processes[process], "process")}
            methods = {method: self._fresh(self.methods[method], "method")}
            first, rest = span._replace(stop=span.start + 1), span._replace(start=span.start + 1)
            alone = self._compute(Task([first]), processes, methods, 0)
            outcome.again += alone.parts.values()
            if alone.needs:
                outcome.needs += alone.needs
                deadline = deadline or clock() + seconds
                continue
            shipments = self.job.processes[process], self.job.methods[method]
            if span is first_span and any(shipment.may_keep_state for shipment in shipments):
                drawn_alone = _draws(processes, methods)
            deadline = deadline or clock() + seconds
            if rest.work:
                share = seconds / min(len(task.spans), _MOST_LONG_SPANS)
                outcome.again += self._compute(
                    Task([rest]), processes, methods, share
                ).parts.values()
            same_cell = span.keys == first_span.keys and span.stop <= first_span.start
            if drawn_alone and same_cell:
                # A critical value that is simulated once and kept may change few verdicts.
                self._compute(Task([first_span]), processes, methods, 0)
                outcome.kept_draws, drawn_alone = _draws(processes, methods) != drawn_alone, None
        return outcome

    def _fresh(self, guard: Guard, role: str) -> Guard:
        return Guard(self.job, role, guard.callee.name, alone=True) if guard.is_users else guard

    def _refuse_fixed_seed(self, name: str, cell: Cell) -> None:
        job = self.job

        def common_data(seeds: AbstractContextManager[Any]) -> tuple[str | None, int]:
            guard = Guard(job, "process", name, alone=True)
            stream = guard.callee.stream(job.seed, job.common_random_numbers, cell)()
            one = guard.callee.drawing_one(cell)
            with guard.active(), verdicts.as_python(), seeds as legacy_seeds:

                def data(replicate: int) -> Any:
                    legacy_seeds.clear()
                    return data_and_truth(one((stream, replicate)))[0], legacy_seeds

                found = fixed_seeds.common_data(data, job.budget / 4)
            return found, guard.callee.generators.used()

        usual, used_rng = common_data(nullcontext([]))
        if usual is None:
            return
        shifted, _ = common_data(fixed_seeds.shifted_seeds())
        if shifted not in (None, usual) or (job.processes[name].seeds_natively and not used_rng):
            where = f" of the cell {describe(cell)}" if cell else ""
            raise StudyError(
                f"The process {name!r} gives the same data for every replicate{where}: it fixes "
                f"its own seed. {USE_RNG}"
            )


def encode_accident(span: Span, cause: str) -> Outcome:
    """The failure of a span of one replicate and one method, which killed its worker or overran."""
    (method,), notes = span.keys, Notes({0: cause}, accidents={0})
    return Outcome({method: applying.encode(method, [(span, range(1))], [0], [], notes, {})})


def _draws(processes: Guards, methods: Guards) -> list[int] | None:
    """How far the user's functions have drawn from their last generators; None if not at all."""
    guards = [guard for guard in (*processes.values(), *methods.values()) if guard.is_users]
    callees = [callee for guard in guards for callee in (guard.callee, *guard.processes.values())]
    counts = [callee.generators.used() for callee in callees]
    return counts if any(counts) else None


def _left(drawn: Drawn, done: dict[str, set[int]]) -> list[Span]:
    """What is still to do in the spans that were reached, with a replicate's methods together."""
    left: list[Span] = []
    for each in drawn.spans:
        span, rows = each.span, each.rows
        unfinished = {n: key for n, key in span.keys.items() if not done[n].issuperset(rows)}
        for replicate, row in enumerate(rows if unfinished else (), span.start):
            keys = {name: key for name, key in unfinished.items() if row not in done[name]}
            if left and left[-1].keys == keys and left[-1].stop == replicate:
                left[-1] = left[-1]._replace(stop=replicate + 1)
            elif keys:
                left.append(Span(span.cell, keys, replicate, replicate + 1))
        if span.start + len(rows) < span.stop:
            left.append(span._replace(start=span.start + len(rows)))
    return left
