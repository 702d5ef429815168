"""A regressor that has not yet varied in a fold, as a promotion has not before the first one."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.arrays import Booleans, Causes, Floats, Integers, Outputs
from simstudy.methods.forecasting.base import Context, Forecaster
from simstudy.methods.forecasting.by_column import fit_any
from simstudy.methods.forecasting.fits import Fits, Forecasts

# A user's forecaster knows its regressors by position, so only one that fails so may lose some.
_REFUSAL = "the regressors are collinear"


def fit_fold(forecaster: Forecaster, rows: Floats, context: Context) -> Fits:
    """`fit_any`, where a regressor whose effect this fold cannot show is left out of it."""
    fits = fit_any(forecaster, rows, context)
    if context.X is None:
        return fits
    refused = np.flatnonzero([_REFUSAL in (cause or "") for cause in fits.failure])
    constant = np.ptp(context.X[refused], axis=1) == 0
    zero = constant & (context.X[refused, 0] == 0)
    idle = np.where(zero.any(axis=1, keepdims=True), zero, constant)  # ones may be the intercept
    for left_out in np.unique(idle[idle.any(axis=1)], axis=0):
        members = refused[(idle == left_out).all(axis=1)]
        own = context.of(members)._replace(X=_some(context.X, members, ~left_out))
        fits = _Mended(fits, fit_any(forecaster, rows[members], own), members, ~left_out)
    return fits


def _some(X: Floats | None, members: Integers, kept: Booleans) -> Floats | None:
    return np.ascontiguousarray(X[members][:, :, kept]) if X is not None and kept.any() else None


@dataclass
class _Mended(Fits):
    """The `usual` models, but for the rows `members`, whose `fewer` use the `kept` regressors."""

    usual: Fits
    fewer: Fits
    members: Integers
    kept: Booleans

    @property
    def failure(self) -> Causes:  # type: ignore[override]
        return self._merged(self.usual.failure, self.fewer.failure)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        both = self.usual.forecast(h, levels), self.fewer.forecast(h, levels)
        return Forecasts(*map(self._merged, *both))

    def with_regressors(self, X: Floats | None) -> Fits:
        fewer = self.fewer.with_regressors(_some(X, self.members, self.kept))
        return replace(self, usual=self.usual.with_regressors(X), fewer=fewer)

    def apply(self, rows: Floats) -> Fits:
        fewer = self.fewer.apply(rows[self.members])
        return replace(self, usual=self.usual.apply(rows), fewer=fewer)

    def outputs(self) -> Outputs:
        return {}

    def residuals(self) -> Floats:
        return self._merged(self.usual.residuals(), self.fewer.residuals())

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        fits, place = self._of(row)
        return fits.simulate(place, h, paths, rng)

    def describe(self, row: int) -> str:
        fits, place = self._of(row)
        return fits.describe(place)

    def _of(self, row: int) -> tuple[Fits, int]:
        if row in self.members:
            return self.fewer, int(self.members.searchsorted(row))
        return self.usual, row

    def _merged(self, usual: np.ndarray, fewer: np.ndarray) -> np.ndarray:
        whole = usual.copy()
        whole[self.members] = fewer
        return whole
