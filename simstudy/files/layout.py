"""Finding the table in a sheet: its rows of data, its headings and its column of dates."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.core.errors import DataFileError, suggest
from simstudy.files.cells import matches, tidy
from simstudy.files.dates import DATE, NUMERIC_DATE, unreadable
from simstudy.files.values import MISSING, NUMBER

_TIME_HEADING = re.compile(
    r"(?:\w+[ _])?(?:date|datum|fecha)|year|yr|jahr|année|año|month|quarter|period|time", re.I
)
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|average|mean|min|max|count)\b.*", re.I)
_CAPTION = re.compile(rf"{_TIME_HEADING.pattern}|\D+:.*|(?:source|note|©).*", re.I)
_SPOILT_NUMBER = re.compile(r"-?\d[\d.,]* ?\S{1,3}|\S* ?\d+[.,]\d+|-?inf\w*", re.I)


@dataclass
class Table:
    """`rows` are the data, and `heads` the rows that may name their columns, likeliest first."""

    rows: pd.DataFrame
    heads: pd.DataFrame
    dates: int | None = None

    def name(self, column: int) -> str:
        return next((text for text in self.heads[column] if text), f"column {column + 1}")

    def texts(self, column: int) -> pd.Series:
        return self.rows[column].rename(self.name(column))

    def find(self, name: str) -> int:
        """The column with this heading, in any letter case, or with this number from 1."""
        key = tidy(name).casefold()
        for heads in (*self.heads.to_numpy(), map(self.name, self.rows)):
            found = [c for c, head in zip(self.rows, heads, strict=True) if head.casefold() == key]
            if len(found) > 1:
                raise DataFileError(
                    f"several columns are called {name!r}. Give its number instead: "
                    f"{' or '.join(str(column + 1) for column in found)}."
                )
            if found:
                return found[0]
        if key.isdecimal() and int(key) - 1 in self.rows:
            return int(key) - 1
        hint = suggest(name, map(self.name, self.rows))
        raise DataFileError(f"there is no column {name!r}. {hint}")

    def date_texts(self) -> pd.Series:
        """The dates, joined from the columns for year, month or quarter, and day if need be."""
        assert self.dates is not None
        texts = self.texts(self.dates)
        for heading, column in self.date_parts().items():
            part = self.rows[column].str.replace(r"^(\d)$", r"Q\1", regex=True)
            texts = texts + " " + (part if heading in ("quarter", "qtr") else self.rows[column])
        return texts.rename(self.name(self.dates))

    def date_parts(self) -> dict[str, int]:
        if self.dates is None or not self.rows[self.dates].str.fullmatch(r"\d{4}").all():
            return {}
        named = {self.name(column).casefold(): column for column in self.rows}
        within = next((n for n in ("month", "quarter", "qtr", "period") if n in named), None)
        if within is None or named[within] == self.dates:
            return {}
        return {name: named[name] for name in (within, "day") if name in named}


def find_table(cells: pd.DataFrame, dates: str | None) -> Table:
    """`dates` names the column of dates; "none" says that there is none to use."""
    is_date = matches(cells, DATE)
    is_number = matches(cells, NUMBER) & ~is_date
    if _first_row_is_header(cells, is_date | is_number):
        is_number.iloc[0] = False
    if not is_number.any(axis=None):
        raise DataFileError(
            "it has no column of numbers. Columns must be separated by commas, semicolons or tabs."
        )
    if is_date.sum(axis=1).max() > max(3, is_number.sum().max()):
        raise DataFileError(
            f"the dates run along row {is_date.sum(axis=1).idxmax()}. Transpose the table, so that "
            "they run down a column."
        )
    rough = _table(cells, _numeric_rows(cells, is_number))
    if dates is not None and dates.casefold() == "none":
        return rough
    column = _date_column(rough, is_date) if dates is None else rough.find(dates)
    if column is None:
        _refuse_unread_dates(rough)
        return rough
    dated = is_date[column] | matches(cells[[column]], NUMERIC_DATE)[column]
    has_number = is_number.drop(columns=column).any(axis=1)
    if not has_number.any():
        raise DataFileError("it has dates, but no column of numbers.")
    if not (dated & has_number).any():
        raise unreadable(rough.texts(column), rough.rows.index[0])
    # A mistyped first or last row is data too, and must not pass for a title or a note.
    mistyped = has_number & ~(_totals(cells) | matches(cells[[column]], _CAPTION)[column])
    return _table(cells, _span(dated & has_number, dated | mistyped), column)


def _first_row_is_header(cells: pd.DataFrame, is_data: pd.DataFrame) -> bool:
    """A heading may be a number, as the 0 that pandas writes is, if the first one is not."""
    first = cells.columns[is_data.mean() > 0.5][:1]
    return any(not is_data[c].iloc[0] and not re.search(r"\d", cells[c].iloc[0]) for c in first)


def _numeric_rows(cells: pd.DataFrame, is_number: pd.DataFrame) -> slice:
    column = is_number.sum().idxmax()
    core, totals = is_number[column], _totals(cells)
    if totals[core].mean() < 0.5:
        core = core & ~totals
    texts = cells[[column]]
    marks = matches(texts, MISSING)[column] & ~texts[column].str.lower().isin(["", "x", "f"])
    return _span(core, (marks | matches(texts, _SPOILT_NUMBER)[column]) & ~totals)


def _totals(cells: pd.DataFrame) -> pd.Series:
    """Rows with a word such as "Total" in a column that does not usually have one."""
    found = matches(cells, _TOTAL)
    return found.loc[:, found.sum() <= 2].any(axis=1)


def _span(core: pd.Series, fringe: pd.Series) -> slice:
    """From the first row of `core` to its last, with the rows of `fringe` that adjoin them."""
    first, last = core.idxmax(), core[::-1].idxmax()
    while fringe.get(first - 1, False):
        first -= 1
    while fringe.get(last + 1, False):
        last += 1
    return slice(first, last)


def _table(cells: pd.DataFrame, span: slice, dates: int | None = None) -> Table:
    rows, above = cells.loc[span], cells.loc[: span.start - 1].tail(30)
    filled = rows != ""
    if filled.any().sum() > 1:  # in a single column, an empty row may be a missing value
        rows = rows[filled.any(axis=1)]
    used = filled.any()

    def likeness(row: int) -> tuple[int, bool, int]:
        heads = [head for head in above.loc[row, used] if head]
        units = all(MISSING.fullmatch(head) or head[0] in "([" for head in heads)
        return len(heads), not (units or any(map(DATE.fullmatch, heads))), row

    order = sorted(above.index, key=likeness, reverse=True)
    least = min(2, used.sum() - 1) or 1  # a title fills one cell
    heads = above.loc[[row for row in order if likeness(row)[0] >= least][:3]]
    return Table(rows, heads, dates)


def _date_column(table: Table, is_date: pd.DataFrame) -> int | None:
    rows = table.rows
    if dated := [column for column in rows if is_date.loc[rows.index, column].mean() >= 0.5]:
        best = max(dated, key=lambda column: rows[column].nunique())
        if rows[best].nunique() > 1:
            return best
    numeric = matches(rows, NUMERIC_DATE)
    for column in rows.columns[numeric.mean() >= 0.5]:
        steps = np.diff(rows.loc[numeric[column], column].astype(float).unique()).round(6)
        steady = len(steps) > 1 and (steps == np.median(steps)).mean() > 0.6
        if _TIME_HEADING.fullmatch(table.name(column)) or (steady and rows.shape[1] > 1):
            return column
    return dated[0] if dated else None


def _refuse_unread_dates(table: Table) -> None:
    """Dates of an unknown style may run newest first, so cannot be passed over."""
    for column in table.rows:
        texts = table.texts(column)
        numeric = matches(texts.to_frame(), NUMBER).mean(axis=None) >= 0.5
        if numeric:
            named = _TIME_HEADING.fullmatch(table.name(column)) and table.rows.shape[1] > 1
            suspect = named and counting_step(texts) is None
        else:
            suspect = texts.str.contains(r"\d\d").mean() > 0.5 and texts.nunique() > len(texts) / 2
        if suspect:
            raise unreadable(texts, texts.index[0])


def counting_step(texts: pd.Series) -> int | None:
    """1 or -1 for a column that only numbers the rows."""
    steps = set(np.diff(pd.to_numeric(texts, errors="coerce")))
    return int(steps.pop()) if steps in ({1}, {-1}) else None
