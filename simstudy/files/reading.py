"""One series, in time order, from a file as people download, save or type it."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.errors import DataFileError, suggest
from simstudy.core.spacing import Spacing, label, spacing_of
from simstudy.files.cells import matches, read_sheet, tidy
from simstudy.files.dates import parse_dates
from simstudy.files.layout import Table, counting_step, find_table
from simstudy.files.values import MISSING, NUMBER, parse_values

MIN_POINTS = 4
_DECIMALS = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}
_MEND = (
    "Correct the file, keep one side of it with --start or --end, or give --missing fill (a "
    "straight line across the gap) or --missing drop (close the gap up)."
)


def read_series(
    path: str | os.PathLike[str],
    column: str | None = None,
    *,
    where: Mapping[str, Any] | None = None,
    period: int | None = None,
    sheet: str | None = None,
    dates: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    start: str | int | None = None,
    end: str | int | None = None,
    missing: Literal["fill", "drop"] | None = None,
) -> pd.Series:
    """A series from a CSV or .xlsx file, oldest first, indexed by its dates or else from 1.

    What cannot be read for sure raises `DataFileError`, which names the row and the option that
    settles it:

    - `column`, `sheet`, `dates`: the column of values, the sheet and the column of dates, where
      there are several. `dates="none"` takes the rows in the order of the file.
    - `where`: keeps the rows with these values, as in `{"GEO": "Ontario"}`.
    - `day_first`, and `decimal` ("point" or "comma"): how to read 01/02/2019 and 1.234.
    - `start`, `end`: keep only this stretch, as in `end="2019"` or `start="2021-03"`.
    - `missing`: "fill" gaps with a straight line, or "drop" them.

    `attrs` holds `period` (the points in a season, from the dates unless it is given), `unit` (one
    step, such as "month") and `notes` (on anything that was left out or filled in).
    """
    options.one_of("decimal", decimal, _DECIMALS)
    options.one_of("missing", missing, (None, "fill", "drop"))
    options.one_of("day_first", day_first, (None, True, False))
    period = None if period is None else options.whole_number("period", period, 1)
    try:
        cells, usual_decimal = read_sheet(Path(path).expanduser(), sheet)
        table = find_table(cells, dates)
        for name, value in (where or {}).items():
            _keep(table, name, value)
        if table.dates is None and dates is None:
            _refuse_stacked_series(table)
        times = _times(table, day_first, start, end)
        table.rows = table.rows.loc[times.index]
        _refuse_split_values(table)
        texts = table.texts(_value_column(table) if column is None else table.find(column))
        values = parse_values(texts, _DECIMALS[decimal], usual_decimal)
        series = _unbroken(values, times, texts, missing)
    except OSError as error:
        raise DataFileError(f"Cannot read {path}: {error.strerror}.") from None
    except DataFileError as error:
        raise DataFileError(f"Cannot read {path}: {error}") from None
    series.attrs["period"] = period or series.attrs["period"]
    return series


def _keep(table: Table, name: str, value: Any) -> None:
    texts = table.texts(table.find(name))
    kept = texts.str.casefold() == tidy(value).casefold()
    if not kept.any():
        hint = suggest(value, texts.unique()[:100])
        raise DataFileError(f"no row has {value!r} in the column {texts.name!r}. {hint}")
    table.rows = table.rows[kept]


def _refuse_stacked_series(table: Table) -> None:
    """With no dates to repeat, only a label shows where one series ends and the next begins."""
    for column in table.rows:
        labels = table.texts(column)
        starts = labels[labels != labels.shift()]
        in_blocks = starts.is_unique and 1 < len(starts) <= len(labels) / MIN_POINTS
        if in_blocks and not any(NUMBER.fullmatch(text) or not text for text in starts):
            raise DataFileError(
                f"another series seems to start in row {starts.index[1]}. Pick one, as with "
                f"--where {shlex.quote(f'{labels.name}={starts.iloc[0]}')}, or give --dates none "
                "to read all the rows as one."
            )


def _times(table: Table, day_first: bool | None, start: Any, end: Any) -> pd.Series:
    """Each wanted row's date or number, in order."""
    if table.dates is None:
        rows = table.rows
        countdown = rows.shape[1] > 1 and counting_step(rows.iloc[:, 0]) == -1
        times = pd.Series(range(1, len(rows) + 1), rows.index[:: -1 if countdown else 1])
    else:
        times = parse_dates(table.date_texts(), day_first).sort_values(kind="stable")
    if start is not None:
        times = times[times >= _limit("start", start, table.dates is not None)]
    if end is not None:
        times = times[times <= _limit("end", end, table.dates is not None)]
    if times.duplicated().any():
        _refuse_repeats(table, times.index[times == times[times.duplicated()].iloc[0]])
    _require_points(len(times))
    return times


def _limit(name: str, value: Any, dated: bool) -> Any:
    try:
        return getattr(pd.Period(str(value)), f"{name}_time") if dated else int(value)
    except (ValueError, AttributeError):
        kind = "a date such as 2019 or 2019-03" if dated else "the number of a point"
        raise DataFileError(f"--{name} must be {kind}, not {value!r}.") from None


def _refuse_repeats(table: Table, rows: pd.Index) -> None:
    same = table.rows.loc[rows]
    mend = "Delete one of them, or pick one series with --where COLUMN=VALUE."
    # A column that labels series repeats its values, as a column of measurements does not.
    labels = [
        c for c in same if same[c].nunique() > 1 and 2 * table.rows[c].nunique() <= len(table.rows)
    ]
    if labels := sorted(labels, key=lambda c: bool(NUMBER.fullmatch(same[c].iloc[0]))):
        name, choices = table.name(labels[0]), same[labels[0]].unique().tolist()
        mend = (
            f"Pick one series, as with --where {shlex.quote(f'{name}={choices[0]}')}. That column "
            f"has {', '.join(map(repr, choices[:12]))}{' and more' * (len(choices) > 12)}."
        )
    date = table.date_texts()[rows[0]]
    raise DataFileError(
        f"the date {date!r} is repeated, in row {rows[0]} and row {rows[1]}. {mend}"
    )


def _value_column(table: Table) -> int:
    rows = table.rows.drop(columns=[table.dates, *table.date_parts().values()], errors="ignore")
    numbers, marks = matches(rows, NUMBER).sum(), matches(rows, MISSING).sum()
    numeric = rows.columns[(numbers > 0) & (2 * numbers >= len(rows) - marks)].tolist()
    if not numeric:
        raise DataFileError("it has no column of numbers. Name the values with --column.")
    if len(numeric) > 1 and numeric[0] == table.rows.columns[0] and counting_step(rows[numeric[0]]):
        numeric.pop(0)
    # Statistical offices pad their tables with codes that never change.
    varying = [column for column in numeric if rows[column].nunique() > 1]
    numeric = varying if varying and len(numeric) > 2 else numeric
    if len(numeric) > 1:
        names = ", ".join(repr(table.name(column)) for column in numeric[:40])
        raise DataFileError(f"several columns hold numbers: {names}. Choose one with --column.")
    return numeric[0]


def _refuse_split_values(table: Table) -> None:
    """A comma inside an unquoted number pushes the rest of its row past the last heading."""
    named = (table.heads != "").any()
    if named.sum() < 2:
        return
    beyond = matches(table.rows.loc[:, named[::-1].idxmax() + 1 :], NUMBER).any(axis=1)
    if beyond.any():
        raise DataFileError(
            f"row {beyond[beyond].index.min()} has more values than there are headings. Put a "
            'number that holds a comma in quotes, as in "1,234.5", or add the missing heading.'
        )


def _unbroken(
    values: pd.Series, times: pd.Series, texts: pd.Series, missing: str | None
) -> pd.Series:
    """The series from its first value to its last, with no gap left unexplained."""
    _require_points(values.count())
    inside = (values.ffill().notna() & values.bfill().notna()).to_numpy()
    notes = [f"Rows without a value at either end were left out: {(~inside).sum():,}."]
    notes *= not inside.all()
    values, times = values[inside], times[inside]
    if missing is None and values.hasnans:
        row = values.isna().idxmax()
        mark = f"the missing-value mark {texts[row]!r}" if texts[row] else "a missing value"
        raise DataFileError(f"row {row} has {mark} in the column {texts.name!r}. {_MEND}")
    series = pd.Series(values.to_numpy(), pd.Index(times.to_numpy()), name=texts.name)
    spacing = Spacing("point", 1, 1, np.ones(len(series) - 1))
    if isinstance(series.index, pd.DatetimeIndex):
        spacing = spacing_of(series.index)
        series = series.rename_axis("date")
    uneven = np.flatnonzero(spacing.steps != 1)
    fillable = (spacing.steps >= 1) & (spacing.steps % 1 == 0)
    if len(uneven) and missing != "drop":
        if missing is None or not fillable.all():
            _refuse_gap(times, spacing, uneven[0] if missing is None else fillable.argmin())
        series = _with_absent_dates(series, spacing, uneven)
    gaps, period = int(series.isna().sum()), spacing.period
    if missing == "fill" and gaps:
        notes.append(f"Missing values filled in with straight lines: {gaps:,}.")
    elif gaps or len(uneven):
        notes.append(f"Gaps closed up: {gaps + len(uneven):,}.")
        period = period if spacing.unit == "trading day" else 1  # the seasons are out of step
    filled = series.index[series.isna()].tolist() if missing == "fill" else []
    series = series.interpolate() if missing == "fill" else series.dropna()
    series.attrs = {"period": period, "unit": spacing.unit, "notes": notes}
    if filled:
        series.attrs["filled"] = filled
    elif gaps or len(uneven):
        series.attrs["closed_up"] = True
    return series


def _with_absent_dates(series: pd.Series, spacing: Spacing, before: np.ndarray) -> pd.Series:
    if spacing.steps.sum() > 2 * len(series):
        raise DataFileError("over half of the dates are missing: too many for --missing fill.")
    absent = [
        date
        for at in before
        for date in spacing.after(series.index[at], int(spacing.steps[at]) - 1)
    ]
    return series.reindex(series.index.union(absent)).rename_axis("date")


def _refuse_gap(times: pd.Series, spacing: Spacing, at: int) -> None:
    whole = spacing.steps[at] > 1 and spacing.steps[at] % 1 == 0
    unit = spacing.unit if whole else "day"
    before, after = (f"row {times.index[i]} ({label(times.iloc[i], unit)})" for i in (at, at + 1))
    if whole:
        absent = label(spacing.after(times.iloc[at], 1)[0], unit)
        raise DataFileError(f"{absent} is missing, between {before} and {after}. {_MEND}")
    raise DataFileError(
        f"the dates are not evenly spaced: {before} and {after} are not one {spacing.unit} apart. "
        "Correct them, or give --missing drop to take the rows in date order as they are."
    )


def _require_points(count: int) -> None:
    if count < MIN_POINTS:
        raise DataFileError(f"too few points: it has {count}, and a series needs {MIN_POINTS}.")
