"""Measures of forecast accuracy. An error is the actual value less the forecast."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core import options
from simstudy.core.arrays import Floats, Integers
from simstudy.core.errors import OptionError, UnusableSeriesError, suggest
from simstudy.methods.base import as_rows, require_finite
from simstudy.methods.forecasting.base import Forecasts, as_levels

POINT_SCORES = ("me", "mse", "rmse", "mae", "mape", "smape", "mase", "r2")
_INTERVAL_SCORE = re.compile(r"(coverage|interval_score)_(\d+(?:\.\d+)?)")
_ROUNDING = 1e-13  # variation below this share of the values' size is no variation


@dataclass(frozen=True)
class Outcomes:
    """Forecasts beside what happened. `actual` and MASE's `scale` have shape (rows, points)."""

    actual: Floats
    forecasts: Forecasts
    levels: tuple[float, ...]
    scale: Floats

    def score(self, name: str) -> Floats:
        """A score for each row, over all its points."""
        return self.score_by(name, np.zeros(self.actual.shape[1], dtype=np.int64))[:, 0]

    def score_by(self, name: str, labels: Integers) -> Floats:
        """A score for each row and each label that the points have, in ascending order."""
        order = np.argsort(labels, kind="stable")
        _, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)

        def means(in_order: Floats) -> Floats:
            return np.add.reduceat(in_order, starts, axis=1) / counts

        mean = means(self.terms(name).take(order, axis=1))
        if name == "r2":
            actual = self.actual.take(order, axis=1)
            centre = means(actual)
            variance = means(np.square(actual - np.repeat(centre, counts, axis=1)))
            return 1 - mean / np.where(variance > (_ROUNDING * centre) ** 2, variance, np.nan)
        return np.sqrt(mean) if name == "rmse" else mean

    def terms(self, name: str) -> Floats:
        """What each point adds to a score: NaN where that is undefined."""
        actual, mean = self.actual, self.forecasts.mean
        error = actual - mean
        match name:
            case "me":
                return error
            case "mse" | "rmse" | "r2":
                return np.square(error)
            case "mae":
                return np.abs(error)
            case "mape":
                return _ratio(100 * np.abs(error), np.abs(actual))
            case "smape":
                return _ratio(200 * np.abs(error), np.abs(actual) + np.abs(mean))
            case "mase":
                return _ratio(np.abs(error), self.scale)
        kind, level = _kind_and_level(name)
        position = self.levels.index(level)
        lower, upper = self.forecasts.lower[:, position], self.forecasts.upper[:, position]
        miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
        if kind == "coverage":
            return np.where(np.isnan(miss), np.nan, miss == 0)
        return upper - lower + miss * 200 / (100 - level)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def naive_error(rows: Floats, period: int, training: Sequence[range | Integers]) -> Floats:
    """MASE's scale: the mean absolute change over one period, up to each set of positions.

    The result has shape (rows, sets), and is 0 where there is no change but rounding error.
    """
    changes = np.abs(rows[:, period:] - rows[:, :-period])
    changes[changes <= _ROUNDING * np.abs(rows[:, period:])] = 0
    scales = np.zeros((len(rows), len(training)))
    for number, points in enumerate(training):
        if isinstance(points, range):  # both ends of each change lie in the stretch
            part = changes[:, points.start : max(points.stop - period, 0)]
        else:
            part = changes.take(points[points >= period] - period, axis=1)
        scales[:, number] = part.sum(axis=1) / max(part.shape[1], 1)
    return scales


def score_names(levels: tuple[float, ...]) -> list[str]:
    """Every score, given intervals at these levels."""
    kinds = ("coverage", "interval_score")
    return [*POINT_SCORES, *(f"{kind}_{level:g}" for kind in kinds for level in levels)]


def as_names(scores: str | Iterable[str]) -> list[str]:
    names = [scores] if isinstance(scores, str) or not isinstance(scores, Iterable) else [*scores]
    if not names:
        raise OptionError("scores cannot be empty.")
    levels_for(names)
    return names


def levels_for(names: Iterable[str]) -> tuple[float, ...]:
    """The intervals that these scores need."""
    return tuple(sorted({_kind_and_level(name)[1] for name in names if name not in POINT_SCORES}))


def _kind_and_level(name: str) -> tuple[str, float]:
    if not (match := _INTERVAL_SCORE.fullmatch(str(name))):
        raise OptionError(f"There is no score {name!r}. {suggest(name, score_names((80, 95)))}")
    return match[1], as_levels(float(match[2]))[0]


def as_loss(name: str, values: Floats) -> Floats:
    """Scores turned so that lower is better: distance from the ideal, for ME, R² and coverage."""
    if name.startswith("coverage"):
        return np.abs(values - _kind_and_level(name)[1] / 100)
    return 1 - values if name == "r2" else np.abs(values)


def accuracy(
    actual: ArrayLike, forecast: Any, *, train: ArrayLike | None = None, period: int = 1
) -> pd.Series:
    """Every score of one forecast, given as values or as the table that `.forecast` returns.

    `me`, `mse`, `rmse` and `mae` are in the data's units. `mape` and `smape` (0 to 200) are
    percentages. `mase` divides `mae` by the mean absolute change over one `period` in `train`.
    `r2` compares `mse` with the variance of the actual values. For each interval, `coverage_80` is
    the share of values inside it, and `interval_score_80` is its width plus 2 / (1 - 0.8) times
    the distance by which a value misses it. A score that would divide by zero is NaN.
    """
    tabular = isinstance(forecast, pd.DataFrame | Mapping) and "mean" in forecast
    columns = forecast if tabular else {"mean": forecast}
    _require_same_dates(actual, columns["mean"])
    happened, mean = one_series(actual), one_series(columns["mean"])
    if happened.shape != mean.shape:
        raise UnusableSeriesError(
            f"there are {happened.size} actual values and {mean.size} forecasts: they must match"
        )
    labels = [str(name)[6:] for name in columns if str(name).startswith("lower_")]
    lower, upper = (
        np.array([columns[f"{side}_{label}"] for label in labels], dtype=float)[None]
        for side in ("lower", "upper")
    )
    period = options.whole_number("period", period, 1)
    past = np.empty((1, 0)) if train is None else one_series(train)
    scale = naive_error(past, period, [range(past.size)])
    levels = as_levels(map(float, labels))
    outcomes = Outcomes(happened, Forecasts(mean, lower, upper), levels, scale)
    return pd.Series({name: outcomes.score(name)[0] for name in score_names(levels)})


def one_series(y: ArrayLike) -> Floats:
    """One finite series, as a batch of one row."""
    rows, single = as_rows(y)
    if not single:
        raise UnusableSeriesError(f"expected one series, but the data have shape {rows.shape}")
    require_finite(rows)
    return rows


def _require_same_dates(actual: Any, forecast: Any) -> None:
    first: Any = getattr(actual, "index", None)
    second: Any = getattr(forecast, "index", None)
    dated = pd.DatetimeIndex | pd.PeriodIndex
    if isinstance(first, dated) and isinstance(second, dated) and not _same_dates(first, second):
        raise UnusableSeriesError(
            f"the actual values run from {first[0]} to {first[-1]} and the forecasts from "
            f"{second[0]} to {second[-1]}: pass the same dates, or arrays to match by position"
        )


def _same_dates(first: Any, second: Any) -> bool:
    """A timestamp matches the period that it falls in."""
    if type(first) is type(second):
        return bool(first.equals(second))
    periods, times = (first, second) if isinstance(first, pd.PeriodIndex) else (second, first)
    return bool(periods.equals(times.tz_localize(None).to_period(periods.freq)))
