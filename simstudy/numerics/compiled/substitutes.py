"""What is called in place of library functions that Numba lacks."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from simstudy.core.protocol import Sample
from simstudy.numerics.compiled.outputs import Deferred


def for_object(callee: Any) -> Callable[..., Any] | None:
    """What Python calls for compiled code, where the result is only passed on."""
    if callee is Sample:
        return Sample
    pandas = sys.modules.get("pandas")
    if pandas and any(callee is each for each in (pandas.Series, pandas.Index, pandas.RangeIndex)):
        return partial(Deferred, callee)
    return None


def refusal(callee: Any) -> str | None:
    return None


def for_index(owner: Any) -> Any:
    return None


def for_method(name: str, count: int, keywords: list[str]) -> Any:
    return None


def for_function(callee: Any, count: int, keywords: list[str]) -> Any:
    return None
