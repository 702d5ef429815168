"""How numbers, dates and missing values are written, as patterns for Python and Arrow alike."""

import itertools
import re
import statistics
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Booleans

# In English, German, French, Spanish, Italian, Portuguese and Dutch, and when shortened in the
# Scandinavian languages. Three letters or more will do.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro desember",
)
MONTHS = {
    name[:letters]: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for letters in (3, 4, None)
    if name[:letters] != "jui"
}
MONTH = rf"(?:{'|'.join(sorted(MONTHS, key=len, reverse=True))})\.?"
ROMAN = ("i", "ii", "iii", "iv")
QUARTER = r"(?:quarter|qtr|quartal|kwartaal|kvartal|trimestre)"
NTH = r"(?:st|nd|rd|th|er?|o|\.)?"
PART = (
    rf"(?:{MONTH}|(?:[qtkhs]|{QUARTER}) ?0?[1-4]|[1-4](?:q|{NTH} ?{QUARTER})|mm?\d\d?|w\d\d?"
    rf"|{'|'.join(ROMAN)})"
)
"""A part of a year."""

_DAY, _GAP = r"\d\d?(?:st|nd|rd|th)?", r"[-/.,:' ]{0,2}"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
CLOCK = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?"
YEAR, _MM = r"(?:1[5-9]|2[01])\d\d", "(?:0[1-9]|1[0-2])"
YEAR_PREFIX = r"(?:fy ?|yr?|x)"
FOOTNOTE = r" ?(?:\*+|\[[^\]]*\]|\([a-z]{1,4}\.?\))"
_FORMS = (
    rf"{YEAR_PREFIX}{YEAR}|{YEAR}(?:{FOOTNOTE}|[-/]{YEAR}|jj00|kw0[1-4])",
    r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?",
    rf"\d{{4}}{_GAP}{PART}|(?:[qths][1-4]|\d(?:q|{NTH} ?{QUARTER})){_GAP}\d\d(?:\d\d)?",
    rf"{MONTH}{_GAP}(?:{_DAY}{_GAP})?\d\d(?:\d\d)?",
    rf"(?:\d{{4}}|{_DAY}){_GAP}{MONTH}(?:{_GAP}\d{{1,4}})?",
)
DATE = rf"{WEEKDAY}(?:{'|'.join(_FORMS)})(?:,?[t ]{CLOCK})?(?:{FOOTNOTE})?"
STAMP = rf"((?:19|20)\d\d)({_MM})([0-3]\d)([01]\d|2[0-3])([0-5]\d)?"
NUMERIC_DATE = rf"{YEAR}(?:\.\d+|[1-4]|{_MM}(?:[0-3]\d)?)?|{_MM}\.{YEAR}|{STAMP}"
"""2019, 201903, 2019.25 and the like: a date only if the rest of its column says so."""

PLAIN_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
FLAG = rf"(?: [bcdefinprsuz]{{1,3}}|[epr]|{FOOTNOTE})"
"""The letters with which statistical offices mark a break, an estimate and so on."""
NUMBER = rf"[-+(]?(?:[$€£¥] ?)?-?[.,]?\d[\d.,' ]*(?:e[-+]?\d+)? ?[$€£¥%]?[-)]?(?:{FLAG})?"
MISSING = (
    r"[.:*?—/-]*(?: [bcdefinprsuz]{1,3})?|[xf]|\[[a-z]\]|\(?n[/.]?[ad]\.?\)?|nan|null|none|missing"
    r"|#[a-z/0]+[!?]?"
)
SPOILT_NUMBER = r"-?\d[\d.,]* ?\S{1,3}|\S* ?\d+[.,]\d+|-?inf\w*"


def fits(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, re.IGNORECASE) is not None


def are_serial_names(texts: list[str]) -> bool:
    """Whether these are names such as H1 to H414, some of which would pass for dates."""
    found = [match for text in texts if (match := re.fullmatch(r"([A-Za-z]+)(\d+)", text))]
    prefix = statistics.mode(match[1] for match in found) if found else None
    numbers = [match[2] for match in found if match[1] == prefix]
    if len(numbers) < max(len(texts) - 1, 3):  # one may be a heading
        return False
    if 2 * sum(fits(YEAR, number) for number in numbers) > len(numbers):
        return False
    names = [f"{prefix}{number}" for number in numbers]
    if all(fits(DATE, name) for name in names):  # Q119 is followed by Q219, and a name by Q120
        return statistics.median(abs(int(a) - int(b)) for a, b in itertools.pairwise(numbers)) <= 1
    return not all(fits(PART, name) for name in names)


def matches(pattern: str, texts: pa.Array) -> Booleans:
    found = pc.match_substring_regex(texts, f"(?i)^(?:{pattern})$")
    return found.to_numpy(zero_copy_only=False)


def cast(texts: pa.Array, kind: pa.DataType) -> Any:
    """The texts as plain numbers or ISO dates, which Arrow reads at once; None unless all are."""
    try:
        texts[:10].cast(kind)  # failing is slow, so fail early
        return texts.cast(kind).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None
