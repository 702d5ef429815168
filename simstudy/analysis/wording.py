"""Estimates as text, with the digits that their Monte Carlo errors support."""

import math

import numpy as np

from simstudy.analysis.indexed import Indexed
from simstudy.core.arrays import Floats

MISSING = "\N{EN DASH}"


def decimals(estimate: float, error: float) -> int:
    """The decimal place of the error's first digit. Without an error, that of the estimate's
    fourth, but never so as to put zeros in place of whole digits."""
    if math.isfinite(error) and error > 1e-15 * abs(estimate):
        return -int(f"{error:.0e}".partition("e")[2])
    if not math.isfinite(estimate):
        return 0
    mantissa, _, exponent = f"{estimate:.3e}".partition("e")
    places = len(mantissa.rstrip("0").partition(".")[2]) - int(exponent)
    return places if abs(estimate) >= 1e15 else max(places, 0)


def rounded(value: float, places: int) -> str:
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else str(value)
    value = round(value, places) + 0.0
    if abs(value) >= (1e9 if places < 0 else 1e15) or (abs(value) < 1e-4 and places > 6):
        if not value:
            return "0"
        digits = math.floor(math.log10(abs(value))) + places
        return f"{value:.{min(max(digits, 0), 15)}e}"
    return f"{value:.{max(places, 0)}f}"


def uncertainty(rows: Indexed) -> Floats:
    """What sets each row's digits. A rate of 0 or 1 has no error of its own, only an interval."""
    with np.errstate(invalid="ignore"):  # an interval may be infinite
        return np.where(rows["mcse"] == 0, (rows["upper"] - rows["lower"]) / 2, rows["mcse"])


def with_errors(
    rows: Indexed, factor: float = 1, digits: int | None = None, brief: bool = False
) -> list[tuple[str, str]]:
    """Each row's estimate and error, times `factor`. `brief` keeps three significant digits at
    most."""
    columns = (each.tolist() for each in (rows["estimate"], rows["mcse"], uncertainty(rows)))
    found = []
    for estimate, mcse, spread in zip(*columns, strict=True):
        error = factor * spread
        if brief and 0 < abs(estimate) < math.inf:
            error = max(10 ** math.floor(math.log10(abs(factor * estimate)) - 2), error)
        places = decimals(factor * estimate, error) if digits is None else digits
        places = max(places, 0) if factor == 100 else places
        found.append((rounded(factor * estimate, places), rounded(factor * mcse, places)))
    return found


def spoken(rows: Indexed, percent: bool, errors: bool = True) -> list[str]:
    """Each row's estimate for use in a sentence: "7.6% ± 0.4%". A rate of 0 or 1 gets its interval,
    since an error of zero would claim that it is exact."""
    unit, factor = ("%", 100) if percent else ("", 1)
    found = []
    for row, (value, error) in enumerate(with_errors(rows, factor)):
        doubt = f" ± {error}{unit}" if errors and error != MISSING else ""
        if doubt and rows["mcse"][row] == 0 and rows["lower"][row] < rows["upper"][row]:
            places = len(value.partition(".")[2])
            low, high = (rounded(factor * rows[end][row], places) for end in ("lower", "upper"))
            doubt = f" (95% interval {low}{unit} to {high}{unit})"
        found.append(f"{value}{unit}{doubt}")
    return found
