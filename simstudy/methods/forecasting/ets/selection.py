"""Fitting every candidate form to every row, and choosing by AICc."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.methods.forecasting.ets.fits import ETSFits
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
from simstudy.numerics.ets.equations import MULTIPLICATIVE, SEASON_CODES
from simstudy.numerics.ets.forms import Form
from simstudy.numerics.ets.paths import Models, filter_rows

Optimiser = Callable[[Problem], tuple[Floats, Floats]]
"""Gives the deviance and the point that it reaches for each row and form."""

ROUNDING = 1e-14
"""Errors below this share of the largest value are rounding: all such fits are equally good."""
SPREAD = 2.0**24
LARGEST = 1e100
"""Beyond this magnitude, or below its inverse, squared errors could leave the range of floats."""


class Traits(NamedTuple):
    """The candidate forms as arrays, and the run of them that has each kind of season."""

    relative: Booleans
    trends: Integers
    seasonality: Integers
    parameters: Integers
    groups: list[slice]


def fit_best(rows: Floats, forms: tuple[Form, ...], period: int, optimise: Optimiser) -> ETSFits:
    count, n = rows.shape
    traits = _traits(forms, period)
    penalties = 2 * n * traits.parameters / (n - 1 - traits.parameters)
    deviances, points = _fit_all(rows, traits, penalties, period, optimise)
    chosen = (deviances + penalties).argmin(axis=1)
    winners = np.arange(count), chosen
    deviance, point = deviances[winners], points[winners]

    failure = np.full(count, None, dtype=object)
    for row in np.flatnonzero(deviance >= INVALID):
        failure[row], point[row] = _why_not(rows[row], forms), np.nan
    initial = _as_models(point, traits.relative[chosen], traits.seasonality[chosen])
    fitted, final = filter_rows(initial, rows)
    errors = rows - fitted
    np.divide(errors, fitted, out=errors, where=initial.relative[:, None])
    variance = np.square(errors, out=errors).sum(axis=1) / (n + 1 - traits.parameters[chosen])
    loglik = -0.5 * (deviance + n * (math.log(2 * math.pi / n) + 1))
    return ETSFits(
        rows=rows,
        forms=[forms[position] for position in chosen.tolist()],
        initial=initial,
        loglik=loglik,
        aicc=penalties[chosen] - 2 * loglik,
        sigma=np.sqrt(variance),
        failure=failure,
        fitted=fitted,
        final=final,
    )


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
    rows: Floats, traits: Traits, penalties: Floats, period: int, optimise: Optimiser
) -> tuple[Floats, Floats]:
    """The deviance and the point of each row and form."""
    n, lowest = rows.shape[1], rows.min(axis=1)
    magnitude = np.maximum(rows.max(axis=1), -lowest)
    magnitude[magnitude == 0] = 1
    in_range = (magnitude <= LARGEST) & (magnitude >= 1 / LARGEST)
    # Relative errors are judged against the small values too, if those are far smaller.
    scale = np.where(lowest > 0, np.minimum(magnitude / SPREAD, lowest) * SPREAD, magnitude)
    perfect = n * (math.log(n * ROUNDING**2) + 2 * np.log(scale))
    wanted = in_range[:, None] & ((lowest > 0)[:, None] | ~traits.relative)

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
            penalties=penalties[group],
            seasonality=seasonality,
            period=period if seasonality else 1,
        )
        if problem.wanted.any():
            reached, found = optimise(problem)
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
    if y.min() <= 0 and all(form.needs_positive_data for form in forms):
        position = int((y <= 0).argmax())
        return (
            f"a multiplicative model needs positive data, and the series has {y[position]:g} "
            f"at position {position} (counting from 0)"
        )
    if not 1 / LARGEST <= (magnitude := abs(y).max()) <= LARGEST:
        return (
            f"the series' largest magnitude is {magnitude:.3g}: "
            f"rescale it to lie between {1 / LARGEST:g} and {LARGEST:g}"
        )
    if all(form.needs_positive_data for form in forms):
        return "the search found no multiplicative model whose one-step forecasts are all positive"
    return "the search found no admissible parameters with a finite likelihood"
