"""Models fitted to transformed series, with their errors and forecasts on the original scale."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.methods.failures import worked
from simstudy.methods.forecasting.by_column import Columns
from simstudy.methods.forecasting.error_parts import ErrorParts
from simstudy.methods.forecasting.fits import Fits, Forecasts, after_blanks
from simstudy.methods.transforms.operations import Transformation


@dataclass
class TransformedFits(Fits):
    """`inner` models the values of `done`. Both were estimated from the first `trained` points."""

    done: Transformation
    inner: Fits
    trained: int
    failure: Causes = field(init=False)

    def __post_init__(self) -> None:
        self.failure = self.done.failure_or(self.inner.failure)

    def outputs(self) -> Outputs:
        return self.done.outputs() | self.inner.outputs()

    def residuals(self) -> Floats:
        step, columns = self.done.step, self.done.columns
        errors = step.errors(columns.apart(self.inner.residuals()), self.done)
        return after_blanks(columns.together(errors), step.dropped)

    def innovations(self) -> Floats:
        return after_blanks(self.inner.innovations(), self.done.step.dropped)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        step, columns = self.done.step, self.done.columns
        with np.errstate(invalid="ignore", over="ignore"):  # in rows that failed
            parts = step.forecast(_EachColumn(self.inner, columns), self.done, h, levels)
        forecasts = Forecasts(*map(columns.together, parts))
        self.failure = self.done.failure_or(self.inner.failure)  # some fail only when asked
        undefined = np.isnan(forecasts.mean).reshape(len(self.failure), -1).any(axis=1)
        if (lost := worked(self.failure) & undefined).any():
            cause = "the model's forecast, or the interval that it needs, is NaN"
            self.failure[lost] = f"{step!r} cannot be undone: {cause}"
            past = self.done.before
            last = np.isnan(past[:, past.shape[1] - step.dropped :]).reshape(len(lost), -1)
            self.failure[lost & last.any(axis=1)] = (
                f"{step!r} cannot be undone, as a value at the end of the series is missing: put "
                "Fill first, or use ARIMA, which differences through gaps"
            )
        return forecasts

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        parts = _EachColumn(self.inner, self.done.columns).error_parts(self.done.after, h)
        return ErrorParts(*map(self.done.columns.together, parts.summed(self.done.step.integrate)))

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        futures, count = self.inner.simulate(row, h, paths, rng), self.done.columns.variables

        def undone(values: Floats, series: int) -> Floats:
            estimates = {name: each[[series]] for name, each in self.done.estimates.items()}
            return self.done.step.backward(values, self.done.before[[series]], estimates)

        if not count:
            return undone(futures, row)
        return np.stack([undone(futures[..., j], row * count + j) for j in range(count)], axis=-1)

    def apply(self, rows: Floats) -> Fits:
        done = self.done.step.run(rows, self.done.estimates)
        failed = ~worked(self.done.failure)
        done.failure[failed] = self.done.failure[failed]
        return replace(self, done=done, inner=self.inner.apply(done.values))

    def with_regressors(self, X: Floats | None) -> Fits:
        if X is None:
            return self
        transformed = self.done.step.on_regressors(X, self.trained)
        return replace(self, inner=self.inner.with_regressors(transformed))

    def describe(self, row: int) -> str:
        name, *rest = self.inner.describe(row).splitlines()
        estimates = [
            f"  {key} = {', '.join(f'{x:.4g}' for x in np.asarray(values)[row : row + 1].flat)}"
            for key, values in self.done.outputs().items()
        ]
        return "\n".join([f"{name}, after {self.done.step!r}", *estimates, *rest])

    def arma_terms(self, row: int) -> int:
        return self.inner.arma_terms(row)


class _EachColumn(NamedTuple):
    """The forecasts of several series as a step undoes them, with each variable in a row."""

    fits: Fits
    columns: Columns

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        return Forecasts(*map(self.columns.apart, self.fits.forecast(h, levels)))

    def error_parts(self, rows: Floats, h: int) -> ErrorParts:
        parts = self.fits.error_parts(self.columns.together(rows), h)
        return ErrorParts(*map(self.columns.apart, parts))
