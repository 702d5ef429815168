"""The field and the folds of a race, where the user gives none."""

import math
from collections.abc import Callable

from simstudy.core.errors import UnusableSeriesError
from simstudy.evaluation.splits import ExpandingWindow
from simstudy.methods.forecasting.base import Forecaster
from simstudy.methods.forecasting.benchmarks import Drift, Naive, SeasonalNaive
from simstudy.methods.forecasting.combination import Combination
from simstudy.methods.forecasting.trend_season import Mean, TrendSeason
from simstudy.methods.transforms.deseasonalize import Deseasonalize

COMBINATION = "combination"
_COMBINED = ("ETS", "ARIMA", "Theta")
_SMOOTHED = ("regression", *_COMBINED)  # those that gain from the removal of long seasons
_MOST_FOLDS = 20
# Up to 1,000 points, each fold has its own estimates. On longer series they barely move from one
# fold to the next, so this many points are fitted in all.
_POINTS_FITTED = 20_000


def standard_forecasters(period: int = 1) -> dict[str, Forecaster]:
    """The default field of a race, by name, with the benchmark first.

    Parameters
    ----------
    period : int
        The number of points in a season. Above 1, the benchmark is the seasonal naive forecast.

    Returns
    -------
    dict
        The simple forecasts, regression on trend and season, automatic ETS and ARIMA, Theta, and
        the mean of those last three as `"combination"`.

    Examples
    --------
    >>> from simstudy import evaluation
    >>> list(evaluation.standard_forecasters())
    ['naive', 'mean', 'drift', 'regression', 'ETS', 'ARIMA', 'Theta', 'combination']
    """
    return standard_field(period, lambda forecaster: forecaster)


def standard_field(
    period: int, wrap: Callable[[Forecaster], Forecaster], seasons: tuple[float, ...] = ()
) -> dict[str, Forecaster]:
    """`standard_forecasters`, with each wrapped before any are combined.

    The models see the series less its `seasons`, and go on to model a period that is among them, in
    case its pattern changes.
    """
    from simstudy.methods.forecasting.arima.model import ARIMA
    from simstudy.methods.forecasting.ets.model import ETS
    from simstudy.methods.forecasting.theta import Theta

    seasonal = {"seasonal naive": SeasonalNaive(period)} if period > 1 else {}
    if seasons and period not in seasons:
        period = 1
    plain = seasonal | {
        "naive": Naive(),
        "mean": Mean(),
        "drift": Drift(),
        "regression": TrendSeason(period=period),
        "ETS": ETS(period=period),
        "ARIMA": ARIMA(period=period),
        "Theta": Theta(period),
    }
    if seasons:
        plain |= {name: Deseasonalize(seasons).then(plain[name]) for name in _SMOOTHED}
    field = {name: wrap(forecaster) for name, forecaster in plain.items()}
    return field | {COMBINATION: Combination([field[name] for name in _COMBINED])}


def standard_split(n: int, h: int, may_reuse_fits: bool = False) -> ExpandingWindow:
    room = n // 2 - h  # how far the first origin may lie before the last
    if room < 0:
        shorter = f"a horizon of at most {n // 2}, " if n > 1 else ""
        raise UnusableSeriesError(
            f"a race {h} steps ahead needs at least {2 * h} points, and the series has {n}: use "
            f"{shorter}a longer series or a split of your own"
        )
    folds = min(_MOST_FOLDS, room + 1)
    step = max(1, min(h, room // max(folds - 1, 1)))
    refit = math.ceil(folds / math.ceil(_POINTS_FITTED / n)) if may_reuse_fits else 1
    return ExpandingWindow(horizon=h, folds=folds, step=step, refit=refit)
