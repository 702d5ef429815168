"""Regressors fitted to a batch of tables: features (rows, examples, lags) and their targets."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from simstudy.core.arrays import Booleans, Causes, Floats
from simstudy.core.seeding import seeded_clone
from simstudy.methods.forecasting.custom import for_each_row
from simstudy.numerics.compiling import kernel
from simstudy.numerics.factors import cholesky, solve_lower, solve_upper

# Links and losses, as scikit-learn, LightGBM and XGBoost ("count:poisson") name them in an option.
# Their estimators do not declare what these need.
_FOR_POSITIVE_TARGETS = ("log", "poisson", "gamma", "tweedie", "squaredlogerror", "mape")


class Predictor(Protocol):
    """A fitted regressor for each row of a batch."""

    failure: Causes

    def predict(self, features: Floats, rows: slice) -> Floats:
        """Targets for these rows of the batch, from features of shape (rows, examples, lags)."""


class LinearSolver(ABC):
    """A linear regressor that fits a whole batch in one call."""

    @abstractmethod
    def solve(self, features: Floats, targets: Floats) -> tuple[Floats, Causes]:
        """Coefficients of shape (rows, lags, targets) for centred data, and the failures."""


@dataclass(frozen=True)
class OrdinaryLeastSquares(LinearSolver):
    def solve(self, features: Floats, targets: Floats) -> tuple[Floats, Causes]:
        gram, weights = features.mT @ features, targets.mT @ features
        solved = _solve_normal_equations(gram, weights, 1e-6)
        coefficients = np.ascontiguousarray(weights.mT)
        for row in np.flatnonzero(~solved):
            coefficients[row] = _solve_with_care(features[row], targets[row], gram[row : row + 1])
        return coefficients, np.full(len(features), None)


def _solve_with_care(features: Floats, targets: Floats, gram: Floats) -> Floats:
    """Cross-products lose digits on a long trend, which solving for the residuals wins back."""
    weights = (targets.T @ features)[None]
    if not _solve_normal_equations(gram, weights, 1e-9)[0]:  # an explosive series, or a line
        return np.linalg.lstsq(features, targets, rcond=1e-13)[0].astype(np.float64)
    correction = ((targets - features @ weights[0].T).T @ features)[None]
    _solve_normal_equations(gram, correction, 1e-9)
    return (weights + correction)[0].T


@kernel
def _solve_normal_equations(gram: Floats, weights: Floats, least_pivot: float) -> Booleans:
    """Overwrite each row's right-hand sides with the solution, and say which rows have one."""
    count, targets, lags = weights.shape
    factor = np.empty((lags, lags))
    solved = np.empty(count, dtype=np.bool_)
    for row in range(count):
        for i in range(lags):
            for j in range(lags):
                factor[i, j] = gram[row, i, j]
        solved[row] = cholesky(factor, lags, least_pivot)
        for target in range(targets):
            solve_lower(factor, weights[row, target])
            solve_upper(factor, weights[row, target])
    return solved


def fit_regressor(
    regressor: Any, features: Floats, targets: Floats, centre: Floats, spread: Floats
) -> Predictor:
    """Fit each row. The tables may be overwritten.

    The targets have had `centre` taken from them, and were then divided by `spread`.
    """
    if isinstance(regressor, LinearSolver):
        feature_means, target_means = _centre(features), _centre(targets)
        coefficients, failure = regressor.solve(features, targets)
        return _Linear(coefficients, target_means - feature_means @ coefficients, failure)
    failure, shifts = np.full(len(features), None), np.zeros(len(features))

    def fit_row(row: int) -> list[Any]:
        shift = (centre[row] / spread[row]).item()
        try:
            return _fit_one(regressor, features[row], targets[row])
        except ValueError:
            if not shift:
                raise
        shifts[row] = shift  # it may need the targets' own signs, without saying so
        return _fit_one(regressor, features[row], targets[row] + shift)

    return _Estimators(for_each_row(fit_row, failure), shifts, targets.shape[2], failure)


@kernel
def _centre(tables: Floats) -> Floats:
    """Take each column's mean from it, and return the means."""
    count, examples, columns = tables.shape
    means = np.zeros((count, 1, columns))
    for row in range(count):
        table, mean = tables[row], means[row, 0]
        for i in range(examples):
            for j in range(columns):
                mean[j] += table[i, j]
        for j in range(columns):
            mean[j] /= examples
        for i in range(examples):
            for j in range(columns):
                table[i, j] -= mean[j]
    return means


@dataclass
class _Linear:
    coefficients: Floats
    intercepts: Floats
    failure: Causes

    def predict(self, features: Floats, rows: slice) -> Floats:
        return features @ self.coefficients[rows] + self.intercepts[rows]


def needs_positive_targets(regressor: Any) -> bool:
    """Whether it, or an estimator inside it, has a link or a loss that needs the targets' sign."""
    if isinstance(regressor, LinearSolver):
        return False
    from sklearn.base import BaseEstimator
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.utils import get_tags

    def needs(part: Any) -> bool:
        if isinstance(part, BaseEstimator):
            return (
                isinstance(part, TransformedTargetRegressor)
                or get_tags(part).target_tags.positive_only
                or any(map(needs, part.get_params(deep=False).values()))
            )
        if isinstance(part, dict):  # the candidates of a search
            return any(map(needs, part.values()))
        if isinstance(part, list | tuple):
            return any(map(needs, part))
        return isinstance(part, str) and part.rpartition(":")[2] in _FOR_POSITIVE_TARGETS

    return any(map(needs, (regressor, regressor.get_params(deep=False))))


def _fit_one(regressor: Any, features: Floats, targets: Floats) -> list[Any]:
    """One model of all the targets, or else one for each."""
    from sklearn.utils import get_tags

    tags = get_tags(regressor).target_tags
    if not tags.single_output:
        return [seeded_clone(regressor).fit(features, targets)]
    if tags.multi_output and targets.shape[1] > 1:
        # A pipeline's tag is that of its last step, though an earlier one may take only one target.
        with suppress(ValueError):
            return [seeded_clone(regressor).fit(features, targets)]
    return [seeded_clone(regressor).fit(features, target) for target in targets.T]


@dataclass
class _Estimators:
    models: list[Any]
    shifts: Floats  # what was added to each row's targets
    targets: int
    failure: Causes

    def predict(self, features: Floats, rows: slice) -> Floats:
        models, predicted = self.models[rows], np.full((*features.shape[:2], self.targets), np.nan)

        def fill(row: int) -> None:
            predicted[row] = np.column_stack([each.predict(features[row]) for each in models[row]])

        for_each_row(fill, self.failure[rows])
        return predicted - self.shifts[rows, None, None]
