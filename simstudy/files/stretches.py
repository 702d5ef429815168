"""The stretches of time that the user's options name."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.core.arrays import Booleans
from simstudy.core.errors import DataFileError


class Stretch(NamedTuple):
    """Both ends belong to it. `text` is what the user wrote."""

    first: Any
    last: Any
    text: str

    def holds(self, places: Any) -> Booleans:
        return (places >= self.first) & (places <= self.last)


def limit(option: str, value: Any, side: str, dated: bool) -> Any:
    """The `side`, "start" or "end", of a period such as 2019-03, or else the number of a point."""
    try:
        if dated:
            if isinstance(value, str) and _in_doubt(value):
                raise ValueError(value)
            period = value if isinstance(value, pd.Period) else pd.Period(str(value))
            return getattr(period, f"{side}_time").floor("us").to_datetime64()
        return int(value)
    except (ValueError, TypeError, AttributeError):
        kind = (
            "a date such as 2019 or 2019-03, or 2019-03-01 for a day"
            if dated
            else "the number of a point"
        )
        raise DataFileError(f"--{option} takes {kind}, not {value!r}.") from None


def _in_doubt(text: str) -> bool:
    """Whether pandas would guess: it takes 01/02/2019 for January, and Mar-19 for the year 1."""
    if found := re.match(r"\s*(\d\d?)[-/. ](\d\d?)[-/. ]\d{4}", text):
        first, second = map(int, found.groups())
        return first != second and max(first, second) <= 12
    return not re.search(r"\d{4}", text)


def excluded_stretches(given: Any, dated: bool) -> list[Stretch]:
    """From `"2020-03:2020-08"`, a single period, a pair of ends, or a list of any of these."""
    if given is None:
        return []
    if isinstance(given, tuple) and len(given) == 2 and not any(":" in str(end) for end in given):
        given = [given]
    stretches = []
    for each in given if isinstance(given, list | tuple) else [given]:
        # A time of day has colons too, but no year follows them.
        between = r":(?!\d\d(?::|$))" if dated else ":"
        ends = each if isinstance(each, list | tuple) else re.split(between, str(each))
        text = " to ".join(str(end).strip() for end in ends)
        first, last = (
            limit("exclude", ends[0], "start", dated),
            limit("exclude", ends[-1], "end", dated),
        )
        if len(ends) > 2 or last < first:
            raise DataFileError(f"--exclude takes FIRST:LAST, as in 2020-03:2020-08, not {each!r}.")
        stretches.append(Stretch(first, last, text))
    return stretches


def in_any(stretches: list[Stretch], places: Any) -> Booleans:
    inside = np.zeros(len(places), bool)
    for stretch in stretches:
        inside |= stretch.holds(places)
    return inside
