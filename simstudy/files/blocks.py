"""The blocks of a sheet: tables above or beside one another, and the titles and notes around."""

import itertools

import numpy as np

from simstudy.core.arrays import Booleans
from simstudy.files import patterns
from simstudy.files.cells import DATE, EMPTY, NUMBER, SAMPLE, TEXT, Cells

MIN_POINTS = 4
MOST_HEADS = 40
_MOST_HEADERS = 5000


def blocks_of(cells: Cells) -> list[Cells]:
    """Each holds one table, with whatever stands above it."""
    return [block for part in _stacked(cells.with_names_as_text()) for block in _side_by_side(part)]


def period_columns(cells: Cells, row: int) -> list[int]:
    """The columns that this row heads with dates, months or quarters, if it does."""
    texts = cells.row(row)
    if patterns.are_serial_names(texts[:SAMPLE]):
        return []
    named = [
        i for i, text in enumerate(texts) if patterns.fits(f"{patterns.DATE}|{patterns.PART}", text)
    ]
    numbered = [i for i, text in enumerate(texts) if patterns.fits(patterns.NUMERIC_DATE, text)]
    steps = np.diff([float(texts[i]) for i in numbered]).round(6)
    usual = np.median(steps) if len(steps) >= MIN_POINTS - 1 else 0
    steady = 0 < abs(usual) <= 10 and steps.all() and (steps == usual).mean() > 0.6
    return sorted(named + numbered) if steady or len(named) >= MIN_POINTS else []


def span(core: Booleans, fringe: Booleans) -> slice:
    """From the first row of `core` to its last, with the rows of `fringe` that adjoin them."""
    first, last = np.flatnonzero(core)[[0, -1]]
    others = np.flatnonzero(~fringe)
    before, after = others[others < first], others[others > last]
    return slice(before[-1] + 1 if len(before) else 0, after[0] if len(after) else len(core))


def _stacked(cells: Cells) -> list[Cells]:
    """A header after a break starts a new table. One that only tops a new page is dropped."""
    kinds = cells.kinds
    data = np.flatnonzero(((kinds == NUMBER) | (kinds == DATE)).any(axis=1))
    filled = (kinds != EMPTY).any(axis=1)
    starts, kept, seen = [0], np.ones(len(cells), bool), set[bytes]()
    first = data[0] if len(data) else 0
    seen.update(row.tobytes() for row in cells.codes[:first][-30:])
    for at in np.flatnonzero(np.diff(data) > 1)[:_MOST_HEADERS]:
        gap, row = np.arange(data[at] + 1, data[at + 1]), data[at + 1]
        written = [cells.codes[each].tobytes() for each in gap[filled[gap]]]
        values = np.flatnonzero(kinds[row, 1:] == NUMBER) + 1
        headed = len(values) and ((kinds[gap][:, values] == TEXT).mean(axis=1) >= 0.5).any()
        begins_again = len(written) < len(gap) and cells.codes[row, 0] == cells.codes[first, 0]
        # Rows that describe the columns may hold a few numbers, such as a unit of 000.
        describes = at < MIN_POINTS and len(written) == len(gap)
        dates_down = headed and len(gap) > 1 and (not describes or period_columns(cells, first))
        # Values may look like years, but only a blank row or a title stands before a table.
        set_off = written and (np.count_nonzero(cells.codes[gap], axis=1) <= 1).any()
        if headed and seen.issuperset(written) and not begins_again:
            kept[gap] = False
        elif dates_down or (set_off and period_columns(cells, row)):
            starts.append(gap[0])
            first = row
        seen.update(written)
    pairs = itertools.pairwise([*starts, len(cells)])
    return [cells.take(slice(*pair)).take(kept[slice(*pair)]) for pair in pairs]


def _side_by_side(cells: Cells) -> list[Cells]:
    """A further column of dates, after numbers, starts a table if it is set off or headed alike."""
    kinds = cells.kinds
    dates, numbers = ((kinds == kind).sum(axis=0) >= MIN_POINTS for kind in (DATE, NUMBER))
    starts = [0]
    for left, right in itertools.pairwise(np.flatnonzero(dates)):
        top = (kinds[:, left] == DATE).argmax()
        alike = top and cells.codes[top - 1, left] == cells.codes[top - 1, right]
        set_off = not cells.codes[:, right - 1].any()
        if numbers[left:right].any() and numbers[right:].any() and (alike or set_off):
            starts.append(int(right))
    pairs = itertools.pairwise([*starts, cells.width])
    return [cells.take_columns(slice(*pair)) for pair in pairs] if len(starts) > 1 else [cells]
