"""How often a statistic passes a critical value that is itself simulated, and the error of that."""

from typing import NamedTuple

import numpy as np

from simstudy.analysis.groups import Z
from simstudy.core.arrays import Booleans, Floats, Integers

_SIGNS = {"lower": [1], "upper": [-1], "both": [1, -1]}


class Draws(NamedTuple):
    """A cell's replicates that gave a statistic, in order."""

    replicate: Integers
    statistic: Floats
    reject: Booleans | None = None
    """The method's own verdicts, if it gives any."""


class Power(NamedTuple):
    rejected: Floats
    """The chance of rejecting each of the cell's replicates."""
    pull: Floats
    """How much each null replicate takes from the power, by moving the critical value."""


def power_at(draws: Draws, null: Draws, tail: str, level: float) -> Power:
    """At the critical values that give the test the size `level` on `null`."""
    size, count = level / len(_SIGNS[tail]), len(null.statistic)
    reach = min(Z * np.sqrt(size * (1 - size) / count), size / 2, (1 - size) / 2)
    rejected, pull = np.zeros(len(draws.statistic)), np.zeros(count)
    for sign in _SIGNS[tail]:
        values, null_values = sign * draws.statistic, sign * null.statistic
        rejected += rejections(values, null_values, size)
        less, more = (rejections(values, null_values, size + d).mean() for d in (-reach, reach))
        pull += (more - less) / (2 * reach) * rejections(null_values, null_values, size)
    enough = count * size >= 3  # to place a critical value
    return Power(rejected, pull if enough else np.full(count, np.nan))


def errors_by_replicate(power: Power, draws: Draws, null: Draws) -> Floats:
    """What each replicate number adds to the power's error, in the cell and in its null together.

    The two may share their random numbers, and then their errors partly cancel.
    """
    errors = np.zeros(max(draws.replicate[-1], null.replicate[-1]) + 1)
    errors[draws.replicate] = (power.rejected - power.rejected.mean()) / len(power.rejected)
    errors[null.replicate] -= (power.pull - power.pull.mean()) / len(power.pull)
    return errors


def added_variance(power: Power, draws: Draws, null: Draws) -> float:
    """What simulating the critical values adds to the variance of the power."""
    errors = errors_by_replicate(power, draws, null)
    return errors @ errors - power.rejected.var() / len(power.rejected)


def rejections(values: Floats, null: Floats, size: float) -> Floats:
    """The chance of rejecting each value, by the lower-tail test with this size on `null`."""
    critical = np.quantile(null, size, method="inverted_cdf")
    at_critical = (size - np.mean(null < critical)) / np.mean(null == critical)
    return (values < critical) + at_critical * (values == critical)
