"""The first half of a task: drawing as many of its replicates as time and memory allow.

The replicates of a task are its rows, numbered from 0 through one span after another.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.code_cache import clock
from simstudy.core.grid import Cell, process_of
from simstudy.core.streams import Stream
from simstudy.runner.tasks import Job, Span
from simstudy.runner.worker import batches
from simstudy.runner.worker.calling import Truth, data_and_truth
from simstudy.runner.worker.guard import Guard
from simstudy.runner.worker.notes import Notes

_VALUES_IN_A_TASK = 4_000_000
_MOST_PLOTTED = 8
_CAUTIOUS_WIDTH = 200_000


@dataclass
class DrawnSpan:
    """A span that the task reached. `rows` may stop short of its end."""

    span: Span
    process: Guard
    stream: Callable[..., Stream]
    """Gives the process's stream, or given a method's name, that method's."""
    rows: range
    truth: Truth
    """What holds for all the replicates of its cell."""
    layouts: dict[Hashable, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The rows that have data, by the layout of those data."""

    def replicate(self, row: int) -> int:
        return self.span.start + row - self.rows.start


@dataclass
class Drawn:
    spans: list[DrawnSpan] = field(default_factory=list)
    data: batches.ByRow = field(default_factory=batches.ByRow)
    """By row, as is `truth`. A row whose process failed has None, and no truth."""
    truth: dict[int, Truth] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)

    def series(self, rows: range) -> Floats:
        """These rows' data to plot, as `(rows, n)` or `(rows, n, k)`; none unless they are series.

        A pair `(y, X)` counts as several series. Short ones are padded with NaN.
        """
        found = [y for row in rows if (y := _as_series(self.data[row])) is not None]
        alike = [y for y in found if y.shape[1:] == found[0].shape[1:]]
        if not alike:
            return np.empty((0, 0))
        padded = np.full((len(alike), max(map(len, alike)), *alike[0].shape[1:]), np.nan)
        for target, y in zip(padded, alike, strict=True):
            target[: len(y)] = y
        return padded


def _as_series(data: Any) -> Floats | None:
    parts = data if isinstance(data, tuple) else (data,)
    arrays = [np.asarray(part) if batches.layout(part) else None for part in parts]
    usable = [a for a in arrays if a is not None and a.ndim in (1, 2) and a.dtype.kind in "biuf"]
    if not usable or usable[0] is not arrays[0]:
        return None
    columns = [array for array in usable if len(array) == len(usable[0])]
    several = len(columns) > 1 or columns[0].ndim == 2
    return np.column_stack(columns)[:, :_MOST_PLOTTED] if several else columns[0]


def draw(
    job: Job,
    processes: Mapping[str, Guard],
    spans: list[Span],
    deadline: float,
    batching: bool = True,
) -> Drawn:
    """A task without methods asks for sample paths, which are drawn whatever it takes.

    Layouts are told apart only for `batching`, when some method takes batches.
    """
    room, deadline = (_VALUES_IN_A_TASK, deadline) if spans[0].keys else (math.inf, math.inf)
    drawer = _Drawer(room, deadline, batching)
    for name, alike in itertools.groupby(spans, lambda span: process_of(span.cell, job.processes)):
        guard = processes[name]
        with guard.active():
            for span in alike:
                stream = guard.callee.stream(job.seed, job.common_random_numbers, span.cell)
                reached = drawer.begin(span, guard, stream)
                if span.keys and all(name in job.methods[method].processes for method in span.keys):
                    drawer.number(reached)  # each method draws for itself
                else:
                    drawer.fill(reached)
                if not drawer.may_go_on():
                    return drawer.drawn
    return drawer.drawn


def guessed_width(cell: Cell) -> int:
    """How many numbers a replicate may hold, before one has been seen."""
    length: Any = cell.get("n")
    return (
        int(length) if type(length) in (int, float) and 1 <= length < math.inf else _CAUTIOUS_WIDTH
    )


class _Drawer:
    def __init__(self, room: float, deadline: float, batching: bool) -> None:
        self.drawn = Drawn()
        self._batching = batching
        self._room, self._deadline = room, deadline
        self._next_row = 0
        self._last_width = 0

    def may_go_on(self) -> bool:
        return self._room > 0 and clock() < self._deadline

    def begin(self, span: Span, process: Guard, stream: Callable[..., Stream]) -> DrawnSpan:
        rows = range(self._next_row, self._next_row)
        self.drawn.spans.append(
            DrawnSpan(span, process, stream, rows, process.callee.truths(span.cell))
        )
        return self.drawn.spans[-1]

    def number(self, reached: DrawnSpan) -> None:
        self._advance(reached, reached.span.stop - reached.span.start)

    def fill(self, reached: DrawnSpan) -> None:
        """Draw one replicate of the span, and then as many as fit."""
        span, guard = reached.span, reached.process
        call = _call_on_rows(reached)
        width = max(guessed_width(span.cell), self._last_width)
        while wanted := span.stop - span.start - len(reached.rows):
            # The task's first row is drawn alone, to see how large it is.
            fitting = max(1, int(min(wanted, self._room / width))) if self._next_row else 1
            rows = range(self._next_row, self._next_row + fitting)
            results, count = guard.run(call, rows, width, self._deadline, self.drawn.notes)
            if results and not guard.callee.batched:
                results = [tuple(zip(*results, strict=True))]
            for some, drawn in results:
                width = self._last_width = self._keep(reached, some, drawn)
            self._advance(reached, count)
            self._room -= count * width
            if not self.may_go_on():
                break

    def _keep(self, reached: DrawnSpan, rows: Sequence[int], results: Any) -> int:
        """Keep what was drawn for these rows, and give the size of the last."""
        data, truths = self.drawn.data, self.drawn.truth
        if isinstance(results, np.ndarray):
            data.add_block(rows[0], results)
            reached.layouts[batches.layout(results[0])] += rows
        else:
            for row, result in zip(rows, results, strict=True):
                data[row], truth = data_and_truth(result)
                reached.layouts[batches.layout(data[row]) if self._batching else None].append(row)
                if truth:
                    truths[row] = truth
        for each in data.several(rows[:2]):
            reached.process.note_data(reached.span.cell, each)
        return batches.size((*data.several(rows[-1:]), dict(truths.get(rows[-1], {}))))

    def _advance(self, reached: DrawnSpan, count: int) -> None:
        self._next_row += count
        reached.rows = range(reached.rows.start, self._next_row)


def _call_on_rows(reached: DrawnSpan) -> Callable[[Any], Any]:
    callee, stream = reached.process.callee, reached.stream()
    process, shift = callee.drawing(reached.span.cell), reached.replicate(0)
    if callee.batched:
        return lambda rows: process(
            callee.consecutive(stream, range(rows.start + shift, rows.stop + shift))
        )
    return lambda row: process((stream, row + shift))
