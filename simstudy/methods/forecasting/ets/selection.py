"""Fitting every candidate form to every row, and choosing by an information criterion."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.methods.forecasting.ets.fits import CRITERIA, ETSFits
from simstudy.methods.forecasting.ets.gaps import run_over
from simstudy.methods.forecasting.ets.likelihood import (
    ALPHA,
    BETA,
    GAMMA,
    INVALID,
    LEVEL,
    PHI,
    SEASON,
    SLOPE,
    TREND_CODES,
    Problem,
)
from simstudy.methods.forecasting.spans import spans
from simstudy.methods.missing import too_few_observed
from simstudy.numerics.compiling import kernel
from simstudy.numerics.elementary import LOG_2_PI, log
from simstudy.numerics.ets.equations import MULTIPLICATIVE, SEASON_CODES
from simstudy.numerics.ets.forms import Form
from simstudy.numerics.ets.paths import Models

ROUNDING = 1e-14
"""Errors below this share of the largest value are rounding: all such fits are equally good."""
SPREAD = 2.0**24
"""Where positive values span more than this ratio, rounding is judged nearer the smallest."""
LARGEST = 1e100
"""Beyond this magnitude, or below its inverse, squared errors could leave the range of floats."""


class Optimiser(NamedTuple):
    search: Callable[
        [Problem], tuple[Floats, Floats]
    ]  # the deviance and point of each row and form
    as_in_r: bool  # a missing point is one with no error, wherever it lies


class Traits(NamedTuple):
    """The candidate forms as arrays, and the run of them that has each kind of season."""

    relative: Booleans
    trends: Integers
    seasonality: Integers
    parameters: Integers
    groups: list[slice]


class _Sizes(NamedTuple):
    """What follows from each row's number of observations."""

    observed: Integers
    n: Integers  # the points that its likelihood counts
    log_n: Floats
    penalties: Floats  # for each criterion, row and form
    small_enough: Booleans  # for each row and form, whether AICc is finite


class _Batch(NamedTuple):
    rows: Floats
    gappy: bool
    n: Integers
    log_n: Floats


def fit_best(
    rows: Floats, forms: tuple[Form, ...], period: int, optimiser: Optimiser, criterion: str
) -> ETSFits:
    """Each form must be small enough for the rows' length, and the first is the smallest."""
    (count, length), traits = rows.shape, _traits(forms, period)
    absent = np.isnan(rows)
    missing = tuple(absent.sum(axis=1).tolist()) if absent.any() else (0,) * count
    observed, n, log_n, by_criterion, small_enough = _sizes(
        forms, period, length, missing, optimiser.as_in_r
    )
    penalties, k = by_criterion[CRITERIA.index(criterion)], traits.parameters

    if any(missing):
        deviances = np.full(penalties.shape, INVALID)
        points = np.zeros((*penalties.shape, SEASON + period - 1))
        for some, span, gappy in _batches(rows, observed, small_enough[:, 0], optimiser.as_in_r):
            batch = _Batch(np.ascontiguousarray(rows[some, span]), gappy, n[some], log_n[some])
            deviances[some], points[some] = _fit_all(
                batch, traits, small_enough[some], penalties[some], period, optimiser
            )
    else:
        batch = _Batch(rows, False, n, log_n)
        deviances, points = _fit_all(batch, traits, small_enough, penalties, period, optimiser)
    chosen = (deviances + penalties).argmin(axis=1)
    winners = np.arange(count), chosen
    deviance, point = deviances[winners], points[winners]

    failure = np.full(count, None, dtype=object)
    for row in np.flatnonzero(deviance >= INVALID):
        too_few = too_few_observed(rows[row, None], k[0] + 2, str(forms[0]))[0]
        failure[row], point[row] = too_few or _why_not(rows[row], forms), np.nan
    initial = _as_models(point, traits.relative[chosen], traits.seasonality[chosen])
    fitted, final, unseen = run_over(initial, rows, optimiser.as_in_r)
    errors = rows - fitted
    np.divide(errors, fitted, out=errors, where=initial.relative[:, None])
    squares = np.square(errors, out=errors)
    if unseen is not None:
        squares = np.where(absent, 0, squares / unseen.variances)
    loglik = -0.5 * (deviance + n * (LOG_2_PI + 1 - log_n))
    return ETSFits(
        rows=rows,
        forms=[forms[position] for position in chosen.tolist()],
        initial=initial,
        loglik=loglik,
        criteria=by_criterion[:, *winners] - 2 * loglik,
        sigma=np.sqrt(squares.sum(axis=1) / np.maximum(observed + 1 - k[chosen], 1)),
        failure=failure,
        fitted=fitted,
        final=final,
        unseen=unseen,
        as_in_r=optimiser.as_in_r,
    )


@functools.lru_cache(maxsize=32)  # for one short series, this would take a tenth of the fit
def _sizes(
    forms: tuple[Form, ...], period: int, length: int, missing: tuple[int, ...], as_in_r: bool
) -> _Sizes:
    observed, k = length - np.array(missing, dtype=np.int64), _traits(forms, period).parameters
    n = np.full(len(observed), length) if as_in_r else np.maximum(observed, 1)
    log_n, spare = _logs(n.astype(float)), np.maximum(n[:, None] - 1 - k, 1)
    penalties = np.broadcast_arrays(2 * n[:, None] * k / spare, 2.0 * k, log_n[:, None] * k)
    return _Sizes(observed, n, log_n, np.array(penalties), observed[:, None] >= k + 2)


def _batches(
    rows: Floats, observed: Integers, wanted: Booleans, as_in_r: bool
) -> Iterable[tuple[Integers, slice, bool]]:
    """The rows that are fitted together, their points, and whether those have gaps."""
    whole, gappy = slice(None), observed < rows.shape[1]
    if not as_in_r:
        return spans(rows, wanted)
    kinds = [(np.flatnonzero(wanted & (gappy == kind)), whole, kind) for kind in (False, True)]
    return [kind for kind in kinds if len(kind[0])]


@kernel
def _logs(values: Floats) -> Floats:
    """Not NumPy's, whose last bit depends on the processor."""
    for i in range(len(values)):
        values[i] = log(values[i])
    return values


@functools.cache
def _traits(forms: tuple[Form, ...], period: int) -> Traits:
    sizes = [len(list(run)) for _, run in itertools.groupby(form.season for form in forms)]
    return Traits(
        np.array([form.error == "M" for form in forms]),
        np.array([TREND_CODES[form.trend] for form in forms]),
        np.array([SEASON_CODES[form.season] for form in forms]),
        np.array([form.parameter_count(period) for form in forms]),
        [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])],
    )


def _fit_all(
    batch: _Batch,
    traits: Traits,
    wanted: Booleans,
    penalties: Floats,
    period: int,
    optimiser: Optimiser,
) -> tuple[Floats, Floats]:
    """The deviance and the point of each row and form."""
    rows, lowest = batch.rows, np.fmin.reduce(batch.rows, axis=1)
    magnitude = np.maximum(np.fmax.reduce(rows, axis=1), -lowest)
    magnitude[magnitude == 0] = 1
    in_range = (magnitude <= LARGEST) & (magnitude >= 1 / LARGEST)
    # Relative errors are judged against the small values too, if those are far smaller.
    scale = np.where(lowest > 0, np.minimum(magnitude / SPREAD, lowest) * SPREAD, magnitude)
    perfect = batch.n * (batch.log_n + 2 * _logs(ROUNDING * scale))
    wanted = wanted & in_range[:, None] & ((lowest > 0)[:, None] | ~traits.relative)

    deviances = np.full(wanted.shape, INVALID)
    points = np.zeros((*wanted.shape, SEASON + period - 1))
    for group in traits.groups:
        seasonality = int(traits.seasonality[group.start])
        problem = Problem(
            rows=rows,
            perfect=perfect,
            to_win=(deviances + penalties).min(axis=1),
            wanted=wanted[:, group].copy(),
            relative=traits.relative[group],
            trends=traits.trends[group],
            penalties=penalties[:, group].copy(),
            seasonality=seasonality,
            period=period if seasonality else 1,
            seasonal=bool(traits.seasonality[-1]) or None,
            gappy=batch.gappy or None,
        )
        if problem.wanted.any():
            reached, found = optimiser.search(problem)
            deviances[:, group] = np.maximum(reached, perfect[:, None])
            points[:, group, : found.shape[2]] = found
    return deviances, points


def _as_models(point: Floats, relative: Booleans, seasonality: Integers) -> Models:
    seasons = point[:, SEASON - 1 :].copy()
    total = seasons.shape[1] * (seasonality == MULTIPLICATIVE)
    seasons[:, 0] = total - seasons[:, 1:].sum(axis=1)
    columns = point.T[[ALPHA, BETA, GAMMA, PHI, LEVEL, SLOPE]]
    alpha, beta, gamma, phi, level, slope = columns
    return Models(relative, seasonality, alpha, beta, gamma, phi, level, slope, seasons)


def _why_not(y: Floats, forms: tuple[Form, ...]) -> str:
    if np.nanmin(y) <= 0 and all(form.needs_positive_data for form in forms):
        position = int((y <= 0).argmax())
        return (
            f"a multiplicative model needs positive data, and the series has {y[position]:g} "
            f"at position {position} (counting from 0)"
        )
    if not 1 / LARGEST <= (magnitude := np.nanmax(abs(y))) <= LARGEST:
        return (
            f"the series' largest magnitude is {magnitude:.3g}: "
            f"rescale it to lie between {1 / LARGEST:g} and {LARGEST:g}"
        )
    if all(form.needs_positive_data for form in forms):
        return "the search found no multiplicative model whose one-step forecasts are all positive"
    return "the search found no admissible parameters with a finite likelihood"
