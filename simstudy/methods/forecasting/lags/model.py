"""Forecasting with a regressor on a series' own past values."""

import functools
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Integers, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.methods.failures import require_length, worked
from simstudy.methods.forecasting.base import Forecaster, RowShape
from simstudy.methods.forecasting.custom import name_of
from simstudy.methods.forecasting.fits import Fits, Forecasts, after_blanks, normal_intervals
from simstudy.methods.forecasting.lags.fitting import LagModels, train_models
from simstudy.methods.forecasting.lags.regressors import LinearSolver, OrdinaryLeastSquares

MAX_TABLE = 200_000_000  # numbers in one series' table of lagged rows
_ERROR_FOLDS = 5
_INTERVAL_PATHS = 2000


@dataclass(frozen=True)
class LagRegression(Forecaster):
    """A regressor that predicts the next `horizon` values from the last `lags`.

    Intervals and paths feed normal errors through the regressor. The errors are as large as those
    of five-fold cross-validation, since a flexible regressor's own residuals are far too small.
    They are NaN on a series too short for that.

    Parameters
    ----------
    regressor : estimator, optional
        Any scikit-learn regressor or pipeline, or `ElasticNet`; by default least squares. A
        `random_state` that is None is set to 0, so that results repeat.
    lags : int
    horizon : int
        With 1, each forecast is fed back as a lag. With 8, the first eight are direct, and later
        ones are fed back eight at a time.
    scale : bool
        Standardise features and targets by the training features' mean and standard deviation.
        A regressor with a log link, a loss such as Poisson's or a transformed target gets the
        targets as they are. Any other that refuses centred targets gets them with their own signs.

    Returns
    -------
    sigma : float
        The root mean square of the one-step residuals.

    Examples
    --------
    >>> from simstudy import methods
    >>> doubling = [1, 2, 4, 8, 16, 32]
    >>> methods.LagRegression(lags=1).forecast(doubling, 2)["mean"].round().tolist()
    [64.0, 128.0]
    """

    regressor: Any = None
    _: KW_ONLY
    lags: int
    horizon: int = 1
    scale: bool = True

    def check_options(self) -> None:
        options.whole_number("lags", self.lags, 1)
        options.whole_number("horizon", self.horizon, 1)
        options.one_of("scale", self.scale, (True, False))
        given = self.regressor
        # Asked of the class, since a stack or a search offers `predict` only once it is fitted.
        estimator = hasattr(type(given), "predict") and hasattr(given, "__sklearn_tags__")
        if isinstance(given, type) or not (estimator or isinstance(given, LinearSolver | None)):
            raise OptionError(
                f"regressor must be a scikit-learn regressor, such as Ridge(), not {given!r}."
            )

    def fit_rows(self, rows: Floats) -> Fits:
        examples = np.arange(self.count_examples(rows))
        return _LagFits(self, self.train(rows, examples), rows, training=rows)

    def row_shape(self) -> RowShape:
        return RowShape(int(self.lags), int(self.horizon))

    def predict_held_out(
        self, rows: Floats, train: Integers, test: Integers
    ) -> tuple[Floats, Causes]:
        self.count_examples(rows)  # refuses too large a table
        models = self.train(rows, train - int(self.lags))
        return models.predict(rows, test - int(self.lags)), models.failure

    def count_examples(self, rows: Floats) -> int:
        """How many lagged rows a series has. Row i starts at point i and ends with its targets."""
        width = int(self.lags + self.horizon)
        purpose = f"a regression from {self.lags:g} lags to {self.horizon:g} steps"
        require_length(rows, width - 1 + self._fewest_examples, purpose)
        if (rows.shape[1] - width + 1) * width > MAX_TABLE:
            raise UnusableSeriesError(
                f"the lagged rows would hold more than {MAX_TABLE:,} numbers: use fewer lags or a "
                "shorter series"
            )
        return rows.shape[1] - width + 1

    def train(self, rows: Floats, examples: Integers) -> LagModels:
        """Fit the scaling and the regressor to these lagged rows of each series, and no others."""
        if len(examples) < self._fewest_examples:
            raise UnusableSeriesError(
                f"a regression on {self.lags:g} lags needs at least {self._fewest_examples} lagged "
                f"rows to train on, and has {len(examples)}"
            )
        regressor = OrdinaryLeastSquares() if self.regressor is None else self.regressor
        return train_models(
            regressor, rows, examples, int(self.lags), int(self.horizon), self.scale
        )

    @property
    def _fewest_examples(self) -> int:
        return int(self.lags) + 2 if self.regressor is None else 2


@dataclass
class _LagFits(Fits):
    method: LagRegression
    models: LagModels
    rows: Floats
    training: Floats
    error_roots: dict[int, Floats] = field(default_factory=dict)
    failure: Causes = field(init=False)

    def __post_init__(self) -> None:
        self.failure = self.models.failure

    def outputs(self) -> Outputs:
        return {"sigma": np.sqrt(np.square(self._errors(self.training)).mean(axis=1))}

    def residuals(self) -> Floats:
        return after_blanks(self._errors(self.rows), self.models.lags)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        blocks = self._blocks(h)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = self.models.forecast(self.rows, blocks)
        self.failure = self.models.failure
        deviation = np.full(mean.shape, np.nan)
        if levels:
            for row in np.flatnonzero(worked(self.failure)):
                deviation[row] = self._deviation(int(row), mean[row].reshape(blocks, -1))
        return normal_intervals(mean[:, :h], deviation[:, :h], levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        root = self._error_root(row)
        errors = (rng.standard_normal((paths, len(root))) @ root for _ in range(self._blocks(h)))
        return np.hstack(list(self.models.run(row, self.rows[row], errors)))[:, :h]

    def apply(self, rows: Floats) -> Fits:
        return replace(self, rows=rows)

    def describe(self, row: int) -> str:
        regressor, horizon = self.method.regressor, self.method.horizon
        name = "Least squares" if regressor is None else name_of(regressor)
        strategy = "recursive" if horizon == 1 else f"direct for {horizon:g} steps"
        sigma = self.outputs()["sigma"][row]
        return f"{name} on {self.models.lags} lags, {strategy}\n  sigma = {sigma:.6g}"

    def arma_terms(self, row: int) -> int:
        return self.models.lags if self.method.regressor is None else 0

    def _blocks(self, h: int) -> int:
        return -(-h // int(self.method.horizon))

    def _errors(self, rows: Floats) -> Floats:
        lags = self.models.lags
        return rows[:, lags:] - self.models.predict(rows, np.arange(rows.shape[1] - lags))[:, :, 0]

    def _deviation(self, row: int, mean: Floats) -> Floats:
        root = self._error_root(row)
        if not np.isfinite(root).all():
            return np.full(mean.size, np.nan)
        errors = (_even_draws(block, len(root)) @ root for block in range(len(mean)))
        paths = self.models.run(row, self.rows[row], errors)
        variances = [
            np.square(block - centre).mean(axis=0)
            for block, centre in zip(paths, mean, strict=True)
        ]
        return np.sqrt(np.concatenate(variances))

    def _error_root(self, row: int) -> Floats:
        """R, where R'R is the mean cross-product of a block's cross-validated errors."""
        if not self.error_roots:
            errors = self._held_out_errors()
            roots = np.linalg.qr(errors, mode="r") / np.sqrt(errors.shape[1])
            self.error_roots.update(enumerate(roots))
        return self.error_roots[row]

    def _held_out_errors(self) -> Floats:
        rows, lags = self.training, self.models.lags
        examples = np.arange(self.method.count_examples(rows))
        errors = sliding_window_view(rows[:, lags:], int(self.method.horizon), axis=1).copy()
        for held_out in np.array_split(examples, min(_ERROR_FOLDS, len(examples))):
            try:
                models = self.method.train(rows, np.delete(examples, held_out))
            except UnusableSeriesError:  # too few rows are left, so the errors are not known
                return errors * np.nan
            errors[:, held_out] -= models.predict(rows, held_out)
        return errors


@functools.lru_cache(maxsize=64)
def _even_draws(block: int, columns: int) -> Floats:
    """Fixed normal draws, adjusted so that their mean cross-product is exactly the identity."""
    paths = max(_INTERVAL_PATHS, columns)
    draws = np.random.default_rng(block).standard_normal((paths, columns))
    return np.linalg.qr(draws).Q * np.sqrt(paths)
