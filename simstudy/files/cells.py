"""A CSV or Excel file as a table of tidy text, whose index is the row number that people see."""

import csv
import io
import re
import unicodedata
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd

from simstudy.core.errors import DataFileError, suggest
from simstudy.files.dates import DATE
from simstudy.files.values import NUMBER

MAX_BYTES = 250_000_000
MAX_CELLS = 50_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;|,"  # the comma last, since it also occurs inside numbers
_TYPOGRAPHY = str.maketrans("\u2212\u2010\u2013\u2019", "---'", "\u200b\ufeff\x1a")


class Sheet(NamedTuple):
    cells: pd.DataFrame
    usual_decimal: str | None
    """What the kind of file says of numbers such as 1.234, which can be read in two ways."""


def read_sheet(path: Path, sheet: str | None) -> Sheet:
    _require_small(path.stat().st_size)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return Sheet(_tidied(_worksheet(path, sheet)), ".")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz"):
        raise DataFileError("only CSV and .xlsx files can be read. Save the table as one of them.")
    if sheet is not None:
        raise DataFileError("only an Excel file has sheets. Leave out --sheet.")
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=10).best()
    if text is None:
        raise DataFileError("it is not UTF-8, UTF-16 or Windows text. Save it as CSV UTF-8.")
    return _split(str(text).replace("\0", "").splitlines())


def tidy(value: Any) -> str:
    """The text without the differences that nobody sees."""
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split())


def matches(cells: pd.DataFrame, pattern: re.Pattern[str]) -> pd.DataFrame:
    def column(values: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(values)
        return np.array([bool(pattern.fullmatch(text)) for text in distinct], bool)[codes]

    return pd.DataFrame({name: column(values) for name, values in cells.items()}, cells.index)


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise DataFileError(
            f"it holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. Save the "
            "one series that you need in a file of its own."
        )


def _split(lines: list[str]) -> Sheet:
    filled = [line for line in lines if line.strip()]
    if not filled:
        raise DataFileError("the file is empty.")
    sample = [line[:10_000] for line in filled[:: len(filled) // 200 + 1]]
    rows = {mark: sum(_holds_data(line, mark) for line in sample) for mark in _SEPARATORS}
    separator = next(mark for mark in _SEPARATORS if 2 * rows[mark] >= max(rows.values()))
    decimal = "." if separator == "," or not rows[separator] else None
    if separator == "," and _is_one_column(filled):
        separator, decimal = "\t", None
    width = max(line.count(separator) for line in filled) + 1
    if width * len(lines) > MAX_CELLS or width > 2**14:
        raise DataFileError(
            f"{len(lines):,} rows of up to {width:,} columns are past the limit of {MAX_CELLS:,} "
            f"cells or {2**14:,} columns. Save the one series that you need in a file of its own."
        )
    try:
        table = pd.read_csv(
            io.BytesIO("\n".join([separator * (width - 1) + '""', *lines]).encode()),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        row = re.findall(r"\d+", str(error))[-1]
        raise DataFileError(f"row {row} opens a quotation mark that is never closed.") from None
    return Sheet(_tidied(table.iloc[1:]), decimal)


def _holds_data(line: str, separator: str) -> bool:
    fields = [tidy(f) for f in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return len(fields) > 1 and any(NUMBER.fullmatch(f) or DATE.fullmatch(f) for f in fields)


def _is_one_column(lines: list[str]) -> bool:
    """Whether the commas lie inside numbers, under a heading that has none."""
    numbers = np.array([bool(NUMBER.fullmatch(tidy(line))) for line in lines[:200]])
    first = int(numbers.argmax())
    if not first or "," in lines[first - 1] or numbers[first:].mean() < 0.5:
        return False
    starts = pd.to_numeric([line.partition(",")[0] for line in lines[first:200]], errors="coerce")
    return bool((abs(np.diff(starts)) == 1).sum() < 0.9 * (len(starts) - 1))  # not years


def _worksheet(path: Path, wanted: str | None) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            _require_small(sum(part.file_size for part in archive.infolist()))
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (DataFileError, OSError):
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged file
        raise DataFileError(f"it is not an Excel workbook ({error}). Save it again.") from None
    if wanted is not None:
        names = [name for name in sheets if tidy(name).casefold() == tidy(wanted).casefold()]
        if not names:
            raise DataFileError(f"there is no sheet {wanted!r}. {suggest(wanted, sheets)}")
    else:
        names = [n for n, s in sheets.items() if matches(_tidied(s), NUMBER).any(axis=1).sum() > 3]
        if len(names) > 1:
            raise DataFileError(f"several sheets hold data: {names}. Choose one with --sheet.")
    table = sheets[names[0]] if names else max(sheets.values(), key=len)
    # pandas gives NaN for an error such as #DIV/0!
    return table.set_axis(table.index + 1).where(table.notna().to_numpy(), "#N/A")


def _tidied(table: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for position, (_, values) in enumerate(table.items()):
        codes, distinct = pd.factorize(values)
        texts = np.array([*map(tidy, distinct), ""], dtype=object)
        if any(texts):
            columns[position] = pd.Series(texts[codes], table.index, dtype=object)
    return pd.DataFrame(columns)
