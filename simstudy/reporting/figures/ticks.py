"""Ticks whose labels fit."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from simstudy.core.arrays import Floats
from simstudy.core.labels import has_math
from simstudy.reporting.figures import lettering, style

LINE = 0.17
"""The inches that a line of tick labels takes, with some space around it."""
_TIGHT_LINE = 0.125


class LevelTicks(NamedTuple):
    places: range
    labels: list[str]
    options: dict[str, Any]


def for_levels(labels: list[str], numbers: bool, inches: float, horizontal: bool) -> LevelTicks:
    """Ticks for levels at 0, 1, 2 and so on. To fit, labels are turned, or thinned if regular."""
    room = inches / len(labels)
    need = max(lettering.width(text, style.SMALL) for text in labels) + 0.09 if horizontal else LINE
    options: dict[str, Any] = {"parse_math": any(map(has_math, labels))}
    if horizontal:
        options.update(rotation=0, ha="center", va="top", rotation_mode="default")
    if need > room and not (numbers and _is_regular(labels)):
        need = _TIGHT_LINE
        if horizontal:
            angle = 45 if room > 0.19 else 90
            options.update(rotation=angle, ha="right", va="center", rotation_mode="anchor")
    places = _evenly(labels, math.ceil(need / room))
    texts = [style.minus(labels[place]) if numbers else labels[place] for place in places]
    if options["parse_math"]:
        texts = list(map(lettering.for_matplotlib, texts))
    return LevelTicks(places, texts, options)


def padded(values: Floats, log: bool = False) -> tuple[float, float]:
    """Limits that hold all the finite values, with a little to spare."""
    values = values[np.isfinite(values) & ((values > 0) | (not log))]
    if not len(values):
        return (1, 10) if log else (0, 1)
    if log:
        low, high = padded(np.log(values))
        return np.exp(low), np.exp(high)
    span, size = float(np.ptp(values)), float(abs(values[0]))
    spare = 0.04 * (span if span > 1e-9 * size else size or 1)
    return values.min() - spare, values.max() + spare


def round_numbers(most: int, whole: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10] if whole else [1, 2, 2.5, 5, 10], integer=whole)


def set_logarithmic(axis: Axis, ratio: float) -> None:
    """Ticks for an axis whose ends are in this ratio."""
    decades = LogLocator(subs=(1,) if ratio > 300 else (1, 2, 5), numticks=9)
    axis.set_major_locator(decades if ratio > 6 else round_numbers(4))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(style.number_format())


def visible(axis: Axis) -> list[tuple[float, float]]:
    """Each visible tick's share of the way along its axis, and the inches of its label."""
    places = axis.get_majorticklocs()
    texts = axis.get_major_formatter().format_ticks(list(places))
    if axis.majorTicks[0].label1.get_parse_math():
        texts = list(map(lettering.from_matplotlib, texts))
    scale = axis.get_transform().transform
    low, high = scale(axis.get_view_interval())
    shares = zip((scale(places) - low) / (high - low), texts, strict=True)
    return [
        (at, lettering.width(text, style.SMALL)) for at, text in shares if -1e-9 <= at <= 1 + 1e-9
    ]


def _is_regular(numbers: list[str]) -> bool:
    """Whether a reader can tell the numbers that lie between those shown."""
    steps = [float(b) - float(a) for a, b in itertools.pairwise(numbers)]
    return len(steps) > 16 or all(math.isclose(step, steps[0]) for step in steps)


def _evenly(labels: list[str], least_step: int) -> range:
    """Evenly spaced positions, through zero or to the last one where that costs little."""
    last = len(labels) - 1
    anchor = labels.index("0") if "0" in labels else 0
    steps = range(least_step, 2 * least_step)
    step = next((s for s in steps if last % s == 0 and anchor % s == 0 and s < last), least_step)
    return range(anchor % step, last + 1, step)
