"""From a block to a long table: a row for each date, without titles, totals and notes."""

import re
from dataclasses import replace

import numpy as np

from simstudy.core.arrays import Booleans
from simstudy.core.errors import DataFileError
from simstudy.files import patterns
from simstudy.files.blocks import MOST_HEADS, span
from simstudy.files.cells import DATE, EMPTY, MARK, NUMBER, TEXT, Cells, filled_down
from simstudy.files.dates import unreadable
from simstudy.files.headings import Table
from simstudy.files.melting import melted
from simstudy.files.time_columns import TIME_HEADING, find_time

_TOTAL = r"(?:grand )?(?:totals?|sum|summe|gesamt|average|mean|min|max|count)\b.*"
_CAPTION = rf"{TIME_HEADING}|{_TOTAL}|\D+:.*|(?:source|note|©|#).*"


def long_table(block: Cells, dates: str | None, column: str | None) -> Table:
    """`dates` and `column` are the user's."""
    if (dates or "").casefold() != "none" and (table := melted(block, column)):
        table.time = table.time or find_time(table, dates)
        return table
    numbers = block.kinds == NUMBER
    if _first_row_is_header(block):
        numbers[0] = False
    if not numbers.any():
        raise DataFileError(
            "it has no column of numbers. Columns must be separated by commas, semicolons, tabs "
            "or spaces."
        )
    table = _table(block, _numeric_rows(block, numbers))
    table.time = find_time(table, dates)
    if not table.dated:
        return table
    first = next(iter(table.time))
    table = replace(_table(block, _dated_rows(block, table, numbers), first), time=table.time)
    kinds = np.delete(table.cells.kinds, first, axis=1)
    subheading = (table.cells.kinds[:, first] == TEXT) & (kinds == EMPTY).all(axis=1)
    return replace(table, cells=_with_labels_filled(table.cells.take(~subheading), first))


def _dated_rows(block: Cells, table: Table, numbers: Booleans) -> slice:
    """From the first row with a date and a value to the last, with those that may be mistyped."""
    first, *parts = table.time
    kinds = block.kinds[:, first]
    dated = kinds == DATE
    numeric = np.flatnonzero(kinds == NUMBER)
    if dated.sum() > len(numeric):  # then not any number will do
        numeric = numeric[block.take(numeric).matching(patterns.NUMERIC_DATE, first)]
    dated[numeric] = True
    for part in parts:  # under a merged year
        dated |= (kinds == EMPTY) & (block.kinds[:, part] != EMPTY) & (dated.cumsum() > 0)
    valued = np.delete(numbers, list(table.time), axis=1).any(axis=1)
    if not valued.any():
        raise DataFileError("it has dates, but no column of numbers.")
    if not (dated & valued).any():
        raise unreadable(table.column(first), 0)
    # A mistyped first or last row is data too, and must not pass for a title or a note.
    others = np.flatnonzero(valued & ~dated)
    mistyped = np.zeros(len(block), bool)
    mistyped[others] = ~(_totals(block)[others] | block.take(others).matching(_CAPTION, first))
    # Above the data, a label without a digit describes the columns, as "Observations" does.
    above = np.flatnonzero(mistyped[: (dated & valued).argmax()])
    mistyped[above] = block.take(above).matching(rf".*\d.*|{patterns.MONTH}|", first)
    return span(dated & valued, dated | mistyped)


def _with_labels_filled(cells: Cells, time: int) -> Cells:
    """Left of the dates, a label may be written only where its series starts."""
    for column in np.flatnonzero(cells.kinds[0, :time] == TEXT):
        if not (filled := cells.codes[:, column] > 0)[1:][filled[:-1]].any():
            cells = replace(cells, codes=cells.codes.copy(order="K"))
            cells.codes[:, column] = filled_down(cells.codes[:, column])
    return cells


def _first_row_is_header(block: Cells) -> bool:
    """A heading may be a number, as the 0 that pandas writes is, if the first one is not."""
    data = (block.kinds == NUMBER) | (block.kinds == DATE)
    first = np.flatnonzero(data.mean(axis=0) > 0.5)[:1]
    return any(not data[0, c] and not re.search(r"\d", block.row(0)[c]) for c in first)


def _numeric_rows(block: Cells, numbers: Booleans) -> slice:
    column = int(numbers.sum(axis=0).argmax())
    core, totals = numbers[:, column], _totals(block)
    if totals[core].mean() < 0.5:
        core = core & ~totals
    kinds = block.kinds[:, column]
    others = np.flatnonzero(((kinds == MARK) | (kinds == TEXT)) & ~totals)
    fringe, odd = np.zeros(len(block), bool), block.take(others)
    fringe[others] = odd.matching(f"{patterns.MISSING}|{patterns.SPOILT_NUMBER}", column)
    fringe[others] &= ~odd.matching("x|f", column)  # marks, but headings too
    return span(core, fringe)


def _totals(block: Cells) -> Booleans:
    """Rows with a word such as "Total" in a column that does not usually have one."""
    if not (is_total := block.words_matching(_TOTAL)).any():
        return np.zeros(len(block), bool)
    found = is_total[block.codes.T].T
    labels = (block.kinds == TEXT).mean(axis=0) > 0.5
    found[: len(block) // 2, labels] = False  # there Max is a name
    return found[:, found.sum(axis=0) <= 2].sum(axis=1) > 0


def _table(block: Cells, rows: slice, time: int = 0) -> Table:
    cells, above = block.take(rows), block.take(slice(max(rows.start - MOST_HEADS, 0), rows.start))
    used = (cells.codes > 0).any(axis=0)
    if used.sum() > 1:  # in a single column, an empty row may be a missing value
        cells = cells.take((cells.codes > 0).any(axis=1))
    filled = above.codes[:, used] > 0
    paragraph = (~filled.any(axis=1)).cumsum()
    values = (cells.kinds[:2000] == NUMBER).any(axis=0)
    values[time] = values.sum() == 1 and values[time]

    def likeness(row: int) -> tuple[float, ...]:
        texts = above.row(row)
        heads = [texts[c] for c in np.flatnonzero(values) if texts[c]]
        vague = rf"{patterns.MISSING}|[(\[].*|(?:{patterns.DATE})(?: .*)?"
        plain = not all(patterns.fits(vague, head) for head in heads)
        titled = patterns.fits(TIME_HEADING, texts[time])
        # Of many rows of descriptions the first names the series; of two or three, the last.
        place = -row if (paragraph == paragraph[row]).sum() > 3 and len(heads) else row
        return plain, len(heads), titled, len(set(heads)), paragraph[row], filled[row].sum(), place

    least = min(2, used.sum() - 1) or 1  # a title fills one cell
    candidates = [row for row in range(len(above)) if filled[row].sum() >= least]
    if used.sum() == 1:
        return Table(cells, [above.row(row) for row in candidates[::-1]])
    return Table(cells, [above.row(row) for row in sorted(candidates, key=likeness, reverse=True)])
