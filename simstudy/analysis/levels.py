"""The values that a parameter or label takes: when two are the same, their order and their text."""

import re
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any

import numpy as np


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def key(value: Any) -> Hashable:
    """Equal for values that are one level: 1 and 1.0, or 0.1 * 3 and 0.3, but not 1 and True."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, bool | np.bool_):
        return ("boolean", bool(value))
    if isinstance(value, tuple | list):
        return ("tuple", *map(key, value))
    if isinstance(value, Real):
        number = float(value)
        return int(value) if number.is_integer() else float(f"{number:.12g}")  # type: ignore[call-overload]
    return str(value)


def text(value: Any) -> str:
    """The value as people write it."""
    if isinstance(value, tuple):
        return f"({', '.join(map(text, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, float):
        return f"{value + 0.0:.12g}"
    return str(value)


def in_a_row(texts: list[str]) -> str:
    """Between commas, or between semicolons if they have commas of their own."""
    return ("; " if any("," in each for each in texts) else ", ").join(texts)


def shortened(levels: list[Any]) -> dict[float, str]:
    """Texts for the numbers that never end, as thirds do, with digits enough to tell them apart."""
    numbers = [level for level in levels if isinstance(level, float)]
    long = [number for number in numbers if float(f"{number:.8g}") != number]
    for digits in range(3, 17) if long else ():
        if len({f"{number:.{digits}g}" for number in numbers}) == len(numbers):
            return {number: text(float(f"{number:.{digits}g}")) for number in long}
    return {}


def ordered(values: Iterable[Any]) -> list[Any]:
    """The distinct values: numbers ascending, and then the rest as they came."""
    distinct = {key(value): value for value in values}.values()
    return [*sorted(filter(is_number, distinct)), *(v for v in distinct if not is_number(v))]


def natural(value: Any) -> list[Any]:
    """A sort key under which "AR(2)" comes before "AR(10)", and numbers before any text."""
    if is_number(value):
        return ["", value]
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", str(value))
    return [float(part) if position % 2 else part for position, part in enumerate(parts)]


def listed(value: Any) -> list[Any]:
    """A list, range or array as its values, and anything else, even a tuple, as one value."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, list | range | set) else [value]


def several(value: Any) -> list[Any]:
    """As `listed`, for an option in which a tuple too is several values, and None is none."""
    return [] if value is None else list(value) if isinstance(value, tuple) else listed(value)


def names(value: str | Iterable[str] | None) -> list[str]:
    """No name, one name or several, as a list."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def spread(count: int, most: int) -> list[int]:
    """Up to `most` evenly spaced positions among `count`, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
