"""Series from any exponential smoothing model, on the equations that `methods.ETS` fits."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError
from simstudy.core.options import number, whole_number
from simstudy.dgp.base import Draw, Generators, process
from simstudy.dgp.innovations import as_innovations
from simstudy.dgp.parameters import MAX_LENGTH, length, numbers
from simstudy.dgp.portable import cosine_wave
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
    """An exponential smoothing model in state-space form.

    Parameters that the form lacks are ignored, so that one grid can cross several forms.

    Parameters
    ----------
    n : int
        The length.
    model : str
        The error, trend and season, such as `"AAdN"` or `"ETS(M,A,M)"`.
    alpha : float
        The level's smoothing, from 0 to 1.
    beta, gamma : float, optional
        The slope's, from 0 to alpha, and the season's, from 0 to 1 - alpha. They default to a
        tenth of these limits.
    phi : float
        The damping of the slope.
    level, slope : float
        The states at time 0.
    seasons : array_like, optional
        The seasonal states of y(1), y(2) and so on, for one period.
    period : int, optional
        Without `seasons`, the length of a cosine wave of amplitude 10, or of 10% if the season is
        multiplicative.
    sigma : float, optional
        The standard deviation of the errors: by default 1, or 0.02 for multiplicative errors,
        which are shares of the forecast.
    innovations : str, Innovations or callable
        The law of e(t), such as `"t5"` or `dgp.GARCH()`. See `as_innovations`.

    Returns
    -------
    numpy.ndarray
        y(1) to y(n). For a list of generators, a series in each row.

    References
    ----------
    Hyndman, R. J., Koehler, A. B., Ord, J. K. and Snyder, R. D. (2008). Forecasting with
    Exponential Smoothing: The State Space Approach. Springer.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import dgp
    >>> rng = np.random.default_rng(1)
    >>> dgp.ets(rng, n=4, model="MAM", slope=1, period=4).round(1)
    array([111.9, 103.9,  94. , 102.4])
    """
    n, form = length(n), parse(model)
    shocks = as_innovations(innovations, n)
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
        wave = cosine_wave(period or 1)
        seasons = 1 + wave / 10 if form.season == "M" else 10 * wave
    states = numbers("seasons", seasons)
    if period not in (None, len(states)):
        raise OptionError(f"period is {period}, but seasons has {len(states)} values.")
    require_period(form, len(states))
    if form.season == "M" and states.min() <= 0:
        raise OptionError(f"the seasons of {form} are factors, so must be positive.")
    return states
