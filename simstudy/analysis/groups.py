"""Estimates and their Monte Carlo errors, for all the cells of a block at once."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Booleans, Floats, Integers

Z = 1.959963984540054
"""Every Monte Carlo interval has a level of 95%."""
_MOST_SORTED = 10_000_000
_BANDS = 200


class Estimate(NamedTuple):
    """Each field has a value for each group."""

    estimate: Floats
    mcse: Floats
    lower: Floats
    upper: Floats
    replicates: Integers


@dataclass(frozen=True)
class Groups:
    """Runs of adjacent rows, a run for each cell. A run may be empty."""

    cells: Integers
    sizes: Integers

    @classmethod
    def of(cls, cell: Integers) -> "Groups":
        starts = np.r_[np.zeros(min(len(cell), 1), int), np.flatnonzero(cell[1:] != cell[:-1]) + 1]
        return cls(cell[starts], np.diff(starts, append=len(cell)))

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @classmethod
    def joining(cls, cells: Integers, runs: list[Floats]) -> tuple["Groups", Floats]:
        """The groups and values of these runs, end to end."""
        return cls(cells, np.array(list(map(len, runs)), np.int64)), np.concatenate([[], *runs])

    def slices(self) -> list[slice]:
        return list(map(slice, self.starts.tolist(), np.cumsum(self.sizes).tolist()))

    def repeat(self, values: np.ndarray) -> np.ndarray:
        """A value for each row, from a value for each group."""
        return np.repeat(values, self.sizes)

    def sum(self, values: np.ndarray) -> Floats:
        totals = np.zeros(len(self.cells))
        filled = self.sizes > 0
        totals[filled] = np.add.reduceat(values, self.starts[filled], dtype=float)
        return totals

    def keep(self, rows: Booleans) -> "Groups":
        return Groups(self.cells, self.sum(rows).astype(np.int64))

    def present(self, values: Floats) -> tuple["Groups", Floats]:
        """The groups and values without the rows whose value is missing."""
        rows = ~np.isnan(values)
        return (self, values) if rows.all() else (self.keep(rows), values[rows])

    def means(self, values: Floats) -> Floats:
        """Each group's mean of the values that are not missing."""
        groups, values = self.present(values)
        return groups.sum(values) / groups.sizes

    def deviations(self, values: Floats) -> tuple[Floats, Floats]:
        """Each group's mean, and each row's distance from it."""
        means = self.sum(values) / self.sizes
        return means, values - self.repeat(means)


def student(estimate: Floats, mcse: Floats, replicates: Integers) -> Estimate:
    """An estimate with Student's interval around it."""
    from scipy.special import stdtrit

    sizes, position = np.unique(replicates, return_inverse=True)
    margin = stdtrit(sizes - 1.0, 0.975)[position] * mcse
    return Estimate(estimate, mcse, estimate - margin, estimate + margin, replicates)


def proportion(count: Floats, replicates: np.ndarray) -> Estimate:
    """A binomial proportion, with Wilson's interval."""
    p = count / replicates
    centre = (count + Z**2 / 2) / (replicates + Z**2)
    margin = Z * np.sqrt(count * (1 - p) + Z**2 / 4) / (replicates + Z**2)
    lower = np.where(p == 0, 0, centre - margin)
    upper = np.where(p == 1, 1, centre + margin)
    return Estimate(p, np.sqrt(p * (1 - p) / replicates), lower, upper, replicates)


def widened(found: Estimate, variance: Floats, least: float = 0) -> Estimate:
    """A proportion, or from `least=-1` a difference of two, with a further source of error."""
    if not np.any(variance):
        return found

    def joined(error: Floats, times: float) -> Floats:
        return np.sqrt(np.maximum(error**2 + times**2 * variance, 0))

    return found._replace(
        mcse=joined(found.mcse, 1),
        lower=np.maximum(found.estimate - joined(found.estimate - found.lower, Z), least),
        upper=np.minimum(found.estimate + joined(found.upper - found.estimate, Z), 1),
    )


def rate(groups: Groups, events: Floats) -> Estimate:
    groups, events = groups.present(events)
    return proportion(groups.sum(events), groups.sizes)


def mean(groups: Groups, values: Floats) -> Estimate:
    groups, values = groups.present(values)
    n = groups.sizes
    means, deviations = groups.deviations(values)
    return student(means, np.sqrt(groups.sum(deviations**2) / (n - 1) / n), n)


def root_mean(groups: Groups, squares: Floats) -> Estimate:
    """The square root of a mean, with its error by the delta method."""
    square = mean(groups, squares)
    root = np.sqrt(square.estimate)
    mcse = np.where(square.mcse == 0, 0, square.mcse / (2 * root))
    lower = np.sqrt(np.maximum(square.lower, 0))
    return Estimate(root, mcse, lower, np.sqrt(square.upper), square.replicates)


def standard_deviation(groups: Groups, values: Floats) -> Estimate:
    """Its error comes from the fourth moment, and so holds for values that are not normal."""
    groups, values = groups.present(values)
    n = groups.sizes
    squares = groups.deviations(values)[1] ** 2
    variance = np.where(n > 1, groups.sum(squares) / (n - 1), np.nan)
    fourth = groups.sum((squares / groups.repeat(variance)) ** 2) / n  # scaled, lest it overflow
    relative = np.sqrt((fourth - (n - 3) / (n - 1)) / n) / 2
    mcse = np.where(variance == 0, 0, np.sqrt(variance) * relative)
    found = student(np.sqrt(variance), mcse, n)
    return found._replace(lower=np.maximum(found.lower, 0))


def correlation(groups: Groups, first: Floats, second: Floats) -> Floats:
    """In each group, over the rows that have both values. It is 0 where either is constant."""
    if not (both := ~(np.isnan(first) | np.isnan(second))).all():
        groups, first, second = groups.keep(both), first[both], second[both]
    a, b = (groups.deviations(values)[1] for values in (first, second))
    found = groups.sum(a * b) / np.sqrt(groups.sum(a**2)) / np.sqrt(groups.sum(b**2))
    return np.nan_to_num(found).clip(-1, 1)


def paired_rates(groups: Groups, differences: Floats) -> Estimate:
    """A mean of -1s, 0s and 1s, with the interval of Bonett and Price (2012), which never has
    zero width."""
    found = mean(groups, differences)
    n = found.replicates + 2
    gains = (groups.sum(differences == 1) + 1) / n
    losses = (groups.sum(differences == -1) + 1) / n
    centre = np.where(n > 2, gains - losses, np.nan)
    margin = Z * np.sqrt((gains + losses - centre**2) / n)
    return found._replace(
        lower=np.clip(centre - margin, -1, found.estimate),
        upper=np.clip(centre + margin, found.estimate, 1),
    )


def quantiles(groups: Groups, values: Floats, probabilities: list[float]) -> list[Estimate]:
    """Sample quantiles as NumPy's. Errors and intervals come from neighbouring order statistics,
    and are missing where the sample does not reach far enough into the tail."""
    from scipy.special import bdtrik, ndtr, ndtri

    n, ranked = _ranked(groups, values)

    def at(rank: np.ndarray) -> Floats:
        inside = (rank >= 0) & (rank <= n - 1)
        below, above = (
            ranked(np.where(inside, f(rank), -1).astype(int)) for f in (np.floor, np.ceil)
        )
        return np.where(below == above, below, below + rank % 1 * (above - below))

    found = []
    sizes, position = np.unique(n, return_inverse=True)
    for p in probabilities:
        # Against normal scores a quantile function is nearly straight, even in the tails.
        score = ndtri(p)
        error = np.sqrt(p * (1 - p) / n * 2 * np.pi) * np.exp(score**2 / 2)
        reach = np.minimum(Z * error, 0.5)
        rise = at(ndtr(score + reach) * (n - 1)) - at(ndtr(score - reach) * (n - 1))
        mcse = np.where(n * min(p, 1 - p) > 2.999, rise / (2 * reach) * error, np.nan)
        # How many values may lie beyond each end of an interval that holds the quantile.
        below, above = (
            np.where((1 - side) ** sizes <= 0.025, np.floor(bdtrik(0.025, sizes, side)), -1)
            for side in (p, 1 - p)
        )
        lower, upper = at(below[position]), at(n - 1 - above[position])
        found.append(Estimate(at(p * (n - 1)), mcse, lower, upper, n))
    return found


def _ranked(groups: Groups, values: Floats) -> tuple[Integers, Callable[[Integers], Floats]]:
    """How many values each group has, and a function for each one's value of a given rank, which
    is NaN for a rank of -1."""
    if len(groups.cells) == 1 and len(values) > _MOST_SORTED:
        return _ranked_in_bands(values)
    groups, values = groups.present(values)
    values, starts = np.append(values, np.nan), groups.starts
    for rows in groups.slices():
        values[rows].sort()
    return groups.sizes, lambda rank: values[np.where(rank < 0, -1, starts + rank)]


def _ranked_in_bands(values: Floats) -> tuple[Integers, Callable[[Integers], Floats]]:
    """The same for one huge group, without a copy of it: only a narrow band is ever sorted."""
    pieces = np.array_split(values, _BANDS)
    sample = np.random.default_rng(0).choice(values, _BANDS)
    sample = sample[np.isfinite(sample)]
    # Each sampled value has a band of its own, lest many ties make a band wide. NaN sorts last.
    edges = np.sort(np.r_[-np.inf, sample, np.nextafter(sample, np.inf), np.inf, np.nan])
    under = np.sum([np.sort(piece).searchsorted(edges) for piece in pieces], axis=0)

    @functools.lru_cache(maxsize=4)
    def band(number: int) -> Floats:
        low, high = edges[number : number + 2]
        return np.sort(np.concatenate([p[(p >= low) & ~(p >= high)] for p in pieces]))

    def ranked(rank: Integers) -> Floats:
        if rank[0] < 0:
            return np.array([np.nan])
        number = int(under.searchsorted(rank[0], side="right")) - 1
        if edges[number + 1] == np.nextafter(edges[number], np.inf):
            return edges[[number]]
        return band(number)[rank - under[number]]

    return under[-1:], ranked
