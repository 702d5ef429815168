"""Computing one task: draw its replicates, apply each method, and encode the part files."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from simstudy.core.errors import StudyError
from simstudy.runner.provenance import global_random
from simstudy.runner.tasks import Job, Outcome, Span, Task
from simstudy.runner.worker import batches, outputs
from simstudy.runner.worker.drawing import Drawn, draw
from simstudy.runner.worker.guard import Call, Guard
from simstudy.runner.worker.notes import Notes, texts
from simstudy.runner.worker.outputs import Entry, Records
from simstudy.runner.worker.probes import TIMING
from simstudy.store import parts


class Evaluator:
    """A job, unpacked in a worker."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.processes, self.methods = (
            {n: Guard(n, p, is_process=is_process, probe=job.probe_all) for n, p in parcels.items()}
            for is_process, parcels in ((True, job.processes), (False, job.methods))
        )
        # One of these may read a file into a cache, and another then use it without opening it.
        self._guards = [*self.processes.values(), *self.methods.values()]
        sharing = [guard for guard in self._guards if guard.shares_state]
        for guard in sharing:
            guard.inputs = sharing[0].inputs

    def run(self, task: Task) -> Outcome:
        outcome, began = Outcome(), time.perf_counter()
        done: dict[str, set[int]] = defaultdict(set)
        with global_random.entropy_from_global():
            drawn = draw(self.job, self.processes, task.spans, began + self.job.budget / 2)
            outcome.seconds[""] = time.perf_counter() - began
            # Dear data get more time, as what is handed back must be drawn again.
            deadline = time.perf_counter() + max(self.job.budget, outcome.seconds[""])
            asked = {name for span in task.spans[: len(drawn.rows)] for name in span.keys}
            for name in reversed(self.methods) if task.backwards else self.methods:
                if name in asked and (began := time.perf_counter()) < deadline:
                    outcome.parts[name] = _apply(self.methods[name], drawn, deadline, done[name])
                    outcome.seconds[name] = time.perf_counter() - began
        outcome.left = _left(drawn, done)
        if not asked:
            outcome.examples = [drawn.series(span) for span in range(len(drawn.rows))]
        guards = self._guards
        outcome.seeded_globally = {guard.title for guard in guards if guard.callee.seed_globals}
        outcome.rewritten = {p for g in guards for p in g.inputs.written & g.inputs.digests.keys()}
        return outcome


def encode_accident(span: Span, cause: str) -> Outcome:
    """The failure of a span of one replicate and one method, which killed its worker or overran."""
    (method,) = span.keys
    drawn = Drawn([span], span=[0], replicate=[span.start])
    return Outcome({method: _encode(method, drawn, [0], [], Notes({0: cause}, accidents={0}), {})})


def _apply(guard: Guard, drawn: Drawn, deadline: float, done: set[int]) -> bytes:
    """A method's part file, for the rows that it reaches in time, which are added to `done`."""
    name, notes, records = guard.callee.name, Notes(), Records()
    notes.update(drawn.notes)
    spans = [span for span in range(len(drawn.rows)) if name in drawn.spans[span].keys]
    done.update(r for r in drawn.notes.failures if name in drawn.spans[drawn.span[r]].keys)
    with notes.listening():
        for call, rows in _calls(guard, drawn, spans):
            if done and time.perf_counter() > deadline:
                break
            width = batches.size(drawn.data[rows[0]])
            results, count = guard.run(call, rows, width, deadline, notes)
            records.add(record for _, record in results)
            done.update(rows[:count])
            with guard.inputs:
                guard.prober.method(partial(_last_outputs, call, guard.callee.batched), rows)
    entries, failures = records.returned()
    notes.failures |= failures
    for row in sorted(done & drawn.truth.keys()):
        entries += outputs.of_truth(drawn.truth[row], row)
    readers = [guard, *{drawn.process[span] for span in spans}]
    return _encode(name, drawn, sorted(done), entries, notes, _files_read(readers))


def _last_outputs(call: Call, batched: bool, rows: Sequence[int]) -> dict[str, Any]:
    """The outputs for the last of these rows, but for timings."""
    records = Records()
    records.add([call(rows if batched else rows[0])])
    return {
        str(column): values[-1]
        for column, _, where, values in records.returned().entries
        if where[-1] == rows[-1] and not TIMING.search(column.name)
    }


def _calls(guard: Guard, drawn: Drawn, spans: list[int]) -> Iterator[tuple[Call, list[int]]]:
    """A call for each group of rows that have the same arguments, whatever their cells."""
    callee, data, truth = guard.callee, drawn.data, drawn.truth
    places: dict[int, Any] = {}
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for span in spans:
        arguments = repr([binding.takes(drawn.spans[span].cell) for binding in callee.bindings])
        stream = drawn.stream[span](callee.name)
        rows = [row for row in drawn.rows[span] if row in data]
        places.update({row: (stream, drawn.replicate[row]) for row in rows})
        if not callee.batched:
            groups[arguments] += rows
            continue
        for row in rows:
            known = truth.get(row, {}) if len(callee.bindings) > 1 else None
            shapes = known and (*known, *map(batches.layout, known.values()))
            groups[arguments, batches.layout(data[row]), shapes or None].append(row)
    for rows in filter(None, groups.values()):
        method = callee.applying(drawn.spans[drawn.span[rows[0]]].cell)

        def one(row: int, method: Any = method) -> Any:
            return Records.read(method(places[row], data[row], truth.get(row, {})), row)

        def many(rows: list[int], method: Any = method) -> Any:
            batch = [[each.get(row, {}) for row in rows] for each in (places, data, truth)]
            return None, outputs.of_many(method(*batch), rows)

        yield many if callee.batched else one, rows


def _files_read(guards: list[Guard]) -> dict[str, str | None]:
    for guard in guards:
        for path in guard.inputs.changed - guard.inputs.written:
            raise StudyError(f"{path} changed while the {guard.title} was reading it. Run again.")
    read = {path: found for guard in guards for path, found in guard.inputs.digests.items()}
    return {path: read[path] for path in sorted(read)}


def _encode(
    method: str,
    drawn: Drawn,
    done: list[int],
    entries: list[Entry],
    notes: Notes,
    inputs: dict[str, str | None],
) -> bytes:
    rows = np.array(done)
    segments = parts.segments_of(
        [span.keys.get(method, "") for span in drawn.spans],
        np.take(drawn.span, rows),
        np.take(drawn.replicate, rows),
        np.isin(rows, list(notes.accidents)),
    )
    footer = parts.Footer(method, segments, traceback=notes.traceback, inputs=inputs)
    failure, warning = texts(notes.failures, done), texts(notes.warnings, done)
    return parts.encode(footer, failure, warning, outputs.columns(entries, rows))


def _left(drawn: Drawn, done: dict[str, set[int]]) -> list[Span]:
    """What is still to do, with the methods of a replicate kept together."""
    left: list[Span] = []
    for span, rows in zip(drawn.spans, drawn.rows, strict=False):
        unfinished = {n: key for n, key in span.keys.items() if not done[n].issuperset(rows)}
        for replicate, row in enumerate(rows if unfinished else (), span.start):
            keys = {name: key for name, key in unfinished.items() if row not in done[name]}
            if left and left[-1].keys == keys and left[-1].stop == replicate:
                left[-1] = left[-1]._replace(stop=replicate + 1)
            elif keys:
                left.append(Span(span.cell, keys, replicate, replicate + 1))
        if span.start + len(rows) < span.stop:
            left.append(span._replace(start=span.start + len(rows)))
    return left + drawn.spans[len(drawn.rows) :]
