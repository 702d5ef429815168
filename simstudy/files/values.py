"""Numbers as people write them, and the codes that only look like numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Booleans, Floats
from simstudy.core.errors import DataFileError
from simstudy.files import forms
from simstudy.files.cells import Column
from simstudy.files.headings import Table

_USUAL_CODES = (
    *(-1, -99, -99.9, -99.99, -9.99, -888, -8888, -32767, -32768, -1e30, 1e20, 1e30, 9.96921e36),
    *(
        s * round(10**n - 1 + f, 3)
        for s in (-1, 1)
        for n in range(3, 10)
        for f in (0, 0.9, 0.99, 0.999)
    ),
)
_UNITS = rf"(?i) ?[$€£¥%] ?|{forms.FLAG}$"
_MISSING_WORDS = r"missing|no[ _]?data|not available|unavailable|fill[ _]?value|fehl|manquant"
_COUNTED = r" (?!(?:or|and|is|are|in|if|for|when|means?|indicates?|denotes?|represents?)\b)[a-z]"
_UNSIGNED = rf"(?:[89]{{2,}}|(?<=\b(?:as|by) )\d+)(?!{_COUNTED})"  # not "88 counties"
_CODE = rf"(?<![\w.,/-])(?:-\d+|{_UNSIGNED})(?:[.,]\d+)?(?![\w%/-])"
_THOUSANDS = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


def decimal_mark(own: Column, whole: Table, column: int, usual: str | None) -> str:
    """By the rows that are wanted, then their `whole` column, the other columns and the file."""
    if len(marks := _needed_marks(own)) > 1:  # the cells that break the commoner are then named
        return min(".,", key=lambda mark: np.isinf(read_numbers(own.texts, mark))[own.codes].sum())
    if marks or not (doubtful := forms.matches(_THOUSANDS, own.texts)[own.codes]).any():
        return min(marks, default=".")
    if not (marks := _needed_marks(whole.column(column))):
        others = [c for c in whole.numeric() if c != column][:20]
        marks = {mark for c in others for mark in _needed_marks(whole.column(c))}
        # Whole numbers of three digits beside 1.004 are reason to doubt the usual mark.
        both = all(forms.matches(form, own.texts).any() for form in (r"-?\d{3}", r"\d\.\d{3}"))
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
    texts, first = column.texts, column.texts[:200]
    if forms.cast(first, pa.float64()) is not None and np.isinf(read_numbers(first, ",")).any():
        return {"."}  # seen at once in a long column of plain numbers
    point, comma = (np.isinf(read_numbers(texts, mark)) for mark in ".,")
    return {mark for mark, own in ((".", comma & ~point), (",", point & ~comma)) if own.any()}


def not_a_number(column: Column, row: int, mark: str) -> DataFileError:
    hint = (
        f" with {mark!r} as the decimal mark" if forms.fits(forms.NUMBER, column.text(row)) else ""
    )
    return DataFileError(f"{column.found(row)}, which is not a number{hint}. Correct it.")


def declared_codes(lines: Iterable[str]) -> set[float]:
    """The numbers that a file's own notes give for a missing value."""
    notes = (line for line in lines if re.search(_MISSING_WORDS, line, re.IGNORECASE))
    return {float(code.replace(",", ".")) for note in notes for code in re.findall(_CODE, note)}


def is_usual_code(values: Floats) -> Booleans:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.isin(values, [code for code in _USUAL_CODES if low <= code <= high])


def usual_codes_in(values: Floats, suspect: Booleans) -> Booleans:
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
    plain = forms.cast(texts, pa.float64()) if decimal == "." else None
    if plain is not None and np.isfinite(plain).all():
        return plain
    numbers = np.where(forms.matches(forms.MISSING, texts), np.nan, np.inf)
    group = "[,' ]" if decimal == "." else "[.' ]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+"  # in pairs too, as in India
    form = rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    sound = forms.matches(form, texts)
    if (odd := ~sound & np.isinf(numbers)).any():
        bare = pc.replace_substring_regex(texts.filter(odd), _UNITS, "")
        bare = pc.replace_substring_regex(
            bare, r"^\((.*)\)$|^(.*)-$", r"-\1\2"
        )  # accountants' signs
        texts, sound[odd] = pc.replace_with_mask(texts, odd, bare), forms.matches(form, bare)
    digits = texts.filter(sound)
    for mark in f"{group[1:-1]}+":
        if pc.any(pc.match_substring(digits, mark)).as_py():
            digits = pc.replace_substring(digits, mark, "")
    numbers[sound] = pc.replace_substring(digits, decimal, ".").cast(pa.float64()).to_numpy()
    return numbers
