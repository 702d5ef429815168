"""Series from any exponential smoothing model, on the equations that `methods.ETS` fits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number, whole_number
from simstudy.dgp.base import MAX_LENGTH, Draw, Generators, length, numbers, process
from simstudy.dgp.innovations import as_innovations
from simstudy.numerics.ets.equations import SEASON_CODES
from simstudy.numerics.ets.forms import Form, parse, require_period
from simstudy.numerics.ets.paths import Models, generate


@process
def ets(
    n: int,
    model: str,
    alpha: float = 0.3,
    beta: float | None = None,
    gamma: float | None = None,
    phi: float = 0.9,
    level: float = 100,
    slope: float = 0,
    seasons: ArrayLike | None = None,
    period: int | None = None,
    sigma: float | None = None,
    innovations: Any = "normal",
) -> Draw:
    """An ETS `model`, such as "AAdN" or "ETS(M,A,M)" (Hyndman et al. 2008).

    `alpha` is from 0 to 1, `beta` from 0 to alpha and `gamma` from 0 to 1 - alpha; the last two
    default to a tenth of their limits. `phi` damps the slope. `level` and `slope` are the states
    at time 0, and `seasons` are those of y(1), y(2) and so on for one period. Given only `period`,
    they are a cosine wave of amplitude 10, or of 10% if the season is multiplicative.

    Multiplicative errors are shares of the forecast, so `sigma` defaults to 0.02 for them and to 1
    otherwise. Parameters that the form lacks are ignored, so that one grid can cross several forms.
    """
    n, form, shocks = length(n), parse(model), as_innovations(innovations)
    if "Z" in form:
        raise OptionError(f"a process needs every part of its model named, so not {model!r}.")
    relative, trended = form.error == "M", form.trend != "N"
    sigma = number("sigma", (0.02 if relative else 1) if sigma is None else sigma, 0)
    alpha, level = number("alpha", alpha, 0, 1), number("level", level)
    if form.needs_positive_data and level <= 0:
        raise OptionError(f"level must be positive for {form}, not {level:g}.")
    values = {
        "relative": relative,
        "seasonality": SEASON_CODES[form.season],
        "alpha": alpha,
        "beta": _up_to("beta", beta, "alpha", alpha) if trended else 0.0,
        "gamma": _up_to("gamma", gamma, "1 - alpha", 1 - alpha) if form.season != "N" else 0.0,
        "phi": number("phi", phi, 0, 1) if form.trend == "Ad" else 1.0,
        "level": level,
        "slope": number("slope", slope) if trended else 0.0,
        "seasons": _seasons(form, seasons, period),
    }
    models = Models._make(np.array([values[name]]) for name in Models._fields)

    def draw(rngs: Generators, h: int) -> Floats:
        rows = shocks.draw(rngs, n + h)
        rows *= sigma
        return generate(models, np.zeros(len(rows), dtype=np.int64), rows) if rngs else rows

    return draw


def _up_to(name: str, value: float | None, limit_name: str, limit: float) -> float:
    if value is None:
        return limit / 10
    if number(name, value, 0) > limit + 1e-12:  # 1 - 0.9 is a little under 0.1
        raise OptionError(f"{name} must be at most {limit_name} = {limit:g}, not {value}.")
    return float(value)


def _seasons(form: Form, seasons: ArrayLike | None, period: int | None) -> Floats:
    if form.season == "N":
        return np.zeros(1)
    if period is not None:
        period = whole_number("period", period, 1, MAX_LENGTH)
    if seasons is None:
        wave = np.cos(np.linspace(0, 2 * np.pi, period or 1, endpoint=False))
        seasons = 1 + wave / 10 if form.season == "M" else 10 * wave
    states = numbers("seasons", seasons)
    if period not in (None, len(states)):
        raise OptionError(f"period is {period}, but seasons has {len(states)} values.")
    require_period(form, len(states))
    if form.season == "M" and states.min() <= 0:
        raise OptionError(f"the seasons of {form} are factors, so must be positive.")
    return states
