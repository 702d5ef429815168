"""Schemes that simulate a fitted model, or call a function of the user's."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import simstudy.dgp
from simstudy.core.arrays import Causes, Floats, Integers
from simstudy.core.binding import GENERATOR_NAMES
from simstudy.core.errors import OptionError, UnusableSeriesError
from simstudy.dgp.base import Generators
from simstudy.dgp.resampling import draws, fitting
from simstudy.dgp.resampling.base import (
    Batch,
    Purpose,
    Scheme,
    World,
    draws_of,
    joined,
    one_by_one,
    replicate,
)
from simstudy.dgp.resampling.fitted import Fitted
from simstudy.numerics.sums import TREND_TERMS

_NAMED_MODELS = ("arima", "walk", "ets")


@dataclass(frozen=True)
class Parametric(Scheme):
    """Fit a model to the data, and simulate it.

    For a test, the model must be one in which the null hypothesis holds.

    Parameters
    ----------
    model : forecaster, str or function
        What `dgp.like` takes: `methods.ARIMA(...)`, `methods.ETS(...)`, `"walk"`, `"arima"` or
        `"ets"`. Or a function from one replicate's data to a process, which is given `n`. A
        `"walk"` keeps its drift only for an estimate, or for a test with `trend="ct"`. For several
        series, `methods.VAR(...)`: it is run on normal shocks, from the first points of the data.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp, methods, resampling
    >>> scheme = resampling.Parametric(lambda y: dgp.random_walk.using(sigma=np.diff(y).std()))
    >>> y = dgp.ar(np.random.default_rng(1), n=100, phi=0.5)
    >>> methods.Bootstrap(methods.ADF(lags=0), scheme, draws=99)(y, rng=1)["pvalue"]
    0.01
    """

    model: Any

    def check_options(self) -> None:
        known = self.model in _NAMED_MODELS or type(self.model).__name__ in ("ARIMA", "ETS", "VAR")
        if not known and not self._is_function():
            raise OptionError(
                "Parametric takes methods.ARIMA(...), methods.ETS(...), methods.VAR(...), 'walk', "
                f"'arima', 'ets', or a function from the data to a process, not {self.model!r}. "
                "For an AR model, use Sieve(d=0, lags=...)."
            )

    @property
    def d(self) -> Any:
        if self._is_function():
            return None
        if self._is_var():
            return 0  # it imposes no unit root
        order = getattr(self.model, "order", None)
        fixed = 1 if self.model == "walk" else order[1] if order else getattr(self.model, "d", None)
        return "chosen" if fixed is None else fixed

    @property
    def keeps(self) -> tuple[str, ...]:
        return ("autocorrelation",) if self._is_var() else ()

    @property
    def fits_autoregression(self) -> bool:
        return self._is_var()

    def fit(self, batch: Batch, purpose: Purpose) -> tuple[World, Causes]:
        shape = (len(batch), batch[0].ndim)
        if not self._is_function() and shape != (1, 3 if self._is_var() else 2):
            raise UnusableSeriesError(
                f"{self.model!r} models {'several' if self._is_var() else 'one'} series: for other "
                "data give Parametric a function"
            )
        if self._is_var():
            return self._fit_var(batch[0])

        def process(row: int) -> Any:
            data = replicate(batch, row)
            fitted = (
                self.model(data) if self._is_function() else simstudy.dgp.like(data, self.model)
            )
            return fitted.using(mu=0) if self.model == "walk" and purpose.trend != "ct" else fitted

        processes, failure = one_by_one(process, len(batch[0]))
        return _Processes(processes, batch[0].shape[1]), failure

    def _fit_var(self, y: Floats) -> tuple[World, Causes]:
        found = replace(self.model, horizon=0, intervals=False).on_batch(y)
        if (failure := found["failure"]).astype(bool).all():
            raise UnusableSeriesError(f"the scheme failed: {failure[0]}")
        most, order = int(found["lags"].max()), np.maximum(found["lags"], 1).astype(float)
        settings = np.column_stack([order, np.ones(len(y))])
        model = fitting.var_around_its_path.on_batch((y, settings), self.model.trend, most)
        world = Fitted(
            shapes=(y.shape[2:],),
            d=0,
            terms=TREND_TERMS[self.model.trend],
            kind=draws.GAUSSIAN,
            path=model["path"],
            u=y - model["path"],
            coefs=model["coefs"],
            settings=settings,
            residuals=model["root"],
        )
        return world, failure

    def _is_var(self) -> bool:
        return type(self.model).__name__ == "VAR"

    def _is_function(self) -> bool:
        if not callable(self.model) or isinstance(self.model, type) or hasattr(self.model, "takes"):
            return False
        return inspect.signature(self.model).parameters.keys().isdisjoint(GENERATOR_NAMES)


@dataclass(frozen=True)
class _Processes(World):
    processes: list[Callable[..., Any]]
    n: int

    def take(self, rows: Integers) -> Self:
        return replace(self, processes=[self.processes[row] for row in rows])

    def draw(self, rngs: Generators, count: int) -> tuple[Batch, Causes]:
        def simulate(row: int) -> Batch:
            return draws_of(self.processes[row], [rngs[row]] * count, self.n)

        return joined(*one_by_one(simulate, len(rngs)))

    def longer(self, rngs: Generators, count: int, times: int) -> tuple[list[Batch], Causes]:
        batch, failure = replace(self, n=times * self.n).draw(rngs, count)
        # A process may have a length of its own.
        return [batch] if batch and batch[0].shape[1] == times * self.n else [], failure
