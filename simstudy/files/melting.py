"""A table whose columns are periods, as a long one with a row for each value."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.files import patterns
from simstudy.files.blocks import MIN_POINTS, MOST_HEADS, period_columns
from simstudy.files.cells import DATE, NUMBER, TEXT, Cells, filled_down, tidy
from simstudy.files.headings import Table

_LABELLED = re.compile(rf"(.+?) ({patterns.DATE}|{patterns.YEAR})", re.IGNORECASE)
_NUMBERED = re.compile(r"(V|d_|)(\d+)", re.IGNORECASE)
_FEWEST_NUMBERED = 13  # twelve may be months


class Header(NamedTuple):
    """The columns of a row that are periods, and what their headings say, by its name."""

    row: int
    periods: list[int]
    says: dict[str, list[str]]


def melted(block: Cells, wanted: str | None) -> Table | None:
    """None unless periods head the columns. A column that is `wanted` by name is never melted."""
    if block.width < MIN_POINTS or not (header := _dated(block) or _of_named_rows(block)):
        return None
    row, periods, says = header
    below = block.take(slice(row + 1, None))
    spoilt = (
        below.words_matching(patterns.SPOILT_NUMBER)[below.codes[:, periods]].mean(axis=1) > 0.5
    )
    below = below.take(spoilt | (below.kinds[:, periods] == NUMBER).any(axis=1))
    below = below.take((below.codes[:, periods] != block.codes[row, periods]).any(axis=1))
    head, kept = block.row(row), np.setdiff1d(range(block.width), periods)
    dates_down = any(
        len(np.unique(below.codes[below.kinds[:, c] == DATE, c])) > max(len(below) / 2, 3)
        for c in kept
    )
    numeric = np.flatnonzero((below.kinds == NUMBER).any(axis=0))
    named = wanted is not None and tidy(wanted).casefold() in [head[c].casefold() for c in numeric]
    data_above = (block.kinds[:row, periods] == NUMBER).all(axis=1).sum() > 1
    by_chance = len(numeric) - len(periods) > 1000  # series numbered on past 1500
    if not len(below) or dates_down or named or data_above or by_chance:
        return None
    below, headings = below.with_words(list(says.values()))
    added = [*np.tile(headings, len(below)), below.codes[:, periods].ravel()]
    cells = replace(
        below,
        codes=np.array([*below.codes[:, kept].T.repeat(len(periods), axis=1), *added]).T,
        rows=below.rows.repeat(len(periods)),
        columns=np.append(block.columns[kept], [0] * len(added)),
    )
    time = {cells.width - 2: "count"} if "point" in says else {}
    return Table(cells, [[*(head[c] for c in kept), *says, "value"]], time, melted=True)


def _dated(block: Cells) -> Header | None:
    rows = range(min(len(block), MOST_HEADS))
    if (row := next((row for row in rows if period_columns(block, row)), None)) is None:
        return None
    # Years may stand over their quarters or months.
    row = max(rows[row : row + 2], key=lambda row: len(period_columns(block, row)))
    periods = period_columns(block, row)
    says = {"period": block.words.take(block.codes[row, periods]).to_pylist()}
    if row and patterns.fits(patterns.PART, says["period"][0]):
        years = block.words.take(filled_down(block.codes[row - 1])[periods])
        if patterns.matches(patterns.YEAR, years).all():
            says = {"year": years.to_pylist()} | says
    return Header(row, periods, says)


def _of_named_rows(block: Cells) -> Header | None:
    """Headings such as "Index 2019M03" or "V12" are periods only where the rows have names."""
    kinds = block.kinds[:MOST_HEADS]
    for row in np.flatnonzero((kinds[1:, 0] == TEXT) & (kinds[1:] == NUMBER).any(axis=1))[:2]:
        texts = block.row(row)
        for pattern, name in ((_LABELLED, "period"), (_NUMBERED, "point")):
            found = {c: match for c, text in enumerate(texts) if (match := pattern.fullmatch(text))}
            found.pop(0, None)
            labels, when = ([match[part] for match in found.values()] for part in (1, 2))
            if name == "period" and len(set(when)) >= MIN_POINTS:
                return Header(int(row), list(found), {"heading": labels, name: when})
            counted = when in ([str(n + first) for n in range(len(when))] for first in (0, 1, 2))
            if name == "point" and counted and len(when) >= _FEWEST_NUMBERED:
                return Header(int(row), list(found), {name: when})
    return None
