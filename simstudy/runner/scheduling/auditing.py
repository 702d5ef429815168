"""Computing a sample of stored replicates again, each alone and from a fresh state.

A replicate is deterministic. If one from an earlier run comes out differently, something has
changed that was not watched. If one from this run does, the code depends on its history.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.core.forks import CAN_FORK
from simstudy.core.grid import describe
from simstudy.runner.planning.plan import Plan
from simstudy.runner.scheduling.discrepancies import Comparison, Difference
from simstudy.runner.scheduling.in_place import computed_here
from simstudy.runner.tasks import LONGEST_BUDGET, Accident, Need, Outcome, Span, Task
from simstudy.store.set_aside import Witness
from simstudy.store.store import Store

# Code that could depend on its history gets more fresh starts, and longer runs after each: a wrong
# critical value changes only a few verdicts.
_STARTS, _STARTS_OF_A_SUSPECT = 3, 8
_RUN, _RUN_OF_A_SUSPECT = 32, 200
_MOST_STARTS = 2000
_LEAST_SECONDS = 0.05
_SECONDS_HERE = 1.0
_MOST_TASKS = 16
_SECOND_LOOK = 16
"""The fewest fits on which a doubt is settled. With fewer, no test could tell it from chance."""
_MOST_DOUBTFUL_CELLS = 4
_RARE = 0.1  # a time limit that more replicates reach is refused in the run that stores them

Submit = Callable[[Task], Future[Outcome | Accident]]
Running = list[tuple[Task, Future[Outcome | Accident]]]


class Finding(NamedTuple):
    """A replicate that did not repeat."""

    span: Span
    difference: Difference
    failure: str = ""
    """The cause, if every replicate that had worked now fails."""
    rare: bool = False
    """Whether nearly all of the sample did repeat."""

    @property
    def witness(self) -> Witness:
        return Witness(self.difference.key, self.difference.replicate)

    def __str__(self) -> str:
        where = f" of the cell {describe(self.span.cell)}" if self.span.cell else ""
        return f"in replicate {self.difference.replicate}{where}, {self.difference}"


def batched_keys(plan: Plan, method: str) -> set[str]:
    """Those of the method's keys whose process or method is the user's batched code."""
    batched = {code for code in plan.all_codes if code.is_users and code.batched}
    cells = zip(plan.design.cells, plan.keys[method], strict=True) if batched else ()
    return {key for cell, key in cells if batched.intersection(plan.codes(method, cell))}


class Least(NamedTuple):
    """How many fits of a method an audit makes, however long they take."""

    suspect: int
    other: int


class Auditor:
    """`provide` makes the laws that a task has asked for."""

    def __init__(
        self, plan: Plan, store: Store, submit: Submit, provide: Callable[[list[Need]], None]
    ) -> None:
        self._plan, self._store, self._submit, self._provide = plan, store, submit, provide

    def audit(
        self, parts: Collection[str], seconds: float, costs: Mapping[str, float], *, least: Least
    ) -> dict[str, Finding]:
        """For each method with user's code behind it, a difference in these parts if one is found.

        It takes about `seconds`, going by the `costs` of one fit, but never less than `least`.
        """
        stored = self._stored(parts)
        each = max(seconds / max(len(stored), 1), _LEAST_SECONDS)
        pieces = min(math.ceil(each / LONGEST_BUDGET), _MOST_TASKS)
        affordable = {m: int(each / max(costs.get(m, 0), each / _MOST_STARTS)) for m in stored}
        running = {}
        for method, spans in stored.items():
            sample = self._sample(method, spans, affordable[method], least)
            tasks = [Task(sample[n::pieces], afresh=each / pieces) for n in range(pieces)]
            running[method] = self._started(task for task in tasks if task.spans)
        found = {}
        for method, spans in stored.items():
            comparison = Comparison(self._store, batched_keys(self._plan, method))
            kept_draws = self._compare(running[method], comparison)
            if comparison.all_failing or (comparison.doubtful_keys and not comparison.changes()):
                more = _second_look(spans, comparison.doubtful_keys, affordable[method])
                tasks = [Task([span], afresh=LONGEST_BUDGET) for span in more]
                self._compare(self._started(tasks), comparison)
            if finding := _finding(method, spans, comparison) or kept_draws:
                found[method] = finding
        return found

    def comes_out_as_in(self, store: Store, witness: Witness) -> bool | None:
        """Whether this replicate, computed now, is what that store holds.

        None if it differs on another kind of machine, where one replicate proves nothing.
        """
        if not (span := self._span_of(witness)):
            return False
        comparison = Comparison(store, batched_keys(self._plan, *span.keys))
        self._compare(self._started([Task([span], afresh=0)]), comparison)
        if comparison.travelled and (comparison.first or comparison.has_tiny_differences):
            return None
        return bool(comparison.counts["compared"]) and not comparison.first

    def of(self, store: Store) -> "Auditor":
        return Auditor(self._plan, store, self._submit, self._provide)

    def unsteadiness(self, finding: Finding) -> Finding | None:
        """A difference between two new computations of the replicate, on one kind of machine."""
        (method,), first = finding.span.keys, Store(None)
        comparison = Comparison(first, batched_keys(self._plan, method))
        for _, outcome in self._outcomes(self._started([Task([finding.span], afresh=0)] * 2)):
            comparison.add(outcome.again)
            for part in outcome.again:
                first.add("", part)
        changes = [each for each in comparison.changes() if not each.elsewhere]
        return Finding(finding.span, changes[0]) if changes else None

    def compare_with_here(
        self, parts: Collection[str], costs: Mapping[str, float]
    ) -> tuple[str, Finding] | None:
        """A fit that comes out otherwise in the very process that loaded the study."""
        deadline = time.perf_counter() + _SECONDS_HERE
        for method, spans in self._stored(parts).items() if CAN_FORK else ():
            span = spans[0]._replace(stop=spans[0].start + 1)
            reaches = [code.reach for code in self._plan.codes(method, span.cell)]
            # Kernels would be compiled again, and sets have another order here than in workers.
            comparable = not any(reach.has_kernels or reach.uses_sets for reach in reaches)
            # A law would be simulated again, by this one process.
            used = self._store.parts_with(span.keys[method])
            comparable &= not any(self._store.footers[name].laws for name in used)
            if comparable and (seconds := deadline - time.perf_counter()) > 2 * costs[method]:
                part = computed_here(self._plan.design, span, seconds)
                comparison = Comparison(self._store, [span.keys[method]], elsewhere=False)
                for difference in comparison.add([part] if part else []).changes():
                    return method, Finding(span, difference)
        return None

    def _started(self, tasks: Iterable[Task]) -> Running:
        return [(task, self._submit(task)) for task in tasks]

    def _outcomes(self, running: Running) -> Iterator[tuple[Task, Outcome]]:
        for task, future in running:
            outcome, whole = future.result(), True
            while isinstance(outcome, Outcome) and outcome.needs:
                self._provide(outcome.needs)
                yield task, outcome
                # After one more try, only what still waits: each replicate may need a law.
                task = task if whole else replace(task, spans=[n.span for n in outcome.needs])
                outcome, whole = self._submit(task).result(), False
            if isinstance(outcome, Outcome):
                yield task, outcome

    def _compare(self, running: Running, comparison: Comparison) -> Finding | None:
        """Add the outcomes to the comparison, and give any sign that draws were kept."""
        found = None
        for task, outcome in self._outcomes(running):
            comparison.add(outcome.again)
            if outcome.kept_draws:
                span = task.spans[0]
                (key,) = span.keys.values()
                facts = "drew from `rng` in one way after other replicates", "in another"
                found = Finding(span, Difference(key, span.start, None, *facts))
        return found

    def _span_of(self, witness: Witness) -> Span | None:
        for method, keys in self._plan.keys.items():
            if witness.key in keys and method not in self._plan.unrepeatable:
                cell = self._plan.design.cells[keys.index(witness.key)]
                return Span(cell, {method: witness.key}, witness.replicate, witness.replicate + 1)
        return None

    def _stored(self, parts: Collection[str]) -> dict[str, list[Span]]:
        """For each method, the runs of consecutive replicates that came from the user's code."""
        ranges: dict[str, list[tuple[int, int]]] = defaultdict(list)
        if self._plan.has_user_code:
            for part in self._store.footers.keys() & parts:
                for segment in self._store.footers[part].segments:
                    if not segment.accident:
                        ranges[segment.key].append((segment.start, segment.stop))
        found: dict[str, list[Span]] = defaultdict(list)
        for method, keys in self._plan.keys.items() if ranges else ():
            for cell, key in zip(self._plan.design.cells, keys, strict=True):
                audited = key in ranges and method not in self._plan.unrepeatable
                if audited and any(code.is_users for code in self._plan.codes(method, cell)):
                    joined = _joined(ranges.pop(key))
                    found[method] += [Span(cell, {method: key}, *each) for each in joined]
        return found

    def _sample(self, method: str, stored: list[Span], affordable: int, least: Least) -> list[Span]:
        """Stretches of every stored span if there is time.

        The very last replicate comes first, as it had the most history, and then more of its cell.
        """
        suspect = any(code.is_suspect for code in self._plan.codes(method, stored[-1].cell))
        starts, run = (_STARTS_OF_A_SUSPECT, _RUN_OF_A_SUSPECT) if suspect else (_STARTS, _RUN)
        count = min(max(starts, len(stored)), affordable)
        rng = np.random.default_rng(sum(span.work for span in stored))
        sample = [stored[-1]._replace(start=stored[-1].stop - 1)]
        for position in np.resize([-1, *rng.permutation(len(stored) - 1)], max(count, 1)):
            span = stored[position]
            length = max(1, min(run, affordable // (count + 1), span.work // (2 if suspect else 8)))
            start = int(rng.integers(span.start, max(span.stop - length, span.start + 1)))
            sample.append(span._replace(start=start, stop=start + length))
        return sample[: max(affordable, least.suspect if suspect else least.other)]


def _second_look(stored: list[Span], doubtful: list[str], affordable: int) -> list[Span]:
    """Stretches that do not overlap: of some doubtful cells, and of others if those are small."""
    chosen = set(doubtful[:_MOST_DOUBTFUL_CELLS])
    first = [span for span in stored if chosen.intersection(span.keys.values())]
    others = [span for span in stored if not chosen.intersection(span.keys.values())]
    length, found = max(affordable // _SECOND_LOOK, 1), list[Span]()
    for spans in (first, others):
        starts = ((start, span) for span in spans for start in _starts(span, length))
        for start, span in sorted(starts, key=lambda pair: pair[0] - pair[1].start):
            found.append(span._replace(start=start, stop=min(start + length, span.stop)))
    return found[:_SECOND_LOOK]


def _starts(span: Span, length: int) -> range:
    return range(span.start, span.stop, length)[:_SECOND_LOOK]


def _finding(method: str, stored: list[Span], comparison: Comparison) -> Finding | None:
    if comparison.all_failing:
        span, cause = stored[0], comparison.failure
        difference = Difference(span.keys[method], span.start, None, "worked", f"failed ({cause})")
        difference = next(iter(comparison.first.values()), difference)
    elif changes := comparison.changes():
        difference, cause = changes[0], ""
    else:
        return None
    span = next(span for span in stored if span.keys[method] == difference.key)
    alone = span._replace(start=difference.replicate, stop=difference.replicate + 1)
    rare = comparison.counts["unexplained"] <= _RARE * comparison.counts["compared"]
    return Finding(alone, difference, cause, rare)


def _joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, stop in sorted(ranges):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    return joined
