"""Numbers as people write them, and the codes that only look like numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.core.errors import DataFileError
from simstudy.files import patterns
from simstudy.files.cells import Column, listed_rows
from simstudy.files.headings import Table

_NINES = [round(10**n - 1 + part, 3) for n in range(3, 10) for part in (0, 0.9, 0.99, 0.999)]
_USUAL_CODES = (
    *(-1, -99, -99.9, -99.99, -9.99, -888, -8888, -32767, -32768, -1e30, 1e20, 1e30, 9.96921e36),
    *(sign * nines for nines in _NINES for sign in (-1, 1)),
)
_UNITS = rf"(?i) ?[$€£¥%] ?|{patterns.FLAG}$"
# Zero to accountants and to German statistical offices, and missing to others.
_DASH = "(?:[$€£¥] *)?[-—](?: *[$€£¥])?"
_ACCOUNTANTS_MINUS = r"^\((.*)\)$|^(.*)-$"
_MISSING_WORDS = r"missing|no[ _]?data|not available|unavailable|fill[ _]?value|fehl|manquant"
_COUNTED = r" (?!(?:or|and|is|are|in|if|for|when|means?|indicates?|denotes?|represents?)\b)[a-z]"
_UNSIGNED = rf"(?:[89]{{2,}}|(?<=\b(?:as|by) )\d+)(?!{_COUNTED})"  # not "88 counties"
_CODE = rf"(?<![\w.,/-])(?:-\d+|{_UNSIGNED})(?:[.,]\d+)?(?![\w%/-])"
_DECIMAL_POINT = r"(?<!\S)-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))(?!\S)"
_THOUSANDS = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


class Values:
    """A column's `numbers` under a decimal mark. The `plain` ones are beyond doubt.

    The `declared` codes stand for a missing value, and so may the usual ones if `guess` allows. A
    `dash` is 0 if that is "zero".
    """

    def __init__(
        self, column: Column, mark: str, declared: list[float], guess: bool, dash: str | None
    ) -> None:
        self.column, self._mark, self._declared = column, mark, declared
        numbers = read_numbers(column.texts, mark)
        dashes = np.isnan(numbers)
        if dashes.any():
            dashes[dashes] = patterns.matches(_DASH, column.texts.filter(dashes))
        if dash == "zero":
            numbers[dashes] = 0
        self.numbers = numbers.take(column.codes)
        self.may_be_zero = (dashes & (dash is None)).take(column.codes)
        low, high = np.fmin.reduce(self.numbers), np.fmax.reduce(self.numbers)
        self._usual = [code for code in _USUAL_CODES if guess and low <= code <= high]
        self.plain = np.isfinite(self.numbers) & ~np.isin(self.numbers, declared + self._usual)

    def leave_out(self, rows: Booleans) -> None:
        """Take these rows for missing, whatever they hold."""
        self.numbers[rows], self.plain[rows], self.may_be_zero[rows] = np.nan, False, False

    def of_series(self, rows: Integers, notes: list[str]) -> Floats:
        """The numbers in these rows, with NaN for the codes, which are noted."""
        y = self.numbers[rows]
        if self.plain[rows].all():
            return y
        if (bad := np.isinf(y)).any():
            row = rows[bad.argmax()]
            numeric = patterns.fits(patterns.NUMBER, self.column.text(row))
            hint = f" with {self._mark!r} as the decimal mark" if numeric else ""
            raise DataFileError(
                f"{self.column.found(row)}, which is not a number{hint}. Correct it"
                + ("." if numeric else ", or empty the cell if it has no value.")
            )
        if len(dashes := rows[self.may_be_zero[rows]]):
            notes.append(
                f"Took a dash for a missing value, in {listed_rows(self.column.rows[dashes])}. If "
                "it means zero, give --dash zero."
            )
        codes = np.isin(y, self._declared)
        codes |= _too_far(np.where(codes, np.nan, y), np.isin(y, self._usual))
        if codes.any():
            which = " and ".join(f"{code:g}" for code in np.unique(y[codes]))
            notes.append(
                f"Took {which} for a missing value, in {listed_rows(self.column.rows[rows[codes]])}"
                ". To keep it as data, give --missing-code none."
            )
            y[codes] = np.nan
        return y


def decimal_mark(own: Column, whole: Table, column: int, usual: str | None) -> str:
    """By the rows that are wanted, then their `whole` column, the other columns and the file."""
    if len(marks := _needed_marks(own)) > 1:  # the cells that break the commoner are then named
        return min(".,", key=lambda mark: np.isinf(read_numbers(own.texts, mark))[own.codes].sum())
    if marks or not (doubtful := patterns.matches(_THOUSANDS, own.texts)[own.codes]).any():
        return min(marks, default=".")
    if not (marks := _needed_marks(whole.column(column))):
        others = [c for c in whole.numeric() if c != column][:20]
        marks = {mark for c in others for mark in _needed_marks(whole.column(c))}
        # Whole numbers of three digits beside 1.004 are reason to doubt the usual mark.
        both = all(patterns.matches(form, own.texts).any() for form in (r"-?\d{3}", r"\d\.\d{3}"))
        if usual and (marks or not both):
            marks.add(usual)
    if len(marks) == 1:
        return marks.pop()
    row = doubtful.argmax()
    point, comma = (read_numbers(pa.array([own.text(row)]), mark)[0] for mark in ".,")
    raise DataFileError(
        f"{own.found(row)}, which could be {point:g} or {comma:g}. Say which with "
        "--decimal point or --decimal comma."
    )


def _needed_marks(column: Column) -> set[str]:
    """The decimal marks without which some text is no number."""
    texts, first = column.texts, " ".join(column.texts[:200].to_pylist())
    if "," not in first and re.search(_DECIMAL_POINT, first):
        return {"."}  # seen at once in a column of plain numbers
    point, comma = (np.isinf(read_numbers(texts, mark)) for mark in ".,")
    return {mark for mark, own in ((".", comma & ~point), (",", point & ~comma)) if own.any()}


def declared_codes(lines: Iterable[str]) -> list[float]:
    """The numbers that a file's own notes give for a missing value."""
    notes = (line for line in lines if re.search(_MISSING_WORDS, line, re.IGNORECASE))
    return [float(code.replace(",", ".")) for note in notes for code in re.findall(_CODE, note)]


def _too_far(values: Floats, suspect: Booleans) -> Booleans:
    """Which of the `suspect` values lie too far from the others to be data."""
    others = values[~suspect & np.isfinite(values)]
    if not len(others):
        return suspect & (values < -1)
    low, high = others.min(), others.max()
    far = np.maximum(low - values, values - high) > high - low
    # A -1 is often data, but not if it is frequent among large counts.
    frequent = low >= 0 and high > 50 and np.count_nonzero(values == -1) >= 10
    return suspect & np.where(values == -1, frequent, far | ((values <= -99) & (low >= 0)))


def read_numbers(texts: pa.Array, decimal: str) -> Floats:
    """The numbers under a decimal mark. A mark for no value gives NaN, and anything else inf."""
    plain = patterns.cast(texts, pa.float64()) if decimal == "." else None
    if plain is not None and np.isfinite(plain).all():
        return plain
    numbers = np.full(len(texts), np.inf)
    if (missing := patterns.matches(f"(?:{patterns.MISSING})|{_DASH}", texts)).any():
        numbers[missing] = np.nan
        numbers[~missing] = read_numbers(texts.filter(~missing), decimal)
        return numbers
    group = "[,' ]" if decimal == "." else "[.' ]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+"  # in pairs too, as in India
    form = rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    sound = patterns.matches(form, texts)
    if (odd := ~sound).any():
        bare = pc.replace_substring_regex(texts.filter(odd), _UNITS, "")
        bare = pc.replace_substring_regex(bare, _ACCOUNTANTS_MINUS, r"-\1\2")
        texts, sound[odd] = pc.replace_with_mask(texts, odd, bare), patterns.matches(form, bare)
    digits = texts.filter(sound)
    for mark in f"{group[1:-1]}+":
        digits = pc.replace_substring(digits, mark, "")
    numbers[sound] = pc.replace_substring(digits, decimal, ".").cast(pa.float64()).to_numpy()
    return numbers
