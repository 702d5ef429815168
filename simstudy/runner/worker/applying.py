"""The second half of a task: applying one method to its rows, and encoding the part file."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.core import machines
from simstudy.core.code_cache import clock
from simstudy.core.errors import StudyError
from simstudy.core.grid import Cell
from simstudy.core.laws import Simulation
from simstudy.core.streams import Place
from simstudy.runner.provenance import inputs
from simstudy.runner.tasks import Need, Span
from simstudy.runner.worker import batches, outputs
from simstudy.runner.worker.calling import Truth, data_and_truth
from simstudy.runner.worker.guard import Call, Guard, ProcessError
from simstudy.runner.worker.laws import Laws
from simstudy.runner.worker.notes import Notes, texts
from simstudy.runner.worker.outputs import Entry, Records
from simstudy.runner.worker.sampling import Drawn, DrawnSpan, guessed_width
from simstudy.store import parts


class _Group(NamedTuple):
    """Rows on which the method is called with the same arguments, and the size of each."""

    call: Call
    rows: Sequence[int]
    width: int


class Application:
    """One method on one task's rows. `done` has those that it reached in time."""

    def __init__(self, guard: Guard, drawn: Drawn, laws: Laws) -> None:
        self.done: set[int] = set()
        self.needs: list[Need] = []
        self._laws = laws
        self._guard, self._callee, self._drawn = guard, guard.callee, drawn
        spans = [each for each in drawn.spans if self._callee.name in each.span.keys]
        self._shared = [s for s in spans if s.process.callee.name not in guard.processes]
        self._private = [s for s in spans if s.process.callee.name in guard.processes]
        self._truth: dict[int, Truth] = {}
        self._notes = Notes()

    def run(self, deadline: float) -> bytes | None:
        """The part file, unless every row waits for a law."""
        records = Records()
        self._take_over_draws()
        with self._guard.active(), self._laws.serving():
            for call, rows, width in (*self._shared_groups(), *map(self._drawing, self._private)):
                if (self.done or self.needs) and clock() > deadline:
                    break
                watched = self._laws.watching(call)
                results, count = self._guard.run(watched, rows, width, deadline, self._notes)
                records.add(record for _, record in results)
                self.done.update(rows[:count])
                if self._laws.awaited:
                    key, simulation, refuted = self._laws.awaited
                    self.needs.append(
                        Need(self._alone(rows[count]), key, simulation.draws, refuted)
                    )
        if not self.done:
            return None
        entries, failures = records.returned()
        self._notes.failures |= failures
        done = sorted(self.done)
        truths = (
            {row: self._truth[row] for row in done if row in self._truth} if self._truth else {}
        )
        entries += outputs.of_truths(truths, entries)
        spans = [(each.span, each.rows) for each in self._drawn.spans]
        seen, laws = self._inputs(), sorted(self._laws.used)
        return encode(self._callee.name, spans, done, entries, self._notes, seen, laws)

    def _alone(self, row: int) -> Span:
        each, name = next(s for s in self._drawn.spans if row in s.rows), self._callee.name
        replicate = each.replicate(row)
        return Span(each.span.cell, {name: each.span.keys[name]}, replicate, replicate + 1)

    def _take_over_draws(self) -> None:
        """The truths, failures and warnings of the rows that were drawn for all methods."""
        drawn = self._drawn
        for each in self._shared:
            notes = drawn.notes.within(each.rows)
            self._notes.update(notes)
            self.done.update(notes.failures)
            common = each.truth
            for row in each.rows if common or drawn.truth else ():
                if truth := {**common, **drawn.truth[row]} if row in drawn.truth else common:
                    self._truth[row] = truth

    def _shared_groups(self) -> Iterator[_Group]:
        """Rows go together whatever their cells. A batch also needs data of one shape."""
        callee, data = self._callee, self._drawn.data
        cells: dict[str, Cell] = {}
        groups: dict[tuple[str, Hashable], list[int]] = defaultdict(list)
        for each in self._shared:
            arguments = repr([binding.takes(each.span.cell) for binding in callee.bindings])
            cells[arguments] = each.span.cell
            for layout, rows in each.layouts.items():
                if callee.batched and callee.needs_truths and self._truth:  # they are stacked
                    for row in rows:
                        groups[arguments, (layout, self._truth_layout(row))].append(row)
                else:
                    groups[arguments, layout if callee.batched else None] += rows
        for (arguments, _), rows in groups.items():
            width = batches.size(data.several(rows[:1])[0])
            yield _Group(self._calling(cells[arguments], data), rows, width)

    def _truth_layout(self, row: int) -> Hashable:
        return tuple((name, batches.layout(v)) for name, v in self._truth.get(row, {}).items())

    def _drawing(self, each: DrawnSpan) -> _Group:
        """For a method that shares objects with its process: draw, then call, as a loop would."""
        cell, name = each.span.cell, each.process.callee.name
        process = self._guard.processes[name]
        data = batches.ByRow()
        draw, method = process.drawing(cell), self._calling(cell, data)
        own_stream = each.stream()

        def draw_rows(rows: Sequence[int]) -> None:
            at = [(own_stream, each.replicate(row)) for row in rows]
            try:
                results = draw(at) if process.batched else [draw(place) for place in at]
            except (Exception, SystemExit) as error:
                raise ProcessError from error
            data.clear()
            for row, result in zip(rows, results, strict=True):
                data[row], truth = data_and_truth(result)
                if truth := {**each.truth, **truth}:
                    self._truth[row] = truth
                if row < each.rows.start + 2:
                    each.process.note_data(cell, data[row])

        def call(rows: Any) -> Any:
            draw_rows(rows if self._callee.batched else [rows])
            return method(rows)

        return _Group(call, each.rows, guessed_width(cell))

    def _calling(self, cell: Cell, data: batches.ByRow) -> Call:
        callee, truth = self._callee, self._truth
        method = callee.applying(cell)

        def one(row: int) -> Any:
            place = self._places[row] if callee.draws else None
            return Records.read(method(place, data[row], truth.get(row, {})), row)

        def many(rows: Sequence[int]) -> Any:
            places = [self._places[row] for row in rows] if callee.draws else None
            truths = [truth.get(row, {}) for row in rows] if callee.needs_truths else None
            return None, outputs.of_many(method(places, data.several(rows), truths), rows)

        return many if callee.batched else one

    @functools.cached_property
    def _places(self) -> dict[int, Place]:
        """Where each row is in the method's own stream."""
        places: dict[int, Place] = {}
        for each in (*self._shared, *self._private):
            stream, shift = each.stream(self._callee.name), each.replicate(0)
            places.update({row: (stream, row + shift) for row in each.rows})
        return places

    def _inputs(self) -> inputs.Digests:
        found: inputs.Digests = {}
        for law in self._laws.used.values():
            found |= law.inputs
        for guard in {self._guard, *(each.process for each in self._shared)}:
            seen = guard.copy.inputs
            found |= seen.settled()
            for label in seen.changed & found.keys() - seen.rewritten:
                what = inputs.describe(label, seen.home)
                raise StudyError(
                    f"While the {guard.title} was reading it, {what} changed. Run again."
                )
        return dict(sorted(found.items()))


def simulate(
    guard: Guard, simulation: Simulation, spans: list[Span], deadline: float
) -> tuple[bytes, list[Span]]:
    """The part file of as many of these draws of a law as time allows, and those that are left."""
    numbers = [number for span in spans for number in range(span.start, span.stop)]
    edges = np.cumsum([0, *(span.work for span in spans)]).tolist()
    own_rows = list(zip(spans, itertools.starmap(range, itertools.pairwise(edges)), strict=True))
    notes, entries = Notes(), list[Entry]()
    with guard.active():
        results, count = guard.run(
            lambda rows: simulation.draw([numbers[row] for row in rows]),
            *(range(len(numbers)), simulation.width, deadline, notes),
            batched=True,
        )
    for rows, (values, causes) in results:
        notes.failures |= {row: cause for row, cause in zip(rows, causes, strict=True) if cause}
        for position, column in enumerate(values.T):
            label = parts.Column("out", "statistic", "position", position)
            entries.append((label, float, np.array(rows), column))
    seen = dict(sorted(guard.copy.inputs.settled().items()))
    left = [
        span._replace(start=span.start + max(count - rows.start, 0))
        for span, rows in own_rows
        if count < rows.stop
    ]
    return encode(guard.callee.name, own_rows, [*range(count)], entries, notes, seen), left


def encode(
    method: str,
    spans: list[tuple[Span, range]],
    done: list[int],
    entries: list[Entry],
    notes: Notes,
    seen: inputs.Digests,
    laws: Sequence[str] = (),
) -> bytes:
    """The part file of the rows in `done`. `spans` has the rows of each span."""
    rows = np.array(done)
    span_of_row = np.searchsorted([own.stop for _, own in spans], rows, side="right")
    shifts = np.array([span.start - own.start for span, own in spans])
    segments = parts.segments_of(
        [span.keys.get(method, "") for span, _ in spans],
        span_of_row,
        rows + shifts[span_of_row],
        np.isin(rows, list(notes.accidents)),
    )
    footer = parts.Footer(
        method,
        segments,
        traceback=notes.traceback,
        inputs=seen,
        machine=machines.kind(),
        laws=[*laws],
    )
    failure, warning = texts(notes.failures, done), texts(notes.warnings, done)
    return parts.encode(footer, failure, warning, outputs.columns(entries, rows))
