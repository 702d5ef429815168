"""A user's own forecaster, behind the verbs that the built-in ones have."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.base import worked
from simstudy.methods.forecasting.base import Fits, Forecaster, Forecasts


@dataclass(frozen=True)
class Custom(Forecaster):
    """Your own forecaster. The evaluation tools wrap it in this for you.

    `forecaster` is a function `f(y, h)`, or an object whose `.fit(y)` returns a model with
    `.forecast(h)`. Either gets a NumPy array and gives `h` values. The object is copied before each
    fit, so nothing that it remembers passes between folds. An exception fails that one series.

    The rest is optional. If the function or `.fit` takes an argument `dates`, it gets the pandas
    index of the points in `y`, or their positions in a series that has none. For intervals, take an
    argument `level` (percentages) and return a dict or DataFrame with `mean`, `lower_80`,
    `upper_80` and so on; without them the bounds are NaN. A model may also have `.residuals`,
    `.simulate(h, paths, rng)` and, for backtests that do not refit at every fold, `.apply(y)`,
    which returns the same model run over a longer series.
    """

    forecaster: Any

    def check_options(self) -> None:
        given = self.forecaster
        if isinstance(given, type):
            raise OptionError(f"{given.__name__} is a class: pass {given.__name__}(...).")
        if hasattr(given, "__sklearn_tags__"):
            raise OptionError(
                f"{name_of(given)} is a regressor: pass LagRegression({given!r}, lags=...)."
            )
        if not (hasattr(given, "fit") or _takes_y_and_h(given)):
            raise OptionError(
                f"{name_of(given)} is not a forecaster: pass a function f(y, h), or an object "
                "whose .fit(y) returns a model with .forecast(h)."
            )

    @property
    def label(self) -> str:
        return name_of(self.forecaster)

    @property
    def uses_dates(self) -> bool:
        return _takes(getattr(self.forecaster, "fit", self.forecaster), "dates")

    def fit_rows(self, rows: Floats) -> Fits:
        return self.fit_dated(rows, None)

    def fit_dated(self, rows: Floats, dates: pd.Index | None) -> Fits:
        labels = pd.RangeIndex(rows.shape[1]) if dates is None else dates
        asked, failure = {"dates": labels} if self.uses_dates else {}, np.full(len(rows), None)
        models = for_each_row(lambda row: self._model(rows[row].copy(), asked), failure)
        return _CustomFits(self.label, rows, models, failure)

    def _model(self, y: Floats, asked: dict[str, pd.Index]) -> Any:
        if not hasattr(self.forecaster, "fit"):
            return _FunctionModel(functools.partial(self.forecaster, **asked), y)
        fresh = copy.deepcopy(self.forecaster)
        model = fresh.fit(y, **asked)
        return fresh if model is None else model


def as_forecaster(forecaster: Any) -> Forecaster:
    return forecaster if isinstance(forecaster, Forecaster) else Custom(forecaster)


def name_of(forecaster: Any) -> str:
    if isinstance(forecaster, Forecaster):
        return forecaster.label
    inner = getattr(forecaster, "func", forecaster)  # of a functools.partial
    return getattr(inner, "__name__", type(inner).__name__)


def for_each_row(work: Callable[[int], Any], failure: Causes) -> list[Any]:
    """Run others' code on each row that has not failed, and note in `failure` what it raises."""
    results: list[Any] = [None] * len(failure)
    for row in np.flatnonzero(worked(failure)).tolist():
        with _noting(failure, row):
            results[row] = work(row)
    return results


@contextmanager
def _noting(failure: Causes, row: int) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise  # accidents of the machine, which say nothing of the series
    except UnusableSeriesError as error:
        failure[row] = str(error)
    except Exception as error:
        failure[row] = f"{type(error).__name__}: {error}"


def _takes_y_and_h(function: Any) -> bool:
    try:
        optional = {name: None for name in ("level", "dates") if _takes(function, name)}
        inspect.signature(function).bind("y", "h", **optional)
    except (TypeError, ValueError):
        return False
    return True


def _takes(function: Callable[..., Any], argument: str) -> bool:
    return argument in inspect.signature(function).parameters


def _level_for(function: Callable[..., Any], levels: tuple[float, ...]) -> dict[str, Any]:
    if not _takes(function, "level"):
        return {}
    # As 80, not 80.0, so that f"lower_{level}" is the name that is looked for.
    return {"level": tuple(int(level) if level.is_integer() else level for level in levels)}


@dataclass(frozen=True)
class _FunctionModel:
    function: Callable[..., Any]
    y: Floats

    def forecast(self, h: int, level: tuple[float, ...]) -> Any:
        levels = tuple(map(float, level))
        return self.function(self.y.copy(), h, **_level_for(self.function, levels))


@dataclass
class _CustomFits(Fits):
    name: str
    rows: Floats
    models: Sequence[Any]
    failure: Causes

    def outputs(self) -> Outputs:
        return {"model": np.full(len(self.rows), self.name, dtype=object)}

    def residuals(self) -> Floats:
        errors = np.full(self.rows.shape, np.nan)
        for row in np.flatnonzero(worked(self.failure)).tolist():
            given = self._optional(row, "residuals", ".residuals, its one-step errors")
            values = np.asarray(given() if callable(given) else given, dtype=float)
            errors[row, self.rows.shape[1] - len(values) :] = values
        return errors

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        mean = np.full((len(self.rows), h), np.nan)
        lower, upper = np.full((2, len(mean), len(levels), h), np.nan)

        def fill(row: int) -> None:
            forecast = self.models[row].forecast
            given = forecast(h, **_level_for(forecast, levels))
            columns = given if isinstance(given, dict | pd.DataFrame) else {"mean": given}
            if "mean" not in columns:
                raise UnusableSeriesError(f"{self.name} gave {list(columns)}, and no 'mean'")
            mean[row] = self._h_values(columns["mean"], h)
            for position, level in enumerate(levels):
                if f"lower_{level:g}" in columns:
                    lower[row, position] = self._h_values(columns[f"lower_{level:g}"], h)
                    upper[row, position] = self._h_values(columns[f"upper_{level:g}"], h)

        failure = self.failure.copy()
        for_each_row(fill, failure)
        if not worked(failure).any() and len(set(failure)) == 1:
            raise UnusableSeriesError(failure[0])
        self.failure = failure
        return Forecasts(mean, lower, upper)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        simulate = self._optional(row, "simulate", ".simulate(h, paths, rng)")
        futures = np.asarray(simulate(h, paths, rng), dtype=float)
        if futures.shape != (paths, h):
            raise OptionError(f"{self.name} simulated shape {futures.shape}, not {(paths, h)}.")
        return futures

    def apply(self, rows: Floats) -> Fits:
        def extend(row: int) -> Any:
            return self._optional(row, "apply", ".apply(y), or use refit=1")(rows[row].copy())

        failure = self.failure.copy()
        return _CustomFits(self.name, rows, for_each_row(extend, failure), failure)

    def describe(self, row: int) -> str:
        return self.name

    def _optional(self, row: int, attribute: str, remedy: str) -> Any:
        if not hasattr(self.models[row], attribute):
            raise UnusableSeriesError(
                f"{self.name} has no {attribute}: let .fit(y) return a model with {remedy}"
            )
        return getattr(self.models[row], attribute)

    def _h_values(self, given: Any, h: int) -> Floats:
        values = np.asarray(given, dtype=float)
        if given is None or np.atleast_1d(values).shape not in ((h,), (h, 1)):
            found = "None" if given is None else f"shape {values.shape}"
            raise UnusableSeriesError(f"{self.name} was asked for {h} forecasts and gave {found}")
        if not np.isfinite(values).all():
            raise UnusableSeriesError(f"{self.name} gave a forecast that is NaN or infinite")
        return values.ravel()
