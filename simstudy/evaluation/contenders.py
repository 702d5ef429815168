"""Which forecasters a backtest cannot tell from the best, given that its folds overlap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.evaluation.scores import Score, as_loss
from simstudy.evaluation.trials import Trial

LEVEL = 0.05
_FEWEST_FOLDS = 3
_FEWEST_INDEPENDENT = 1.5  # folds that are worth fewer than this reject far too often
_FAVOURITES_SHARE = 0.75
_GOLDEN = (5**0.5 - 1) / 2
_ROUNDING = 1e-9  # a relative difference below this is none


def unmet_surprise(rows: Floats, trials: Sequence[Trial], period: int) -> Floats:
    """How much more surprising each series is as a whole than at the test points, as a deviation.

    Twenty points of a series of rare events may hold none, and then favour whichever forecaster
    ignores them. It is judged by changes, over one step or one period, whichever shows less, and by
    the share of them that no forecaster foresaw.
    """
    position, variable = trials[0].position, trials[0].outcomes.variable
    least = np.fmin.reduce([trial.outcomes.score("mse") for trial in trials])[:, None]
    lacking = []
    for lag in {1, period if period <= position.max() else 1}:
        changes = rows[:, lag:] - rows[:, :-lag]
        tested = changes[:, np.unique(position[position >= lag]) - lag]
        # A change holds two surprises. With several series, each has its own variance.
        whole, met = (_variance(part).reshape(len(rows), -1) / 2 for part in (changes, tested))
        unforeseen = np.where(met > least, least / np.where(met > 0, met, 1), 1)
        lacking.append(np.maximum(whole - met, 0) * unforeseen)
    return np.sqrt(np.min(lacking, axis=0))[:, variable]


def _variance(changes: Floats) -> Floats:
    count = np.maximum((~np.isnan(changes)).sum(axis=1), 1)
    centred = changes - (np.nansum(changes, axis=1) / count)[:, None]
    return np.nansum(centred**2, axis=1) / count


def fold_losses(trial: Trial, score: Score, unmet: Floats) -> Floats:
    """Each fold's share of the overall loss, and how far the `unmet` surprises would move it.

    The shape is (2, rows, folds).
    """

    def losses(actual: Floats) -> Floats:
        loss = as_loss(score, replace(trial.outcomes, actual=actual).score_by(score, trial.fold))
        return loss**2 if score in ("rmse", "rmsse") else loss  # it is the squares that add up

    actual = trial.outcomes.actual
    if callable(score):  # which may not accept values that the series cannot take
        return np.stack([found := losses(actual), np.zeros_like(found)])
    # Signs that are as good as random, but the same in every race.
    surprise = unmet * np.where(np.arange(actual.shape[1]) ** 2 * _GOLDEN % 1 < 0.5, 1, -1)
    moved = (losses(actual + surprise) - losses(actual - surprise)) / 2
    return np.stack([losses(actual), np.nan_to_num(moved)])


def pvalues(
    losses: Floats, by_fold: Floats, moved: Floats, overlap: "Overlap", favourite: Booleans
) -> Floats:
    """For each forecaster, the p-value of the hypothesis that it is the best; NaN if not ranked.

    `by_fold` and `moved` are from `fold_losses`, with shape (forecasters, folds). Each forecaster
    meets every other whose overall loss is lower in a one-sided t test of their mean losses, and
    Bonferroni's rule shares the level among its rivals. So the set above `LEVEL` is a confidence
    set for the best forecaster. A `favourite`, named before the race, gets most of the level, as
    few folds leave little power to spare.
    """
    members = np.flatnonzero(np.isfinite(losses))
    found = np.where(np.isfinite(losses), 1.0, np.nan)
    folds = np.flatnonzero(np.isfinite(by_fold[members]).all(axis=0))
    if len(folds) < _FEWEST_FOLDS or len(members) < 2:
        return found
    inflation, freedom = overlap.allowance(folds)
    by_fold, moved = by_fold[:, folds], moved[:, folds]
    for member in members:
        rivals = members[members != member]
        pairs = np.array([np.full(len(rivals), member), rivals])
        plain, t = _t_ratios(by_fold[pairs], moved[pairs], inflation)
        if favourite[member]:  # a few folds measure skewness too roughly for that to unseat it
            t = np.minimum(plain, t)
        adjusted = scipy.special.stdtr(freedom, -t) / _shares(favourite[rivals])
        found[member] = adjusted.min(where=losses[rivals] < losses[member], initial=1)
    return found


def _t_ratios(losses: Floats, moved: Floats, inflation: float) -> tuple[Floats, Floats]:
    """Of the log ratio of two mean losses, by the delta method. The shapes are (2, pairs, folds).

    Between near equals that is the paired t test. A poor forecaster's few huge losses swell the
    variance of a plain difference, and would hide its defeat. The second result is Hall's
    transformation of the first, which takes out its skewness.
    """
    size = np.abs(losses).mean(axis=(0, 2), keepdims=True)
    losses, moved = (part / np.where(size > 0, size, 1) for part in (losses, moved))
    # Adding the same to both changes no hypothesis, and keeps a lucky loss of 0 from deciding.
    unseen = np.sqrt(np.square(moved[0] - moved[1]).mean(axis=1, keepdims=True))
    losses = losses - np.minimum(losses.min(axis=(0, 2), keepdims=True), 0) + unseen + _ROUNDING
    means = losses.mean(axis=2, keepdims=True)
    gaps, lacking = (np.subtract(*(part / means)) for part in (losses, moved))
    variance = np.square(gaps).mean(axis=1) + np.square(lacking).mean(axis=1) + _ROUNDING**2
    t = np.log(means[0, :, 0] / means[1, :, 0]) / np.sqrt(inflation * variance)
    skewness = (gaps**3).mean(axis=1) / variance**1.5 * np.sqrt(min(inflation, 1))
    return t, t + skewness * (2 * t**2 + 1) / 6 + skewness**2 * t**3 / 27


def _shares(favourite: Booleans) -> Floats:
    count = len(favourite)
    if count == 1 or not favourite.any():
        return np.full(count, 1 / count)
    return np.where(favourite, _FAVOURITES_SHARE, (1 - _FAVOURITES_SHARE) / (count - 1))


class Overlap:
    """The correlation of two folds' losses, taken as the share of their shocks that are common.

    A fold's errors come from what happens after its origin, up to its last test point. A few
    overlapping folds are far too little to estimate this from.
    """

    def __init__(self, trial: Trial) -> None:
        origin = trial.position - trial.h
        furthest = np.append((np.diff(origin) != 0) | (np.diff(trial.fold) != 0), True)
        spans = zip(origin[furthest], trial.position[furthest], strict=True)
        points = np.concatenate([np.arange(first, last) for first, last in spans])
        folds = np.repeat(trial.fold[furthest] - 1, trial.h[furthest])
        covers = (scipy.sparse.csr_array((np.ones(len(points)), (folds, points))) > 0).astype(float)
        covers = scipy.sparse.diags_array(1 / np.sqrt(covers.sum(axis=1))) @ covers
        self.correlation = (covers @ covers.T).tocsr()

    def allowance(self, folds: Integers) -> tuple[float, float]:
        """From these folds' variance to that of their mean, and Satterthwaite's degrees of freedom.

        With R the correlations and M the centring matrix, the sum of squares about the mean has the
        expectation tr(MR) and the variance 2 tr(MRMR). Without overlap this is the paired t test.
        """
        count, R = len(folds), self.correlation
        if count < R.shape[0]:
            R = R[folds][:, folds]
        sums = R.sum(axis=1)
        mean = sums.sum() / count**2
        if mean > 1 / _FEWEST_INDEPENDENT:
            return np.inf, 1
        squares = np.square(R.data).sum() - 2 * np.square(sums).sum() / count + (count * mean) ** 2
        return mean / (1 - mean), (count * (1 - mean)) ** 2 / squares
