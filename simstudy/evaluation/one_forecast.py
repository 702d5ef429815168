"""Every score of one forecast."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.calendars import observed, period_of, unbroken_index
from simstudy.core.errors import UnusableSeriesError
from simstudy.evaluation.scores import NaiveErrors, Outcomes, score_names
from simstudy.methods.failures import require_finite
from simstudy.methods.forecasting.fits import Forecasts
from simstudy.methods.forecasting.fitted_model import as_levels
from simstudy.methods.shapes import as_rows


def accuracy(
    actual: ArrayLike, forecast: Any, *, train: ArrayLike | None = None, period: int | None = None
) -> pd.Series:
    """Every score of one forecast. An error is the actual value less the forecast.

    Actual values that are missing, or that `read_series` filled in, are not scored. A score that
    would divide by zero is NaN.

    Parameters
    ----------
    actual : array-like
        What happened.
    forecast : array-like or DataFrame
        The values forecast, or the table that `.forecast` returns.
    train : array-like, optional
        The series that was fitted, which `mase` and `rmsse` need.
    period : int, optional
        The lag of the naive forecast that scales them: by default the one that `read_series` found,
        or else 1.

    Returns
    -------
    me, mse, rmse, mae : float
        The mean, mean squared, root mean squared and mean absolute error.
    mape, smape, wape : float
        The absolute error as a percentage: of each actual value; of the mean size of each actual
        value and its forecast; and in total, of the total size of the actual values.
    mase, rmsse : float
        `mae` and `rmse`, over the same for the changes across one `period` in `train`.
    r2 : float
        1 - `mse` / the variance of the actual values.
    coverage_80, interval_score_80 : float
        For each interval, the share of values inside it; and its width plus 2 / (1 - 0.8) times
        the distance by which a value misses it.
    pinball_90, pinball : float
        For each bound, the loss of that quantile: 0.9 times the error above it, or 0.1 times the
        error below. `pinball` is its mean at 2.5, 10, 50 (the forecast itself), 90 and 97.5%.

    References
    ----------
    Hyndman, R. J. and Koehler, A. B. (2006). Another look at measures of forecast accuracy.
    International Journal of Forecasting 22, 679-688.

    Examples
    --------
    >>> from simstudy import evaluation
    >>> evaluation.accuracy([10, 12], [9, 15], train=[2, 6, 10])[["mae", "mase"]].tolist()
    [2.0, 0.5]
    """
    tabular = isinstance(forecast, pd.DataFrame | Mapping) and "mean" in forecast
    columns = forecast if tabular else {"mean": forecast}
    _require_same_dates(actual, columns["mean"])
    happened, mean = one_series(observed(actual), with_gaps=True), one_series(columns["mean"])
    if happened.shape != mean.shape:
        raise UnusableSeriesError(
            f"there are {happened.size} actual values and {mean.size} forecasts: they must match"
        )
    labels = [str(name)[6:] for name in columns if str(name).startswith("lower_")]
    lower, upper = (
        np.array([columns[f"{side}_{label}"] for label in labels], dtype=float)[None]
        for side in ("lower", "upper")
    )
    unbroken_index(train)
    past = np.empty((1, 0)) if train is None else one_series(observed(train), with_gaps=True)
    one_fold = np.zeros(mean.size, dtype=np.int64)
    naive = NaiveErrors(past, period_of(train, period), [range(past.size)], one_fold)
    levels = as_levels(map(float, labels))
    outcomes = Outcomes(happened, Forecasts(mean, lower, upper), levels, naive.mean)
    return pd.Series({name: outcomes.score(name)[0] for name in score_names(levels)})


def one_series(y: ArrayLike, with_gaps: bool = False) -> Floats:
    """One finite series, as a batch of one row."""
    rows, single = as_rows(y)
    if not single:
        raise UnusableSeriesError(f"expected one series, but the data have shape {rows.shape}")
    require_finite(np.where(np.isnan(rows), 0, rows) if with_gaps else rows)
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
