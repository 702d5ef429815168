"""Dates as people write them."""

import re
from datetime import date

import numpy as np
import pandas as pd

from simstudy.core.errors import DataFileError
from simstudy.core.spacing import is_even

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY, _GAP = r"\d\d?(?:st|nd|rd|th)?", r"[-/.,:' ]{0,2}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"[t ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(z|utc|[-+]\d\d:?\d\d)?"
_FORMS = (
    r"\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?",
    rf"\d{{4}}{_GAP}(?:[qm]\d\d?|w\d\d?)|(?:q\d|\dq){_GAP}\d\d(?:\d\d)?",
    rf"{_MONTH}{_GAP}(?:{_DAY}{_GAP})?\d\d(?:\d\d)?",
    rf"(?:\d{{4}}|{_DAY}){_GAP}{_MONTH}(?:{_GAP}\d{{1,4}})?",
)
DATE = re.compile(rf"{_WEEKDAY}(?:{'|'.join(_FORMS)})(?:,?{_TIME})?", re.I | re.A)
_YYYY, _MM = r"(?:1[5-9]|2[01])\d\d", "(?:0[1-9]|1[0-2])"
NUMERIC_DATE = re.compile(rf"{_YYYY}(?:\.0|\.{_MM}|{_MM}(?:[0-3]\d)?)?|{_MM}\.{_YYYY}")
"""2019, 201903, 03.2019 and the like: a date only if the rest of its column says so."""

# These apply to the words of a date, with single spaces between them.
_CERTAIN = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%Y", "%b %Y", "%Y %b", "%d %b %Y", "%b %d %Y", "%Y %b %d"),
    *("%G w %V %u", "%b %y", "%y %b", "%d %b %y", "%b %d %y"),
)
_EITHER = {True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}
_REWRITES = (
    (rf"^{_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)|(?<=^\d{{4}})\.0$", ""),
    (r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3"),
    (r"^(\d)q", r"q\1 "),
    (r"^q(\d)\W*(\d+)$", r"\2 q\1"),
    (r"q0?([1-4])$", lambda found: ("jan", "apr", "jul", "oct")[int(found[1]) - 1]),
    (r"m(?=\d)", " "),
    (r"w(\d+)$", r"w \1 1"),
    (r"(?<=[a-z]{3})[a-z]+", ""),
)


def parse_dates(texts: pd.Series, day_first: bool | None) -> pd.Series:
    """The start of each date. Day and month go the one way round that gives an even series."""
    codes, distinct = pd.factorize(texts)
    written = pd.Series(distinct, dtype=object).str.lower()
    if all(_is_split_year(text) for text in written):
        written = written.str[:4]
    words = written.str.replace(f"{_TIME}$", "", regex=True)
    words = pd.Series(map(_words, words), dtype=object)
    certain, clock = _parse(words, _CERTAIN), _time_of_day(written)
    orders = (True, False) if day_first is None else (day_first,)
    readings = [certain.fillna(_parse(words[certain.isna()], _EITHER[o])) + clock for o in orders]
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole:
        bad = max(readings, key=pd.Series.count).isna().to_numpy()[codes]
        raise unreadable(texts, texts.index[bad][0])
    if len(whole) > 1 and (differs := whole[0] != whole[1]).any():
        even = [dates for dates in whole if is_even(pd.DatetimeIndex(dates.unique()).sort_values())]
        if len(even) != 1:
            at = differs.idxmax()
            raise DataFileError(
                f"row {texts.index[codes == at][0]} has the date {distinct[at]!r}, which could be "
                f"{whole[0][at]:%d %B %Y} or {whole[1][at]:%d %B %Y}. Say which with --day-first "
                "or --month-first."
            )
        whole = even
    return pd.Series(whole[0].to_numpy()[codes], texts.index)


def unreadable(texts: pd.Series, row: int) -> DataFileError:
    found = f"{texts[row]!r}, which cannot be read as a date," if texts[row] else "no date"
    mend = "Write dates as 2019-03-01, March 2019, 2019 Q1 or 2019"
    if re.fullmatch(r"\d{5}(?:\.\d+)?", texts[row]):
        mend = "If that is Excel's count of days, format the column as dates there"
    return DataFileError(
        f"row {row} has {found} in the column {texts.name!r}. {mend}, or give --dates none if the "
        "rows run from oldest to newest."
    )


def _is_split_year(text: str) -> bool:
    """A financial year, such as 2010/11."""
    found = re.fullmatch(r"(\d{4})[-/](\d\d)", text)
    return found is not None and (int(found[1]) + 1) % 100 == int(found[2])


def _words(text: str) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text.replace("-", " ")
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return " ".join(re.findall(r"\d+|[a-z]+", text))


def _parse(words: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    dates = pd.Series(pd.NaT, words.index, dtype="datetime64[us]")
    for form in formats:
        found = pd.to_datetime(words[dates.isna()], format=form, errors="coerce").dropna()
        if len(found):
            dates[found.index] = _in_century(found) if "%y" in form else found
    return dates


def _in_century(dates: pd.Series) -> pd.Series:
    """Two-digit years as one unbroken run, which ends at most ten years from now."""
    years = np.unique(dates.dt.year % 100)
    last = 2000 + years[np.diff(years, append=years[0] + 100).argmax()]
    last -= 100 * (last > date.today().year + 10)
    year = last - (last - dates.dt.year) % 100
    parts = pd.DataFrame({"year": year, "month": dates.dt.month, "day": dates.dt.day})
    return pd.to_datetime(parts, errors="coerce")


def _time_of_day(written: pd.Series) -> pd.Series:
    """Local time, unless only UTC keeps the clock's changes from making a gap or a repeat."""
    parts = written.str.extract(f"{_TIME}$")
    hour, minute, second = (parts[part].astype(float).fillna(0) for part in range(3))
    hour = hour.where(parts[3].isna(), hour % 12 + 12 * (parts[3] == "pm"))
    seconds = 3600 * hour + 60 * minute + second
    if seconds.nunique() == 1:
        seconds[:] = 0
    elif parts[4].nunique() > 1:
        offset = parts[4].str.replace(":", "").pipe(pd.to_numeric, errors="coerce").fillna(0)
        seconds -= np.sign(offset) * (abs(offset) // 100 * 3600 + abs(offset) % 100 * 60)
    return pd.to_timedelta(seconds, unit="s").dt.as_unit("us")
