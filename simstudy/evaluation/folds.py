"""Running forecasters over folds, with as many folds and series in each call as will go."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.evaluation.lagged_rows import on_lagged_rows, required_shape
from simstudy.evaluation.scores import Outcomes, naive_error
from simstudy.evaluation.splits import Fold, check_split, folds_of, leaves_holes, positions
from simstudy.evaluation.trials import (
    Trial,
    blank_forecasts,
    guarded_forecast,
    require_few_enough,
)
from simstudy.methods.base import require_length
from simstudy.methods.forecasting.base import Forecaster, Forecasts

_CHUNK = 4_000_000  # points in the training windows that are stacked for one call


def run_trials(
    forecasters: Sequence[Forecaster],
    rows: Floats,
    split: Any,
    levels: tuple[float, ...],
    period: int,
    lagged_rows: bool = False,
    dates: pd.Index | None = None,
) -> Iterator[Trial]:
    """Each forecaster's trial, all on the same test points."""
    if not (lagged_rows or leaves_holes(split)):
        folds = folds_of(split, rows.shape[1])
        if all(fold.chronological for fold in folds):
            refit = int(getattr(split, "refit", 1)) or len(folds)
            dates = pd.RangeIndex(rows.shape[1]) if dates is None else dates
            return _from_origins(forecasters, rows, dates, folds, refit, levels, period)
    lags, horizon = required_shape(forecasters, split, lagged_rows)
    require_length(rows, lags + horizon + 1, f"a regression from {lags} lags to {horizon} steps")
    every_row = np.arange(lags, rows.shape[1] - horizon + 1)
    return on_lagged_rows(forecasters, rows, every_row, split, levels, period)


def check_trials(forecasters: Sequence[Forecaster], split: Any, lagged_rows: bool) -> None:
    """Refuse what can be seen to be impossible before there are any data."""
    check_split(split)
    options.one_of("lagged_rows", lagged_rows, (True, False))
    if lagged_rows or leaves_holes(split):
        required_shape(forecasters, split, lagged_rows)


def _from_origins(
    forecasters: Sequence[Forecaster],
    rows: Floats,
    dates: pd.Index,
    folds: list[Fold],
    refit: int,
    levels: tuple[float, ...],
    period: int,
) -> Iterator[Trial]:
    """Each fold forecasts its test points from the end of its training stretch."""
    sizes = [len(fold.test) for fold in folds]
    require_few_enough(sum(sizes))
    first_point = np.cumsum([0, *sizes])
    number = np.repeat(np.arange(len(folds)), sizes)
    position = np.concatenate([positions(fold.test) for fold in folds])
    h = position - np.array([fold.train[-1] for fold in folds])[number]
    scale = naive_error(rows, period, [fold.train for fold in folds])[:, number]
    for forecaster in forecasters:
        forecasts = blank_forecasts(len(rows), len(levels), len(position))
        failures = np.full((len(rows), len(folds)), None)
        made = _forecast_folds(forecaster, rows, dates, folds, refit, levels)
        for numbers, parts, failure in made:
            size = sizes[numbers[0]]
            points = first_point[numbers, None] + np.arange(size)
            for whole, part in zip(forecasts, parts, strict=True):
                by_fold = part[..., -size:].reshape(
                    len(rows), len(numbers), *part.shape[1:-1], size
                )
                whole[..., points] = np.moveaxis(by_fold, 1, -2)
            failures[:, numbers] = failure.reshape(len(rows), -1)
        outcomes = Outcomes(rows[:, position], forecasts, levels, scale)
        yield Trial(outcomes, number + 1, h, position, failures)


def _forecast_folds(
    forecaster: Forecaster,
    rows: Floats,
    dates: pd.Index,
    folds: list[Fold],
    refit: int,
    levels: tuple[float, ...],
) -> Iterator[tuple[Integers, Forecasts, Causes]]:
    """The numbers of some folds, with their forecasts: a row for each series and fold."""
    dated = forecaster.uses_dates
    for shape, firsts in _alike(folds, refit).items():
        per_call = 1 if dated else max(1, _CHUNK // (len(rows) * shape[-1][0]))
        for at in range(0, len(firsts), per_call):
            numbers = np.array(firsts[at : at + per_call])
            starts = np.array([folds[number].train[0] for number in numbers])
            count, (length, steps, _) = len(rows) * len(starts), shape[0]
            window = dates[starts[0] : starts[0] + length] if dated else None
            fit = partial(forecaster.fit_dated, _stacked(rows, starts, length), window)
            fits, forecasts, failure = guarded_forecast(fit, count, steps, levels)
            yield numbers, forecasts, failure
            for later, (length, steps, _) in enumerate(shape[1:], 1):
                if fits is None:
                    yield numbers + later, blank_forecasts(count, len(levels), steps), failure
                else:
                    extend = partial(fits.apply, _stacked(rows, starts, length))
                    yield numbers + later, *guarded_forecast(extend, count, steps, levels)[1:]


def _alike(folds: list[Fold], refit: int) -> dict[tuple[tuple[int, int, int], ...], list[int]]:
    """The folds at which models are estimated, grouped by the shape of the work that follows.

    A shape has the length seen, the steps ahead and the test size of each fold until the next fit.
    """
    groups = defaultdict(list)
    for first in range(0, len(folds), refit):
        start = folds[first].train[0]
        shape = tuple(
            (int(train[-1] + 1 - start), int(test[-1] - train[-1]), len(test))
            for train, test in folds[first : first + refit]
        )
        groups[shape].append(first)
    return groups


def _stacked(rows: Floats, starts: Integers, length: int) -> Floats:
    return rows.take(starts[:, None] + np.arange(length), axis=1).reshape(-1, length)
