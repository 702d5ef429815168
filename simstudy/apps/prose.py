"""Numbers and spans of time, as the reports on a series say them."""

import math
from typing import NamedTuple

import pandas as pd

from simstudy.core.phrases import counted
from simstudy.core.spacing import label
from simstudy.reporting.html.page import Listing

_IN_A_YEAR = {"half-year": 2, "quarter": 4, "month": 12, "week": 52.18, "day": 365.25}
_IN_A_YEAR |= {"trading day": 252, "hour": 8766}


class Account(NamedTuple):
    """What both the report and the terminal say. `basis` is on the model behind the answer."""

    answer: str
    table: Listing
    notes: list[str]
    basis: str


def amount(value: float, digits: int = 3) -> str:
    """At least this many significant digits, and every digit before the point."""
    if not value or not 1e-6 < abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(rate: float, error: float) -> str:
    return f"{rate:.1%} ± {error:.1%}" if math.isfinite(rate) else "not known"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def p_equals(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def each(unit: str) -> str:
    return {"hour": "an hour", "point": "a step"}.get(unit, f"a {unit}")


def span(points: float, y: pd.Series, *, exact: bool = False) -> str:
    """A length of series, in years too if it is long."""
    unit, count = y.attrs["unit"], int(points) if exact else int(float(f"{points:.2g}"))
    years = count / _IN_A_YEAR.get(unit, math.inf)
    return counted(count, unit) + (f" ({int(float(f'{years:.2g}')):,} years)" if years >= 3 else "")


def extent(y: pd.Series) -> str:
    """What was read, so that a misreading shows."""
    unit, period = y.attrs["unit"], y.attrs["period"]
    first, last = (label(y.index[at], unit) for at in (0, -1))
    dates = f"{first} to {last}" if isinstance(y.index, pd.DatetimeIndex) else "no dates"
    season = f"period {period}" if period > 1 else "no season (--period sets one)"
    missing = f" ({len(y) - y.count():,} missing)" if y.hasnans else ""
    return f"{y.name}: {counted(len(y), unit)}{missing}, {dates}, {season}"
