"""The first half of a task: drawing as many of its replicates as time and memory allow."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.grid import Cell, process_of
from simstudy.core.protocol import Sample
from simstudy.core.streams import Stream
from simstudy.runner.tasks import Job, Span
from simstudy.runner.worker import batches
from simstudy.runner.worker.calling import Truth
from simstudy.runner.worker.guard import Guard
from simstudy.runner.worker.notes import Notes

_VALUES_IN_A_TASK = 4_000_000
_CAUTIOUS_WIDTH = 200_000


@dataclass
class Drawn:
    """A task's replicates. Rows are numbered through the task, span after span."""

    spans: list[Span]
    rows: list[range] = field(default_factory=list)
    """The rows of each span that was reached; likewise its process and its streams."""
    process: list[Guard] = field(default_factory=list)
    stream: list[Callable[..., Stream]] = field(default_factory=list)
    span: list[int] = field(default_factory=list)
    """The span of each row; likewise its replicate's number."""
    replicate: list[int] = field(default_factory=list)
    data: dict[int, Any] = field(default_factory=dict)
    truth: dict[int, Truth] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    width: int = 0
    """The size of the last replicate."""

    def series(self, span: int) -> Floats:
        """A span's data if they are series, or tuples that start with one; otherwise no rows."""
        data = [self.data[row] for row in self.rows[span] if row in self.data]
        series = [each[0] if isinstance(each, tuple) else each for each in data]
        alike = [y for y in series if batches.layout(y) and np.shape(y) == np.shape(series[0])]
        usable = alike and np.ndim(alike[0]) == 1 and np.asarray(alike[0]).dtype.kind in "biuf"
        return np.array(alike, dtype=float) if usable else np.empty((0, 0))


def draw(job: Job, processes: dict[str, Guard], spans: list[Span], deadline: float) -> Drawn:
    """A task without methods asks for sample paths, which are drawn whatever it takes."""
    drawn, room = Drawn(spans), float(_VALUES_IN_A_TASK)
    if not spans[0].keys:
        room = deadline = 1e18
    with drawn.notes.listening():
        for span in spans:
            guard = processes[process_of(span.cell, processes)]
            drawn.process.append(guard)
            drawn.stream.append(guard.callee.stream(job.seed, job.common_random_numbers, span.cell))
            room -= _draw_span(span, drawn, deadline, room)
            _probe(job, guard, span)
            if room <= 0 or time.perf_counter() > deadline:
                break
    return drawn


def _probe(job: Job, guard: Guard, span: Span) -> None:
    callee = guard.callee

    def recompute(cell: Cell, later: Sequence[int]) -> Any:
        stream = callee.stream(job.seed, job.common_random_numbers, cell)()
        places = [(stream, span.start + each) for each in later]
        return callee.drawing(cell)(places)[-1] if callee.batched else callee.drawing(cell)(*places)

    elsewhere = (partial(recompute, cell) for cell in job.some_cells[callee.name])
    with guard.inputs:
        guard.prober.process(partial(recompute, span.cell), elsewhere)


def _draw_span(span: Span, drawn: Drawn, deadline: float, room: float) -> int:
    """Draw as much of a span as fits, and give the room that it takes."""
    guard, stream = drawn.process[-1], drawn.stream[-1]()
    process, batched = guard.callee.drawing(span.cell), guard.callee.batched
    first = row = len(drawn.replicate)
    shift = span.start - first

    def call(rows: Any) -> Any:
        return process([(stream, r + shift) for r in rows] if batched else (stream, rows + shift))

    # Until a replicate has shown its size, go by `n` and the last cell. A task starts with one row.
    length: Any = span.cell.get("n")
    guess = (
        int(length) if type(length) in (int, float) and 1 <= length < np.inf else _CAUTIOUS_WIDTH
    )
    width = max(guess, drawn.width)
    end, used = span.stop - shift, 0
    while row < end and (row == first or (used < room and time.perf_counter() < deadline)):
        fitting = max(1, int(room - used) // width) if row else 1
        rows = range(row, min(end, row + fitting))
        results, count = guard.run(call, rows, width, deadline, drawn.notes)
        if batched:
            results = [pair for some in results for pair in zip(*some, strict=True)]
        for each, result in results:
            if isinstance(result, Sample):
                result, drawn.truth[each] = result.data, result.truth
            drawn.data[each] = result
        if results:
            width = drawn.width = batches.size((result, dict(drawn.truth.get(each, {}))))
        row, used = row + count, used + count * width
    drawn.span += [len(drawn.rows)] * (row - first)
    drawn.replicate += range(span.start, row + shift)
    drawn.rows.append(range(first, row))
    return used
