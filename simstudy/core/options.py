"""Checks on options and parameters, so that every refusal reads the same way."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

from simstudy.core.errors import OptionError, suggest


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a value that is not among the choices.

    Parameters
    ----------
    name : str
        What a refusal calls the option.
    value
    choices : collection

    Examples
    --------
    >>> from simstudy import options
    >>> options.one_of("trend", "c", ("n", "c", "ct"))
    """
    if value not in list(choices):
        raise OptionError(f"{name} cannot be {value!r}. {suggest(value, choices)}")


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """The value as a float, if it is a finite number.

    Parameters
    ----------
    name : str
        What a refusal calls the option.
    value
    low, high : float, optional
        Its limits, inclusive.

    Examples
    --------
    >>> from simstudy import options
    >>> options.number("sigma", 2, low=0)
    2.0
    """
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise OptionError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < low:
        raise OptionError(f"{name} must be at least {low:,.12g}, not {value}.")
    if float(value) > high:
        raise OptionError(f"{name} must be at most {high:,.12g}, not {value}.")
    return float(value)


def whole_number(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """The value as an int, if it is whole.

    Parameters
    ----------
    name : str
        What a refusal calls the option.
    value
    low, high : float, optional
        Its limits, inclusive.

    Examples
    --------
    >>> from simstudy import options
    >>> options.whole_number("period", 12.0, low=1)
    12
    """
    if not number(name, value, low, high).is_integer():
        raise OptionError(f"{name} must be a whole number, not {value}.")
    return int(value)


def probability(name: str, value: Any) -> float:
    """The value as a float, if it lies strictly between 0 and 1.

    Parameters
    ----------
    name : str
        What a refusal calls the option.
    value

    Examples
    --------
    >>> from simstudy import options
    >>> options.probability("level", 0.05)
    0.05
    """
    if not 0 < number(name, value) < 1:
        raise OptionError(f"{name} must be between 0 and 1, not {value}.")
    return float(value)
