"""statsforecast's models, in the form of a user's own forecaster. The library is never imported."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.errors import UnusableSeriesError


def is_statsforecast(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("alias", "fit", "predict"))


@dataclass
class StatsforecastModel:
    """`model` was fitted to `y`, unless it has since been `applied` to that longer series."""

    model: Any
    y: Any = None
    X: Floats | None = None
    applied: bool = False

    def fit(self, y: Floats, X: Floats | None) -> None:
        self.y, self.X = y, X
        self.model.fit(y=y, X=X)

    def apply(self, y: Floats, X: Floats | None) -> "StatsforecastModel":
        if not hasattr(self.model, "forward"):
            raise UnusableSeriesError(
                f"{self.model.alias} cannot be run over new points: use refit=1"
            )
        return replace(self, y=y, X=X, applied=True)

    def forecast(self, h: int, level: tuple[float, ...], X_future: Floats | None) -> Any:
        try:
            made = self._predict(h, sorted(level) or None, X_future)
        except Exception as error:
            # Those without intervals of their own, such as Croston's, say so in a bare Exception.
            if "prediction_intervals" not in str(error):
                raise
            made = self._predict(h, None, X_future)
        return {
            name.replace("lo-", "lower_").replace("hi-", "upper_"): values
            for name, values in made.items()
        }

    def residuals(self) -> Floats:
        if self.applied:
            raise UnusableSeriesError(f"{self.model.alias} has no residuals for new points")
        try:
            return self.y - self.model.predict_in_sample()["fitted"]
        except NotImplementedError:
            raise UnusableSeriesError(f"{self.model.alias} has no residuals") from None

    def simulate(
        self, h: int, paths: int, rng: np.random.Generator, X_future: Floats | None
    ) -> Floats:
        seed = int(rng.integers(2**32))
        try:
            return self.model.simulate(h=h, n_paths=paths, X_future=X_future, seed=seed)
        except (AttributeError, NotImplementedError):
            raise UnusableSeriesError(f"{self.model.alias} cannot simulate paths") from None

    def _predict(self, h: int, level: list[float] | None, X_future: Floats | None) -> Any:
        if self.applied:
            return self.model.forward(y=self.y, h=h, X=self.X, X_future=X_future, level=level)
        return self.model.predict(h=h, X=X_future, level=level)
