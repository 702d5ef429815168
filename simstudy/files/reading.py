"""One series or many, in time order, from a file as people download, save or type it."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from simstudy.core.errors import DataFileError, suggest
from simstudy.files import patterns
from simstudy.files.assembly import Points
from simstudy.files.request import Reading, Request
from simstudy.files.stacking import series_numbers, several_series


def read_series(
    path: str | os.PathLike[str],
    column: str | None = None,
    *,
    where: Mapping[str, Any] | None = None,
    period: int | None = None,
    sheet: str | None = None,
    table: int | None = None,
    dates: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    start: str | int | None = None,
    end: str | int | None = None,
    exclude: str | Sequence[str | tuple[Any, Any]] | None = None,
    missing: Literal["keep", "fill", "drop", "zero"] | None = None,
    dash: Literal["zero", "missing"] | None = None,
    missing_codes: Sequence[float] | float | Literal["none"] | None = None,
) -> pd.Series:
    """A series from a CSV, Excel, ODS or Parquet file.

    What cannot be read for sure is refused, with its row and the option that settles it.

    Parameters
    ----------
    path : str or path
    column : str, optional
        The heading or number of the column of values, where there are several.
    where : dict, optional
        Keeps the rows with these values, as in `{"GEO": "Ontario"}`.
    period : int, optional
        The points in a season; by default from the dates. Where a file mixes frequencies, 1, 2, 4
        or 12 also chooses among them.
    sheet : str, optional
        The sheet of a workbook, where several hold data.
    table : int, optional
        Which of a sheet's tables, from 1. By default the first that has `column`.
    dates : str, optional
        The column of dates. `"none"` takes the rows in the order of the file.
    day_first : bool, optional
        How to read 01/02/2019, where both readings give evenly spaced dates or neither does.
    decimal : {"point", "comma"}, optional
        How to read 1.234, where nothing in the file settles it.
    start, end : str or int, optional
        Keep only this stretch, as in `end="2019"` or `start="2021-03"`.
    exclude : str or list of str, optional
        Stretches to take as missing, as in `"2020-03:2020-08"` or `["2008", "2020Q2"]`. They are
        NaN, unless `missing` fills them or closes them up.
    missing : {"keep", "fill", "drop", "zero"}, optional
        Keep gaps as NaN, fill them with a straight line, close them up, or take them as zero. By
        default a gap is refused.
    dash : {"zero", "missing"}, optional
        What a lone `-` stands for. By default it is missing, with a note that it may be zero.
    missing_codes : number, list of numbers or "none", optional
        The numbers that stand for a missing value. By default those that the file declares, and
        usual ones such as -999 that lie far from the other values.

    Returns
    -------
    pandas.Series
        Oldest first, indexed by its dates or else from 1. Its `attrs` hold `period`, `unit` (one
        step, such as "month") and `notes`, on whatever was left out or filled in.

    Examples
    --------
    >>> from pathlib import Path
    >>> from simstudy import read_series
    >>> _ = Path("sales.csv").write_text("Year;Q1;Q2;Q3;Q4\\n2019;1,5;2;3;4\\n2020;5;6;7;8\\n")
    >>> y = read_series("sales.csv")
    >>> len(y), float(y["2019-01-01"]), y.attrs["period"]
    (8, 1.5, 4)
    """
    given = dict(locals())
    with _about(given.pop("path")):
        reading = Reading(Path(path).expanduser(), Request(**given))
        found, when = reading.table, reading.when
        may_be_several = when.max() + 1 < len(when) if found.time else dates is None
        if may_be_several and (labels := list(filter(found.cells.varies, reading.labels()))):
            raise several_series(found, labels, when)
        if len(columns := reading.value_columns()) > 1:
            names = ", ".join(repr(found.name(each)) for each in columns[:40])
            fullest = max(columns[::-1], key=lambda c: np.count_nonzero(found.cells.codes[:, c]))
            raise DataFileError(
                f"several columns hold numbers: {names}. Choose one, as with "
                f"{found.option('--column', fullest)}, or take them all with --all."
            )
        rows = reading.in_order(np.zeros(len(when), int))
        values, notes = reading.values(columns[0])
        return reading.assembler.points(values, rows, notes).named(values.column.name)


class Collection(Mapping[str, pd.Series]):
    """The series of a file, by name, each as `read_series` would give it.

    Attributes
    ----------
    failures : dict
        For each series that could not be read, the cause.
    notes : list of str
        What holds for the whole file, such as a table that was left out.

    Examples
    --------
    >>> from pathlib import Path
    >>> from simstudy import read_collection
    >>> _ = Path("wide.csv").write_text("Year,a,b\\n2019,1,5\\n2020,2,\\n2021,4,7\\n2022,3,9\\n")
    >>> list(read_collection("wide.csv").failures)
    ['b']
    """

    def __init__(self, series: dict[str, Points], failures: dict[str, str], notes: list[str]):
        self._series, self.failures, self.notes = series, failures, notes

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self._series:
            raise KeyError(self.failures.get(name) or f"{name!r}. {suggest(name, list(self)[:99])}")
        return self._series[name].named(name)

    def __contains__(self, name: object) -> bool:
        return name in self._series

    def __iter__(self) -> Iterator[str]:
        return iter(self._series)

    def __len__(self) -> int:
        return len(self._series)

    def __repr__(self) -> str:
        return f"<Collection of {len(self):,} series; {len(self.failures):,} could not be read>"


def read_collection(
    path: str | os.PathLike[str],
    column: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    **options: Any,
) -> Collection:
    """Every series of a long or wide file. One that cannot be read spoils only itself.

    Parameters
    ----------
    path : str or path
        A file with a series in each column or row, or a long one such as `unique_id, ds, y`.
    column : str, optional
        The column of values. By default each column of numbers holds series, unless a long file
        has one called `y` or `value`.
    by : str or list of str, optional
        The columns that name the series of a long file. By default as few as tell them apart.
    **options
        Any others of `read_series`.

    Returns
    -------
    Collection
        A mapping from names to series, with `failures` and `notes`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from simstudy import read_collection
    >>> rows = [f"{name},2020-0{month},{month}" for name in "ab" for month in range(1, 7)]
    >>> _ = Path("long.csv").write_text("\\n".join(["unique_id,ds,y", *rows]))
    >>> {name: len(y) for name, y in read_collection("long.csv").items()}
    {'a': 6, 'b': 6}
    """
    series: dict[str, Points] = {}
    failures: dict[str, str] = {}
    with _about(path):
        reading = Reading(Path(path).expanduser(), Request(column=column, **options))
        table = reading.table
        if by is None:
            labels = reading.labels()
        else:
            labels = [table.find(name) for name in ([by] if isinstance(by, str) else by)]
        columns = reading.value_columns(labels, wide=not (labels or options.get("where")))
        usual = [c for c in columns if patterns.fits("y|(?:obs_)?value", table.name(c))]
        columns = usual[:1] if labels and usual else columns
        numbers = series_numbers(table, labels)
        order = reading.in_order(numbers)
        firsts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
        keys = [table.cells.words.take(table.cells.codes[order[firsts], c]) for c in labels]
        keys = [key.to_pylist() for key in keys]
        stretches = [order[a:b] for a, b in itertools.pairwise([*firsts.tolist(), None])]
        for each in columns:
            values, notes = reading.values(each)
            own = [] if labels and len(columns) == 1 else [values.column.name]
            for rows, *key in zip(stretches, *keys, strict=True):
                name = " / ".join(key + own)
                if name in series or name in failures:
                    name += f" (column {table.cells.columns[each]})"
                try:
                    series[name] = reading.assembler.one_of_many(values, rows, notes)
                except DataFileError as error:
                    failures[name] = str(error)
        if not series:
            name, cause = next(iter(failures.items()))
            raise DataFileError(f"none of its series can be read. For {name!r}, {cause}")
    return Collection(series, failures, notes)


@contextmanager
def _about(path: Any) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataFileError(f"Cannot read {path}: {error.strerror or error}.") from None
    except DataFileError as error:
        raise DataFileError(f"Cannot read {path}: {error}") from None
