"""A test for a linear trend that averages over models of the noise."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from simstudy import compiled
from simstudy.core import options
from simstudy.core.arrays import Floats, Outputs
from simstudy.core.errors import UnusableSeriesError
from simstudy.methods.failures import require_length, worked
from simstudy.methods.hypothesis.base import HypothesisTest
from simstudy.methods.hypothesis.trend.mixture import (
    areas_beyond_zero,
    posterior,
    quantile,
    smaller_side,
)
from simstudy.methods.hypothesis.trend.noise import kalman_gains, regress
from simstudy.methods.hypothesis.trend.nulls import (
    NOISES,
    PERSISTENT,
    STATIONARY,
    WALKS,
    calibrated,
    critical_score,
    log_priors,
)
from simstudy.methods.hypothesis.trend.portable import normal_score
from simstudy.methods.hypothesis.trend.seasons import pattern_movement, without_pattern
from simstudy.methods.missing import too_few_observed

MIN_POINTS = 5
# Longer series are averaged in blocks. Short-run dynamics, which no family of models could all
# hold, then fade, and little that bears on the slope is lost.
MOST_POINTS = 200
# The next two were tuned by simulation, to keep the size under seasonal AR steps and walks.
_MOVING_PATTERN = 1.5  # the `pattern_movement` above which a fixed pattern is not trusted
_MOST_WIDENING = 2.5  # of the standard errors, for a moving pattern in three or four cycles
_VERDICTS = np.array([None, "none", "moved", "trend", "clear trend"])
_FOUND = ("score", "stationary", "pvalue", "persistent", "slope", "lower", "upper")


@dataclass(frozen=True, kw_only=True)
class TrendTest(HypothesisTest):
    """Is there a trend, when the noise may be stationary, a walk, or anything between?

    The null hypothesis is a slope (or drift) of zero. The slope is estimated by generalised least
    squares under many models of the noise, and the t distributions that result are averaged, with
    weights from each model's restricted likelihood. The p-value and the interval are both read
    from that average, so the test rejects just when the interval leaves out zero. Missing values
    are allowed for. The procedure is simstudy's own, and is calibrated by simulation.

    Parameters
    ----------
    period : int
        The points in a seasonal cycle, of which two are needed. A fixed pattern is removed. If
        the pattern is found to move, the test is made on the means of whole cycles, or, with fewer
        than five, the standard errors are widened.
    movement : float, optional
        Takes the place of the output `movement`, so that every series is tested in the same way.
        With 0 the pattern is taken as fixed, and with 2 or more as moving.
    level : float
        The level of the test. The interval's confidence is 1 - level.

    Returns
    -------
    statistic, pvalue : float
        Against noise that is stationary, a walk, or a walk whose steps have a short memory. The
        p-value is two-sided, and the statistic is its normal score, with the slope's sign.
    reject : bool
    slope, slope_lower, slope_upper : float
        The underlying change in one step, and its interval.
    pvalue_stationary : float
        Against stationary noise alone. It is never above `pvalue`.
    pvalue_persistent : float
        Against steps that may persist for most of the series too. It weights the models in its
        own way, so where the steps clearly do not persist it may be a little below `pvalue`.
    verdict : str
        `"clear trend"` if `reject` holds and `pvalue_persistent` is below the level too; else
        `"trend"` if `reject` holds; else `"moved"` if `pvalue_stationary` is below the level; else
        `"none"`.
    movement : float
        The evidence that the seasonal pattern moves, which is about standard normal if it does not.

    References
    ----------
    Wallace, D. L. (1959). Bounds on normal approximations to Student's and the chi-square
    distributions. Annals of Mathematical Statistics 30, 1121-1130.

    Examples
    --------
    >>> import numpy as np
    >>> from simstudy import methods
    >>> walk = np.random.default_rng(1).normal(size=120).cumsum()
    >>> methods.TrendTest()(walk)["reject"]
    False
    >>> found = methods.TrendTest()(walk + 0.5 * np.arange(120))
    >>> found["verdict"]
    'clear trend'
    >>> [round(found[name], 2) for name in ("slope_lower", "slope", "slope_upper")]
    [0.36, 0.43, 0.52]
    """

    tail = "both"
    null_differences = 1
    takes_gaps = True

    period: int = 1
    movement: float | None = None

    def check_options(self) -> None:
        super().check_options()
        options.whole_number("period", self.period, 1)
        if self.movement is not None:
            options.number("movement", self.movement)

    def compute(self, rows: Floats) -> Outputs:
        (count, n), period = rows.shape, int(self.period)
        purpose = f"TrendTest with period {period}" if period > 1 else "TrendTest"
        needed = max(2 * period, period - 1 + MIN_POINTS)
        require_length(rows, needed, purpose)
        failure, seen = too_few_observed(rows, needed, purpose), ~np.isnan(rows)
        unit = np.ldexp(1.0, np.frexp(np.fmax.reduce(np.abs(rows), axis=1))[1] - 1)
        rows = rows / unit[:, None]
        # A row's plan is where it starts and ends, and the points that must be averaged together.
        plans = np.array([seen.argmax(axis=1), n - seen[:, ::-1].argmax(axis=1), [1] * count]).T
        # The share of the degrees of freedom that a season leaves, and a factor for the errors.
        allowances, movement = np.ones((count, 2)), np.zeros(count)
        if period > 1:
            rows, observed = without_pattern(rows, period), seen.sum(axis=1)
            movement += pattern_movement(rows, period) if self.movement is None else self.movement
            few = observed < MIN_POINTS * period
            by_cycles = ~few & (movement > _MOVING_PATTERN)
            plans[by_cycles, 2] = period
            allowances[:, 0] -= ~by_cycles * (period - 1) / np.maximum(observed - 2, period)
            allowances[few, 1] = np.clip(0.5 + movement[few], 1, _MOST_WIDENING)

        found, usable = np.full((len(_FOUND), count), np.nan), worked(failure)
        for start, end, cycle in {*map(tuple, plans[usable].tolist())}:
            alike = usable & (plans == (start, end, cycle)).all(axis=1)
            width = cycle * math.ceil((end - start) // cycle / MOST_POINTS)
            start += (end - start) % width
            batch = *_block_means(rows[alike, start:end], width), allowances[alike]
            points = batch[0].shape[1]
            priors = log_priors(points, cycle > 1)
            own = _average.on_batch(batch, self.level, width, *NOISES, _complete(points), priors)
            failure[alike] = own["failure"]
            if "slope" in own:
                found[:, alike] = [own[name] for name in _FOUND]
        score, stationary, pvalue, persistent = found[:4]
        (slope, lower, upper), reject = found[4:] * unit, pvalue < self.level
        # At a level within rounding of the p-value, a bound could fall on the wrong side of zero.
        least = np.finfo(float).tiny
        lower = np.where(reject & (score > 0), np.maximum(lower, least), np.minimum(lower, 0))
        upper = np.where(reject & (score < 0), np.minimum(upper, -least), np.maximum(upper, 0))
        grades = [pvalue >= 0, stationary < self.level, reject, reject & (persistent < self.level)]
        return self.decide(score, pvalue, slope=slope, slope_lower=lower, slope_upper=upper) | {
            "pvalue_stationary": stationary,
            "pvalue_persistent": persistent,
            "verdict": _VERDICTS[np.sum(grades, axis=0)],
            "movement": movement,
            "failure": failure,
        }


def _block_means(rows: Floats, width: int) -> tuple[Floats, Floats]:
    """The mean of each block's observed points, and their mean time, counted in blocks."""
    blocks = rows.reshape(len(rows), -1, width)
    means = blocks.mean(axis=2)
    times = np.arange(means.shape[1]) + 0 * means
    if width > 1 and (gaps := np.isnan(means)).any():
        seen, offsets = ~np.isnan(blocks[gaps]), (np.arange(width) - (width - 1) / 2) / width
        with np.errstate(invalid="ignore"):  # a block with no point stays missing
            means[gaps] = np.nansum(blocks[gaps], axis=1) / seen.sum(axis=1)
            times[gaps] = gaps.nonzero()[1] + (seen * offsets).sum(axis=1) / seen.sum(axis=1)
    return means, times


@functools.lru_cache(maxsize=32)
def _complete(points: int) -> tuple[Floats, Floats, Floats]:
    return kalman_gains(np.arange(float(points)), *NOISES)


@compiled
def _average(
    data: tuple[Floats, Floats, Floats],
    level: float,
    width: int,
    phi: Floats,
    theta: Floats,
    white: Floats,
    complete: tuple[Floats, Floats, Floats],
    log_prior: Floats,
) -> dict[str, float]:
    """Each null's p-value, and the slope with its bounds under the default null."""
    y, times, (share, widening) = data
    points = first = regular = 0
    for t in range(len(y) - 1, -1, -1):
        if not np.isnan(y[t]):
            points, first, regular = points + 1, t, regular + (times[t] == t)
    if points < MIN_POINTS:
        raise UnusableSeriesError("too many values are missing: the rest lie in too few stretches")
    filtered = complete if regular == len(y) else kalman_gains(times[first:], phi, theta, white)
    df = share * (points - 2)
    slope, error, _, loglik = regress(y[first:], times[first:], phi, filtered, df, share)
    slope, error = slope / width, error * widening / width
    beyond = areas_beyond_zero(slope, error, df)
    weights = posterior(log_prior[WALKS], loglik)
    area = smaller_side(weights, slope, beyond)
    sign = math.copysign(1, area)  # a falling series is turned over, to get just the opposite slope
    pvalue, critical = calibrated(area, points), critical_score(level, points)
    stationary = smaller_side(posterior(log_prior[STATIONARY], loglik), slope, beyond)
    persistent = smaller_side(posterior(log_prior[PERSISTENT], loglik), slope, beyond)
    return {
        "score": sign * normal_score(pvalue / 2),
        # Whatever rules out the default null rules out the stationary one, which is part of it.
        "stationary": min(calibrated(stationary, points), pvalue),
        "pvalue": pvalue,
        "persistent": calibrated(persistent, points),
        "slope": quantile(weights, slope, error, df, 0.0, sign),
        "lower": quantile(weights, slope, error, df, critical, 1.0),
        "upper": quantile(weights, slope, error, df, critical, -1.0),
    }
