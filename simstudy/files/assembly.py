"""From a column's values and their dates to one series, with no gap left unexplained."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.core.errors import DataFileError
from simstudy.core.spacing import Spacing, label, spacing_of
from simstudy.files.blocks import MIN_POINTS
from simstudy.files.cells import listed_rows
from simstudy.files.dates import FINE, Times, unreadable
from simstudy.files.headings import Table
from simstudy.files.stacking import repeated
from simstudy.files.stretches import Stretch, in_any
from simstudy.files.time_columns import time_texts
from simstudy.files.values import Values

_SPARSEST = 10  # points to a row, beyond which a date is likelier to be mistyped than a gap real
_SPARSEST_SCATTERED = 100  # the same, if no one gap is most of the span, as with rare sales
_OF_SALES = ("hour", "day", "trading day", "week")
_FREQUENCIES = {1: "yearly", 2: "half-yearly", 4: "quarterly", FINE: "monthly"}


class Points(NamedTuple):
    """A series, before the cost of making a pandas object of it."""

    values: Floats
    index: pd.Index
    attrs: dict[str, Any]

    def named(self, name: str) -> pd.Series:
        series = pd.Series(self.values, self.index.copy(), name=name, copy=True)
        series.attrs = self.attrs | {"notes": list(self.attrs["notes"])}
        return series


@dataclass
class Assembler:
    """Makes the series of one table. Most of them share their dates, which are judged once."""

    table: Table
    times: Times
    period: int | None
    missing: str | None
    excluded: list[Stretch]
    _calendars: dict[bytes, tuple[pd.Index, Spacing]] = field(default_factory=dict)
    _unbroken: dict[bytes, Points] = field(default_factory=dict)

    def one_of_many(self, values: Values, rows: Integers, notes: list[str]) -> Points:
        """`points`, at once for plain values on dates that an earlier series had in full."""
        key = self.times.starts[rows].tobytes()
        if (known := self._unbroken.get(key)) and np.count_nonzero(values.plain[rows]) == len(rows):
            return Points(values.numbers[rows], known.index, known.attrs | {"notes": notes})
        found = self.points(values, rows, notes)
        whole = found.attrs["notes"] == notes and len(found.index) == len(rows)
        if whole and self._calendar(rows)[1].by_weekday is None:  # or else the values matter too
            self._unbroken[key] = found
        return found

    def points(self, values: Values, rows: Integers, notes: list[str]) -> Points:
        """The series in these rows, which are in time order."""
        notes = notes.copy()
        if self.table.dated and np.isnat(self.times.starts[rows[-1]]):  # NaT is sorted last
            raise unreadable(time_texts(self.table), rows[np.isnat(self.times.starts[rows])].min())
        rows = self._of_one_frequency(values, rows, notes)
        starts = self.times.starts[rows]
        if (again := starts[1:] == starts[:-1]).any():
            twice = repeated(self.table, *rows[again.argmax() :][:2])
            if again.sum() > MIN_POINTS:
                raise DataFileError(
                    f"{twice}, and {again.sum() - 1:,} more rows repeat a date. Give each date one "
                    "row: if the rows are single sales or events, add them up."
                )
            raise DataFileError(f"{twice}. Delete one of them.")
        y = values.of_series(rows, notes)
        if (absent := np.isnan(y)).any() or len(y) < MIN_POINTS:
            kept = self._inside(rows, ~absent, notes)
            rows, y, absent = rows[kept], y[kept], absent[kept]
        index, spacing = self._calendar(rows)
        spacing = spacing.given(index, y)
        attrs = {"period": self.period or spacing.period, "unit": spacing.unit, "notes": notes}
        if not absent.any() and (spacing.steps == 1).all():
            return Points(y, index, attrs)
        if self.missing == "drop":
            return self._closed_up(y[~absent], rows[~absent], attrs)
        steps = spacing.steps
        sparsest = _SPARSEST if 2 * steps.max() > steps.sum() else _SPARSEST_SCATTERED
        if not (_whole(steps).all() and steps.sum() <= sparsest * len(rows)):
            raise self._refusal(values, rows, absent, spacing, mendable=False)
        whole = _with_absent_dates(y, index, spacing)
        places = whole.index.tz_localize(None) if self.table.dated else whole.index
        unasked = whole.isna().to_numpy() & ~in_any(self.excluded, places.to_numpy())
        mendable = unasked.sum() <= (~absent).sum() + 1
        if self.missing == "fill" and mendable:
            return _filled(whole, attrs)
        if self.missing == "zero":
            notes.append(f"Missing values taken as zero: {unasked.sum():,}.")
            return Points(np.where(unasked, 0, whole), whole.index, attrs)
        if self.missing == "keep" or not unasked.any():
            if unasked.any():
                notes.append(f"Missing values kept as gaps: {unasked.sum():,}.")
            return Points(whole.to_numpy(), whole.index, attrs)
        at = index.searchsorted(whole.index[unasked.argmax()], side="right") - 1
        # Records of sales often have no row, or no value, for a day without one.
        may_be_zero = spacing.unit in _OF_SALES and bool(np.nanmin(y) > 0)
        raise self._refusal(values, rows, absent, spacing, mendable, at, may_be_zero)

    def _refusal(
        self,
        values: Values,
        rows: Integers,
        absent: Booleans,
        spacing: Spacing,
        mendable: bool,
        at: int = 0,
        may_be_zero: bool = False,
    ) -> DataFileError:
        """The first gap from the point `at` on, with only the options that give a sound series."""
        cause, back = self._gap(values, rows, absent, spacing, at), np.diff(rows) < 0
        if (astray := back != (back.mean() > 0.5)).any():
            when = time_texts(self.table)
            misread = not re.search(r"\d{4}", when.text(rows[0]))
            mistyped = not mendable and _one_row_astray(rows, astray.argmax())
            if misread or mistyped:
                row = max(rows[astray.argmax() :][:2], key=lambda row: row in rows[[0, -1]])
                return DataFileError(
                    f"{cause}. The rows are not in the order of their dates, as at row "
                    f"{when.rows[row]} ({when.text(row)!r}), so a date may be mistyped or misread. "
                    "Write dates as 2019-03-01, and sort the rows."
                )
        ways = "--missing keep (leave the gap open), --missing fill (a straight line across it) or "
        if spacing is self._calendar(rows)[1].by_weekday:
            cause += ". The values follow the days of the week, so a closed day counts as a gap"
        zero = " If a gap means that there was nothing to count, give --missing zero."
        return DataFileError(
            f"{cause}. Give {ways if mendable else ''}--missing drop (close the gap up), keep one "
            f"side of it with --start or --end, or correct the file.{zero if may_be_zero else ''}"
        )

    def _of_one_frequency(self, values: Values, rows: Integers, notes: list[str]) -> Integers:
        each_year = self.times.each_year[rows]
        if (each_year == each_year[0]).all():
            return rows
        valued = ~np.isnan(values.numbers[rows])
        counts = np.bincount(each_year[valued], minlength=FINE + 1)
        chosen = self.period if self.period in each_year else counts.argmax()
        for other in (each for each in np.flatnonzero(counts).tolist() if each != chosen):
            how = f" (--period {other} reads them)" if counts[other] >= MIN_POINTS else ""
            those = listed_rows(self.table.cells.rows[rows[valued & (each_year == other)]])
            notes.append(f"Left out as {_FREQUENCIES[other]} values{how}: {those}.")
        return rows[each_year == chosen]

    def _inside(self, rows: Integers, present: Booleans, notes: list[str]) -> Booleans:
        """The rows from the first value to the last, without the days on which a market is shut."""
        if present.sum() < MIN_POINTS:
            count = f"it has {present.sum()}, and a series needs {MIN_POINTS}"
            raise DataFileError(" ".join([f"too few points: {count}.", *notes]))
        kept = np.logical_or.accumulate(present) & np.logical_or.accumulate(present[::-1])[::-1]
        if not kept.all():
            notes.append(f"Rows without a value at either end were left out: {(~kept).sum():,}.")
        index, spacing = self._calendar(rows)
        open_days = self._calendar(rows[present])[1] if spacing.unit == "day" else None
        if open_days and open_days.unit == "trading day":
            shut = kept & ~present & ~np.is_busday(index.date.tolist(), open_days.step.weekmask)
            notes.append(f"Weekend rows without a value were left out: {shut.sum():,}.")
            kept &= ~shut
        return kept

    def _calendar(self, rows: Integers) -> tuple[pd.Index, Spacing]:
        starts = self.times.starts[rows]
        if (key := starts.tobytes()) not in self._calendars:
            if self.table.dated:
                zone = "UTC" if self.times.in_utc else None
                index = pd.DatetimeIndex(starts, tz=zone, name="date")
                self._calendars[key] = index, spacing_of(index)
            else:
                index = pd.Index((starts - self.times.starts.min() + 1).astype(int))
                self._calendars[key] = index, Spacing("point", 1, 1, np.diff(starts))
        return self._calendars[key]

    def _closed_up(self, y: Floats, rows: Integers, attrs: dict[str, Any]) -> Points:
        index, spacing = self._calendar(rows)
        weekly = spacing.given(index, y) is not spacing
        gaps = np.count_nonzero(spacing.steps != 1)
        attrs["notes"].append(f"Gaps closed up: {gaps:,}." if gaps else "Holidays were left out.")
        in_step = (spacing.unit == "trading day" or not gaps) and not weekly
        attrs |= {"unit": spacing.unit, "period": self.period or (spacing.period if in_step else 1)}
        return Points(y, index, attrs | {"closed_up": True})

    def _gap(
        self, values: Values, rows: Integers, absent: Booleans, spacing: Spacing, first: int
    ) -> str:
        index, column = self._calendar(rows)[0], values.column
        whole = _whole(spacing.steps)
        blank = absent & ~in_any(self.excluded, index.values)
        if blank.any() and whole.all():
            row = rows[blank.argmax()]
            if not column.text(row):
                return f"row {column.rows[row]} has a missing value in the column {column.name!r}"
            if values.may_be_zero[row]:
                return (
                    f"{column.found(row)}, which may mean zero: if so, give --dash zero. Otherwise "
                    "it is a missing value"
                )
            coded = any(map(str.isdigit, column.text(row)))
            advice = " (if it is data, give --missing-code none)" if coded else ""
            return f"{column.found(row)}, which stands for a missing value{advice}"
        at = first + (spacing.steps[first:] != 1).argmax() if whole.all() else whole.argmin()
        unit = spacing.unit if whole[at] else "day"
        before, after = (
            f"row {column.rows[rows[i]]} ({label(index[i], unit)})" for i in (at, at + 1)
        )
        if not whole[at]:
            apart = f"{before} and {after} are not one {spacing.unit} apart"
            return f"the dates are not evenly spaced: {apart}"
        lacking = label(spacing.after(index[at], 1)[0], unit)
        return f"{lacking} is missing, between {before} and {after}"


def _one_row_astray(rows: Integers, at: Any) -> bool:
    """Whether the rows would be in order but for the one at this place, or the next."""
    return any(len(set(np.diff(np.delete(rows, each)) < 0)) == 1 for each in (at, at + 1))


def _whole(steps: Floats) -> Booleans:
    return (steps >= 1) & (steps % 1 == 0)


def _with_absent_dates(y: Floats, index: pd.Index, spacing: Spacing) -> pd.Series:
    absent = [
        when
        for at in np.flatnonzero(spacing.steps > 1)
        for when in spacing.after(index[at], int(spacing.steps[at]) - 1)
    ]
    return pd.Series(y, index).reindex(index.union(absent).rename(index.name) if absent else index)


def _filled(y: pd.Series, attrs: dict[str, Any]) -> Points:
    known = y.notna().to_numpy()
    filled = y.index[~known].tolist()
    attrs["notes"].append(f"Missing values filled in with straight lines: {len(filled):,}.")
    values = np.interp(np.arange(len(y)), np.flatnonzero(known), y[known])
    return Points(values, y.index, attrs | {"filled": filled})
