"""Where an output lies, and how well it estimates a truth.

Definitions and Monte Carlo errors follow Morris, White and Crowther (2019), Statistics in Medicine
38, Table 6, except that no error here assumes that the estimates are normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.analysis import groups
from simstudy.analysis.measures.base import Average, Influence, Labelled, Measure
from simstudy.analysis.measures.view import Truth, View
from simstudy.core import options
from simstudy.core.arrays import Booleans, Floats
from simstudy.core.errors import OptionError


@dataclass(frozen=True)
class Mean(Average):
    """The mean of an output.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.

    Returns
    -------
    The mean, with Student's interval, or as a rate in a cell whose values are all 0 or 1.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.Mean("b")
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0       1.1  0.108
    """

    def terms(self, view: View, output: str) -> Floats:
        return view.numbers(output)

    def is_binary(self, view: View, output: str) -> bool:
        return not _not_binary(self.terms(view, output)).any()

    def estimate(self, view: View, output: str) -> Labelled:
        [(labels, found)], terms = super().estimate(view, output), self.terms(view, output)
        # Each cell is judged alone, so that it does not matter which others are read with it.
        if (binary := view.groups.sum(_not_binary(terms)) == 0).any() and not binary.all():
            rates = groups.rate(view.groups, np.where(_not_binary(terms), 0, terms))
            for mean, rate in zip(found, rates, strict=True):
                mean[binary] = rate[binary]
        yield labels, found


def _not_binary(values: Floats) -> Booleans:
    return (values != 0) & (values != 1) & ~np.isnan(values)


@dataclass(frozen=True)
class Median(Measure):
    """The median of an output.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.

    Returns
    -------
    The median, with an error and interval from the order statistics.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.Median("b")
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate"]].round(3)
       estimate
    0      1.05
    """

    def estimate(self, view: View, output: str) -> Labelled:
        yield {}, groups.quantiles(view.groups, view.numbers(output), [0.5])[0]

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        return _beyond_quantile(view, output, 0.5)


@dataclass(frozen=True)
class Quantile(Measure):
    """An output's quantiles, as NumPy defines them.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    q : float or list of float
        The probabilities.

    Returns
    -------
    A row for each probability, labelled `quantile`, with an error and interval from the order
    statistics. The error is missing until three replicates lie beyond the quantile, and an end of
    the interval until about four do.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.Quantile("b", [0.25, 0.75])
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["quantile", "estimate"]].round(3)
       quantile  estimate
    0      0.25     0.975
    1      0.75     1.175
    """

    q: float | Sequence[float]

    own_labels = ("quantile",)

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

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        return _beyond_quantile(view, output, labels["quantile"])


def _beyond_quantile(view: View, output: str, q: float) -> Influence:
    values = view.numbers(output)
    quantile = view.groups.repeat(groups.quantiles(view.groups, values, [q])[0].estimate)
    return view.groups, np.where(np.isnan(values), np.nan, values > quantile)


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
    """The mean of an output less its true value.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    truth : str, float or callable
        A name, a constant, or a function whose arguments are filled by name from parameters,
        truths and labels. A name is looked for among the replicate's truths, the cell's
        parameters, the process's defaults and last the method's other outputs.

    Returns
    -------
    The bias, with Student's interval.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.Bias("b", truth=1)
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0       0.1  0.108
    """

    neutral = 0.0

    def terms(self, view: View, output: str) -> Floats:
        return self.errors(view, output)


@dataclass(frozen=True)
class RelativeBias(Bias):
    """The mean of (output - truth) / truth.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    truth : str, float or callable
        As for `Bias`.

    Returns
    -------
    The relative bias as a fraction, with Student's interval. A cell whose truth is zero has no
    figure, and a replicate whose own truth is zero is left out.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.RelativeBias("b", truth=2)
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0     -0.45  0.054
    """

    in_percent = True

    def terms(self, view: View, output: str) -> Floats:
        truth, errors = view.truth(self.truth), self.errors(view, output)
        if not (truth == 0).any():
            return errors / truth
        undefined = view.groups.means(abs(truth)) == 0
        view.withhold(view.groups.cells[undefined], "the truth is zero there, so use Bias")
        # Those cells' replicates did not fail, so they keep a term.
        return errors / np.where(
            truth == 0, view.groups.repeat(np.where(undefined, 1, np.nan)), truth
        )


@dataclass(frozen=True)
class MSE(AgainstTruth, Average):
    """The mean squared difference between an output and its true value.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    truth : str, float or callable
        As for `Bias`.

    Returns
    -------
    The mean squared error, with Student's interval.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.MSE("b", truth=1)
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0     0.045  0.038
    """

    def terms(self, view: View, output: str) -> Floats:
        return self.errors(view, output) ** 2


@dataclass(frozen=True)
class RMSE(AgainstTruth):
    """The root of the mean squared difference between an output and its true value.

    Parameters
    ----------
    output, methods, where, common
        As for `Measure`.
    truth : str, float or callable
        As for `Bias`.

    Returns
    -------
    The root mean squared error, with its own error by the delta method.

    References
    ----------
    Morris, T. P., White, I. R. and Crowther, M. J. (2019). Using simulation studies to evaluate
    statistical methods. Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> from simstudy import from_table, measures
    >>> table = {"method": "ols", "replicate": range(4), "b": [0.9, 1.0, 1.4, 1.1]}
    >>> measure = measures.RMSE("b", truth=1)
    >>> summary = from_table(table, measures={"it": measure}).summary()
    >>> summary[["estimate", "mcse"]].round(3)
       estimate   mcse
    0     0.212  0.091
    """

    def estimate(self, view: View, output: str) -> Labelled:
        yield {}, groups.root_mean(view.groups, self.errors(view, output) ** 2)

    def influence(self, view: View, output: str, labels: dict[str, Any]) -> Influence:
        return view.groups, self.errors(view, output) ** 2
