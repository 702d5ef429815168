"""Which forecasters a backtest cannot tell from the best, given that its folds overlap."""

import numpy as np
import scipy

from simstudy.core.arrays import Booleans, Floats, Integers
from simstudy.evaluation.trials import Trial

LEVEL = 0.05
_FEWEST_FOLDS = 3
_FEWEST_INDEPENDENT = 1.5  # folds that are worth fewer than this reject far too often
_FAVOURITES_SHARE = 0.75
_ROUNDING = 1e-9  # a relative difference below this is none


def pvalues(losses: Floats, fold_losses: Floats, overlap: "Overlap", favourite: Booleans) -> Floats:
    """For each forecaster, the p-value of the hypothesis that it is the best; NaN if not ranked.

    `fold_losses` has shape (forecasters, folds). Each forecaster meets every other whose overall
    loss is lower in a one-sided t test, and Bonferroni's rule shares the level among its rivals. So
    the set above `LEVEL` is a confidence set for the best forecaster. A `favourite`, named before
    the race, gets most of the level, as few folds leave little power to spare. The tests are of
    relative differences in loss, which are far nearer to normal than the losses are.
    """
    members = np.flatnonzero(np.isfinite(losses))
    found = np.where(np.isfinite(losses), 1.0, np.nan)
    folds = np.flatnonzero(np.isfinite(fold_losses[members]).all(axis=0))
    if len(folds) < _FEWEST_FOLDS or len(members) < 2:
        return found
    inflation, freedom = overlap.allowance(folds)
    for member in members:
        rivals = members[members != member]
        own, others = fold_losses[member, folds], fold_losses[np.ix_(rivals, folds)]
        size = np.abs(own) + np.abs(others)
        gaps = (own - others) / np.where(size > 0, size, 1)
        t = gaps.mean(axis=1) / np.sqrt(inflation * (gaps.var(axis=1) + _ROUNDING**2))
        adjusted = scipy.special.stdtr(freedom, -t) / _shares(favourite[rivals])
        found[member] = adjusted.min(where=losses[rivals] < losses[member], initial=1)
    return found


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
