"""From a bootstrap's worlds to the law of an estimate's error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from simstudy.core.arrays import Booleans, Floats
from simstudy.dgp.resampling.base import World
from simstudy.methods.simulated.intervals import Confidence, Ranked
from simstudy.methods.simulated.sampler import Sampler, mean_of


@dataclass(frozen=True)
class Estimates:
    """Estimates and their standard errors, of shape (rows, labels), beside those on the draws.

    Only the `studentized` labels have standard errors. `interval` is `Bootstrap`'s option.
    """

    interval: str
    studentized: Booleans
    values: Floats
    se: Floats
    drawn: Floats
    drawn_se: Floats

    @classmethod
    def of(cls, interval: str, studentized: Booleans, values: Floats, drawn: Floats) -> "Estimates":
        """From values in which the standard errors follow the estimates."""
        end = len(studentized)
        return cls(
            interval, studentized, values[:, :end], values[:, end:], drawn[:, :end], drawn[:, end:]
        )

    @cached_property
    def mean(self) -> Floats:
        return mean_of(self.drawn)

    @cached_property
    def count(self) -> Floats:
        return (~np.isnan(self.drawn)).sum(axis=2)

    @cached_property
    def spread(self) -> Floats:
        variance = mean_of((self.drawn - self.mean[:, :, None]) ** 2)
        return np.sqrt(variance * self.count / (self.count - 1))

    def centre(self, sampler: Sampler, world: World, rngs: Sequence[Any]) -> Floats:
        """The true value in each world.

        Where no long draw can tell, as for a sum or under a scheme of the user's, it is taken to be
        the estimate. By default that must lie in the middle half of the draws, or else their median
        is taken: a gap between the two that is no bias would otherwise be counted twice.
        """
        truth, guess = sampler.truth(world, rngs, self.values, self.spread), self.values
        if self.interval == "auto" and np.isnan(truth).any():
            ranked = Ranked(self.drawn)
            central = (ranked.quantile(0.25) <= guess) & (guess <= ranked.quantile(0.75))
            guess = np.where(central, guess, ranked.quantile(0.5))
        return np.where(np.isnan(truth), guess, truth)

    def confidence(self, centre: Floats, world: World, level: float, joint: bool) -> Confidence:
        """From the true value that each draw points to."""
        values, offset, stretch = (
            self.values[:, :, None],
            np.zeros(centre.shape),
            np.ones(centre.shape),
        )
        candidates, by_t = self.drawn, np.zeros(centre.shape, dtype=bool)
        if self.interval == "basic":
            candidates = values - (self.drawn - centre[:, :, None])
        elif self.interval in ("percentile", "bias-corrected"):
            candidates = self.drawn + (values - centre[:, :, None])
        elif (chosen := self.studentized).any():
            by_t[:, chosen] = np.isfinite(self.se) | (self.interval == "studentized")
            candidates = self.drawn.copy()
            pointed = values[:, chosen] - self.se[:, :, None] * self._t_ratios(centre)
            candidates[:, chosen] = np.where(by_t[:, chosen, None], pointed, self.drawn[:, chosen])
        ranked = Ranked(candidates)
        if self.interval == "auto" and not by_t.all():
            # On the scale of normal scores the estimate's bias is minus the centre's score. With
            # the estimate as the centre, this is Efron's offset of 2 z0.
            offset = np.where(by_t, 0, ranked.score(self.values) + ranked.score(centre))
        if self.interval == "auto" and (blocks := world.blocks()):
            # A spread from few blocks is too small and is uncertain, as one from few points is.
            (count, df), share = blocks, 1 - level / 2
            student = scipy.special.stdtrit(df, share) / scipy.special.ndtri(share)
            stretch *= (student * np.sqrt(count / df))[:, None]
        return Confidence(ranked, offset, stretch, level, joint)

    def at_warp_speed(self, centre: Floats, null_value: float) -> dict[str, Floats]:
        """The estimate's error if the null value is true, and the first draw's error."""
        statistic, drawn = self.values - null_value, self.drawn[:, :, 0] - centre
        statistic[:, self.studentized] /= self.se
        drawn[:, self.studentized] = self._t_ratios(centre)[:, :, 0]
        sign = -1 if self.interval == "percentile" else 1
        return {"statistic": statistic, "bootstrap_statistic": sign * drawn}

    def _t_ratios(self, centre: Floats) -> Floats:
        """A label that is fixed, as a response on impact may be, has ratios of 0."""
        errors = self.drawn[:, self.studentized] - centre[:, self.studentized, None]
        return np.where(errors == 0, 0, errors / np.where(self.drawn_se > 0, self.drawn_se, np.nan))
