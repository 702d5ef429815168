"""The answer that opens an assessment: what the series did, and which noises that rules out.

Nothing here is simulated, and every number that describes the series is computed from it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from simstudy.apps.prose import amount, each, p_equals
from simstudy.apps.rivals import Shift, level_shift
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.core.phrases import counted
from simstudy.core.spacing import label
from simstudy.evaluation.seasons import find_seasons
from simstudy.methods.base import Method
from simstudy.methods.hypothesis.trend.averaged import TrendTest
from simstudy.methods.hypothesis.trend.seasons import without_pattern
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.fill import Fill

MIN_POINTS, MAX_POINTS = 12, 100_000
_LEVEL, _STRONG = 0.05, 0.01  # the p-values below which it says "probably" and "very likely"
_GROWTH = 1.5  # steps at high levels over those at low ones; seldom reached if they are alike
_ENDS = 10  # each end is this part of the series: enough to average noise, and still an end
_TURN = 3  # a turn is named if it is this many times what noise would put between two averages


@dataclass(frozen=True)
class Reading:
    """A series, and what `TrendTest` says of it.

    `periods` are its seasons if it has a long one, as for `Deseasonalize`, and are else empty.
    """

    y: pd.Series
    periods: tuple[float, ...]
    test: Outputs

    @cached_property
    def adjusted(self) -> Floats:
        """The series less its seasons, as it was tested."""
        values, period = self.y.to_numpy(float), tested_period(self.y)
        if self.periods:
            return Deseasonalize(self.periods)(values)
        return without_pattern(values[None], period)[0] if period > 1 else values

    @cached_property
    def line(self) -> np.polynomial.Polynomial:
        """The least-squares line through it, over the positions 0, 1, ..."""
        seen = np.flatnonzero(~np.isnan(self.adjusted))
        return np.polynomial.Polynomial.fit(seen, self.adjusted[seen], 1)

    @property
    def slope(self) -> float:
        return float(self.line.deriv()(0))

    @cached_property
    def averages(self) -> tuple[int, pd.Series]:
        """A number of points, of whole cycles, and the series' moving average over so many."""
        cycle = max(self.periods, default=tested_period(self.y))
        width = round(cycle * max(len(self.y) // (_ENDS * cycle), 1))
        windows = self.y.rolling(width, min_periods=1)
        mostly_seen = windows.count().to_numpy() > width / 2
        mostly_seen[[width - 1, -1]] = True  # the ends are quoted in any case
        return width, windows.mean().where(mostly_seen).iloc[width - 1 :]

    @cached_property
    def pvalue_of_growth(self) -> float:
        """That of the logarithm, if it moves by percentages and shows no trend as it is; or 1."""
        y = self.y
        if self.test["reject"] or y.min() <= 0:
            return 1
        steps, levels = y.diff().abs(), y.rolling(2).mean()
        high = levels > levels.median()
        if not steps[high].mean() > _GROWTH * steps[~high].mean():
            return 1
        own = trend_test(tested_period(y), self.periods).on_batch(np.log(y.to_numpy(float))[None])
        return 1 if own["failure"][0] else own["pvalue"][0]

    @cached_property
    def shift(self) -> Shift | None:
        return level_shift(Fill()(self.adjusted), self.test["verdict"] != "none")


def read(y: pd.Series) -> Reading:
    if (observed := y.count()) < MIN_POINTS:
        raise UnusableSeriesError(
            f"too few points: assess needs {MIN_POINTS}, and there are {observed}."
        )
    if len(y) > MAX_POINTS:
        raise UnusableSeriesError(
            f"assess takes up to {MAX_POINTS:,} points, and there are {len(y):,}. Keep a stretch "
            "of them with --start or --end."
        )
    periods = find_seasons(y)
    return Reading(y, periods, trend_test(tested_period(y), periods)(y))


def tested_period(y: pd.Series) -> int:
    """With under two cycles, a seasonal pattern cannot be told from noise, and counts as noise."""
    period = y.attrs["period"]
    return period if y.count() >= max(2 * period, period + 4) else 1


def trend_test(period: int, periods: tuple[float, ...]) -> Method:
    return Deseasonalize(periods).then(TrendTest()) if periods else TrendTest(period=period)


def logged(y: pd.Series) -> pd.Series:
    if y.min() <= 0:
        raise UnusableSeriesError(f"--log needs values above zero, and the least is {y.min():g}.")
    return np.log(y).rename(f"log {y.name}")


def opening(found: Reading) -> str:
    test, unit = found.test, found.y.attrs["unit"]
    drift = f"{amount(test['slope_lower'], 2)} to {amount(test['slope_upper'], 2)} {each(unit)}"
    sentences = [
        _verdict(found),
        _described(found),
        _ruled_out(test),
        f"A 95% interval for the underlying drift is {drift}.",
    ]
    if found.shift:
        sentences.append(
            f"A single level shift, of {amount(found.shift.size)} at "
            f"{label(found.y.index[found.shift.position], unit)}, fits the series better than a "
            "straight line does."
        )
    return " ".join(sentences)


def _verdict(found: Reading) -> str:
    test, (_, averages) = found.test, found.averages
    if test["reject"]:
        return f"Yes, there is {'very likely' if test['pvalue'] < _STRONG else 'probably'} a trend."
    if found.pvalue_of_growth < _LEVEL:
        return (
            f"There is probably a trend in percentage terms. The ups and downs of {found.y.name} "
            "are larger at higher levels, so its logarithm is the better guide, and that shows a "
            f"trend ({p_equals(found.pvalue_of_growth)}): try --log. The rest of this answer is "
            "about the values as they are."
        )
    if test["verdict"] == "none":
        return "The data do not establish a trend, though they may hide one."
    change = averages.iloc[-1] - averages.iloc[0]
    moved = "moved" if change * found.slope <= 0 else "risen" if change > 0 else "fallen"
    return f"{found.y.name} has {moved}, but that could be wandering rather than a trend."


def _described(found: Reading) -> str:
    y, unit, (width, averages) = found.y, found.y.attrs["unit"], found.averages
    first, last = averages.iloc[0], averages.iloc[-1]
    digits = _digits_to_tell(first, last)
    start, end = amount(first, digits), amount(last, digits)
    just_named = found.test["verdict"] == "moved" and found.pvalue_of_growth >= _LEVEL
    subject = "It" if just_named else y.name
    if width > 1:
        text = f"{subject} averaged {start} in the first {counted(width, unit)}"
        text += f" and {end} in the last {width:,}"
    else:
        text = f"{subject} went from {start} in {label(y.index[0], unit)}"
        text += f" to {end} in {label(y.index[-1], unit)}"
    usual = np.nanstd(np.diff(Fill()(found.adjusted))) / np.sqrt(width)
    turns = {"high": averages.max() - max(first, last), "low": min(first, last) - averages.min()}
    side = max(turns, key=turns.__getitem__)
    if turns[side] > max(_TURN * usual, abs(last - first) / 2):
        extreme = averages.max() if side == "high" else averages.min()
        reached = "averaged" if width > 1 else "was"
        text += f", and in between it {reached} as {side} as {amount(extreme, digits)}"
    way = "rises" if found.slope >= 0 else "falls"
    slope = f"{amount(abs(found.slope))} {each(unit)}"
    the = "Even so, the" if (last - first) * found.slope < 0 else "The"
    return f"{text}. {the} straight line that fits it best {way} by {slope}."


def _digits_to_tell(first: float, last: float) -> int:
    """Enough significant digits to show the first two of the difference, within reason."""
    if first == last:
        return 3
    return int(np.clip(np.log10(max(abs(first), abs(last)) / abs(last - first)) + 2.5, 3, 10))


def _ruled_out(test: Outputs) -> str:
    """Which of the three noises could have made such a change by chance."""
    level = f"about a fixed level ({p_equals(test['pvalue_stationary'])})"
    stationary = f"noise {level}"
    walk = f"a random walk ({p_equals(test['pvalue'])})"
    persistent = (
        "chance steps that keep one direction for most of the series "
        f"({p_equals(test['pvalue_persistent'])})"
    )
    if test["verdict"] == "clear trend":
        return f"At the 5% level that rules out {stationary}, {walk}, and even {persistent}."
    if test["verdict"] == "trend":
        return (
            f"That is too much for {stationary}, and for {walk}. It does not rule out "
            f"{persistent}, so the trend need not last."
        )
    if test["verdict"] == "moved":
        return (
            f"That is too much for {stationary}. But a random walk with no trend, if its steps "
            f"may be correlated, would give as strong a sign of one about {test['pvalue']:.0%} of "
            "the time."
        )
    swings = f"noise that swings, perhaps slowly, {level}"
    return f"A net change of that size rules out neither {swings} nor {walk}."
