"""Fitted ETS models: their outputs, forecasts, simulations and summaries."""

import dataclasses
import textwrap
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from simstudy.core import options
from simstudy.core.arrays import Causes, Floats, Outputs
from simstudy.methods.failures import spread, worked
from simstudy.methods.forecasting.ets.gaps import Unseen, run_over
from simstudy.methods.forecasting.ets.variance import forecast_variances
from simstudy.methods.forecasting.fits import Fits, Forecasts, normal_intervals
from simstudy.methods.forecasting.spans import points_in
from simstudy.numerics.ets.equations import NO_SEASON
from simstudy.numerics.ets.forms import Form
from simstudy.numerics.ets.paths import Models, generate

CRITERIA = ("aicc", "aic", "bic")


@dataclass(eq=False)
class ETSFits(Fits):
    """The chosen model of each row. `initial` holds its parameters and its states at time 0.

    Where a row starts with a gap, `ml` puts that time just before the first observation. `final`
    holds the states after the last observation.

    `sigma` is the standard deviation of the innovations, which are relative errors in the
    multiplicative forms. Its divisor is n less the number of estimated coefficients.
    """

    rows: Floats
    forms: list[Form]
    initial: Models
    loglik: Floats
    criteria: Floats  # a row for each of CRITERIA
    sigma: Floats
    failure: Causes
    fitted: Floats
    final: Models
    unseen: Unseen | None  # None if no row has a gap
    as_in_r: bool  # whether gaps are treated as R treats them

    def outputs(self) -> Outputs:
        models, good = self.initial, worked(self.failure)
        trend, damped, seasonal = models.beta > 0, models.phi < 1, models.seasonality != NO_SEASON
        names = {form: str(form) for form in set(self.forms)}
        outputs = {
            "model": np.array([names[form] for form in self.forms], dtype=object),
            "trend": trend,
            "damped": damped,
            "seasonal": seasonal,
            **dict(zip(CRITERIA, self.criteria, strict=True)),
            "loglik": self.loglik,
            "alpha": models.alpha,
            "beta": np.where(trend, models.beta, np.nan),
            "gamma": np.where(seasonal, models.gamma, np.nan),
            "phi": np.where(damped, models.phi, np.nan),
            "sigma": self.sigma,
        }
        if good.all():
            return outputs
        return {name: spread(values[good], good) for name, values in outputs.items()}

    def residuals(self) -> Floats:
        return self.rows - self.fitted

    def innovations(self) -> Floats:
        """The residuals, as shares of the forecasts where the errors are multiplicative.

        The larger variances after a gap are divided out.
        """
        errors = self.residuals() / np.where(self.initial.relative[:, None], self.fitted, 1)
        return errors if self.unseen is None else errors / np.sqrt(self.unseen.variances)

    def forecast(self, h: int, levels: tuple[float, ...]) -> Forecasts:
        count, unseen, noise = len(self.rows), self.unseen, np.square(self.sigma)
        reach = h if unseen is None else h + unseen.late.max()
        mean = generate(self.final, np.arange(count), np.zeros((count, reach)))
        variances = forecast_variances(self.final, noise, mean) if levels else mean * 0
        if unseen is not None:
            scale = np.where(self.final.relative[:, None], mean, 1)
            doubt = np.square(scale * unseen.deviations(self.final.phi, reach)).sum(axis=0)
            ahead = np.arange(count)[:, None], unseen.late[:, None] + np.arange(h)
            mean, variances = mean[ahead], (variances + noise[:, None] * doubt)[ahead]
        return normal_intervals(mean, np.sqrt(variances), levels)

    def simulate(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        if self.unseen is None or not np.isnan(self.rows[row]).any():
            return self._paths(row, h, paths, rng)
        unseen = Unseen._make(values[row, None] for values in self.unseen)
        late, sources = unseen.late[0], rng.standard_normal((paths, 2 + unseen.period))
        trend, growth, season = unseen.deviations(self.final.phi[row, None], late + h)
        seasons = sources[:, 2 + np.arange(late + h) % unseen.period]
        doubt = trend * sources[:, :1] + growth * sources[:, 1:2] + season * seasons
        futures = self._paths(row, late + h, paths, rng)
        futures += self.sigma[row] * doubt * (futures if self.final.relative[row] else 1)
        return futures[:, late:]

    def _paths(self, row: int, h: int, paths: int, rng: np.random.Generator) -> Floats:
        # Drawn a step at a time, so that a longer horizon carries on the same paths.
        shocks = np.ascontiguousarray(rng.standard_normal((h, paths)).T) * self.sigma[row]
        return generate(self.final, np.full(paths, row), shocks)

    def apply(self, rows: Floats) -> "ETSFits":
        fitted, final, unseen = run_over(self.initial, rows, self.as_in_r)
        return dataclasses.replace(self, rows=rows, fitted=fitted, final=final, unseen=unseen)

    def parameters(
        self, row: int = 0, states: Literal["initial", "final"] = "initial"
    ) -> dict[str, Any]:
        """One row's model as the arguments of `dgp.ets`, starting before or after the data."""
        options.one_of("states", states, ("initial", "final"))
        models, form = getattr(self, states), self.forms[row]
        names = ["alpha", "level"]
        names += ["beta", "slope"] if form.trend != "N" else []
        names += ["phi"] if form.trend == "Ad" else []
        names += ["gamma", "seasons"] if form.season != "N" else []
        values = {
            name: getattr(models, name)[row].tolist() for name in Models._fields if name in names
        }
        if "seasons" in values:
            values["seasons"] = tuple(values["seasons"])
        return {"model": str(form), **values, "sigma": float(self.sigma[row])}

    def describe(self, row: int) -> str:
        initial, final = self.parameters(row), self.parameters(row, "final")
        season = f", period {len(initial['seasons'])}" if "seasons" in initial else ""
        unit = " (relative to the forecast)" if self.initial.relative[row] else ""
        lines = {
            "smoothing": _listed(initial, "alpha", "beta", "gamma", "phi", digits=4),
            "initial states": _listed(initial, "level", "slope", "seasons"),
            "final states": _listed(final, "level", "slope", "seasons"),
            "sigma": f"{self.sigma[row]:.4g}{unit}",
            "log-likelihood": f"{self.loglik[row]:.2f}",
            "AICc": f"{self.criteria[0, row]:.2f}",
        }
        body = [
            textwrap.fill(text, 88, initial_indent=f"  {label:16}", subsequent_indent=" " * 18)
            for label, text in lines.items()
        ]
        return "\n".join(
            [f"{initial['model']}{season}, on {points_in(self.rows[row], ' points')}", *body]
        )


def _listed(values: dict[str, Any], *names: str, digits: int = 6) -> str:
    return ", ".join(
        " ".join([name, *(f"{value:.{digits}g}" for value in np.atleast_1d(values[name]))])
        for name in names
        if name in values
    )
