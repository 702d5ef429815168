"""From a text file, a workbook or a Parquet file to cells."""

import csv
import io
import itertools
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from simstudy.core.errors import DataFileError, suggest
from simstudy.files import patterns
from simstudy.files.cells import NUMBER, SAMPLE, Cells, tidy
from simstudy.files.parquet import text_columns
from simstudy.files.spaced import counts_rows, is_spaced, with_tabs

MAX_BYTES = 250_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 2**17
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # other text is never valid UTF-8 by chance
_SEPARATORS = "\t;|,"  # the comma last, since it also occurs inside numbers
_SMALLER = "Save the series that you need in a file of their own."


class Sheet(NamedTuple):
    """`decimal` is the mark that the kind of file suggests for a number such as 1.234.

    In a `ragged` one, rows differ in their number of commas, so one may have split a number.
    """

    cells: Cells
    decimal: str | None = "."
    ragged: bool = False


def read_sheet(path: Path, sheet: str | None) -> Sheet:
    _require_small(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        return Sheet(_worksheet(path, sheet))
    if suffix in (".numbers", ".zip", ".gz"):
        raise DataFileError(
            "only CSV, Excel, ODS and Parquet files are read. Unpack or convert it."
        )
    if sheet is not None:
        raise DataFileError("only a workbook has sheets. Leave out --sheet.")
    if suffix in (".parquet", ".pq"):
        return Sheet(_parquet(path))
    return _delimited(path)


def _require_small(size: int, rows: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES:
        raise DataFileError(
            f"it holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. {_SMALLER}"
        )
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise DataFileError(
            f"{rows:,} rows of up to {columns:,} columns are past the limit of {MAX_CELLS:,} cells "
            f"or {MAX_COLUMNS:,} columns. {_SMALLER}"
        )


def _delimited(path: Path) -> Sheet:
    readings = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=10)
    if not readings:
        raise DataFileError("it is not UTF-8, UTF-16 or Windows text. Save it as CSV UTF-8.")
    text = min(readings, key=lambda each: _ENCODINGS.index(each.encoding))
    with io.TextIOWrapper(io.BytesIO(text.raw), text.encoding) as file:
        lines = list(itertools.islice(filter(str.strip, file), SAMPLE))
    lines = [line[:10_000].rstrip("\n") for line in lines]
    separator, decimal = _separator(lines)
    data, encoding = text.raw, text.encoding
    if separator == " ":
        data, encoding, separator = with_tabs(str(text).splitlines()).encode(), "utf_8", "\t"
    width = _width(text.output() if encoding == "utf_16" else data, separator)
    try:
        table = pd.read_csv(
            io.BytesIO(data),  # the path may be a pipe, which can be read only once
            sep=separator,
            names=range(width),
            encoding=encoding,
            dtype=pd.ArrowDtype(pa.string()),
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        row = int(re.findall(r"\d+", str(error))[-1]) + 1
        raise DataFileError(f"row {row} opens a quotation mark that is never closed.") from None
    ragged = separator == "," and {len(row) for row in csv.reader(lines)} != {width}
    return Sheet(Cells.of(pa.table(table).columns), decimal, ragged)


def _separator(lines: list[str]) -> tuple[str, str | None]:
    """What divides the columns, and the decimal mark that goes with it, if one does."""
    if not lines:
        raise DataFileError("the file is empty.")
    sample = lines[:: len(lines) // 100 + 1]
    rows = {mark: sum(_holds_data(line, mark) for line in sample) for mark in _SEPARATORS}
    separator = next(mark for mark in _SEPARATORS if 2 * rows[mark] >= max(rows.values()))
    divided = _is_headed(lines[:200], separator, rows[separator] / len(sample))
    if not divided and not any("\t" in line for line in lines[-3:]) and is_spaced(lines[:200]):
        return " ", None if any("," in line for line in sample[-3:]) else "."
    if separator == "," and _is_one_column(lines[:200]):
        return "\t", None
    return separator, "." if separator == "," or not rows[separator] else None


def _width(data: bytes | bytearray, separator: str) -> int:
    """The most cells that a row can have. Titles make the first row no guide to that."""
    others = bytes(set(range(256)) - set(f"{separator}\r\n".encode()))
    marks = np.frombuffer(data.translate(None, others) + b"\n", np.uint8)
    width = int(np.diff(np.flatnonzero(marks != ord(separator)), prepend=-1).max())
    _require_small(0, max(int(np.count_nonzero(marks == end)) for end in b"\r\n"), width)
    return width


def _holds_data(line: str, separator: str) -> bool:
    fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    datum = f"{patterns.NUMBER}|{patterns.DATE}"
    return len(fields) > 1 and any(patterns.fits(datum, tidy(field)) for field in fields)


def _is_headed(lines: list[str], separator: str, share: float) -> bool:
    """Whether it divides a fair `share` of the lines and, if it is a comma, their heading too."""
    if share < 0.25:  # as commas in a title do
        return False
    first = next((at for at, line in enumerate(lines) if _holds_data(line, separator)), 0)
    return separator != "," or not first or "," in lines[first - 1] or " " not in lines[first - 1]


def _is_one_column(lines: list[str]) -> bool:
    """Whether the commas lie inside numbers, under a heading that has none."""
    numbers = np.array([patterns.fits(patterns.NUMBER, tidy(line)) for line in lines])
    first = int(numbers.argmax())
    if not first or "," in lines[first - 1] or numbers[first:].mean() < 0.5:
        return False
    return not counts_rows([line.partition(",")[0] for line in lines[first:]])


def _parquet(path: Path) -> Cells:
    try:
        file = pq.ParquetFile(path)
        _require_small(0, file.metadata.num_rows, file.metadata.num_columns)
        return Cells.of(text_columns(file))
    except pa.ArrowException as error:
        raise DataFileError(f"it is not a Parquet table of plain columns ({error}).") from None


def _worksheet(path: Path, wanted: str | None) -> Cells:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_small(sum(part.file_size for part in archive.infolist()))
    merges = path.suffix.lower() != ".ods"  # whose merged cells calamine does not give
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if wanted is None:
                shown = SheetVisibleEnum.Visible
                names = [
                    each.name for each in book.sheets_metadata if each.visible == shown
                ] or names
            else:
                names = [n for n in names if tidy(n).casefold() == tidy(wanted).casefold()][:1]
            if not names:
                hint = suggest(wanted, book.sheet_names)
                raise DataFileError(f"there is no sheet {wanted!r}. {hint}")
            sheets = {name: _sheet_cells(book, name, merges) for name in names}
    except CalamineError as error:
        raise DataFileError(f"it is not a workbook ({error}). Save it again.") from None
    rows = {name: (cells.kinds == NUMBER).any(axis=1).sum() for name, cells in sheets.items()}
    if len(full := [name for name in names if rows[name] > 3]) > 1:
        raise DataFileError(f"several sheets hold data: {full}. Choose one with --sheet.")
    return sheets[max(names, key=lambda name: (sheets[name].kinds == NUMBER).sum())]


def _sheet_cells(book: CalamineWorkbook, name: str, merges: bool) -> Cells:
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    _require_small(0, sheet.total_height, sheet.total_width)
    rows = sheet.to_python(skip_empty_area=False) or [[""]]
    for (top, left), (bottom, _) in (merges and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            if not isinstance(above := rows[top][left], float):  # a label, and not a value
                row[left] = above
    return Cells.of(
        [pa.chunked_array([list(map(_written, column))]) for column in zip(*rows, strict=True)]
    )


def _written(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
