"""Dates as people write them."""

import re
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.core.arrays import Floats, Integers
from simstudy.core.errors import DataFileError
from simstudy.core.spacing import is_even
from simstudy.files import patterns
from simstudy.files.cells import Column, filled_down
from simstudy.files.partial_dates import week_readings

FINE = 12
"""The periods in a year of a date that names a month, or anything shorter."""

# These apply to the words of a date, with single spaces between them and M before a month's name.
_CERTAIN = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%Y", "M %m %Y", "%Y M %m", "%d M %m %Y", "M %m %d %Y"),
    *("%Y M %m %d", "%G w %V %u", "%Y d %j", "M %m %y", "%y M %m", "%d M %m %y", "M %m %d %y"),
)
_EITHER = {True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}
_SECOND = 1_000_000  # in microseconds
_DAY = 86_400 * _SECOND
_TOO_EARLY = r"(?<!\d)1(?:5\d\d|6[0-6]\d|67[0-7])"  # for nanoseconds, the unit of pandas 2
_ANNUAL = r"m13|q05|s03|a01|jj00|annual.*|year|total|average|avg"
_REWRITES: tuple[tuple[str, Any], ...] = (
    (rf"^{patterns.WEEKDAY}|(?<=\d)(?:st|nd|rd|th)|(?<=^\d{{4}})(?:\.0|\W*(?:{_ANNUAL}))$", ""),
    (r"^(\d{4})13$", r"\1"),
    (r"^(\d{4})(?:kw0)?([1-4])$", r"\1 q\2"),
    (r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3"),
    (r"(?<![a-z])(?:iv|i{1,3})$", lambda found: f"q{patterns.ROMAN.index(found[0]) + 1}"),
    (rf"(?<!\d)([1-4])(?:{patterns.NTH} ?{patterns.QUARTER}|q)", r"q\1 "),
    (rf"(?<![a-z])(?:{patterns.QUARTER}|[qtk]) ?0?([1-4])", r"q\1 "),
    (r"^([qhs]\d)\W*(\d+)$", r"\2 \1"),
    (r"(?<![a-z])mm?(?=\d)", " "),
    (r"w(\d+)$", r"w \1 1"),
)


class Times(NamedTuple):
    """For each row: when it starts, and how many such periods a year has, at most `FINE`."""

    starts: Any
    each_year: Any
    in_utc: bool = False


def parse_times(column: Column, style: str, day_first: bool | None) -> Times:
    """What is no date gives NaT. Day and month go the one way round that gives an even series."""
    fine = np.full(len(column.codes), FINE, np.int8)
    if style != "date":
        return Times(_counted(column, style)[column.codes], fine)
    if (starts := patterns.cast(column.texts, pa.timestamp("us"))) is not None:
        return Times(_steadied(starts).take(column.codes), fine)
    column = _with_years(column)
    texts = pc.replace_substring_regex(column.texts, f"^{patterns.STAMP}$", r"\1-\2-\3 \4:\5")
    texts = pc.replace_substring_regex(texts, r"( \d\d:)$", r"\100")
    texts = pc.replace_substring_regex(
        texts, f"(?i)^{patterns.YEAR_PREFIX}|{patterns.FOOTNOTE}$", ""
    )
    (day, days), (seconds, in_utc) = _split_clock(texts)
    written = pc.replace_substring_regex(pc.utf8_lower(days), r"(\d)[t, ]+$", r"\1").to_pylist()
    words, each_year = zip(*map(_words, _without_fractions(_financial(written))), strict=True)
    if weeks := week_readings(pd.Series(words, dtype=object)):
        readings = [min(weeks, key=_flaws)]
    else:
        readings = _readings(pd.Series(words, dtype=object), day_first)
    readings = [each[day] + seconds for each in readings]
    fewest = min(np.isnat(each).sum() for each in readings)
    whole = [each for each in readings if np.isnat(each).sum() == fewest]
    if len(whole) > 1 and (differs := (whole[0] != whole[1]) & ~np.isnat(whole[0])).any():
        even = [each for each in whole if is_even(pd.DatetimeIndex(np.unique(each)).dropna())]
        if len(even) != 1:
            row = differs[column.codes].argmax()
            one, other = (_spelt_out(each[column.codes[row]]) for each in whole)
            raise DataFileError(
                f"row {column.rows[row]} has the date {column.text(row)!r}, which could be {one} "
                f"or {other}. Say which with --day-first or --month-first."
            )
        whole = even
    return Times(_steadied(whole[0])[column.codes], np.array(each_year)[day][column.codes], in_utc)


def unreadable(column: Column, row: Any, way_out: str = "") -> DataFileError:
    found = f"row {column.rows[row]} has no date in the column {column.name!r}"
    if column.text(row):
        found = f"{column.found(row)}, which cannot be read as a date"
    if pd.__version__.startswith("2.") and re.search(_TOO_EARLY, column.text(row)):
        return DataFileError(
            f"{column.found(row)}, and dates before 1678 need pandas 3. Upgrade pandas, or delete "
            "those rows."
        )
    return DataFileError(
        f"{found}. Write dates as 2019-03-01, March 2019, 2019 Q1 or 2019.{way_out}"
    )


def _flaws(weeks: Any) -> tuple[int, int]:
    """How many weeks do not exist, and how many are skipped, under one calendar."""
    known = np.unique(weeks[~np.isnat(weeks)])
    return int(np.isnat(weeks).sum()), int((np.diff(known) != np.timedelta64(7, "D")).sum())


def refuse_shifted_years(starts: Any, column: Column) -> None:
    """Under a year that runs from July to June, half the months would land a year out."""
    steps = np.diff(starts[:1000].astype("datetime64[M]").view(np.int64))
    for step in (1, 3):
        back = steps == step - 12
        if back.sum() > 1 and (steps == step + 12).any() and (steps == step).mean() >= 0.5:
            row = back.argmax()
            raise DataFileError(
                f"in row {column.rows[row + 1]}, {column.text(row + 1)!r} follows "
                f"{column.text(row)!r}, so its years are not calendar years. Give each value its "
                "calendar date, as in 2019-03."
            )


def _steadied(starts: Any) -> Any:
    """Without the error of times that a spreadsheet built by adding fractions of a day, and
    without a time of day that never changes."""
    known = ~np.isnat(starts)
    ticks = starts.view(np.int64)[known]
    whole = (ticks + _SECOND // 2) // _SECOND * _SECOND
    if len(ticks) and abs(whole - ticks).max() < _SECOND / 100:
        ticks = whole
    if len(np.unique(ticks[:3] % _DAY)) == 1 and not ((ticks - ticks[0]) % _DAY).any():
        ticks -= ticks % _DAY
    starts[known] = ticks.view(starts.dtype)
    return starts


def _spelt_out(when: np.datetime64) -> str:
    return "no date" if np.isnat(when) else f"{when.item():%d %B %Y}"


def _counted(column: Column, style: str) -> Any:
    """Points' numbers, or dates from Excel's days or from Unix's seconds or milliseconds."""
    texts = pc.replace_substring(column.texts, ",", ".")
    if not (plain := patterns.matches(patterns.PLAIN_NUMBER, texts)).all():
        raise unreadable(column, plain[column.codes].argmin())
    numbers = texts.cast(pa.float64()).to_numpy()
    if style == "count":
        return numbers
    if style == "excel":
        return np.datetime64("1899-12-30", "us") + _span(np.round(86_400 * numbers))
    return np.datetime64(0, "us") + _span(numbers / (1000 if numbers.max() > 1e11 else 1))


def _span(seconds: Floats) -> Any:
    return (1e6 * seconds).round().astype("timedelta64[us]")


def _with_years(column: Column) -> Column:
    """Where most rows give only a month or quarter, each belongs to the last year before it."""
    if len(column.texts) > 10_000:
        return column
    bare = patterns.matches(patterns.PART, column.texts)[column.codes]
    if bare.mean() <= 0.5 or bare[0]:
        return column
    above = filled_down(np.where(bare, 0, column.codes + 1)) - 1
    years = pc.struct_field(pc.extract_regex(column.texts, r"(?P<year>\d{4})"), "year")
    own = column.texts.take(column.codes)
    joined = pc.binary_join_element_wise(pc.fill_null(years, "").take(above), own, " ")
    encoded = pc.if_else(bare, joined, own).dictionary_encode()
    return column._replace(codes=encoded.indices.to_numpy(), texts=encoded.dictionary)


def _split_clock(texts: pa.Array) -> tuple[tuple[Integers, pa.Array], tuple[Any, bool]]:
    """The days, as codes and their distinct texts; and the time of each, and whether it is UTC.

    Time is local, unless only UTC keeps the clock's changes from making a gap or a repeat.
    """
    colon = pc.find_substring(texts, ":").to_numpy()
    colon = np.where(colon > 6, colon - 2, 10_000)  # an earlier one is as in 2019:Q1
    days, clocks = texts, pa.repeat("", len(texts))
    for cut in np.unique(colon[colon < 10_000]).tolist():
        raw = texts.cast(pa.binary())
        head, rest = (pc.binary_slice(raw, *ends) for ends in ((0, cut), (cut, 10_000)))
        days = pc.if_else(colon == cut, head.view(pa.string()), days)
        clocks = pc.if_else(colon == cut, rest.view(pa.string()), clocks)
    day, clock = days.dictionary_encode(), clocks.dictionary_encode()
    written = pd.Series(clock.dictionary.to_pylist(), dtype=object).str.lower()
    parts = written.str.extract(f"^[t ]?{patterns.CLOCK}$")
    hour, minute, second = (parts[part].astype(float).fillna(0) for part in range(3))
    hour = hour.where(parts[3].isna(), hour % 12 + 12 * (parts[3] == "pm"))
    seconds = 3600 * hour + 60 * minute + second
    offset = parts[4].fillna("").str.replace(":", "").str.ljust(5, "0")
    offset = pd.to_numeric(offset, errors="coerce").fillna(0)
    in_utc = seconds.nunique() > 1 and offset.nunique() > 1
    if in_utc:
        seconds -= np.sign(offset) * (abs(offset) // 100 * 3600 + abs(offset) % 100 * 60)
    seconds[parts[0].isna() & (written != "")] = np.nan
    spans = _span(seconds.to_numpy())[clock.indices.to_numpy()]
    return (day.indices.to_numpy(), day.dictionary), (spans, bool(in_utc))


def _financial(texts: list[str]) -> list[str]:
    """Years such as 2010/11, as the years in which they start."""
    pairs = (re.fullmatch(r"(\d{4})[-/](?:\d\d)?(\d\d)", text) for text in texts)
    split = all(pair and (int(pair[1]) + 1) % 100 == int(pair[2]) for pair in pairs)
    return [text[:4] for text in texts] if split else texts


def _without_fractions(texts: list[str]) -> list[str]:
    """Years with decimals, which are months (2019.03), quarters (2019.3) or fractions (2019.25)."""
    decimal = re.compile(rf"{patterns.YEAR}(?:[.,]\d+)?")
    if len(texts) < 2 or not all(map(decimal.fullmatch, texts)):
        return texts
    years, shares = np.divmod([float(text.replace(",", ".")) for text in texts], 1)
    hundredths = set((100 * shares).round(6))
    each_year = 1 / max(np.median(np.diff(np.sort(years + shares))), 1e-9)
    if hundredths == {0}:
        form, parts = "{:.0f}", shares
    elif hundredths <= {10, 20, 30, 40} and len(hundredths) > 1:
        form, parts = "{:.0f} q{:.0f}", 10 * shares
    elif hundredths <= set(range(1, 13)):
        form, parts = "{:.0f} {:.0f}", 100 * shares
    elif 350 < each_year < 380 or 51 < each_year < 54:
        days = 365 + (years % 4 == 0)
        form, parts = "{:.0f} d{:.0f}", np.minimum(np.floor(shares * days + 0.25) + 1, days)
    else:
        styles = {1: "{:.0f}", 2: "{:.0f} h{:.0f}", 4: "{:.0f} q{:.0f}", 12: "{:.0f} {:.0f}"}
        count = min(styles, key=lambda count: abs(count - each_year))
        if abs(count / each_year - 1) > 0.1:
            return [""] * len(texts)
        # A fraction marks the start of its period, perhaps rounded down, or the middle.
        form, parts = styles[count], np.floor(shares * count + 0.25) + 1
    return [form.format(year, part) for year, part in zip(years, parts, strict=True)]


def _words(text: str) -> tuple[str, int]:
    """A date as words for `_CERTAIN` or `_EITHER`, and how many such periods a year has."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text.replace("-", " "), FINE
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    words = re.findall(r"\d+|[^\W\d_]+", text)
    if len(words) == 3 and words[1] in ("q", "h", "s"):
        each_year = 4 if words[1] == "q" else 2
        return f"{words[0]} M {(int(words[2]) - 1) * 12 // each_year + 1}", each_year
    words = [f"M {patterns.MONTHS[word]}" if word in patterns.MONTHS else word for word in words]
    return " ".join(words), 1 if len(words) == 1 else FINE


def _readings(words: pd.Series, day_first: bool | None) -> list[Any]:
    certain = _parse(words, _CERTAIN)
    orders = (True, False) if day_first is None else (day_first,)
    return [certain.fillna(_parse(words[certain.isna()], _EITHER[o])).to_numpy() for o in orders]


def _parse(words: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    dates = pd.Series(pd.NaT, words.index, dtype="datetime64[us]")
    for form in formats:
        if not len(left := words[dates.isna()]):
            break
        if len(found := pd.to_datetime(left, format=form, errors="coerce").dropna()):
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
