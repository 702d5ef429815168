"""Text whose columns are set apart by spaces, which also occur inside numbers, dates and titles."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from simstudy.core.errors import DataFileError
from simstudy.files import patterns
from simstudy.files.cells import tidy

_WORDS = re.compile(r'"[^"]*"|[^ ]+')
_PHRASES = re.compile(r'"[^"]*"|[^ ]+(?: [^ ]+)*')  # two spaces in a row end one
_DATUM = f"{patterns.NUMBER}|{patterns.DATE}"
_GROUPED = r"-?[1-9]\d{0,2}(?: \d{3})*(?:[.,]\d+)?"
_MOST = 0.9  # of the steps or rows, so that a few slips do not decide


def counts_rows(texts: list[str]) -> bool:
    """Whether these numbers go up or down by one, as years and row numbers do."""
    steps = np.diff(pd.to_numeric(texts, errors="coerce"))
    return bool((abs(steps) == 1).sum() >= _MOST * len(steps))


def is_spaced(lines: list[str]) -> bool:
    """Whether a sample of lines, with no other separator, has columns."""
    rows = [at for at, line in enumerate(lines) if _holds_data(line)]
    numbers = [line.strip() for line in lines if patterns.fits(_GROUPED, line.strip())]
    if 2 * len(rows) <= sum(patterns.fits(_DATUM, tidy(line)) for line in lines) or not rows:
        return False
    if len(numbers) < _MOST * len(rows):
        return True
    # Each line could also be one number, with spaces between its thousands.
    if counts_rows([number.split()[0] for number in numbers]):
        return True
    headings = lines[rows[0] - 1].split() if rows[0] else []
    if {len(number.split()) for number in numbers} == {len(headings)}:
        raise DataFileError(
            f"{numbers[0]!r} could be one number or {len(headings)} columns. Separate the columns "
            "with commas or tabs, or give a single column a heading of one word."
        )
    return False


def with_tabs(lines: list[str]) -> str:
    """The same rows, separated by tabs. A line that is no row or header stays in one cell."""
    lines = [line.rstrip().expandtabs() for line in lines]
    data = [at for at, line in enumerate(lines) if _holds_data(line)]
    sample = [lines[at] for at in data[:: len(data) // 100 + 1]]
    whole = all(_is_one_cell(text) for line in sample for text in _PHRASES.findall(line))
    field = _PHRASES if whole and all("  " in line.strip() for line in sample) else _WORDS
    width = Counter(len(field.findall(line)) for line in sample).most_common(1)[0][0]
    full = next(line for line in sample if len(field.findall(line)) == width)
    rows = [_header(line, width, full) for line in lines[: data[0]]]
    for at, line in enumerate(lines[data[0] :], data[0]):
        cells = field.findall(line)
        if at > data[-1] and not patterns.fits(_DATUM, line.strip()):
            cells = [line]
        elif 1 < len(cells) < width and _holds_data(line) and not _lines_up(field, line, full):
            raise DataFileError(
                f"row {at + 1} has {len(cells)} of its {width} values, and spaces do not show "
                "which are absent. Write NA for each."
            )
        rows.append(cells)
    return "\n".join(map("\t".join, rows))


def _holds_data(line: str) -> bool:
    words = [word.strip('"') for word in _WORDS.findall(line)]
    data = sum(patterns.fits(_DATUM, word) for word in words[:8])
    return data > 1 and 2 * data >= min(len(words), 8)


def _is_one_cell(text: str) -> bool:
    return " " not in text or not _holds_data(text) or patterns.fits(patterns.DATE, text)


def _header(line: str, width: int, row: str) -> list[str]:
    bare = line.lstrip("# ")
    for field in (_PHRASES, _WORDS):
        if len(cells := field.findall(bare)) == width:
            return cells
    # R and pandas write no heading over the names of the rows.
    unheaded = line.startswith(" ") or (line.startswith('"') and row.startswith('"'))
    return ["", *cells] if unheaded and len(cells) == width - 1 else [line]


def _lines_up(field: re.Pattern[str], short: str, full: str) -> bool:
    """Whether each cell of a short row stands under the cell of the same number in a full one."""
    pairs = zip(field.finditer(short), field.finditer(full), strict=False)
    padded = "  " in full.strip()
    return padded and all(a.start() < b.end() and b.start() < a.end() for a, b in pairs)
