"""A test of two forecasters' out-of-sample errors, as a method in a study."""

import inspect
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.evaluation.folds import Fold, folds_of, leaves_holes
from simstudy.evaluation.origins import check_trials, run_trials
from simstudy.methods.base import Method
from simstudy.methods.failures import or_later, worked
from simstudy.methods.forecasting.base import Context
from simstudy.methods.forecasting.equal_accuracy import ClarkWest, DieboldMariano, EqualAccuracy
from simstudy.methods.forecasting.holders import Holding
from simstudy.methods.wrapping import Wrapper, apply, cell_parameters, generator_of

_NEEDS_ORIGINS = "Compare needs forecasts from many origins: use ExpandingWindow or SlidingWindow"


@dataclass(frozen=True)
class Compare(Holding):
    """Backtest two forecasters, and test whether their errors differ.

    Each fold gives one error of each forecaster, that at its last test point. So a split with
    `horizon=4` compares forecasts four steps ahead. The test's `h` is set to allow for their
    overlap. A failed fold fails the comparison.

    Parameters
    ----------
    benchmark, rival : forecaster or your own
        From `(y, X)`, one that asks for regressors gets their true values at the test points, so
        lag X yourself for a real-time forecast.
    split : splitter
        `ExpandingWindow` for recursive forecasts, or `SlidingWindow` for rolling ones.
    test : method or function
        It gets errors of shape (folds, 2), the benchmark's first. Use `methods.ClarkWest()` if the
        benchmark is a special case of the rival.
    column : int
        Which of several series is forecast, counting from 0.

    Returns
    -------
    statistic, pvalue, reject, ...
        The outputs of `test`.
    benchmark_mse, rival_mse : float
        The mean squared errors.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, evaluation, methods
    >>> split = evaluation.ExpandingWindow(train=120)
    >>> test = evaluation.Compare(methods.Mean(), methods.AR(1), split, test=methods.ClarkWest())
    >>> test(dgp.ar(np.random.default_rng(1), n=240, phi=0.5))["reject"]
    True
    """

    benchmark: Any
    rival: Any
    split: Any
    test: Any = field(default_factory=DieboldMariano)
    _: KW_ONLY
    column: int = 0

    def held(self) -> Sequence[Any]:
        return [self.benchmark, self.rival]

    def check_options(self) -> None:
        super().check_options()
        if leaves_holes(self.split):
            raise OptionError(f"{_NEEDS_ORIGINS}.")
        check_trials(self.members(), self.split, lagged_rows=False)
        options.whole_number("column", self.column)
        if isinstance(self.test, type) or not callable(self.test):
            raise OptionError(f"test is a method, such as methods.ClarkWest(), not {self.test!r}.")
        if isinstance(self.test, Method) and "several" not in self.test.takes:
            raise OptionError(f"{self.test!r} does not take errors of shape (folds, 2).")
        lags = _lags(self.benchmark), _lags(self.rival)
        if isinstance(self.test, ClarkWest) and lags[0] > lags[1]:
            raise OptionError(
                "ClarkWest needs a benchmark that is a special case of the rival, and "
                f"{self.benchmark!r} has more lags than {self.rival!r}. Put the smaller model "
                "first, or use DieboldMariano."
            )

    @property
    def random(self) -> bool:
        return super().random or (callable(self.test) and generator_of(self.test) is not None)

    @property
    def tail(self) -> str | None:
        return getattr(self.test, "tail", None)

    @property
    def level(self) -> float | None:
        return getattr(self.test, "level", None)

    def parameters(self) -> list[inspect.Parameter]:
        return cell_parameters(self.test) if callable(self.test) else []

    def compute(
        self,
        rows: Floats,
        X: Floats | None = None,
        rngs: Any = None,
        filled: Any = None,
        **named: Any,
    ) -> Outputs:
        variables = rows.shape[2] if rows.ndim == 3 else 1
        if self.column >= variables:
            raise OptionError(
                f"column is {self.column}, and the data have columns 0 to {variables - 1}."
            )
        folds = folds_of(self.split, rows.shape[1])
        test = _allowing_for(self.test, _overlap(folds))
        last = (np.cumsum([len(fold.test) for fold in folds]) - 1) * variables + int(self.column)
        context = Context(X=X, rngs=rngs, filled=filled)
        errors, failure = np.empty((len(rows), len(folds), 2)), np.full(len(rows), None)
        trials = run_trials(self.members(), rows, context, self.split, (), 1)
        for side, (name, trial) in enumerate(zip(("benchmark", "rival"), trials, strict=True)):
            errors[:, :, side] = trial.outcomes.error.take(last, axis=1)
            failure = or_later(failure, trial.failure, f"the {name} failed: ")
        unscored = worked(failure) & np.isnan(errors).any(axis=(1, 2))
        failure[unscored] = "a test point is missing or filled in, so its errors are not known"
        outputs = apply(test, (errors,), rngs, named)
        failure = or_later(failure, outputs.pop("failure"))
        benchmark, rival = (np.square(errors[:, :, side]).mean(axis=1) for side in (0, 1))
        return outputs | {"benchmark_mse": benchmark, "rival_mse": rival, "failure": failure}


def _lags(forecaster: Any) -> float:
    """How many lags a built-in regression has, or NaN if that is not known beforehand."""
    name = type(forecaster).__name__ if isinstance(forecaster, Method) else None
    if name in ("Mean", "TrendSeason"):
        return 0
    lags = getattr(forecaster, "order" if name == "AR" else "lags", None)
    return lags if name in ("AR", "VAR", "LagRegression") and isinstance(lags, int) else np.nan


def _overlap(folds: Sequence[Fold]) -> int:
    """The most forecasts that are under way at once, which is h for consecutive origins."""
    if len(folds) < 2 or not all(fold.chronological for fold in folds):
        raise UnusableSeriesError(_NEEDS_ORIGINS)
    origins, targets = np.array([(train[-1], test[-1]) for train, test in folds]).T
    return int((np.searchsorted(origins, targets) - np.arange(len(folds))).max())


def _allowing_for(test: Any, h: int) -> Any:
    """The test with its `h` raised to that of the split, even inside a wrapper."""
    if isinstance(test, Wrapper):
        inner = _allowing_for(test.method, h)
        return test if inner is test.method else replace(test, method=inner)
    if not isinstance(test, EqualAccuracy) or test.h >= h:
        return test
    if test.h > 1:
        raise OptionError(
            f"The test has h={test.h:g}, and the split's forecasts overlap as with h={h}. Leave h "
            f"out, or give the split horizon={test.h:g}."
        )
    return replace(test, h=h)
