"""Finding a long season beside a series' own period: the year in days, or the week in hours."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
import scipy

from simstudy.core.arrays import Floats
from simstudy.core.calendars import labels_of, observed, period_of
from simstudy.core.phrases import joined
from simstudy.core.spacing import spacing_of
from simstudy.evaluation.one_forecast import one_series
from simstudy.methods.hypothesis.unit_root.kpss import KPSS
from simstudy.methods.transforms.deseasonalize import Deseasonalize
from simstudy.methods.transforms.fill import Fill

YEAR = 365.25
_WEEKS_IN_A_YEAR = round(YEAR / 7, 4)
# Without dates, a period says what the points are: days, weeks, hours, half and quarter hours.
_LONGER: dict[int, list[float]] = {
    7: [YEAR],
    52: [_WEEKS_IN_A_YEAR],
    24: [168, 24 * YEAR],
    48: [336],
    96: [672],
}
_FEWEST_CYCLES = 1.95  # two, or 104 weeks; one cycle cannot be told from a bend in the trend
_HARMONICS = (1, 3, 12)  # a wave, a lopsided wave, and a pattern with peaks, as at Christmas
_LEVEL = 0.02 / len(_HARMONICS)
_BAND = (0.25, 6.5)  # in cycles a period: the frequencies that show the noise around the first
_PLAUSIBLE = 2.0  # in log likelihood below the best, as in a 95% interval
_ROUNDING = 1e-11
_MOST_POINTS = 200  # in a cycle; more are averaged, since only slow movements matter


def find_seasons(y: Any, period: int | None = None) -> tuple[float, ...]:
    """The periods for `Deseasonalize`, if the series has a longer season than its `period`.

    It looks for a yearly season in daily, weekly and hourly data, and for a weekly one in hourly
    and finer data. That takes two cycles. The test allows for noise that is white, autoregressive
    or a walk, and finds a season that is not there in about 2% of series.

    Parameters
    ----------
    y : array-like
        Without dates, a period of 7 is taken for days, 52 for weeks and 24 for hours.
    period : int, optional
        By default the one that `read_series` found, or else that of the dates. With 1, it looks
        for none.

    Returns
    -------
    tuple of float
        Such as `(7, 365.25)`, or empty if there is no such season.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import evaluation
    >>> noise = np.random.default_rng(1).normal(size=1096)
    >>> evaluation.find_seasons(noise + np.sin(np.arange(1096) * 2 * np.pi / 365.25), 7)
    (7, 365.25)
    >>> evaluation.find_seasons(noise, 7)
    ()
    """
    short, longer = _candidates(y, period)
    longer = [each for each in longer if len(y) >= _FEWEST_CYCLES * each]
    if not longer:
        return ()
    values = one_series(observed(y), with_gaps=True)[0]
    if 2 * np.isnan(values).sum() > len(values) or np.nanmin(values) == np.nanmax(values):
        return ()
    # Where the period is the year already, as 52 weeks nearly are, the exact length replaces it.
    own = (short,) if 1 < short < longer[0] / 2 else ()
    values = Fill(*own)(values)
    found = tuple(each for each in longer if _pvalue(values, each, max(own, default=2)) < _LEVEL)
    return own + found if found else ()


def is_steady(y: Any, periods: tuple[float, ...]) -> bool:
    """Whether the series, less these seasons, may well be stationary about a line."""
    adjusted = Deseasonalize(periods).then(Fill())(one_series(observed(y), with_gaps=True))
    # Lags enough for a root of 0.9, since a series with a long season is long.
    found = KPSS(trend="ct", lags=math.isqrt(len(y)), level=0.01)(adjusted)
    return not found["reject"][0]


def season_names(periods: tuple[float, ...], unit: str) -> str:
    """Such as "a weekly and a yearly season", for a series whose step is `unit`."""
    in_days = {"day": 1, "trading day": 1.45, "week": 7, "hour": 1 / 24}.get(unit)
    if in_days is None:
        return f"seasons of {joined([f'{each:g}' for each in periods])} steps"
    days = (each * in_days for each in periods)
    names = ["a daily" if each < 2 else "a weekly" if each < 30 else "a yearly" for each in days]
    return f"{joined(names)} season"


def _candidates(y: Any, period: int | None) -> tuple[int, list[float]]:
    """The series' own period, and the longer ones that its calendar suggests."""
    short, index = period_of(y, period), labels_of(y)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 3:
        return short, _LONGER.get(short, [])
    spacing = spacing_of(index)
    if period is None and "period" not in y.attrs:
        short = spacing.period
    if short == 1 or (spacing.steps != 1).any() or spacing.opening_times is not None:
        return short, []
    if spacing.unit == "trading day":  # holidays leave about 252 of a year's 261 weekdays
        days = (index[-1] - index[0]).days
        return short, [round(YEAR * (len(index) - 1) / days, 2)]
    if spacing.unit == "step" and spacing.period > 1:
        return short, [7 * spacing.period]
    return short, _LONGER.get(spacing.period, [])


def _pvalue(y: Floats, period: float, shorter: float) -> float:
    """The least p-value, over `_HARMONICS`, of there being no season of this period.

    Each is that of an F test in a regression on a line and waves, after a cosine transform, which
    leaves noise nearly uncorrelated. Only slow cosines are used, so a `shorter` season drops out.
    """
    block = math.ceil(period / _MOST_POINTS)
    slow = y[len(y) % block :].reshape(-1, block).mean(axis=1)
    n, highest = len(slow), period / shorter - 0.5
    frequency = np.arange(n) / (2 * n) * period / block
    counts = [min(count, int(highest)) for count in _HARMONICS]
    angles = 2 * np.pi * block / period * np.outer(np.arange(n), np.arange(1, max(counts) + 1))
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(n, -1)
    columns = np.column_stack([(slow - slow.mean()) / np.ptp(y), np.arange(n) / n, waves])
    cosines = scipy.fft.dct(columns, axis=0, norm="ortho")
    pvalues = []
    for count in counts:
        band = (frequency >= _BAND[0]) & (frequency <= min(max(_BAND[1], count + 0.5), highest))
        pvalues.append(_f_test(cosines[band, : 2 + 2 * count], frequency[band]))
    return min(pvalues)


def _f_test(cosines: Floats, frequency: Floats) -> float:
    """The largest p-value under any plausible noise. The columns are y, time and the waves."""
    tested, freedom = cosines.shape[1] - 2, len(cosines) - cosines.shape[1] + 1
    # From white noise to a walk with persistent steps, alone or under white noise.
    shapes = itertools.product((0, 1, 3), (1, 2), (0, 0.1, 1))
    spectra = [((1 + knee**2) / (frequency**2 + knee**2)) ** d + white for knee, d, white in shapes]
    variances = np.array([np.ones(len(frequency)), *spectra])
    columns = np.roll(cosines, -1, axis=1)
    # Not by BLAS, whose threads cost far more than these small sums on a busy machine.
    products = np.array([np.einsum("fi,fj->ij", columns / v[:, None], columns) for v in variances])
    ridge = _ROUNDING * (np.diagonal(products, axis1=1, axis2=2) + _ROUNDING)  # for an exact fit
    factors = np.linalg.cholesky(products + ridge[:, None] * np.eye(tested + 2))
    diagonal = np.square(np.diagonal(factors, axis1=1, axis2=2))
    explained, left = np.square(factors[:, -1, 1:-1]).sum(axis=1), diagonal[:, -1]
    logs = np.log(variances).sum(axis=1) + np.log(diagonal[:, :-1]).sum(axis=1)
    restricted_loglik = -(logs + freedom * np.log(left)) / 2
    plausible = restricted_loglik >= restricted_loglik.max() - _PLAUSIBLE
    ratio = (explained / tested / (left / freedom))[plausible].min()
    return float(scipy.special.fdtrc(tested, freedom, ratio))
