"""Which columns of a table say when, and in what way."""

import re
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Floats
from simstudy.files import patterns
from simstudy.files.cells import DATE, NUMBER, SAMPLE, TEXT, Column, combined, filled_down
from simstudy.files.dates import unreadable
from simstudy.files.headings import Table
from simstudy.files.partial_dates import steps_without_years

TIME_HEADING = (
    r"(?:\w+[ _])?(?:date|datum|fecha)|y(?:ea)?r|yy+|jahr|année|año|jaar|month|quarter|ds"
    r"|(?:time[ _]?)?(?:period|stamp)|(?:date[ _]?)?time"
)
_PART_HEADINGS = {
    "quarter": "quarter|qtr|q|quartal|trimestre|kwartaal",
    "month": "month|mon?|mn|mm|monat|mois|mes|maand",
    "period": "period",
    "week": "week|wk",
    "day of year": "doy|day[ _]of[ _]year",
    "day": "day|dy|dd|tag|jour|día",
    "hour": "hour|hr|hh|stunde",
    "minute": "minute|min",
}
_BY_LAST = {4: "quarter", 12: "month", 30: "day", 31: "day"}
_EXCEL_DAYS = (3_000, 75_000)  # from 1908 to 2105
_YEARS = rf"{patterns.YEAR}(?:\.0)?"


def find_time(table: Table, named: str | None) -> dict[int, str]:
    """See `Table.time`. `named` is the column that the user gave, or "none"."""
    if named is not None and named.casefold() == "none":
        return row_numbers(table)
    if named is not None:
        column = table.find(named)
        if steps_without_years(table.column(column)) is not None:
            return {column: "yearless"}
        return _with_parts(table, column, _style(table, column, told=True) or "date")
    cells = table.cells
    for column in np.flatnonzero(cells.kinds[0] >= DATE)[:1].tolist():
        if steps_without_years(table.column(column)) is not None:
            return {column: "yearless"}
    dates, filled = (cells.kinds == DATE).sum(axis=0), (cells.codes > 0).sum(axis=0)
    for column in np.flatnonzero((dates > 0) & (dates < filled))[:20]:  # as in 2019 Q1, Q2, Q3
        dates[column] += cells.matching(patterns.PART, column).sum()
    dated = np.flatnonzero((dates > 0) & (2 * dates >= filled) & (5 * dates >= len(cells)))
    varied = [int(column) for column in dated[:20] if cells.varies(column)]
    if len(varied) > 1:  # the finest is that of the rows; others may say when they were released
        varied.sort(key=lambda column: -cells.levels(column).max())
    if varied:
        return _with_parts(table, varied[0], "date")
    headed = [c for c in table.columns if patterns.fits(TIME_HEADING, table.name(c))]
    found = [
        (column, style)
        for column in dict.fromkeys([*headed, *table.columns[:12]])
        if cells.width > 1 and (style := _style(table, column, told=column in headed))
    ]
    if found:  # any date is better than a count
        return _with_parts(table, *min(found, key=lambda each: each[1] == "count"))
    if len(dated):
        return {int(dated[0]): "date"}
    _refuse_unread_dates(table, headed)
    return row_numbers(table)


def time_texts(table: Table) -> Column:
    """Each row's date as one text, joined from its parts."""
    first, *parts = table.time
    if not parts:
        return table.column(first)
    cells = table.cells
    codes = cells.codes[:, list(table.time)]
    codes[:, 0] = filled_down(codes[:, 0])
    key = reduce(combined, codes.T)
    codes = codes[np.unique(key, return_index=True)[1]]
    texts = pc.replace_substring_regex(cells.words.take(codes[:, 0]), r"^(\d{4})\.0$", r"\1")
    for column, own in zip(parts, codes.T[1:], strict=True):
        style = table.time[column]
        if style == "minute":
            texts = pc.replace_substring_regex(texts, ":00$", "")
        part = pc.utf8_lpad(cells.words.take(own), 2 if style == "minute" else 0, "0")
        form = {"quarter": r"q\1", "week": r"w\1", "day of year": r"d\1", "hour": r"\1:00"}
        part = pc.replace_substring_regex(part, r"^(\d+)(?:\.0)?$", form.get(style, r"\1"))
        texts = pc.binary_join_element_wise(texts, part, ":" if style == "minute" else " ")
    return Column(table.name(first), key, pc.utf8_trim_whitespace(texts), cells.rows)


def _numbers(texts: list[str]) -> Floats:
    """Those that are numbers, if most are."""
    found = pd.to_numeric([text.replace(",", ".") for text in texts], errors="coerce").astype(float)
    found = found[np.isfinite(found)]
    return found if 2 * len(found) > len(texts) else found[:0]


def _style(table: Table, column: int, told: bool) -> str | None:
    """How a column of numbers says when, if it does. Without a heading its steps must show it."""
    if not len(_numbers(table.cells.sample(column)[:50])):
        return None
    texts = list(filter(None, table.column(column).texts[:SAMPLE].to_pylist()))
    if not len(numbers := _numbers(texts)):
        return None
    steps = np.diff(np.unique(numbers))
    usual = np.median(steps) if len(steps) else 0
    steady = len(steps) > 1 and np.isclose(steps, usual, rtol=0.15).mean() > 0.6
    # A column of values may rise steadily too, but is seldom the first of its table.
    leads = any(other > column for other in table.numeric()) and all(
        _counts(table, other) for other in table.numeric() if other < column
    )
    whole = (numbers % 1 == 0).all()
    if (
        np.mean([patterns.fits(patterns.NUMERIC_DATE, text.replace(",", ".")) for text in texts])
        >= 0.5
    ):
        has_parts = len(_with_parts(table, column, "date")) > 1
        exact = whole and steady and (steps == usual).mean() > 0.6
        if told or exact or has_parts or (steady and leads):
            return "date"
    calendar = np.isclose(usual, [1 / 96, 1 / 48, 1 / 24, 1, 7, 30.5, 91, 365], rtol=0.02).any()
    low, high = numbers.min(), numbers.max()
    plain = told or (leads and (usual > 7 or low > 25_000))  # small ones may number the rows
    if low > _EXCEL_DAYS[0] and high < _EXCEL_DAYS[1] and steady and calendar and plain:
        return "excel"
    if told and whole and low > 1e8 and high < 5e12:
        return "unix"
    return "count" if told and whole and steady and usual == 1 else None


def _with_parts(table: Table, column: int, style: str) -> dict[int, str]:
    """With the columns for month, day and so on that go with a year, or for time with a date."""
    time, cells = {column: style}, table.cells
    own = cells.sample(column)
    if style != "date" or (len(set(own)) == len(own) >= min(len(cells), SAMPLE)):
        return time
    years = patterns.matches(_YEARS, pa.array(own)).mean() >= 0.5
    kinds: dict[str, int] = {}
    for other in (other for other in table.columns[:40] if other != column):
        if kind := _part(table, other, follows=other == max([column, *kinds.values()]) + 1):
            kinds.setdefault(kind, other)
    within_year = [k for k in ("month", "named", "day of year", "week", "quarter") if k in kinds]
    order: list[str] = [*within_year[:1]] if years else []
    if order and order[0] in ("month", "named") and "day" in kinds:
        order.append("day")
    if not years or order[-1:] in (["day"], ["day of year"]):
        clock = ["clock"] if "clock" in kinds else ["hour", "minute"] if "hour" in kinds else []
        order += [kind for kind in clock if kind in kinds]
    return time | {kinds[kind]: kind for kind in order}


def _part(table: Table, column: int, follows: bool) -> str | None:
    """The part of a date that a column holds, by its texts, its heading, or else its place."""
    spread = table.cells.take(slice(None, None, len(table.cells) // SAMPLE + 1))
    distinct, name = {*table.cells.sample(column), *spread.sample(column)}, table.name(column)
    for shown, pattern in (("named", patterns.PART), ("clock", patterns.CLOCK)):
        if len(distinct) > 1 and patterns.matches(pattern, pa.array(distinct)).mean() > 0.6:
            return shown
    numbers = _numbers(list(distinct))
    if not len(numbers) or (numbers % 1).any() or numbers.min() < 0:
        return None
    kind = next((k for k, heading in _PART_HEADINGS.items() if patterns.fits(heading, name)), None)
    if kind == "period" or (follows and re.fullmatch(r"column \d+", name)):
        last = int(min(numbers.max(), 32))
        if set(numbers) != set(range(1, last + 1)):
            return None
        before_days = column + 1 in table.columns and _part(table, column + 1, follows) == "day"
        return "month" if last <= 12 and before_days else _BY_LAST.get(last)
    return kind


def _counts(table: Table, column: int) -> bool:
    """Whether the column only numbers the rows, up or down."""
    steps = set(np.diff(_numbers(table.cells.sample(column))))
    return steps in ({1}, {-1})


def row_numbers(table: Table) -> dict[int, str]:
    """The first column as the time, if it only numbers the rows of others."""
    first = int(table.cells.codes.any(axis=0).argmax())
    numbered = (table.cells.kinds[:, first] == NUMBER).all() and _counts(table, first)
    return {first: "count"} if numbered and len(table.numeric()) > 1 else {}


def without_dates(table: Table, when: Column) -> str:
    """The advice to take the rows as they come, but only if that would give sound series.

    It would not if each row is a series, or if `when` repeats because several series share it.
    """
    if patterns.are_serial_names([table.name(column) for column in table.numeric()[:SAMPLE]]):
        return " If each row is a series, head its values V1, V2 and so on, or with their dates."
    repeats = len(np.unique(when.codes)) < len(when.codes)
    alone = np.count_nonzero(table.cells.codes.any(axis=0)) == 2
    if repeats and not (alone and np.diff(when.codes).all()):
        return ""
    return " Or give --dates none, if the rows run from oldest to newest."


def _refuse_unread_dates(table: Table, headed: list[int]) -> None:
    """Dates of an unknown style may run newest first, so cannot be passed over."""
    for column in table.columns[:40]:
        texts = table.cells.sample(column)
        if (table.cells.kinds[:, column] >= DATE).mean() < 0.5:
            coded = not column and all(
                patterns.fits(r"(?:19|20)\d\d\d{2,}", text) for text in texts
            )
            suspect = (
                (column in headed or coded) and len(set(texts)) > 1 and len(table.numeric()) > 1
            )
        else:
            hints = [patterns.fits(rf".*\d\d.*|{patterns.PART}", text) for text in texts]
            varied = len(set(texts)) > min(len(texts) / 2, 3 if column in headed else np.inf)
            named = (
                all(patterns.fits(patterns.MONTH, text) for text in texts) and len(set(texts)) > 3
            )
            suspect = named or (varied and (column in headed or 2 * sum(hints) > len(hints)))
        if suspect:
            odd = np.isin(table.cells.kinds[:, column], (NUMBER, TEXT))
            own = table.column(column)
            raise unreadable(own, odd.argmax(), without_dates(table, own))
