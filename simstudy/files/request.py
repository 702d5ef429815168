"""The steps from a file to its series, under the options that the user gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Integers
from simstudy.core.errors import DataFileError, OptionError
from simstudy.files import patterns
from simstudy.files.assembly import Assembler
from simstudy.files.blocks import blocks_of
from simstudy.files.cells import NUMBER, TEXT, listed_rows
from simstudy.files.clocks import on_one_clock
from simstudy.files.dates import FINE, Times, parse_times, refuse_shifted_years, unreadable
from simstudy.files.headings import Table
from simstudy.files.long_tables import long_table
from simstudy.files.partial_dates import steps_without_years
from simstudy.files.sheets import read_sheet
from simstudy.files.stacking import label_columns
from simstudy.files.stretches import excluded_stretches, in_any, limit
from simstudy.files.time_columns import row_numbers, time_texts, without_dates
from simstudy.files.values import Values, decimal_mark, declared_codes

_DECIMALS = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
_MOST_NOTES = 500
_DATE_AGAIN = "year|quarter|month|decimal date"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `read_series`."""

    column: str | None = None
    where: Mapping[str, Any] | None = None
    period: int | None = None
    sheet: str | None = None
    table: int | None = None
    dates: str | None = None
    day_first: bool | None = None
    decimal: str | None = None
    start: str | int | None = None
    end: str | int | None = None
    exclude: Any = None
    missing: str | None = None
    dash: str | None = None
    missing_codes: Sequence[float | str] | float | str | None = None

    def __post_init__(self) -> None:
        options.one_of("decimal", self.decimal, _DECIMALS)
        options.one_of("missing", self.missing, (None, "keep", "fill", "drop", "zero"))
        options.one_of("dash", self.dash, (None, "zero", "missing"))
        options.one_of("day_first", self.day_first, (None, True, False))
        for name in ("period", "table"):
            if getattr(self, name) is not None:
                options.whole_number(name, getattr(self, name), 1)

    def codes(self) -> list[float] | None:
        if self.missing_codes is None:
            return None
        try:
            return [float(c) for c in np.atleast_1d(self.missing_codes) if str(c).lower() != "none"]
        except ValueError:
            given = self.missing_codes
            raise OptionError(f'missing_codes are numbers, or "none", not {given!r}.') from None


class Reading:
    """The wanted rows of a file's table, with their dates."""

    def __init__(self, path: Path, request: Request) -> None:
        self.request, self.notes = request, list[str]()
        self._sheet, self._usual_decimal, ragged = read_sheet(path, request.sheet)
        self._whole, self._others = self._choose_table()
        table = self.table = replace(self._whole, cells=self._whole.cells.respelt())
        for name, value in (request.where or {}).items():
            table.keep(name, value)
        period = self._without_years() if "yearless" in table.time.values() else None
        self.times = self._times()
        self._cut()
        if ragged:
            _refuse_split_values(table)
        self._clear_margins()
        period = period if request.period is None else int(request.period)
        excluded = excluded_stretches(request.exclude, table.dated)
        self.assembler = Assembler(table, self.times, period, request.missing, excluded)
        for stretch in excluded:
            if not stretch.holds(self._places()).any():
                raise DataFileError(f"no row lies in {stretch.text}, which --exclude names.")
            self.notes.append(f"Excluded, and so taken as missing: {stretch.text}.")

    @cached_property
    def when(self) -> Integers:
        """A number for each row, equal where the dates and their frequencies are."""
        starts = self.times.starts
        whole = starts.view(np.int64) if self.table.dated else starts.astype(np.int64) * 16
        if (whole[1:] > whole[:-1]).all() or (whole[1:] < whole[:-1]).all():
            return np.arange(len(whole))
        return pd.factorize(whole + self.times.each_year)[0]  # distinct starts are further apart

    def labels(self) -> list[int]:
        """The columns that tell the series apart."""
        table, column = self.table, self.request.column
        if found := [c for c in table.columns if table.name(c).casefold() == "unique_id"]:
            return found[:1]
        return label_columns(table, self.when, None if column is None else table.find(column))

    def in_order(self, series: Integers) -> Integers:
        """The rows by the number of their series, and then by time, on a clock that is steady."""
        order = self._sorted(series)
        if not self.table.dated or self.times.in_utc:
            return order
        if (steady := on_one_clock(self.times.starts, order, series)) is None:
            return order
        self.times.starts[:] = steady
        self.notes.append("The clocks change, so every time is given by the clock of the first.")
        return self._sorted(series)

    def _sorted(self, series: Integers) -> Integers:
        starts, later = self.times.starts, np.diff(series)
        if ((later > 0) | ((later == 0) & (starts[1:] >= starts[:-1]))).all():
            return np.arange(len(series))
        return np.lexsort((starts, series))

    def value_columns(self, labels: Sequence[int] = (), wide: bool = False) -> list[int]:
        """In a `wide` table, even a constant column is a series."""
        table = self.table
        if self.request.column is not None:
            return [table.find(self.request.column)]
        if table.melted:
            return [table.columns[-1]]
        labels = [*labels, *map(table.find, self.request.where or ())]
        numeric = [column for column in table.numeric() if column not in labels]
        if not numeric:
            raise DataFileError("it has no column of numbers.")
        if len(numeric) > 1 and numeric[0] in row_numbers(self._whole):
            numeric.pop(0)
        # Statistical offices pad their tables with codes that never change, and repeat the date.
        if table.dated:
            others = [c for c in numeric if not patterns.fits(_DATE_AGAIN, table.name(c))]
            numeric = others or numeric
        return [c for c in numeric if wide or table.cells.varies(c)] or numeric

    def values(self, column: int) -> tuple[Values, list[str]]:
        """A column's numbers, judged over the whole table, and the notes that go with them."""
        own = self.table.column(column)
        mark = _DECIMALS[self.request.decimal]
        mark = mark or decimal_mark(own, self._whole, column, self._usual_decimal)
        given = self.request.codes()
        declared = self._declared_codes if given is None else given
        values = Values(own, mark, declared, given is None, self.request.dash)
        if self.assembler.excluded:
            values.leave_out(in_any(self.assembler.excluded, self._places()))
        return values, [*self.notes, *self._left_out(column)]

    def _choose_table(self) -> tuple[Table, list[Table]]:
        request, tables, errors = self.request, [], []
        for block in blocks_of(self._sheet):
            size = int((block.kinds == NUMBER).sum())
            try:
                tables.append((size, long_table(block, request.dates, request.column)))
            except DataFileError as error:
                errors.append((size, error))
        # Titles and notes hold numbers too, but fewer than a table with dates.
        dated = max((size for size, table in tables if table.dated), default=0)
        largest = max((size for size, _ in tables), default=0)
        for size, refusal in errors:
            if size > largest or not tables:
                raise refusal
        real = [
            t
            for size, t in tables
            if size == largest or (len(t.cells) > 3 and (t.dated or size > dated))
        ]
        if request.table is not None:
            if request.table > len(real):
                raise DataFileError(f"--table can be at most {len(real)}, the number of tables.")
            chosen = real[int(request.table) - 1]
        else:
            chosen = next((t for t in real if request.column and t.named(request.column)), real[0])
        if len(real) > 1:
            number = next(n for n, table in enumerate(real, start=1) if table is chosen)
            self.notes.append(f"This is table {number} of {len(real)}; --table N reads another.")
        return chosen, [table for table in real if table is not chosen]

    def _times(self) -> Times:
        table = self.table
        if not table.time:
            return Times(np.arange(len(table.cells)), np.full(len(table.cells), FINE))
        style = next(iter(table.time.values()))
        times = parse_times(texts := time_texts(table), style, self.request.day_first)
        if table.dated and np.isnat(times.starts).mean() > 0.5:
            raise unreadable(texts, np.isnat(times.starts).argmax(), without_dates(table, texts))
        if len(table.time) > 1:
            refuse_shifted_years(times.starts, texts)
        if style in ("excel", "unix"):
            counts = "Excel's count of days" if style == "excel" else "Unix time"
            self.notes.append(
                f"The column {table.name(next(iter(table.time)))!r} was read as {counts}."
            )
        if times.in_utc:
            self.notes.append("The times are in UTC, since their offset from it changes.")
        return times

    def _places(self) -> Any:
        """Each row's date, or else its number from 1, which options such as `start` refer to."""
        starts = self.times.starts
        return starts if self.table.dated else starts - starts.min() + 1

    def _without_years(self) -> int:
        """Take days such as 01-Jan as rows without dates, oldest first, and give their period."""
        table = self.table
        when = table.column(table.time.popitem()[0])
        steps = steps_without_years(when)
        if steps is None or (uneven := steps != np.median(steps)).any():
            row = 0 if steps is None else uneven.argmax() + 1
            forward = steps is not None and (steps > 0).all()
            raise DataFileError(
                f"{when.found(row)}, and such dates have no year and are not evenly spaced. Write "
                f"them as 2019-03-01.{without_dates(table, when) if forward else ''}"
            )
        table.cells = table.cells.take(slice(None, None, np.sign(steps[0])))
        self.notes.append(f"The dates in {when.name!r} have no year, so the points are numbered.")
        return 7 if abs(steps[0]) == 1 else 52

    def _clear_margins(self) -> None:
        """Empty the columns beside the table that hold only jottings, or a small table."""
        table, wanted = self.table, self.request.column
        filled = table.cells.codes > 0
        sparse = filled.any(axis=0) & (2 * filled.sum(axis=0) < len(filled))
        if table.melted or not sparse.any():
            return
        headed = np.array([any(head[c] for head in table.heads[:3]) for c in table.columns])
        used = headed | filled.any(axis=0)
        set_off = np.logical_or.accumulate(~used & np.logical_or.accumulate(used))
        aside = sparse & ((~headed & headed.any()) | (set_off & ~filled[-1]))
        aside[: max(table.time, default=0) + 1] = False
        aside[[] if wanted is None else table.named(wanted)] = False
        if aside.any() and not {*table.numeric()} <= {*np.flatnonzero(aside)}:
            rows = listed_rows(table.cells.rows[filled[:, aside].any(axis=1)])
            self.notes.append(f"Left out as not part of the table: the cells beside it in {rows}.")
            table.cells = replace(table.cells, codes=np.where(aside, 0, table.cells.codes))

    def _cut(self) -> None:
        if self.request.start is None and self.request.end is None:
            return
        starts, dated = self.times.starts, self.table.dated
        # A date that cannot be read is kept, to be named, unless those around it are cut.
        around = pd.Series(self._places())
        before, after = around.ffill().bfill().to_numpy(), around.bfill().ffill().to_numpy()
        kept = np.ones(len(starts), bool)
        if self.request.start is not None:
            kept &= np.maximum(before, after) >= limit("start", self.request.start, "start", dated)
        if self.request.end is not None:
            kept &= np.minimum(before, after) <= limit("end", self.request.end, "end", dated)
        if not kept.any():
            raise DataFileError("too few points: none lies between --start and --end.")
        self.table.cells = self.table.cells.take(kept)
        self.times = self.times._replace(starts=starts[kept], each_year=self.times.each_year[kept])

    @cached_property
    def _outside(self) -> Integers:
        """The rows of the sheet that belong to no table."""
        used = np.zeros(len(self._sheet), bool)
        for table in (self._whole, *self._others):
            used[table.cells.rows - 1] = True
        return np.flatnonzero(~used)

    @cached_property
    def _declared_codes(self) -> list[float]:
        notes = self._outside[(self._sheet.kinds[self._outside] == TEXT).any(axis=1)]
        ends = np.union1d(notes[:_MOST_NOTES], notes[-_MOST_NOTES:])
        return declared_codes(" ".join(self._sheet.row(row)) for row in ends)

    def _left_out(self, column: int) -> list[str]:
        """A note on the rows outside the tables that have a number where the values are."""
        if self._whole.melted:
            return []
        kinds = self._sheet.kinds[self._outside, self._whole.cells.columns[column] - 1]
        rows = self._outside[kinds == NUMBER]
        if not len(rows):
            return []
        name = next(filter(None, self._sheet.row(rows[0])))
        return [f"Left out as not part of the table: {listed_rows(rows + 1)}, from {name!r} on."]


def _refuse_split_values(table: Table) -> None:
    """A comma inside an unquoted number pushes the rest of its row past the last heading."""
    named = [column for column in table.columns if any(head[column] for head in table.heads[:3])]
    beyond = (table.cells.kinds[:, max(named, default=0) + 1 :][:, :1] == NUMBER).any(axis=1)
    if len(named) > 1 and beyond.any():
        raise DataFileError(
            f"row {table.cells.rows[beyond.argmax()]} has more values than there are headings. Put "
            'a number that holds a comma in quotes, as in "1,234.5", or add the missing heading.'
        )
