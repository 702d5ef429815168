"""Where an output lies, and how well it estimates a truth.

Definitions and Monte Carlo errors follow Morris, White and Crowther (2019), Statistics in Medicine
38, Table 6, except that no error here assumes that the estimates are normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.measures.base import Average, Labelled, Measure
from simstudy.analysis.measures.view import Truth, View, is_boolean
from simstudy.core import options
from simstudy.core.arrays import Floats
from simstudy.core.errors import OptionError


@dataclass(frozen=True)
class Mean(Average):
    """The mean of an output, with Student's interval (Wilson's if the output is boolean)."""

    def terms(self, view: View, output: str) -> Floats:
        return view.numbers(output)

    def estimate(self, view: View, output: str) -> Labelled:
        average = groups.rate if is_boolean(view.output(output)) else groups.mean
        yield {}, average(view.groups, self.terms(view, output))


@dataclass(frozen=True)
class Median(Measure):
    """The median of an output. Its error and interval come from the order statistics."""

    def estimate(self, view: View, output: str) -> Labelled:
        yield {}, groups.quantiles(view.groups, view.numbers(output), [0.5])[0]


@dataclass(frozen=True)
class Quantile(Measure):
    """An output's quantiles at one probability `q` or several, named in the column `quantile`.

    The error is missing until three replicates lie beyond the quantile, and an end of the interval
    until about four do.
    """

    q: float | Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.probabilities:
            raise OptionError("Quantile needs at least one probability.")

    @property
    def probabilities(self) -> list[float]:
        return sorted({options.probability("q", q) for q in np.ravel(self.q).tolist()})

    def estimate(self, view: View, output: str) -> Labelled:
        found = groups.quantiles(view.groups, view.numbers(output), self.probabilities)
        return zip(({"quantile": q} for q in self.probabilities), found, strict=True)


@dataclass(frozen=True)
class AgainstTruth(Measure):
    """A measure of an output's errors."""

    truth: Truth

    @property
    def truths(self) -> list[Any]:
        return [self.truth]

    def errors(self, view: View, output: str) -> Floats:
        return view.numbers(output) - view.truth(self.truth)


@dataclass(frozen=True)
class Bias(AgainstTruth, Average):
    """The mean of the output less the `truth`."""

    @property
    def neutral(self) -> float:
        return 0.0

    def terms(self, view: View, output: str) -> Floats:
        return self.errors(view, output)


@dataclass(frozen=True)
class RelativeBias(Bias):
    """The mean of (output - truth) / truth. It has no estimate where the truth is zero."""

    @property
    def in_percent(self) -> bool:
        return True

    def terms(self, view: View, output: str) -> Floats:
        truth = view.truth(self.truth)
        return np.where(truth == 0, np.nan, (view.numbers(output) - truth) / truth)


@dataclass(frozen=True)
class MSE(AgainstTruth, Average):
    """The mean squared difference between the output and the `truth`."""

    def terms(self, view: View, output: str) -> Floats:
        return self.errors(view, output) ** 2


@dataclass(frozen=True)
class RMSE(AgainstTruth):
    """The square root of the mean squared difference between the output and the `truth`."""

    def estimate(self, view: View, output: str) -> Labelled:
        yield {}, groups.root_mean(view.groups, self.errors(view, output) ** 2)


@dataclass(frozen=True)
class EmpiricalSE(AgainstTruth):
    """The standard deviation of an output. Give `truth` if it differs between replicates."""

    truth: Truth = 0.0

    def estimate(self, view: View, output: str) -> Labelled:
        yield {}, groups.standard_deviation(view.groups, self.errors(view, output))


@dataclass(frozen=True)
class ModelSE(Measure):
    """The root mean square of an output that is a standard error, to set beside `EmpiricalSE`."""

    def estimate(self, view: View, output: str) -> Labelled:
        yield {}, groups.root_mean(view.groups, view.numbers(output) ** 2)
