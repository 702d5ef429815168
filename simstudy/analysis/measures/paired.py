"""Comparisons between methods that saw the same data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.groups import Estimate, Z
from simstudy.analysis.measures.base import Average, Labelled, Measure, Output
from simstudy.analysis.measures.estimators import Mean
from simstudy.analysis.measures.view import View
from simstudy.core.arrays import Booleans, Floats
from simstudy.store.block import Block, Layout

Side = tuple[View, str]
"""One method's replicates, and the name of its output."""


@dataclass(frozen=True)
class Paired(Measure):
    """Any measure of each method, set beside that of a baseline on the same replicates."""

    output: Output | Measure  # type: ignore[assignment]
    baseline: str

    @property
    def paired(self) -> Measure:
        return self.output if isinstance(self.output, Measure) else Mean(self.output)

    @property
    def baselines(self) -> list[str]:
        return [self.baseline, *self.paired.baselines]

    @property
    def output_names(self) -> list[str]:
        return self.paired.output_names

    @property
    def other_outputs(self) -> list[str]:
        return self.paired.other_outputs

    @property
    def conditions(self) -> list[str]:
        return [*super().conditions, *self.paired.conditions]

    @property
    def truths(self) -> list[Any]:
        return self.paired.truths

    @property
    def named_methods(self) -> list[str]:
        return [*super().named_methods, *self.paired.named_methods, self.baseline]

    @property
    def own_labels(self) -> Sequence[str]:
        return self.paired.own_labels

    @property
    def null_values(self) -> Mapping[str, Any]:
        return self.paired.null_values

    def null_cells(self, layout: Layout) -> dict[int, int]:
        return self.paired.null_cells(layout)

    def allows(self, method: str) -> bool:
        return method != self.baseline and super().allows(method) and self.paired.allows(method)

    def output_of(self, block: Block, method: str) -> str | None:
        return self.paired.output_of(block, method)

    def lacks(self, block: Block, method: str) -> str:
        if self.baseline not in block.methods:
            return "the baseline"
        for name, whose in ((method, ""), (self.baseline, " of the baseline")):
            if lacking := self.paired.lacks(block, name) or super().lacks(block, name):
                return lacking + whose
        return ""

    def lacks_for_where(self, block: Block, method: str) -> list[str]:
        return super().lacks_for_where(block, method) + self.paired.lacks_for_where(block, method)

    def narrowed(self, block: Block, method: str) -> Block:
        block = super().narrowed(self.paired.narrowed(block, method), method)
        ours, others = block.methods[method], {n: block.methods[n] for n in self.baselines}
        for rows in others.values():
            ours = ours.take(ours.positions_in(rows) >= 0)
        others = {name: rows.take(rows.positions_in(ours) >= 0) for name, rows in others.items()}
        return replace(block, methods=block.methods | others | {method: ours})

    def usable(self, view: View, output: str) -> Booleans:
        return self.paired.usable(self.paired.chosen(view), output)

    def estimate(self, view: View, output: str) -> Labelled:
        sides = self._sides(view, output)
        singles = self.paired.singles(*sides[1]) | self.paired.singles(*sides[0])
        for labels, single in singles.items():
            both = single.usable(*sides[0]) & single.usable(*sides[1])
            ours, theirs = ((side.only(both), name) for side, name in sides)
            for own, estimate in self.compare(single, ours, theirs):
                yield dict(labels) | own, estimate

    def compare(self, measure: Measure, ours: Side, theirs: Side) -> Labelled:
        baseline = {tuple(own.items()): found for own, found in measure.estimate(*theirs)}
        for own, first in measure.estimate(*ours):
            if (second := baseline.get(tuple(own.items()))) is None:
                continue
            covariance = np.zeros(len(first.mcse))
            if ours[0].needs_errors:
                (cells, a), (_, b) = (measure.influence(*side, own) for side in (ours, theirs))
                covariance = groups.correlation(cells, a, b)
                for side, found in ((ours, first), (theirs, second)):
                    variance = found.mcse**2 - measure.shared_variance(*side)
                    covariance *= np.sqrt(np.maximum(variance, 0))
            yield own, self.combine(ours[0], first, second, covariance)

    def combine(self, view: View, ours: Estimate, theirs: Estimate, covariance: Floats) -> Estimate:
        raise NotImplementedError

    def _sides(self, view: View, output: str) -> list[Side]:
        other = str(self.output_of(view.block, self.baseline))
        baseline = self._where(replace(view, method=self.baseline, measured=other))
        return [(self.paired.chosen(view), output), (self.paired.chosen(baseline), other)]


@dataclass(frozen=True)
class Difference(Paired):
    """A measure of each method less that of a baseline, on the replicates where both worked.

    Pairing usually makes the error much smaller than those of the two measures.

    Parameters
    ----------
    output : measure or str
        Any measure, or the name of an output, which stands for its `Mean`.
    baseline : str
        The method to compare with.
    methods, where, common
        As for `Measure`.

    Returns
    -------
    The difference, with a paired error and Student's interval, or for rates that of Bonett and
    Price. The baseline has no row, nor has a cell that it was left out of.

    References
    ----------
    Bonett, D. G. and Price, R. M. (2012). Adjusted Wald confidence interval for a difference of
    binomial proportions based on paired data. Journal of Educational and Behavioral Statistics 37,
    479-488.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": list("aaabbb"), "replicate": [0, 1, 2] * 2, "x": [1, 5, 9, 2, 7, 12]}
    >>> summary = from_table(table, measures={"more": measures.Difference("x", "a")}).summary()
    >>> summary[["method", "estimate", "mcse"]].round(3)
      method  estimate   mcse
    0      b       2.0  0.577
    """

    neutral = 0.0

    @property
    def in_percent(self) -> bool:
        return self.paired.in_percent

    def compare(self, measure: Measure, ours: Side, theirs: Side) -> Labelled:
        if not isinstance(measure, Average):
            yield from super().compare(measure, ours, theirs)
            return
        (cells, a), (_, b) = (measure.influence(*side, {}) for side in (ours, theirs))
        if not (measure.is_binary(*ours) and measure.is_binary(*theirs)):
            yield {}, groups.mean(cells, a - b)
            return
        found = groups.paired_rates(cells, measure.terms(*ours) - measure.terms(*theirs))
        # Besides their terms, rates may err through a mean or a null law that they use.
        further = np.nan_to_num(groups.mean(cells, a - b).mcse ** 2 - found.mcse**2)
        further += measure.shared_variance(*ours) + measure.shared_variance(*theirs)
        yield {}, groups.widened(found, further, least=-1)

    def combine(self, view: View, ours: Estimate, theirs: Estimate, covariance: Floats) -> Estimate:
        mcse = _error_of_difference(ours.mcse, theirs.mcse, covariance)
        found = groups.student(ours.estimate - theirs.estimate, mcse, ours.replicates)
        unseen = np.hypot(_unseen_error(ours), _unseen_error(theirs))
        return found._replace(lower=found.lower - Z * unseen, upper=found.upper + Z * unseen)


@dataclass(frozen=True)
class Ratio(Paired):
    """A measure of each method over that of a baseline, on the replicates where both worked.

    Parameters
    ----------
    output, baseline, methods, where, common
        As for `Difference`.

    Returns
    -------
    The ratio, with a paired error by the delta method, and Fieller's interval. The interval is
    missing where the baseline's value cannot be told from zero, and the figure where it is zero.

    References
    ----------
    Fieller, E. C. (1954). Some problems in interval estimation. Journal of the Royal Statistical
    Society B 16, 175-185.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": list("aaabbb"), "replicate": [0, 1, 2] * 2, "x": [1, 5, 9, 2, 7, 12]}
    >>> relative = measures.Ratio(measures.RMSE("x", truth=5), baseline="a")
    >>> summary = from_table(table, measures={"relative": relative}).summary()
    >>> summary[["method", "estimate", "mcse"]].round(3)
      method  estimate   mcse
    0      b     1.392  0.395
    """

    neutral = 1.0

    def combine(self, view: View, ours: Estimate, theirs: Estimate, covariance: Floats) -> Estimate:
        from scipy.special import stdtrit

        a, b, n = ours.estimate, theirs.estimate, ours.replicates
        view.withhold(view.groups.cells[b == 0], f"the value for {self.baseline} is zero there")
        ratio = a / b
        mcse = _error_of_difference(ours.mcse, ratio * theirs.mcse, ratio * covariance) / abs(b)
        # The ratios r at which a - r b is not significant lie between the roots of a quadratic.
        t = stdtrit(n - 1.0, 0.975)
        first, second = (t * (found.mcse + _unseen_error(found)) / b for found in (ours, theirs))
        square, middle = 1 - second**2, ratio - t**2 * covariance / b**2
        root = np.sqrt(_beyond_rounding(middle**2, square * (ratio**2 - first**2)))
        lower, upper = np.where(square > 0, [middle - root, middle + root] / square, np.nan)
        return Estimate(ratio, mcse, lower, upper, n)


def _error_of_difference(first: Floats, second: Floats, covariance: Floats) -> Floats:
    return np.sqrt(_beyond_rounding(first**2 + second**2, 2 * covariance))


def _beyond_rounding(larger: Floats, smaller: Floats) -> Floats:
    """Their difference, or 0, since a square root would make much of a rounding error."""
    return np.where(larger - smaller < 1e-14 * larger, 0, larger - smaller)


def _unseen_error(found: Estimate) -> Floats:
    """A rate of 0 or 1 has an `mcse` of 0, and only its interval shows how unsure it is."""
    return np.nan_to_num(np.where(found.mcse == 0, (found.upper - found.lower) / Z, 0))
