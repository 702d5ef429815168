"""The tail in which a test's statistic rejects."""

from collections.abc import Mapping

from simstudy.analysis.measures.base import of_method
from simstudy.analysis.measures.view import View
from simstudy.core import options

Tail = str | Mapping[str, str] | None


def check_tail(given: Tail) -> None:
    for tail in given.values() if isinstance(given, Mapping) else [given]:
        if tail is not None:
            options.one_of("tail", tail, ("lower", "upper", "both"))


def tail_of(given: Tail, view: View, output: str, cell: int) -> str | None:
    """The tail that was asked for, or else the one that is known. None if it is not known."""
    if tail := of_method(given, view.method):
        return tail
    if output.lower().replace("_", "").endswith("pvalue"):
        return "lower"
    declared = view.block.layout.tails.get(view.method)
    return declared[cell] if declared and output == "statistic" else None
